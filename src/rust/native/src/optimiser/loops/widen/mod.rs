//! Runs a counted loop's passes in groups: side by side in vectors, or else one after another.
//!
//! The group loop goes ahead of the scalar one, which takes the passes left over. A group stores
//! nothing until all its guards have passed, so on any doubt the scalar loop takes over from the
//! group's first pass. Each pass does the same operations in the same order as before: sums of
//! floats are never regrouped. A loop around a sum is widened instead, with one sum in each lane.
//! Where the processor has wider vectors than Cranelift, a long run of passes goes to a kernel.

mod classify;
mod emit;
mod finish;
mod kernel;
mod overlap;
mod shares;
mod totals;
mod trace;

use super::shape::Forest;
use crate::ir::Function;
use crate::optimiser::promote_variables;

/// Says whether it widened any loop.
pub fn widen_loops(f: &mut Function, has_kernels: bool) -> bool {
    let forest = Forest::new(f);
    let mut changed = false;
    // Outer loops first, while the loops in them are as the forest has them.
    for shape in forest.shapes(f).iter().rev() {
        let Some(trace) = trace::Trace::new(f, &forest, shape) else {
            continue;
        };
        let rivals = overlap::rivals(f, &trace);
        let is_ordered = rivals.is_some();
        let kernel = (has_kernels && is_ordered).then(|| kernel::Call::new(f, &trace));
        let kernel = kernel.flatten();
        let plan = is_ordered.then(|| {
            let totals = kernel.is_none().then(|| classify::with_totals(f, &trace));
            totals
                .flatten()
                .or_else(|| classify::side_by_side(f, &trace, Vec::new()))
        });
        let plan = plan.flatten().or_else(|| classify::in_turn(f, &trace));
        if plan.is_some() || kernel.is_some() {
            let finish = finish::share_exit(f, &forest.cfg, &trace);
            let rivals = rivals.unwrap_or_default();
            emit::widen(f, &trace, &rivals, kernel, plan.as_ref(), finish);
            changed = true;
        }
    }
    promote_variables(f);
    changed
}
