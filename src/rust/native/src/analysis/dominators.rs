//! The dominator tree.

use cranelift_entity::SecondaryMap;

use super::cfg::Graph;
use super::side_table;
use crate::ir::{Block, Function};

pub struct Dominators {
    /// A pre-order, siblings in reverse post-order.
    pub order: Vec<Block>,
    nodes: SecondaryMap<Block, Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Option<Block>,
    /// The block dominates `order[first..first + size]`.
    first: u32,
    size: u32,
}

impl Dominators {
    pub fn new(cfg: &Graph, search: &Search) -> Self {
        let mut tree = Self {
            order: cfg.order.clone(),
            nodes: side_table(search.numbers.keys().len()),
        };
        tree.find_parents(cfg, search);
        tree.number(cfg);
        tree
    }

    pub fn nearest(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.nodes[above];
        self.nodes[below].first.wrapping_sub(above.first) < above.size
    }

    /// Georgiadis's semi-NCA method, on blocks numbered in the order that the search found them.
    fn find_parents(&mut self, cfg: &Graph, search: &Search) {
        let count = search.found.len();
        let mut dominator = search.parents.clone();
        let mut ancestor = search.parents.clone();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        let mut least = semi.clone();
        let mut path = smallvec::SmallVec::<[usize; 16]>::new();
        for this in (1..count).rev() {
            for (from, _) in cfg.predecessors(search.found[this]) {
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
            self.nodes[search.found[this]].parent = Some(search.found[dominator[this] as usize]);
        }
    }

    fn number(&mut self, cfg: &Graph) {
        let nodes = &mut self.nodes;
        for &block in cfg.order.iter().rev() {
            nodes[block].size += 1;
            if let Some(parent) = nodes[block].parent {
                nodes[parent].size += nodes[block].size;
            }
        }
        let mut next_free = side_table::<Block, u32>(nodes.keys().len());
        for &block in &cfg.order {
            if let Some(parent) = nodes[block].parent {
                nodes[block].first = next_free[parent];
                next_free[parent] += nodes[block].size;
            }
            next_free[block] = nodes[block].first + 1;
            self.order[nodes[block].first as usize] = block;
        }
    }
}

/// A depth-first search from the entry.
pub struct Search {
    found: Vec<Block>,
    /// One more than each block's index in `found`.
    numbers: SecondaryMap<Block, u32>,
    /// The index of the block from which each was found.
    parents: Vec<u32>,
}

impl Search {
    /// Also returns the reverse post-order.
    pub fn new(f: &Function) -> (Self, Vec<Block>) {
        let blocks = f.blocks.len();
        let mut order = Vec::with_capacity(blocks);
        let (mut found, mut parents) = (Vec::with_capacity(blocks), Vec::with_capacity(blocks));
        let mut numbers = side_table::<Block, u32>(blocks);
        let mut stack = Vec::with_capacity(2 * blocks);
        stack.push((Function::ENTRY, Some(0)));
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
