//! `sort` and `reverse`, which are written in `library.fvm`. They so work in place on any array,
//! run as native code, and can be interrupted.

use bumpalo::Bump;
use diagnostic::{Result, Source, Span};
use machine::ops::c;
use machine::{Instruction, Type};

use super::call::allow_arguments;
use super::place::{Located, Operand};
use super::reference::Argument;
use super::scope::NamespaceId;
use super::{Checker, Meaning, fail};
use crate::ast::{Binary, Block, Expr, ExprKind};
use crate::parse;
use crate::sources::Sources;
use crate::token::{Token, tokenise};
use crate::tree::{Node, all_same};

/// The call that says whether one element goes before another, and its result's type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Order(Instruction, Type);

/// The library, if `script` may use it.
pub fn parse_library<'a>(
    script: &[Token],
    sources: &mut Sources,
    arena: &'a Bump,
) -> Result<Block<'a>> {
    const TEXT: &str = include_str!("library.fvm");
    if !script
        .iter()
        .any(|token| matches!(token.text, "sort" | "reverse"))
    {
        return Ok(&[]);
    }
    let source = Source::new(Some("<library>".into()), TEXT);
    let text = arena.alloc_str(source.text());
    parse::script(&tokenise(text, sources.add(source)?), [], arena)
}

impl<'a> Checker<'a> {
    /// `name(a)` or `name(first, last)`. `sort` may have a comparison after either.
    pub(super) fn call_library(
        &mut self,
        name: &str,
        mut arguments: &[&'a Expr<'a>],
        span: Span,
    ) -> Result<Node> {
        let is_sort = name == "sort";
        allow_arguments(name, 1..=2 + usize::from(is_sort), arguments, span)?;
        let mut comparison = None;
        if let [rest @ .., last] = arguments
            && let (ExprKind::Path(path), true) = (last.kind, is_sort && !rest.is_empty())
            && let meaning @ (Meaning::Function(_) | Meaning::Linked(_) | Meaning::Template(_)) =
                self.lookup(path)?
        {
            (comparison, arguments) = (Some((meaning, last.span)), rest);
        }
        if let Some(extra) = arguments.get(2) {
            return fail("this must be the name of a function", extra.span);
        }
        let mut setup = Vec::new();
        let (mut array, low) = self.position(arguments[0])?;
        let high = match arguments.get(1) {
            None => self.length(&array, span),
            Some(last) => match self.position(last)? {
                (other, high)
                    if other.place == array.place
                        && all_same(&other.indices, &array.indices)
                        && !array.writes() =>
                {
                    high
                }
                _ => return fail("this must be a position in the same array", last.span),
            },
        };
        let ty = self.value_type(&array);
        let element = match self.declarations.as_array(ty) {
            Some(array) if array.rank == 1 => array.element,
            None if ty == Type::String => Type::Int,
            _ => {
                let message = format!(
                    "`{name}` takes a 1-D array or a string, not {}",
                    self.quote(ty)
                );
                return fail(message, array.span);
            }
        };
        let order = match comparison {
            Some((meaning, span)) => Some(self.order(&meaning, element, span)?),
            None if is_sort && !element.is_arithmetic() && element != Type::String => {
                let element = self.quote(element);
                return fail(
                    format!(
                        "to sort {element}s, give a function that compares two: `sort(a, before)`"
                    ),
                    span,
                );
            }
            None => None,
        };
        self.pin(&mut array, &mut setup);
        let high = if arguments.len() == 1 {
            self.length(&array, span)
        } else {
            high
        };
        let [low, high] = [low, high].map(|it| self.remember(it, &mut setup));
        let bounds = [
            Node::zero(Type::Long, span),
            low.clone(),
            high.clone(),
            self.length(&array, span),
        ];
        for pair in bounds.windows(2) {
            let is_ordered = Node::compare(c::Compare::Le, pair[0].clone(), pair[1].clone(), span);
            setup.push(Node::require(
                is_ordered,
                "this range is not inside its array",
                span,
            ));
        }
        let item = self
            .member(NamespaceId::LIBRARY, name)
            .expect("the script names it");
        let Meaning::Template(template) = self.resolve(item)? else {
            return Err(crate::errors::already_reported());
        };
        let [low, high] = [low, high].map(|it| Argument::Value(it.cast(Type::Int)));
        let call = self.call_copy(
            template,
            vec![Argument::Reference(array), low, high],
            order,
            span,
        )?;
        Ok(call.after(setup))
    }

    /// The library's `__before(a, b)`.
    pub(super) fn before(&mut self, a: &'a Expr<'a>, b: &'a Expr<'a>, span: Span) -> Result<Node> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        match self.frame.order {
            Some(Order(call, result)) => {
                Ok(Node::apply(call, vec![a, b], result, span).cast(Type::Bool))
            }
            None => self.operate(Binary::Less, a, b, span),
        }
    }

    fn order(&self, comparison: &Meaning, element: Type, span: Span) -> Result<Order> {
        match self.callee(comparison) {
            Some((call, parameters, result @ (Type::Bool | Type::Int)))
                if parameters == [element; 2] =>
            {
                Ok(Order(call, result))
            }
            _ => {
                let element = self.declarations.type_name(element);
                fail(
                    format!("`sort` needs a function like `bool before({element} a, {element} b)`"),
                    span,
                )
            }
        }
    }

    /// The array and the `long` offset that `a`, `a.begin()`, `a.end()` or one of those plus or
    /// minus a number stands for.
    fn position(&mut self, written: &'a Expr<'a>) -> Result<(Located, Node)> {
        let span = written.span;
        match written.kind {
            ExprKind::Binary(operator @ (Binary::Add | Binary::Subtract), start, step) => {
                let (array, offset) = self.position(start)?;
                let step = self.whole_number(step, "an offset")?;
                Ok((array, self.operate(operator, offset, step, span)?))
            }
            ExprKind::Method(array, name, []) if matches!(name.text, "begin" | "end") => {
                let array = self.sequence(array)?;
                let offset = match name.text {
                    "end" => self.length(&array, span),
                    _ => Node::zero(Type::Long, span),
                };
                Ok((array, offset))
            }
            _ => Ok((self.sequence(written)?, Node::zero(Type::Long, span))),
        }
    }

    fn sequence(&mut self, written: &'a Expr<'a>) -> Result<Located> {
        match self.target(written)? {
            it if matches!(it.view, super::place::View::Field(_)) => fail(
                "a linked object's field can only be assigned as a whole",
                written.span,
            ),
            it if matches!(it.ty, Type::Array(_) | Type::String) => Ok(it),
            it => fail(
                format!("expected an array or a string, not {}", self.quote(it.ty)),
                written.span,
            ),
        }
    }

    fn length(&mut self, array: &Located, span: Span) -> Node {
        let operand = Operand::Place(array.clone().into());
        self.extents(operand, span).swap_remove(0).cast(Type::Long)
    }
}
