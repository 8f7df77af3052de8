//! Finds the loops whose passes can run on threads, and writes the code that [`crate::threads`] runs.
//!
//! ```text
//! loop ─outline─> its hot path ─┬─> worker: the independent part of some passes
//!   │                           └─> replay: the rest, in order, from the worker's tape
//!   └─gate─> the same loop, which can be made to stop at any pass
//! ```
//!
//! A worker has no cold paths: where the loop would take one, the worker fails.

mod arrays;
mod carried;
mod counted;
mod gate;
mod ordered;
mod outline;
mod sandbox;

use std::sync::Arc;

use cranelift_entity::SecondaryMap;

use super::loops::Forest;
use crate::analysis::Cfg;
use crate::ir::{Function, FunctionId, Op};
use crate::threads::plan::{Effects, Merge, Plan};
use crate::threads::site::Site;
use crate::threads::{Host, Obstacle, Parallelism};
use crate::{Module, backend};
use counted::Counted;
pub use outline::Outline;

/// How many operations may be outlined for one module, since each costs time to compile.
const BUDGET: usize = 12_000;

/// An obstacle may name the field of the context by which the user would know a value.
type Verdict<T> = Result<T, Obstacle<i32>>;

/// Code has the addresses of these.
pub type Sites = Vec<Box<Site>>;

pub fn add_gates(module: &mut Module, entries: &[FunctionId], host: &Arc<dyn Host>) -> Sites {
    let (mut sites, mut budget, mut gates) = (Sites::default(), BUDGET, Vec::new());
    for id in module.callees_first(entries) {
        let f = &mut module.functions[id];
        if !Cfg::new(f).has_cycles() {
            continue;
        }
        let forest = Forest::new(f);
        let f = &module.functions[id];
        let stored = outline::stored(f, &forest, &**host);
        for shape in forest.shapes(f).iter().rev() {
            let label = counted::label(f, &forest, shape);
            let candidate = Counted::new(f, &forest, shape, &**host).and_then(|counted| {
                let (outline, inputs) =
                    Outline::new(module, id, &forest, &counted, &stored, &**host, &mut budget)?;
                design(outline.clone(), &**host, true)?;
                Ok((counted, outline, inputs))
            });
            match candidate {
                Ok((counted, outline, inputs)) => {
                    gates.push((id, counted, inputs));
                    sites.push(Box::new(Site::new(label, outline, host.clone())));
                }
                Err(obstacle) => host.report(Parallelism {
                    label,
                    obstacle: Some(obstacle.named(&**host)),
                    ..Parallelism::default()
                }),
            }
        }
    }
    for ((id, counted, inputs), site) in gates.iter().zip(&sites) {
        gate::add_gate(&mut module.functions[*id], counted, inputs, site);
    }
    sites
}

/// Drops what front ends write only for this phase.
pub fn drop_notes(f: &mut Function) {
    let mut has_cooled = false;
    for data in f.blocks.values_mut() {
        let is_seldom = (data.body.iter()).any(|&value| f.nodes[value].op == Op::Seldom);
        (data.cold, has_cooled) = (data.cold || is_seldom, has_cooled || is_seldom);
        (data.body).retain(|&value| {
            !matches!(f.nodes[value].op, Op::Extent(_) | Op::Label(_) | Op::Seldom)
        });
    }
    if has_cooled {
        super::tidy::spread_cold(f);
    }
}

/// Without `may_own`, no array is written in place.
pub fn compile_worker(outline: &Outline, host: &dyn Host, may_own: bool) -> Verdict<Plan> {
    let (mut outline, replay, effects) = design(outline.clone(), host, may_own)?;
    let worker = outline.callees.functions.push(outline.f);
    let mut module = outline.callees;
    let replay = replay.map(|replay| module.functions.push(replay));
    let entries: Vec<_> = [worker].into_iter().chain(replay).collect();
    let code = backend::compile(&module, &entries, |id, f| {
        super::promote_variables(f);
        super::clean(f);
        crate::module::optimise(id, f);
    });
    let code = code.map_err(|_| Obstacle::TooLarge)?;
    Ok(Plan {
        entry: code.entry(worker),
        replay: replay.map(|replay| code.entry(replay)),
        code,
        effects,
    })
}

/// Makes a worker of an outline, and a replay if it needs one.
fn design(
    mut outline: Outline,
    host: &dyn Host,
    may_own: bool,
) -> Verdict<(Outline, Option<Function>, Effects)> {
    let mut seeds = SecondaryMap::new();
    let mut carried = carried::classify(&outline, host, &mut seeds)?;
    // A plain search is too quick to share, and a gate would hide the range of what it has found.
    let is_search =
        |item: &carried::Item| item.param.is_some() && item.carried.merge == Merge::Steady;
    if outline.is_light() && !host.is_eager() && carried.iter().any(is_search) {
        return Err(Obstacle::NoGain);
    }
    let mut arrays = arrays::survey(&outline, host, may_own, &mut seeds)?;
    let (taint, read) = ordered::spread(&outline, host, seeds, &mut carried, &mut arrays)?;
    let mut effects = carried::record(&mut outline, &carried)?;
    let replay = ordered::split(&mut outline, &taint, &carried, &mut effects);
    sandbox::confine(&mut outline, host, &arrays, &read, &mut effects)?;
    Ok((outline, replay, effects))
}
