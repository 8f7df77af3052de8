//! The interpreter for programs on R's values.

use diagnostic::{Error, ErrorKind, Result, limits};
use smallvec::SmallVec;

use super::packed::Kind;
use super::variables::Variables;
use super::{Host, Packed, lower};
use crate::ops::r::{Routines, Value};
use crate::{Constant, ConstantId, Engine, Instruction, Options, Program};

const STEPS_BETWEEN_POLLS: u32 = 1 << 16;
/// Passes of loops, and calls, that `auto` interprets before it compiles.
const WARM_UP: u32 = 4000;
/// Likewise after native code has handed back, which it may do on every pass.
const COOL_DOWN: u32 = 32;
const ENTRIES_IN_A_RUN: u32 = 128;
/// The host may hold this many dead values, and as many again as are live.
const DEAD_VALUES: usize = 8;

/// All the state of a run, but for the variables. Any state is safe to run from.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// The next instruction. The program is over once there is none.
    pub at: usize,
    /// The top is last.
    pub stack: Vec<Packed>,
    /// Where each call that has yet to return goes on.
    pub returns: Vec<u32>,
    pub ran_natively: bool,
}

pub(super) struct Run<'a> {
    pub machine: &'a mut Machine,
    pub program: &'a Program,
    pub host: &'a mut dyn Host,
    pub variables: Variables<'a>,
    pub routines: Routines,
    /// The most values on the stack, and the most calls.
    pub limit: usize,
    /// How many more entries to native code this run may compile.
    pub entries_left: u32,
}

impl Machine {
    /// Runs to the end. The result is the top of the stack.
    pub fn run(&mut self, program: &Program, host: &mut dyn Host, options: Options) -> Result<()> {
        if options.engine == Engine::Native {
            // An underflow is left for the run to find, as it is on the other engines.
            lower::Library::of(program).map_err(|mut error| {
                error.message = format!("the program cannot run as native code: {}", error.message);
                error.note("native code needs fixed stack effects; the interpreter does not")
            })?;
        }
        Run::new(self, program, host, options)?.finish(|run| run.run(options.engine))
    }

    /// Interprets `steps` instructions, or to the end. One that fails leaves the stack as it was.
    pub fn step(&mut self, program: &Program, host: &mut dyn Host, steps: u64) -> Result<()> {
        Run::new(self, program, host, Options::default())?.finish(|run| {
            for step in 1..=steps {
                let Some(&instruction) = program.code().get(run.machine.at) else {
                    break;
                };
                run.execute(instruction)?;
                if step.is_multiple_of(STEPS_BETWEEN_POLLS.into()) {
                    run.host.poll()?;
                }
            }
            Ok(())
        })
    }
}

impl<'a> Run<'a> {
    fn new(
        machine: &'a mut Machine,
        program: &'a Program,
        host: &'a mut dyn Host,
        options: Options,
    ) -> Result<Self> {
        if program.is_typed() {
            return Err(Error::wrong_type(
                "the program works on typed values, not on R's",
            ));
        }
        let limit = options.stack_limit.unwrap_or(limits::STACK_DEPTH.value);
        Ok(Self {
            machine,
            program,
            routines: host.routines(),
            host,
            variables: Variables::new(program),
            limit,
            entries_left: ENTRIES_IN_A_RUN,
        })
    }

    fn finish(mut self, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outcome = body(&mut self);
        let written = self.variables.write_back(self.host);
        outcome.and(written).map_err(|error| self.explain(error))
    }

    fn run(&mut self, engine: Engine) -> Result<()> {
        let (mut patience, cool_down) = match engine {
            Engine::Auto => (WARM_UP, COOL_DOWN),
            _ => (0, 0),
        };
        let mut may_compile = engine != Engine::Interpreter;
        if engine == Engine::Native {
            lower::enter(self, engine)?;
        }
        let code = self.program.code();
        loop {
            for _ in 0..STEPS_BETWEEN_POLLS {
                let at = self.machine.at;
                let Some(&instruction) = code.get(at) else {
                    return Ok(());
                };
                self.execute(instruction)?;
                let repeats = match instruction {
                    Instruction::Call(_) => true,
                    _ => self.machine.at <= at && instruction != Instruction::Ret,
                };
                if repeats && may_compile {
                    patience = match patience.checked_sub(1) {
                        Some(left) => left,
                        None => {
                            may_compile = lower::enter(self, engine)?;
                            cool_down
                        }
                    };
                }
            }
            self.host.poll()?;
        }
    }

    #[inline(always)]
    fn execute(&mut self, instruction: Instruction) -> Result<()> {
        let mut next = self.machine.at + 1;
        match instruction {
            Instruction::Halt => next = self.program.code().len(),
            Instruction::Push(constant) => {
                self.push(constant_value(self.program, constant).into())?
            }
            Instruction::Pop => self.replace::<1>(None)?,
            Instruction::Dup => self.push(self.top::<1>()?[0])?,
            Instruction::Over => self.push(self.top::<2>()?[0])?,
            Instruction::Swap => {
                self.top::<2>()?;
                let depth = self.machine.stack.len();
                self.machine.stack.swap(depth - 2, depth - 1);
            }
            Instruction::Load(name) => {
                let value = self.variables.load(self.host, name)?;
                self.push(value)?;
            }
            Instruction::Store(name) => {
                let [value] = self.top()?;
                self.variables.store(self.host, name, value)?;
                self.replace::<1>(None)?;
            }
            Instruction::RUnary(op) => {
                let [a] = self.top()?;
                let result = match op.apply(a.value(), &self.routines) {
                    Some(result) => result.into(),
                    None => self.apply_in_r(op.function(), 1)?,
                };
                self.replace::<1>(Some(result))?;
            }
            Instruction::RBinary(op) => {
                let [a, b] = self.top()?;
                let double = |it: Packed| Value::Double(f64::from_bits(it.bits));
                // The commonest case gets a copy of `apply` with its tests of type folded away.
                let known = match (a.tag, b.tag) {
                    (Kind::Double, Kind::Double) => op
                        .apply(double(a), double(b), &self.routines)
                        .map(Packed::from),
                    _ => op
                        .apply(a.value(), b.value(), &self.routines)
                        .map(Packed::from),
                };
                let result = match known {
                    Some(result) => result,
                    None => self.apply_in_r(op.function(), 2)?,
                };
                self.replace::<2>(Some(result))?;
            }
            Instruction::Jump(to) => next = to.index(),
            Instruction::JumpIfTrue(to) | Instruction::JumpIfFalse(to) => {
                let [condition] = self.top()?;
                let truth = match condition.value().truth() {
                    Some(truth) => truth,
                    None => self.ask(|host| host.test(condition.value()))?,
                };
                self.replace::<1>(None)?;
                if truth == matches!(instruction, Instruction::JumpIfTrue(_)) {
                    next = to.index();
                }
            }
            Instruction::Call(to) => {
                if self.machine.returns.len() >= self.limit {
                    return Err(crate::too_many_calls(self.limit));
                }
                self.machine.returns.push(next as u32);
                next = to.index();
            }
            Instruction::Ret => {
                let no_call = || {
                    Error::runtime("`ret` has no call to return from")
                        .note("end the main program with `halt`")
                };
                next = self.machine.returns.pop().ok_or_else(no_call)? as usize;
            }
            Instruction::Print => {
                let [value] = self.top()?;
                self.ask(|host| host.print(value.value()))?;
            }
            _ => unreachable!("the program is not typed"),
        }
        self.machine.at = next;
        Ok(())
    }

    /// The top `N` values, in the order they were pushed.
    #[inline(always)]
    fn top<const N: usize>(&self) -> Result<[Packed; N]> {
        let Machine { at, stack, .. } = &*self.machine;
        match stack.last_chunk::<N>() {
            // Field by field, as they were written: a wider read would stall the processor.
            Some(top) => Ok(std::array::from_fn(|index| Packed {
                tag: top[index].tag,
                bits: top[index].bits,
            })),
            None => Err(self.program.code()[*at].underflow(stack.len())),
        }
    }

    /// Pops `N` values, and pushes `result`.
    #[inline(always)]
    fn replace<const N: usize>(&mut self, result: Option<Packed>) -> Result<()> {
        self.top::<N>()?;
        let stack = &mut self.machine.stack;
        let first = stack.len() - N;
        if let Some(result) = result {
            stack[first] = result;
        }
        stack.truncate(first + usize::from(result.is_some()));
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, value: Packed) -> Result<()> {
        if self.machine.stack.len() >= self.limit {
            return Err(stack_overflow(self.limit));
        }
        self.machine.stack.push(value);
        Ok(())
    }

    /// Calls one of R's functions on the top `count` values.
    #[inline(never)]
    fn apply_in_r(&mut self, function: &'static str, count: usize) -> Result<Packed> {
        let stack = &self.machine.stack;
        let arguments: SmallVec<[_; 2]> = stack[stack.len() - count..]
            .iter()
            .map(|it| it.value())
            .collect();
        self.ask(|host| host.apply(function, &arguments))
            .map(Packed::from)
    }

    /// Has the host run R code, on values that are still on the stack.
    #[inline(never)]
    fn ask<T>(&mut self, question: impl FnOnce(&mut dyn Host) -> Result<T>) -> Result<T> {
        self.variables.write_back(self.host)?;
        self.collect()?;
        question(self.host)
    }

    /// Lets the host drop dead values, once there are enough of them to pay for the search.
    pub fn collect(&mut self) -> Result<()> {
        let roots = self.machine.stack.len() + self.variables.values().len();
        if self.host.held() <= DEAD_VALUES + 2 * roots {
            return Ok(());
        }
        self.host.collect(
            &mut self
                .machine
                .stack
                .iter()
                .copied()
                .chain(self.variables.values())
                .map(Packed::value),
        );
        self.host.poll()
    }

    #[cold]
    fn explain(&self, mut error: Error) -> Error {
        if error.kind == ErrorKind::Unwind || error.location.is_some() {
            return error;
        }
        let map = self.program.source_map();
        let describe = |next: usize| match map.line(next.wrapping_sub(1)) {
            Some((_, line)) => format!("the call on line {line}"),
            None => format!("the call at instruction {next}"),
        };
        error.call_stack = crate::call_stack(self.machine.returns.iter().rev().copied(), describe);
        self.program.parts.blame(error, self.machine.at)
    }
}

#[inline]
pub(super) fn constant_value(program: &Program, id: ConstantId) -> Value {
    match program.constants()[id.index()] {
        Constant::Logical(truth) => Value::Logical(truth),
        Constant::Integer(number) => Value::Integer(number),
        Constant::Double(number) => Value::Double(number),
        _ => Value::Other(id.0),
    }
}

#[cold]
fn stack_overflow(limit: usize) -> Error {
    Error::limit(format!(
        "stack overflow: more than {limit} values on the stack"
    ))
    .note("`stack_limit` sets this limit")
}
