//! The instructions that allocate or reach the host. Both engines run them through this code.

use diagnostic::{Error, Result};
use smallvec::SmallVec;

use super::heap::Reference;
use super::value::Words;
use super::{Host, Instance};
use crate::ops::c::{self, Word};
use crate::ops::format::{self, Argument};
use crate::ops::text;
use crate::{Instruction, Type};

/// Bytes filled or copied between polls.
const WORK_BETWEEN_POLLS: usize = 1 << 22;
/// The work that one call to the host counts as.
const HOST_CALL_WORK: usize = 1 << 12;

impl Instance {
    /// Runs instruction `at`, which makes an array, works on strings or reaches the host.
    ///
    /// # Safety
    /// `top` holds the operands, which are used up, and has room for the result.
    pub(super) unsafe fn perform(&self, host: &dyn Host, at: usize, top: *mut u64) -> Result<()> {
        let (types, layouts) = (self.program().typing().operands(at), self.layouts());
        let width = types.iter().map(|&ty| layouts.words(ty) as usize).sum();
        // SAFETY: The verifier found these types on the stack. They are copied because a linked
        // function may call back, and native code would then use `top` again.
        unsafe {
            let words = Words::from_slice(std::slice::from_raw_parts(top, width));
            let operands = || {
                types.iter().scan(&words[..], |rest, &ty| {
                    Some((ty, rest.split_off(..layouts.words(ty) as usize)?))
                })
            };
            let string = |index: usize| Reference::from_word(words[index]);
            let instruction = self.program().code()[at];
            match instruction {
                Instruction::Raise => return Err(Error::runtime(string(0).text())),
                Instruction::Substring => {
                    let whole = string(0);
                    let part = text::substring(whole.text(), words[1] as i64, words[2] as i64)?;
                    *top = self.heap().string(part)?.word();
                }
                Instruction::Repeat => {
                    let repeated = text::repeat(string(0).text(), words[1] as i64)?;
                    *top = self.heap().string(&repeated)?.word();
                }
                Instruction::Find | Instruction::FindLast => {
                    let search = match instruction {
                        Instruction::Find => text::find,
                        _ => text::find_last,
                    };
                    let found = search(string(0).text(), string(1).text(), words[2] as i64);
                    *top = found.map_or(-1, |at| at as i32).to_word();
                    self.heap().work += string(0).length().min(WORK_BETWEEN_POLLS / 16);
                }
                Instruction::Parse(ty) => {
                    *top = text::parse(string(0).text(), ty, bool::from_word(words[1]))?;
                }
                // The string was taken from its variable, which an interrupt here would leave empty.
                // So this does not poll.
                Instruction::SetByte => {
                    let (code, index) = (i32::from_word(words[0]), words[1] as i64);
                    let byte = text::replacement(string(2).text(), index, code)?;
                    *top = self
                        .heap()
                        .with_byte(string(2), index as usize, byte)?
                        .word();
                    self.heap().release(layouts, string(2));
                    return Ok(());
                }
                Instruction::NewArray(ty) => *top = self.new_array(ty, &types, &words)?.word(),
                Instruction::Cast(to) => {
                    let cast = self.cast_array(types[0], to, &words)?;
                    top.copy_from_nonoverlapping(cast.as_ptr(), cast.len());
                }
                Instruction::CallLinked(id) => {
                    // The operands are held until the end, so a call back would copy before it wrote.
                    let values: SmallVec<[_; 4]> = operands()
                        .map(|(ty, words)| self.export(ty, words))
                        .collect::<Result<_>>()?;
                    let (answer, mut result) = (host.call_linked(id, at, &values)?, Words::new());
                    self.import(
                        self.program().declarations().imports[id.index()].result,
                        &answer,
                        &mut result,
                        None,
                    )?;
                    top.copy_from_nonoverlapping(result.as_ptr(), result.len());
                    self.heap().work += HOST_CALL_WORK;
                }
                Instruction::Write => {
                    self.sealed(|| host.write(Reference::from_word(words[0]).text()))?;
                    self.heap().work += HOST_CALL_WORK;
                }
                _ => {
                    let strings: SmallVec<[_; 4]> = operands()
                        .map(|(ty, words)| {
                            (ty == Type::String).then(|| Reference::from_word(words[0]))
                        })
                        .collect();
                    let arguments =
                        operands()
                            .zip(&strings)
                            .skip(1)
                            .map(|((ty, words), string)| {
                                string
                                    .as_ref()
                                    .map_or(Argument::Number(ty, words[0]), |string| {
                                        Argument::Text(string.text())
                                    })
                            });
                    *top = self
                        .format(
                            host,
                            Reference::from_word(words[0]),
                            &arguments.collect::<SmallVec<[_; 4]>>(),
                        )?
                        .word();
                }
            }
            operands().for_each(|(ty, words)| self.release(ty, words));
        }
        self.pace(host)
    }

    #[inline]
    pub(super) fn format(
        &self,
        host: &dyn Host,
        format: Reference,
        arguments: &[Argument],
    ) -> Result<Reference> {
        self.pace(host)?;
        if let Some(text) =
            format::one_integer(format.text(), arguments, &mut format::Digits::default())
        {
            return self.heap().string(text);
        }
        self.heap()
            .written_string(|text| format::write(text, format.text(), arguments))
    }

    /// Joins two strings, and uses up both.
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

    /// Uses up `array`. That was taken from its variable, which an interrupt here would leave empty, so
    /// this does not poll.
    #[inline]
    pub(super) fn resize(&self, array: Reference, length: i64) -> Result<Reference> {
        let (layouts, old) = (self.layouts(), array.length());
        let resized = self.heap().resized(layouts, array, size(length)?)?;
        self.image().fill(layouts, resized, old);
        Ok(resized)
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
        let element = self.array_type(ty).element;
        let mut extents = [1; 2];
        for (axis, (&ty, &word)) in size_types.iter().zip(sizes).enumerate() {
            extents[axis] = size(c::integer(ty, word))?;
        }
        let block = self.heap().allocate(self.layouts(), element, extents)?;
        self.image().fill(self.layouts(), block, 0);
        Ok(block)
    }

    /// # Safety
    /// `words` are an array of type `from`.
    unsafe fn cast_array(&self, from: Type, to: Type, words: &[u64]) -> Result<Words> {
        let is_inline = |ty| self.layouts().of(ty).is_inline_array;
        let mut cast = Words::new();
        // SAFETY: The caller vouches for the words, and nothing is lent.
        unsafe {
            let block = (!is_inline(from)).then(|| Reference::from_word(words[0]));
            block.map_or(Ok(()), |block| self.check_size(to, block.size()))?;
            match block.filter(|_| !is_inline(to)) {
                Some(block) => {
                    block.retain();
                    cast.push(block.word());
                }
                None => self.import(to, &self.export(from, words)?, &mut cast, None)?,
            }
        }
        Ok(cast)
    }
}

#[inline]
fn size(given: i64) -> Result<usize> {
    let negative = |_| Error::runtime(format!("an array cannot have the negative size {given}"));
    usize::try_from(given).map_err(negative)
}
