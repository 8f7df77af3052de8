//! Functions that evaluate an argument's source among variables of their own. The source becomes the body
//! of a function that has those variables as its parameters.

use super::algorithms::require;
use super::{Arguments, lists};
use crate::frames::{Argument, Route};
use crate::lift::{Lift, Lifter, Val, unsupported};
use crate::r::{self, Attempt, Protected, Sexp, ffi, kind};
use crate::types::{Element, Ty};

/// Machine code knows these, and they would take such a function for the one that they are about.
const ABOUT_THE_FRAME: [&str; 7] = [
    "missing",
    "nargs",
    "match.arg",
    "Recall",
    "NextMethod",
    "get",
    "...",
];

/// The most parts that the source may have.
const MOST_PARTS: usize = 4000;

/// `with()` on a list or a data frame that has the same names each time.
pub fn with(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let (data, index) = a
        .index_of("data")
        .zip(a.index_of("expr"))
        .map_or_else(unsupported, Ok)?;
    let code = a
        .source(index)
        .filter(|code| matches!(code.kind(), kind::CALL | kind::SYMBOL));
    let code = code.map_or_else(unsupported, Ok)?;
    let mentioned = symbols_of(code, &ABOUT_THE_FRAME)?;
    let data = l.argument(data)?;
    let class = match data.ty {
        Ty::DataFrame => "data.frame",
        Ty::Vector(Element::List, shape) if shape.has_names() => "list",
        _ => return unsupported(),
    };
    l.assume_own_methods("with", &[class, "default"])?;
    // Code finds methods and replacement functions without naming them.
    let may_be_method = |name: Sexp| class == "list" && name.name().contains(['.', '<']);
    let variables = lists::elements_of(l, data, |name| {
        mentioned.contains(&name) || may_be_method(name)
    })?;
    let names: Vec<_> = variables
        .iter()
        .map(|variable| (variable.name, ffi::R_MissingArg))
        .collect();
    let is_new = |(at, name): (usize, &(Sexp, Sexp))| {
        name.0.is_ordinary_name() && !names[..at].contains(name)
    };
    require(names.iter().enumerate().all(is_new))?;
    let function = l.function_around(code, &names, || Ok(code))?;
    l.call_by(Route::Quoted(index), function, variables)
}

/// magrittr's `%>%`, whose right side is a call of a function by its name.
pub fn pipe(l: &mut Lifter, a: &Arguments) -> Lift<Val> {
    let source = |name| a.index_of(name).and_then(|index| a.source(index));
    let (Some(left), Some(right)) = (source("lhs"), source("rhs")) else {
        return unsupported();
    };
    require(a.index_of("lhs") == Some(0))?;
    let dot = r::symbol(".")?;
    let (head, given) = if right.kind() == kind::CALL {
        (right.car(), right.cdr())
    } else {
        (right, Sexp::null())
    };
    let is_name = match head.kind() {
        kind::SYMBOL => head
            .name()
            .starts_with(|first: char| first.is_ascii_alphabetic()),
        kind::CALL => head.car() == r::symbol("::")?,
        _ => false,
    };
    // These would act in magrittr's own environments, and a pipe from `.` makes a function.
    let acting = [&["<-", "=", "<<-", "for", "return"][..], &ABOUT_THE_FRAME].concat();
    require(head != r::symbol("function")?)?;
    let pipe = r::symbol("%>%")?;
    let before =
        |code: &Sexp| (code.kind() == kind::CALL && code.car() == pipe).then(|| code.cdr().car());
    require(is_name && std::iter::successors(Some(left), before).last() != Some(dot))?;
    symbols_of(right, &acting)?;
    let function = l.function_around(right, &[(dot, ffi::R_MissingArg)], || {
        match given.cells().any(|cell| cell.car() == dot) {
            true => Ok(right),
            false => r::language(head, r::cons(dot, given)?),
        }
    })?;
    let cell = Protected::new(r::cons(left, Sexp::null())?);
    l.call_by(Route::Piped, function, vec![Argument::of_cell(*cell)])
}

/// The function that purrr makes of a formula such as `~ .x + 1`, if that is the argument's source.
pub fn lambda(l: &mut Lifter, a: &Arguments, index: usize) -> Lift<Option<Val>> {
    let tilde = r::symbol("~")?;
    let is_formula =
        |code: &Sexp| code.kind() == kind::CALL && code.car() == tilde && code.cells().count() == 2;
    let Some(formula) = a.source(index).filter(is_formula) else {
        return Ok(None);
    };
    // purrr's own has a class.
    symbols_of(formula, &["sys.function"])?;
    require(!l.may_hide(tilde) && l.assume_base(tilde)?)?;
    let parameter = |(name, place): (&str, usize)| Ok((r::symbol(name)?, r::dot(place)?));
    let mut parameters = vec![(ffi::R_DotsSymbol, ffi::R_MissingArg)];
    parameters.extend(
        [(".x", 0), (".y", 1), (".", 0)]
            .into_iter()
            .map(parameter)
            .collect::<Attempt<Vec<_>>>()?,
    );
    let function = l.function_around(formula, &parameters, || Ok(formula.cdr().car()))?;
    l.remember_argument(index, Some(function));
    Ok(Some(function))
}

/// The symbols in some code, which must not have one of the `barred` names outside the functions that it makes.
fn symbols_of(code: Sexp, barred: &[&str]) -> Lift<Vec<Sexp>> {
    let (mut waiting, mut symbols) = (vec![(code, false)], Vec::new());
    let function = r::symbol("function")?;
    for _ in 0..MOST_PARTS {
        match waiting.pop() {
            None => return Ok(symbols),
            Some((part, is_inner)) if part.kind() == kind::SYMBOL => {
                let name = part.name();
                require(
                    !barred.contains(&&*name)
                        || is_inner && !matches!(&*name, "get" | "..." | "<<-"),
                )?;
                symbols.push(part);
            }
            Some((part, is_inner)) if matches!(part.kind(), kind::CALL | kind::PAIRLIST) => {
                let is_inner = is_inner || part.car() == function;
                waiting.extend(part.cells().map(|cell| (cell.car(), is_inner)));
            }
            Some(_) => {}
        }
    }
    unsupported()
}
