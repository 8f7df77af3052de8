//! The bytecode that leads from R into the VM. It stands in for a function's body, or for other code.

use gnur::{ConstId, Instr, Label};
use rustc_hash::FxHashMap;

use super::{Assembler, Copier, Unit};
use crate::handle;
use crate::r::{self, Attempt, Protected, Sexp, ffi, kind};

/// R names this constant of an entry in an error, and the VM keeps it up to date.
pub const EXPRESSION_CONSTANT: usize = 2;

/// A function of up to this many instructions may be quicker in R, if it makes no more than this many
/// passes of its loops.
const LONGEST_SMALL: usize = 80;
const FEW_PASSES: usize = 8;

/// The unit's entry.
pub fn entry(unit: &'static Unit) -> Attempt<Sexp> {
    if let Some(&entry) = unit.entry.get() {
        return Ok(entry);
    }
    let (family, handle) = (unit.family, handle::of(unit)?);
    let starts_in_r = family.trial.as_ref().is_some_and(|trial| trial.starts_in_r);
    let is_quick = || crate::vm::is_trivial(unit.bytecode) || is_small(unit);
    let entry = match starts_in_r || !family.ignores_cost() && is_quick() {
        true => entry_on_probation(unit, handle, !starts_in_r)?,
        false => plain_entry(unit.bytecode, handle)?,
    };
    let entry = family.keep(*entry)?;
    Ok(*unit.entry.get_or_init(|| entry))
}

/// The entry of code that belongs to no `jit()`, and takes on that of whoever calls it.
pub fn entry_without_unit(body: Sexp, formals: Option<Sexp>) -> Attempt<Protected> {
    plain_entry(body, *handle::without_unit(body, formals)?)
}

/// The operand of a MAKECLOSURE in the unit or its promises, with an entry for the body.
pub fn with_entry(unit: &'static Unit, parts: Sexp) -> Attempt<Sexp> {
    let Some(inner) = unit.family.closure_in(unit, parts)? else {
        return Ok(parts);
    };
    let mut parts = parts.items().to_vec();
    parts[1] = entry(inner)?;
    r::collect(kind::LIST, &parts)
}

fn plain_entry(original: Sexp, handle: Sexp) -> Attempt<Protected> {
    let mut assembler = Assembler::new(original.expression())?;
    start(&mut assembler, handle);
    let absent = assembler.label();
    enter(&mut assembler, handle, None, absent)?;
    assembler.bind(absent);
    let call = assembler.fresh(r::language(
        r::symbol("{")?,
        r::cons(original, Sexp::null())?,
    )?)?;
    assembler.emit(Instr::CallSpecial { call });
    assembler.emit(Instr::Return);
    assembler.finish()
}

fn is_small(unit: &Unit) -> bool {
    let is_plain = |position| {
        use gnur::Op::{CheckFun, MakeClosure, StartLoopCntxt};
        !matches!(
            unit.at(position).op(),
            CheckFun | MakeClosure | StartLoopCntxt
        )
    };
    unit.formals.is_some() && unit.length() <= LONGEST_SMALL && (0..unit.length()).all(is_plain)
}

/// Has R run the code itself while the VM keeps a flag at zero (`vm/probation`). R's bytecode has no
/// cheap way to count passes, so each of the first few has a copy of its own. One more pass leads to a
/// copy with hooks, and sets the flag.
fn entry_on_probation(unit: &'static Unit, handle: Sexp, is_open: bool) -> Attempt<Protected> {
    let mut assembler = Assembler::like(unit)?;
    start(&mut assembler, handle);
    let (flag, plain) = (assembler.flag(0, is_open)?, assembler.label());
    assembler.unless_set(flag, plain);
    enter(&mut assembler, handle, Some(flag), plain)?;
    let mut labels = FxHashMap::from_iter([(0, plain)]);
    for _ in 0..=FEW_PASSES {
        labels = Copier::one_pass(unit, &mut assembler, labels)?;
    }
    let [mut hooked, mut unhooked] = [(); 2].map(|()| FxHashMap::default());
    for (position, label) in labels {
        let (target, absent) = (assembler.label(), assembler.label());
        assembler.bind(label);
        find_routine(&mut assembler, "jit_reopen", absent)?;
        assembler.emit(Instr::LdConst { value: flag });
        assembler.call_routine(1);
        assembler.emit(Instr::Pop);
        assembler.emit(Instr::Goto { target });
        hooked.insert(position, target);
        unhooked.insert(position, absent);
    }
    Copier::new(unit).copy_from(&mut assembler, hooked)?;
    Copier::without_hooks(unit).copy_from(&mut assembler, unhooked)?;
    assembler.finish()
}

fn start(assembler: &mut Assembler, handle: Sexp) {
    // The original is always found through the second constant.
    assembler.constant(handle);
    let expression = assembler.locate_at_variable(ffi::R_DotsSymbol);
    assert_eq!(expression.index(), EXPRESSION_CONSTANT);
}

/// Pushes a routine, or jumps where rbc is not installed, since R has then put another environment in
/// place of the namespace.
fn find_routine(assembler: &mut Assembler, name: &str, absent: Label) -> Attempt<()> {
    let (call, target) = (assembler.hook_call(), assembler.label());
    assembler.routine(name)?;
    assembler.emit(Instr::Dup);
    assembler.emit(Instr::IsNull);
    assembler.emit(Instr::BrIfNot { call, target });
    assembler.emit(Instr::Pop);
    assembler.emit(Instr::Goto { target: absent });
    assembler.bind(target);
    Ok(())
}

/// Returns what the VM gives, unless rbc is `absent`.
fn enter(
    assembler: &mut Assembler,
    handle: Sexp,
    flag: Option<ConstId>,
    absent: Label,
) -> Attempt<()> {
    let call = assembler.hook_call();
    assembler.count_waiting_values();
    let name = assembler.constant(r::symbol(".External2")?);
    assembler.emit(Instr::GetBuiltin { name });
    find_routine(assembler, "jit_run", absent)?;
    assembler.emit(Instr::PushArg);
    for value in [assembler.constant(handle)].into_iter().chain(flag) {
        assembler.emit(Instr::PushConstArg { value });
    }
    assembler.emit(Instr::CallBuiltin { call });
    assembler.emit(Instr::Return);
    Ok(())
}
