//! What liveness buys: no dead stores, and slots that variables share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use machine::{FunctionId, Instruction, LocalId, Root, Type, Variable};
use rustc_hash::FxHashMap;

use super::Notes;
use super::liveness::{Live, Liveness};
use crate::code::{Access, Body, Op};

/// How many variables are listed in a slot's name or in a note.
const NAMES_SHOWN: usize = 4;

/// Also leaves a value on the stack when it would be stored only to be read straight back.
pub(super) fn remove_dead_stores(body: &mut Body, notes: &mut Notes) {
    let liveness = Liveness::of(body, notes.function().locals.len());
    let mut is_removed = vec![false; body.lines.len()];
    let mut last_read = None;
    liveness.walk(&mut body.lines, |at, line, live| {
        let (read_next, Some(slot)) = (last_read.take(), line.op.local()) else {
            return;
        };
        let (is_dead, is_set) = (
            liveness.is_dead(slot, live),
            line.op.whole(&Access::Set).is_some(),
        );
        if is_set && is_dead {
            line.op = Op::Plain(Instruction::Pop);
            let name = notes.name(Root::Local(slot));
            notes.add_at(
                line.statement,
                format!("removed a store to {name} that nothing reads"),
            );
        } else if is_set && read_next == Some(slot) {
            is_removed[at..at + 2].fill(true);
        } else if is_dead && line.op.whole(&Access::Get).is_some() {
            last_read = Some(slot);
        }
    });
    let mut is_removed = is_removed.into_iter();
    body.lines.retain(|_| is_removed.next() == Some(false));
}

/// Gives each variable its slot, and returns the slots.
pub(super) fn allocate(body: &mut Body, notes: &mut Notes) -> Vec<Variable> {
    let liveness = Liveness::of(body, notes.function().locals.len());
    if notes.function != FunctionId::TOP_LEVEL {
        liveness.walk(&mut body.lines, |_, line, live| {
            if let Op::Plain(Instruction::CallFunction(callee)) = line.op {
                notes.add_at(line.statement, survivors(callee, live, notes));
            }
        });
    }
    let (slots, numbers) = share(body, liveness.extents(&body.lines), notes);
    for line in &mut body.lines {
        if let Op::Access(_, place) = &mut line.op
            && let Root::Local(slot) = &mut place.root
        {
            *slot = numbers[slot.index()];
        }
    }
    slots
}

fn survivors(callee: FunctionId, live: &Live, notes: &Notes) -> String {
    let mut shown: Vec<_> = live.iter().take(NAMES_SHOWN).collect();
    shown.sort();
    let names = shown.into_iter().map(|&slot| notes.name(Root::Local(slot)));
    let names: Vec<_> = names
        .chain((live.len() > NAMES_SHOWN).then_some("..."))
        .collect();
    let callee = &notes.declarations.functions[callee.index()].name;
    match names.is_empty() {
        true => format!("no variable is live across the call of {callee}"),
        false => format!("live across the call of {callee}: {}", names.join(", ")),
    }
}

/// A linear scan. Gives the slots, and the slot of each variable.
fn share(
    body: &Body,
    mut extents: Vec<Option<(usize, usize)>>,
    notes: &mut Notes,
) -> (Vec<Variable>, Vec<LocalId>) {
    let function = notes.function();
    for extent in &mut extents[..function.param_count] {
        *extent = Some((0, extent.map_or(0, |(_, end)| end)));
    }
    let mut order: Vec<_> = (0..)
        .zip(extents)
        .filter_map(|(local, extent)| Some((extent?, local)))
        .collect();
    order.sort_by_key(|&((start, _), local)| (start, local));

    let (mut slots, mut numbers) = (
        Vec::<Variable>::new(),
        vec![LocalId(0); function.locals.len()],
    );
    // The slots of each type, by the line at which they fall free.
    let mut taken: FxHashMap<Type, BinaryHeap<Reverse<(usize, usize)>>> = FxHashMap::default();
    for ((start, end), local) in order {
        let variable: &Variable = &function.locals[local];
        let candidates = taken.entry(variable.ty).or_default();
        let is_free = candidates
            .peek()
            .is_some_and(|Reverse((last, _))| *last < start);
        let number = match is_free.then(|| candidates.pop()).flatten() {
            Some(Reverse((_, number))) => {
                let is_parameter = number < function.param_count;
                let note = add_tenant(&mut slots[number].name, &variable.name, is_parameter);
                notes
                    .written
                    .extend(note.map(|note| (body.lines[start].statement, note)));
                number
            }
            None => {
                slots.push(variable.clone());
                slots.len() - 1
            }
        };
        // An index error names its array, so an array keeps a slot to itself.
        if !matches!(variable.ty, Type::Array(_) | Type::Struct(_)) {
            candidates.push(Reverse((end, number)));
        }
        numbers[local] = LocalId(number as u32);
    }
    (slots, numbers)
}

/// Adds a variable to the name of its slot, and gives a note if it is new there. A parameter keeps
/// its own name, which callers use.
fn add_tenant(slot: &mut String, variable: &str, is_parameter: bool) -> Option<String> {
    if slot.split('/').any(|tenant| tenant == variable) {
        return None;
    }
    let note = format!("{variable} shares the slot of {}", slot.split('/').next()?);
    if !is_parameter && slot.split('/').count() < NAMES_SHOWN {
        *slot = format!("{slot}/{variable}");
    }
    Some(note)
}
