//! From a stack program to rows of R's own instructions.

use diagnostic::Result;
use indexmap::IndexMap;
use machine::{Constant, Instruction, Label, Program, StackEffects};

use crate::{Entry, Heap, LabelId, Listing, MATH1_FUNCTIONS, Op, Row, Value};

/// R's VM has a stack of fixed size, which all the running functions share.
const DEEPEST_STACK: i32 = 10_000;

/// `object` is the program as R holds it, and `constants` are its constants as R's values. If R's
/// VM cannot express the program, the rows call our VM.
pub fn translate(
    heap: &dyn Heap,
    program: &Program,
    object: Value,
    constants: &[Value],
) -> Result<Listing> {
    let mut translator = Translator {
        heap,
        program,
        constants,
        listing: Listing::default(),
        line: 1,
        exits: IndexMap::new(),
    };
    match expressible(program) {
        Some(effects) => translator.program(&effects)?,
        None => translator.call_our_vm(object)?,
    }
    Ok(translator.listing)
}

fn expressible(program: &Program) -> Option<StackEffects> {
    let effects = (!program.is_typed()).then(|| program.stack_effects().ok())??;
    let is_plain = |(at, instruction): (usize, &Instruction)| match *instruction {
        // R looks these up in `...`, and GETVAR does not.
        Instruction::Load(name) if program.name(name).starts_with("..") => false,
        _ => effects.depth(at) < Some(DEEPEST_STACK),
    };
    (!effects.has_calls() && program.code().iter().enumerate().all(is_plain)).then_some(effects)
}

struct Translator<'a> {
    heap: &'a dyn Heap,
    program: &'a Program,
    constants: &'a [Value],
    listing: Listing,
    line: u32,
    /// A program may end at any depth, so jumps to its end go to a RETURN for their own.
    exits: IndexMap<usize, LabelId>,
}

impl Translator<'_> {
    fn program(&mut self, effects: &StackEffects) -> Result<()> {
        let code = self.program.code();
        let reached = || {
            let live = (0..code.len()).filter(|&at| code[at] != Instruction::Halt);
            live.filter_map(|at| Some((at, effects.depth(at)? as usize)))
        };
        let mut is_target = vec![false; code.len() + 1];
        for target in reached().filter_map(|(at, _)| code[at].target()) {
            is_target[target.index()] = true;
        }
        // A store that leaves two values may have dropped the last reference to both.
        let orphans =
            reached().any(|(at, depth)| matches!(code[at], Instruction::Store(_)) && depth > 2);

        if self.is_end(0) {
            self.exit(0);
        }
        for (at, depth) in reached() {
            self.line = self
                .program
                .source_map()
                .line(at)
                .map_or(at as u32 + 1, |(_, line)| line);
            if is_target[at] {
                let label = self.listing.label(&format!("@at{at}"));
                self.push(Entry::Label(label));
            }
            let (pops, pushes) = code[at].pops_and_pushes();
            let depth = depth + pushes - pops;
            let previous = at
                .checked_sub(1)
                .filter(|_| !is_target[at])
                .map(|previous| code[previous]);
            self.instruction(at, previous, depth, orphans)?;
            if code[at].falls_through() && self.is_end(at + 1) {
                self.exit(depth);
            }
        }
        for (depth, label) in std::mem::take(&mut self.exits) {
            self.push(Entry::Label(label));
            self.exit(depth);
        }
        Ok(())
    }

    /// `previous` always runs just before, and `depth` is the stack's afterwards.
    fn instruction(
        &mut self,
        at: usize,
        previous: Option<Instruction>,
        depth: usize,
        orphans: bool,
    ) -> Result<()> {
        use Instruction::*;
        let (heap, program) = (self.heap, self.program);
        let pushed = match previous {
            Some(Push(constant)) => Some(&program.constants()[constant.index()]),
            _ => None,
        };
        match program.code()[at] {
            Push(constant) => {
                self.emit(Op::LdConst).constant = Some(self.constants[constant.index()])
            }
            Pop => self.emit_all([Op::Pop]),
            Swap => self.emit_all([Op::Swap]),
            Load(name) => {
                self.emit(Op::GetVar).constant = Some(heap.symbol(program.name(name))?);
                if orphans {
                    self.share(Op::Dup);
                }
            }
            Store(name) => {
                self.emit(Op::SetVar).constant = Some(heap.symbol(program.name(name))?);
                self.emit(Op::Pop);
            }
            Dup => {
                let is_harmless = match program.code().get(at + 1) {
                    Some(JumpIfTrue(_) | JumpIfFalse(_) | RBinary(_)) => true,
                    Some(Store(_)) => !orphans,
                    _ => pushed.is_some(),
                };
                if !is_harmless {
                    self.share(Op::Dup);
                }
                self.emit(Op::Dup);
            }
            Over => {
                self.share(Op::Dup2nd);
                self.emit(Op::Dup2nd);
            }
            Jump(to) => self.jump(Op::Goto, to, depth),
            JumpIfFalse(to) => self.jump(Op::BrIfNot, to, depth),
            JumpIfTrue(to) => {
                let next = self.listing.label(&format!("@after{at}"));
                self.emit(Op::BrIfNot).target = Some(next);
                self.jump(Op::Goto, to, depth);
                self.push(Entry::Label(next));
            }
            Print => {
                self.call_on_top("print")?;
                self.emit_all([Op::Pop, Op::Pop]);
            }
            RUnary(operation) => {
                self.unary(
                    operation.function(),
                    matches!(pushed, Some(Constant::Double(_))),
                )?;
            }
            RBinary(operation) => self.binary(operation.function())?,
            other => unreachable!("{other:?} is in no program that R's VM can express"),
        }
        Ok(())
    }

    fn unary(&mut self, function: &str, is_double: bool) -> Result<()> {
        // SQRT of a negative integer omits the warning that `sqrt()` gives.
        let opcode = operator(function, 1).filter(|&op| op != Op::Sqrt || is_double);
        match (
            opcode,
            MATH1_FUNCTIONS.iter().position(|&name| name == function),
        ) {
            (Some(op), _) => self.emit_all([op]),
            (None, Some(number)) => self.emit(Op::Math1).number = Some(number as u32),
            (None, None) => {
                self.call_on_top(function)?;
                self.emit_all([Op::Swap, Op::Pop, Op::Swap, Op::Pop]);
            }
        }
        Ok(())
    }

    /// No instruction can move values into a call frame that is opened above them, but SETTER_CALL
    /// passes the two that lie under its frame.
    fn binary(&mut self, function: &str) -> Result<()> {
        if let Some(op) = operator(function, 2) {
            self.emit(op);
            return Ok(());
        }
        // The closure `atan2()` would refuse the name that SETTER_CALL gives the second argument.
        let opener = if function == "atan2" {
            Op::GetIntlBuiltin
        } else {
            Op::GetBuiltin
        };
        self.emit(opener).constant = Some(self.heap.symbol(function)?);
        self.emit(Op::PushNullArg);
        self.emit(Op::SetterCall).constant = Some(self.heap.null());
        Ok(())
    }

    /// Leaves the top value, NULL, and a base function's result for that value.
    fn call_on_top(&mut self, function: &str) -> Result<()> {
        self.emit(Op::LdNull);
        self.emit(Op::GetSymFun).constant = Some(self.heap.symbol(function)?);
        self.emit_all([Op::PushNullArg, Op::GetterCall]);
        Ok(())
    }

    /// Counts a reference to the value that `copy` fetches. R's arithmetic overwrites an operand
    /// that has none, even if it is on the stack twice.
    fn share(&mut self, copy: Op) {
        self.emit_all([copy, Op::IncLnk, Op::Pop]);
    }

    fn jump(&mut self, op: Op, to: Label, depth: usize) {
        let label = match self.is_end(to.index()) {
            true => *self
                .exits
                .entry(depth)
                .or_insert_with(|| self.listing.label(&format!("@exit{depth}"))),
            false => self.listing.label(&format!("@at{}", to.index())),
        };
        self.emit(op).target = Some(label);
    }

    fn is_end(&self, at: usize) -> bool {
        self.program
            .code()
            .get(at)
            .is_none_or(|&instruction| instruction == Instruction::Halt)
    }

    fn exit(&mut self, depth: usize) {
        let latest = self.listing.rows.last().map(|row| row.entry);
        let is_visible =
            matches!(latest, Some(Entry::Op(op)) if op == Op::LdConst || op.operator().is_some());
        match depth {
            0 => self.emit_all([Op::LdNull, Op::Invisible, Op::Return]),
            _ if is_visible => self.emit_all([Op::Return]),
            _ => self.emit_all([Op::Visible, Op::Return]),
        }
    }

    /// `rbc::run_program(object, environment())`, whatever the environment hides or lacks.
    fn call_our_vm(&mut self, object: Value) -> Result<()> {
        let heap = self.heap;
        let function = heap.call_to("::", &[heap.symbol("rbc")?, heap.symbol("run_program")?])?;
        let environment = heap.call_to("environment", &[])?;
        self.emit(Op::CallSpecial).constant = Some(function);
        self.emit(Op::CheckFun);
        self.emit(Op::PushConstArg).constant = Some(object);
        self.emit(Op::MakeProm).expr = Some(environment);
        self.emit(Op::GetSymFun).constant = Some(heap.symbol("environment")?);
        self.emit(Op::Call).expr = Some(environment);
        self.emit(Op::Return);
        self.push(Entry::End(Op::MakeProm));
        self.emit(Op::Call).expr =
            Some(heap.call(function, &[heap.symbol("prog")?.into(), environment.into()])?);
        self.emit(Op::Return);
        Ok(())
    }

    fn emit(&mut self, op: Op) -> &mut Row {
        self.push(Entry::Op(op))
    }

    fn emit_all<const N: usize>(&mut self, ops: [Op; N]) {
        for op in ops {
            self.emit(op);
        }
    }

    fn push(&mut self, entry: Entry) -> &mut Row {
        self.listing.rows.push_mut(Row::new(entry, self.line))
    }
}

/// The instruction that applies this base function to that many values.
fn operator(function: &str, count: usize) -> Option<Op> {
    let is_match =
        |op: &Op| op.operator() == Some(function) && op.info().effect.takes.len() == count;
    Op::ALL.iter().copied().find(is_match)
}
