//! Rewrites of neighbouring instructions. A label is a line too, so none of them spans one.

use machine::Instruction::{Binary, Cast, Compare, Math, Pop, Unary, Zero};
use machine::ops::c;

use crate::code::{Access, Body, Line, Op};

/// Removes what computes a value that is only popped, unless it could raise an error.
pub(super) fn drop_unused_values(body: &mut Body) {
    let mut kept: Vec<Line> = Vec::with_capacity(body.lines.len());
    for line in body.lines.drain(..) {
        if line.op != Op::Plain(Pop) {
            kept.push(line);
            continue;
        }
        let mut unused = 1;
        while let Some(operands) = kept
            .last()
            .filter(|_| unused > 0)
            .and_then(|last| harmless_operands(&last.op))
        {
            kept.pop();
            unused = unused - 1 + operands;
        }
        kept.extend(std::iter::repeat_n(line, unused));
    }
    body.lines = kept;
}

/// How many values the operation pops, if all else that it does is push one.
fn harmless_operands(op: &Op) -> Option<usize> {
    match *op {
        Op::Const(_) | Op::Plain(Zero(_)) => Some(0),
        Op::Plain(Unary(..)) => Some(1),
        Op::Plain(Cast(ty)) if ty.is_arithmetic() => Some(1),
        Op::Plain(Math(function, _)) => Some(function.arity()),
        Op::Plain(Binary(c::Binary::Div | c::Binary::Rem, ty)) if ty.is_integer() => None,
        Op::Plain(Binary(_, ty) | Compare(_, ty)) if ty.is_arithmetic() => Some(2),
        _ => op.whole(&Access::Get).map(|_| 0),
    }
}

/// Makes one instruction of a constant or a variable and the store that follows it.
pub(super) fn fuse_moves(body: &mut Body) {
    let mut kept: Vec<Line> = Vec::with_capacity(body.lines.len());
    for mut line in body.lines.drain(..) {
        if let (Some(last), Op::Access(access @ Access::Set, place)) = (kept.last(), &mut line.op) {
            match (&last.op, last.op.whole(&Access::Get)) {
                (Op::Const(value), _) => *access = Access::SetConst(value.clone().into()),
                (_, Some(source)) if place.path.is_empty() => *access = Access::MoveFrom(source),
                _ => {}
            }
            if *access != Access::Set {
                kept.pop();
            }
            if *access == Access::MoveFrom(place.root) {
                continue;
            }
        }
        kept.push(line);
    }
    body.lines = kept;
}
