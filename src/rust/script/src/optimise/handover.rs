//! Spares `a = f(a)` and `s = s + t` their copy when the variable is a global. Liveness does the
//! same for locals.

use machine::{Instruction, Root, Type};

use super::Notes;
use super::constants::Globals;
use crate::code::{Access, Op};
use crate::tree::{Effect, Kind, Node};

pub(super) fn take_overwritten_global(statement: &mut Node, globals: &Globals, notes: &mut Notes) {
    let Some(global @ Root::Global(_)) = statement.op().and_then(|op| op.whole(&Access::Set))
    else {
        return;
    };
    let value = &mut statement.operands[0];
    // An error in a function leaves the globals for the next call, so it must not lose one.
    let is_unseen = globals.is_only_for_top_level(global) || only_joins(value);
    if holds_memory(value.ty) && is_unseen && value.mentions(global) == 1 && take(value, global) {
        notes.add(format!("{} is handed over, not copied", notes.name(global)));
    }
}

pub(super) fn holds_memory(ty: Type) -> bool {
    matches!(ty, Type::String | Type::Array(_) | Type::Struct(_))
}

/// Whether nothing in it runs other code or raises an error, unless a string grows too long.
fn only_joins(node: &Node) -> bool {
    let is_join = matches!(
        node.instruction(),
        Some(Instruction::Binary(_, Type::String))
    );
    node.effect == Effect::None || is_join && node.operands.iter().all(only_joins)
}

/// Whether it found a `get` of the whole variable.
fn take(node: &mut Node, variable: Root) -> bool {
    if node.as_variable() == Some(variable) {
        node.kind = Kind::Op(Op::Access(Access::Take, variable.into()));
        return true;
    }
    node.operands
        .iter_mut()
        .any(|operand| take(operand, variable))
}
