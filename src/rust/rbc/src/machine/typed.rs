//! Running and stepping a typed program, with a script's session as its host.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use diagnostic::limits::{self, Limit};
use diagnostic::{Error, ErrorKind, Result};
use machine::typed::{Frame, Instance, Stepper, Value};
use machine::{
    Engine, FunctionId, GlobalId, Instruction, LocalId, Names, Options, Program, Root, Type,
};

use super::run::note_native_run;
use super::trace::{Scope, Trace};
use super::vm::Paused;
use crate::r::{self, Owned, Sexp};
use crate::script::Session;
use crate::symbol;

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
    note_native_run(instance.ran_natively());
    let outcome = outcome.and_then(|result| match envir {
        Some(_) => session.store_globals(&instance).map(|()| result),
        None => Ok(result),
    });
    let finished = session.finish();
    outcome.and_then(|result| finished.map(|()| result))
}

/// A typed machine, whose frames and heap stay in Rust. The `rbc_vm` shows a copy of them.
pub struct OnTypedValues {
    program: Rc<Program>,
    /// For each function, its locals' names in a listing, which tell namesakes apart.
    local_names: Vec<Vec<String>>,
    stepper: RefCell<Stepper>,
    session: Session,
    is_closed: Cell<bool>,
}

impl OnTypedValues {
    /// The external pointer to `vm`'s machine, which starts on first use.
    pub fn open(vm: Sexp, program: Rc<Program>, object: Sexp, envir: Sexp) -> Result<Owned> {
        let pointer = r::eval(symbol!(".paused")?, vm)?;
        match pointer
            .external::<Self>()
            .map(|machine| machine.stepper.try_borrow_mut().is_ok())
        {
            Some(true) => return Ok(pointer),
            Some(false) => return Err(Error::runtime("the machine is already running")),
            None => {}
        }
        if !pointer.is_null() || r::eval(symbol!("ip")?, vm)?.number()? != Some(1.0) {
            return Err(Error::runtime(
                "a typed program cannot go on once it has been saved or has ended",
            )
            .note("load_program() starts it again"));
        }
        let stepper = Stepper::new(program.clone())?;
        let session = Session::start(object, stepper.instance(), envir)?;
        let machine = Self {
            local_names: Names::new(program.declarations()).locals,
            program,
            stepper: stepper.into(),
            session,
            is_closed: Cell::new(false),
        };
        let pointer = r::external(machine, *r::list([object, envir])?)?;
        r::assign(symbol!(".paused")?, *pointer, vm)?;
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

    /// A value that is too large is still shown, by its type.
    fn show(&self, ty: Type, value: Result<Value>) -> Result<Owned> {
        match value.and_then(|value| self.session.show(ty, &value)) {
            Err(error) if error.kind != ErrorKind::Unwind => r::call_package(
                "placeholder",
                &[*r::string(&self.program.declarations().type_name(ty))?],
            ),
            shown => shown,
        }
    }

    /// The globals that R sees, or the locals of a frame.
    fn listed(&self, frame: Option<Frame>) -> Vec<(Root, &str, Type)> {
        let declared = self.program.declarations();
        match frame {
            None => (0..)
                .zip(&declared.globals)
                .filter(|(_, it)| !script::is_hidden_global(&it.name))
                .map(|(id, it)| (Root::Global(GlobalId(id)), &*it.name, it.ty))
                .collect(),
            Some(frame) => (0..)
                .zip(&declared.functions[frame.function.index()].locals)
                .zip(&self.local_names[frame.function.index()])
                .map(|((id, it), name)| (Root::Local(LocalId(id)), &**name, it.ty))
                .collect(),
        }
    }

    /// Those variables as a named list, whose attribute `types` says how to print them.
    fn values(&self, frame: Option<Frame>, limit: &Limit) -> Result<Owned> {
        let (stepper, listed) = (self.stepper.borrow(), self.listed(frame));
        let show =
            |&(root, name, ty)| Ok((name, self.show(ty, stepper.variable(frame, root, limit))?));
        let list = r::record(listed.iter().map(show).collect::<Result<Vec<_>>>()?)?;
        r::set_attribute(
            *list,
            symbol!("types")?,
            *self.type_names(listed.iter().map(|it| it.2))?,
        )?;
        Ok(list)
    }

    fn type_names(&self, types: impl Iterator<Item = Type>) -> Result<Owned> {
        r::strings(
            types
                .map(|ty| self.program.declarations().type_name(ty))
                .collect::<Vec<_>>(),
        )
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
        note_native_run(false);
        self.advance(u64::MAX, options.stack_limit)
    }

    fn close(&self) -> Result<()> {
        if self.is_closed.replace(true) {
            Ok(())
        } else {
            self.session.finish()
        }
    }

    fn variables(&self, _vm: Sexp) -> Result<Owned> {
        match self.publish() {
            // Only at the end is it an error that a global cannot be assigned.
            Err(error) if error.kind == ErrorKind::Unwind => Err(error),
            _ => self.values(None, &limits::SHOWN_BYTES),
        }
    }

    fn frames(&self, most: usize) -> Result<Vec<(Owned, Owned)>> {
        let frames: Vec<_> = self.stepper.borrow().frames().take(most).collect();
        let limits = [&limits::EXPORTED_BYTES]
            .into_iter()
            .chain(std::iter::repeat(&limits::SHOWN_BYTES));
        let show = |(frame, limit): (Frame, _)| {
            let function = &self.program.declarations().functions[frame.function.index()];
            Ok((r::string(&function.name)?, self.values(Some(frame), limit)?))
        };
        frames.into_iter().zip(limits).map(show).collect()
    }

    fn record_variables(&self, at: Option<usize>, trace: &mut Trace) -> Result<()> {
        use Instruction::{CallFunction, Halt, Ret, TailCall};
        let (stepper, limit) = (self.stepper.borrow(), &limits::SHOWN_BYTES);
        let frame = stepper.frames().next();
        let instruction = at.map(|at| self.program.code()[at]);
        if at.is_none() {
            trace.note_variable(Scope::Global, None, self.values(None, limit)?);
        }
        if matches!(
            instruction,
            None | Some(CallFunction(_) | TailCall(_) | Ret | Halt)
        ) {
            let locals = frame.map(|frame| self.values(Some(frame), limit));
            trace.note_variable(Scope::Local, None, locals.unwrap_or_else(|| r::record([]))?);
        }
        let Some(root) = instruction.and_then(|it| self.program.written_variable(it)) else {
            return Ok(());
        };
        let (scope, frame) = match root {
            Root::Global(_) => (Scope::Global, None),
            Root::Local(_) => (Scope::Local, frame),
        };
        if let Some((position, &(.., ty))) = self
            .listed(frame)
            .iter()
            .enumerate()
            .find(|(_, it)| it.0 == root)
        {
            let value = self.show(ty, stepper.variable(frame, root, limit))?;
            trace.note_variable(scope, Some(position), value);
        }
        Ok(())
    }

    fn stack_types(&self, most: usize) -> Result<Owned> {
        self.type_names(self.stepper.borrow().stack_types().take(most))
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
