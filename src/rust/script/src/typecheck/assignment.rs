//! Assignment, and the other ways to change a place.

use diagnostic::{Result, Span};
use machine::ops::c;
use machine::{Instruction, Type};

use super::place::{IS_CONST, IS_TEMPORARY, Located, Operand, View};
use super::{Checker, fail};
use crate::ast::{Binary, Expr, ExprKind};
use crate::code::Access;
use crate::tree::{Effect, Flavour, Kind, Node};

impl<'a> Checker<'a> {
    /// As in C++17, the value is evaluated before the target.
    pub(super) fn assign(
        &mut self,
        operator: Option<Binary>,
        target: &'a Expr<'a>,
        value: &'a Expr<'a>,
        is_used: bool,
        span: Span,
    ) -> Result<Node> {
        let target = self.target(target)?;
        let value = match operator {
            _ if target.view == View::Row && (operator.is_some() || is_used) => {
                return fail("a row can only be assigned by a plain `=`", span);
            }
            Some(_) => self.value(value)?,
            None => {
                let ty = self.value_type(&target);
                self.value_as(value, ty)?
            }
        };
        self.update(target, operator, value, is_used, span)
    }

    fn update(
        &mut self,
        mut target: Located,
        operator: Option<Binary>,
        mut value: Node,
        is_used: bool,
        span: Span,
    ) -> Result<Node> {
        let is_plain = matches!(target.view, View::Whole | View::Char);
        let appends = operator.is_some() && target.ty == Type::String;
        let target_reads =
            operator.is_some() || target.indices.iter().any(|it| it.as_constant().is_none());
        let must_go_first =
            value.effect == Effect::Writes && (target_reads || !is_plain) || target.writes();
        let mut setup = Vec::new();
        if appends {
            // As in C++, an integer is the code of a character here.
            if value.ty.is_integer() {
                value = value.cast(Type::Int).flavoured(Flavour::Character);
            }
            value = self.character_as_string(value);
        }
        if must_go_first || appends && value.effect != Effect::None {
            value = self.remember(value, &mut setup);
        }
        if operator.is_some() || is_used || !is_plain {
            self.settle(&mut target, &mut setup);
        }
        setup.append(&mut target.setup);
        if let Some(operator) = operator {
            // Taking a string lets it grow in place, which is safe unless it is about to be read.
            let takes = appends && value.mentions(target.place.root) == 0;
            let old = if takes { target.take() } else { target.get() };
            let new = self.operate(operator, old, value, span)?;
            value = self.convert(new, target.ty)?;
        }
        if !is_used {
            return Ok(self.store(target, value, span).after(setup));
        }
        let stored = target.get();
        setup.push(self.store(target, value, span));
        Ok(stored.after(setup))
    }

    pub(super) fn postfix(
        &mut self,
        operator: Binary,
        target: &'a Expr<'a>,
        is_used: bool,
        span: Span,
    ) -> Result<Node> {
        let (mut target, mut setup) = (self.target(target)?, Vec::new());
        self.settle(&mut target, &mut setup);
        if target.view == View::Row {
            return fail("a row can only be assigned by a plain `=`", span);
        }
        let old = match target.view {
            // Reading it runs R code, which must happen once.
            View::Field(_) => self.remember(target.get(), &mut setup),
            _ => target.get(),
        };
        let new = self.operate(
            operator,
            old.clone(),
            Node::number(1, Type::Int, span),
            span,
        )?;
        let new = self.convert(new, target.ty)?;
        let store = self.store(target, new, span);
        if !is_used {
            return Ok(store.after(setup));
        }
        let (ty, flavour) = (old.ty, old.flavour);
        setup.extend([old, store]);
        Ok(Node::new(Kind::Sequence, setup, ty, span).flavoured(flavour))
    }

    pub(super) fn target(&mut self, written: &'a Expr<'a>) -> Result<Located> {
        let operand = self.operand(written)?;
        changeable(operand, written)
    }

    /// `target += value`, for a string.
    pub(super) fn append(&mut self, target: Located, value: Node, span: Span) -> Result<Node> {
        self.update(target, Some(Binary::Add), value, false, span)
    }

    /// `swap(a, b)`
    pub(super) fn swap(&mut self, a: &'a Expr<'a>, b: &'a Expr<'a>, span: Span) -> Result<Node> {
        let (mut a, mut b, mut setup) = (self.target(a)?, self.target(b)?, Vec::new());
        let types = [&a, &b].map(|it| self.value_type(it));
        if types[0] != types[1] {
            return Err(self.mismatch("swap", types[0], types[1], span));
        }
        match b.writes() {
            true => self.pin(&mut a, &mut setup),
            false => self.settle(&mut a, &mut setup),
        }
        self.settle(&mut b, &mut setup);
        let first = self.read(Operand::Place(a.clone().into()));
        let first = self.remember(first, &mut setup);
        let second = self.read(Operand::Place(b.clone().into()));
        setup.push(self.store(a, second, span));
        Ok(self.store(b, first, span).after(setup))
    }

    /// Any target but a plain place must be settled.
    pub(super) fn store(&mut self, mut target: Located, mut value: Node, span: Span) -> Node {
        match target.view {
            View::Row => return self.store_row(target, value),
            View::Byte(_) => return self.store_byte(target, value.narrowed(), span),
            View::Field(field) => {
                let set = Instruction::CallLinked(field.set.expect("it is not const"));
                return Node::apply(set, vec![target.holder(), value], Type::Void, span);
            }
            View::Char => value = value.narrowed(),
            View::Whole => {}
        }
        let span = if target.indices.is_empty() {
            span
        } else {
            target.span
        };
        target.indices.push(value);
        Node::access(Access::Set, target.place, target.indices, Type::Void, span)
    }

    /// The checks come before the string is taken, so that an error leaves it in its variable.
    fn store_byte(&mut self, mut target: Located, code: Node, span: Span) -> Node {
        let mut setup = Vec::new();
        let code = self.remember(code, &mut setup);
        // The zero that ends a string cannot be replaced.
        target.view = View::Byte(Instruction::Byte);
        let old = self.remember(target.get(), &mut setup);
        let is_same = Node::compare(c::Compare::Eq, old.clone(), code.clone(), span);
        let are_ascii = Node::binary(c::Binary::And, is_ascii(&old), is_ascii(&code), span);
        let check = Node::require(
            are_ascii,
            "only an ASCII character of a string can be replaced",
            span,
        );
        let index = target
            .indices
            .pop()
            .expect("a byte has an index")
            .cast(Type::Long);
        (target.view, target.ty) = (View::Whole, Type::String);
        let operands = vec![code, index, target.take()];
        let changed = Node::apply(Instruction::SetByte, operands, Type::String, span);
        let store = self.store(target, changed, span).after(vec![check]);
        Node::choose(is_same, Node::nothing(span), store, span).after(setup)
    }
}

/// Whether a string can hold this code as one character. It is evaluated twice.
pub fn is_ascii(code: &Node) -> Node {
    super::text::is_between(code, 1, 127)
}

/// The place that `written` is, if it can be changed.
pub fn changeable(operand: Operand, written: &Expr) -> Result<Located> {
    let refusal = match (operand, written.kind) {
        (Operand::Place(located), _) => match located.refusal {
            Some(refusal) => refusal,
            None => return Ok(*located),
        },
        (_, ExprKind::Path(_)) => IS_CONST,
        _ => IS_TEMPORARY,
    };
    fail(refusal, written.span)
}
