//! Copying bytecode, with hooks that enter native code.
//!
//! A hook stands before each region's header. It starts with a test of a flag among the constants,
//! which its routine clears for a region that does not pay; R then runs at its own speed.

use std::cell::OnceCell;
use std::ops::Range;

use gnur::{ConstId, Instr, Label, Operand, Word};
use rustc_hash::FxHashMap;

use super::detour::needs_detour;
use super::{Assembler, Unit};
use crate::r::{self, Attempt, Protected, Sexp, kind};
use crate::region::{Region, RegionKind};

/// The stack entries that a region's hook has pushed when its routine runs.
pub const HOOK_ARGUMENTS: usize = 5;

/// Functions that call a function argument many times. Any call may be given a twin unnoticed; the
/// list only keeps the others from paying for the hook.
#[rustfmt::skip]
const HIGHER_ORDER: [&str; 27] = [
    "lapply", "sapply", "vapply", "mapply", "Map", "Reduce", "Filter", "apply", "tapply", "outer", "do.call",
    "mclapply", "optim", "optimize", "optimise", "optimHess", "nlm", "nlminb", "constrOptim", "uniroot",
    "integrate", "ode", "lsoda", "rk4", "boot", "map", "map_dbl",
];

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

/// The unit's code with its hooks.
pub fn patched(unit: &'static Unit) -> Attempt<Sexp> {
    let is_hooked = |(_, instr): (usize, Instr)| {
        matches!(
            instr,
            Instr::GetFun { .. }
                | Instr::CheckFun
                | Instr::MakeProm { .. }
                | Instr::MakeClosure { .. }
        )
    };
    if unit.patched.get().is_none()
        && unit.regions().is_empty()
        && !unit.instructions().any(is_hooked)
    {
        return Ok(unit.bytecode);
    }
    copy_of(unit, &unit.patched, Copier::new(unit))
}

/// Code that does nothing but pass a region's hook, for timing it.
pub fn hooks_in_a_row(region: &'static Region, count: u32) -> Attempt<Protected> {
    let mut regions = region.unit.regions().iter();
    let index = regions.position(|other| std::ptr::eq(other, region));
    let (mut assembler, mut copier) = (Assembler::new(Sexp::null())?, Copier::new(region.unit));
    for _ in 0..count {
        copier.region_hook(&mut assembler, index.expect("it is the unit's"), region)?;
    }
    for (_, label) in copier.loose_ends(&assembler) {
        assembler.bind(label);
    }
    assembler.emit(Instr::LdNull);
    assembler.emit(Instr::Return);
    assembler.finish()
}

fn copy_of(unit: &'static Unit, made: &OnceCell<Sexp>, mut copier: Copier) -> Attempt<Sexp> {
    if let Some(&code) = made.get() {
        return Ok(code);
    }
    let mut assembler = Assembler::like(unit)?;
    // The original is always found through the second constant.
    assembler.constant(unit.family.handle(unit)?);
    copier.detours = Some(Vec::new());
    copier.copy(&mut assembler, 0..unit.length())?;
    for (region, start) in copier.detours.take().unwrap_or_default() {
        copier.copy_detour(&mut assembler, region, start)?;
    }
    let code = unit.family.keep(*assembler.finish()?)?;
    Ok(*made.get_or_init(|| code))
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
    twin_flags: FxHashMap<Sexp, ConstId>,
    /// Whether the code's result is swapped for its twin.
    twins_result: bool,
    /// If the copy is to have detours, the loops that need one and where each starts.
    detours: Option<Vec<(&'static Region, Label)>>,
}

impl Copier {
    pub fn new(unit: &'static Unit) -> Self {
        Self {
            unit,
            within: None,
            labels: FxHashMap::default(),
            entries: FxHashMap::default(),
            twin_flags: FxHashMap::default(),
            twins_result: false,
            detours: None,
        }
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
        is_inside && self.within.is_none_or(|outer| !std::ptr::eq(outer, region))
    }

    pub fn instruction(&mut self, assembler: &mut Assembler, position: usize) -> Attempt<()> {
        let (unit, instr) = (self.unit, self.unit.at(position));
        if instr == Instr::Return && self.twins_result {
            // The hook expects a function under the other two entries of an open call.
            [Instr::LdNull; 2]
                .into_iter()
                .for_each(|instr| _ = assembler.emit(instr));
            let source = unit.bytecode.expression();
            self.twin_hook(
                assembler,
                if source.kind() == kind::SYMBOL {
                    source
                } else {
                    Sexp::null()
                },
            )?;
            [Instr::Pop; 2]
                .into_iter()
                .for_each(|instr| _ = assembler.emit(instr));
        }
        let mut words = instr.words();
        for (word, &kind) in words.iter_mut().zip(instr.op().operands()) {
            let id = ConstId::from_word(*word);
            *word = match kind {
                Operand::Label => self
                    .label(assembler, unit.position(Word::from_word(*word)))
                    .to_word(),
                Operand::Labels if !unit.constant(id).is_null() => {
                    let labels = unit
                        .table(id)
                        .into_iter()
                        .map(|to| self.label(assembler, to));
                    let labels = labels.collect();
                    assembler.table(labels)?.to_word()
                }
                Operand::Promise => assembler
                    .constant(patched_argument(
                        unit,
                        opener(unit, position),
                        unit.constant(id),
                    )?)
                    .to_word(),
                Operand::Closure => assembler.fresh(patched_closure(unit, position)?)?.to_word(),
                kind if kind.is_constant() && *word >= 0 => {
                    assembler.constant(unit.constant(id)).to_word()
                }
                _ => *word,
            };
        }
        assembler.emit(Instr::from_words(instr.op(), &words));
        match instr {
            Instr::GetFun { name } => self.twin_hook(assembler, unit.constant(name)),
            Instr::CheckFun => self.twin_hook(assembler, Sexp::null()),
            _ => Ok(()),
        }
    }

    fn region_hook(
        &mut self,
        assembler: &mut Assembler,
        index: usize,
        region: &'static Region,
    ) -> Attempt<()> {
        let [skip, header, visible, invisible] = [(); 4].map(|()| assembler.label());
        let flag = assembler.flag(index as i32)?;
        assembler.unless_set(flag, skip);
        // Values that wait on R's stack are not counted as references until this is done.
        assembler.emit(Instr::IncLnkStk);
        for instr in [
            Instr::LdTrue,
            Instr::IncLnk,
            Instr::LdTrue,
            Instr::DecLnk,
            Instr::Pop,
            Instr::Pop,
        ] {
            assembler.emit(instr);
        }
        assembler.routine("jit_enter")?;
        assembler.load(self.unit.family.handle(self.unit)?);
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
        match &mut self.detours {
            Some(detours) if needs_detour(region) => detours.push((region, skip)),
            _ => assembler.bind(skip),
        }
        Ok(())
    }

    /// Swaps the function that is about to be called for its patched twin.
    pub fn twin_hook(&mut self, assembler: &mut Assembler, name: Sexp) -> Attempt<()> {
        let target = assembler.label();
        let flag = self
            .twin_flags
            .get(&name)
            .map_or_else(|| assembler.flag(0), |&flag| Ok(flag))?;
        assembler.unless_set(flag, target);
        self.twin_flags.insert(name, flag);
        assembler.routine("jit_twin")?;
        assembler.load(self.unit.family.handle(self.unit)?);
        assembler.load(name);
        assembler.emit(Instr::LdConst { value: flag });
        assembler.call_routine(3);
        assembler.emit(Instr::Pop);
        assembler.bind(target);
        Ok(())
    }
}

/// The code of an argument of the call that was opened at `opened`.
pub fn patched_argument(unit: &Unit, opened: usize, code: Sexp) -> Attempt<Sexp> {
    let name = unit.name.borrow().clone();
    let Some(promise) = unit.family.code(code, &name)? else {
        return Ok(code);
    };
    let source = code.expression();
    let may_be_function = source.kind() == kind::SYMBOL
        || (source.kind() == kind::CALL && source.car() == r::symbol("eval.parent")?);
    if !may_be_function || !unit.calls_one_of(opened, &HIGHER_ORDER) {
        return patched(promise);
    }
    copy_of(
        promise,
        &promise.twinning,
        Copier {
            twins_result: true,
            ..Copier::new(promise)
        },
    )
}

/// The instruction that opened the call which an argument at `position` belongs to.
fn opener(unit: &Unit, position: usize) -> usize {
    use gnur::Op::*;
    let adds = |at| {
        matches!(
            unit.at(at).op(),
            MakeProm
                | SetTag
                | DoMissing
                | DoDots
                | PushConstArg
                | PushNullArg
                | PushTrueArg
                | PushFalseArg
        )
    };
    (0..position).rev().find(|&at| !adds(at)).unwrap_or(0)
}

/// MAKECLOSURE's operand, with the body patched.
fn patched_closure(unit: &'static Unit, position: usize) -> Attempt<Sexp> {
    let Some((parts, inner)) = unit.family.closure_at(unit, position)? else {
        return Ok(unit.constant(
            unit.at(position)
                .operand(Operand::Closure)
                .unwrap_or(ConstId(0)),
        ));
    };
    let mut parts = parts.items().to_vec();
    parts[1] = patched(inner)?;
    r::collect(kind::LIST, &parts)
}
