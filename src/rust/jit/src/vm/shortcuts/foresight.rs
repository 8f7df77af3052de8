//! The values of arguments such as `i + 1` or `x$a`, which can be known without forcing them.

use rir::Binary;
use smallvec::SmallVec;

use super::positions::position_of;
use super::words::words;
use super::{OrDecline, Try};
use crate::r::{self, Sexp, ffi, kind, layout};
use crate::vm::code::object;
use crate::vm::frame::{Argument, Frame};
use crate::vm::lookup::{is_of_dispatch, value_of};
use crate::vm::operators::{self, Operator};
use crate::vm::primitives::View;
use crate::vm::value::{Value, tag};
use crate::vm::world;

const DEEPEST: u32 = 6;

/// What forcing would give, where that is sure to have no effect and to signal nothing.
pub fn value_of_argument(argument: &Argument) -> Try<Value> {
    let is_fresh =
        argument.value.get().tag() == tag::UNFORCED && argument.promise.get().tag() == tag::EMPTY;
    let owner = is_fresh.then(|| argument.owner()).flatten().or_decline()?;
    let expression = argument.code.or_decline()?.expression();
    match constant_strings(expression, owner) {
        Some(strings) => Ok(Value::of(world().heap.items(kind::STRING, &strings)?)),
        None => evaluate(expression, owner, 0).or_decline(),
    }
}

/// The strings of a call such as `c("a", "b")`.
pub fn constant_strings(expression: Sexp, owner: &Frame) -> Option<SmallVec<[Sexp; 16]>> {
    (expression.kind() == kind::CALL
        && expression.car() == words().c
        && !expression.cdr().is_null())
    .then_some(())?;
    let cells = expression.cdr().cells();
    let strings = cells.map(|cell| {
        Value::of(cell.car())
            .as_string()
            .filter(|_| cell.tag().is_null())
    });
    strings
        .collect::<Option<_>>()
        .filter(|_| is_base_function(words().c, owner))
}

/// Whether a frame's code would call base R's primitive or closure by this name.
pub fn is_base_function(name: Sexp, frame: &Frame) -> bool {
    frame.code.ir.variable(object(name)).is_none()
        && r::find_function(name, frame.scope()).is_some_and(|found| found.cell() == name)
}

fn evaluate(expression: Sexp, owner: &Frame, depth: u32) -> Option<Value> {
    match expression.kind() {
        kind::INTEGER | kind::DOUBLE => {
            Some(Value::of(expression)).filter(|value| value.is_unboxed_number())
        }
        kind::SYMBOL => read(expression, owner),
        kind::CALL if depth < DEEPEST => {
            let (name, mut cells) = (expression.car(), expression.cdr().cells());
            let is_primitive = name.kind() == kind::SYMBOL
                && matches!(name.cdr().kind(), kind::BUILTIN | kind::SPECIAL)
                && cells.clone().count() <= 2
                && cells.clone().all(|cell| cell.tag().is_null());
            (is_primitive && is_base_function(name, owner)).then_some(())?;
            let mut operand = |cell: Sexp| evaluate(cell.car(), owner, depth + 1);
            let first = cells.next().and_then(&mut operand)?;
            match cells.next() {
                Some(second) if name == world().symbols.dollar => field(first, second.car()),
                None if name.print_name().bytes() == b"length" && !first.has_class() => {
                    View::length_of(first).map(Value::count)
                }
                Some(second) => binary(name.print_name().bytes(), first, operand(second)?),
                None => (name.print_name().bytes() == b"(").then_some(first),
            }
        }
        _ => None,
    }
}

/// An element of a plain list, or of a data frame if nothing anywhere has the name of a method for it.
fn field(list: Value, name: Sexp) -> Option<Value> {
    let (list, words) = (list.of_kind(kind::LIST)?, words());
    let is_unused = |method: Sexp| method.references() == 1 && method.cdr() == ffi::R_UnboundValue;
    let has_no_method = !list.is_object()
        || list.attribute(ffi::R_ClassSymbol).items() == [words.data_frame.print_name()]
            && is_unused(words.frame_field)
            && is_unused(words.default_field);
    (has_no_method && !list.has(layout::ALTREP | layout::S4) && name.kind() == kind::SYMBOL)
        .then_some(())?;
    let index = position_of(name.print_name(), list.names().items()).ok()??;
    Some(Value::of(list.items()[index])).filter(|value| !value.is_missing())
}

fn binary(name: &[u8], a: Value, b: Value) -> Option<Value> {
    match name {
        b"+" => operators::ring(Operator::Add, a, b),
        b"-" => operators::ring(Operator::Subtract, a, b),
        b"*" => operators::ring(Operator::Multiply, a, b),
        b"%%" => operators::other(Binary::Modulo, a, b),
        b":" => operators::colon(a, b),
        b"[" if !a.has_attributes() => Some(crate::vm::subscripts::plain_element(
            rir::Bracket::Single,
            a,
            b.as_index(),
        ))
        .filter(|x| x.is_value()),
        _ => None,
    }
}

fn read(symbol: Sexp, owner: &Frame) -> Option<Value> {
    (symbol != ffi::R_MissingArg && symbol.is_ordinary_name() && !is_of_dispatch(symbol))
        .then_some(())?;
    let value = match owner
        .code
        .ir
        .variable(object(symbol))
        .map(|slot| owner.slot(slot).get())
    {
        Some(slot) if slot.tag() == tag::ARGUMENT => Argument::behind(slot).forced(),
        Some(slot) if slot.tag() != tag::CELL && slot.tag() != tag::EMPTY => slot,
        _ => value_of(r::find(symbol, owner.scope())?.0.cell()),
    };
    (value.is_value() && !value.is_missing()).then(|| value.with_origin(0))
}
