//! Finds stores into an array or struct parameter that nothing can see. In C the caller would see
//! those into an array; here the function has a copy.

use diagnostic::{Error, Span};
use machine::{Declarations, Function, Instruction, LocalId, Root, Type};

use crate::code::{Access, Op};
use crate::tree::{Kind, Node, Tree};
use crate::typecheck::{ASSERTION_FAILED, TEMPORARY};

/// A warning for each such parameter.
pub fn find(declarations: &Declarations, trees: &[Tree]) -> Vec<Error> {
    let is_seen = has_effects(trees);
    let functions = declarations.functions.iter().zip(trees);
    let uses: Vec<_> = functions.map(|(it, tree)| uses(it, tree)).collect();
    let mut warnings = Vec::new();
    for (id, function) in declarations.functions.iter().enumerate() {
        if !uses[id]
            .iter()
            .any(|it| it.last_store.is_some() || !it.passed.is_empty())
        {
            continue;
        }
        let earliest = earliest_reached(&trees[id]);
        let is_idle = function.result == Type::Void && !is_seen[id];
        for (parameter, used) in function.params().iter().zip(&uses[id]) {
            let unread = used.last_store.filter(|&(at, _)| {
                is_idle || used.last_read.is_none_or(|read| read < earliest[at])
            });
            let stores = |it: &&Passed| {
                let is_void = declarations.functions[it.callee].result == Type::Void;
                // A `void` callee gets a warning of its own.
                is_idle && !is_void && uses[it.callee][it.position].last_store.is_some()
            };
            let passed = || used.passed.iter().find(stores).map(|it| it.span);
            if let Some(span) = unread.map(|(_, span)| span).or_else(passed) {
                warnings.push(warning(declarations, &parameter.name, parameter.ty).at(span));
            }
        }
    }
    // Each specialised copy of a function has the same faults.
    warnings.sort_by_key(|it| it.span.map(|span| span.start));
    warnings.dedup_by_key(|it| it.span);
    warnings
}

fn warning(declarations: &Declarations, name: &str, ty: Type) -> Error {
    let reference = match declarations.as_array(ty) {
        Some(array) => {
            let element = declarations.type_name(array.element);
            format!("{element} (&{name}){}", "[]".repeat(array.rank.into()))
        }
        None => format!("{} &{name}", declarations.type_name(ty)),
    };
    Error::wrong_type(format!(
        "this change to `{name}` is lost: the function has its own copy"
    ))
    .note(format!(
        "to change the caller's, declare it as `{reference}`"
    ))
}

/// What a function does with one parameter. Numbers are those of statements.
#[derive(Clone, Default)]
struct Uses {
    last_store: Option<(usize, Span)>,
    /// Reading it only to update it does not count.
    last_read: Option<usize>,
    /// The last use of its length, which counts as a read if it is ever set as a whole.
    last_measure: Option<usize>,
    is_replaced: bool,
    passed: Vec<Passed>,
}

#[derive(Clone)]
struct Passed {
    callee: usize,
    position: usize,
    span: Span,
}

fn uses(function: &Function, tree: &Tree) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); function.param_count];
    let is_aggregate = |slot: &LocalId| {
        let parameter = function.params().get(slot.index());
        parameter.is_some_and(|it| matches!(it.ty, Type::Array(_) | Type::Struct(_)))
    };
    let parameter = |op: &Op| op.local().filter(is_aggregate);
    for (at, statement) in tree.statements.iter().enumerate() {
        let updated = only_updates(statement, function);
        each_node(statement, &mut |node| match node.op() {
            Some(op @ Op::Access(access, place)) if let Some(slot) = parameter(op) => {
                let used = &mut uses[slot.index()];
                used.is_replaced |= op.whole(&Access::Set).is_some();
                match access {
                    // A whole variable is set to a call's result when it comes back from being lent.
                    Access::Set if !place.path.is_empty() || is_call(&node.operands[0]) => {
                        used.last_store = Some((at, node.span))
                    }
                    Access::Get | Access::Take if updated != Some(slot) => {
                        used.last_read = Some(at)
                    }
                    Access::Length | Access::Columns if updated != Some(slot) => {
                        used.last_measure = Some(at)
                    }
                    _ => {}
                }
            }
            Some(Op::Plain(Instruction::CallFunction(callee))) => {
                for (position, argument) in node.operands.iter().enumerate() {
                    if let Some(Root::Local(slot)) = argument.as_variable()
                        && is_aggregate(&slot)
                    {
                        let (callee, span) = (callee.index(), argument.span);
                        uses[slot.index()].passed.push(Passed {
                            callee,
                            position,
                            span,
                        });
                    }
                }
            }
            _ => {}
        });
    }
    for used in uses.iter_mut().filter(|it| it.is_replaced) {
        used.last_read = used.last_read.max(used.last_measure);
    }
    uses
}

/// The variable that a statement stores in, if it does nothing else.
fn only_updates(statement: &Node, function: &Function) -> Option<LocalId> {
    let mut last = statement;
    while last.kind == Kind::Sequence {
        last = last.operands.last()?;
    }
    let (slot, mut does_more) = (last.op()?.local()?, false);
    let is_temporary = |it: LocalId| function.locals[it.index()].name == TEMPORARY;
    statement.each_op(&mut |op| {
        does_more |= match op {
            Op::Access(access, _) => {
                access.writes() && op.local().is_none_or(|it| it != slot && !is_temporary(it))
            }
            _ => op.is_call() || reaches_out(op),
        };
    });
    (!does_more).then_some(slot)
}

/// For each statement, the first of those that may run after it.
fn earliest_reached(tree: &Tree) -> Vec<usize> {
    let mut labels = vec![0; tree.label_count];
    for (at, statement) in tree.statements.iter().enumerate() {
        statement.each_op(&mut |op| {
            if let Op::Label(label) = op {
                labels[label.index()] = at;
            }
        });
    }
    let (mut earliest, mut target) = (vec![0; tree.statements.len()], usize::MAX);
    for (at, statement) in tree.statements.iter().enumerate().rev() {
        statement.each_op(&mut |op| {
            target = op
                .targets()
                .map(|it| labels[it.index()])
                .fold(target, usize::min);
        });
        earliest[at] = target.min(at);
    }
    for at in 0..earliest.len() {
        earliest[at] = earliest[earliest[at]];
    }
    earliest
}

/// Whether each function may do anything but give its result, itself or through its calls.
fn has_effects(trees: &[Tree]) -> Vec<bool> {
    let (mut callers, mut pending) = (vec![Vec::new(); trees.len()], Vec::new());
    for (id, tree) in trees.iter().enumerate() {
        for statement in &tree.statements {
            statement.each_op(&mut |op| match op {
                Op::Plain(Instruction::CallFunction(callee)) => callers[callee.index()].push(id),
                _ if reaches_out(op) => pending.push(id),
                _ => {}
            });
        }
    }
    let mut has_effects = vec![false; trees.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut has_effects[id], true) {
            pending.append(&mut callers[id]);
        }
    }
    has_effects
}

fn is_call(node: &Node) -> bool {
    matches!(node.instruction(), Some(Instruction::CallFunction(_)))
}

fn reaches_out(op: &Op) -> bool {
    use Instruction::{CallLinked, Raise, Write};
    match op {
        Op::Access(access, _) => access.writes() && op.local().is_none(),
        // The compiler's own checks are not what a function is for.
        Op::Trap(message) => message.starts_with(ASSERTION_FAILED),
        _ => matches!(op, Op::Plain(CallLinked(_) | Raise | Write)),
    }
}

fn each_node(node: &Node, visit: &mut impl FnMut(&Node)) {
    node.operands
        .iter()
        .for_each(|operand| each_node(operand, visit));
    visit(node);
}
