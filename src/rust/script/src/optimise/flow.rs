//! Jump threading, and the removal of dead code and of jumps that go nowhere.

use machine::Instruction::{Halt, Jump, JumpIfFalse, JumpIfTrue, Pop, Ret};
use machine::Label;

use super::Notes;
use crate::code::{Body, Line, Op};

pub(super) fn straighten(body: &mut Body, notes: &mut Notes) {
    // Dead code goes first, so that only jumps that can run get a note.
    remove_unreachable(body, notes);
    remove_short_jumps(body);
    thread_jumps(body, notes);
    remove_unreachable(body, notes);
    remove_short_jumps(body);
    remove_unreachable(body, notes);
}

/// The line of each label.
pub(super) fn label_lines(body: &Body) -> Vec<usize> {
    let mut lines = vec![0; body.label_count];
    for (at, line) in body.lines.iter().enumerate() {
        if let Op::Label(label) = line.op {
            lines[label.index()] = at;
        }
    }
    lines
}

/// Also removes the labels that nothing jumps to.
fn remove_unreachable(body: &mut Body, notes: &mut Notes) {
    let labels = label_lines(body);
    let mut is_reached = vec![false; body.lines.len()];
    let mut is_target = vec![false; body.label_count];
    let mut pending = vec![0];
    while let Some(at) = pending.pop() {
        if std::mem::replace(&mut is_reached[at], true) {
            continue;
        }
        let op = &body.lines[at].op;
        for target in op.targets() {
            is_target[target.index()] = true;
            pending.push(labels[target.index()]);
        }
        pending.extend(op.falls_through().then_some(at + 1));
    }
    let (mut is_reached, mut is_noted) = (is_reached.into_iter(), false);
    body.lines
        .retain(|line| match (is_reached.next() == Some(true), &line.op) {
            (_, Op::Label(label)) => is_target[label.index()],
            (true, _) => {
                is_noted = false;
                true
            }
            (false, op) => {
                if op.falls_through() && !std::mem::replace(&mut is_noted, true) {
                    notes.add_at(line.statement, "removed code that can never run".into());
                }
                false
            }
        });
}

/// Sends a jump to a jump straight to the end of the chain, and makes a jump to `ret` a `ret`.
fn thread_jumps(body: &mut Body, notes: &mut Notes) {
    // The first instruction after each label, if it is one of those.
    let mut leads_to = vec![None; body.label_count];
    let mut next = None;
    for line in body.lines.iter().rev() {
        match line.op {
            Op::Label(label) => leads_to[label.index()] = next,
            Op::Plain(exit @ (Jump(_) | Ret | Halt)) => next = Some(exit),
            _ => next = None,
        }
    }
    let mut ends: Vec<Option<Label>> = vec![None; body.label_count];
    let mut end_of_chain = |mut label: Label| {
        let mut chain = Vec::new();
        while let (None, Some(Jump(to))) = (ends[label.index()], leads_to[label.index()]) {
            // Marking the label at once ends the walk if the chain is a circle.
            ends[label.index()] = Some(label);
            chain.push(std::mem::replace(&mut label, to));
        }
        let end = ends[label.index()].unwrap_or(label);
        chain
            .into_iter()
            .for_each(|link| ends[link.index()] = Some(end));
        end
    };
    for line in &mut body.lines {
        let mut is_threaded = false;
        line.op.retarget(|label| {
            let end = end_of_chain(label);
            is_threaded |= end != label;
            end
        });
        if let Op::Plain(Jump(to)) = line.op
            && let Some(exit @ (Ret | Halt)) = leads_to[to.index()]
        {
            (line.op, is_threaded) = (Op::Plain(exit), true);
        }
        if is_threaded {
            notes.add_at(line.statement, "threaded a jump".into());
        }
    }
}

/// Removes a jump to the next instruction, and turns round a branch that only skips a jump.
fn remove_short_jumps(body: &mut Body) {
    let mut kept: Vec<Line> = Vec::with_capacity(body.lines.len());
    let mut labels: Vec<Line> = Vec::new();
    let mut is_next = vec![false; body.label_count];
    for line in body.lines.drain(..) {
        if let Op::Label(label) = line.op {
            is_next[label.index()] = true;
            labels.push(line);
            continue;
        }
        let goes_next = |line: &Line| match line.op {
            Op::Plain(jump) => jump.target().is_some_and(|to| is_next[to.index()]),
            _ => false,
        };
        if let Some(jump) = kept.pop_if(|last| goes_next(last)) {
            let tests = jump.op.falls_through();
            kept.extend(tests.then_some(Line {
                op: Op::Plain(Pop),
                ..jump
            }));
        } else if let [.., branch, jump] = &mut kept[..]
            && let (true, Op::Plain(Jump(to))) = (goes_next(branch), &jump.op)
        {
            let skips_if_true = matches!(branch.op, Op::Plain(JumpIfTrue(_)));
            branch.op = Op::Plain(if skips_if_true {
                JumpIfFalse(*to)
            } else {
                JumpIfTrue(*to)
            });
            kept.pop();
        }
        for label in labels.drain(..) {
            if let Op::Label(label) = label.op {
                is_next[label.index()] = false;
            }
            kept.push(label);
        }
        kept.push(line);
    }
    body.lines = kept;
}
