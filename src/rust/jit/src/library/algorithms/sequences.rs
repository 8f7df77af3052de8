//! `seq()`, whose type and last bits depend on which arguments it is given.

use native::Condition;

use super::operand::whole;
use super::{Arguments, Job, Outcome, compute_purely, ensure, needed, passed_on, require, takes};
use crate::library::construct::{from_one, range};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::run::Slot;
use crate::types::{Element, Ty};

pub fn seq(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let formals = ["from", "to", "by", "length.out", "along.with"];
    let arguments = passed_on(l, a, formals)?;
    let one = l.b.f64(1.0);
    let start = |from: Option<Val>| number(from.or(Some(Val::double(one))));
    match arguments {
        [None, None, None, None, Some(along)] => along_of(l, along, 0),
        [Some(along), None, None, None, None] if !along.ty.is_scalar() => along_of(l, along, 2),
        [to @ Some(_), None, None, None, None] => {
            let from = Val::integer(l.int(1));
            range(l, from, number(to)?)
        }
        [from, to @ Some(_), None, None, None] => range(l, start(from)?, number(to)?),
        [from, to @ Some(_), by @ Some(_), None, None] => {
            let operands = [start(from)?, number(to)?, number(by)?];
            compute_purely(l, &operands, type_of(&operands), by_step)
        }
        [from @ Some(_), to @ Some(_), None, length @ Some(_), None] => {
            let operands = [number(from)?, number(to)?, number(length)?];
            compute_purely(l, &operands, Ty::vector(Element::Double), between)
        }
        [from, None, by @ Some(_), length @ Some(_), None] => {
            let operands = [start(from)?, number(by)?, number(length)?];
            compute_purely(l, &operands, type_of(&operands[..2]), onwards)
        }
        _ => unsupported(),
    }
}

/// `seq.int(from, to)`.
pub fn between_ends(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (from, to) = (number(a.get("from"))?, number(a.get("to"))?);
    range(l, from, to)
}

fn number(argument: Option<Val>) -> Lift<Val> {
    needed(argument, |x| {
        x.ty.is_number() && takes::bare(x) && x.ty.element() != Some(Element::Logical)
    })
}

/// The indices of a vector that has at least this many elements.
fn along_of(l: &mut Lifter, along: Val, least: i64) -> Lift<Val> {
    require(takes::data(&along))?;
    let length = crate::library::inspect::length_of(l, along)?;
    let is_long_enough = l.is(length, Condition::Ge, least);
    l.guard(is_long_enough)?;
    Ok(from_one(l, length))
}

fn type_of(operands: &[Val]) -> Ty {
    crate::library::scalars::common_element(operands).map_or(Ty::Any, Ty::vector)
}

fn by_step(job: &mut Job) -> Outcome<Slot> {
    let operands @ [from, to, by] = job.operands();
    let is_integer = operands.iter().all(|x| x.element() == Element::Integer);
    let (first, last, step) = (from.number()?, to.number()?, by.number()?);
    let (distance, size) = (last - first, last.abs().max(first.abs()));
    if size == 0.0 || distance.abs() / size < 100.0 * f64::EPSILON {
        // R gives back one of the ends, whatever its type.
        let end = if size == 0.0 { to } else { from };
        ensure(step != 0.0 && distance == 0.0)?;
        ensure(is_integer || end.element() == Element::Double)?;
        return job.pick(end, 1, 0..1);
    }
    let steps = distance / step;
    ensure((0.0..1e9).contains(&steps))?;
    if is_integer {
        let values = (0..steps as i32 + 1).map(|i| (first + f64::from(i) * step) as i32);
        return Ok(job.filled(Element::Integer, values)?.plain());
    }
    ensure(last != 0.0 || last.is_sign_positive())?;
    let values = (0..(steps + 1e-10) as i32 + 1).map(|i| {
        let value = first + f64::from(i) * step;
        let is_past = if step > 0.0 {
            value > last
        } else {
            value < last
        };
        if is_past { last } else { value }
    });
    Ok(job.filled(Element::Double, values)?.plain())
}

fn between(job: &mut Job) -> Outcome<Slot> {
    let operands @ [from, to, length] = job.operands();
    ensure(operands.iter().any(|x| x.element() == Element::Double))?;
    let (first, last, length) = (
        from.number()?,
        to.number()?,
        whole(length.number()?.ceil())?,
    );
    ensure(length > 2 && first != last && (last - first).is_finite())?;
    let step = (last - first) / (length - 1) as f64;
    let values = (0..length as i32).map(|i| first + f64::from(i) * step);
    let draft = job.filled(Element::Double, values)?;
    (draft.elements()[0], draft.elements()[length - 1]) = (first, last);
    Ok(draft.plain())
}

fn onwards(job: &mut Job) -> Outcome<Slot> {
    let [from, by, length] = job.operands();
    let (first, step, length) = (from.number()?, by.number()?, length.count()?);
    ensure(length > 0)?;
    let values = (0..length as i32).map(|i| first + f64::from(i) * step);
    if from.element().max(by.element()) == Element::Double {
        return Ok(job.filled(Element::Double, values)?.plain());
    }
    ensure(first.abs() + step.abs() * (length as f64) < f64::from(i32::MAX))?;
    Ok(job
        .filled(Element::Integer, values.map(|x| x as i32))?
        .plain())
}
