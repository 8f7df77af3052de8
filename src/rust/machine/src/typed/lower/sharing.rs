//! Plans where a function checks that an array is unshared before it writes an element.
//!
//! A check holds until the array is next read or set whole. For a loop that writes an array and
//! does neither, every edge into the loop makes the check, so none is left inside it.

use rustc_hash::FxHashMap;

use super::summary::{GlobalSet, Summary, uses};
use super::unit::Part;
use crate::typed::Instance;
use crate::typed::layout::Access;
use crate::{Instruction, Root};

/// A set of the arrays in [`Sharing::arrays`], a bit for each.
pub type Arrays = u64;

pub struct Sharing {
    /// A place inside each array that is followed. Any others are checked at every write.
    pub arrays: Vec<Access>,
    start: usize,
    /// For each instruction, the arrays that it may leave shared.
    spoiled: Vec<Arrays>,
    /// For each instruction, the arrays that must be unshared on every edge to it.
    required: Vec<Arrays>,
}

impl Sharing {
    pub fn plan(instance: &Instance, summaries: &[Summary], part: &Part) -> Self {
        let program = instance.program();
        let (function, body) = (part.function, &part.code);
        let nothing = vec![0; body.len()];
        let mut plan = Self {
            arrays: Vec::new(),
            start: body.start,
            spoiled: nothing.clone(),
            required: nothing.clone(),
        };
        let mut written = nothing;
        let mut loop_ends = FxHashMap::default();
        for at in program.reachable(body.clone()) {
            let instruction = program.code()[at];
            loop_ends.extend(
                program
                    .parts
                    .targets(instruction)
                    .filter(|to| (body.start..=at).contains(&to.index()))
                    .map(|to| (to.index(), at)),
            );
            let Some(place) = instruction
                .place()
                .filter(|_| uses(program, function, at).any(|it| it.writes_element))
            else {
                continue;
            };
            let access = program.typing().access(&program.parts, function, at, place);
            let is_followed =
                !access.hops[0].is_inline && !instance.image().is_exclusive(access.root);
            if is_followed && plan.find(&access) == 0 && plan.arrays.len() < Arrays::BITS as usize {
                plan.arrays.push(access.clone());
            }
            written[at - body.start] = plan.find(&access);
        }
        if plan.arrays.is_empty() {
            return plan;
        }

        for at in program.reachable(body.clone()) {
            let globals = match program.code()[at] {
                Instruction::CallFunction(callee) => summaries[callee.index()].shares,
                Instruction::CallLinked(_) => GlobalSet::ALL,
                _ => GlobalSet::default(),
            };
            let by_callee =
                plan.select(|array| matches!(array.root, Root::Global(id) if globals.contains(id)));
            let shared = uses(program, function, at).filter(|it| it.shares);
            plan.spoiled[at - body.start] = shared.fold(by_callee, |set, it| {
                set | plan.select(|array| array.root == it.root)
            });
        }
        let loops: Vec<_> = loop_ends
            .into_iter()
            .map(|(head, end)| (head - body.start, end + 1 - body.start))
            .collect();
        (0..plan.arrays.len()).for_each(|index| plan.hoist(1 << index, &written, &loops));
        plan
    }

    /// The array that `access` enters first, if it is followed.
    pub fn find(&self, access: &Access) -> Arrays {
        let first =
            |access: &Access| (access.root, access.hops[0].offset, access.hops[0].is_inline);
        self.select(|array| first(array) == first(access))
    }

    pub fn spoiled(&self, at: usize) -> Arrays {
        self.spoiled[at - self.start]
    }

    pub fn required(&self, at: usize) -> Arrays {
        self.required[at - self.start]
    }

    fn select(&self, is_wanted: impl Fn(&Access) -> bool) -> Arrays {
        self.arrays
            .iter()
            .enumerate()
            .map(|(index, array)| Arrays::from(is_wanted(array)) << index)
            .sum()
    }

    /// Requires `array` throughout each loop that writes it and never spoils it.
    fn hoist(&mut self, array: Arrays, written: &[Arrays], loops: &[(usize, usize)]) {
        let positions =
            |sets: &[Arrays]| Vec::from_iter((0..sets.len()).filter(|&at| sets[at] & array != 0));
        let (writes, spoils) = (positions(written), positions(&self.spoiled));
        let mut opened = vec![0i32; written.len() + 1];
        for &(start, end) in loops {
            let occurs = |list: &[usize]| {
                list.partition_point(|&at| at < start) < list.partition_point(|&at| at < end)
            };
            if occurs(&writes) && !occurs(&spoils) {
                opened[start] += 1;
                opened[end] -= 1;
            }
        }
        let mut open = 0;
        for (required, change) in self.required.iter_mut().zip(opened) {
            open += change;
            *required |= if open > 0 { array } else { 0 };
        }
    }
}
