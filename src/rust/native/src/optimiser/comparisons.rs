//! Rids the likelier way out of a comparison of floats of its guard against NaN.
//!
//! `a < b` and `b <= a` each hold only of numbers, so whichever is tested first needs no guard.

use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Condition, Exit, Function, Op, Type, Value};

pub fn postpone_nan_guards(f: &mut Function) {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    for &block in &cfg.order {
        let Some((next, condition, [a, b])) = guarded_comparison(f, &cfg, block) else {
            continue;
        };
        // A pass seldom leaves its loop, and the body of an `if` with no `else` is usually skipped.
        let likelihood = |to: Block| {
            let stays = (loops.innermost(block)).is_none_or(|inner| loops.contains(inner, to));
            (
                !f.blocks[to].cold,
                stays,
                cfg.only_predecessor(to).is_none(),
            )
        };
        let ways = f.blocks[next].edges.clone();
        let holds = likelihood(ways[0].to) > likelihood(ways[1].to);
        let (condition, operands) = match condition {
            _ if holds => (condition, [a, b]),
            Condition::Lt => (Condition::Le, [b, a]),
            _ => (Condition::Lt, [b, a]),
        };
        let body = std::mem::take(&mut f.blocks[next].body);
        f.blocks[block].body.extend(body);
        let is_likely = f.append(block, Op::Compare(condition), Type::Bool, &operands);
        let (guard, failure) = (
            f.blocks[block].exit.clone(),
            f.blocks[block].edges[0].clone(),
        );
        let [likely, other] = [!holds, holds].map(|edge| ways[usize::from(edge)].clone());
        f.end(next, guard, [failure, other]);
        f.end(block, Exit::Branch(is_likely), [likely, next.into()]);
    }
}

/// The block after a guard against NaN, and what that compares, if it does nothing else.
fn guarded_comparison(
    f: &Function,
    cfg: &Cfg,
    block: Block,
) -> Option<(Block, Condition, [Value; 2])> {
    let tested = |block: Block| match f.blocks[block].exit {
        Exit::Branch(condition) if !f.blocks[block].cold => Some(condition),
        _ => None,
    };
    let guarded: [Value; 2] = f.operands_of(tested(block)?, Op::Compare(Condition::Unordered))?;
    let [failure, next] = [0, 1].map(|edge| f.blocks[block].edges[edge].to);
    let (comparison, data) = (tested(next)?, &f.blocks[next]);
    let (Op::Compare(condition @ (Condition::Lt | Condition::Le)), &[a, b]) =
        f.nodes[comparison].parts()
    else {
        return None;
    };
    let is_alone = data.params.is_empty() && data.body.iter().all(|&value| value == comparison);
    let is_number = |x| {
        f.constant(x)
            .is_some_and(|bits| !f64::from_bits(bits as u64).is_nan())
    };
    let are_same = f.ty(a) == Type::F64
        && guarded.iter().all(|x| [a, b].contains(x))
        && [a, b]
            .into_iter()
            .all(|x| guarded.contains(&x) || is_number(x));
    (f.blocks[failure].cold && cfg.only_predecessor(next).is_some() && is_alone && are_same)
        .then_some((next, condition, [a, b]))
}
