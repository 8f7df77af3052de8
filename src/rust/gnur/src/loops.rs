//! Refuses a loop that Ctrl-C could not stop. R's VM looks for an interrupt only as some
//! instructions jump, so every cycle must take one of those jumps.

use crate::{Code, ConstId, Fault, Op, Shapes, targets};

/// `positions` is as for [`Shapes::of`], which has accepted the code.
pub fn check<'a>(
    code: &Code,
    shapes: &Shapes,
    positions: impl Fn(ConstId) -> Option<&'a [i32]>,
) -> Result<(), Fault> {
    let all = code.instructions();
    let jumps = |at: usize| targets(all[at].1, &positions).filter_map(|pc| code.index_of(pc));
    let next =
        |at: usize| (all[at].1.op().falls_through() && !shapes.never_returns(at)).then_some(at + 1);
    let reached = || (0..all.len()).filter(|&at| shapes.before(at).is_some());
    let quiet_jumps = |at: usize| jumps(at).filter(move |_| jumps_quietly(all[at].1.op()));

    let leaves_context = |at: usize| matches!(all[at].1.op(), Op::DoLoopNext | Op::DoLoopBreak);
    let contexts = match reached().any(leaves_context) {
        true => contexts(code, |at| next(at).into_iter().chain(jumps(at)))?,
        false if reached().all(|at| quiet_jumps(at).all(|to| to > at)) => return Ok(()),
        false => Vec::new(),
    };
    let successors = |at: usize| {
        let landing = match (all[at].1.op(), contexts.get(at).copied().flatten()) {
            (Op::DoLoopNext, Some(opener)) => Some(opener + 1),
            (Op::DoLoopBreak, Some(opener)) => jumps(opener).next(),
            _ => next(at),
        };
        landing.into_iter().chain(quiet_jumps(at))
    };
    let Some(at) = end_of_cycle(all.len(), reached(), successors) else {
        return Ok(());
    };
    let (pc, instr) = all[at];
    let message = format!(
        "{} closes a loop that Ctrl-C could not stop",
        instr.op().name()
    );
    Err(Fault::new(pc, message).note("go back through GOTO, or by the jump of BRIFNOT or STEPFOR"))
}

/// The other jumps look for an interrupt, but for STARTLOOPCNTXT's, which only `break` takes.
fn jumps_quietly(op: Op) -> bool {
    matches!(op, Op::And1st | Op::Or1st | Op::Switch | Op::BaseGuard)
}

/// For each instruction, the STARTLOOPCNTXT of the innermost context that is open there.
fn contexts<I: Iterator<Item = usize>>(
    code: &Code,
    successors: impl Fn(usize) -> I,
) -> Result<Vec<Option<usize>>, Fault> {
    let all = code.instructions();
    let (mut contexts, mut is_seen) = (vec![None; all.len()], vec![false; all.len()]);
    let mut waiting = vec![(0, None)];
    while let Some((at, context)) = waiting.pop() {
        if std::mem::replace(&mut is_seen[at], true) {
            if contexts[at] == context {
                continue;
            }
            let name = all[at].1.op().name();
            let message =
                format!("{name} needs the same loop context on every path that reaches it");
            return Err(Fault::new(all[at].0, message));
        }
        contexts[at] = context;
        let after = match all[at].1.op() {
            Op::StartLoopCntxt => Some(at),
            Op::EndLoopCntxt => context.and_then(|opener: usize| contexts[opener]),
            _ => context,
        };
        waiting.extend(successors(at).map(|to| (to, after)));
    }
    Ok(contexts)
}

/// An instruction whose edge closes a cycle, by a depth-first search.
fn end_of_cycle<I: Iterator<Item = usize>>(
    count: usize,
    roots: impl Iterator<Item = usize>,
    successors: impl Fn(usize) -> I,
) -> Option<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        OnPath,
        Done,
    }
    let (mut marks, mut path) = (vec![Mark::New; count], Vec::new());
    for root in roots {
        if marks[root] == Mark::New {
            marks[root] = Mark::OnPath;
            path.push((root, successors(root)));
        }
        while let Some((at, rest)) = path.last_mut() {
            match rest.next().map(|to| (to, marks[to])) {
                Some((_, Mark::OnPath)) => return Some(*at),
                Some((_, Mark::Done)) => {}
                Some((to, Mark::New)) => {
                    marks[to] = Mark::OnPath;
                    path.push((to, successors(to)));
                }
                None => {
                    marks[*at] = Mark::Done;
                    path.pop();
                }
            }
        }
    }
    None
}
