//! The interpreter for typed code.
//!
//! It checks no types and no offsets, because the verifier has: a frame has room for its function's
//! locals and stack, and each action finds there the values that it expects.

use diagnostic::{Error, Result, limits};

use super::action::{Action, Actions, Callee};
use super::fault::{Fault, with_call_stack};
use super::heap::Reference;
use super::layout::{Access, WORD_BYTES};
use super::value::Words;
use super::{Host, Instance};
use crate::ops::c::{self, Word};
use crate::{FunctionId, Instruction, Options, Root, Type};

const STEPS_BETWEEN_POLLS: u64 = 1 << 16;

/// One call from the host, and the calls that it makes.
pub struct Run {
    /// The next instruction.
    pub at: usize,
    pub words: Vec<u64>,
    /// Where the current frame starts among `words`.
    pub base: usize,
    pub callers: Vec<Caller>,
    /// Once the run is over, the type of the result that `words` start with.
    pub result: Option<Type>,
    pub call_limit: usize,
    tail_calls: u32,
}

pub struct Caller {
    /// The call instruction.
    pub at: u32,
    pub base: u32,
    tail_calls: u32,
}

impl Run {
    /// # Safety
    /// `arguments` are the words of the function's arguments, which the run takes over. The run is
    /// only ever used with `instance`, and not at all after an error.
    pub unsafe fn new(
        instance: &Instance,
        function: FunctionId,
        arguments: &[u64],
        options: Options,
    ) -> Result<Self> {
        let mut run = Self {
            at: 0,
            words: arguments.to_vec(),
            base: 0,
            callers: Vec::new(),
            result: None,
            call_limit: options.stack_limit.unwrap_or(limits::CALL_DEPTH.value),
            tail_calls: 0,
        };
        run.at = run.enter(&actions(instance).functions[function.index()])?;
        Ok(run)
    }

    /// Runs to the end, and moves the result to `words`.
    pub fn finish(
        mut self,
        instance: &Instance,
        host: &dyn Host,
        words: &mut Words,
    ) -> Result<Type> {
        self.advance(instance, host, u64::MAX)?;
        let ty = self.result.expect("the run is over");
        *words = Words::from_slice(&self.words[..instance.layouts().words(ty) as usize]);
        Ok(ty)
    }

    /// Runs `steps` instructions, or to the end.
    pub fn advance(&mut self, instance: &Instance, host: &dyn Host, mut steps: u64) -> Result<()> {
        while steps > 0 && self.result.is_none() {
            let batch = steps.min(STEPS_BETWEEN_POLLS);
            steps -= batch;
            // SAFETY: The frames were laid out for this instance's program.
            let mut outcome = unsafe { self.execute(instance, host, batch) };
            if outcome.is_ok() && steps > 0 && self.result.is_none() {
                outcome = instance.sealed(|| host.poll());
            }
            outcome.map_err(|error| {
                let calls = self.callers.iter().rev().map(|caller| caller.at);
                let active: Vec<_> = [self.at as u32].into_iter().chain(calls).collect();
                with_call_stack(instance.program(), error, &active)
            })?;
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Run::new`].
    unsafe fn execute(&mut self, instance: &Instance, host: &dyn Host, steps: u64) -> Result<()> {
        let (program, globals) = (&**instance.program(), instance.globals());
        let Actions { list, functions } = actions(instance);
        let mut next = self.at;
        // SAFETY: See the top of this file. `frame` is worked out again whenever `words` may move.
        unsafe {
            let mut frame = self.frame();
            macro_rules! word {
                ($offset:expr) => {
                    *frame.add($offset as usize)
                };
            }
            macro_rules! binary {
                ($op:ident, $ty:ident, $top:ident) => {{
                    let result = $op.apply(Type::$ty, word!($top), word!($top + 1));
                    word!($top) = result
                        .ok_or_else(|| Fault::DivisionByZero.error(program, self.at, [0; 2]))?;
                }};
            }
            for _ in 0..steps {
                self.at = next;
                let action = list.get_unchecked(next);
                next += 1;
                match *action {
                    Action::Nothing => {}
                    Action::Word { to, word } => word!(to) = word,
                    Action::Copy { to, from } => word!(to) = word!(from),
                    Action::GetGlobal { to, from } => word!(to) = *globals.add(from as usize),
                    Action::SetGlobal { to, from } => *globals.add(to as usize) = word!(from),
                    Action::Increment { local, ty, word } => {
                        word!(local) = add(ty, word!(local), word)
                    }
                    Action::GetWord { top, ref access } => {
                        word!(top) =
                            read_word(access, self.locate::<false>(instance, access, top)?);
                    }
                    Action::SetWord {
                        top,
                        from,
                        ref access,
                    } => {
                        write_word(
                            access,
                            self.locate::<true>(instance, access, top)?,
                            word!(from),
                        );
                    }
                    Action::Unary { top, op, ty } => word!(top) = op.apply(ty, word!(top)),
                    Action::Int { top, op } => binary!(op, Int, top),
                    Action::Long { top, op } => binary!(op, Long, top),
                    Action::Float { top, op } => binary!(op, Float, top),
                    Action::Double { top, op } => binary!(op, Double, top),
                    Action::CompareInts { top, op } => {
                        word!(top) = op.apply(Type::Int, word!(top), word!(top + 1)).to_word()
                    }
                    Action::Compare { top, op, ty } => {
                        word!(top) = op.apply(ty, word!(top), word!(top + 1)).to_word()
                    }
                    Action::Cast { top, from, to } => word!(top) = c::cast(from, to, word!(top)),
                    Action::Math {
                        top,
                        last,
                        function,
                        ty,
                    } => word!(top) = c::math(function, ty, word!(top), word!(last)),
                    Action::Jump { to } => next = to as usize,
                    Action::Branch { top, when, to } => {
                        if bool::from_word(word!(top)) == when {
                            // A branch that the processor can predict, rather than a conditional move.
                            std::hint::cold_path();
                            next = to as usize;
                        }
                    }
                    Action::Switch { top, ty, cases } => {
                        let cases = &program.parts.switches[cases.index()];
                        let found =
                            cases.binary_search_by_key(&c::integer(ty, word!(top)), |case| case.0);
                        next = found.map_or(next, |index| cases[index].1.index());
                    }
                    Action::Call { top, callee } => {
                        next = self.call(&functions[callee.index()], top)?;
                        frame = self.frame();
                    }
                    Action::TailCall {
                        top,
                        caller,
                        callee,
                    } => {
                        if self.tail_calls as usize >= limits::TAIL_CALLS.value {
                            return Err(Fault::TooManyTailCalls.error(program, self.at, [0; 2]));
                        }
                        self.tail_calls += 1;
                        let callee = &functions[callee.index()];
                        self.leave(
                            instance,
                            &functions[caller.index()],
                            top,
                            callee.param_words,
                        );
                        next = self.enter(callee)?;
                        frame = self.frame();
                    }
                    Action::Ret { top, function } => {
                        let returning = &functions[function.index()];
                        self.leave(instance, returning, top, returning.result_words);
                        let Some(caller) = self.callers.pop() else {
                            self.result =
                                Some(program.declarations().functions[function.index()].result);
                            return Ok(());
                        };
                        (next, self.base, self.tail_calls) = (
                            caller.at as usize + 1,
                            caller.base as usize,
                            caller.tail_calls,
                        );
                        frame = self.frame();
                    }
                    Action::Halt => {
                        self.halt(instance, &functions[0]);
                        return Ok(());
                    }
                    Action::Perform { top } => {
                        instance.perform(host, self.at, frame.add(top as usize))?
                    }
                    Action::Place {
                        top,
                        ref access,
                        ref source,
                    } => {
                        self.use_place(instance, top, access, source.as_deref())?;
                    }
                    Action::Other { top } => self.use_stack(instance, frame.add(top as usize))?,
                }
            }
        }
        self.at = next;
        Ok(())
    }

    #[inline]
    fn frame(&mut self) -> *mut u64 {
        self.words.as_mut_ptr().wrapping_add(self.base)
    }

    /// Opens a frame where the arguments are, and gives the callee's first instruction.
    #[inline]
    fn call(&mut self, callee: &Callee, top: u32) -> Result<usize> {
        if self.callers.len() >= self.call_limit {
            return Err(crate::too_many_calls(self.call_limit));
        }
        let caller = Caller {
            at: self.at as u32,
            base: self.base as u32,
            tail_calls: std::mem::take(&mut self.tail_calls),
        };
        self.base += top as usize;
        let entry = self.enter(callee)?;
        self.callers.push(caller);
        Ok(entry)
    }

    #[inline]
    fn enter(&mut self, callee: &Callee) -> Result<usize> {
        let end = self.base + callee.frame_words;
        if self.words.len() < end {
            limits::STACK_WORDS.check(end)?;
            self.words.resize(end, 0);
        }
        if !callee.zeros.is_empty() {
            self.words[self.base + callee.param_words..][..callee.zeros.len()]
                .copy_from_slice(&callee.zeros);
        }
        Ok(callee.entry)
    }

    /// Releases the locals, and moves `count` words from `top` to the frame's start.
    ///
    /// # Safety
    /// The current frame is `function`'s.
    #[inline]
    unsafe fn leave(&mut self, instance: &Instance, function: &Callee, top: u32, count: usize) {
        let frame = &mut self.words[self.base..];
        for &offset in &function.references {
            // SAFETY: That word of the frame is a reference.
            instance.heap().release(instance.layouts(), unsafe {
                Reference::from_word(frame[offset as usize])
            });
        }
        match count {
            1 => frame[0] = frame[top as usize],
            _ => frame.copy_within(top as usize..top as usize + count, 0),
        }
    }

    /// # Safety
    /// The current instruction is a `halt`.
    unsafe fn halt(&mut self, instance: &Instance, top_level: &Callee) {
        let typing = instance.program().typing();
        let mut types = typing.operands(self.at);
        let result = types.pop().unwrap_or_default();
        let mut top = typing.frames[0].stack_start();
        // SAFETY: The stack holds values of those types, in the top level's frame.
        unsafe {
            for ty in types {
                instance.release(ty, &self.words[top as usize..]);
                top += typing.layouts.words(ty);
            }
            self.leave(
                instance,
                top_level,
                top,
                typing.layouts.words(result) as usize,
            );
        }
        self.result = Some(result);
    }

    /// The address of a place. To write it, each block on the way is unshared.
    ///
    /// # Safety
    /// The place is the current instruction's, and its indices are at `top`.
    #[inline(always)]
    unsafe fn locate<const TO_WRITE: bool>(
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
                        return Err(fault.error(
                            instance.program(),
                            self.at,
                            [index, length as i64],
                        ));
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
    unsafe fn use_place(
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
            let instruction = instance.program().code()[self.at];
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
                value[0] = add(ty, read_word(access, address), value[0]);
            }
            if ty.is_arithmetic() {
                write_word(access, address, value[0]);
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
    unsafe fn use_stack(&self, instance: &Instance, top: *mut u64) -> Result<()> {
        let (program, layouts) = (instance.program(), instance.layouts());
        let types = program.typing().operands(self.at);
        let width = types.iter().map(|&ty| layouts.words(ty) as usize).sum();
        let first_width = types.first().map_or(0, |&ty| layouts.words(ty) as usize);
        let fault = |fault: Fault, details| -> Error { fault.error(program, self.at, details) };
        // SAFETY: The operands have those types, and the stack has room for the results.
        unsafe {
            let words = std::slice::from_raw_parts_mut(top, width);
            match program.code()[self.at] {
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
                Instruction::Byte => {
                    let (string, index) = (
                        Reference::from_word(words[0]),
                        c::integer(types[1], words[1]),
                    );
                    let byte = usize::try_from(index)
                        .ok()
                        .and_then(|index| string.text().as_bytes().get(index));
                    words[0] = (*byte
                        .ok_or_else(|| fault(Fault::Index, [index, string.rows.get().into()]))?)
                    .into();
                    instance.heap().release(layouts, string);
                }
                _ => return Err(fault(Fault::Trap, [0; 2])),
            }
        }
        Ok(())
    }
}

fn actions(instance: &Instance) -> &Actions {
    instance
        .program()
        .typed
        .actions
        .get_or_init(|| Actions::new(instance))
}

#[inline(always)]
fn add(ty: Type, a: u64, b: u64) -> u64 {
    c::Binary::Add.apply(ty, a, b).unwrap_or_default()
}

/// # Safety
/// `address` is where `access` leads, which is to a number or a `bool`.
#[inline(always)]
unsafe fn read_word(access: &Access, address: *mut u64) -> u64 {
    // SAFETY: The number takes that many bytes there.
    unsafe {
        match (access.is_packed(), access.ty) {
            (false, _) => *address,
            (true, Type::Bool) => (*address.cast::<u8>()).into(),
            (true, _) => (*address.cast::<u32>()).into(),
        }
    }
}

/// # Safety
/// As for [`read_word`].
#[inline(always)]
unsafe fn write_word(access: &Access, address: *mut u64, word: u64) {
    // SAFETY: The number takes that many bytes there.
    unsafe {
        match (access.is_packed(), access.ty) {
            (false, _) => *address = word,
            (true, Type::Bool) => *address.cast() = word as u8,
            (true, _) => *address.cast() = word as u32,
        }
    }
}
