//! The optimiser: which passes run, and in what order.

mod branches;
mod copy;
mod inline;
mod loops;
mod lower;
mod ranges;
mod simplify;
mod sink;
mod ssa;
mod thread;
mod tidy;

use cranelift_entity::SecondaryMap;

use crate::Module;
use crate::analysis::Cfg;
use crate::ir::{Function, FunctionId};
use simplify::simplify;
pub use ssa::promote_variables;

/// How deep a nest of choices can be and still become straight code.
const CHOICE_DEPTH: usize = 3;

pub fn optimise(module: &mut Module, entries: &[FunctionId]) {
    let mut callees = SecondaryMap::new();
    let order = module.callees_first(entries);
    for &id in &order {
        let f = &mut module.functions[id];
        promote_variables(f);
        tidy::spread_cold(f);
        clean(f);
        if inline::loop_tail_calls(f, id) | inline::inline_calls(f, &callees) {
            clean(f);
        }
        if inline::unfold_recursion(f, id) {
            clean(f);
        } else if Some(&id) != order.last() {
            callees[id] = inline::Callee::new(f);
        }
    }
    for id in module.callees_first(entries) {
        optimise_function(&mut module.functions[id]);
    }
}

fn optimise_function(f: &mut Function) {
    branches::split_guards(f);
    drop_checks(f);
    let levels = loops::loops_by_height(f);
    if !levels[0].is_empty() {
        loops::hoist_invariants(f);
        for headers in levels.iter().filter(|headers| !headers.is_empty()) {
            if loops::version_loops(f, headers) {
                simplify(f);
                drop_checks(f);
                loops::hoist_invariants(f);
                simplify(f);
                loops::count_loops(f);
                simplify(f);
                straighten(f);
                loops::hoist_invariants(f);
                loops::defer_stores(f);
            }
        }
        drop_checks(f);
        if loops::widen_loops(f) {
            simplify(f);
        }
        loops::hoist_invariants(f);
    }
    lower::lower_arithmetic(f);
    sink::sink_to_exits(f);
    tidy::tidy(f, &Cfg::new(f));
}

fn clean(f: &mut Function) {
    simplify(f);
    if thread::thread_jumps(f) {
        simplify(f);
    }
}

fn drop_checks(f: &mut Function) {
    ranges::apply_ranges(f);
    clean(f);
    straighten(f);
}

fn straighten(f: &mut Function) {
    for _ in 0..CHOICE_DEPTH {
        if !branches::convert_choices(f) {
            break;
        }
        simplify(f);
    }
}
