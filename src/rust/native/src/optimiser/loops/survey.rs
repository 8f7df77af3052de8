//! Finds what in a fast loop a trip count can stand in for.

use rustc_hash::FxHashSet;

use super::affine::Forecast;
use super::shape::{Forest, Shape};
use crate::ir::{AliasSet, BinaryOp, Block, Effect, Exit, Function, Op, UnaryOp, Value};

/// What a call of a helper counts for beside other operations. Some search a whole vector or string.
const HELPER_WORK: usize = 1 << 14;
/// How many operations deep a condition is traced back to elements.
const DATA_DEPTH: u32 = 4;

pub struct Survey {
    /// The branches and polls that a count can stand in for, each with the edge that it then takes.
    pub dropped: Vec<(Block, usize)>,
    /// The first branch between two hot paths that can be foreseen.
    pub steering: Option<Block>,
    /// The blocks that only dropped edges lead to.
    unreached: FxHashSet<Block>,
}

impl Survey {
    pub fn new(
        f: &Function,
        forest: &Forest,
        shape: &Shape,
        forecast: &mut Forecast,
        opening: &[Block],
        drops_polls: bool,
    ) -> Self {
        let mut survey = Self {
            dropped: Vec::new(),
            steering: None,
            unreached: FxHashSet::default(),
        };
        let is_innermost = forest.loops[shape.id].height == 0;
        // The first pass is sure to reach `certain`. Which passes reach `steered` can be foreseen, so a
        // guard there, as in `if (i > k) x[i - k]`, would fail for passes that never run it.
        let (mut certain, mut steered, mut steering) =
            (shape.header, FxHashSet::default(), Vec::new());
        for &block in &shape.blocks {
            if block != shape.header && survey.sources(forest, block).next().is_none() {
                survey.unreached.insert(block);
                continue;
            }
            let is_optional = is_innermost && !forest.always_runs(shape, block);
            let is_steered = |above| steered.contains(&above) || steering.contains(&above);
            if is_optional && forest.cfg.dominator(block).is_some_and(is_steered) {
                steered.insert(block);
                continue;
            }
            forecast.survey(f, block, block == certain);

            let data = &f.blocks[block];
            let is_cold = |edge: usize| f.blocks[data.edges[edge].to].cold;
            let onward = match (&data.exit, forest.staying_edge(f, shape, block)) {
                _ if block == shape.header => Some(0),
                (&Exit::Branch(condition), stay) if forecast.can_require(f, condition) => {
                    let hot = (is_cold(0) != is_cold(1)).then(|| is_cold(0).into());
                    let taken = match stay {
                        Some(stay) => Some(stay)
                            .filter(|_| is_cold(1 - stay) || Some(&block) == opening.last()),
                        None => hot.filter(|_| is_innermost),
                    };
                    survey.dropped.extend(taken.map(|edge| (block, edge)));
                    steering.extend((stay.is_none() && taken.is_none()).then_some(block));
                    taken
                }
                (Exit::Poll, Some(0)) => {
                    survey.dropped.extend(drops_polls.then_some((block, 0)));
                    Some(0)
                }
                (exit, _) => (*exit == Exit::Jump).then_some(0),
            };
            if let Some(edge) = onward.filter(|_| block == certain) {
                certain = data.edges[edge].to;
            }
        }
        survey.steering = steering.first().copied();
        survey
    }

    /// The blocks that will still lead to `block`.
    fn sources(&self, forest: &Forest, block: Block) -> impl Iterator<Item = Block> {
        let is_kept = |&(from, edge): &(Block, usize)| {
            let is_cut = |&(at, taken): &(Block, usize)| at == from && taken != edge;
            !self.unreached.contains(&from) && !self.dropped.iter().any(is_cut)
        };
        forest
            .cfg
            .predecessors(block)
            .filter(is_kept)
            .map(|(from, _)| from)
    }
}

/// The blocks up to the first hot way out, or just the header if anything happens before that.
pub fn opening(f: &Function, forest: &Forest, shape: &Shape) -> Vec<Block> {
    let mut blocks = vec![shape.header];
    let mut next = f.blocks[shape.header].edges[0].to;
    while forest.cfg.only_predecessor(next).is_some()
        && f.blocks[next]
            .body
            .iter()
            .all(|&value| f.is_removable(value))
    {
        let Some(stay) = forest.staying_edge(f, shape, next) else {
            break;
        };
        blocks.push(next);
        let edges = &f.blocks[next].edges;
        if !f.blocks[edges[1 - stay].to].cold {
            return blocks;
        }
        next = edges[stay].to;
    }
    vec![shape.header]
}

/// The work of one pass, if that is bounded, so that the loop's polls can go.
pub fn work(f: &Function, forest: &Forest, shape: &Shape) -> Option<usize> {
    let is_closed = shape.blocks[1..]
        .iter()
        .all(|&block| !forest.cfg.is_cycle_head(block));
    let work = |&value: &Value| match f.nodes[value].op {
        Op::Call(helper) => {
            matches!(helper.effect, Effect::Pure | Effect::Private).then_some(HELPER_WORK)
        }
        _ => Some(1),
    };
    let bodies: Option<usize> = shape
        .blocks
        .iter()
        .flat_map(|&block| &f.blocks[block].body)
        .map(work)
        .sum();
    bodies.filter(|_| is_closed)
}

/// The counters, the parts of addresses that move steadily, and what does not change at all.
pub fn worth_rewriting(f: &Function, shape: &Shape, forecast: &Forecast) -> Vec<Value> {
    let mut values: Vec<_> = forecast.counters().collect();
    let mut addresses = Vec::new();
    for &block in &shape.blocks {
        for &value in &f.blocks[block].body {
            match f.nodes[value].parts() {
                _ if forecast.changes(value) == Some(false) => values.push(value),
                (Op::Load(..) | Op::Store(..), &[address, ..]) => addresses.push((address, 0)),
                _ => {}
            }
        }
    }
    while let Some((address, depth)) = addresses.pop() {
        match (forecast.changes(address), f.nodes[address].parts()) {
            (Some(true), _) => values.push(address),
            (None, (Op::Binary(BinaryOp::Add), parts)) if depth < 3 => {
                addresses.extend(parts.iter().map(|&part| (part, depth + 1)))
            }
            _ => {}
        }
    }
    values.sort_unstable();
    values.dedup();
    values
}

/// The accesses to elements that wait only on dropped guards and on tests of elements' values, which
/// say nothing of an address that can be forecast.
pub fn safe_accesses(
    f: &Function,
    forest: &Forest,
    shape: &Shape,
    forecast: &Forecast,
    survey: &Survey,
) -> Vec<Value> {
    let dropped = &survey.dropped;
    let is_harmless = |block: Block| match f.blocks[block].exit {
        _ if block == shape.header || dropped.iter().any(|&(at, _)| at == block) => true,
        Exit::Branch(condition) => is_data(f, condition, DATA_DEPTH),
        ref exit => *exit == Exit::Jump,
    };
    let (mut open, mut accesses) = (FxHashSet::default(), Vec::new());
    for &block in &shape.blocks {
        if block == shape.header
            || survey
                .sources(forest, block)
                .all(|from| open.contains(&from))
        {
            let is_steady = |&value: &Value| match f.nodes[value].parts() {
                (
                    Op::Load(AliasSet::Elements(_), _) | Op::Store(AliasSet::Elements(_), _),
                    &[address, ..],
                ) => forecast.changes(address) == Some(true),
                _ => false,
            };
            accesses.extend(f.blocks[block].body.iter().copied().filter(is_steady));
            open.extend(is_harmless(block).then_some(block));
        }
    }
    accesses
}

/// Whether `value` comes only of elements, constants and floats that are not integers in disguise.
fn is_data(f: &Function, value: Value, depth: u32) -> bool {
    match f.nodes[value].parts() {
        (Op::Const(_) | Op::Load(AliasSet::Elements(_), _), _) => true,
        (op, _) if f.ty(value).is_float() && op != Op::Unary(UnaryOp::Convert) => true,
        (op, args) => {
            depth > 0 && op.is_pure() && args.iter().all(|&arg| is_data(f, arg, depth - 1))
        }
    }
}

/// Whether the loop has a hot way out that depends on an element.
pub fn is_search(f: &Function, forest: &Forest, shape: &Shape) -> bool {
    fn reads(f: &Function, forest: &Forest, shape: &Shape, value: Value, depth: u32) -> bool {
        let (op, args) = f.nodes[value].parts();
        let is_read = |&arg: &Value| depth > 0 && reads(f, forest, shape, arg, depth - 1);
        !forest.is_invariant(shape, value)
            && (matches!(op, Op::Load(AliasSet::Elements(_), _)) || args.iter().any(is_read))
    }
    forest.exits(f, shape).into_iter().any(|(block, edge)| {
        let data = &f.blocks[block];
        !f.blocks[data.edges[edge].to].cold
            && matches!(data.exit, Exit::Branch(test) if reads(f, forest, shape, test, DATA_DEPTH))
    })
}
