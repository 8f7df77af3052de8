//! One pass of a loop as a straight list of steps.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Exit, Function, Value};
use crate::optimiser::loops::shape::{Counted, Forest, Shape};

/// The most operations that a loop may have and be widened.
const LARGEST: usize = 160;

pub struct Trace<'a> {
    forest: &'a Forest,
    pub shape: &'a Shape,
    pub counted: Counted,
    pub steps: Vec<Step>,
    /// The header's parameters, each with its first value and its next.
    pub carried: Vec<(Value, Value, Value)>,
    pub inner: Option<Inner>,
    /// What each parameter of a join is passed along the trace.
    passed: FxHashMap<Value, Value>,
}

/// The one loop that the pass may hold.
pub struct Inner {
    pub counted: Counted,
    pub carried: Vec<(Value, Value, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Run(Value),
    /// The pass leaves the trace unless the condition has this value.
    Guard(Value, bool),
    Poll,
    StartInner,
    /// The inner loop goes round again if the condition holds.
    EndInner(Value),
}

impl<'a> Trace<'a> {
    pub fn new(f: &Function, forest: &'a Forest, shape: &'a Shape) -> Option<Self> {
        let counted = forest
            .counted(f, shape)
            .filter(|_| f.size(&shape.blocks) <= LARGEST)?;
        let inner_shape = match forest.loops[shape.id].children[..] {
            [] => None,
            [child] if forest.loops[child].height == 0 => Some(forest.shape(child)?),
            _ => return None,
        };
        let inner = match &inner_shape {
            Some(inner) => Some(Inner {
                counted: forest.counted(f, inner)?,
                carried: inner.parameters(f).collect(),
            }),
            None => None,
        };
        let carried = shape.parameters(f).collect();
        let mut trace = Self {
            forest,
            shape,
            counted,
            steps: Vec::new(),
            carried,
            inner,
            passed: FxHashMap::default(),
        };
        trace.follow(f, inner_shape.as_ref())?;
        Some(trace)
    }

    /// `value`, or what it stands for if it is the parameter of a join.
    pub fn source(&self, value: Value) -> Value {
        self.passed.get(&value).copied().unwrap_or(value)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.forest.is_invariant(self.shape, value)
    }

    pub fn is_in_inner_loop(&self, value: Value) -> bool {
        !self.is_invariant(value)
            && self.forest.loops.innermost(self.forest.homes[value]) != Some(self.shape.id)
    }

    /// The operations, in order.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.steps.iter().filter_map(|step| match step {
            Step::Run(value) => Some(*value),
            _ => None,
        })
    }

    fn follow(&mut self, f: &Function, inner: Option<&Shape>) -> Option<()> {
        let mut block = self.shape.header;
        for _ in 0..self.shape.blocks.len() {
            let data = &f.blocks[block];
            self.steps
                .extend(data.body.iter().map(|&value| Step::Run(value)));
            if block == self.shape.latch {
                return (inner.is_none() || self.steps.contains(&Step::StartInner)).then_some(());
            }
            let edge = match data.exit {
                Exit::Jump => 0,
                Exit::Branch(goes_on) if inner.is_some_and(|inner| inner.latch == block) => {
                    self.steps.push(Step::EndInner(goes_on));
                    1
                }
                Exit::Branch(condition) => {
                    // A loop that ends when it finds something seldom runs for long.
                    let is_hot_exit =
                        |to: Block| !f.blocks[to].cold && !self.forest.contains(self.shape, to);
                    let edge = self
                        .way_on(f, inner, block)
                        .filter(|_| !f.successors(block).any(is_hot_exit))?;
                    self.steps.push(Step::Guard(condition, edge == 0));
                    edge
                }
                Exit::Poll if self.way_on(f, inner, block)? == 0 => {
                    self.steps.push(Step::Poll);
                    0
                }
                _ => return None,
            };
            block = data.edges[edge].to;
            if inner.is_some_and(|inner| inner.header == block) {
                self.steps.push(Step::StartInner);
                continue;
            }
            for (&param, &arg) in f.blocks[block].params.iter().zip(&data.edges[edge].args) {
                self.passed.insert(param, self.source(arg));
            }
        }
        None
    }

    /// The edge that stays in the loop that holds `block`, or that leads to the inner loop.
    fn way_on(&self, f: &Function, inner: Option<&Shape>, block: Block) -> Option<usize> {
        let around = inner
            .filter(|inner| self.forest.contains(inner, block))
            .unwrap_or(self.shape);
        let leads_in = |to: Block| {
            self.forest.cfg.dominator(to) == Some(block)
                && inner.is_some_and(|inner| self.forest.cfg.dominates(to, inner.header))
        };
        self.forest
            .staying_edge(f, around, block)
            .or_else(|| f.successors(block).position(leads_in))
    }
}
