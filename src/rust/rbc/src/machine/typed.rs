//! Running and stepping a typed program, with a script's session as its host.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use diagnostic::{Error, ErrorKind, Result};
use machine::typed::{Instance, Stepper, Value};
use machine::{Engine, FunctionId, Options, Program, Type};

use super::run::RAN_NATIVELY;
use super::vm::{Paused, field, set_field};
use crate::r::{self, Owned, Sexp};
use crate::script::Session;

/// Runs the top level. Gives a list of the result, which is empty if there is none. With no
/// `envir`, nothing could see the globals, so they stay where they are.
pub fn run(
    program: Rc<Program>,
    object: Sexp,
    envir: Option<Sexp>,
    options: Options,
) -> Result<Owned> {
    let instance = Instance::new(program)?;
    let session = Session::start(object, &instance, envir.unwrap_or(r::ffi::R_EmptyEnv))?;
    let outcome = instance.call(
        FunctionId::TOP_LEVEL,
        &[],
        &session,
        options,
        |ty, value| r::try_list((ty != Type::Void).then(|| session.to_r(ty, &value))),
    );
    RAN_NATIVELY.set(instance.ran_natively());
    let outcome = outcome.and_then(|result| match envir {
        Some(_) => session.store_globals(&instance).map(|()| result),
        None => Ok(result),
    });
    let finished = session.finish();
    outcome.and_then(|result| finished.map(|()| result))
}

/// A typed machine, whose frames and heap stay in Rust. The `rbc_vm` shows a copy of them.
pub struct OnTypedValues {
    stepper: RefCell<Stepper>,
    session: Session,
    is_closed: Cell<bool>,
}

impl OnTypedValues {
    /// The external pointer to `vm`'s machine, which starts on first use.
    pub fn open(vm: Sexp, program: Rc<Program>, object: Sexp, envir: Sexp) -> Result<Owned> {
        let pointer = field(vm, ".paused")?;
        match pointer
            .external::<Self>()
            .map(|machine| machine.stepper.try_borrow_mut().is_ok())
        {
            Some(true) => return Ok(pointer),
            Some(false) => return Err(Error::runtime("the machine is already running")),
            None => {}
        }
        if !pointer.is_null() || field(vm, "ip")?.number()? != Some(1.0) {
            return Err(Error::runtime(
                "a typed program cannot go on once it has been saved or has ended",
            )
            .note("load_program() starts it again"));
        }
        let stepper = Stepper::new(program)?;
        let session = Session::start(object, stepper.instance(), envir)?;
        let machine = Self {
            stepper: stepper.into(),
            session,
            is_closed: Cell::new(false),
        };
        let pointer = r::external(machine, *r::list([object, envir])?)?;
        set_field(vm, ".paused", pointer.clone())?;
        Ok(pointer)
    }

    fn advance(&self, steps: u64, stack_limit: Option<usize>) -> Result<()> {
        let outcome = self
            .stepper
            .borrow_mut()
            .advance(&self.session, steps, stack_limit);
        let outcome = outcome.and_then(|()| {
            if self.next().is_none() {
                self.publish()
            } else {
                Ok(())
            }
        });
        if outcome.is_err() || self.next().is_none() {
            return outcome.and(self.close());
        }
        Ok(())
    }

    /// Assigns the globals in the environment.
    fn publish(&self) -> Result<()> {
        match self.is_closed.get() {
            true => Ok(()),
            false => self.session.store_globals(self.stepper.borrow().instance()),
        }
    }

    /// A value that is too large for R is still shown, by its kind.
    fn show(&self, ty: Type, value: Result<Value>) -> Result<Owned> {
        match value.and_then(|value| self.session.show(ty, &value)) {
            Err(error) if error.kind != ErrorKind::Unwind => r::string(&format!("<{}>", ty.kind())),
            shown => shown,
        }
    }
}

impl Paused for &OnTypedValues {
    fn step(&mut self, steps: u64) -> Result<()> {
        self.advance(steps, None)
    }

    fn run(&mut self, options: Options) -> Result<()> {
        if options.engine == Engine::Native && self.next().is_some() {
            return Err(Error::verify(
                "a typed program that has been stepped cannot go on as native code",
            ));
        }
        RAN_NATIVELY.set(false);
        self.advance(u64::MAX, options.stack_limit)
    }

    fn close(&self) -> Result<()> {
        if self.is_closed.replace(true) {
            Ok(())
        } else {
            self.session.finish()
        }
    }

    fn show_variables(&self, vm: Sexp) -> Result<()> {
        let stepper = self.stepper.borrow();
        let locals = stepper
            .locals()
            .map(|(name, ty, value)| Ok((name, self.show(ty, value)?)));
        set_field(
            vm,
            "locals",
            r::record(locals.collect::<Result<Vec<_>>>()?)?,
        )?;
        // Part of the way through, a global may hold what R cannot. Only the end must fit.
        self.publish().or_else(|error| {
            if error.kind == ErrorKind::Unwind {
                Err(error)
            } else {
                Ok(())
            }
        })
    }

    fn next(&self) -> Option<usize> {
        self.stepper.borrow().next_instruction()
    }

    fn calls(&self) -> Vec<usize> {
        self.stepper.borrow().calls().collect()
    }

    fn depths(&self) -> (usize, usize) {
        let stepper = self.stepper.borrow();
        (stepper.stack_depth(), stepper.call_depth())
    }

    fn stack(&self, most: usize) -> Result<Owned> {
        let stepper = self.stepper.borrow();
        let values = stepper
            .stack()
            .take(most)
            .map(|(ty, value)| self.show(ty, value));
        r::list(values.collect::<Result<Vec<_>>>()?)
    }
}
