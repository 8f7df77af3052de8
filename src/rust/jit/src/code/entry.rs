//! The bytecode that leads from R into the VM. It stands in for a function's body, or for other code.

use gnur::Instr;

use super::{Assembler, Copier, Unit};
use crate::handle;
use crate::r::{self, Attempt, Protected, Sexp, ffi, kind};

/// R names this constant of an entry in an error, and the VM keeps it up to date.
pub const EXPRESSION_CONSTANT: usize = 2;

/// The unit's entry.
pub fn entry(unit: &'static Unit) -> Attempt<Sexp> {
    if let Some(&entry) = unit.entry.get() {
        return Ok(entry);
    }
    let (family, handle) = (unit.family, handle::of(unit)?);
    let is_on_probation = crate::vm::is_trivial(unit.bytecode) && !family.ignores_cost();
    let entry = match is_on_probation {
        true => entry_on_probation(unit, handle)?,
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
    enter(&mut assembler, handle, None)?;
    let call = assembler.fresh(r::language(
        r::symbol("{")?,
        r::cons(original, Sexp::null())?,
    )?)?;
    assembler.emit(Instr::CallSpecial { call });
    assembler.emit(Instr::Return);
    assembler.finish()
}

/// Code without loops or calls gains only on long vectors. The VM counts the flag down with each quick call, and once
/// that is zero, R runs the code at its own speed.
fn entry_on_probation(unit: &'static Unit, handle: Sexp) -> Attempt<Protected> {
    let mut assembler = Assembler::like(unit)?;
    start(&mut assembler, handle);
    let (flag, plain) = (assembler.flag(0)?, assembler.label());
    assembler.unless_set(flag, plain);
    enter(&mut assembler, handle, Some(flag))?;
    assembler.bind(plain);
    Copier::without_hooks(unit).copy(&mut assembler, 0..unit.length())?;
    assembler.finish()
}

fn start(assembler: &mut Assembler, handle: Sexp) {
    // The original is always found through the second constant.
    assembler.constant(handle);
    let expression = assembler.locate_at_variable(ffi::R_DotsSymbol);
    assert_eq!(expression.index(), EXPRESSION_CONSTANT);
}

/// Returns what the VM gives. It goes on where rbc is not installed, since R has then put another
/// environment in place of the namespace.
fn enter(assembler: &mut Assembler, handle: Sexp, flag: Option<gnur::ConstId>) -> Attempt<()> {
    let (call, [found, absent]) = (assembler.hook_call(), [(); 2].map(|()| assembler.label()));
    assembler.count_waiting_values();
    let name = assembler.constant(r::symbol(".External2")?);
    assembler.emit(Instr::GetBuiltin { name });
    assembler.routine("jit_run")?;
    assembler.emit(Instr::Dup);
    assembler.emit(Instr::IsNull);
    assembler.emit(Instr::BrIfNot {
        call,
        target: found,
    });
    assembler.emit(Instr::Goto { target: absent });
    assembler.bind(found);
    assembler.emit(Instr::PushArg);
    for value in [assembler.constant(handle)].into_iter().chain(flag) {
        assembler.emit(Instr::PushConstArg { value });
    }
    assembler.emit(Instr::CallBuiltin { call });
    assembler.emit(Instr::Return);
    assembler.bind(absent);
    Ok(())
}
