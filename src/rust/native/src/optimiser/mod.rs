//! The optimiser: which phases run, and in what order.

mod branches;
mod comparisons;
mod copy;
mod fan_in;
mod inline;
mod loops;
mod lower;
pub mod parallel;
mod polynomial;
mod ranges;
mod simplify;
mod sink;
mod ssa;
mod thread;
mod tidy;
mod wagers;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Cfg;
use crate::ir::{Function, FunctionId, Value};
use crate::{Module, jobs};
pub use copy::compacted;
use loops::Versioned;
use simplify::simplify;
pub use ssa::promote_variables;
pub use wagers::is_whole_constant;

/// How deep a nest of choices can be and still become straight code.
const CHOICE_DEPTH: usize = 3;
/// How many short loops, one inside another, can be written out.
const UNROLLING_DEPTH: usize = 2;
/// In a function with more operations than this, loops are compiled as they stand.
const LARGEST_WITH_FAST_LOOPS: usize = 20_000;

/// Puts the functions in SSA form, and inlines what is worth it.
pub fn inline(module: &mut Module, entries: &[FunctionId]) {
    let mut callees = SecondaryMap::new();
    let order = module.callees_first(entries);
    let called: FxHashSet<_> = order.iter().copied().collect();
    let functions = module.functions.iter_mut();
    let doubled = jobs::map(
        functions.filter(|(id, _)| called.contains(id)),
        // This is about a quarter of the work of compiling.
        |(_, f)| f.nodes.len() / 4,
        || (),
        |(), (id, f)| {
            promote_variables(f);
            tidy::spread_cold(f);
            let doubled = wagers::settle_wagers(f, Some(id).filter(|id| !entries.contains(id)));
            clean(f);
            (id, doubled)
        },
    );
    let doubled: FxHashMap<_, _> = doubled.into_iter().collect();
    for &id in &order {
        let mut f = std::mem::take(&mut module.functions[id]);
        wagers::pass_integers(&mut f, |callee| &doubled[&callee]);
        if inline::loop_tail_calls(&mut f, id)
            | inline::inline_calls(&mut f, &module.functions, &callees)
        {
            clean(&mut f);
        }
        let base = inline::base_cases(&f, id);
        let is_unfolded = inline::unfold_recursion(&mut f, id);
        if let Some(base) = &base {
            inline::try_base_cases(&mut f, id, base);
        }
        let is_folded = inline::finish_unfolding(&mut f);
        if is_unfolded || is_folded || base.is_some() {
            clean(&mut f);
        }
        if !is_unfolded && base.is_none() && Some(&id) != order.last() {
            callees[id] = inline::Callee::new(&f);
        }
        module.functions[id] = f;
    }
}

/// All that follows inlining, which needs no other function. `has_kernels` says whether the processor
/// can run them.
pub fn optimise(id: FunctionId, f: &mut Function, has_kernels: bool) {
    parallel::drop_notes(f);
    branches::split_guards(f);
    drop_checks(f);
    let is_recursive = f.calls(&Cfg::order_of(f)).any(|(_, callee)| callee == id);
    // The first round has shown which arguments are whole, and this one follows their ranges.
    if is_recursive {
        drop_checks(f);
    }
    let cfg = Cfg::new(f);
    if cfg.has_cycles() && f.size(&cfg.order) <= LARGEST_WITH_FAST_LOOPS {
        optimise_loops(f, has_kernels);
    }
    lower::lower_arithmetic(f);
    sink::sink_to_exits(f, is_recursive);
    tidy(f);
    comparisons::postpone_nan_guards(f);
    fan_in::limit_fan_in(f);
}

fn optimise_loops(f: &mut Function, has_kernels: bool) {
    for _ in 0..UNROLLING_DEPTH {
        if !loops::unroll_short_loops(f) {
            break;
        }
        simplify(f);
        drop_checks(f);
    }
    loops::hoist_invariants(f);
    for headers in loops::loops_to_version(f)
        .iter()
        .filter(|headers| !headers.is_empty())
    {
        match loops::version_loops(f, headers) {
            Versioned::Nothing => continue,
            Versioned::Plain => tidy(f),
            Versioned::Clearer => {
                simplify(f);
                drop_checks(f);
                loops::hoist_invariants(f);
                tidy(f);
            }
        }
        loops::split_loops(f);
        let safe_accesses = loops::count_loops(f);
        simplify(f);
        straighten(f, &safe_accesses);
        loops::hoist_invariants(f);
        if loops::carry_recurrences(f, &safe_accesses) {
            simplify(f);
        }
        loops::defer_stores(f);
    }
    drop_checks(f);
    if loops::widen_loops(f, has_kernels) {
        simplify(f);
        loops::hoist_invariants(f);
    }
}

fn tidy(f: &mut Function) {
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
    straighten(f, &FxHashSet::default());
}

fn straighten(f: &mut Function, safe_accesses: &FxHashSet<Value>) {
    for _ in 0..CHOICE_DEPTH {
        if !branches::convert_choices(f, safe_accesses) {
            break;
        }
        simplify(f);
    }
}
