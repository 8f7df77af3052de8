//! Functions that sum up a vector. They take a fused vector's elements as those are worked out.

use native::{BinaryOp, Condition, Effect, Type, Value};

use super::algorithms::LONG_ALTREP;
use super::construct::last_of_range;
use super::elementwise::{Attributes, elementwise};
use super::inspect::{self, Class};
use super::slices::{is_atomic, names_at};
use super::subscripts::true_positions;
use super::{Arguments, arithmetic};
use crate::lift::{At, Layout, Lift, Lifter, Memory, SHORT, Stream, Val, field, unsupported};
use crate::r::{self, NA_INTEGER, NA_REAL};

use crate::run::{BATCH, sums};
use crate::types::{Element, Ty};

super::maths::routines!(rbc_product rbc_sum_of_three rbc_sum_of_six);

/// R rounds the sum of each argument before it adds that to the others.
pub fn sum(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (values, removes_na) = (a.values()?, a.flag("na.rm", false)?);
    if !values.iter().all(is_numbers) {
        return unsupported();
    }
    let (mut total, is_single) = (None, values.len() == 1);
    for x in values {
        let part = sum_of(l, x, removes_na)?;
        total = Some(total.map_or(Ok(part), |total| {
            arithmetic::combine(l, BinaryOp::Add, total, part)
        })?);
    }
    let total = total.map_or_else(unsupported, Ok)?;
    if is_single || total.ty.element() == Some(Element::Integer) {
        return Ok(total);
    }
    unless_missing(l, total.value()).map(|_| total)
}

fn sum_of(l: &mut Lifter, x: Val, removes_na: bool) -> Lift<Val> {
    if x.ty.is_scalar() && !removes_na {
        let zero = Val::integer(l.int(0));
        return arithmetic::combine(l, BinaryOp::Add, zero, x.with_name(None));
    }
    if x.ty.element() == Some(Element::Double) {
        let length = l.length(&x).expect("it is numbers");
        let length = l.settled(length)?;
        if l.short_length(length).is_some() && !removes_na && x.shape().rank == 0 {
            return sum_of_few(l, x, length);
        }
        let total = in_long_double(l, x, removes_na, 0.0, sums::sum as _)?;
        return unless_missing(l, total.value());
    }
    let (total, absent) = add_integers(l, x, removes_na)?;
    let fits = l.fits_integer(total);
    l.guard(fits)?;
    let is_na = absent
        .filter(|_| !removes_na)
        .map(|absent| l.is(absent, Condition::Gt, 0));
    Ok(l.or_na(Element::Integer, total, is_na))
}

fn sum_of_few(l: &mut Lifter, x: Val, length: Value) -> Lift<Val> {
    let (stream, mut terms) = (l.stream(x), Vec::new());
    l.repeat(length, |l, index| {
        terms.push(l.read(&stream, At::index(index))?.value());
        Ok(())
    })?;
    let (routine, count) = match terms.len() {
        ..=3 => (rbc_sum_of_three as *const (), 3),
        _ => (rbc_sum_of_six as _, SHORT as usize),
    };
    terms.resize(count, l.b.f64(0.0));
    let total = l.call_plain(routine, Type::F64, Effect::Pure, &terms);
    unless_missing(l, total)
}

pub fn prod(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (x, removes_na) = (only_numbers(a)?, a.flag("na.rm", false)?);
    let product = in_long_double(l, x, removes_na, 1.0, rbc_product as _)?;
    unless_missing(l, product.value())
}

/// Whether NA and NaN together give the one or the other depends on how R was compiled.
fn unless_missing(l: &mut Lifter, total: Value) -> Lift<Val> {
    let is_missing = l.is_nan(total);
    l.guard_not(is_missing).map(|()| Val::double(total))
}

pub fn mean(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (mut x, mut removes_na) = (a.at(0)?, false);
    for (place, argument) in a.dots().enumerate() {
        match argument.value.and_then(|flag| flag.constant_flag()) {
            Some(flag) if place == 0 && argument.name == r::symbol("na.rm")? => removes_na = flag,
            _ => return unsupported(),
        }
    }
    let mut length = l
        .length(&x)
        .filter(|_| is_numbers(&x))
        .map_or_else(unsupported, Ok)?;
    if x.ty.element() != Some(Element::Double) {
        // Where long double is only double, R's total of more integers may be rounded on the way.
        if !cfg!(target_arch = "x86_64") {
            l.guard_is(length, Condition::Le, 1 << 22)?;
        }
        let (total, absent) = add_integers(l, x, removes_na)?;
        let count = absent.map_or(length, |absent| l.b.sub(length, absent));
        let mut mean = l.call_plain(
            r::ffi::rbc_mean_of_integers as _,
            Type::F64,
            Effect::Pure,
            &[total, count],
        );
        if absent.is_some() && !removes_na {
            let (is_na, na) = (l.b.compare(Condition::Lt, count, length), l.b.f64(NA_REAL));
            mean = l.b.select(is_na, na, mean);
        }
        return Ok(Val::double(mean));
    }
    if x.ty.is_scalar() {
        return unsupported();
    }
    if removes_na {
        let is_known = elementwise(l, &[x], Attributes::Dropped, |l, v| {
            let is_known = l.b.compare(Condition::Eq, v[0].value(), v[0].value());
            Ok(l.logical(is_known))
        })?;
        let (known, all) = (true_positions(l, is_known)?, x);
        length = known.parts()[2];
        x = l.defer(Layout::plain(length), move |l, at| {
            let position = l.element(&known, at.index).value();
            let place = l.with(position, BinaryOp::Sub, 1);
            Ok(l.element(&all, place))
        })?;
    }
    l.burn(length)?;
    let mean = l.call_plain(
        sums::mean as _,
        Type::F64,
        Effect::Reads,
        &[x.data(), length],
    );
    let size = l.b.unary(native::UnaryOp::Abs, mean);
    let is_infinite = l.is_double(size, Condition::Eq, f64::INFINITY);
    l.guard_not(is_infinite)?;
    unless_missing(l, mean)
}

/// `min()` and `max()`.
pub fn extreme(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    let (mut values, removes_na) = (a.values()?, a.flag("na.rm", false)?);
    values.retain(|value| value.ty != Ty::Null);
    let is_reduced = |value: &Val| removes_na || !value.ty.is_scalar();
    if values.is_empty()
        || !values.iter().all(|value| {
            if is_reduced(value) {
                is_numbers(value)
            } else {
                value.ty.is_number()
            }
        })
    {
        return unsupported();
    }
    let mut bests = Vec::new();
    for value in values {
        bests.push(if is_reduced(&value) {
            let stream = l.stream_cells(value);
            best_of(l, &stream, op, removes_na)?
        } else {
            value
        });
    }
    arithmetic::extreme(l, &bests, op)
}

pub fn range(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (stream, removes_na) = (Stream::stored(only_numbers(a)?), a.flag("na.rm", false)?);
    let least = best_of(l, &stream, BinaryOp::Min, removes_na)?;
    let most = best_of(l, &stream, BinaryOp::Max, removes_na)?;
    let two = l.int(2);
    l.defer(Layout::plain(two), move |l, at| {
        let is_first = l.is(at.index, Condition::Eq, 0);
        Ok(Val::new(
            least.ty,
            &[l.b.select(is_first, least.value(), most.value())],
        ))
    })
}

/// The least or the greatest element. R is left to warn if there is none.
fn best_of(l: &mut Lifter, stream: &Stream, op: BinaryOp, removes_na: bool) -> Lift<Val> {
    let element = stream
        .value
        .ty
        .element()
        .expect("it is numbers")
        .max(Element::Integer);
    let (length, worst) = (
        l.length(&stream.value).expect("it is numbers"),
        worst(l, element, op),
    );
    if removes_na || l.is_speculative() {
        let (best, absent) = fold_known(l, stream, op, worst, removes_na)?;
        let known = absent.map_or(length, |absent| l.b.sub(length, absent));
        l.guard_is(known, Condition::Gt, 0)?;
        return Ok(Val::scalar(element, best, false));
    }
    l.guard_is(length, Condition::Gt, 0)?;
    if element == Element::Integer {
        let (best, absent) = fold_known(l, stream, op, worst, true)?;
        let is_na = absent.map(|absent| l.is(absent, Condition::Gt, 0));
        return Ok(l.or_na(element, best, is_na));
    }
    let [best, missing] = fold(l, stream, [worst; 2], |l, [best, missing], _, next| {
        let (is_nan, better) = (l.is_nan(next.value()), l.b.binary(op, next.value(), best));
        Ok(l.rarely(is_nan, [better, missing], |l| {
            // NA wins over NaN.
            let is_na = inspect::is_na_real(l, missing);
            [best, l.b.select(is_na, missing, next.value())]
        }))
    })?;
    let has_missing = l.is_nan(missing);
    Ok(Val::scalar(
        element,
        l.b.select(has_missing, missing, best),
        true,
    ))
}

/// What no number loses to.
fn worst(l: &mut Lifter, element: Element, op: BinaryOp) -> Value {
    let sign = if op == BinaryOp::Min { 1 } else { -1 };
    match element {
        Element::Double => l.b.f64(f64::from(sign) * f64::INFINITY),
        _ => l.int((sign * i32::MAX).into()),
    }
}

/// `which.min()` and `which.max()`.
pub fn which_extreme(l: &mut Lifter, a: &Arguments, op: BinaryOp) -> Lift<Val> {
    let x = a.at(0)?;
    let (Some(element), Some(length), true) = (x.ty.element(), l.length(&x), is_numbers(&x)) else {
        return unsupported();
    };
    let stream = l.stream_cells(x);
    let place = match x.ty {
        Ty::Vector(Element::Logical, _) if stream.is_stored() => {
            let arguments = [x.data(), length, l.int((op == BinaryOp::Max).into())];
            l.burn(length)?;
            l.call_plain(first_of_truth as _, Type::I64, Effect::Reads, &arguments)
        }
        _ => place_of_best(l, &stream, element, op)?,
    };
    super::subset::guard_in_range(l, place, length)?;
    l.guard_is(length, Condition::Le, i32::MAX.into())?;
    let name = x.name().or_else(|| {
        x.shape().has_names().then(|| {
            let names = l.open_vector(Ty::vector(Element::String), x.labels(), true);
            l.element(&names, place).value()
        })
    });
    Ok(Val::integer(l.with(place, BinaryOp::Add, 1)).with_name(name))
}

/// The place of the first element that is `truth`, or else of the first that is not NA, or -1.
pub(super) extern "C" fn first_of_truth(data: *const i32, length: usize, truth: i64) -> i64 {
    // SAFETY: Generated code gives a logical vector's elements.
    let truths = unsafe { std::slice::from_raw_parts(data, length) };
    let wanted = truths.iter().position(|&other| i64::from(other) == truth);
    let place = wanted.or_else(|| truths.iter().position(|&other| other != NA_INTEGER));
    place.map_or(-1, |place| place as i64)
}

fn place_of_best(l: &mut Lifter, stream: &Stream, element: Element, op: BinaryOp) -> Lift<Value> {
    let is_speculative = l.is_speculative();
    let start = [
        worst(l, element, op),
        l.int(if is_speculative { 0 } else { -1 }),
    ];
    let [_, place] = fold(l, stream, start, |l, [best, place], index, next| {
        let beats = if op == BinaryOp::Min {
            Condition::Lt
        } else {
            Condition::Gt
        };
        let (mut is_better, is_na) = (l.b.compare(beats, next.value(), best), is_missing(l, next));
        if is_speculative {
            l.guard_not(is_na)?;
            return Ok([
                l.b.binary(op, next.value(), best),
                l.b.select(is_better, index, place),
            ]);
        }
        let (is_first, is_known) = (l.is(place, Condition::Lt, 0), l.b.not(is_na));
        is_better = l.b.or(is_better, is_first);
        is_better = l.b.and(is_better, is_known);
        Ok([
            l.b.select(is_better, next.value(), best),
            l.b.select(is_better, index, place),
        ])
    })?;
    Ok(place)
}

pub fn which(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = a.at(0)?;
    let Ty::Vector(Element::Logical, shape) = x.ty else {
        return unsupported();
    };
    let found = true_positions(l, x)?;
    if !shape.has_names() {
        return Ok(found);
    }
    let labels = Some(names_at(l, x.labels(), found)?);
    l.defer(
        Layout {
            labels,
            ..Layout::plain(found.parts()[2])
        },
        move |l, at| Ok(l.element(&found, at.index)),
    )
}

/// `any()`, for which TRUE is `decisive`, and `all()`.
pub fn quantify(l: &mut Lifter, a: &Arguments, decisive: bool) -> Lift<Val> {
    let (values, removes_na) = (a.values()?, a.flag("na.rm", false)?);
    if !values
        .iter()
        .all(|value| value.ty.element() == Some(Element::Logical))
    {
        return unsupported();
    }
    let (mut is_decided, mut has_na) = (l.b.bool(false), None);
    for value in values {
        let may_be_na = !removes_na && !l.is_speculative();
        let stream = if may_be_na {
            Stream::stored(value)
        } else {
            l.stream_cells(value)
        };
        let is_found = exists(l, &stream, |l, truth| {
            let truth = if removes_na {
                truth
            } else {
                l.hoped_known(truth)?
            };
            Ok(l.is(truth.value(), Condition::Eq, decisive.into()))
        })?;
        is_decided = l.b.or(is_decided, is_found);
        if may_be_na {
            let is_found = exists(l, &stream, |l, truth| Ok(is_missing(l, truth)))?;
            has_na = Some(has_na.map_or(is_found, |has_na| l.b.or(has_na, is_found)));
        }
    }
    let is_open = l.b.not(is_decided);
    let truth = l.logical(if decisive { is_decided } else { is_open });
    let is_na = has_na.map(|has_na| l.b.and(has_na, is_open));
    Ok(l.or_na(Element::Logical, truth.value(), is_na))
}

pub fn any_na(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = a.at(0)?;
    if !is_atomic(x.ty) || x.ty.element() == Some(Element::Raw) {
        return unsupported();
    }
    if let Ty::Range { .. } = x.ty {
        return Ok(l.known_logical(false));
    }
    let stream = l.stream_cells(x);
    if let (Ty::Vector(..), true) = (x.ty, stream.is_stored()) {
        // A long ALTREP vector may know the answer.
        let header = l.b.load(Type::I64, Memory::COUNTS, x.parts()[0], 0);
        let altrep = l.with(header, BinaryOp::And, r::layout::ALTREP as i64);
        let (is_altrep, is_long) = (
            l.is(altrep, Condition::Ne, 0),
            l.is(x.parts()[2], Condition::Gt, LONG_ALTREP as i64),
        );
        let is_for_r = l.b.and(is_altrep, is_long);
        l.guard_not(is_for_r)?;
    }
    let is_found = exists(l, &stream, |l, element| {
        inspect::is_of_class(l, element, Class::Na)
    })?;
    Ok(l.logical(is_found))
}

/// Whether any element passes the test. Those of a fused vector must all be worked out.
fn exists(
    l: &mut Lifter,
    stream: &Stream,
    test: impl Fn(&mut Lifter, Val) -> Lift<Value>,
) -> Lift<Value> {
    if stream.is_stored() {
        return search(l, stream, test);
    }
    let no = l.b.bool(false);
    let [is_found] = fold(l, stream, [no], |l, [is_found], _, next| {
        let passes = test(l, next)?;
        Ok([l.b.or(is_found, passes)])
    })?;
    Ok(is_found)
}

/// The same, but it stops at the first that does.
pub fn search(
    l: &mut Lifter,
    stream: &Stream,
    test: impl Fn(&mut Lifter, Val) -> Lift<Value>,
) -> Lift<Value> {
    let (is_found, after) = (l.b.variable(Type::Bool), l.b.block());
    let (yes, no) = (l.b.bool(true), l.b.bool(false));
    l.b.set(is_found, yes);
    l.each(stream, |l, _, next| {
        let passes = test(l, next)?;
        let fails = l.b.not(passes);
        l.b.guard(fails, after);
        Ok(())
    })?;
    l.b.set(is_found, no);
    l.b.jump(after);
    l.b.switch_to(after);
    Ok(l.b.get(is_found))
}

/// Hands the elements as doubles to one of the routines that keep a total in long double.
fn in_long_double(
    l: &mut Lifter,
    x: Val,
    removes_na: bool,
    identity: f64,
    routine: *const (),
) -> Lift<Val> {
    let (length, stream, run) = (
        l.length(&x).expect("it is numbers"),
        l.stream(x),
        l.b.context(),
    );
    let (carry, zero) = (l.with(run, BinaryOp::Add, field::CARRY.into()), l.int(0));
    l.burn(length)?;
    if stream.is_stored() && !removes_na && matches!(x.ty, Ty::Vector(Element::Double, _)) {
        return Ok(Val::double(l.call_plain(
            routine,
            Type::F64,
            Effect::Reads,
            &[carry, zero, x.data(), length],
        )));
    }
    let (batch, identity) = (
        l.with(run, BinaryOp::Add, field::BATCH.into()),
        l.b.f64(identity),
    );
    let is_long = l.may_be_long(length)?;
    let (done, next_batch, after) = (l.b.variable(Type::I64), l.b.block(), l.b.block());
    l.b.set(done, zero);
    l.b.jump(next_batch);
    l.b.switch_to(next_batch);
    let first = l.b.get(done);
    let left = l.b.sub(length, first);
    let count = l.with(left, BinaryOp::Min, BATCH as i64);
    l.repeat(count, |l, offset| {
        let index = l.b.add(first, offset);
        let next = l.read(&stream, At::index(index))?;
        let mut number = l.as_double(next)?;
        if removes_na {
            let is_na = l.is_nan(number);
            number = l.b.select(is_na, identity, number);
        }
        let address = l.b.element(batch, offset, 8);
        l.b.store(Memory::FRESH, address, 0, number);
        Ok(())
    })?;
    if is_long {
        l.poll()?;
    }
    let total = l.call_plain(
        routine,
        Type::F64,
        Effect::Reads,
        &[carry, first, batch, count],
    );
    let end = l.b.add(first, count);
    l.b.set(done, end);
    let has_more = l.b.compare(Condition::Lt, end, length);
    l.b.branch(has_more, next_batch, after);
    l.b.switch_to(after);
    Ok(Val::double(total))
}

fn add_integers(l: &mut Lifter, x: Val, removes_na: bool) -> Lift<(Value, Option<Value>)> {
    if let (Ty::Range { .. }, &[first, length, step]) = (x.ty, x.parts()) {
        let last = last_of_range(l, first, length, step);
        let ends = l.b.add(first, last);
        let twice = l.b.mul(ends, length);
        return Ok((l.with(twice, BinaryOp::ShiftRight, 1), None));
    }
    let (stream, zero, expects_na) = (
        l.stream_cells(x),
        l.int(0),
        removes_na || !l.is_speculative(),
    );
    // So few cannot overflow the total.
    let length = l.length(&x).expect("it is numbers");
    l.guard_is(length, Condition::Le, i32::MAX.into())?;
    fold_known(l, &stream, BinaryOp::Add, zero, expects_na)
}

/// Combines the elements that are not NA, and counts the others if any are expected.
fn fold_known(
    l: &mut Lifter,
    stream: &Stream,
    op: BinaryOp,
    identity: Value,
    expects_na: bool,
) -> Lift<(Value, Option<Value>)> {
    let start = [identity, l.int(0)];
    let [total, absent] = fold(l, stream, start, |l, [total, absent], _, next| {
        let is_na = is_missing(l, next);
        if !expects_na {
            l.guard_not(is_na)?;
            return Ok([l.b.binary(op, next.value(), total), absent]);
        }
        let (known, one_if_na) = (
            l.b.select(is_na, identity, next.value()),
            l.b.convert(Type::I64, is_na),
        );
        Ok([l.b.binary(op, known, total), l.b.add(absent, one_if_na)])
    })?;
    Ok((total, expects_na.then_some(absent)))
}

/// `step` is given the values so far, an index and that element.
pub fn fold<const N: usize>(
    l: &mut Lifter,
    stream: &Stream,
    start: [Value; N],
    step: impl Fn(&mut Lifter, [Value; N], Value, Val) -> Lift<[Value; N]>,
) -> Lift<[Value; N]> {
    let variables = start.map(|value| l.b.variable(l.b.type_of(value)));
    let set = |l: &mut Lifter, values: [Value; N]| {
        variables
            .into_iter()
            .zip(values)
            .for_each(|(variable, value)| l.b.set(variable, value))
    };
    set(l, start);
    l.each(stream, |l, index, next| {
        let so_far = variables.map(|variable| l.b.get(variable));
        step(l, so_far, index, next).map(|values| set(l, values))
    })?;
    l.saves(40, 40);
    Ok(variables.map(|variable| l.b.get(variable)))
}

fn is_missing(l: &mut Lifter, number: Val) -> Value {
    match number.ty.element() {
        Some(Element::Double) => l.is_nan(number.value()),
        _ if number.may_be_na() => l.is(number.value(), Condition::Eq, NA_INTEGER.into()),
        _ => l.b.bool(false),
    }
}

fn is_numbers(value: &Val) -> bool {
    value.ty.element().is_some_and(Element::is_numeric)
}

/// The one argument in `...`. With several, R rounds between them.
fn only_numbers(a: &Arguments) -> Lift<Val> {
    match a.values()?[..] {
        [x] if is_numbers(&x) && a.dots().all(|argument| argument.name.is_null()) => Ok(x),
        _ => unsupported(),
    }
}
