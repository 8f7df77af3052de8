//! Saying why machine code does not cover the current instruction.

use super::{Lifter, Val};
use crate::frames::Scope;
use crate::r::Sexp;
use crate::report::operands::{self, Operand};
use crate::report::{UNCOVERED, describe_expression, mention, subject};
use crate::types::Ty;

impl Lifter {
    /// The current instruction in the user's terms.
    pub fn describe(&self) -> String {
        mention(self.top().unit, self.top().position)
    }

    /// The reason where no more is known. A function that is not covered is so for any class.
    pub(super) fn uncovered(&self) -> String {
        let is_call = describe_expression(self.subject()).ends_with("()");
        match self.classed_operand().filter(|_| !is_call) {
            Some(operand) => self.uncovered_for_class(&operand),
            None => format!("{} {UNCOVERED}", self.describe()),
        }
    }

    /// The reason where this operand is the cause.
    pub(super) fn uncovered_for(&self, value: Val) -> String {
        let operand = self.classed_operand().filter(|_| value.ty.has_class());
        let kind = match operand {
            Some(operand) => return self.uncovered_for_class(&operand),
            None if matches!(value.ty, Ty::Any | Ty::Other) => "any value".into(),
            None => value.ty.with_article(),
        };
        format!("{} {UNCOVERED} for {kind}", self.describe())
    }

    /// The reason where its guards have kept failing.
    pub(super) fn often_unusual(&self) -> String {
        match self.classed_operand() {
            Some(operand) => self.uncovered_for_class(&operand),
            None => format!(
                "{} often meets an NA, a warning or an unusual value",
                self.describe()
            ),
        }
    }

    fn uncovered_for_class(&self, Operand { text, class, .. }: &Operand) -> String {
        format!(
            "{} {UNCOVERED}, as `{text}` is of class {class}",
            self.describe()
        )
    }

    fn subject(&self) -> Sexp {
        subject(self.top().unit, self.top().position)
    }

    fn classed_operand(&self) -> Option<Operand> {
        operands::with_class(self.subject(), &|name| self.sample_of_variable(name))
    }

    /// What a variable has now, or is thought to have in a function without a frame.
    fn sample_of_variable(&self, name: Sexp) -> Option<Sexp> {
        let mut scope = self.top().scope;
        loop {
            let depth = match scope {
                Scope::Real(index) => return operands::value_in(self.scopes[index as usize], name),
                Scope::Frame(context) => self.depth_of(context).ok()?,
            };
            let owner = &self.state.activations[depth];
            if let Some(index) = owner.unit.local(name) {
                return owner.locals.get(index)?.value?.sample;
            }
            scope = self.enclosure(depth);
        }
    }
}
