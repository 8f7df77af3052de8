//! What each function may do, its callees included.

use crate::{FunctionId, GlobalId, Instruction, Program, Root};

/// Functions that do not recurse check the stack and poll only at every so many levels.
const LEVELS_BETWEEN_CHECKS: u32 = 8;

#[derive(Clone, Default)]
pub struct Summary {
    pub callees: Vec<FunctionId>,
    /// Whether it can reach a loop or recursion.
    pub repeats: bool,
    /// Whether it checks the machine stack and polls on entry.
    pub checks: bool,
    pub tail_calls_itself: bool,
    /// Whether its tail calls can lead to a cycle of different functions.
    pub is_in_tail_cycle: bool,
    /// The globals whose blocks it may share or replace.
    pub shares: GlobalSet,
    /// The globals with blocks that it may write any part of.
    pub writes: GlobalSet,
    /// For each parameter, whether the caller keeps hold of its blocks, which saves counting them.
    pub borrows: Vec<bool>,
}

/// A set that may hold more globals than were put in it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct GlobalSet(u64);

impl GlobalSet {
    pub const ALL: Self = Self(u64::MAX);

    pub fn contains(self, id: GlobalId) -> bool {
        self.0 >> (id.0 % u64::BITS) & 1 == 1
    }

    fn insert(&mut self, id: GlobalId) {
        self.0 |= 1 << (id.0 % u64::BITS);
    }

    fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How an instruction uses one variable.
#[derive(Clone, Copy)]
pub struct Use {
    pub root: Root,
    pub writes: bool,
    /// Whether it writes inside one of the variable's blocks.
    pub writes_element: bool,
    /// Whether it shares or replaces a block that the variable itself holds.
    pub shares: bool,
}

/// The variables that instruction `at`, which can be reached, reads or writes.
pub fn uses(program: &Program, function: FunctionId, at: usize) -> impl Iterator<Item = Use> {
    let (instruction, typing) = (program.code()[at], program.typing());
    let (target, source) = match instruction {
        Instruction::Length(_) | Instruction::Columns(_) => (None, None),
        Instruction::Get(place) => (None, Some(place)),
        Instruction::Move(to, from) => (Some(to), Some(from)),
        _ => (instruction.place(), None),
    };
    [(target, true), (source, false)]
        .into_iter()
        .filter_map(move |(place, writes)| {
            let access = typing.access(&program.parts, function, at, place?);
            Some(Use {
                root: access.root,
                writes,
                writes_element: writes && access.enters_block(),
                shares: !access.enters_block()
                    && !typing.layouts.of(access.ty).references.is_empty(),
            })
        })
}

pub fn summarise(program: &Program) -> Vec<Summary> {
    let count = program.declarations().functions.len();
    let (mut summaries, tail_callees): (Vec<_>, Vec<_>) = (0..count as u32)
        .map(|id| survey(program, FunctionId(id)))
        .unzip();
    let callers = reversed(summaries.iter().map(|summary| &summary.callees));
    let levels = heights(&callers);
    let tail_levels = heights(&reversed(tail_callees.iter()));
    for ((summary, level), tail_level) in summaries.iter_mut().zip(levels).zip(tail_levels) {
        summary.checks =
            level.is_none_or(|level| level % LEVELS_BETWEEN_CHECKS == LEVELS_BETWEEN_CHECKS - 1);
        summary.repeats |= summary.checks;
        summary.is_in_tail_cycle = tail_level.is_none();
        // A frame that is reused leaves nobody to keep hold of the arguments.
        if summary.is_in_tail_cycle || summary.tail_calls_itself {
            summary.borrows.fill(false);
        }
    }

    let mut changed: Vec<usize> = (0..count).collect();
    while let Some(callee) = changed.pop() {
        let effects = |it: &Summary| (it.repeats, it.shares, it.writes);
        let (repeats, shares, writes) = effects(&summaries[callee]);
        for &caller in &callers[callee] {
            let summary = &mut summaries[caller];
            let before = effects(summary);
            summary.repeats |= repeats;
            summary.shares = summary.shares.union(shares);
            summary.writes = summary.writes.union(writes);
            changed.extend((effects(summary) != before).then_some(caller));
        }
    }
    summaries
}

/// What a function does itself, and the other functions that it tail-calls.
fn survey(program: &Program, id: FunctionId) -> (Summary, Vec<FunctionId>) {
    let function = &program.declarations().functions[id.index()];
    let mut summary = Summary {
        borrows: vec![true; function.param_count],
        ..Summary::default()
    };
    let mut tail_callees = Vec::new();
    for at in program.reachable(program.body(id)) {
        let instruction = program.code()[at];
        summary.repeats |= program
            .parts
            .targets(instruction)
            .any(|to| to.index() <= at);
        match instruction {
            Instruction::TailCall(callee) if callee == id => {
                (summary.tail_calls_itself, summary.repeats) = (true, true);
            }
            Instruction::TailCall(callee) => {
                tail_callees.push(callee);
                summary.callees.push(callee);
            }
            Instruction::CallFunction(callee) => summary.callees.push(callee),
            // The host may call back.
            Instruction::CallLinked(_) => {
                (summary.shares, summary.writes) = (GlobalSet::ALL, GlobalSet::ALL)
            }
            _ => {}
        }
        for used in uses(program, id, at) {
            match used.root {
                Root::Local(local) if used.writes && local.index() < function.param_count => {
                    summary.borrows[local.index()] = false;
                }
                Root::Local(_) => {}
                Root::Global(global) => {
                    if used.shares {
                        summary.shares.insert(global);
                    }
                    if used.writes_element || used.writes && used.shares {
                        summary.writes.insert(global);
                    }
                }
            }
        }
    }
    summary.callees.sort_unstable();
    summary.callees.dedup();
    (summary, tail_callees)
}

fn reversed<'a>(callees: impl ExactSizeIterator<Item = &'a Vec<FunctionId>>) -> Vec<Vec<usize>> {
    let mut callers = vec![Vec::new(); callees.len()];
    for (caller, callees) in callees.enumerate() {
        callees
            .iter()
            .for_each(|callee| callers[callee.index()].push(caller));
    }
    callers
}

/// The longest chain of calls below each function; `None` if it can reach a cycle.
fn heights(callers: &[Vec<usize>]) -> Vec<Option<u32>> {
    let mut unsettled = vec![0; callers.len()];
    callers
        .iter()
        .flatten()
        .for_each(|&caller| unsettled[caller] += 1);
    let mut heights = vec![0; callers.len()];
    let mut settled: Vec<_> = (0..callers.len())
        .filter(|&id| unsettled[id] == 0)
        .collect();
    while let Some(callee) = settled.pop() {
        for &caller in &callers[callee] {
            heights[caller] = heights[caller].max(heights[callee] + 1);
            unsettled[caller] -= 1;
            settled.extend((unsettled[caller] == 0).then_some(caller));
        }
    }
    heights
        .into_iter()
        .zip(unsettled)
        .map(|(height, left)| (left == 0).then_some(height))
        .collect()
}
