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
        let (search, order) = Search::new(f);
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
        cfg.find_dominators(&search);
        cfg.number_tree();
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

    /// Georgiadis's semi-NCA method, on blocks numbered in the order that the search found them.
    fn find_dominators(&mut self, search: &Search) {
        let count = search.found.len();
        let mut dominator = search.parents.clone();
        let mut ancestor = search.parents.clone();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        let mut least = semi.clone();
        let mut path = Vec::new();
        for this in (1..count).rev() {
            for (from, _) in self.predecessors(search.found[this]) {
                // Finds the least semidominator above `from` among the blocks done, and shortens the way.
                let from = search.numbers[from] as usize - 1;
                let mut above = from;
                while above > this && ancestor[above] as usize > this {
                    path.push(above);
                    above = ancestor[above] as usize;
                }
                while let Some(below) = path.pop() {
                    least[below] = least[below].min(least[above]);
                    ancestor[below] = ancestor[above];
                    above = below;
                }
                semi[this] = semi[this].min(least[from]);
            }
            least[this] = semi[this];
        }
        for this in 1..count {
            while dominator[this] > semi[this] {
                dominator[this] = dominator[dominator[this] as usize];
            }
            self.facts[search.found[this]].dominator = Some(search.found[dominator[this] as usize]);
        }
    }

    fn number_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.facts[block].size += 1;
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

/// A depth-first search from the entry.
struct Search {
    found: Vec<Block>,
    /// One more than each block's index in `found`.
    numbers: SecondaryMap<Block, u32>,
    /// The index of the block from which each was found.
    parents: Vec<u32>,
}

impl Search {
    /// Also returns the reverse post-order.
    fn new(f: &Function) -> (Self, Vec<Block>) {
        let blocks = f.blocks.len();
        let mut order = Vec::with_capacity(blocks);
        let (mut found, mut parents) = (Vec::with_capacity(blocks), Vec::with_capacity(blocks));
        let mut numbers = SecondaryMap::<Block, u32>::new();
        numbers.resize(blocks);
        let mut stack = vec![(Function::ENTRY, Some(0))];
        while let Some((block, parent)) = stack.pop() {
            match parent {
                None => order.push(block),
                Some(parent) if numbers[block] == 0 => {
                    let index = found.len() as u32;
                    found.push(block);
                    parents.push(parent);
                    numbers[block] = index + 1;
                    stack.push((block, None));
                    stack.extend(
                        f.successors(block)
                            .filter(|&to| numbers[to] == 0)
                            .map(|to| (to, Some(index))),
                    );
                }
                Some(_) => {}
            }
        }
        order.reverse();
        (
            Self {
                found,
                numbers,
                parents,
            },
            order,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Edge, Exit};

    fn reaches(f: &Function, target: Block, avoiding: Block) -> bool {
        let (mut seen, mut stack) = (vec![avoiding], vec![Function::ENTRY]);
        while let Some(block) = stack.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                stack.extend(f.successors(block));
            }
        }
        seen[1..].contains(&target)
    }

    #[test]
    fn a_dominator_is_on_every_path_in_any_graph() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut f = Function::new(&[], &[]);
            let blocks: Vec<_> = (0..12).map(|_| f.add_block(false)).collect();
            for block in f.blocks.keys() {
                let edges =
                    (0..rng.usize(1..=2)).map(|_| Edge::from(*rng.choice(&blocks).unwrap()));
                f.end(block, Exit::Jump, edges);
            }
            let cfg = Cfg::new(&f);
            for &above in &cfg.order {
                for &below in &cfg.order {
                    assert_eq!(cfg.dominates(above, below), !reaches(&f, below, above));
                }
            }
        }
    }
}
