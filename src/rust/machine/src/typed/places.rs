//! How the interpreter reaches places, and moves values of any type.

use diagnostic::Result;

use super::Instance;
use super::action::Element;
use super::fault::Fault;
use super::heap::Reference;
use super::interpreter::Run;
use super::layout::{Access, WORD_BYTES};
use super::value::Words;
use crate::ops::c::{self, Word};
use crate::{Instruction, Root};

impl Run {
    /// The address of a place. To write it, each block on the way is unshared.
    ///
    /// # Safety
    /// The place is the current instruction's, and its indices are at `top`.
    #[inline(always)]
    pub unsafe fn locate<const TO_WRITE: bool>(
        &mut self,
        instance: &Instance,
        access: &Access,
        top: u32,
    ) -> Result<*mut u64> {
        let variables = match access.root {
            Root::Local(_) => self.frame(),
            Root::Global(_) => instance.globals(),
        };
        // SAFETY: The offsets come from the layouts, and each index is checked.
        unsafe {
            let mut indices = self.frame().add(top as usize);
            let mut address = variables.add(access.start as usize);
            for hop in &access.hops {
                address = address.add(hop.offset as usize);
                let mut block = (!hop.is_inline).then(|| Reference::from_word(*address));
                let declared_size = || hop.array.size.unwrap_or_default().map(|size| size as usize);
                let size = block.map_or_else(declared_size, |block| block.size());
                let mut element = 0;
                for (axis, &length) in size.iter().enumerate().take(hop.array.rank.into()) {
                    let index = c::integer(hop.index_types[axis], *indices);
                    if index as u64 >= length as u64 {
                        let fault = Fault::bounds(hop.array.rank, axis);
                        return Err(fault.error(instance.program(), [index, length as i64]));
                    }
                    element = element * length + index as usize;
                    indices = indices.add(1);
                }
                if let Some(shared) = block
                    .as_mut()
                    .filter(|block| TO_WRITE && block.count.get() != 1)
                {
                    *shared = instance.heap().unshare(instance.layouts(), *shared)?;
                    *address = shared.word();
                }
                let data = block.map_or(address, |block| block.data.get().cast());
                address = data.byte_add(element * hop.stride as usize);
            }
            Ok(address.byte_add(access.offset as usize * WORD_BYTES))
        }
    }

    /// # Safety
    /// The places are the current instruction's, and its operands are at `top`.
    #[inline(never)]
    pub unsafe fn use_place(
        &mut self,
        instance: &Instance,
        top: u32,
        access: &Access,
        source: Option<&Access>,
    ) -> Result<()> {
        let (ty, image, layouts) = (access.ty, instance.image(), instance.layouts());
        let width = layouts.words(ty) as usize;
        // SAFETY: The place holds a value of type `ty`, and the stack has room for one.
        unsafe {
            let stack = self.frame().add(top as usize);
            let read =
                |address: *mut u64| Words::from_slice(std::slice::from_raw_parts(address, width));
            let share = |address: *mut u64| {
                let words = read(address);
                instance.references(ty, &words).for_each(Reference::retain);
                words
            };
            let write =
                |address: *mut u64, words: &[u64]| address.copy_from(words.as_ptr(), words.len());
            let instruction = instance.program().code()[self.instruction()];
            let mut value = match instruction {
                Instruction::Set(_) => read(stack.add(access.index_count())),
                Instruction::Move(..) => share(self.locate::<false>(
                    instance,
                    source.expect("it has two places"),
                    top,
                )?),
                Instruction::SetConst(_, constant) | Instruction::Increment(_, constant) => {
                    Words::from_slice(&[image.constants[constant.index()]])
                }
                _ => {
                    let address = self.locate::<false>(instance, access, top)?;
                    match instruction {
                        Instruction::Get(_) => write(stack, &share(address)),
                        Instruction::Take(_) => {
                            write(stack, &read(address));
                            write(address, &image.zero(layouts, ty).collect::<Words>());
                        }
                        _ => {
                            let declared = instance
                                .program()
                                .declarations()
                                .as_array(ty)
                                .and_then(|array| array.size);
                            let size = declared.unwrap_or_else(|| {
                                Reference::from_word(*address)
                                    .size()
                                    .map(|size| size as u32)
                            });
                            *stack = size
                                [usize::from(matches!(instruction, Instruction::Columns(_)))]
                            .into();
                        }
                    }
                    return Ok(());
                }
            };

            let address = self.locate::<true>(instance, access, top)?;
            if let Instruction::Increment(..) = instruction {
                value[0] = c::Binary::Add
                    .apply(ty, read_word(access.width(), address), value[0])
                    .unwrap_or_default();
            }
            if ty.is_arithmetic() {
                write_word(access.width(), address, value[0]);
                return Ok(());
            }
            if image.must_unshare(access) {
                value[0] = instance
                    .heap()
                    .unshare(layouts, Reference::from_word(value[0]))?
                    .word();
            }
            let old = read(address);
            write(address, &value);
            instance.release(ty, &old);
        }
        Ok(())
    }

    /// # Safety
    /// The current instruction's operands are at `top`.
    #[inline(never)]
    pub unsafe fn use_stack(&self, instance: &Instance, top: *mut u64) -> Result<()> {
        let (program, layouts) = (instance.program(), instance.layouts());
        let types = program.typing().operands(self.instruction());
        let width = types.iter().map(|&ty| layouts.words(ty) as usize).sum();
        let first_width = types.first().map_or(0, |&ty| layouts.words(ty) as usize);
        // SAFETY: The operands have those types, and the stack has room for the results.
        unsafe {
            let words = std::slice::from_raw_parts_mut(top, width);
            match program.code()[self.instruction()] {
                Instruction::Pop => instance.release(types[0], words),
                Instruction::Dup | Instruction::Over => {
                    instance
                        .references(types[0], words)
                        .for_each(Reference::retain);
                    top.add(width).copy_from_nonoverlapping(top, first_width);
                }
                Instruction::Swap => words.rotate_left(first_width),
                Instruction::Zero(ty) => {
                    instance
                        .image()
                        .zero(layouts, ty)
                        .enumerate()
                        .for_each(|(at, word)| *top.add(at) = word);
                }
                Instruction::Compare(op, _) => {
                    let strings = [0, 1].map(|at| Reference::from_word(words[at]));
                    words[0] = op
                        .holds(Some(strings[0].text().cmp(strings[1].text())))
                        .to_word();
                    strings
                        .into_iter()
                        .for_each(|string| instance.heap().release(layouts, string));
                }
                Instruction::Trap(message) => {
                    return Err(Fault::Trap.error(program, [message.0.into(), 0]));
                }
                _ => unreachable!("it has an action of its own"),
            }
        }
        Ok(())
    }
}

impl Instance {
    /// One byte of a string, which this uses up.
    #[inline]
    pub(super) fn byte(&self, string: Reference, index: i64, ends_in_zero: bool) -> Result<u64> {
        let bytes = string.text().as_bytes();
        let found = usize::try_from(index).ok().and_then(|at| bytes.get(at));
        let byte = match found {
            Some(&byte) => byte,
            None if ends_in_zero && index == bytes.len() as i64 => 0,
            None => return Err(Fault::Index.error(self.program(), [index, bytes.len() as i64])),
        };
        self.heap().release(self.layouts(), string);
        Ok(byte.into())
    }
}

/// Most values are a word or two, for which `memmove` costs more than the copy.
///
/// # Safety
/// There are `count` words at each address. They may overlap.
#[inline(always)]
pub unsafe fn copy_words(from: *const u64, to: *mut u64, count: usize) {
    // SAFETY: The caller vouches for the addresses.
    unsafe {
        match count {
            1 => *to = *from,
            // Word by word, as they were written: a wider read would stall the processor.
            2 => (*to, *to.add(1)) = (from.read_volatile(), from.add(1).read_volatile()),
            _ => to.copy_from(from, count),
        }
    }
}

/// # Safety
/// A number of `width` bytes is at `address`.
#[inline(always)]
pub unsafe fn read_word(width: u8, address: *mut u64) -> u64 {
    // SAFETY: The caller vouches for the address.
    unsafe {
        match width {
            8 => *address,
            4 => (*address.cast::<u32>()).into(),
            _ => (*address.cast::<u8>()).into(),
        }
    }
}

/// # Safety
/// As for [`read_word`].
#[inline(always)]
pub unsafe fn write_word(width: u8, address: *mut u64, word: u64) {
    // SAFETY: The caller vouches for the address.
    unsafe {
        match width {
            8 => *address = word,
            4 => *address.cast() = word as u32,
            _ => *address.cast() = word as u8,
        }
    }
}

impl Element {
    /// # Safety
    /// `areas` are those of the frame that the action runs in.
    #[inline(always)]
    pub unsafe fn locate<const TO_WRITE: bool>(
        &self,
        instance: &Instance,
        areas: &[*mut u64; 4],
    ) -> Result<*mut u64> {
        // SAFETY: The slots hold an array and its indices, which are checked.
        unsafe {
            let variable = self.array.address(areas);
            let mut block = Reference::from_word(*variable);
            let index = |axis: usize| {
                let (word, unused) = (*self.indices[axis].address(areas), self.unused_bits[axis]);
                let (index, length) = ((word as i64) << unused >> unused, block.size()[axis]);
                match (index as u64) < length as u64 {
                    true => Ok(index as usize),
                    false => Err(Fault::bounds(self.rank, axis)
                        .error(instance.program(), [index, length as i64])),
                }
            };
            let mut element = index(0)?;
            if self.rank == 2 {
                element = element * block.size()[1] + index(1)?;
            }
            if TO_WRITE && block.count.get() != 1 {
                std::hint::cold_path();
                block = instance.heap().unshare(instance.layouts(), block)?;
                *variable = block.word();
            }
            Ok(block
                .data
                .get()
                .add(element * usize::from(self.stride) + usize::from(self.offset))
                .cast())
        }
    }
}
