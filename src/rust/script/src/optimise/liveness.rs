//! Which slots hold a value that may still be read.

use indexmap::IndexSet;
use machine::LocalId;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::flow::label_lines;
use crate::code::{Access, Body, Line, Op};

/// Thousands of variables that live across thousands of branches would take quadratic time. Past
/// this many steps for each line, the slots that are left count as live everywhere.
const STEPS_PER_LINE: usize = 4;
/// What any function may take besides, so that a short one is always followed in full.
const FREE_STEPS: usize = 10_000;

pub struct Liveness {
    blocks: Vec<Block>,
    /// The slots that were not followed.
    is_always_live: Vec<bool>,
}

/// Lines that are entered only at the first and left only at the last.
#[derive(Default)]
struct Block {
    lines: std::ops::Range<usize>,
    predecessors: SmallVec<[usize; 2]>,
    live_at_end: SmallVec<[LocalId; 8]>,
}

pub type Live = IndexSet<LocalId, FxBuildHasher>;

impl Liveness {
    /// Follows each slot backwards from its reads to the stores that they see.
    pub fn of(body: &Body, slot_count: usize) -> Self {
        let mut blocks = blocks(body);
        // The blocks that read each slot before they set it, and those that set it.
        let mut readers = vec![SmallVec::<[usize; 8]>::new(); slot_count];
        let mut setters = readers.clone();
        for (number, block) in blocks.iter().enumerate() {
            for line in &body.lines[block.lines.clone()] {
                let Some(slot) = line.op.local().map(LocalId::index) else {
                    continue;
                };
                let is_set = setters[slot].last() == Some(&number);
                let list = if overwrites(&line.op) {
                    &mut setters[slot]
                } else {
                    &mut readers[slot]
                };
                if !is_set && list.last() != Some(&number) {
                    list.push(number);
                }
            }
        }
        let mut is_always_live = vec![false; slot_count];
        let mut steps_left = FREE_STEPS + STEPS_PER_LINE * body.lines.len();
        // The latest slot that each block sets, or is known to need at its start.
        let mut stops = vec![usize::MAX; blocks.len()];
        for (slot, mut pending) in readers.into_iter().enumerate() {
            let id = LocalId(slot as u32);
            setters[slot]
                .iter()
                .chain(&pending)
                .for_each(|&block| stops[block] = slot);
            is_always_live[slot] = steps_left == 0 && !pending.is_empty();
            while let Some(block) = pending.pop().filter(|_| !is_always_live[slot]) {
                for index in 0..blocks[block].predecessors.len() {
                    let before = blocks[block].predecessors[index];
                    steps_left = steps_left.saturating_sub(1);
                    if blocks[before].live_at_end.last() != Some(&id) {
                        blocks[before].live_at_end.push(id);
                    }
                    if std::mem::replace(&mut stops[before], slot) != slot {
                        pending.push(before);
                    }
                }
            }
        }
        Self {
            blocks,
            is_always_live,
        }
    }

    /// Visits each line, last first, with the slots that are live after it. `visit` may change the
    /// line, and what the line then reads is live before it.
    pub fn walk(&self, lines: &mut [Line], mut visit: impl FnMut(usize, &mut Line, &Live)) {
        let mut live = Live::default();
        for block in self.blocks.iter().rev() {
            // Clearing takes as long as the set has room, which one large block must not decide.
            live.clear();
            live.shrink_to(64);
            live.extend(block.live_at_end.iter().copied());
            for at in block.lines.clone().rev() {
                visit(at, &mut lines[at], &live);
                match lines[at].op.local() {
                    Some(slot) if overwrites(&lines[at].op) => live.swap_remove(&slot),
                    Some(slot) => live.insert(slot),
                    None => continue,
                };
            }
        }
    }

    pub fn is_dead(&self, slot: LocalId, live: &Live) -> bool {
        !self.is_always_live[slot.index()] && !live.contains(&slot)
    }

    /// For each slot, the first and last line at which it is used or live; `None` if it is unused.
    /// Two slots whose extents do not overlap are never live together, because every block can be
    /// entered from an earlier one.
    pub fn extents(&self, lines: &[Line]) -> Vec<Option<(usize, usize)>> {
        let mut extents = vec![None; self.is_always_live.len()];
        let mut include = |slot: LocalId, first: usize, last: usize| {
            let (start, end) = extents[slot.index()].get_or_insert((first, last));
            (*start, *end) = (first.min(*start), last.max(*end));
        };
        for (at, line) in lines.iter().enumerate() {
            match line.op.local() {
                Some(slot) if self.is_always_live[slot.index()] => include(slot, 0, lines.len()),
                Some(slot) => include(slot, at, at),
                None => {}
            }
        }
        for block in &self.blocks {
            let last = block.lines.end - 1;
            block
                .live_at_end
                .iter()
                .for_each(|&slot| include(slot, last, last));
        }
        extents
    }
}

fn overwrites(op: &Op) -> bool {
    op.whole(&Access::Set).is_some()
}

fn blocks(body: &Body) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut has_ended = true;
    for (at, line) in body.lines.iter().enumerate() {
        match blocks.last_mut() {
            Some(block) if !has_ended && !matches!(line.op, Op::Label(_)) => block.lines.end += 1,
            _ => blocks.push(Block {
                lines: at..at + 1,
                ..Block::default()
            }),
        }
        has_ended = !line.op.falls_through() || line.op.targets().next().is_some();
    }
    let labels = label_lines(body);
    for number in 0..blocks.len() {
        let end = blocks[number].lines.end;
        let last = &body.lines[end - 1].op;
        let targets = last.targets().map(|label| labels[label.index()]);
        for line in targets.chain(last.falls_through().then_some(end)) {
            let next = blocks.partition_point(|block| block.lines.start < line);
            blocks[next].predecessors.push(number);
        }
    }
    blocks
}
