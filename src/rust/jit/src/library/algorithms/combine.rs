//! `c()`, and the functions that repeat, reverse, cut or relabel a vector.

use native::Value;

use super::job::{Decline, Draft};
use super::operand::whole;
use super::{
    Arguments, Job, Operand, Outcome, compute_purely, ensure, needed, optional, part_of, passed_on,
    require, takes, vector_of, widest,
};
use crate::library::attributes::without_attributes;
use crate::library::construct::last_of_range;
use crate::library::lists::as_list;
use crate::lift::{Layout, Lift, Lifter, SHORT, Val, unsupported};
use crate::r::{self, Sexp, ffi, kind};
use crate::run::Slot;
use crate::types::{Element, Shape, Ty};

pub fn c(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (mut values, tags) = (a.values()?, a.tags());
    let is_option = |tag: &Sexp| {
        let abbreviates =
            |word: &[u8], least| tag.length() >= least && word.starts_with(tag.bytes());
        abbreviates(b"recursive", 2) || abbreviates(b"use.names", 5)
    };
    require(!tags.iter().any(is_option))?;
    if values
        .iter()
        .any(|value| value.ty.element() == Some(Element::List))
    {
        for value in values
            .iter_mut()
            .filter(|value| takes::strings(value) || takes::numeric_vector(value))
        {
            *value = as_list(l, *value)?;
        }
    }
    let (element, is_tagged) = (widest(&values)?, tags.iter().any(|tag| tag.length() > 0));
    if values.iter().all(takes::null) {
        return Ok(Val::null());
    }
    let has_names = is_tagged || values.iter().any(|value| value.shape().has_names());
    let is_short = values.iter().all(|value| value.ty.is_scalar());
    // Such as a class and those that it extends.
    let is_text = element == Some(Element::String) && !has_names;
    match (element, &values[..]) {
        (_, &[only]) if !has_names && takes::bare(&only) => return Ok(only),
        _ if (is_short || is_text) && values.iter().all(|value| value.constant().is_some()) => {
            return fold(l, &values, &tags);
        }
        (Some(element), _) if is_short && !has_names && element.is_numeric() => {
            return of_numbers(l, &values, element, None);
        }
        (Some(element), _)
            if is_short && element.is_numeric() && values.len() <= SHORT as usize =>
        {
            if let Some(names) = constant_names(l, &values, &tags)? {
                return of_numbers(l, &values, element, Some(names));
            }
        }
        _ => {}
    }
    let sample = has_names
        .then(|| sample(l, &values, &tags))
        .transpose()?
        .flatten();
    let tags = if is_tagged {
        l.constant_strings(&tags)?
    } else {
        Val::null()
    };
    // A scalar that may have a name may also turn out to have none.
    let is_known = is_tagged || !has_names || l.is_speculative();
    let ty = vector_of(element.filter(|_| is_known), has_names);
    compute_purely(l, &[&[tags], &values[..]].concat(), ty, |job| {
        let ([tags], parts) = (job.operands(), job.rest(1));
        let draft = concatenate(job, parts.clone())?;
        if !tags.is_given() && parts.clone().all(|part| part.names().is_none()) {
            return Ok(draft.plain());
        }
        let parts = parts.map(|part| (part.length(), part.names()));
        with_joined_names(job, draft, tags.stored(), parts)
    })
    .map(|vector| vector.with_sample(sample.or(l.observed_example()).or(vector.sample)))
}

/// What `c()` gives for examples of its operands, if there are short ones of all.
fn sample(l: &mut Lifter, values: &[Val], tags: &[Sexp]) -> Lift<Option<Sexp>> {
    let examples = values
        .iter()
        .map(|&value| l.example_of(value))
        .collect::<Lift<Vec<_>>>()?;
    let is_short = |example: &Sexp| example.is_plain_vector() && example.length() <= 64;
    examples
        .iter()
        .all(is_short)
        .then(|| combined(l, &examples, tags))
        .transpose()
}

pub(super) fn concatenate(
    job: &mut Job,
    parts: impl Iterator<Item = Operand> + Clone,
) -> Outcome<Draft> {
    let (element, length) = parts.clone().fold((Element::Logical, 0), |so_far, part| {
        (so_far.0.max(part.element()), so_far.1 + part.length())
    });
    let (draft, mut at) = (job.draft(element, length)?, 0);
    for part in parts {
        draft.put(at, part)?;
        at += part.length();
    }
    Ok(draft)
}

/// Names what has been made of these parts, each of which has a length and perhaps names and a tag.
fn with_joined_names(
    job: &mut Job,
    draft: Draft,
    tags: &[Sexp],
    parts: impl Iterator<Item = (usize, Option<&'static [Sexp]>)>,
) -> Outcome<Slot> {
    let mut names = smallvec::SmallVec::<[Sexp; 16]>::new();
    for (index, (length, own)) in parts.enumerate() {
        match (tags.get(index).copied().filter(|tag| tag.length() > 0), own) {
            (None, None) => names.resize(names.len() + length, ffi::R_BlankString),
            _ if length == 0 => ensure(false)?,
            (None, Some(own)) => names.extend_from_slice(own),
            (Some(tag), None) if length == 1 => names.push(tag),
            (Some(tag), Some(&[own])) if own.length() > 0 => {
                // The result's names are not made until the end, and only so many can be kept alive.
                ensure(
                    tag.is_ascii() && own.is_ascii() && own != ffi::R_NaString && names.len() < 12,
                )?;
                let name = job.string(&[tag.bytes(), b".", own.bytes()].concat())?;
                names.push(job.run.pin(name));
            }
            _ => ensure(false)?,
        }
    }
    job.named(draft, Some(&names))
}

/// `c()` of constants is a constant.
fn fold(l: &mut Lifter, values: &[Val], tags: &[Sexp]) -> Lift<Val> {
    let constants: Vec<_> = values.iter().filter_map(Val::constant).collect();
    let vector = combined(l, &constants, tags)?;
    l.saves(80, 80);
    l.constant(l.top().unit.family.keep(vector)?)
}

/// What R's own `c()` gives. It lasts as long as a sample does.
fn combined(l: &mut Lifter, objects: &[Sexp], tags: &[Sexp]) -> Lift<Sexp> {
    let list = l.list_of_samples(objects)?;
    if tags.iter().any(|tag| tag.length() > 0) {
        r::set_attribute(list, ffi::R_NamesSymbol, r::collect(kind::STRING, tags)?)?;
    }
    let combined = r::session().call("unlist", &[list, r::logical(false)])?;
    Ok(l.keep_sample(*combined))
}

/// The names that `c()` gives several scalars, if they are known now.
fn constant_names(l: &mut Lifter, values: &[Val], tags: &[Sexp]) -> Lift<Option<Value>> {
    let known = |value: &Val| {
        value
            .name()
            .map_or(Some(Sexp::null()), |name| l.known_object(name))
    };
    let own: Option<Vec<_>> = values.iter().map(known).collect();
    let Some(own) = own.filter(|own| own.len() > 1) else {
        return Ok(None);
    };
    let mut examples = Vec::new();
    for name in own {
        let example = l.keep_sample(r::vector(kind::INTEGER, &[0])?);
        if !name.is_null() {
            r::set_attribute(
                example,
                ffi::R_NamesSymbol,
                r::collect(kind::STRING, &[name])?,
            )?;
        }
        examples.push(example);
    }
    let names = combined(l, &examples, tags)?.names();
    l.top().unit.family.keep(names)?;
    Ok((!names.is_null()).then(|| {
        names.mark_shared();
        l.address(names)
    }))
}

/// With names, there are few of them.
fn of_numbers(
    l: &mut Lifter,
    values: &[Val],
    element: Element,
    labels: Option<Value>,
) -> Lift<Val> {
    let widen = |value: &Val| match value.ty.element() {
        Some(own) if own < element && element == Element::Double => {
            l.widen(value.value(), value.may_be_na())
        }
        _ => value.value(),
    };
    let numbers: Vec<_> = values.iter().map(widen).collect();
    let length = l.int(numbers.len() as i64);
    if l.short_length(length).is_some() {
        let may_be_na = values.iter().any(Val::may_be_na);
        let scalar = |&number: &Value| Val::scalar(element, number, may_be_na);
        let layout = Layout {
            labels,
            ..Layout::plain(length)
        };
        return l.short_vector(layout, numbers.iter().map(scalar).collect());
    }
    let vector = l.allocate(element, length)?;
    for (index, number) in numbers.into_iter().enumerate() {
        let index = l.int(index as i64);
        l.set_element(&vector, index, number);
    }
    l.saves(100, 90);
    Ok(vector)
}

/// `rep()`. Without `keeps_names`, `rep.int()` and `rep_len()`.
pub fn rep(l: &mut Lifter, a: &Arguments, keeps_names: bool) -> Lift<Val> {
    let x = needed(a.get("x"), takes::vector)?;
    require(a.index_of("x") == Some(0) && (keeps_names || takes::bare(&x)))?;
    require(keeps_names || a.get("times").or(a.get("length.out")).is_some())?;
    if let [Some(times), None, None] = ["times", "length.out", "each"].map(|name| a.get(name))
        && x.ty.is_plain_number()
        && times.ty.is_number()
        && times.ty.element() != Some(Element::Logical)
        && l.is_speculative()
    {
        let count = l.as_count(times)?;
        return l.defer(Layout::plain(count), move |_, _| Ok(x));
    }
    let [times, length, each] =
        ["times", "length.out", "each"].map(|name| optional(a.get(name), takes::numbers));
    compute_purely(l, &[x, times?, length?, each?], part_of(x), |job| {
        let [x, times, length, each] = job.operands();
        let (count, each) = (x.length(), each.count_or(1)?);
        ensure(count > 0 && each > 0 && !(times.is_given() && length.is_given()))?;
        if times.length() > 1 {
            ensure(each == 1 && times.length() == count)?;
            let times = times
                .doubles()?
                .iter()
                .map(|&times| whole(times))
                .collect::<Outcome<Vec<_>>>()?;
            let indices = (0..count).flat_map(|index| std::iter::repeat_n(index, times[index]));
            return job.pick(x, times.iter().sum(), indices);
        }
        let whole_passes = count
            .saturating_mul(each)
            .saturating_mul(times.count_or(1)?);
        let length = length.count_or(whole_passes)?;
        match each == 1 && x.names().is_none() {
            true => Ok(job.cycle(x, length)?.plain()),
            false => job.pick(x, length, cycled(count, each, length)),
        }
    })
}

/// The first `length` indices that go round and round below `count`, staying `each` times on each.
pub(super) fn cycled(
    count: usize,
    each: usize,
    length: usize,
) -> impl Iterator<Item = usize> + Clone {
    let (mut index, mut stayed) = (0, 0);
    (0..length).map(move |_| {
        if stayed == each {
            (index, stayed) = (if index + 1 == count { 0 } else { index + 1 }, 0);
        }
        stayed += 1;
        index
    })
}

pub fn rev(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::vector)?;
    match x.ty {
        Ty::Range { .. } => {
            let &[first, length, step] = x.parts() else {
                unreachable!("a range has three parts")
            };
            let (last, zero) = (last_of_range(l, first, length, step), l.int(0));
            let parts = [last, length, l.b.sub(zero, step)];
            Ok(Val::new(Ty::Range { ascending: false }, &parts))
        }
        ty if ty.is_scalar() => Ok(x),
        _ => compute_purely(l, &[x], part_of(x), |job| {
            let [x] = job.operands();
            job.pick(x, x.length(), (0..x.length()).rev())
        }),
    }
}

/// `head()`, or `tail()`, of a vector.
pub fn end(l: &mut Lifter, a: &Arguments, is_head: bool) -> Lift<Val> {
    fn take(job: &mut Job, is_head: bool) -> Outcome<Slot> {
        let [x, n] = job.operands();
        let wanted = if n.is_given() { n.number()? } else { 6.0 };
        let (all, count) = (x.length(), whole(wanted.abs())?.min(x.length()));
        let count = if wanted < 0.0 { all - count } else { count };
        job.pick(x, count, if is_head { 0..count } else { all - count..all })
    }
    let (x, [n]) = (needed(a.get("x"), takes::vector)?, passed_on(l, a, ["n"])?);
    let n = optional(n, takes::numeric_vector)?;
    let is_atomic = !matches!(x.ty.element(), Some(Element::List | Element::Complex));
    if n.constant_number() == Some(1.0) && takes::bare(&x) && is_atomic {
        let length = l.length(&x).expect("it is a vector");
        let has_one = l.is(length, native::Condition::Gt, 0);
        l.guard(has_one)?;
        let last = l.with(length, native::BinaryOp::Sub, 1);
        let index = if is_head { l.int(0) } else { last };
        return Ok(l.element(&x, index));
    }
    match is_head {
        true => compute_purely(l, &[x, n], part_of(x), |job| take(job, true)),
        false => compute_purely(l, &[x, n], part_of(x), |job| take(job, false)),
    }
}

/// `unname()` of a vector.
pub fn unname(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("obj"), takes::vector)?;
    if x.shape().has_names() {
        guard_worth_copying(l, x)?;
    }
    stripped(l, x)
}

/// To change a long vector's attributes, R wraps it and copies nothing.
pub(super) fn guard_worth_copying(l: &mut Lifter, x: Val) -> Lift<()> {
    const MOST_TO_COPY: i64 = 500;
    let length = l.length(&x).expect("it is a vector");
    l.guard_is(length, native::Condition::Le, MOST_TO_COPY)
}

/// `as.vector()` of an atomic vector.
pub fn as_vector(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let mut x = a.at(0)?;
    if matches!(x.ty, Ty::Object { .. }) {
        l.assume_no_methods("as.vector", x.ty)?;
        require(x.ty.class().is_some_and(|class| !class.inherits(b"factor")))?;
        x = without_attributes(l, x, false)?;
    }
    let is_own = |mode: Val| match (mode.constant_string().map(Sexp::bytes), x.ty.element()) {
        (Some(b"numeric"), Some(Element::Double)) => true,
        (Some(mode), Some(element)) => mode == element.name().as_bytes(),
        _ => false,
    };
    require(
        takes::data(&x)
            && x.ty.element() != Some(Element::List)
            && a.get("mode").is_none_or(is_own),
    )?;
    stripped(l, x)
}

/// `drop()` of a vector, or of a matrix with one row or column.
pub fn drop(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), takes::table)?;
    if x.shape().rank == 0 {
        return Ok(x);
    }
    require(!x.shape().labelled)?;
    let [is_row, is_column] =
        [0, 1].map(|axis| l.is(x.dimensions()[axis], native::Condition::Eq, 1));
    let is_thin = l.b.or(is_row, is_column);
    l.guard(is_thin)?;
    stripped(l, x)
}

/// The elements without any attribute. A matrix is often a single number, so that is looked for.
fn stripped(l: &mut Lifter, x: Val) -> Lift<Val> {
    let ty = match x.ty {
        Ty::Vector(_, shape) if shape.rank > 0 => Ty::Any,
        Ty::Vector(element, shape) if shape != Shape::PLAIN => Ty::vector(element),
        _ => return Ok(x.with_name(None)),
    };
    compute_purely(
        l,
        &[x],
        ty,
        |job| Ok(concatenate(job, job.rest(0))?.plain()),
    )
}

/// `setNames()` and `names<-`, with a name for each element.
pub fn set_names(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    with_names(l, a.at(0)?, a.at(1)?)
}

pub fn with_names(l: &mut Lifter, x: Val, names: Val) -> Lift<Val> {
    require(takes::vector(&x) && takes::strings(&names) && takes::bare(&names))?;
    guard_worth_copying(l, x)?;
    let named = compute_purely(l, &[x, names], vector_of(x.ty.element(), true), |job| {
        let [x, names] = job.operands();
        ensure(x.length() == names.length())?;
        let draft = concatenate(job, [x].into_iter())?;
        job.named(draft, Some(names.strings()?))
    })?;
    let is_short = |names: &Sexp| {
        names.kind() == kind::STRING && names.is_plain_vector() && names.length() <= 64
    };
    let (Some(element), Some(names)) = (
        x.ty.element().filter(|own| own.is_numeric()),
        names.sample.filter(is_short),
    ) else {
        return Ok(named);
    };
    Ok(named.with_sample(Some(l.example_with(element, names)?)))
}

/// `unlist()` of a list of vectors. None of them has an attribute but names.
pub fn unlist(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| takes::bare(x) || takes::vector(x))?;
    match x.ty.element() {
        Some(Element::List) if l.is_speculative() => {}
        Some(Element::List) => return unsupported(),
        _ => return Ok(x),
    }
    compute_purely(l, &[x], Ty::Any, |job| {
        let [x] = job.operands();
        if x.stored::<Sexp>().iter().all(|item| item.is_null()) {
            return Ok(Slot::null());
        }
        let (items, tags) = (x.stored::<Sexp>(), x.names());
        let draft = unlisted(job, items)?;
        let names_of = |item: &Sexp| (!item.names().is_null()).then(|| item.names().items());
        if tags.is_none() && items.iter().all(|item| names_of(item).is_none()) {
            return Ok(draft.plain());
        }
        // R treats these as it builds each name.
        let is_plain = |name: &Sexp| name.is_ascii() && *name != ffi::R_NaString;
        let mut all = items.iter().filter_map(names_of).chain(tags).flatten();
        ensure(all.all(is_plain) && items.iter().any(|item| item.length() > 0))?;
        let parts = items.iter().map(|item| (item.length(), names_of(item)));
        with_joined_names(job, draft, tags.unwrap_or_default(), parts)
    })
}

/// The elements of vectors that are all numbers or all strings, but for NULLs.
pub(super) fn unlisted(job: &mut Job, items: &[Sexp]) -> Outcome<Draft> {
    let (mut element, mut length) = (Element::Logical, 0);
    let items = items.iter().filter(|item| !item.is_null());
    let first = items.clone().next().ok_or(Decline::Unusual)?;
    let are_strings = first.kind() == kind::STRING;
    for item in items.clone() {
        let own = Element::of_kind(item.kind()).unwrap_or(Element::List);
        let is_allowed =
            |cell: Sexp| cell.tag() == ffi::R_NamesSymbol && !cell.car().has(r::layout::ALTREP);
        ensure(if are_strings {
            own == Element::String
        } else {
            own.is_numeric()
        })?;
        ensure(item.attributes().cells().all(is_allowed) && !item.has(r::layout::ALTREP))?;
        (element, length) = (element.max(own), length + item.length());
    }
    let (draft, mut at) = (job.draft(element, length)?, 0);
    for &item in items {
        draft.put_object(at, item);
        at += item.length();
    }
    Ok(draft)
}

/// `lengths()` of a list of vectors without classes.
pub fn lengths(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let x = needed(a.get("x"), |x| {
        takes::vector(x) && x.ty.element() == Some(Element::List)
    })?;
    let ty = vector_of(Some(Element::Integer), x.shape().has_names());
    compute_purely(l, &[x], ty, |job| {
        let [x] = job.operands();
        let is_plain = |item: &Sexp| {
            item.is_null()
                || (item.is_vector()
                    && !item.has(r::layout::OBJECT | r::layout::ALTREP)
                    && item.length() <= i32::MAX as usize)
        };
        ensure(x.length() > 0 && x.stored().iter().all(is_plain))?;
        let lengths = x.stored::<Sexp>().iter().map(|item| item.length() as i32);
        let draft = job.filled(Element::Integer, lengths)?;
        job.named(draft, x.names())
    })
}
