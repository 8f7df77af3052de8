//! The natural loops and how they nest. A cycle with two ways in is no loop here.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::Cfg;
use crate::ir::Block;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

pub struct Loops {
    /// Each comes before the loop that holds it.
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    pub children: Vec<Loop>,
    /// How many levels of loop it holds.
    pub height: u32,
    /// The blocks that are in none of its children.
    own_blocks: Vec<Block>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let mut loops = PrimaryMap::<Loop, LoopData>::new();
        let mut innermost = SecondaryMap::<Block, Option<Loop>>::new();
        // The outermost loop found so far around each loop, with paths compressed as they are used.
        let mut outermost = SecondaryMap::<Loop, Option<Loop>>::new();
        let mut stack = Vec::new();
        for &header in (cfg.order.iter().rev()).filter(|&&block| cfg.is_cycle_head(block)) {
            let sources = |block| cfg.predecessors(block).map(|(from, _)| from);
            stack.extend(sources(header).filter(|&b| cfg.dominates(header, b)));
            if stack.is_empty() {
                continue;
            }
            let this = loops.push(LoopData {
                header,
                parent: None,
                children: Vec::new(),
                height: 0,
                own_blocks: vec![header],
            });
            innermost[header] = Some(this);
            while let Some(block) = stack.pop() {
                let Some(mut inner) = innermost[block] else {
                    innermost[block] = Some(this);
                    loops[this].own_blocks.push(block);
                    stack.extend(sources(block));
                    continue;
                };
                while inner != this {
                    match outermost[inner].replace(this) {
                        Some(outer) => inner = outer,
                        None => {
                            loops[inner].parent = Some(this);
                            loops[this].children.push(inner);
                            loops[this].height = loops[this].height.max(loops[inner].height + 1);
                            stack.extend(sources(loops[inner].header));
                            break;
                        }
                    }
                }
            }
        }
        Self { loops, innermost }
    }

    /// Inner loops first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        self.loops.keys()
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        let around = std::iter::successors(self.innermost[block], |&inner| self[inner].parent);
        around
            .take(self[outer].height as usize + 1)
            .any(|inner| inner == outer)
    }

    /// In reverse post-order, so the header is first.
    pub fn blocks(&self, cfg: &Cfg, outer: Loop) -> Vec<Block> {
        let (mut blocks, mut stack) = (Vec::new(), vec![outer]);
        while let Some(inner) = stack.pop() {
            blocks.extend(&self[inner].own_blocks);
            stack.extend(&self[inner].children);
        }
        blocks.sort_unstable_by_key(|&block| cfg.rank(block));
        blocks
    }
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;

    fn index(&self, this: Loop) -> &LoopData {
        &self.loops[this]
    }
}
