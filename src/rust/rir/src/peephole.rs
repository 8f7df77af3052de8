//! Shortening the ways through the code. Each instruction keeps its index, so no table changes, and
//! those that are passed by stay for whatever else jumps to them.

use crate::{Function, Ip, Op, Operand};

/// Goes backwards, so that what a forward jump leads to has been shortened already.
pub fn shorten(f: &mut Function) {
    for ip in (0..f.ops.len()).rev() {
        let destination = |target: Ip| match f.ops.get(target as usize) {
            Some(&Op::Jump { target }) => target,
            _ => target,
        };
        let mut op = f.ops[ip];
        let next = match op {
            Op::Jump { target } => destination(target),
            _ => destination(ip as Ip + 1),
        } as usize;
        if let Some(both) = f.ops.get(next).and_then(|&then| merged(op, then, next)) {
            if !matches!(op, Op::Move { .. }) {
                f.locations[ip] = f.locations[next];
            }
            op = both;
        }
        if let Some(target) = op.target_mut() {
            *target = destination(*target);
        }
        f.ops[ip] = op;
    }
}

/// One instruction for `first` and for the one that runs after it, which is at `next`.
fn merged(first: Op, mut then: Op, next: usize) -> Option<Op> {
    match (first, &mut then) {
        (Op::Move { to, from }, Op::Drop { slot }) if to == *slot && from.is_constant() => {
            let target = next as Ip + 1;
            return Some(Op::Jump { target });
        }
        (_, Op::Return { from, is_visible } | Op::EndThunk { from, is_visible }) => match first {
            Op::Jump { .. } => {}
            Op::Visible(shows) => _ = is_visible.get_or_insert(shows),
            Op::Move { to, from: source } if *from == Operand::owned(to) => *from = source,
            _ => return None,
        },
        _ => return None,
    }
    Some(then)
}
