//! A lower bound on the rows that R code compiles to. Compiling costs many times as much, so a
//! listing that would be too long is refused by this.

use diagnostic::Result;
use rustc_hash::FxHashMap;

use super::rules::{self, Rule};
use super::{Primitive, Session};
use crate::{Cell, Heap, Kind, Value};

/// `code` must be within the limits on parts and on depth, since this recurses through all of it.
pub fn least_rows(session: &dyn Session, code: Value) -> Result<usize> {
    let mut counter = Counter {
        session,
        heap: session.heap(),
        names: FxHashMap::default(),
    };
    Ok(counter.expression(code)?.rows)
}

struct Counter<'a> {
    session: &'a dyn Session,
    heap: &'a dyn Heap,
    names: FxHashMap<Value, Name>,
}

#[derive(Clone, Copy, Default)]
struct Name {
    rule: Option<Rule>,
    primitive: Option<Primitive>,
    folds_as_function: bool,
    folds_as_variable: bool,
}

#[derive(Clone, Copy)]
struct Count {
    rows: usize,
    /// It may become a constant, and so have no promise, or decide a branch.
    may_fold: bool,
}

impl Counter<'_> {
    fn expression(&mut self, code: Value) -> Result<Count> {
        let may_fold = match self.heap.kind(code) {
            Kind::Call => return self.call(code),
            Kind::Symbol => self.name(code)?.folds_as_variable,
            _ => true,
        };
        Ok(Count { rows: 1, may_fold })
    }

    /// A name of base R's may have been given another meaning, so no count is above an ordinary call's.
    fn call(&mut self, code: Value) -> Result<Count> {
        let cells = self.heap.cells(code);
        let (callee, arguments) = (self.name(cells[0].value)?, &cells[1..]);
        // The rows of the arguments, how many of them are code, and whether all are plain operands.
        let (mut inner, mut variable, mut are_plain) = (0, 0, true);
        let (mut first, mut last) = (None, 0);
        for &Cell { tag, value } in arguments {
            let is_dots = self.name(value)?.rule == Some(Rule::Dots);
            are_plain &= tag.is_none() && !is_dots && self.heap.kind(value) != Kind::Empty;
            let count = self.expression(value)?;
            inner += count.rows;
            variable += usize::from(!count.may_fold && !is_dots);
            first.get_or_insert(count);
            last = count.rows;
        }
        let may_fold = callee.folds_as_function && variable == 0;
        let tags = arguments.iter().filter(|it| it.tag.is_some()).count();
        let rows = match (callee.rule, arguments.len()) {
            _ if may_fold => 1,
            (None, _) if callee.primitive.is_none() => 2 + inner + 3 * variable + tags,
            (None, _) if callee.primitive == Some(Primitive::Builtin) => 2 + inner + variable,
            // The formals and the srcref were counted as one row each.
            (Some(Rule::Function), 2..=3) => inner.max(1),
            _ if !are_plain => 1,
            (Some(Rule::Block), _) => inner + variable.saturating_sub(1),
            (Some(Rule::If), 2..=3) if first.is_some_and(|test| !test.may_fold) => inner + 2,
            (Some(Rule::For), 3) | (Some(Rule::While), 2) | (Some(Rule::Repeat), 1) => last + 2,
            (Some(Rule::Assign | Rule::SuperAssign), 2) => last + 1,
            (Some(Rule::Parenthesis | Rule::Return | Rule::Local), 1) => inner,
            (Some(Rule::Unary(_) | Rule::UnaryOrBinary(..) | Rule::Math1(_)), 1)
            | (Some(Rule::Binary(_) | Rule::UnaryOrBinary(..) | Rule::ShortCircuit(..)), 2)
            | (Some(Rule::Subscript(_)), 1..) => inner + 1,
            _ => 1,
        };
        Ok(Count { rows, may_fold })
    }

    fn name(&mut self, value: Value) -> Result<Name> {
        if self.heap.kind(value) != Kind::Symbol {
            return Ok(Name::default());
        }
        if let Some(&known) = self.names.get(&value) {
            return Ok(known);
        }
        let text = self.heap.name(value)?;
        let name = Name {
            rule: rules::rule(&text),
            primitive: self.session.primitive(value)?,
            folds_as_function: rules::is_foldable_function(&text),
            folds_as_variable: rules::is_foldable_variable(&text),
        };
        Ok(*self.names.entry(value).or_insert(name))
    }
}
