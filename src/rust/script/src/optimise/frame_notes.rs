//! Points out where the machine reuses a frame. That takes no phase: a frame is only a stretch of the
//! stack, which the next call takes over as it is.

use machine::{Declarations, Instruction};
use rustc_hash::FxHashMap;

use crate::code::{Body, Op};

/// Notes each call that is sure to follow one of the same function in the same statement.
pub(super) fn add(declarations: &Declarations, body: &mut Body) {
    // For each function, the statement of its latest call and how many labels came before that.
    let (mut latest, mut labels) = (FxHashMap::default(), 0);
    for line in &body.lines {
        let here = (line.statement, labels);
        match line.op {
            // A jump to here may have gone round the earlier call.
            Op::Label(_) => labels += 1,
            Op::Plain(Instruction::CallFunction(callee))
                if latest.insert(callee, here) == Some(here) =>
            {
                let name = &declarations.functions[callee.index()].name;
                let note = format!("{name} reuses the stack space of its last frame");
                let note = (line.statement, note);
                if body.notes.last() != Some(&note) {
                    body.notes.push(note);
                }
            }
            _ => {}
        }
    }
}
