//! The order of the blocks, their predecessors, and which dominate which.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::ir::{Block, Function, Value};

pub struct Cfg {
    /// The reachable blocks in reverse post-order.
    pub order: Vec<Block>,
    /// The reachable blocks in a pre-order of the dominator tree, siblings in reverse post-order.
    pub tree_order: Vec<Block>,
    facts: SecondaryMap<Block, Facts>,
}

#[derive(Clone, Default)]
struct Facts {
    /// One more than the index in `order`; zero if unreachable.
    rank: u32,
    /// Each predecessor, with the index of its edge.
    predecessors: SmallVec<[(Block, u32); 2]>,
    dominator: Option<Block>,
    /// The block dominates `tree_order[first..first + size]`.
    first: u32,
    size: u32,
}

impl Cfg {
    pub fn new(f: &Function) -> Self {
        let order = reverse_post_order(f);
        let mut facts = SecondaryMap::<Block, Facts>::new();
        facts.resize(f.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            facts[block].rank = index as u32 + 1;
            for (edge, to) in f.successors(block).enumerate() {
                facts[to].predecessors.push((block, edge as u32));
            }
        }
        let tree_order = order.clone();
        let mut cfg = Self {
            order,
            tree_order,
            facts,
        };
        cfg.find_dominators();
        cfg
    }

    /// Each predecessor, in reverse post-order, with the index of its edge.
    pub fn predecessors(
        &self,
        block: Block,
    ) -> impl ExactSizeIterator<Item = (Block, usize)> + DoubleEndedIterator + Clone + '_ {
        self.facts[block]
            .predecessors
            .iter()
            .map(|&(from, edge)| (from, edge as usize))
    }

    pub fn only_predecessor(&self, block: Block) -> Option<(Block, usize)> {
        let mut predecessors = self.predecessors(block);
        predecessors.next().filter(|_| predecessors.len() == 0)
    }

    /// Grows along every edge but those that close a cycle.
    pub fn rank(&self, block: Block) -> u32 {
        self.facts[block].rank
    }

    pub fn has_cycles(&self) -> bool {
        self.order.iter().any(|&block| self.is_cycle_head(block))
    }

    /// Whether an edge into `block` closes a cycle.
    pub fn is_cycle_head(&self, block: Block) -> bool {
        self.predecessors(block)
            .any(|(from, _)| self.rank(from) >= self.rank(block))
    }

    /// The nearest other block that every path to `block` passes through.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.facts[block].dominator
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.facts[above];
        self.facts[below].first.wrapping_sub(above.first) < above.size
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.rank(a) > self.rank(b) {
                &mut a
            } else {
                &mut b
            };
            *later = self.dominator(*later).unwrap_or(Function::ENTRY);
        }
        a
    }

    /// The block that defines each value. Values in no reachable block map to the entry.
    pub fn homes(&self, f: &Function) -> SecondaryMap<Value, Block> {
        let mut homes = SecondaryMap::with_default(Function::ENTRY);
        homes.resize(f.nodes.len());
        for &block in &self.order {
            f.blocks[block]
                .values()
                .for_each(|value| homes[value] = block);
        }
        homes
    }

    /// Cooper, Harvey and Kennedy's iteration. One round is enough unless a cycle has two ways in.
    fn find_dominators(&mut self) {
        let mut changed = self.refine_dominators();
        self.number_tree();
        let is_reducible = self.order.iter().all(|&block| {
            let mut later = self
                .predecessors(block)
                .filter(|&(from, _)| self.rank(from) > self.rank(block));
            later.all(|(from, _)| self.dominates(block, from))
        });
        if !is_reducible {
            while changed {
                changed = self.refine_dominators();
            }
            self.number_tree();
        }
    }

    fn refine_dominators(&mut self) -> bool {
        let mut changed = false;
        for index in 1..self.order.len() {
            let block = self.order[index];
            // Deepest first, so that a long chain of guards to one block is walked only once.
            let dominator = (self.predecessors(block).rev().map(|(from, _)| from))
                .filter(|&from| from == Function::ENTRY || self.dominator(from).is_some())
                .reduce(|a, b| self.common_dominator(a, b));
            changed |= std::mem::replace(&mut self.facts[block].dominator, dominator) != dominator;
        }
        changed
    }

    fn number_tree(&mut self) {
        self.order
            .iter()
            .for_each(|&block| self.facts[block].size = 1);
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.facts[block].dominator {
                self.facts[parent].size += self.facts[block].size;
            }
        }
        let mut next_free = SecondaryMap::<Block, u32>::with_capacity(self.order.len());
        for &block in &self.order {
            if let Some(parent) = self.facts[block].dominator {
                self.facts[block].first = next_free[parent];
                next_free[parent] += self.facts[block].size;
            }
            next_free[block] = self.facts[block].first + 1;
            self.tree_order[self.facts[block].first as usize] = block;
        }
    }
}

fn reverse_post_order(f: &Function) -> Vec<Block> {
    let mut order = Vec::with_capacity(f.blocks.len());
    let mut seen = SecondaryMap::<Block, bool>::new();
    seen.resize(f.blocks.len());
    let mut stack = vec![(Function::ENTRY, false)];
    while let Some((block, finished)) = stack.pop() {
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block], true) {
            stack.push((block, true));
            let next = f.successors(block).filter(|&to| !seen[to]);
            stack.extend(next.map(|to| (to, false)));
        }
    }
    order.reverse();
    order
}
