//! An `rbc_vm`: an environment that holds a machine's state where R code can see it.

use std::cell::OnceCell;

use diagnostic::{Error, Result};
use extendr_api::{Robj, extendr, extendr_module};
use machine::dynamic::Machine;
use machine::ops::r::Value;
use machine::{Instruction, Options, Program};

use super::host::RHost;
use super::run::note_native_run;
use super::trace::{Item, Scope, TRACED_VALUES, Trace};
use super::typed::OnTypedValues;
use super::{Variable, arguments, program, variables};
use crate::r::{self, NA_INTEGER, Owned, Sexp};
use crate::symbol;

extendr_module! {
    mod vm;
    fn load_vm;
    fn step_vm;
    fn run_vm;
}

/// A machine of either kind, between instructions.
pub(super) trait Paused {
    fn step(&mut self, steps: u64) -> Result<()>;

    fn run(&mut self, options: Options) -> Result<()>;

    /// Lets go of whatever the program has open.
    fn close(&self) -> Result<()> {
        Ok(())
    }

    /// The variables, or a typed program's globals, as a named list.
    fn variables(&self, vm: Sexp) -> Result<Owned>;

    /// The name and the named list of locals of each of the innermost `most` frames, innermost first.
    fn frames(&self, most: usize) -> Result<Vec<(Owned, Owned)>>;

    /// The index of the next instruction; `None` once the program is over.
    fn next(&self) -> Option<usize>;

    /// The index of each call that has yet to return, outermost first.
    fn calls(&self) -> Vec<usize>;

    /// How many values are on the stack, and how many calls are active.
    fn depths(&self) -> (usize, usize);

    /// A list of up to `most` values, top first.
    fn stack(&self, most: usize) -> Result<Owned>;

    /// Tells `trace` of the variables that instruction `at` has changed, or with `None` of all.
    fn record_variables(&self, at: Option<usize>, trace: &mut Trace) -> Result<()>;

    /// In a typed program, the names of the types of up to `most` values, top first.
    fn stack_types(&self, _most: usize) -> Result<Owned> {
        Ok(Sexp::null().own())
    }

    /// Tells `trace` of the top values.
    fn record_stack(&self, trace: &mut Trace) -> Result<()> {
        let top = self.stack(TRACED_VALUES)?;
        for (place, object) in (0..self.depths().0).rev().zip(top.items()) {
            let object = trace.earlier_copy(object)?;
            trace.note(place, Item::Object(object));
        }
        Ok(())
    }
}

/// Puts `vm` at the start of a program, or of bytecode whose own fields R has set.
#[extendr]
fn load_vm(vm: Sexp, object: Sexp) -> Robj {
    r::reply(|| {
        let (null, empty) = (Sexp::null(), r::list(std::iter::empty::<Sexp>())?);
        if object.kind() != r::SexpType::BCODESXP {
            let program = program(object)?;
            let is_typed = r::scalar(r::Logical::from(program.is_typed()))?;
            let names = r::strings(variables::variable_names(&program))?;
            r::assign(symbol!(".is_typed")?, *is_typed, vm)?;
            r::assign(symbol!(".names")?, *names, vm)?;
            r::assign(symbol!(".rows")?, null, vm)?;
            r::assign(symbol!("ip")?, *r::scalar(1)?, vm)?;
            if program.is_typed() {
                r::assign(symbol!("stack")?, *empty, vm)?;
            }
        }
        r::assign(symbol!("program")?, object, vm)?;
        r::assign(symbol!(".paused")?, null, vm)?;
        r::assign(symbol!(".types")?, null, vm)?;
        r::assign(symbol!("calls")?, *r::vector([0; 0])?, vm)?;
        r::assign(symbol!("frames")?, *empty, vm)?;
        r::assign(symbol!("locals")?, *empty, vm)?;
        r::assign(symbol!("variables")?, *variables_of(vm)?, vm)
    })
}

fn variables_of(vm: Sexp) -> Result<Owned> {
    let names = r::eval(symbol!(".names")?, vm)?;
    let envir = r::eval(symbol!("envir")?, vm)?;
    variables::named_in(*names, arguments::environment(*envir)?)
}

#[extendr]
fn step_vm(vm: Sexp, steps: Sexp) -> Robj {
    r::reply(|| resume(vm, |machine| machine.step(arguments::count(steps, "n")?)))
}

#[extendr]
fn run_vm(vm: Sexp, engine: Sexp, stack_limit: Sexp) -> Robj {
    r::reply(|| {
        resume(vm, |machine| {
            machine.run(arguments::options(engine, stack_limit)?)
        })
    })
}

/// Lets `body` move the machine on, and leaves its state in `vm`, after an error too.
pub(super) fn resume<T>(vm: Sexp, body: impl FnOnce(&mut dyn Paused) -> Result<T>) -> Result<T> {
    let (object, envir) = (
        r::eval(symbol!("program")?, vm)?,
        r::eval(symbol!("envir")?, vm)?,
    );
    let program = program(*object)?;
    arguments::environment(*envir)?;
    let (pointer, mut typed, mut untyped);
    let machine: &mut dyn Paused = if program.is_typed() {
        pointer = OnTypedValues::open(vm, program.clone(), *object, *envir)?;
        typed = pointer
            .external::<OnTypedValues>()
            .expect("it has just been opened");
        &mut typed
    } else {
        untyped = OnRValues::open(vm, &program, *object, *envir)?;
        &mut untyped
    };
    let outcome = body(machine);
    show(machine, program.code().len(), vm)?;
    outcome
}

fn show(machine: &dyn Paused, end: usize, vm: Sexp) -> Result<()> {
    const SHOWN_FRAMES: usize = 50;
    let number = |index: usize| index as i32 + 1;
    let calls = machine.calls().into_iter().rev().map(number);
    let frames = machine.frames(SHOWN_FRAMES)?;
    let locals = match frames.first() {
        Some((_, locals)) => r::call_package("c", &[**locals])?,
        None => r::list(std::iter::empty::<Sexp>())?,
    };
    // A typed program's top level has no call.
    let mut callers = calls.clone();
    let frames = r::try_list(frames.into_iter().map(|(name, locals)| {
        let call = r::scalar(callers.next().unwrap_or(NA_INTEGER))?;
        r::record([("name", name), ("call", call), ("locals", locals)])
    }))?;
    let ip = r::scalar(number(machine.next().unwrap_or(end)))?;
    r::assign(symbol!("ip")?, *ip, vm)?;
    r::assign(symbol!("calls")?, *r::vector(calls)?, vm)?;
    r::assign(symbol!("frames")?, *frames, vm)?;
    r::assign(symbol!("locals")?, *locals, vm)?;
    r::assign(symbol!("stack")?, *machine.stack(usize::MAX)?, vm)?;
    r::assign(symbol!(".types")?, *machine.stack_types(usize::MAX)?, vm)?;
    r::assign(symbol!("variables")?, *machine.variables(vm)?, vm)
}

/// A machine whose whole state is in the `rbc_vm`.
struct OnRValues<'a> {
    program: &'a Program,
    machine: Machine,
    host: RHost<'a>,
    envir: Sexp,
    /// Found when a trace first needs them.
    names: OnceCell<Vec<&'a str>>,
}

impl<'a> OnRValues<'a> {
    fn open(vm: Sexp, program: &'a Program, object: Sexp, envir: Sexp) -> Result<Self> {
        let mut host = RHost::new(program, object, envir);
        let (ip, calls, stack) = (
            r::eval(symbol!("ip")?, vm)?,
            r::eval(symbol!("calls")?, vm)?,
            r::eval(symbol!("stack")?, vm)?,
        );
        let at = (arguments::count(*ip, "vm$ip")? as usize).wrapping_sub(1);
        if at > program.code().len() || stack.kind() != r::SexpType::VECSXP {
            return Err(Error::wrong_type(
                "`vm$ip` must be an instruction's number, and `vm$stack` a list",
            ));
        }
        let machine = Machine {
            at,
            stack: stack
                .items()
                .rev()
                .map(|value| host.adopt(value).map(Into::into))
                .collect::<Result<_>>()?,
            returns: calls
                .slice::<i32>()?
                .unwrap_or_default()
                .iter()
                .rev()
                .map(|&call| call.max(1) as u32)
                .collect(),
            ran_natively: false,
        };
        Ok(Self {
            program,
            machine,
            host,
            envir,
            names: OnceCell::new(),
        })
    }
}

impl Paused for OnRValues<'_> {
    fn step(&mut self, steps: u64) -> Result<()> {
        self.machine.step(self.program, &mut self.host, steps)
    }

    fn run(&mut self, options: Options) -> Result<()> {
        let outcome = self.next().map_or(Ok(()), |_| {
            self.machine.run(self.program, &mut self.host, options)
        });
        note_native_run(self.machine.ran_natively);
        outcome
    }

    fn variables(&self, vm: Sexp) -> Result<Owned> {
        variables_of(vm)
    }

    fn frames(&self, most: usize) -> Result<Vec<(Owned, Owned)>> {
        let calls = self.machine.returns.iter().rev().take(most);
        // They may have been changed by hand.
        let calls = calls.filter_map(|&next| match self.program.code().get(next as usize - 1)? {
            Instruction::Call(to) => Some(to.index()),
            _ => None,
        });
        let frame = |to| {
            let name = r::string(&self.program.source_map().name_of_target(to))?;
            Ok((name, r::list(std::iter::empty::<Sexp>())?))
        };
        calls.map(frame).collect()
    }

    fn next(&self) -> Option<usize> {
        Some(self.machine.at).filter(|&at| at < self.program.code().len())
    }

    fn calls(&self) -> Vec<usize> {
        self.machine
            .returns
            .iter()
            .map(|&next| next as usize - 1)
            .collect()
    }

    fn depths(&self) -> (usize, usize) {
        (self.machine.stack.len(), self.machine.returns.len())
    }

    fn stack(&self, most: usize) -> Result<Owned> {
        r::try_list(
            self.machine
                .stack
                .iter()
                .rev()
                .take(most)
                .map(|&value| self.host.to_r(value.value())),
        )
    }

    fn record_variables(&self, at: Option<usize>, trace: &mut Trace) -> Result<()> {
        match at.map(|at| self.program.code()[at]) {
            Some(Instruction::Store(name)) => {
                let name = self.program.name(name);
                let value = Variable::look_up(r::symbol(name)?, self.envir)?.value;
                if let Some((position, value)) = trace.position_of(name)?.zip(value) {
                    trace.note_variable(Scope::Global, Some(position), value.own());
                    return Ok(());
                }
            }
            // It may have forced a promise.
            Some(Instruction::Load(name))
                if trace.position_of(self.program.name(name))?.is_none() => {}
            Some(_) => return Ok(()),
            None => {}
        }
        let names = self
            .names
            .get_or_init(|| variables::variable_names(self.program));
        trace.note_variable(
            Scope::Global,
            None,
            variables::settled(names.iter().copied(), self.envir)?,
        );
        Ok(())
    }

    fn record_stack(&self, trace: &mut Trace) -> Result<()> {
        let stack = self.machine.stack.iter().enumerate();
        for (place, &packed) in stack.rev().take(TRACED_VALUES) {
            let item = match packed.value() {
                other @ Value::Other(_) => Item::Object(self.host.to_r(other)?),
                _ => Item::Scalar(packed),
            };
            trace.note(place, item);
        }
        Ok(())
    }
}
