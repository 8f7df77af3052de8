//! Keeps in a register what one pass of a counted loop stores and the next loads, as in
//! `x[i] <- f(x[i - 1])`. A trip through memory would lengthen the chain that such a loop waits on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Forest, Shape};
use crate::Builder;
use crate::analysis::Footprint;
use crate::ir::{AliasSet, Block, Condition, Function, Op, Type, Value, Variable};
use crate::optimiser::polynomial::{Expansion, Polynomial, Term};
use crate::optimiser::promote_variables;

/// A loop with more loads and stores than this has other things to wait for.
const MOST_ACCESSES: usize = 24;

/// A load or a store of an element.
struct Access {
    value: Value,
    block: Block,
    alias_set: AliasSet,
    ty: Type,
    is_store: bool,
    /// Its address in the first pass and what each pass adds, if it moves steadily.
    course: Option<[Polynomial; 2]>,
}

/// `safe` holds the loads whose addresses are good in every pass. Says whether it changed anything.
pub fn carry_recurrences(f: &mut Function, safe: &FxHashSet<Value>) -> bool {
    let forest = Forest::new(f);
    let mut plans = Vec::new();
    for shape in forest.shapes(f) {
        let is_plain = forest.loops[shape.id].height == 0
            && !Footprint::written_by(f, shape.blocks.iter().copied()).is_everything();
        if let Some(counted) = forest.counted(f, &shape).filter(|_| is_plain) {
            plans.push((accesses(f, &forest, &shape, counted.counter), shape));
        }
    }
    let (mut carried, mut blocks) = (FxHashMap::default(), Vec::new());
    for (accesses, shape) in plans.iter().filter(|plan| plan.0.len() <= MOST_ACCESSES) {
        let is_safe_load = |(_, load): &(_, &Access)| !load.is_store && safe.contains(&load.value);
        for (index, load) in accesses.iter().enumerate().filter(is_safe_load) {
            let is_source =
                |store: &&Access| forest.always_runs(shape, store.block) && feeds(store, load);
            if let Some(store) = accesses[index..].iter().find(is_source)
                && let Some(distances) = distances_to_rivals(accesses, store)
            {
                carried.insert(load.value, carry(f, shape, load, store, &distances));
                blocks.extend((!blocks.contains(&load.block)).then_some(load.block));
            }
        }
    }
    for &block in &blocks {
        let body = std::mem::take(&mut f.blocks[block].body);
        Builder::insert(f, block, |b| {
            for value in body {
                if let Some(&(variable, is_intact)) = carried.get(&value) {
                    replace_load(b, value, variable, is_intact);
                }
                b.keep(value);
            }
        });
    }
    if !blocks.is_empty() {
        promote_variables(f);
    }
    !blocks.is_empty()
}

/// In the order in which a pass makes them.
fn accesses(f: &Function, forest: &Forest, shape: &Shape, counter: Value) -> Vec<Access> {
    let counter = Term {
        factors: [counter][..].into(),
        scale: 1,
    };
    let is_fixed = |term: &Term| term.factors.iter().all(|&x| forest.is_invariant(shape, x));
    let mut found = Vec::new();
    for &block in &shape.blocks {
        for &value in &f.blocks[block].body {
            let (
                Op::Load(alias_set @ AliasSet::Elements(_), offset)
                | Op::Store(alias_set @ AliasSet::Elements(_), offset),
                args,
            ) = f.nodes[value].parts()
            else {
                continue;
            };
            let address = Expansion::exact(f, args[0]).plus(&Polynomial::constant(offset.into()));
            let (start, step) = (address.part(is_fixed), address.quotient(&counter));
            let is_steady =
                step.0.iter().all(is_fixed) && start.0.len() + step.0.len() == address.0.len();
            found.push(Access {
                value,
                block,
                alias_set,
                ty: f.ty(*args.get(1).unwrap_or(&value)),
                is_store: args.len() > 1,
                course: is_steady.then_some([start, step]),
            });
        }
    }
    found
}

/// Whether the load is from where the store has gone in the pass before.
fn feeds(store: &Access, load: &Access) -> bool {
    let (Some([written, step]), Some([read, own_step])) = (&store.course, &load.course) else {
        return false;
    };
    store.is_store
        && (store.alias_set, store.ty) == (load.alias_set, load.ty)
        && step == own_step
        && read.plus(step) == *written
}

/// How far from a store's element each other store goes, in the same pass and in the next. `None` if
/// that is not the same for all passes, or if one is sure to go there too.
fn distances_to_rivals(accesses: &[Access], store: &Access) -> Option<Vec<Polynomial>> {
    let ([start, step], mut distances) = (store.course.as_ref()?, Vec::new());
    let is_rival = |other: &&Access| {
        other.is_store && other.alias_set == store.alias_set && other.value != store.value
    };
    for other in accesses.iter().filter(is_rival) {
        let is_alike = |course: &&[Polynomial; 2]| course[1] == *step && other.ty == store.ty;
        let distance = other.course.as_ref().filter(is_alike)?[0].minus(start);
        distances.extend([distance.plus(step), distance]);
    }
    let overlaps = |distance: i64| distance.unsigned_abs() < store.ty.bytes().into();
    let mut known = distances.iter().filter_map(Polynomial::as_constant);
    (!known.any(overlaps)).then_some(distances)
}

/// Gives a variable that has the load's value, and the condition under which it does.
fn carry(
    f: &mut Function,
    shape: &Shape,
    load: &Access,
    store: &Access,
    distances: &[Polynomial],
) -> (Variable, Value) {
    let (carried, bytes) = (f.variables.push(load.ty), i64::from(load.ty.bytes()));
    let set = f.add_node(
        Op::Set(carried),
        Type::Void,
        &[f.nodes[store.value].args[1]],
    );
    let body = &mut f.blocks[store.block].body;
    let at = body.iter().position(|&value| value == store.value);
    body.insert(at.expect("it is there"), set);
    Builder::insert(f, shape.preheader, |b| {
        let address = load.course.as_ref().expect("it moves steadily")[0].emit(b);
        let first = b.load(load.ty, load.alias_set, address, 0);
        b.set(carried, first);
        let mut is_intact = b.bool(true);
        for distance in distances {
            let shifted = distance.plus(&Polynomial::constant(bytes - 1)).emit(b);
            let last = b.i64(2 * bytes - 2);
            let is_apart = b.compare(Condition::Below, last, shifted);
            is_intact = b.and(is_intact, is_apart);
        }
        (carried, is_intact)
    })
}

fn replace_load(b: &mut Builder, load: Value, carried: Variable, is_intact: Value) {
    let (node, disturbed) = (b.function.nodes[load].clone(), b.cold_block());
    b.guard(is_intact, disturbed);
    let after = b.current();
    b.switch_to(disturbed);
    let loaded = b.emit(node.op, node.ty, &node.args);
    b.set(carried, loaded);
    b.jump(after);
    b.switch_to(after);
    let value = b.get(carried);
    b.function.make_copy_of(load, value);
}
