//! Copies blocks, or just their parameters, within a function.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Edge, Exit, Function, Value, Values};

/// What each copied block and value became.
#[derive(Default)]
pub struct Copies {
    blocks: FxHashMap<Block, Block>,
    values: FxHashMap<Value, Value>,
}

impl Copies {
    /// Copies `blocks`. Edges and uses among them go to the copies; the rest stay as they are.
    pub fn new(f: &mut Function, blocks: &[Block]) -> Self {
        let mut copies = Self::default();
        for &block in blocks {
            let mut data = f.blocks[block].clone();
            for value in data.params.iter_mut().chain(&mut data.body) {
                let copy = f.nodes.push(f.nodes[*value].clone());
                copies.values.insert(std::mem::replace(value, copy), copy);
            }
            copies.blocks.insert(block, f.blocks.push(data));
        }
        for &block in blocks {
            let copy = copies.block(block);
            f.rewrite_uses(copy, |used| copies.value(used));
            f.blocks[copy]
                .edges
                .iter_mut()
                .for_each(|edge| edge.to = copies.block(edge.to));
        }
        copies
    }

    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }
}

/// A new block with parameters like those of `model`.
pub fn block_like(f: &mut Function, model: Block, cold: bool) -> (Block, Values) {
    let block = f.add_block(cold);
    let params = f.blocks[model].params.clone();
    (
        block,
        params
            .into_iter()
            .map(|param| f.add_param(block, f.ty(param)))
            .collect(),
    )
}

/// Sends `edges`, which have one target, through one new block.
pub fn gather_edges(f: &mut Function, edges: &[(Block, usize)]) -> Block {
    let cold = edges.iter().all(|&(from, _)| f.blocks[from].cold);
    let (from, edge) = edges[0];
    if edges.len() == 1 {
        return f.split_edge(from, edge, cold);
    }
    let to = f.blocks[from].edges[edge].to;
    let (gathered, args) = block_like(f, to, cold);
    f.end(gathered, Exit::Jump, [Edge { to, args }]);
    edges
        .iter()
        .for_each(|&(from, edge)| f.blocks[from].edges[edge].to = gathered);
    gathered
}
