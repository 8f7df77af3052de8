//! Chooses between branches and straight code: small choices become selects, and a guard of
//! several conditions becomes several guards.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::{AliasSet, BinaryOp, Block, Edge, Exit, Function, Op, UnaryOp, Value};

/// The most work, in rough cycles, that is done needlessly to save one branch.
const SPECULATION_BUDGET: u32 = 12;

/// A select waits for its condition, where a branch guesses. That loses once the condition is more
/// float operations than this from a value that may go round a loop.
const LONGEST_CHAIN: u32 = 3;

/// How many operations are looked through for the place of the best element so far.
const SEARCH_DEPTH: u32 = 7;

/// One way from a branch to the join below it.
struct Arm {
    body: Vec<Value>,
    onward: Edge,
}

/// Says whether it changed anything. What it leaves may hold more to convert. `safe` holds the loads
/// and stores whose addresses are good whichever way their branch goes.
pub fn convert_choices(f: &mut Function, safe: &FxHashSet<Value>) -> bool {
    let cfg = Cfg::new(f);
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        if let (Exit::Branch(condition), false) = (&f.blocks[block].exit, f.blocks[block].cold) {
            changed |= convert(f, &cfg, block, *condition, safe).is_some();
        }
    }
    changed
}

fn convert(
    f: &mut Function,
    cfg: &Cfg,
    block: Block,
    condition: Value,
    safe: &FxHashSet<Value>,
) -> Option<()> {
    if f.successors(block).any(|to| f.blocks[to].cold)
        || float_chain(f, condition, 2 * LONGEST_CHAIN) > Some(LONGEST_CHAIN)
    {
        return None;
    }
    let [mut yes, mut no] = [0, 1].map(|edge| arm(f, cfg, &f.blocks[block].edges[edge]));
    let join = Some(yes.onward.to).filter(|&join| join == no.onward.to)?;
    // Stores move to the end, past any load.
    let loads_after_storing = |arm: &Arm| {
        let mut from_store = arm.body.iter().skip_while(|&&value| {
            !matches!(f.nodes[value].op, Op::Store(AliasSet::Elements(_), _))
        });
        from_store.any(|&value| matches!(f.nodes[value].op, Op::Load(..)))
    };
    if loads_after_storing(&yes) || loads_after_storing(&no) {
        return None;
    }
    let is_best_so_far = |(&a, &z): (&Value, &Value)| {
        let steers = |kept, new| {
            f.nodes[kept].op == Op::Param
                && depends_on(f, condition, kept, true, SEARCH_DEPTH)
                && !depends_on(f, new, kept, false, SEARCH_DEPTH)
        };
        a != z && (steers(a, z) || steers(z, a))
    };
    // In `if (x[i] < x[best]) best <- i`, a select would make each pass wait for a load.
    if yes
        .onward
        .args
        .iter()
        .zip(&no.onward.args)
        .any(is_best_so_far)
    {
        return None;
    }
    let shared_store = take_shared_store(f, &mut yes, &mut no);
    let passed = || yes.onward.args.iter().zip(&no.onward.args);
    let selects = passed().filter(|(a, b)| a != b).count() as u32;
    let work: Option<u32> = yes
        .body
        .iter()
        .chain(&no.body)
        .map(|&value| cost(f, value, safe))
        .sum();
    work.filter(|work| work + selects <= SPECULATION_BUDGET)?;

    Builder::insert(f, block, |b| {
        let mut stores = Vec::new();
        for (arm, is_yes) in [(&yes, true), (&no, false)] {
            for &value in &arm.body {
                match b.function.nodes[value].op {
                    Op::Store(..) => stores.push((value, is_yes)),
                    _ => b.keep(value),
                }
            }
        }
        // The arm that is not taken stores what was there already.
        for (store, is_yes) in stores {
            let (Op::Store(alias_set, offset), &[address, new]) = b.function.nodes[store].parts()
            else {
                continue;
            };
            let old = b.load(b.type_of(new), alias_set, address, offset);
            let chosen = if is_yes {
                b.select(condition, new, old)
            } else {
                b.select(condition, old, new)
            };
            b.store(alias_set, address, offset, chosen);
        }
        if let Some([first, second]) = shared_store {
            let stored = [first, second].map(|store| b.function.nodes[store].args[1]);
            b.function.nodes[first].args[1] = b.select(condition, stored[0], stored[1]);
            b.keep(first);
        }
        let args = passed()
            .map(|(&a, &z)| if a == z { a } else { b.select(condition, a, z) })
            .collect();
        b.function.end(block, Exit::Jump, [Edge { to: join, args }]);
    });
    Some(())
}

/// The most float operations between a float parameter and `value`, counting up to `reach`.
fn float_chain(f: &Function, value: Value, reach: u32) -> Option<u32> {
    let node = &f.nodes[value];
    if node.op == Op::Param {
        return node.ty.is_float().then_some(0);
    }
    let floats = node
        .args
        .iter()
        .filter(|&&arg| reach > 0 && f.ty(arg).is_float());
    floats
        .filter_map(|&arg| float_chain(f, arg, reach - 1))
        .max()
        .map(|length| length + 1)
}

/// Whether `value` is worked out from `source` within one pass, and if `needs_load` through an address.
fn depends_on(f: &Function, value: Value, source: Value, needs_load: bool, depth: u32) -> bool {
    let node = &f.nodes[value];
    let needs_load = needs_load && !matches!(node.op, Op::Load(..));
    let through = |&arg: &Value| depends_on(f, arg, source, needs_load, depth - 1);
    value == source && !needs_load || depth > 0 && node.args.iter().any(through)
}

fn arm(f: &Function, cfg: &Cfg, edge: &Edge) -> Arm {
    let next = &f.blocks[edge.to];
    if next.exit == Exit::Jump && next.params.is_empty() && cfg.only_predecessor(edge.to).is_some()
    {
        return Arm {
            body: next.body.clone(),
            onward: next.edges[0].clone(),
        };
    }
    Arm {
        body: Vec::new(),
        onward: edge.clone(),
    }
}

/// Takes out the stores that end both arms, if they are to the same place.
fn take_shared_store(f: &Function, yes: &mut Arm, no: &mut Arm) -> Option<[Value; 2]> {
    let stores = [*yes.body.last()?, *no.body.last()?];
    let [a, b] = stores.map(|store| &f.nodes[store]);
    if !matches!(a.op, Op::Store(..)) || a.op != b.op {
        return None;
    }
    (f.ty(a.args[1]) == f.ty(b.args[1]) && are_alike(f, a.args[0], b.args[0], 3)).then_some(())?;
    yes.body.pop();
    no.body.pop();
    Some(stores)
}

/// Whether two values are worked out in the same way.
fn are_alike(f: &Function, a: Value, b: Value, depth: u32) -> bool {
    let (x, y) = (&f.nodes[a], &f.nodes[b]);
    let has_alike_args = || {
        x.args
            .iter()
            .zip(&y.args)
            .all(|(&a, &b)| are_alike(f, a, b, depth - 1))
    };
    a == b || depth > 0 && x.op.is_pure() && (x.op, x.ty) == (y.op, y.ty) && has_alike_args()
}

/// Rough cycles to run `value` whichever way the branch goes; `None` if it may not be.
fn cost(f: &Function, value: Value, safe: &FxHashSet<Value>) -> Option<u32> {
    let node = &f.nodes[value];
    match node.op {
        Op::Store(AliasSet::Fields(_), _) => Some(3),
        Op::Store(..) if safe.contains(&value) => Some(3),
        Op::Load(..) if safe.contains(&value) => Some(1),
        _ if !f.is_speculable(value) => None,
        Op::Call(_) => None,
        Op::Binary(BinaryOp::Div) | Op::Unary(UnaryOp::Sqrt) if node.ty.is_float() => Some(8),
        Op::Binary(op) if op.divides() => f
            .constant(node.args[1])
            .map(|k| if k.count_ones() == 1 { 2 } else { 5 }),
        _ => Some(1),
    }
}

/// Splits each guard on `a & b` or `a | b` in two, so that either part can be dropped alone.
pub fn split_guards(f: &mut Function) {
    let mut pending = Cfg::order_of(f);
    while let Some(block) = pending.pop() {
        let Exit::Branch(condition) = f.blocks[block].exit else {
            continue;
        };
        let mut edges: SmallVec<[Edge; 2]> = f.blocks[block].edges.clone();
        let (mut op, mut args) = f.nodes[condition].parts();
        while let (Op::Unary(UnaryOp::Not), &[opposite]) = (op, args) {
            edges.swap(0, 1);
            (op, args) = f.nodes[opposite].parts();
        }
        // The edge that either part alone can choose.
        let (shared, &[first, second]) = (usize::from(op == Op::Binary(BinaryOp::And)), args)
        else {
            continue;
        };
        let is_guard = f.blocks[edges[shared].to].cold && !f.blocks[block].cold;
        if is_guard && matches!(op, Op::Binary(BinaryOp::And | BinaryOp::Or)) {
            let rest = f.add_block(false);
            f.end(rest, Exit::Branch(second), edges.clone());
            edges[1 - shared] = rest.into();
            f.end(block, Exit::Branch(first), edges);
            pending.extend([block, rest]);
        }
    }
}
