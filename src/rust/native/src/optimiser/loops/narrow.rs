//! Bets that the doubles which a loop counts or indexes with are whole and of modest size.
//!
//! It only adds the guards. Range analysis then sees whole numbers, and makes them integers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::{Forest, Shape};
use crate::Builder;
use crate::ir::BinaryOp::{Add, Max, Min, Mul, Sub};
use crate::ir::{AliasSet, Block, Exit, Function, Op, Type, UnaryOp, Value, Values};
use crate::optimiser::wagers::{is_whole_constant, narrow};

/// An index made of more values than this is left alone.
const LARGEST_INDEX: usize = 48;

/// What one loop bets on.
#[derive(Default)]
pub struct Narrowing {
    /// Positions among the header's parameters.
    parameters: Vec<usize>,
    invariants: Vec<Value>,
}

impl Narrowing {
    pub fn new(f: &mut Function, forest: &Forest, shape: &Shape, hot: &[Block]) -> Self {
        let mut sources = Vec::new();
        for root in roots(f, forest, shape, hot) {
            sources.extend(whole_if(f, forest, shape, hot, root).unwrap_or_default());
        }
        sources.sort_unstable();
        sources.dedup();
        let params = &f.blocks[shape.header].params;
        let parameters = (0..params.len())
            .filter(|&index| sources.contains(&params[index]))
            .collect();
        // The loop gets copies of its own, since another loop that defines one may be copied too.
        let fixed = sources
            .into_iter()
            .filter(|&source| forest.is_invariant(shape, source));
        let copies: Vec<_> = fixed
            .map(|source| {
                (
                    source,
                    f.append(shape.preheader, Op::Copy, f.ty(source), &[source]),
                )
            })
            .collect();
        replace(f, hot.iter().copied(), &copies);
        Self {
            parameters,
            invariants: copies.into_iter().map(|(_, copy)| copy).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.parameters.is_empty() && self.invariants.is_empty()
    }

    pub fn narrow_invariants(
        &self,
        b: &mut Builder,
        users: impl Iterator<Item = Block>,
        refused: Block,
    ) {
        let narrowed: Vec<_> = self
            .invariants
            .iter()
            .map(|&value| (value, narrow(b, value, refused)))
            .collect();
        replace(&mut b.function, users, &narrowed);
    }

    pub fn narrow_arguments(&self, b: &mut Builder, mut args: Values, refused: Block) -> Values {
        self.parameters
            .iter()
            .for_each(|&index| args[index] = narrow(b, args[index], refused));
        args
    }
}

fn replace(f: &mut Function, blocks: impl Iterator<Item = Block>, pairs: &[(Value, Value)]) {
    let replacements: FxHashMap<_, _> = pairs.iter().copied().collect();
    blocks.for_each(|block| {
        f.rewrite_uses(block, |used| {
            replacements.get(&used).copied().unwrap_or(used)
        })
    });
}

/// The doubles that become indices, and the counters that the loop tests.
fn roots(f: &Function, forest: &Forest, shape: &Shape, hot: &[Block]) -> Vec<Value> {
    let is_address = |&value: &Value| {
        matches!(
            f.nodes[value].op,
            Op::Load(AliasSet::Elements(_), _) | Op::Store(AliasSet::Elements(_), _)
        )
    };
    let accesses = hot
        .iter()
        .flat_map(|&block| &f.blocks[block].body)
        .filter(|value| is_address(value));
    let mut pending: Vec<_> = accesses.map(|&access| f.nodes[access].args[0]).collect();
    let (mut seen, mut roots) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if f.ty(value) == Type::F64 {
            roots.push(value);
        } else if f.nodes[value].op.is_pure()
            && !forest.is_invariant(shape, value)
            && seen.insert(value)
        {
            pending.extend(
                f.nodes[value]
                    .args
                    .iter()
                    .filter(|&&arg| f.ty(arg) != Type::Bool),
            );
        }
    }

    let tests = hot.iter().filter_map(|&block| match f.blocks[block].exit {
        Exit::Branch(test) => forest
            .staying_edge(f, shape, block)
            .map(|_| &f.nodes[test].args),
        _ => None,
    });
    let tested: FxHashSet<Value> = tests.flatten().copied().collect();
    for (param, first, next) in shape.parameters(f) {
        let is_tested = tested.contains(&param) || tested.contains(&next);
        let may_start_whole = f.constant(first).is_none() || is_whole_constant(f, first);
        if is_tested && may_start_whole && steps_by_one(f, forest, hot, param, next) {
            roots.push(param);
        }
    }
    roots
}

/// Whether `next`, along the hot path, is the double `param` plus or minus 1.
fn steps_by_one(f: &Function, forest: &Forest, hot: &[Block], param: Value, next: Value) -> bool {
    // A cold path that rejoins gives a value a parameter, with one hot argument.
    let along_hot_path = |value: &Value| {
        let home = forest.homes[*value];
        let index = f.blocks[home]
            .params
            .iter()
            .position(|param| param == value)?;
        let mut edges = forest
            .cfg
            .predecessors(home)
            .filter(|(from, _)| hot.contains(from));
        let (from, edge) = edges
            .next()
            .filter(|_| home != hot[0] && edges.next().is_none())?;
        Some(f.blocks[from].edges[edge].args[index])
    };
    let source = |value| {
        std::iter::successors(Some(value), along_hot_path)
            .take(LARGEST_INDEX)
            .last()
    };
    let step = |op| f.with_constant(source(next)?, op);
    let is_one = |(from, bits): (Value, i64)| {
        source(from) == Some(param) && bits as u64 == 1.0_f64.to_bits()
    };
    f.ty(param) == Type::F64 && step(Add).or_else(|| step(Sub)).is_some_and(is_one)
}

/// The header's parameters and the invariants on which the double `root` depends, if its being whole
/// follows from theirs.
fn whole_if(
    f: &Function,
    forest: &Forest,
    shape: &Shape,
    hot: &[Block],
    root: Value,
) -> Option<Vec<Value>> {
    let (mut pending, mut seen, mut sources) = (vec![root], FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        let (home, is_double) = (forest.homes[value], f.ty(value) == Type::F64);
        match f.nodes[value].parts() {
            _ if seen.len() > LARGEST_INDEX => return None,
            (Op::Const(_), _) if is_double && !is_whole_constant(f, value) => return None,
            (Op::Const(_), _) => {}
            _ if !is_double && f.ty(value) != Type::I64 => {}
            _ if forest.is_invariant(shape, value) => sources.push(value),
            (Op::Param, _) => {
                let index = f.blocks[home]
                    .params
                    .iter()
                    .position(|&param| param == value)?;
                let edges = forest
                    .cfg
                    .predecessors(home)
                    .filter(|(from, _)| hot.contains(from));
                pending.extend(edges.map(|(from, edge)| f.blocks[from].edges[edge].args[index]));
                sources.extend((home == shape.header).then_some(value));
            }
            // A factor that the loop does not change may well be a fraction.
            (Op::Binary(Mul), &[a, b])
                if is_double && f.constant(a).or(f.constant(b)).is_none() =>
            {
                return None;
            }
            (Op::Binary(Add | Sub | Mul | Min | Max), args) => pending.extend(args),
            (Op::Select, args) => pending.extend(&args[1..]),
            (Op::Unary(UnaryOp::Convert), &[source]) if is_double && !f.ty(source).is_float() => {
                pending.push(source)
            }
            _ if is_double => return None,
            _ => {}
        }
    }
    Some(sources)
}
