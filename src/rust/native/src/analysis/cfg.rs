//! The order of the blocks, their predecessors, and which dominate which.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use cranelift_entity::SecondaryMap;

use super::dominators::{Dominators, Search};
use super::side_table;
use crate::ir::{Block, Function, Value};

#[derive(Clone)]
pub struct Cfg(Arc<Graph>);

thread_local! {
    /// Most phases change no edge, and seeing that takes a fraction of the time of a new graph.
    static LATEST: RefCell<Option<Cfg>> = const { RefCell::new(None) };
}

pub struct Graph {
    /// The reachable blocks in reverse post-order.
    pub order: Vec<Block>,
    facts: SecondaryMap<Block, Facts>,
    /// The block that each edge leaves, and its index there. Those into one block lie together.
    edges: Vec<(Block, u32)>,
    /// The successors of each block in `order`, with the entry after each list: no edge leads there.
    successors: Vec<Block>,
    search: Search,
    /// Most users never ask.
    dominators: OnceLock<Dominators>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// One more than the index in `order`; zero if unreachable.
    rank: u32,
    first_edge: u32,
    edge_count: u32,
}

impl Cfg {
    pub fn new(f: &Function) -> Self {
        LATEST.with_borrow_mut(|latest| match latest {
            Some(cfg) if cfg.describes(f) => cfg.clone(),
            _ => latest.insert(Self(Arc::new(Graph::new(f)))).clone(),
        })
    }

    /// The reachable blocks in reverse post-order, for those who need nothing else.
    pub fn order_of(f: &Function) -> Vec<Block> {
        Search::new(f).1
    }
}

impl std::ops::Deref for Cfg {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.0
    }
}

impl Graph {
    fn new(f: &Function) -> Self {
        let (search, order) = Search::new(f);
        let mut facts = side_table::<Block, Facts>(f.blocks.len());
        let mut successors = Vec::with_capacity(3 * order.len());
        for &block in &order {
            for to in f.successors(block) {
                facts[to].edge_count += 1;
                successors.push(to);
            }
            successors.push(Function::ENTRY);
        }
        let mut total = 0;
        for (rank, &block) in (1..).zip(&order) {
            let facts = &mut facts[block];
            (facts.rank, facts.first_edge) = (rank, total);
            total += std::mem::take(&mut facts.edge_count);
        }
        let mut edges = vec![(Function::ENTRY, 0); total as usize];
        for &block in &order {
            for (edge, to) in (0..).zip(f.successors(block)) {
                let facts = &mut facts[to];
                edges[(facts.first_edge + facts.edge_count) as usize] = (block, edge);
                facts.edge_count += 1;
            }
        }
        Self {
            order,
            facts,
            edges,
            successors,
            search,
            dominators: OnceLock::new(),
        }
    }

    /// Whether the blocks that can be reached in `f` have just these edges.
    fn describes(&self, f: &Function) -> bool {
        let mut known = self.successors.iter().copied();
        self.order.iter().all(|&block| {
            f.blocks.is_valid(block)
                && f.successors(block).all(|to| known.next() == Some(to))
                && known.next() == Some(Function::ENTRY)
        })
    }

    /// Each predecessor, in reverse post-order, with the index of its edge.
    pub fn predecessors(
        &self,
        block: Block,
    ) -> impl ExactSizeIterator<Item = (Block, usize)> + DoubleEndedIterator + Clone + '_ {
        let facts = self.facts[block];
        self.edges[facts.first_edge as usize..][..facts.edge_count as usize]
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
        self.dominators().nearest(block)
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.dominators().dominates(above, below)
    }

    /// The reachable blocks in a pre-order of the dominator tree, siblings in reverse post-order.
    pub fn tree_order(&self) -> &[Block] {
        &self.dominators().order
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

    fn dominators(&self) -> &Dominators {
        self.dominators
            .get_or_init(|| Dominators::new(self, &self.search))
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
    fn a_graph_is_kept_only_until_an_edge_changes() {
        let mut f = Function::new(&[], &[]);
        let [a, b] = [(); 2].map(|()| f.add_block(false));
        f.end(Function::ENTRY, Exit::Poll, [a.into(), b.into()]);
        let first = Cfg::new(&f);
        assert!(Arc::ptr_eq(&first.0, &Cfg::new(&f).0));
        f.blocks[Function::ENTRY].edges.swap(0, 1);
        assert_eq!(Cfg::new(&f).only_predecessor(a), Some((Function::ENTRY, 1)));
        f.end(a, Exit::Jump, [b.into()]);
        assert_eq!(Cfg::new(&f).predecessors(b).len(), 2);
        assert_eq!(Cfg::new(&Function::new(&[], &[])).order, [Function::ENTRY]);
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
