//! Running a typed program's top level a few instructions at a time, with its state in view.

use std::rc::Rc;

use diagnostic::limits::Limit;
use diagnostic::{Error, Result};

use super::interpreter::Run;
use super::translate::{Grain, actions};
use super::{Host, Instance, Value};
use crate::verify::Stack;
use crate::{FunctionId, Options, Program, Root, Type};

pub struct Stepper {
    /// `None` after an error, which may have left an instruction half done.
    run: Option<Run>,
    instance: Instance,
}

/// One active call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub function: FunctionId,
    /// The next instruction, or in a caller the call.
    pub at: usize,
    base: usize,
}

impl Stepper {
    pub fn new(program: Rc<Program>) -> Result<Self> {
        let instance = Instance::new(program)?;
        // SAFETY: The top level has no arguments, and `advance` drops the run on an error.
        let run = unsafe {
            Run::new(
                actions(&instance, Grain::Instruction),
                FunctionId::TOP_LEVEL,
                &[],
                Options::default(),
            )?
        };
        Ok(Self {
            run: Some(run),
            instance,
        })
    }

    /// Its globals can be set until the first step.
    pub fn instance(&self) -> &Instance {
        &self.instance
    }

    /// Runs `steps` instructions, or to the end.
    pub fn advance(
        &mut self,
        host: &dyn Host,
        steps: u64,
        stack_limit: Option<usize>,
    ) -> Result<()> {
        let mut run = self
            .run
            .take()
            .ok_or_else(|| Error::runtime("the program has stopped with an error"))?;
        self.instance.keep_active();
        run.options.stack_limit = stack_limit;
        run.advance(&self.instance, host, steps)?;
        self.run = Some(run);
        Ok(())
    }

    /// The next instruction; `None` once the program is over.
    pub fn next_instruction(&self) -> Option<usize> {
        self.running().map(|run| run.at)
    }

    /// The calls that have yet to return, outermost first.
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        self.running()
            .into_iter()
            .flat_map(|run| &run.callers)
            .map(|caller| caller.at as usize)
    }

    pub fn call_depth(&self) -> usize {
        self.running().map_or(0, |run| run.callers.len())
    }

    /// The current function's stack, top first. At the end it holds the result, if there is one.
    pub fn stack(&self) -> impl Iterator<Item = (Type, Result<Value<'_>>)> {
        self.stack_offsets()
            .map(|(ty, offset)| (ty, self.value(ty, offset)))
    }

    pub fn stack_depth(&self) -> usize {
        self.stack_offsets().count()
    }

    /// The active calls, innermost first. The last is the top level.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        self.running().into_iter().flat_map(|run| {
            let callers = run
                .callers
                .iter()
                .rev()
                .map(|it| (it.at as usize, it.base as usize));
            let places = std::iter::once((run.at, run.base)).chain(callers);
            places.map(|(at, base)| Frame {
                function: self.instance.program().function_at(at),
                at,
                base,
            })
        })
    }

    /// A global, or a local of `frame`, unless its size is past `limit`. The frame must be one that
    /// is active.
    pub fn variable(&self, frame: Option<Frame>, root: Root, limit: &Limit) -> Result<Value<'_>> {
        let program = self.instance.program();
        let (ty, words) = match (root, frame.zip(self.running())) {
            (Root::Global(id), _) => (
                program.declarations().globals[id.index()].ty,
                &self.instance.read_global(id)[..],
            ),
            (Root::Local(id), Some((frame, run))) if self.frames().any(|it| it == frame) => {
                let function = frame.function.index();
                let offset = program.typing().frames[function].locals[id.index()] as usize;
                (
                    program.declarations().functions[function].locals[id.index()].ty,
                    &run.words[frame.base + offset..],
                )
            }
            _ => return Err(Error::internal("the frame is not active")),
        };
        // SAFETY: The variable holds a value of that type, and cannot change while it is borrowed.
        unsafe { self.instance.export_within(ty, words, limit) }
    }

    /// The types on the stack, top first.
    pub fn stack_types(&self) -> impl Iterator<Item = Type> {
        self.stack_offsets().map(|(ty, _)| ty)
    }

    fn stack_offsets(&self) -> impl Iterator<Item = (Type, u32)> {
        let typing = self.instance.program().typing();
        let start = |run: &Run| typing.frames[self.function(run).index()].stack_start();
        let mut stack = self
            .running()
            .and_then(|run| typing.effects[run.at])
            .map_or(Stack::EMPTY, |it| it.before);
        let operands = std::iter::from_fn(move || {
            let (below, ty) = typing.pop(stack)?;
            stack = below;
            Some((ty, start(self.running()?) + typing.words(below)))
        });
        let result = self
            .run
            .as_ref()
            .and_then(|run| run.result)
            .filter(|&ty| ty != Type::Void);
        operands.chain(result.map(|ty| (ty, 0)))
    }

    fn running(&self) -> Option<&Run> {
        self.run.as_ref().filter(|run| run.result.is_none())
    }

    fn function(&self, run: &Run) -> FunctionId {
        self.instance.program().function_at(run.at)
    }

    fn value(&self, ty: Type, offset: u32) -> Result<Value<'_>> {
        let run = self.run.as_ref().expect("there is a frame");
        // SAFETY: The frame holds a value of that type there, and cannot change while it is borrowed.
        unsafe {
            self.instance
                .export(ty, &run.words[run.base + offset as usize..])
        }
    }
}
