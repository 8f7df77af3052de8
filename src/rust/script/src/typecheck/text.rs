//! The built-in functions on characters and strings.

use diagnostic::{Result, Span};
use machine::ops::c;
use machine::{Instruction, Type};

use super::Checker;
use crate::ast::Expr;
use crate::tree::{Flavour, Node};

/// Ranges of ASCII codes, with both ends.
pub type Class = &'static [(u8, u8)];

impl<'a> Checker<'a> {
    /// `isdigit` and its kin.
    pub(super) fn is_in_class(
        &mut self,
        class: Class,
        code: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        let (code, mut setup) = (self.value_as(code, Type::Int)?, Vec::new());
        let code = self.remember(code, &mut setup);
        let tests = class
            .iter()
            .map(|&(low, high)| is_between(&code, low, high));
        let any = tests.reduce(|a, b| Node::binary(c::Binary::Or, a, b, span));
        Ok(any.expect("a class has a range").after(setup))
    }

    /// Turns the letters from `from` into those from `to`.
    pub(super) fn change_case(
        &mut self,
        [from, to]: [u8; 2],
        code: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        let (code, mut setup) = (self.value_as(code, Type::Int)?, Vec::new());
        let code = self.remember(code, &mut setup);
        let step = Node::number(i64::from(to) - i64::from(from), Type::Int, span);
        let changed = Node::binary(c::Binary::Add, code.clone(), step, span);
        Ok(Node::choose(is_between(&code, from, from + 25), changed, code, span).after(setup))
    }

    /// -1, 0 or 1.
    pub(super) fn compare_texts(
        &mut self,
        a: &'a Expr<'a>,
        b: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        let (a, b) = (
            self.value_as(a, Type::String)?,
            self.value_as(b, Type::String)?,
        );
        let mut setup = Vec::new();
        let [a, b] = [a, b].map(|text| self.remember(text, &mut setup));
        let [above, below] = [c::Compare::Gt, c::Compare::Lt]
            .map(|order| Node::compare(order, a.clone(), b.clone(), span).cast(Type::Int));
        Ok(Node::binary(c::Binary::Sub, above, below, span).after(setup))
    }

    pub(super) fn parse_number(
        &mut self,
        ty: Type,
        is_strict: bool,
        text: &'a Expr<'a>,
        span: Span,
    ) -> Result<Node> {
        let operands = vec![
            self.value_as(text, Type::String)?,
            Node::number(is_strict.into(), Type::Bool, span),
        ];
        Ok(Node::apply(Instruction::Parse(ty), operands, ty, span))
    }

    /// A string, or a character as one.
    pub(super) fn text_or_character(&mut self, written: &'a Expr<'a>) -> Result<Node> {
        let mut value = self.value(written)?;
        if value.ty.is_integer() {
            value = self.character_as_string(value.cast(Type::Int).flavoured(Flavour::Character));
        }
        self.convert(value, Type::String)
    }

    /// `string(count, character)`
    pub(super) fn repeated(&mut self, arguments: &[&'a Expr<'a>], span: Span) -> Result<Node> {
        let mut steps = Vec::new();
        let count = self.whole_number(arguments[0], "a count")?.cast(Type::Long);
        let count = self.remember(count, &mut steps);
        let character = self
            .value_as(arguments[1], Type::Int)?
            .flavoured(Flavour::Character);
        let operands = vec![self.character_as_string(character), count];
        Ok(Node::apply(Instruction::Repeat, operands, Type::String, span).after(steps))
    }
}

/// `code` is evaluated twice.
pub fn is_between(code: &Node, low: u8, high: u8) -> Node {
    let span = code.span;
    let compare = |operator, bound: u8| {
        Node::compare(
            operator,
            code.clone(),
            Node::number(bound.into(), Type::Int, span),
            span,
        )
    };
    Node::binary(
        c::Binary::And,
        compare(c::Compare::Ge, low),
        compare(c::Compare::Le, high),
        span,
    )
}
