//! Bytecode that puts native code's pending values back on the stack of R's VM.

use std::ops::Range;

use gnur::{ConstId, Instr, Op};

use super::{Assembler, Copier, Unit, entry_without_unit};
use crate::frames::{Argument, Call, Entry, Source};
use crate::r::{self, Attempt, Protected, Sexp, kind};

/// Part of a unit that the VM runs for native code. It takes its operands from a list.
pub struct Snippet {
    pub code: Sexp,
    pub operands: Sexp,
}

/// Writes the instructions that rebuild a stack. Values are indices into a list.
pub struct Rebuilder<'a> {
    pub assembler: &'a mut Assembler,
    pub copier: &'a mut Copier,
    pub values: Sexp,
}

impl Snippet {
    /// The instructions in `range`, which turn `stack` into one value.
    pub fn new(
        unit: &'static Unit,
        stack: &[Entry<usize>],
        operand_count: usize,
        range: Range<usize>,
    ) -> Attempt<Self> {
        let operands = unit.family.keep(r::allocate(kind::LIST, operand_count)?)?;
        // The copy of a special's call changes as it runs, which only R allows for.
        let is_special = |entry: &Entry<usize>| matches!(entry, Entry::Call(call) if unit.at(call.opened).op() == Op::CallSpecial);
        let is_for_vm = !stack.iter().any(is_special);
        let mut assembler = Assembler::like(unit)?;
        let mut copier = if is_for_vm {
            Copier::without_hooks(unit)
        } else {
            Copier::new(unit)
        };
        let mut rebuilder = Rebuilder {
            assembler: &mut assembler,
            copier: &mut copier,
            values: operands,
        };
        rebuilder.stack(stack, &|_| None, &|_| None)?;
        copier.copy(&mut assembler, range)?;
        for (_, label) in copier.loose_ends(&assembler) {
            assembler.bind(label);
        }
        assembler.emit(Instr::Return);
        let code = assembler.finish()?;
        let code = if is_for_vm {
            entry_without_unit(*code, None)?
        } else {
            code
        };
        Ok(Self {
            code: unit.family.keep(*code)?,
            operands,
        })
    }
}

impl Rebuilder<'_> {
    /// `variable` gives the value that a loop's variable should have. `begun` gives the code that
    /// finishes an argument of the topmost call, if native code had started on it.
    pub fn stack(
        &mut self,
        stack: &[Entry<usize>],
        variable: &dyn Fn(Sexp) -> Option<usize>,
        begun: &dyn Fn(usize) -> Option<Sexp>,
    ) -> Attempt<()> {
        for (depth, entry) in stack.iter().enumerate() {
            match *entry {
                Entry::Value(value) => self.push(value)?,
                Entry::For { opened: None, .. } => {}
                Entry::For {
                    opened: Some(opened),
                    name,
                    sequence,
                    taken,
                } => {
                    self.push(sequence)?;
                    self.reopen(opened)?;
                    self.assembler.routine("jit_seek")?;
                    self.push(taken)?;
                    self.assembler.call_routine(1);
                    self.assembler.emit(Instr::Pop);
                    if let Some(value) = variable(name) {
                        self.push(value)?;
                        let name = self.assembler.constant(name);
                        self.assembler.emit(Instr::SetVar { name });
                        self.assembler.emit(Instr::Pop);
                    }
                    if self.copier.unit.opens_loop_context(opened + 1) {
                        self.loop_context(opened + 1)?;
                    }
                }
                Entry::Call(ref call) if depth + 1 == stack.len() => self.call(call, begun)?,
                Entry::Call(ref call) => self.call(call, &|_| None)?,
                Entry::Assignment { opened, value } => {
                    self.push(value)?;
                    self.reopen(opened)?;
                    // The entries that follow say what has become of these two.
                    self.assembler.emit(Instr::Pop);
                    self.assembler.emit(Instr::Pop);
                }
                Entry::Mark(opened) if self.copier.unit.opens_loop_context(opened) => {
                    self.loop_context(opened)?;
                }
                Entry::Mark(opened) => self.reopen(opened)?,
            }
        }
        Ok(())
    }

    pub fn push(&mut self, value: usize) -> Attempt<()> {
        push_item(self.assembler, self.values, value)
    }

    /// A `next` that jumps to the context lands just after the instruction that made it, so a flag
    /// tells that from the first time.
    fn loop_context(&mut self, opened: usize) -> Attempt<()> {
        let flag = r::cons(Sexp::null(), Sexp::null())?;
        self.assembler.fresh(flag)?;
        set_cell(self.assembler, flag, r::logical(true))?;
        self.copier.instruction(self.assembler, opened)?;
        push_item(self.assembler, flag, 0)?;
        let (call, target) = (
            self.assembler.hook_call(),
            self.copier.label(self.assembler, opened + 1),
        );
        self.assembler.emit(Instr::BrIfNot { call, target });
        set_cell(self.assembler, flag, r::logical(false))
    }

    /// Repeats the instruction that opened an entry. If it jumps, it lands on the next one.
    fn reopen(&mut self, opened: usize) -> Attempt<()> {
        let unit = self.copier.unit;
        self.assembler.locate_as(unit, opened);
        let mut constant = |id| self.assembler.constant(unit.constant(id));
        let instr = unit.at(opened);
        let (Some(call), Some(_)) = (instr.stored_expression(), instr.target()) else {
            return self.copier.instruction(self.assembler, opened);
        };
        let mut words = instr.words();
        words[0] = constant(call).0 as i32;
        if let Instr::StartFor { name, .. } = instr {
            words[1] = constant(name).0 as i32;
        }
        let next = self.assembler.label();
        self.assembler
            .emit(Instr::<gnur::Pc>::from_words(instr.op(), &words).map_target(|_| next));
        self.assembler.bind(next);
        Ok(())
    }

    fn call(&mut self, call: &Call<usize>, begun: &dyn Fn(usize) -> Option<Sexp>) -> Attempt<()> {
        let unit = self.copier.unit;
        match (call.function, unit.at(call.opened)) {
            (_, Instr::CallSpecial { call: source }) => return self.special(call, source, begun),
            (Some(function), opener) => {
                self.push(function)?;
                match opener.op() {
                    Op::CheckFun => self.copier.instruction(self.assembler, call.opened)?,
                    _ => _ = self.assembler.emit(Instr::CheckFun),
                }
            }
            (None, _) => self.reopen(call.opened)?,
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            let instr = match (argument.source, argument.value) {
                (Source::Promise(code), _) => {
                    let code = match self.finisher(argument, begun(index))? {
                        Some(finisher) => *finisher,
                        None => self.copier.argument(code)?,
                    };
                    Instr::MakeProm {
                        code: self.assembler.fresh(code)?,
                    }
                }
                (Source::Constant(value), _) => Instr::PushConstArg {
                    value: self.assembler.constant(value),
                },
                (Source::Pushed, Some(value)) => {
                    self.push(value)?;
                    Instr::PushArg
                }
                (Source::Dots | Source::Dot(0), _) => {
                    self.assembler.emit(Instr::DoDots);
                    continue;
                }
                (Source::Dot(_) | Source::Assigned, _) => continue,
                _ => Instr::DoMissing,
            };
            self.assembler.emit(instr);
            if !argument.name.is_null() {
                let name = self.assembler.constant(argument.name);
                self.assembler.emit(Instr::SetTag { name });
            }
        }
        Ok(())
    }

    /// A special takes its arguments from its call, so this makes a copy of the call, with code in
    /// place of the arguments that must not run twice. That code first puts the source back, so that
    /// a warning or an error shows the call as it was written.
    fn special(
        &mut self,
        call: &Call<usize>,
        source: ConstId,
        begun: &dyn Fn(usize) -> Option<Sexp>,
    ) -> Attempt<()> {
        let source = self.copier.unit.constant(source);
        let mut arguments = Protected::new(Sexp::null());
        let cells: Vec<_> = source.cdr().cells().collect();
        for (index, (argument, cell)) in call.arguments.iter().zip(cells).enumerate().rev() {
            arguments = Protected::new(r::cons(cell.car(), *arguments)?);
            arguments.set_tag(cell.tag());
            if let Some(finisher) = self.finisher(argument, begun(index))? {
                let mut stand_in = Assembler::new(cell.car())?;
                set_cell(&mut stand_in, *arguments, cell.car())?;
                let block = r::symbol("{")?;
                let call =
                    stand_in.fresh(r::language(block, r::cons(*finisher, Sexp::null())?)?)?;
                stand_in.emit(Instr::CallSpecial { call });
                stand_in.emit(Instr::Return);
                let stand_in = stand_in.finish()?;
                set_cell(self.assembler, *arguments, *stand_in)?;
            }
        }
        let call = self
            .assembler
            .fresh(r::language(source.car(), *arguments)?)?;
        self.assembler.emit(Instr::CallSpecial { call });
        Ok(())
    }

    /// Code with the argument's source that gives its value, if native code had it or was on the way.
    fn finisher(
        &self,
        argument: &Argument<usize>,
        begun: Option<Sexp>,
    ) -> Attempt<Option<Protected>> {
        let (Source::Promise(code), Some(value)) = (argument.source, argument.value) else {
            return Ok(begun.map(Protected::new));
        };
        let mut assembler = Assembler::new(code.expression())?;
        push_item(&mut assembler, self.values, value)?;
        assembler.emit(Instr::Return);
        assembler.finish().map(Some)
    }
}

/// Writes code that puts `value` in a cell of a call, or in a binding.
pub fn set_cell(assembler: &mut Assembler, cell: Sexp, value: Sexp) -> Attempt<()> {
    assembler.routine("jit_set_cell")?;
    let value = assembler.fresh(r::collect(kind::LIST, &[cell, value])?)?;
    assembler.emit(Instr::LdConst { value });
    assembler.call_routine(1);
    assembler.emit(Instr::Pop);
    Ok(())
}

fn push_item(assembler: &mut Assembler, list: Sexp, index: usize) -> Attempt<()> {
    assembler.load(list);
    let (value, call) = (
        assembler.integers(&[index as i32 + 1])?,
        assembler.hook_call(),
    );
    assembler.emit(Instr::LdConst { value });
    assembler.emit(Instr::VecSubset2 { call });
    Ok(())
}
