//! The form in which the loop phases see a loop.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Loop, Loops};
use crate::ir::{BinaryOp, Block, Condition, Exit, Function, Op, Value};
use crate::optimiser::copy::gather_edges;

/// Loops that hold more levels than this are left alone, which keeps every phase linear.
const TALLEST: u32 = 8;

/// A function's loops, each with one block that leads into it and one that goes back.
pub struct Forest {
    pub cfg: Cfg,
    pub loops: Loops,
    pub homes: SecondaryMap<Value, Block>,
}

/// One hot loop.
pub struct Shape {
    pub id: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
    /// The latch's edge to the header.
    pub back_edge: usize,
    /// In reverse post-order.
    pub blocks: Vec<Block>,
}

/// A loop of the form that [`count_loops`](super::count_loops) makes: `counter` goes up from 0, and
/// each pass but the first runs only if it is below `trips`.
#[derive(Clone, Copy)]
pub struct Counted {
    pub counter: Value,
    pub trips: Value,
}

impl Counted {
    /// The counter in the last pass. A front end's own `do` loop may have `trips` below 1.
    pub fn last(self, b: &mut crate::Builder) -> Value {
        let one = b.i64(1);
        let passes = b.binary(BinaryOp::Max, self.trips, one);
        b.sub(passes, one)
    }
}

impl Forest {
    pub fn new(f: &mut Function) -> Self {
        let mut cfg = Cfg::new(f);
        let mut loops = Loops::new(&cfg);
        let blocks = f.blocks.len();
        for id in loops.all() {
            let header = loops[id].header;
            let (back, entries): (Vec<_>, Vec<_>) = cfg
                .predecessors(header)
                .partition(|&(from, _)| cfg.dominates(header, from));
            if entries.len() > 1
                || f.blocks[entries[0].0].edges.len() > 1
                || entries[0].0 == Function::ENTRY
            {
                let preheader = gather_edges(f, &entries);
                f.blocks[preheader].cold = f.blocks[header].cold;
            }
            if back.len() > 1 {
                gather_edges(f, &back);
            }
        }
        if f.blocks.len() > blocks {
            cfg = Cfg::new(f);
            loops = Loops::new(&cfg);
        }
        Self {
            homes: cfg.homes(f),
            cfg,
            loops,
        }
    }

    /// The hot loops, inner ones first.
    pub fn shapes(&self, f: &Function) -> Vec<Shape> {
        let is_wanted =
            |&id: &Loop| self.loops[id].height <= TALLEST && !f.blocks[self.loops[id].header].cold;
        self.loops
            .all()
            .filter(is_wanted)
            .filter_map(|id| self.shape(id))
            .collect()
    }

    pub fn shape(&self, id: Loop) -> Option<Shape> {
        let header = self.loops[id].header;
        let mut sources = self.cfg.predecessors(header);
        let ((preheader, _), (latch, back_edge)) = (sources.next()?, sources.next()?);
        let blocks = self.loops.blocks(&self.cfg, id);
        Some(Shape {
            id,
            preheader,
            header,
            latch,
            back_edge,
            blocks,
        })
    }

    pub fn contains(&self, shape: &Shape, block: Block) -> bool {
        self.loops.contains(shape.id, block)
    }

    pub fn is_invariant(&self, shape: &Shape, value: Value) -> bool {
        !self.contains(shape, self.homes[value])
    }

    /// Whether `block` runs exactly once in every pass that goes round again.
    pub fn always_runs(&self, shape: &Shape, block: Block) -> bool {
        self.loops.innermost(block) == Some(shape.id) && self.cfg.dominates(block, shape.latch)
    }

    /// The edge by which the branch or poll that ends `block` stays in the loop, if the other leaves.
    pub fn staying_edge(&self, f: &Function, shape: &Shape, block: Block) -> Option<usize> {
        let data = &f.blocks[block];
        if !matches!(data.exit, Exit::Branch(_) | Exit::Poll) {
            return None;
        }
        let [first, second] = [0, 1].map(|edge| self.contains(shape, data.edges[edge].to));
        (first != second).then_some(usize::from(second))
    }

    /// Each edge that leaves the loop.
    pub fn exits(&self, f: &Function, shape: &Shape) -> Vec<(Block, usize)> {
        let edges = |block| {
            f.successors(block)
                .enumerate()
                .map(move |(edge, to)| (block, edge, to))
        };
        let leaving = shape
            .blocks
            .iter()
            .flat_map(|&block| edges(block))
            .filter(|&(.., to)| !self.contains(shape, to));
        leaving.map(|(block, edge, _)| (block, edge)).collect()
    }

    pub fn counted(&self, f: &Function, shape: &Shape) -> Option<Counted> {
        let Exit::Branch(goes_on) = f.blocks[shape.latch].exit else {
            return None;
        };
        let [next, trips] = f.operands_of(goes_on, Op::Compare(Condition::Lt))?;
        let (counter, step) = f.with_constant(next, BinaryOp::Add)?;
        let (_, first, then) = shape.parameters(f).find(|&(param, ..)| param == counter)?;
        let is_counted = (shape.back_edge, step, then, f.constant(first)) == (0, 1, next, Some(0))
            && self.staying_edge(f, shape, shape.latch) == Some(0)
            && f.ty(counter) == crate::Type::I64
            && self.is_invariant(shape, trips);
        is_counted.then_some(Counted { counter, trips })
    }
}

impl Shape {
    /// Each parameter of the header, with its first value and its next.
    pub fn parameters<'f>(
        &self,
        f: &'f Function,
    ) -> impl Iterator<Item = (Value, Value, Value)> + use<'f> {
        let first = &f.blocks[self.preheader].edges[0].args;
        let next = &f.blocks[self.latch].edges[self.back_edge].args;
        let params = f.blocks[self.header].params.iter();
        params
            .zip(first)
            .zip(next)
            .map(|((&param, &first), &next)| (param, first, next))
    }
}
