//! Dropping the contexts of loops that have no use for them.
//!
//! R's compiler gives a loop a context if it has `break()`, or `break` in an arm of `switch()`, and
//! then compiles that as a plain jump all the same. Machine code cannot take in a loop with a context.

use gnur::{Code, ConstId, Instr, Pc};

use crate::r::{Sexp, kind};

/// Code that names one of these may jump to a loop's context.
const JUMPING: [&[u8]; 5] = [b"break", b"next", b"eval", b"evalq", b"eval.parent"];
/// A larger expression is taken to name one.
const MOST_PARTS: usize = 10_000;

/// Each instruction keeps its position.
pub fn drop_needless(code: &mut Code, constants: &[Sexp]) {
    for start in 0..code.instructions().len() {
        if let Instr::StartLoopCntxt { target, is_for } = code.instructions()[start].1
            && let Some(end) = code.index_of(target)
            && is_needless(code, constants, start, end)
        {
            let at = |index: usize| code.instructions()[index];
            let [inside, after] = [start, end].map(|index| Instr::Goto {
                target: at(index + 1).0,
            });
            // A `for` loop then goes straight to its header, as any other does.
            if let (true, Instr::StartFor { call, name, target }, Instr::Goto { target: header }) =
                (is_for, at(start.saturating_sub(1)).1, at(start + 1).1)
                && target == at(start).0
            {
                let target = header;
                code.replace(start - 1, Instr::StartFor { call, name, target });
            }
            code.replace(start, inside);
            code.replace(end, after);
        }
    }
}

/// Whether the context lasts just from `start` to `end`, and nothing in between may jump to it.
fn is_needless(code: &Code, constants: &[Sexp], start: usize, end: usize) -> bool {
    let Some([body @ .., (last, Instr::EndLoopCntxt { .. }), _]) =
        code.instructions().get(start + 1..end + 2)
    else {
        return false;
    };
    let constant = |id: ConstId| (constants.get(id.index()).copied()).unwrap_or_else(Sexp::null);
    let is_within = |target: Pc| (code.instructions()[start].0.0 + 1..=last.0).contains(&target.0);
    let mut open = 0;
    body.iter().all(|&(_, instr)| {
        let is_plain = match instr {
            Instr::StartLoopCntxt { .. } | Instr::EndLoopCntxt { .. } => {
                open += if instr.target().is_some() { 1 } else { -1 };
                open >= 0
            }
            Instr::DoLoopBreak | Instr::DoLoopNext => false,
            Instr::MakeProm { code: source }
            | Instr::GetFun { name: source }
            | Instr::CallSpecial { call: source }
            | Instr::BaseGuard { call: source, .. } => !may_jump(constant(source)),
            Instr::Switch {
                by_name, by_number, ..
            } => [by_name, by_number]
                .into_iter()
                .flat_map(|table| constant(table).slice::<i32>())
                .all(|&word| is_within(Pc(word as u32))),
            _ => true,
        };
        is_plain && instr.target().is_none_or(is_within)
    })
}

fn may_jump(code: Sexp) -> bool {
    let mut left = vec![code];
    for _ in 0..MOST_PARTS {
        let Some(code) = left.pop() else {
            return false;
        };
        match code.kind() {
            kind::SYMBOL if JUMPING.contains(&code.print_name().bytes()) => break,
            kind::CALL => left.extend(code.cells().map(Sexp::car)),
            // The compiler keeps an argument's source, and the symbols that it uses, as constants.
            kind::BYTECODE => left.extend(code.cdr().items()),
            _ => {}
        }
    }
    true
}
