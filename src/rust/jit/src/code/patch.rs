//! Copying bytecode for R to run in the midst of native code, with hooks that lead back.
//!
//! A hook stands before each region's header, and another after each function has been found. It
//! starts with a test of a flag among the constants, which its routine clears if it does not pay.

use std::ops::Range;

use gnur::{ConstId, Instr, Label, Operand, Word};
use rustc_hash::FxHashMap;

use super::{Assembler, Unit, entry, with_entry};
use crate::handle;
use crate::r::{Attempt, Sexp};
use crate::region::{Region, RegionKind};

/// The stack entries that a region's hook has pushed when its routine runs.
pub const HOOK_ARGUMENTS: usize = 5;

/// What a region's routine leaves in its flag, to say where R goes on.
pub struct Selector;

impl Selector {
    pub const OFF: i32 = 0;
    /// R runs the header itself.
    pub const HEADER: i32 = 1;
    pub const VISIBLE_RESULT: i32 = 2;
    pub const INVISIBLE_RESULT: i32 = 3;
    /// The first of [`Region::targets`].
    pub const TARGETS: i32 = 4;
}

/// Copies ranges of a unit's instructions. Whoever asks for a label that no copy binds, binds it.
pub struct Copier {
    pub(super) unit: &'static Unit,
    /// The region that the copy runs inside of, which gets no hook.
    within: Option<&'static Region>,
    /// Where jumps to a position land, before its hooks.
    pub(super) labels: FxHashMap<usize, Label>,
    /// Where to carry on at a position, after its hooks.
    entries: FxHashMap<usize, Label>,
    redirection_flags: FxHashMap<Sexp, ConstId>,
    has_hooks: bool,
    /// If loops go on in another copy, where jumps back to a position land.
    back_edges: Option<FxHashMap<usize, Label>>,
}

impl Copier {
    pub fn new(unit: &'static Unit) -> Self {
        Self {
            unit,
            within: None,
            labels: FxHashMap::default(),
            entries: FxHashMap::default(),
            redirection_flags: FxHashMap::default(),
            has_hooks: true,
            back_edges: None,
        }
    }

    pub fn without_hooks(unit: &'static Unit) -> Self {
        Self {
            has_hooks: false,
            ..Self::new(unit)
        }
    }

    /// Copies without hooks from the first of these labels to the end, and binds them. Each loop makes
    /// one pass there. Gives the labels at which they go on.
    pub fn one_pass(
        unit: &'static Unit,
        assembler: &mut Assembler,
        labels: FxHashMap<usize, Label>,
    ) -> Attempt<FxHashMap<usize, Label>> {
        let mut copier = Self {
            back_edges: Some(FxHashMap::default()),
            ..Self::without_hooks(unit)
        };
        copier.copy_from(assembler, labels)?;
        Ok(copier.back_edges.unwrap_or_default())
    }

    /// Copies from the first of these labels to the end, and binds them.
    pub fn copy_from(
        &mut self,
        assembler: &mut Assembler,
        labels: FxHashMap<usize, Label>,
    ) -> Attempt<()> {
        let end = self.unit.length();
        let start = labels.keys().copied().min().unwrap_or(end);
        self.labels = labels;
        self.copy(assembler, start..end)
    }

    pub fn within(region: &'static Region) -> Self {
        Self {
            within: Some(region),
            ..Self::new(region.unit)
        }
    }

    pub fn label(&mut self, assembler: &mut Assembler, position: usize) -> Label {
        *self
            .labels
            .entry(position)
            .or_insert_with(|| assembler.label())
    }

    pub fn entry(&mut self, assembler: &mut Assembler, position: usize) -> Label {
        *self
            .entries
            .entry(position)
            .or_insert_with(|| assembler.label())
    }

    /// Whether the instruction is among those that the region's own copy has.
    pub fn copies(&self, position: usize) -> bool {
        self.within
            .is_none_or(|region| region.range.contains(&position) && !region.is_loop_at(position))
    }

    /// The positions that are jumped to and have not been copied, with their labels.
    pub fn loose_ends(&self, assembler: &Assembler) -> Vec<(usize, Label)> {
        let mut ends: Vec<_> = self
            .labels
            .iter()
            .map(|(&at, &label)| (at, label))
            .collect();
        ends.retain(|&(_, label)| assembler.position(label).is_none());
        ends.sort_by_key(|&(at, _)| at);
        ends
    }

    pub fn copy(&mut self, assembler: &mut Assembler, range: Range<usize>) -> Attempt<()> {
        let mut hooked: Vec<_> = self.unit.regions().iter().enumerate().collect();
        hooked.retain(|(_, region)| self.has_hook(region, &range));
        hooked.sort_by_key(|(_, region)| region.header);
        let mut hooked = hooked.into_iter().peekable();
        for position in range {
            assembler.locate_as(self.unit, position);
            let next = hooked
                .peek()
                .filter(|(_, region)| region.header == position);
            // A function's hook is passed once, even if a loop starts at the same place.
            if let Some(&(index, region)) = next.filter(|(_, r)| r.kind == RegionKind::Function) {
                self.region_hook(assembler, index, region)?;
                hooked.next();
            }
            let label = self.label(assembler, position);
            if self.within.is_some_and(|outer| outer.is_loop_at(position)) {
                assembler.emit(Instr::Goto { target: label });
                continue;
            }
            assembler.bind(label);
            while let Some((index, region)) = hooked.next_if(|(_, r)| r.header == position) {
                self.region_hook(assembler, index, region)?;
            }
            if let Some(&entry) = self.entries.get(&position) {
                assembler.bind(entry);
            }
            self.instruction(assembler, position)?;
        }
        Ok(())
    }

    fn has_hook(&self, region: &Region, copied: &Range<usize>) -> bool {
        let is_inside = copied.start <= region.range.start && region.range.end <= copied.end;
        self.has_hooks && is_inside && self.within.is_none_or(|outer| !std::ptr::eq(outer, region))
    }

    pub fn instruction(&mut self, assembler: &mut Assembler, position: usize) -> Attempt<()> {
        let (unit, instr) = (self.unit, self.unit.at(position));
        let mut words = instr.words();
        for (word, &kind) in words.iter_mut().zip(instr.op().operands()) {
            let id = ConstId::from_word(*word);
            *word = match kind {
                Operand::Label => {
                    let target = unit.position(Word::from_word(*word));
                    let labels = match &mut self.back_edges {
                        Some(back_edges) if target <= position => back_edges,
                        _ => &mut self.labels,
                    };
                    let label = labels.entry(target).or_insert_with(|| assembler.label());
                    label.to_word()
                }
                Operand::Labels if !unit.constant(id).is_null() => {
                    let labels = unit
                        .table(id)
                        .into_iter()
                        .map(|to| self.label(assembler, to));
                    let labels = labels.collect();
                    assembler.table(labels)?.to_word()
                }
                Operand::Promise => assembler
                    .constant(self.argument(unit.constant(id))?)
                    .to_word(),
                Operand::Closure => assembler
                    .fresh(with_entry(unit, unit.constant(id))?)?
                    .to_word(),
                kind if kind.is_constant() && *word >= 0 => {
                    assembler.constant(unit.constant(id)).to_word()
                }
                _ => *word,
            };
        }
        assembler.emit(Instr::from_words(instr.op(), &words));
        match instr {
            _ if !self.has_hooks => Ok(()),
            Instr::GetFun { name } => self.redirection_hook(assembler, unit.constant(name)),
            Instr::CheckFun => self.redirection_hook(assembler, Sexp::null()),
            _ => Ok(()),
        }
    }

    /// The code of an argument, which enters the VM if it loops or calls.
    pub fn argument(&self, code: Sexp) -> Attempt<Sexp> {
        if !self.has_hooks {
            return Ok(code);
        }
        let name = self.unit.name.borrow().clone();
        match self.unit.family.code(code, &name)? {
            Some(promise) if promise.is_worth_entering() => entry(promise),
            _ => Ok(code),
        }
    }

    fn region_hook(
        &mut self,
        assembler: &mut Assembler,
        index: usize,
        region: &'static Region,
    ) -> Attempt<()> {
        let [skip, header, visible, invisible] = [(); 4].map(|()| assembler.label());
        let flag = assembler.flag(index as i32, true)?;
        assembler.unless_set(flag, skip);
        assembler.emit(Instr::IncLnkStk);
        assembler.count_waiting_values();
        assembler.routine("jit_enter")?;
        assembler.load(handle::of(self.unit)?);
        assembler.emit(Instr::LdConst { value: flag });
        assembler.witness();
        assembler.call_routine(3);
        assembler.emit(Instr::DecLnkStk);

        let exits: Vec<_> = region
            .targets
            .iter()
            .map(|&to| (to, assembler.label()))
            .collect();
        let returns = if region.has_result() {
            [visible, invisible]
        } else {
            [header; 2]
        };
        let labels = [header]
            .into_iter()
            .chain(returns)
            .chain(exits.iter().map(|exit| exit.1));
        let by_number = assembler.table(labels.chain([header]).collect())?;
        let (call, names) = (assembler.hook_call(), assembler.constant(Sexp::null()));
        assembler.emit(Instr::LdConst { value: flag });
        assembler.emit(Instr::Switch {
            call,
            names,
            by_name: names,
            by_number,
        });
        if region.has_result() {
            for (label, visibility) in [(visible, Instr::Visible), (invisible, Instr::Invisible)] {
                assembler.bind(label);
                assembler.emit(visibility);
                let leave = match region.kind {
                    RegionKind::Call => Instr::Goto {
                        target: self.label(assembler, region.range.end),
                    },
                    _ => Instr::Return,
                };
                assembler.emit(leave);
            }
        }
        for (to, label) in exits {
            let target = self.label(assembler, to);
            assembler.bind(label);
            assembler.emit(Instr::Pop);
            assembler.emit(Instr::Goto { target });
        }
        assembler.bind(header);
        assembler.emit(Instr::Pop);
        assembler.bind(skip);
        Ok(())
    }

    /// Swaps the function that is about to be called for one that enters the VM.
    pub fn redirection_hook(&mut self, assembler: &mut Assembler, name: Sexp) -> Attempt<()> {
        let target = assembler.label();
        let flag = self
            .redirection_flags
            .get(&name)
            .map_or_else(|| assembler.flag(0, true), |&flag| Ok(flag))?;
        assembler.unless_set(flag, target);
        self.redirection_flags.insert(name, flag);
        // Saved functions call it by this name.
        assembler.routine("jit_twin")?;
        assembler.load(handle::of(self.unit)?);
        assembler.load(name);
        assembler.emit(Instr::LdConst { value: flag });
        assembler.call_routine(3);
        assembler.emit(Instr::Pop);
        assembler.bind(target);
        Ok(())
    }
}
