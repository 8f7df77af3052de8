//! Keeps down the edges into any one block, since allocating registers takes time in their square.

use super::copy::{Copies, gather_edges};
use crate::analysis::Cfg;
use crate::ir::Function;

const MOST_EDGES: usize = 48;

pub fn limit_fan_in(f: &mut Function) {
    let cfg = Cfg::new(f);
    for &block in cfg
        .order
        .iter()
        .filter(|&&block| cfg.predecessors(block).len() > MOST_EDGES)
    {
        let edges: Vec<_> = cfg.predecessors(block).collect();
        for share in edges.chunks(MOST_EDGES) {
            if f.blocks[block].edges.is_empty() {
                let copy = Copies::new(f, &[block]).block(block);
                share
                    .iter()
                    .for_each(|&(from, edge)| f.blocks[from].edges[edge].to = copy);
            } else {
                gather_edges(f, share);
            }
        }
    }
}
