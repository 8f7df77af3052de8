//! Calls of methods: those of linked objects, and what arrays and strings have of `std::vector`'s
//! and `std::string`'s.

use diagnostic::{Error, Result, Span};
use machine::ops::c;
use machine::{Instruction, Type};

use super::assignment::changeable;
use super::call::allow_arguments;
use super::place::{Located, Operand, View};
use super::{Checker, fail};
use crate::ast::{Expr, Name};
use crate::tree::{Effect, Node};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Size,
    Empty,
    At,
    Front,
    Back,
    PushBack,
    PopBack,
    Clear,
    Resize,
    Append,
    Substr,
    Find,
    FindLast,
    Itself,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Of {
    Both,
    Arrays,
    Strings,
}

/// Each with the least and the most arguments that it takes.
const METHODS: &[(&str, Method, Of, [usize; 2])] = &[
    ("size", Method::Size, Of::Both, [0, 0]),
    ("length", Method::Size, Of::Both, [0, 0]),
    ("empty", Method::Empty, Of::Both, [0, 0]),
    ("at", Method::At, Of::Both, [1, 1]),
    ("front", Method::Front, Of::Both, [0, 0]),
    ("back", Method::Back, Of::Both, [0, 0]),
    ("push_back", Method::PushBack, Of::Both, [1, 1]),
    ("pop_back", Method::PopBack, Of::Both, [0, 0]),
    ("clear", Method::Clear, Of::Both, [0, 0]),
    ("resize", Method::Resize, Of::Arrays, [1, 1]),
    ("append", Method::Append, Of::Strings, [1, 1]),
    ("substr", Method::Substr, Of::Strings, [0, 2]),
    ("find", Method::Find, Of::Strings, [1, 2]),
    ("rfind", Method::FindLast, Of::Strings, [1, 2]),
    ("c_str", Method::Itself, Of::Strings, [0, 0]),
];

impl<'a> Checker<'a> {
    pub(super) fn call_method(
        &mut self,
        written: &'a Expr<'a>,
        name: &Name,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Operand> {
        let receiver = self.operand(written)?;
        let other_kind = match receiver.ty() {
            Type::String => Of::Arrays,
            Type::Array(_) => Of::Strings,
            ty => {
                let (method, receiver) = (self.method(ty, name)?, self.read(receiver));
                let call = self.call_with(&method, name.text, Some(receiver), arguments, span);
                return call.map(Operand::Value);
            }
        };
        let methods = METHODS.iter().filter(|row| row.2 != other_kind);
        let Some(&(_, method, _, [least, most])) = methods.clone().find(|row| row.0 == name.text)
        else {
            let message = format!(
                "{} has no method `{}`",
                self.quote(receiver.ty()),
                name.text
            );
            let error = Error::wrong_type(message).at(name.span);
            return Err(match name.text {
                "begin" | "end" => {
                    error.note("only sort() and reverse() take positions: use an index")
                }
                _ => error.suggest(name.text, methods.map(|row| row.0)),
            });
        };
        allow_arguments(name.text, least..=most, arguments, span)?;
        let value = match method {
            Method::At => {
                let index = self.whole_number(arguments[0], "an index")?;
                return self.index(receiver, index, written.span, span);
            }
            Method::Front => {
                return self.index(receiver, Node::zero(Type::Int, span), written.span, span);
            }
            Method::Back => {
                let (mut located, mut setup) = (self.locate(receiver), Vec::new());
                self.settle(&mut located, &mut setup);
                let last = self.size_plus(&located, -1, span);
                located.setup = setup;
                return self.index(Operand::Place(located), last, written.span, span);
            }
            Method::Size => self.extents(receiver, span).swap_remove(0),
            Method::Empty => {
                let size = self.extents(receiver, span).swap_remove(0);
                Node::compare(c::Compare::Eq, size, Node::zero(Type::Int, span), span)
            }
            Method::Itself => self.read(receiver),
            Method::Substr => {
                let text = self.read(receiver);
                let operands = vec![
                    text,
                    self.offset(arguments.first(), 0, span)?,
                    self.offset(arguments.get(1), -1, span)?,
                ];
                Node::apply(Instruction::Substring, operands, Type::String, span)
            }
            Method::Find | Method::FindLast => {
                let (instruction, start) = match method {
                    Method::Find => (Instruction::Find, 0),
                    _ => (Instruction::FindLast, -1),
                };
                let (text, part) = (self.read(receiver), self.text_or_character(arguments[0])?);
                let operands = vec![text, part, self.offset(arguments.get(1), start, span)?];
                Node::apply(instruction, operands, Type::Int, span)
            }
            _ => match changeable(receiver, written)? {
                target if target.ty == Type::String => {
                    self.change_string(target, method, arguments, span)?
                }
                target => self.change_length(target, method, arguments, span)?,
            },
        };
        Ok(Operand::Value(value))
    }

    fn change_string(
        &mut self,
        mut target: Located,
        method: Method,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        if let [addition] = arguments {
            let addition = self.text_or_character(addition)?;
            return self.append(target, addition, span);
        }
        let mut setup = Vec::new();
        self.settle(&mut target, &mut setup);
        let rest = match method {
            Method::PopBack => {
                let length = self.length_after_pop(&target, &mut setup, span);
                let operands = vec![target.get(), Node::zero(Type::Long, span), length];
                Node::apply(Instruction::Substring, operands, Type::String, span)
            }
            _ => Node::text("", span),
        };
        Ok(self.store(target, rest, span).after(setup))
    }

    /// Whatever can fail comes before the array is taken, so that an error leaves it in its variable.
    fn change_length(
        &mut self,
        mut target: Located,
        method: Method,
        arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let (ty, mut setup) = (target.ty, Vec::new());
        let array = self.declarations.as_array(ty).expect("it is an array");
        if matches!(target.view, View::Field(_)) {
            return fail(
                "a linked object's field can only be assigned as a whole",
                span,
            );
        }
        if !array.is_growable() {
            let error = Error::wrong_type(format!("{} cannot change its length", self.quote(ty)));
            return Err(error
                .at(span)
                .note("a 1-D array that is declared with `[]` can"));
        }
        let argument = match (method, arguments) {
            (Method::PushBack, [element]) => Some(self.value_as(element, array.element)?),
            (_, [length]) => Some(self.offset(Some(length), 0, span)?),
            _ => None,
        };
        match argument
            .as_ref()
            .is_some_and(|it| it.effect == Effect::Writes)
        {
            true => self.pin(&mut target, &mut setup),
            false => self.settle(&mut target, &mut setup),
        }
        let argument = argument.map(|it| self.remember(it, &mut setup));
        let length = match (method, &argument) {
            (Method::PushBack, _) => self.size_plus(&target, 1, span),
            (Method::PopBack, _) => self.length_after_pop(&target, &mut setup, span),
            (_, Some(length)) => {
                setup.push(require_size(
                    "an array cannot have a negative size",
                    length,
                    span,
                ));
                length.clone()
            }
            _ => Node::zero(Type::Long, span),
        };
        let resized = Node::apply(
            Instruction::Resize(ty),
            vec![length, target.take()],
            ty,
            span,
        );
        let mut last_step = self.store(target.clone(), resized, span);
        if let (Method::PushBack, Some(element)) = (method, argument) {
            let index = self.size_plus(&target, -1, span);
            let last = self.index(Operand::Place(target.into()), index, span, span)?;
            let last = self.locate(last);
            setup.push(std::mem::replace(
                &mut last_step,
                self.store(*last, element, span),
            ));
        }
        Ok(last_step.after(setup))
    }

    fn length_after_pop(&mut self, target: &Located, setup: &mut Vec<Node>, span: Span) -> Node {
        let length = self.size_plus(target, -1, span);
        setup.push(require_size(
            "`pop_back` has nothing to remove",
            &length,
            span,
        ));
        length
    }

    /// As a `long`. The place must be settled.
    fn size_plus(&mut self, located: &Located, step: i64, span: Span) -> Node {
        let size = self
            .extents(Operand::Place(located.clone().into()), span)
            .swap_remove(0);
        Node::binary(
            c::Binary::Add,
            size.cast(Type::Long),
            Node::number(step, Type::Long, span),
            span,
        )
    }

    /// A position or a count, as a `long`.
    fn offset(&mut self, written: Option<&&'a Expr<'a>>, default: i64, span: Span) -> Result<Node> {
        match written {
            Some(written) => Ok(self
                .whole_number(written, "a position or a count")?
                .cast(Type::Long)),
            None => Ok(Node::number(default, Type::Long, span)),
        }
    }
}

/// Fails with `message` if `length` is negative.
fn require_size(message: &'static str, length: &Node, span: Span) -> Node {
    let zero = Node::zero(Type::Long, span);
    let is_valid = Node::compare(c::Compare::Ge, length.clone(), zero, span);
    Node::require(is_valid, message, span)
}
