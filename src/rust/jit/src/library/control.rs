//! The functions that check arguments, force them, or find another function.

use native::{Condition, Effect, Type};

use super::algorithms::{require, takes};
use super::{Arguments, Builtin, lists};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::links::Assumption;
use crate::r::{self, Sexp, kind};
use crate::types::{Element, Shape, Ty};
use crate::version::{Generality, Test};
use crate::vm;

/// `force()` and `identity()`, whose value is as visible as their argument's.
pub fn force(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    a.index_of("x")
        .map_or_else(unsupported, |index| l.argument(index))
}

/// `match.arg(arg)`, where the argument is one of its default's strings in full, or that default.
pub fn match_arg(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let Some((index, choices)) = a.index_of("arg").and_then(|index| {
        let (name, formals) = (a.source(index)?, l.top().unit.formals?);
        let default = formals.cells().find(|cell| cell.tag() == name)?.car();
        Some((index, strings_in(default)?))
    }) else {
        return unsupported();
    };
    require(l.finds_base(r::symbol("c")?)?)?;
    let value = l.argument(index)?;
    l.set_visible(true);
    match value
        .constant()
        .filter(|own| own.kind() == kind::STRING && own.attributes().is_null())
        .map(Sexp::items)
    {
        Some(all) if all == choices => return l.constant_strings(&choices[..1]),
        Some([one]) if choices.contains(one) => return Ok(value),
        _ => {}
    }
    let choices: Vec<_> = choices.iter().map(|&choice| l.address(choice)).collect();
    let chosen = if value.ty == Ty::vector(Element::String) {
        let is_as_long = l.is(value.parts()[2], Condition::Eq, choices.len() as i64);
        l.guard(is_as_long)?;
        for (place, &choice) in choices.iter().enumerate() {
            let place = l.int(place as i64);
            let element = l.element(&value, place).value();
            let is_same = l.b.compare(Condition::Eq, element, choice);
            l.guard(is_same)?;
        }
        choices[0]
    } else if value.ty.loosened() == Ty::STRING {
        let mut is_one = l.b.bool(false);
        for &choice in &choices {
            let is_same = l.b.compare(Condition::Eq, value.value(), choice);
            is_one = l.b.or(is_one, is_same);
        }
        l.guard(is_one)?;
        value.value()
    } else {
        return unsupported();
    };
    Ok(Val::scalar(Element::String, chosen, false))
}

/// The strings in code such as `c("call", "put")`.
fn strings_in(code: Sexp) -> Option<Vec<Sexp>> {
    let is_c = |name: Sexp| name.kind() == kind::SYMBOL && name.name() == "c";
    (code.kind() == kind::CALL && is_c(code.car()) && !code.cdr().is_null()).then_some(())?;
    let string = |cell: Sexp| {
        let (name, value) = (cell.tag(), cell.car());
        let is_plain = value.kind() == kind::STRING && value.attributes().is_null();
        match (is_plain && name.is_null()).then(|| value.items())? {
            &[text] if text != r::ffi::R_NaString && text.length() > 0 => Some(text),
            _ => None,
        }
    };
    code.cdr().cells().map(string).collect()
}

/// Native code goes on while every condition is TRUE, and R raises the error.
pub fn stopifnot(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    for index in 0..a.dots().len() {
        let value = l.argument(index)?;
        match value.ty {
            Ty::Scalar {
                element: Element::Logical,
                ..
            }
            | Ty::Vector(Element::Logical, Shape { .. }) => {}
            Ty::Any if l.is_provisional() => return l.trap(Test::Observed),
            _ => return unsupported(),
        }
        let length = l.length(&value).expect("it is a vector");
        l.repeat(length, |l, index| {
            let element = l.element(&value, index);
            let is_true = l.is(element.value(), Condition::Eq, 1);
            l.guard(is_true)
        })?;
    }
    l.set_visible(false);
    Ok(Val::null())
}

pub fn invisible(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    l.set_visible(false);
    Ok(a.get("x").unwrap_or_else(Val::null))
}

/// `package::name`, where that is a function of a package that has been loaded.
pub fn exported(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    // R's compiler turns the two names into strings.
    let source = |name| match a.source(a.index_of(name)?)? {
        code if code.kind() == kind::SYMBOL => Some(code),
        code => match (code.kind() == kind::STRING).then(|| code.items())? {
            &[text] if text.is_ascii() && text.length() > 0 => {
                r::symbol(std::str::from_utf8(text.bytes()).ok()?).ok()
            }
            _ => None,
        },
    };
    let (Some(package), Some(name)) = (source("pkg"), source("name")) else {
        return unsupported();
    };
    let found = vm::exported(package, name).map(r::Binding::content);
    match l.lazily_loaded(found)? {
        Some(r::Content::Value(value)) if value.is_function() => {
            let value = l.top().unit.family.keep(value)?;
            l.assume(Assumption::Exports {
                package,
                name,
                value,
            });
            l.set_visible(true);
            l.constant(value)
        }
        _ => unsupported(),
    }
}

/// As the function's first, its options change nothing.
pub fn on_exit(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let is_flag =
        |code: Sexp| code.kind() == kind::LOGICAL && matches!(code.slice::<i32>(), [0 | 1]);
    require(
        a.index_of("expr") == Some(0)
            && (1..a.count()).all(|index| a.source(index).is_some_and(is_flag)),
    )?;
    l.defer_exit_code()
}

/// R does not look at `generic` or `object` in a method that it has dispatched to.
pub fn next_method(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let is_inert = |index| {
        a.source(index)
            .is_some_and(|code| code.kind() != kind::CALL)
    };
    require(
        ["generic", "object"]
            .into_iter()
            .filter_map(|name| a.index_of(name))
            .all(is_inert),
    )?;
    let extras: Vec<_> = a.dots().cloned().collect();
    let is_distinct = |(index, extra): (usize, &crate::frames::Argument<Val>)| {
        !extra.name.is_null() && extras[..index].iter().all(|other| other.name != extra.name)
    };
    require(
        extras.iter().enumerate().all(is_distinct)
            && a.dot_indices().all(|index| a.source(index).is_some()),
    )?;
    l.next_method(extras)
}

/// `do.call()` of one of the user's closures, on a short list that has the same names each time, or of a pure
/// function on any list of plain vectors.
pub fn do_call(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (Some(what), Some(list)) = (a.index_of("what"), a.index_of("args")) else {
        return unsupported();
    };
    let list = l.argument(list)?;
    let function = l.sealed(|l| l.argument(what))?;
    if !matches!(function.ty, Ty::Function(_)) {
        return do_pure_call(l, function, list);
    }
    require(list.ty != Ty::DataFrame && a.source(what).is_some())?;
    let arguments = lists::elements_of(l, list, |_| true)?;
    // R would evaluate an element that is code.
    let is_data = |value: Val| {
        value.ty != Ty::Other
            && value.ty != Ty::Any
            && (!value.ty.has_class()
                || value.ty == Ty::DataFrame
                || value
                    .ty
                    .class()
                    .is_some_and(|class| class.contents.ty != Ty::Other))
    };
    require(
        arguments
            .iter()
            .filter_map(|argument| argument.value)
            .all(is_data),
    )?;
    l.call_by(crate::frames::Route::Argument(what), function, arguments)
}

fn do_pure_call(l: &mut Lifter, given: Val, list: Val) -> Lift<Val> {
    extern "C" fn has_only_data(list: Sexp) -> i64 {
        let is_data = |item: &Sexp| item.is_null() || item.is_vector() && !item.is_object();
        list.items().iter().all(is_data).into()
    }
    require(takes::vector(&list) && list.ty.element() == Some(Element::List))?;
    require(l.generality() < Generality::Pure)?;
    let function = l.own_function(given)?;
    // Given values, these two have no source to take names from.
    let is_fit = |row: &&Builtin| {
        row.is_pure() && !row.draws && !row.is_generic || matches!(row.name, "rbind" | "cbind")
    };
    let row = super::find(function)
        .filter(is_fit)
        .map_or_else(unsupported, Ok)?;
    if function.kind() == kind::CLOSURE {
        super::originals::assume_original(l, row.own_name(), function)?;
    }
    let is_data = l.call_plain(
        has_only_data as _,
        Type::I64,
        Effect::Reads,
        &list.parts()[..1],
    );
    l.guard_is(is_data, Condition::Ne, 0)?;
    let function = l.constant(function)?;
    super::call_in_r(l, "do.call", &[function, list])
}
