//! R's own functions in native code. [`table`] lists them all.
//!
//! A function with a *lowering* is written as IR for the types that the lowering accepts. For other
//! types, and for a function without one, a *pure* function is called in R, which is cheap and needs
//! no frames. Whatever is left is an ordinary call into R.

mod algorithms;
mod apply;
mod arguments;
mod arithmetic;
mod attributes;
mod choices;
pub mod classed;
mod complex;
mod construct;
mod control;
mod distributions;
mod elementwise;
mod environments;
mod factors;
mod folds;
mod growth;
mod handlers;
mod inspect;
mod lists;
pub mod logic;
mod margins;
mod maths;
mod originals;
mod own;
mod purrr;
mod quoting;
mod raw;
mod reductions;
mod scalars;
mod slices;
pub mod strings;
pub mod subassign;
mod subscripts;
pub mod subset;
mod table;
mod thread_safety;

use crate::vm::computing;
pub use algorithms::is_pure_algorithm;
pub use algorithms::statistics::{can_rank, middle_of, percentage, quantile_of};
pub use apply::LOOPING;
use arguments::Arguments;
pub use originals::Original;
pub use thread_safety::is_thread_safe;

use crate::frames::{Argument, Source};
use crate::lift::{Invocation, Lift, Lifter, Stop, Val, unsupported};
use crate::r::{self, Content, Sexp, ffi, kind, layout};
use crate::report::UNCOVERED;
use crate::types::{Element, Ty};
use crate::version::Generality;

/// One row of the table.
pub struct Builtin {
    pub name: &'static str,
    /// The arguments that the lowering understands, with any defaults, as in `x digits=0`. For a
    /// primitive, these are its formals as well.
    parameters: &'static str,
    pub lower: Option<Lower>,
    /// Whether R's function has no effect but its result and its draws, uses all of its arguments,
    /// and does not look at their source or at its caller.
    is_pure: bool,
    pub draws: bool,
    /// Whether it dispatches on its first argument's implicit class.
    is_generic: bool,
    /// Whether dispatch may come to it.
    is_method: bool,
    /// Whether the lowering works out the arguments itself, as it needs them.
    is_lazy: bool,
    /// Whether R's function uses its arguments in some other order than that of its formals.
    is_unordered: bool,
    /// Whether it does so even for unusual operands, unless it fails.
    uses_all: bool,
}

/// It may decline only before it has had any effect.
type Lower = fn(&mut Lifter, &Arguments) -> Lift<Val>;

/// The functions that R's compiler turns into the `.Internal` of the same name and arguments.
const MIRRORED: [&str; 18] = [
    "as.vector",
    "atan2",
    "beta",
    "choose",
    "drop",
    "identical",
    "inherits",
    "is.vector",
    "lbeta",
    "lchoose",
    "match",
    "nchar",
    "rep.int",
    "rep_len",
    "typeof",
    "vector",
    "which.max",
    "which.min",
];

/// Lifts a call of a function in the table.
pub fn invoke(l: &mut Lifter, mut invocation: Invocation) -> Lift<Val> {
    let (builtin, is_closure) = (
        invocation.builtin,
        invocation.function.kind() == kind::CLOSURE,
    );
    if is_closure {
        originals::assume_original(l, builtin.own_name(), invocation.function)?;
    }
    let formals: Vec<&'static [u8]> = match is_closure {
        true => invocation
            .function
            .formals()
            .cells()
            .map(|cell| cell.tag().print_name().bytes())
            .collect(),
        false => builtin.parameter_names().map(str::as_bytes).collect(),
    };
    let matched = match l.match_call(&formals, &invocation.arguments) {
        Err(Stop::Unsupported(_)) if !is_closure => None,
        other => Some(other?),
    };
    let mut order: Vec<_> = (0..invocation.arguments.len()).collect();
    let named: Vec<_> = matched
        .iter()
        .flat_map(|m| formals.iter().zip(&m.supplied))
        .filter_map(|(&formal, &index)| Some((formal, index?)))
        .collect();
    let dots = matched
        .as_ref()
        .map(|matched| matched.dots.clone())
        .unwrap_or_default();
    if is_closure {
        let place = |index| {
            named
                .iter()
                .find(|named| named.1 == index)
                .map_or(&b"..."[..], |named| named.0)
        };
        order.sort_by_key(|&index| formals.iter().position(|&formal| formal == place(index)));
    }
    let is_understood = |formal: &[u8]| {
        builtin
            .parameter_names()
            .any(|name| name.as_bytes() == formal)
    };
    // Nearly all primitives take their arguments by position, whatever their names.
    let is_in_place = |&(formal, index): &(&[u8], usize)| match formals
        .iter()
        .position(|&other| other == formal)
    {
        _ if formal == b"value" => index + 1 == invocation.arguments.len(),
        _ if formal == b"na.rm" || matches!(builtin.name, "rep" | "log" | "round" | "signif") => {
            true
        }
        place => place == Some(index),
    };
    let is_empty = |argument: &Argument<Val>| argument.source == Source::Missing;
    let is_positional = named.iter().all(is_in_place)
        && (is_understood(b"...") || !invocation.arguments.iter().any(is_empty));
    let is_lowered = matched.is_some()
        && (is_closure || is_positional)
        && named.iter().all(|named| is_understood(named.0))
        && (dots.is_empty() || is_understood(b"..."));
    let lower = builtin
        .lower
        .filter(|_| is_lowered && builtin.may_lower(l.generality()));
    // What is not pure may look at its arguments' source.
    let is_passed_on = |(index, argument): (usize, &Argument<Val>)| {
        matches!(argument.source, Source::Dot(_)) && !(builtin.is_lazy && dots.contains(&index))
    };
    if !builtin.is_pure()
        && (lower.is_none() || invocation.arguments.iter().enumerate().any(is_passed_on))
    {
        return unsupported();
    }
    if !builtin.is_lazy {
        let is_rs_order = !is_closure || (lower.is_some() && !builtin.is_unordered);
        evaluate(l, &mut invocation, &order, is_rs_order)?;
    }
    let matching = Matching { order, named, dots };
    if is_closure {
        return lower_or_call(l, invocation, &matching, lower);
    }
    if invocation.is_open
        && invocation.function.kind() == kind::BUILTIN
        && let Some(value) = l.dispatch_primitive(builtin.name, &invocation.arguments)?
    {
        return Ok(value);
    }
    let model = classed::strip_operands(l, &mut invocation)?;
    let result = lower_or_call(l, invocation, &matching, lower)?;
    model.map_or(Ok(result), |model| classed::dressed_like(l, result, model))
}

/// Lifts what the primitive of this name does with the open call's arguments once it has no more methods.
pub fn invoke_default(l: &mut Lifter, generic: &str) -> Lift<Val> {
    let (builtin, function) = primitive(generic)?;
    let mut arguments = l.top().call().expect("a call is open").arguments.clone();
    for (index, argument) in arguments.iter_mut().enumerate() {
        argument.value = Some(l.argument(index)?);
    }
    // The library has a data frame's methods, and not their default.
    let has_frame = arguments
        .iter()
        .filter_map(|argument| argument.value)
        .any(|value| value.ty == Ty::DataFrame);
    let invocation = Invocation {
        is_default: true,
        ..Invocation::closed(builtin, function, arguments)
    };
    algorithms::require(
        !builtin.name.starts_with('$') && !has_frame && l.generality() < Generality::Full,
    )?;
    invoke(l, invocation)
}

/// Which argument is which.
struct Matching {
    /// As R's function is thought to use them.
    order: Vec<usize>,
    named: Vec<(&'static [u8], usize)>,
    dots: Vec<usize>,
}

/// Lifts a call whose arguments have been worked out, unless it is lazy.
fn lower_or_call(
    l: &mut Lifter,
    mut invocation: Invocation,
    matching: &Matching,
    row_lower: Option<Lower>,
) -> Lift<Val> {
    let builtin = invocation.builtin;
    if builtin.is_generic {
        let first = matching.order.first();
        let first = first.and_then(|&index| invocation.arguments[index].value);
        l.assume_own_methods(
            builtin.name,
            &implicit_classes(first.map_or(Ty::Null, |first| first.ty)),
        )?;
    }
    let arguments = Arguments {
        parameters: builtin.parameters,
        all: &invocation.arguments,
        named: &matching.named,
        dots: &matching.dots,
        is_default: invocation.is_default,
    };
    let lower = row_lower.map(|lower| overload(builtin, &arguments).unwrap_or(lower));
    if !builtin.name.ends_with("<-") {
        l.set_visible(true);
    }
    if let Some(longer) = growth::extend_in_place(l, builtin.name, &arguments)? {
        return Ok(longer);
    }
    let reason = match lower.map_or_else(unsupported, |lower| lower(l, &arguments)) {
        Err(Stop::Unsupported(reason)) => reason,
        Ok(value) => {
            let is_closure = invocation.function.kind() == kind::CLOSURE;
            let (r_time, saved) = if is_closure { (400, 300) } else { (8, 8) };
            l.saves(r_time, saved);
            return Ok(value);
        }
        Err(stop) => return Err(stop),
    };
    if lower.is_some() && !builtin.is_lazy && !builtin.draws {
        match by_type(l, &invocation, matching, row_lower) {
            Err(Stop::Unsupported(_)) => {}
            outcome => return outcome,
        }
    }
    if builtin.name.ends_with("<-") && invocation.function.kind() != kind::CLOSURE {
        return replace_in_copy(l, &invocation, reason);
    }
    if !builtin.is_pure() {
        return Err(Stop::Unsupported(reason));
    }
    if invocation.has_late_trace && !builtin.uses_all && may_skip_arguments(invocation.function) {
        return Err(Stop::NeedsFrame(format!(
            "{} {UNCOVERED} when an argument is a call that it may not need",
            l.describe()
        )));
    }
    if builtin.is_lazy {
        invocation.arguments = l
            .top()
            .call()
            .map(|call| call.arguments.clone())
            .unwrap_or_default();
        l.ahead_of_need(|l| evaluate(l, &mut invocation, &matching.order, true))?;
    }
    if row_lower.is_some()
        && invocation.is_open
        && !builtin.is_lazy
        && let Some(value) = l.compile_in_place_of_r(builtin, invocation.function)?
    {
        return Ok(value);
    }
    let result = l.call_purely(&invocation)?;
    if builtin.draws {
        return l.narrow_after_effect(result);
    }
    l.narrow_result(result, None)
}

/// Has R's replacement function work on a copy, where no frame lets it have the variable itself.
fn replace_in_copy(l: &mut Lifter, invocation: &Invocation, reason: String) -> Lift<Val> {
    /// Copying this many elements takes about as long as making the frames.
    const MOST_TO_COPY: i64 = 256;
    let target = invocation.arguments.first().and_then(|first| first.value);
    let length = target.and_then(|target| l.length(&target));
    let is_possible = !l.has_frames() && !invocation.is_default && invocation.builtin.name != "$<-";
    match length.filter(|_| !invocation.builtin.is_pure()) {
        _ if !is_possible => return Err(Stop::Unsupported(reason)),
        Some(length) => l.guard_is(length, native::Condition::Le, MOST_TO_COPY)?,
        None if invocation.builtin.is_pure() => {}
        None => return Err(Stop::Unsupported(reason)),
    }
    let result = l.call_purely(invocation)?;
    l.narrow_result(result, None)
}

/// `.Call()` of a routine of stats that has no effect.
pub fn call_c_routine(l: &mut Lifter, values: &[Val]) -> Lift<Val> {
    let routine = values[0]
        .sample
        .filter(|&routine| computing::is_pure_c_routine(routine));
    let (Some(routine), Some(given)) = (routine, values[0].object()) else {
        return unsupported();
    };
    let is_atomic = |x: &Val| x.ty == Ty::Null || x.ty == Ty::Number || slices::is_atomic(x.ty);
    algorithms::require(values[1..].iter().all(is_atomic) && l.generality() < Generality::Pure)?;
    l.guard_is(given, native::Condition::Eq, routine.word() as i64)?;
    let mut routine = l.constant(routine)?;
    routine.ty = Ty::Other;
    let arguments = [&[routine], &values[1..]]
        .concat()
        .into_iter()
        .map(Argument::pushed);
    let function = r::symbol(".Call")?.cdr();
    let result = l.call_purely(&Invocation::closed(
        &table::ROUTINE,
        function,
        arguments.collect(),
    ))?;
    l.set_visible(true);
    l.narrow_result(result, None)
}

/// A primitive uses all its arguments, as does a closure that only hands them to C.
fn may_skip_arguments(function: Sexp) -> bool {
    let is_internal = |body: Sexp| {
        body.kind() == kind::CALL
            && body.car().kind() == kind::SYMBOL
            && body.car().name() == ".Internal"
    };
    function.kind() == kind::CLOSURE && !is_internal(function.body().expression())
}

/// Lifts the call for each type that an argument of any type turns out to have.
fn by_type(
    l: &mut Lifter,
    invocation: &Invocation,
    matching: &Matching,
    lower: Option<Lower>,
) -> Lift<Val> {
    /// The code doubles or trebles for each.
    const MOST_SPLIT: usize = 2;
    let values = invocation.arguments.iter().enumerate();
    let values = values.filter_map(|(index, argument)| Some((index, argument.value?)));
    let open: Vec<_> = values.filter(|(_, value)| l.can_split(value)).collect();
    let (Some(&(index, value)), true) = (open.first(), open.len() <= MOST_SPLIT) else {
        return unsupported();
    };
    l.split(value, &mut |l, typed| {
        // Each type's code has its own generality.
        if l.generality() == Generality::Full {
            return unsupported();
        }
        let lower = lower.filter(|_| invocation.builtin.may_lower(l.generality()));
        let mut invocation = invocation.clone();
        invocation.arguments[index].value = Some(typed);
        lower_or_call(l, invocation, matching, lower)
    })
}

/// Has R compute one of the table's pure functions in the base package.
fn call_in_r(l: &mut Lifter, name: &str, values: &[Val]) -> Lift<Val> {
    l.lazily_loaded(
        ffi::R_BaseEnv
            .binding(r::symbol(name)?)
            .map(r::Binding::content),
    )?;
    let (builtin, function) = primitive(name)?;
    if function.kind() == kind::CLOSURE {
        originals::assume_original(l, name, function)?;
    }
    let arguments = values.iter().copied().map(Argument::pushed);
    let result = l.call_purely(&Invocation::closed(builtin, function, arguments.collect()))?;
    l.narrow_result(result, None)
}

/// Works out the arguments, in an order that is R's own or only a guess at it.
fn evaluate(
    l: &mut Lifter,
    invocation: &mut Invocation,
    order: &[usize],
    is_rs_order: bool,
) -> Lift<()> {
    let is_pending = |&index: &usize| {
        invocation.is_open && invocation.arguments[index].source != Source::Missing
    };
    let order: Vec<_> = order.iter().copied().filter(is_pending).collect();
    let evaluated = l.arguments(&order, is_rs_order)?;
    for (&index, argument) in order.iter().zip(&evaluated) {
        invocation.arguments[index].value = Some(argument.value);
    }
    invocation.has_late_trace |= evaluated.iter().skip(1).any(|later| later.leaves_trace);
    Ok(())
}

/// The lowering that takes the place of the row's own, if an argument is not a number.
fn overload(builtin: &Builtin, arguments: &Arguments) -> Option<Lower> {
    let values = arguments.all.iter().filter_map(|argument| argument.value);
    let element = values.filter_map(|value| value.ty.element()).max()?;
    let applies = |row: &&(Element, &str, Lower)| (row.0, row.1) == (element, builtin.name);
    table::OVERLOADS.iter().find(applies).map(|row| row.2)
}

/// Each class that a value of this type, which has no class attribute, may be dispatched on.
fn implicit_classes(ty: Ty) -> Vec<&'static str> {
    let unknown = || {
        "matrix array character list logical integer double numeric"
            .split(' ')
            .collect()
    };
    let mut classes = crate::lift::implicit_classes(ty).unwrap_or_else(unknown);
    classes.push("default");
    classes
}

/// The row of one of R's functions.
pub fn find(function: Sexp) -> Option<&'static Builtin> {
    thread_local! {
        /// R's own functions live as long as R does.
        static FOUND: std::cell::RefCell<rustc_hash::FxHashMap<Sexp, Option<&'static Builtin>>> = Default::default();
    }
    if let Some(builtin) = FOUND.with_borrow(|found| found.get(&function).copied()) {
        return builtin;
    }
    let homes = r::session().homes();
    let package = match function.kind() {
        kind::CLOSURE if !homes.contains(&function.environment()) => {
            Some(originals::known_package(function.environment())?)
        }
        _ if function.is_function() => None,
        _ => return None,
    };
    let homes = if package.is_some() {
        &[function.environment()][..]
    } else {
        &homes
    };
    let is_it = |row: &&Named| {
        let has_it = |home: &Sexp| {
            let binding = home.binding(row.name);
            binding.is_some_and(|binding| binding.content() == Content::Value(function))
        };
        row.package == package && homes.iter().any(has_it)
    };
    let builtin = (named_rows().iter().find(is_it))
        .map(|row| row.builtin)
        .or_else(|| computing::is_pure_routine(function).then_some(&table::ROUTINE));
    // A closure that has no row may be one that a package's code has made.
    if builtin.is_some() || function.kind() != kind::CLOSURE {
        std::mem::forget(r::Protected::new(function));
        FOUND.with_borrow_mut(|found| found.insert(function, builtin));
    }
    builtin
}

/// Whether it is one of R's methods that has a lowering. R's own dispatch makes any other call of it.
pub fn is_method(function: Sexp) -> bool {
    let is_usual = function.kind() == kind::CLOSURE && !function.has(layout::DEBUG | layout::TRACE);
    is_usual && find(function).is_some_and(|row| row.is_method)
}

/// Whether it is a primitive whose result depends only on its arguments, if those have no class.
pub fn is_pure_primitive(function: Sexp) -> bool {
    let is_pure = |row: &Builtin| {
        row.is_pure()
            && !row.draws
            && !row.is_generic
            && !row.is_routine()
            && !row.name.ends_with("<-")
    };
    function.kind() != kind::CLOSURE
        && !function.has(layout::TRACE)
        && find(function).is_some_and(is_pure)
}

/// The row and the function that an instruction stands for.
pub fn primitive(name: &str) -> Lift<(&'static Builtin, Sexp)> {
    let content = ffi::R_BaseEnv
        .binding(r::symbol(name)?)
        .map(r::Binding::content);
    match content {
        Some(Content::Value(function)) => {
            find(function).map_or_else(unsupported, |builtin| Ok((builtin, function)))
        }
        _ => unsupported(),
    }
}

pub fn mirrors_internal(name: Sexp) -> bool {
    MIRRORED.contains(&&*name.name())
}

/// A row, with its function's package and symbol.
struct Named {
    package: Option<&'static str>,
    name: Sexp,
    builtin: &'static Builtin,
}

fn named_rows() -> &'static [Named] {
    static ROWS: std::sync::OnceLock<Vec<Named>> = std::sync::OnceLock::new();
    let named = |builtin: &'static Builtin| {
        Some(Named {
            package: builtin.package(),
            name: r::symbol(builtin.own_name()).ok()?,
            builtin,
        })
    };
    ROWS.get_or_init(|| rows().filter_map(named).collect())
}

fn rows() -> impl Iterator<Item = &'static Builtin> {
    table::TABLE.iter().flat_map(|group| group.1)
}

/// Each function's group and name, and whether it has native code.
pub fn catalogue() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    table::TABLE.iter().flat_map(|&(group, rows)| {
        rows.iter()
            .map(move |row| (group, row.name, row.lower.is_some()))
    })
}

impl Builtin {
    /// Whether it stands for any of the routines that have no row of their own.
    pub fn is_routine(&self) -> bool {
        self.name.is_empty()
    }

    /// `None` for one of R's own.
    fn package(&self) -> Option<&'static str> {
        let (package, _) = self.name.split_once("::")?;
        Some(package).filter(|package| !package.is_empty())
    }

    fn own_name(&self) -> &'static str {
        self.package()
            .map_or(self.name, |package| &self.name[package.len() + 2..])
    }

    /// Where R's VM and R's function give different numbers, only the VM can stand in for native code.
    fn is_pure(&self) -> bool {
        self.is_pure && !maths::has_series(self.name)
    }

    fn may_lower(&self, generality: Generality) -> bool {
        generality
            < if self.is_pure() {
                Generality::Pure
            } else {
                Generality::Full
            }
    }

    fn parameter_names(&self) -> impl Iterator<Item = &'static str> {
        self.parameters
            .split_whitespace()
            .map(|parameter| parameter.split('=').next().unwrap_or(parameter))
    }
}
