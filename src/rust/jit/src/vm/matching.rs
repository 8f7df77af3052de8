//! Matching a call's arguments to a closure's parameters.

use rir::Target;

use super::code::Code;
use super::frame::Arguments;
use super::world;
use crate::r::{self, Attempt, Sexp};

/// `...` has a bit for each argument.
pub const MOST_ARGUMENTS: usize = 64;

/// How arguments with known names go to a closure's parameters.
pub struct Matched {
    pub code: &'static Code,
    /// `None` if they go in order.
    plan: Option<std::rc::Rc<super::code::Plan>>,
}

impl Matched {
    /// For arguments that are known to go in order, or for code that has no parameters.
    pub fn unchecked(code: &'static Code) -> Self {
        Self { code, plan: None }
    }

    /// `None` where R must make the call, which it may refuse.
    #[inline(always)]
    pub fn new(function: Sexp, arguments: Arguments) -> Attempt<Option<Self>> {
        let code = world().cache.of_closure(function)?;
        Ok(code
            .filter(|_| arguments.count <= MOST_ARGUMENTS)
            .and_then(|code| Self::of_code(code, arguments)))
    }

    #[inline(always)]
    pub fn of_code(code: &'static Code, arguments: Arguments) -> Option<Self> {
        if arguments.iter().all(|argument| argument.name.is_null()) {
            return (arguments.count <= code.positional || code.dots.is_some())
                .then_some(Self { code, plan: None });
        }
        Self::by_name(code, arguments)
    }

    fn by_name(code: &'static Code, arguments: Arguments) -> Option<Self> {
        let plan = code.plan(arguments.iter().map(|argument| argument.name))?;
        let mut matches = arguments.iter().zip(&plan.targets);
        let is_odd = matches.any(|(argument, &target)| {
            !argument.name.is_null() && target != Target::Dots && argument.original().is_empty()
        });
        let warns = plan.is_partial && r::Setting::PartialArguments.is_on();
        (!is_odd && !warns).then_some(Self {
            code,
            plan: Some(plan),
        })
    }

    /// The index of the parameter that an argument goes to, unless that is `...`.
    #[inline(always)]
    pub fn parameter(&self, argument: usize) -> Option<usize> {
        match &self.plan {
            None => (argument < self.code.positional).then_some(argument),
            Some(plan) => match plan.targets[argument] {
                Target::Parameter(index) | Target::Partial(index) => Some(index),
                Target::Dots => None,
            },
        }
    }
}
