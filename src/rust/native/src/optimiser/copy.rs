//! Copies blocks, or just their parameters, within a function or into another.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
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
    let (from, edge) = edges[0];
    let to = f.blocks[from].edges[edge].to;
    let cold = f.blocks[to].cold || edges.iter().all(|&(from, _)| f.blocks[from].cold);
    if edges.len() == 1 {
        return f.split_edge(from, edge, cold);
    }
    let gathered = f.add_block(cold);
    // Only what differs gets a parameter, so that a loop's counter still looks like one.
    let mut args = f.blocks[from].edges[edge].args.clone();
    let mut differs = vec![false; args.len()];
    for (index, arg) in args.iter_mut().enumerate() {
        let passed = |&(from, edge): &(Block, usize)| f.blocks[from].edges[edge].args[index];
        differs[index] = edges.iter().map(passed).any(|other| other != *arg);
        if differs[index] {
            *arg = f.add_param(gathered, f.ty(*arg));
        }
    }
    f.end(gathered, Exit::Jump, [Edge { to, args }]);
    for &(from, edge) in edges {
        let (edge, mut differs) = (&mut f.blocks[from].edges[edge], differs.iter());
        edge.to = gathered;
        edge.args.retain(|_| differs.next() == Some(&true));
    }
    gathered
}

/// A copy of a function with only what is reached. Phases size their tables by what there is.
pub fn compacted(source: &Function) -> Function {
    let order = Cfg::order_of(source);
    let mut f = Function {
        results: source.results.clone(),
        variables: source.variables.clone(),
        scratch_bytes: source.scratch_bytes,
        kernels: source.kernels.clone(),
        ..Function::default()
    };
    let copies = Renamed::copy(&mut f, source, &order);
    debug_assert_eq!(copies.block(Function::ENTRY), Function::ENTRY);
    f
}

/// What the blocks of one function became in another.
pub struct Renamed(SecondaryMap<Block, Option<Block>>);

impl Renamed {
    /// Adds to `f` the reachable `blocks` of `source`. Variables keep their numbers.
    pub fn copy(f: &mut Function, source: &Function, blocks: &[Block]) -> Self {
        let mut copies = Self(SecondaryMap::with_capacity(source.blocks.len()));
        let mut values = SecondaryMap::<Value, Option<Value>>::new();
        values.resize(source.nodes.len());
        for &block in blocks {
            let mut data = source.blocks[block].clone();
            for value in data.params.iter_mut().chain(&mut data.body) {
                let copy = f.nodes.push(source.nodes[*value].clone());
                values[std::mem::replace(value, copy)] = Some(copy);
            }
            copies.0[block] = Some(f.blocks.push(data));
        }
        for &block in blocks {
            let copy = copies.block(block);
            f.rewrite_uses(copy, |old| {
                values[old].expect("a reachable block defines it")
            });
            for edge in &mut f.blocks[copy].edges {
                edge.to = copies.block(edge.to);
            }
        }
        copies
    }

    pub fn block(&self, original: Block) -> Block {
        self.0[original].expect("it is reachable")
    }
}
