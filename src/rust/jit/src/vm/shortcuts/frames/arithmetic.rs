//! Arithmetic on data frames of doubles.

use super::construct::{finish, is_syntactic};
use super::{DataFrame, MEASURING, row_names};
use crate::r::{self, kind};
use crate::vm::foresight::is_base_function;
use crate::vm::frame::Caller;
use crate::vm::heap::{Scope, fill_item};
use crate::vm::shortcuts::classed::combine;
use crate::vm::shortcuts::generics::Generics;
use crate::vm::shortcuts::positions::are_distinct;
use crate::vm::shortcuts::vectors::plain;
use crate::vm::shortcuts::{Call, OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

static REBUILDING: Generics = Generics::new(&[
    ("[[ row.names<-", "data.frame"),
    ("as.data.frame", "list double numeric"),
    ("as.list", "call default"),
    ("anyDuplicated", "integer numeric character default"),
]);

/// `Ops.data.frame`, with a number or another data frame of the same shape.
pub fn operator(call: &mut Call) -> Try<Value> {
    let generic = call.frame.dispatch.get().or_decline()?.generic;
    let operator: fn(f64, f64) -> f64 = match generic.print_name().bytes() {
        b"+" => |x, y| x + y,
        b"-" => |x, y| x - y,
        b"*" => |x, y| x * y,
        b"/" => |x, y| x / y,
        _ => return None.or_decline(),
    };
    // R looks the operator up again, from where it was called.
    let is_base = match call.frame.caller {
        Caller::Frame(caller) => is_base_function(generic, caller),
        Caller::Environment(caller) => {
            r::find_function(generic, caller).is_some_and(|found| found.cell() == generic)
        }
    };
    (is_base && call.frame.arguments.count == 2).or_decline()?;
    let operands = [call.foresee(0)?, call.foresee(1)?];
    let frame_in = |value: Value| {
        (!value.is_unboxed_number())
            .then(|| DataFrame::of(value))
            .transpose()
    };
    let frames = [frame_in(operands[0])?, frame_in(operands[1])?];
    let first = frames[0].or(frames[1]).or_decline()?;
    let (heap, count, width) = (&world().heap, first.rows.count, first.columns.len());
    let is_alike = |other: &DataFrame| other.rows.count == count && other.columns.len() == width;
    let has_names =
        first.names.iter().all(|name| is_syntactic(name.bytes())) && are_distinct(first.names);
    (count > 0 && width > 0 && has_names && frames.iter().flatten().all(is_alike)).or_decline()?;
    call.rule_out_methods(&MEASURING)?;
    call.rule_out_methods(&REBUILDING)?;
    let list = heap.vector(kind::LIST, width)?;
    for index in 0..width {
        let _scope = Scope::new();
        let side = |side: usize| match frames[side] {
            Some(data) => Some(plain(Value::object(data.columns[index]))?)
                .filter(|x| x.length == count)
                .or_decline(),
            None => plain(operands[side]),
        };
        let (a, b) = (side(0)?, side(1)?);
        (a.kind.max(b.kind) == kind::DOUBLE).or_decline()?;
        fill_item(list, index, combine(a, b, operator)?);
    }
    let labels = match first.rows.are_automatic() {
        true => row_names::automatic(count)?,
        false => {
            let numbers: Vec<_> = (!first.rows.are_strings())
                .then(|| (0..count).map(|row| first.rows.number(row)).collect())
                .or_decline()?;
            are_distinct(&numbers).or_decline()?;
            row_names::of_numbers(&numbers, "")?
        }
    };
    finish(
        list,
        world().heap.shallow_copy(first.object.names())?,
        labels,
    )
}
