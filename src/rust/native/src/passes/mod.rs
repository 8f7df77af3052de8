//! The optimiser.

mod copy;
mod inline;
mod simplify;
mod ssa;
mod thread;
mod tidy;

use cranelift_entity::SecondaryMap;

use crate::Module;
use crate::ir::{Function, FunctionId};
use simplify::simplify;
pub use ssa::promote_variables;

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
}

fn clean(f: &mut Function) {
    simplify(f);
    if thread::thread_jumps(f) {
        simplify(f);
    }
}
