//! Decides what to compile, and keeps it.
//!
//! With `auto`, a small function that loops or recurses is compiled at its first call. Any other is
//! interpreted, and native code takes over each loop or function in it that turns out to be hot.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use diagnostic::Result;

use super::Compiled;
use super::summary::{Summary, summarise};
use super::unit::{self, Part};
use crate::typed::Instance;
use crate::{Engine, FunctionId, Options};

/// So few instructions compile quickly enough to do it before anything is known of them.
const SMALL: usize = 1000;
/// About how many instructions can be interpreted in the time that it takes to compile one.
const COST_OF_COMPILING: usize = 2048;

pub struct Library {
    summaries: Vec<Summary>,
    functions: Vec<HotSpot>,
}

/// Code that may be worth compiling.
pub struct HotSpot {
    part: Part,
    /// The passes of a loop, or the calls of a function.
    visits: Cell<usize>,
    /// Without and with a count of calls.
    variants: [OnceCell<Result<Compiled>>; 2],
}

/// The native code to call `function` through, or `None` if the interpreter should run it.
#[inline]
pub fn choose(
    instance: &Instance,
    function: FunctionId,
    options: Options,
) -> Result<Option<&Compiled>> {
    if options.engine == Engine::Interpreter {
        return Ok(None);
    }
    let library = Library::of(instance);
    let spot = &library.functions[function.index()];
    match options.engine {
        Engine::Native => spot.compile(instance, options, usize::MAX),
        _ if spot.visits.get() == 0 && library.summaries[function.index()].repeats => {
            spot.visits.set(1);
            spot.compile(instance, options, SMALL)
        }
        _ => spot.visit(instance, options),
    }
}

/// What [`choose`] would give, if that has been compiled.
#[inline]
pub fn existing(instance: &Instance, function: FunctionId, options: Options) -> Option<&Compiled> {
    let library = instance.program().typed.native.get()?;
    let compiled = library.functions[function.index()].variant(options).get()?;
    let is_wanted = options.engine != Engine::Interpreter;
    compiled.as_ref().ok().filter(|_| is_wanted)
}

impl Library {
    #[inline]
    fn of(instance: &Instance) -> &Self {
        let program = instance.program();
        program.typed.native.get_or_init(|| {
            let ids = (0..program.declarations().functions.len() as u32).map(FunctionId);
            Self {
                summaries: summarise(program),
                functions: ids
                    .map(|id| HotSpot::of(Part::whole(program, id)))
                    .collect(),
            }
        })
    }
}

impl HotSpot {
    /// A loop or a function's body, to take over from the interpreter at its first instruction.
    pub fn new(function: FunctionId, code: Range<usize>) -> Self {
        Self::of(Part {
            function,
            code,
            is_taken_over: true,
        })
    }

    pub fn function(&self) -> FunctionId {
        self.part.function
    }

    /// Counts a visit, and gives the native code once interpreting has cost as much as compiling.
    #[inline]
    pub fn visit(&self, instance: &Instance, options: Options) -> Result<Option<&Compiled>> {
        if let Some(compiled) = self.variant(options).get() {
            return Ok(compiled.as_ref().ok());
        }
        self.visits.update(|visits| visits + 1);
        let visits = self.visits.get();
        if visits < COST_OF_COMPILING || !visits.is_power_of_two() {
            return Ok(None);
        }
        self.compile(
            instance,
            options,
            (visits / COST_OF_COMPILING).saturating_mul(self.part.code.len()),
        )
    }

    fn of(part: Part) -> Self {
        Self {
            part,
            visits: Cell::new(0),
            variants: Default::default(),
        }
    }

    /// Gives `None` if that would take over `most` instructions.
    #[inline]
    fn compile(
        &self,
        instance: &Instance,
        options: Options,
        most: usize,
    ) -> Result<Option<&Compiled>> {
        let variant = self.variant(options);
        if variant.get().is_none()
            && let Some(parts) = self.part.with_callees(instance.program(), most)
        {
            let summaries = &Library::of(instance).summaries;
            variant.get_or_init(|| {
                unit::compile(instance, summaries, &parts, options.stack_limit.is_some())
            });
        }
        match variant.get() {
            Some(Ok(compiled)) => Ok(Some(compiled)),
            // The system may forbid machine code, which only `native` must have.
            Some(Err(error)) if options.engine == Engine::Native => Err(error.clone()),
            _ => Ok(None),
        }
    }

    #[inline]
    fn variant(&self, options: Options) -> &OnceCell<Result<Compiled>> {
        &self.variants[usize::from(options.stack_limit.is_some())]
    }
}
