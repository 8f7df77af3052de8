//! The instructions that allocate or reach the host. Both engines run them through this code.

use diagnostic::{Error, ErrorKind, Result};
use smallvec::SmallVec;

use super::heap::Reference;
use super::value::Words;
use super::{Host, Instance, Value};
use crate::ops::{c, format};
use crate::{Instruction, Type};

/// Bytes filled or copied between polls.
const WORK_BETWEEN_POLLS: usize = 1 << 22;
/// The work that one call to the host counts as.
const HOST_CALL_WORK: usize = 1 << 12;

impl Instance {
    /// Runs instruction `at`, which is a `new_array`, a `cast` of an array, a `format`, a `write` or
    /// a `call_linked`.
    ///
    /// # Safety
    /// `top` holds the operands, which are used up, and has room for the result.
    pub(super) unsafe fn perform(&self, host: &dyn Host, at: usize, top: *mut u64) -> Result<()> {
        let (typing, layouts) = (self.program().typing(), self.layouts());
        let types = typing.operands(at);
        let width = types.iter().map(|&ty| layouts.words(ty) as usize).sum();
        // SAFETY: The verifier found these types on the stack. They are copied because a linked
        // function may call back, and native code would then use `top` again.
        unsafe {
            let operands = Words::from_slice(std::slice::from_raw_parts(top, width));
            let mut result = Words::new();
            match self.program().code()[at] {
                Instruction::NewArray(ty) => {
                    result.push(self.new_array(ty, &types, &operands)?.word())
                }
                Instruction::Cast(to) => result = self.cast_array(types[0], to, operands)?,
                instruction => self.use_host(host, instruction, &types, &operands, &mut result)?,
            }
            top.copy_from_nonoverlapping(result.as_ptr(), result.len());
        }
        self.pace(host)
    }

    /// Joins two strings, and uses up the first.
    #[inline]
    pub(super) fn concatenate(
        &self,
        host: &dyn Host,
        left: Reference,
        right: Reference,
    ) -> Result<Reference> {
        let joined = self.heap().concatenate(self.layouts(), left, right)?;
        self.pace(host).map(|()| joined)
    }

    /// Polls if enough bytes have been moved, since a pass of a loop then takes long.
    #[inline]
    pub(super) fn pace(&self, host: &dyn Host) -> Result<()> {
        if self.heap().work < WORK_BETWEEN_POLLS {
            return Ok(());
        }
        self.heap().work = 0;
        self.sealed(|| host.poll())
    }

    fn new_array(&self, ty: Type, size_types: &[Type], sizes: &[u64]) -> Result<Reference> {
        let element = self
            .program()
            .declarations()
            .as_array(ty)
            .expect("it is an array")
            .element;
        let mut size = [1; 2];
        for (axis, (&ty, &word)) in size_types.iter().zip(sizes).enumerate() {
            let given = c::integer(ty, word);
            let negative =
                |_| Error::runtime(format!("an array cannot have the negative size {given}"));
            size[axis] = usize::try_from(given).map_err(negative)?;
        }
        let block = self.heap().allocate(self.layouts(), element, size)?;
        self.image().fill(self.layouts(), block, element);
        Ok(block)
    }

    /// # Safety
    /// `words` are an array of type `from`, which is used up.
    unsafe fn cast_array(&self, from: Type, to: Type, words: Words) -> Result<Words> {
        let is_inline = |ty| self.layouts().of(ty).is_inline_array;
        // SAFETY: The caller vouches for the words, and nothing is lent.
        unsafe {
            if !is_inline(from) && !is_inline(to) {
                return self
                    .check_size(to, Reference::from_word(words[0]).size())
                    .map(|()| words);
            }
            let mut copy = Words::new();
            self.import(to, &self.export(from, &words), &mut copy, None)?;
            self.release(from, &words);
            Ok(copy)
        }
    }

    /// # Safety
    /// `words` are values of `types`, which are used up.
    unsafe fn use_host(
        &self,
        host: &dyn Host,
        instruction: Instruction,
        types: &[Type],
        words: &[u64],
        result: &mut Words,
    ) -> Result<()> {
        let operands = || {
            types.iter().scan(words, |rest, &ty| {
                let operand = rest.split_off(..self.layouts().words(ty) as usize)?;
                Some((ty, operand))
            })
        };
        // SAFETY: The operands are held until the end, so a call back would copy before it wrote.
        unsafe {
            let values = operands().map(|(ty, words)| self.export(ty, words));
            match instruction {
                Instruction::CallLinked(id) => {
                    let answer = host.call_linked(id, &values.collect::<SmallVec<[_; 4]>>())?;
                    self.import(
                        self.program().declarations().imports[id.index()].result,
                        &answer,
                        result,
                        None,
                    )?;
                }
                Instruction::Write => {
                    self.sealed(|| host.write(Reference::from_word(words[0]).text()))?
                }
                _ => {
                    let scalar = |value| {
                        if let Value::Scalar(scalar) = value {
                            Some(scalar)
                        } else {
                            None
                        }
                    };
                    let arguments: SmallVec<[_; 4]> = values.skip(1).filter_map(scalar).collect();
                    let text = format::apply(Reference::from_word(words[0]).text(), &arguments);
                    let text = text.map_err(|mut error| {
                        if error.kind == ErrorKind::Type {
                            error.kind = ErrorKind::Runtime;
                        }
                        error
                    })?;
                    result.push(self.heap().string(self.layouts(), &text)?.word());
                }
            }
            operands().for_each(|(ty, words)| self.release(ty, words));
        }
        self.heap().work += HOST_CALL_WORK;
        Ok(())
    }
}
