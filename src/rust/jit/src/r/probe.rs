//! The questions that `R/self-test.R` asks about objects whose answers it knows. Each is answered
//! through R's layout, as native code would answer it.

use super::{Binding, Content, Sexp, ffi, finalizers, kind, layout, session, vm};

unsafe extern "C" {

    fn rbc_covariance(x: *const f64, y: *const f64, n: usize) -> f64;
    safe fn rbc_modulo(x: f64, y: f64) -> f64;
    safe fn rbc_quotient(x: f64, y: f64) -> f64;
}

/// Whether `specimen` is what `question` names. A question follows only the pointers that the
/// questions before it have vouched for.
pub fn probe(question: &str, specimen: Sexp) -> bool {
    let has = |bits| specimen.has(bits);
    let string = || specimen.items()[0];
    match question {
        "vectors" => is_laid_out_as_vector(specimen),
        "kinds" => specimen.items().iter().map(|item| item.kind()).eq(KINDS),
        "scalars" => has(layout::SCALAR),
        "objects" => has(layout::OBJECT),
        "S4 objects" => has(layout::S4),
        "ALTREP vectors" => has(layout::ALTREP),
        "growing vectors" => {
            (specimen.length() + 1..2 * specimen.length()).contains(&specimen.capacity())
        }
        "large vectors" => specimen.header() & layout::NODE_CLASS == layout::NODE_CLASS,
        "small vectors" => specimen
            .items()
            .iter()
            .map(|item| item.size_class())
            .eq(1..=5),
        "an unused bit of vectors" => !has(layout::STRETCHED),
        "weak references" => finalizers::are_chained(),
        "ASCII strings" => string().is_ascii(),
        "UTF-8 strings" => string().header() & layout::ENCODING == layout::UTF8,
        "encodings" => string().has(layout::ENCODING),
        "cells" => is_made_of(specimen.items(), |x| [x.car(), x.cdr(), x.tag()]),
        "closures" => is_made_of(specimen.items(), |x| {
            [x.formals(), x.body(), x.environment()]
        }),
        "symbols" => matches!(*specimen.items(), [symbol, name, value]
            if [symbol.print_name(), symbol.cdr()] == [name.items()[0], value]),
        "attributes" => !specimen.names().is_null(),
        "bytecode" => specimen.expression().kind() == kind::CALL,
        "reference counts" => counts_references(specimen),
        "elements of ..." => has(layout::DOT),
        "the cache of base functions" => has(layout::FOUND_IN_BASE),
        "debug()" => has(layout::DEBUG),
        "debugonce()" => has(layout::DEBUG_ONCE),
        "trace()" => has(layout::TRACE),
        "locked environments" => has(layout::LOCKED),
        "contexts" => session().is_innermost_call(specimen.items()),
        "on.exit()" => session().has_exit_code(),
        "the VM's stack" => vm::has_on_top(specimen),
        "for loops" => vm::skips_in_loop(specimen),
        "open calls" => vm::is_open_call_of(specimen),
        "the generator's state" => super::generator::shares_state(),
        "arithmetic" => computes_as_r(specimen.items()),
        _ => match *specimen.items() {
            [environment, name] => super::find(name, environment)
                .is_some_and(|(binding, _)| probe_binding(question, binding)),
            _ => false,
        },
    }
}

#[rustfmt::skip]
const KINDS: [u32; 17] = {
    use kind::*;
    [
        NULL, SYMBOL, PAIRLIST, CLOSURE, ENVIRONMENT, CALL, SPECIAL, BUILTIN, LOGICAL, INTEGER, DOUBLE,
        COMPLEX, STRING, LIST, BYTECODE, POINTER, RAW,
    ]
};

fn probe_binding(question: &str, binding: Binding) -> bool {
    let has = |bits| binding.cell().has(bits);
    match question {
        "environments" => matches!(binding.content(), Content::Value(_)),
        "unboxed doubles" => binding.content() == Content::Unboxed(kind::DOUBLE, 2.5f64.to_bits()),
        "unboxed integers" => binding.content() == Content::Unboxed(kind::INTEGER, -2i64 as u64),
        "promises" => matches!(binding.content(), Content::Unforced(_)),
        "promises being forced" => binding.promise().is_some_and(|p| p.has(layout::SEEN)),
        "missing arguments" => binding.is_missing(),
        "..." => binding.dots().is_some_and(|dots| dots.count() == 2),
        "locked bindings" => has(layout::LOCKED),
        "active bindings" => has(layout::ACTIVE),
        "assignments under way" => has(layout::ASSIGNMENT_PENDING),
        _ => false,
    }
}

/// R's own accessors are the oracle for a list.
fn is_laid_out_as_vector(list: Sexp) -> bool {
    // SAFETY: Both take any vector, and neither allocates nor jumps.
    let (length, data) = unsafe { (ffi::Rf_xlength(list), ffi::DATAPTR_OR_NULL(list)) };
    size_of::<usize>() == 8
        && list.kind() == kind::LIST
        && !list.has(layout::ALTREP)
        && list.stored_length() as isize == length
        && list.data() == data
}

/// Whether the first of `items` has the others as its parts.
fn is_made_of(items: &[Sexp], parts: impl Fn(Sexp) -> [Sexp; 3]) -> bool {
    items[1..] == parts(items[0])
}

/// The list's first element is moved out and back.
fn counts_references(list: Sexp) -> bool {
    let element = list.items()[0];
    let before = element.references();
    list.set_item(0, Sexp::null());
    let without = element.references();
    list.set_item(0, element);
    without + 1 == before && element.references() == before
}

/// Whether our C has the long double that R's has, and fuses the same multiplications. The last of
/// `items` is R's results.
fn computes_as_r(items: &[Sexp]) -> bool {
    let [terms, x, y, division, results] = [0, 1, 2, 3, 4].map(|at| items[at].slice::<f64>());
    // SAFETY: Each vector has at least as many elements as are read.
    let moments = unsafe {
        [
            ffi::rbc_mean(terms.as_ptr(), terms.len()),
            rbc_covariance(x.as_ptr(), y.as_ptr(), x.len().min(y.len())),
        ]
    };
    let divided = [rbc_modulo, rbc_quotient].map(|divide| divide(division[0], division[1]));
    [moments, divided].as_flattened() == results
}
