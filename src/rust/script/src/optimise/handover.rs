//! Avoids the copy in `a = f(a)` and `s = s + t` when `a` is a global or a part of a variable.
//! Liveness does the same for whole locals.

use machine::ops::c;
use machine::{FunctionId, Instruction, Place, Root, Step, Type};

use super::Notes;
use super::constants::Globals;
use crate::code::{Access, Op};
use crate::tree::{Kind, Node, Tree, all_same};

/// The globals that each function may use, itself or through its calls. Globals share the bits of
/// one word, which keeps this linear and at worst costs a copy.
pub struct Reach(Vec<u64>);

impl Reach {
    pub fn survey(trees: &[Tree]) -> Self {
        let mut reach = Self(vec![0; trees.len()]);
        let mut callers = vec![Vec::new(); trees.len()];
        for (function, tree) in trees.iter().enumerate() {
            for statement in &tree.statements {
                statement.each_op(&mut |op| match op {
                    Op::Plain(Instruction::CallFunction(callee)) => {
                        callers[callee.index()].push(function)
                    }
                    _ => reach.0[function] |= reach.of(op),
                });
            }
        }
        let mut changed: Vec<_> = (0..trees.len()).collect();
        while let Some(callee) = changed.pop() {
            for &caller in &callers[callee] {
                let both = reach.0[caller] | reach.0[callee];
                changed.extend(
                    (std::mem::replace(&mut reach.0[caller], both) != both).then_some(caller),
                );
            }
        }
        reach
    }

    fn of(&self, op: &Op) -> u64 {
        match op {
            Op::Plain(Instruction::CallFunction(callee)) => self.0[callee.index()],
            // It may call back.
            Op::Plain(Instruction::CallLinked(_)) => u64::MAX,
            _ => op.root().map_or(0, bit),
        }
    }

    /// Whether anything that `node` calls may use `global`.
    fn calls_use(&self, node: &Node, global: Root) -> bool {
        let mut used = 0;
        node.each_op(&mut |op| used |= if op.is_call() { self.of(op) } else { 0 });
        used & bit(global) != 0
    }
}

fn bit(variable: Root) -> u64 {
    match variable {
        Root::Global(id) => 1 << (id.0 % u64::BITS),
        Root::Local(_) => 0,
    }
}

pub(super) fn take_overwritten_global(
    statement: &mut Node,
    globals: &Globals,
    reach: &Reach,
    notes: &mut Notes,
) {
    let Some(global @ Root::Global(_)) = statement.op().and_then(|op| op.whole(&Access::Set))
    else {
        return;
    };
    let value = &mut statement.operands[0];
    if !holds_memory(value.ty) || value.mentions(global) != 1 {
        return;
    }
    if !globals.is_only_for_top_level(global) && reach.calls_use(value, global) {
        return;
    }
    // An error in a function leaves the globals for the next call, so one may be empty only while
    // nothing can fail.
    let is_taken = match notes.function {
        FunctionId::TOP_LEVEL => take(value, global),
        _ => append_last(value, global),
    };
    if is_taken {
        notes.add(format!("{} is handed over, not copied", notes.name(global)));
    }
}

/// For `v.d = f(v.d)` and `a[i] = f(a[i])`.
pub(super) fn take_overwritten_part(
    statement: &mut Node,
    globals: &Globals,
    reach: &Reach,
    notes: &mut Notes,
) {
    if statement.kind == Kind::Sequence {
        if let Some(last) = statement.operands.last_mut() {
            take_overwritten_part(last, globals, reach, notes);
        }
        return;
    }
    let (Kind::Op(Op::Access(Access::Set, place)), Some((value, indices))) =
        (&statement.kind, statement.operands.split_last_mut())
    else {
        return;
    };
    if place.path.is_empty() || !holds_memory(value.ty) {
        return;
    }
    let root = place.root;
    let may_be_empty = matches!(root, Root::Local(_))
        || notes.function == FunctionId::TOP_LEVEL
            && (globals.is_only_for_top_level(root) || !reach.calls_use(value, root));
    let is_steady = |index: &Node| match index.as_variable() {
        Some(variable) => {
            let mut is_written = false;
            value.each_op(&mut |op| {
                is_written |= matches!(op, Op::Access(access, at) if access.writes() && at.root == variable);
            });
            !is_written
                && (globals.is_only_for_top_level(variable) || !reach.calls_use(value, variable))
        }
        None => index.as_constant().is_some(),
    };
    let mut uses = 0;
    value.each_op(&mut |op| {
        uses += usize::from(matches!(op, Op::Access(_, it) if may_overlap(it, place)))
    });
    if may_be_empty
        && uses == 1
        && indices.iter().all(is_steady)
        && take_part(value, place, indices)
    {
        statement.update_effect();
        notes.add(format!(
            "a part of {} is handed over, not copied",
            notes.name(root)
        ));
    }
}

fn may_overlap(a: &Place, b: &Place) -> bool {
    let differ = |steps| matches!(steps, (&Step::Field(a), &Step::Field(b)) if a != b);
    a.root == b.root && !a.path.iter().zip(&b.path).any(differ)
}

/// Whether it found a `get` of the place.
fn take_part(node: &mut Node, place: &Place, indices: &[Node]) -> bool {
    if matches!(node.op(), Some(Op::Access(Access::Get, it)) if it == place)
        && all_same(&node.operands, indices)
    {
        *node = Node::take(
            place.clone(),
            std::mem::take(&mut node.operands),
            node.ty,
            node.span,
        );
        return true;
    }
    let is_taken = node
        .operands
        .iter_mut()
        .any(|it| take_part(it, place, indices));
    node.update_effect();
    is_taken
}

pub(super) fn holds_memory(ty: Type) -> bool {
    matches!(ty, Type::String | Type::Array(_) | Type::Struct(_))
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

/// If `value` is `s + a + b`, makes it work out `a + b` before it takes `s`.
fn append_last(value: &mut Node, string: Root) -> bool {
    let Some(mut start) = detach_start(value, string) else {
        return false;
    };
    take(&mut start, string);
    let span = value.span;
    let rest = std::mem::replace(value, Node::nothing(span));
    let both = Node::apply(Instruction::Swap, vec![rest, start], Type::String, span);
    *value = Node::apply(JOIN, vec![both], Type::String, span);
    true
}

const JOIN: Instruction = Instruction::Binary(c::Binary::Add, Type::String);

/// Removes `string` from the start of a chain of joins.
fn detach_start(join: &mut Node, string: Root) -> Option<Node> {
    if join.instruction() != Some(JOIN) {
        return None;
    }
    if join.operands[0].as_variable() != Some(string) {
        return detach_start(&mut join.operands[0], string);
    }
    let start = join.operands.swap_remove(0);
    *join = join.operands.remove(0);
    Some(start)
}
