//! Settles the front end's wagers. Those that would let an index, a division or a recursion's counter
//! be worked out in integers become guards, for range analysis to act on. The rest go.

mod wanted;

use crate::Builder;
use crate::analysis::Cfg;
use crate::ir::BinaryOp::{Div, Mul};
use crate::ir::{Block, Condition, Exit, Function, FunctionId, Op, Type, Value};

/// Sums of a few such numbers, and small multiples of them, are still exact.
const MODEST: i64 = 1 << 47;
/// A product that is this small is exact, and so is its sum with a few modest numbers.
const LARGEST_PRODUCT: i64 = 1 << 52;
/// What is passed as the integer for a double that has none.
const NOT_WHOLE: i64 = i64::MIN;

/// `own` is the function's name, if only generated code calls it. It then gains an integer parameter
/// for each double one that it bets on. Gives the positions of those, for [`pass_integers`].
pub fn settle_wagers(f: &mut Function, own: Option<FunctionId>) -> Vec<usize> {
    let mut doubled = Vec::new();
    if !f.nodes.values().any(|node| node.op == Op::Wager) {
        return doubled;
    }
    let cfg = Cfg::new(f);
    let is_wanted = wanted::wanted(f, &cfg, own);
    for &block in &cfg.order {
        for value in f.blocks[block].body.clone() {
            let Some([double]) = f.operands_of(value, Op::Wager) else {
                continue;
            };
            if !is_wanted[value] {
                f.make_copy_of(value, double);
                continue;
            }
            let mut params = f.blocks[Function::ENTRY].params.iter();
            let position = params.position(|&param| param == double && own.is_some());
            let position = position.filter(|position| !doubled.contains(position));
            doubled.extend(position);
            let twin = position.map(|_| f.add_param(Function::ENTRY, Type::I64));
            let whole = guard_ahead(f, &cfg, block, |b, lost| {
                match (twin, b.function.operands_of(double, Op::Binary(Mul))) {
                    (Some(integer), _) => received(b, integer, lost),
                    (_, Some(factors)) => product(b, factors, lost),
                    _ => narrow(b, double, lost),
                }
            });
            f.make_copy_of(value, whole);
        }
    }
    recover_doubles(f, &doubled);
    doubled
}

/// Gives the doubles that were passed as integers their values again, for the paths that leave.
fn recover_doubles(f: &mut Function, doubled: &[usize]) {
    if doubled.is_empty() {
        return;
    }
    let prologue = f.split_edge(Function::ENTRY, 0, false);
    let first_twin = f.blocks[Function::ENTRY].params.len() - doubled.len();
    for (index, &position) in doubled.iter().enumerate() {
        let (passed, params) = (
            f.add_node(Op::Param, Type::F64, &[]),
            &mut f.blocks[Function::ENTRY].params,
        );
        let (double, twin) = (
            std::mem::replace(&mut params[position], passed),
            params[first_twin + index],
        );
        Builder::insert(f, prologue, |b| {
            let (refusal, zero) = (b.i64(NOT_WHOLE), b.i64(0));
            let is_refused = b.compare(Condition::Eq, twin, refusal);
            // A plain conversion would take the place of the one that follows the guard, and hide its range.
            let integer = b.select(is_refused, zero, twin);
            let whole = b.convert(Type::F64, integer);
            let recovered = b.select(is_refused, passed, whole);
            b.function.make_copy_of(double, recovered);
            b.keep(double);
        });
    }
}

/// Gives each call the integers that its callee now takes. The double goes too only if it is not whole,
/// so for one that is known to be, nothing of this is left.
pub fn pass_integers<'a>(f: &mut Function, doubled: impl Fn(FunctionId) -> &'a [usize]) {
    for (block, callee) in f.calls(&Cfg::order_of(f)).collect::<Vec<_>>() {
        for &position in doubled(callee) {
            let double = f.blocks[block].exit.operands()[position];
            let (twin, rest) = Builder::insert(f, block, |b| {
                let (integer, refusal) = (b.convert(Type::I64, double), b.i64(NOT_WHOLE));
                let again = b.convert(Type::F64, integer);
                let is_whole = are_same(b, double, again);
                let twin = b.select(is_whole, integer, refusal);
                let (is_refused, zero) = (b.compare(Condition::Eq, twin, refusal), b.f64(0.0));
                (twin, b.select(is_refused, double, zero))
            });
            if let Exit::Call(_, args) = &mut f.blocks[block].exit {
                args[position] = rest;
                args.push(twin);
            }
        }
    }
}

/// The dividend and the divisor, if a double is divided by a positive whole constant.
pub fn as_quotient(f: &Function, value: Value) -> Option<(Value, i64)> {
    let constant = |op| {
        f.with_constant(value, op)
            .filter(|_| f.ty(value) == Type::F64)
    };
    let number = |(dividend, bits): (Value, i64)| (dividend, f64::from_bits(bits as u64));
    // The reciprocal of a power of two is exact.
    let scaled = constant(Mul)
        .filter(|&(_, bits)| bits << 12 == 0)
        .map(number);
    let (dividend, divisor) = (constant(Div).map(number)).or(scaled.map(|(x, k)| (x, k.recip())))?;
    (divisor.fract() == 0.0 && (2.0..MODEST as f64).contains(&divisor))
        .then_some((dividend, divisor as i64))
}

/// `value` again, behind guards that show it to be whole and modest.
pub fn narrow(b: &mut Builder, value: Value, refused: Block) -> Value {
    let integer = b.convert(Type::I64, value);
    if b.type_of(value) == Type::I64 {
        guard_within(b, integer, -MODEST..MODEST, refused);
        return integer;
    }
    let again = modest(b, integer, refused);
    let is_whole = are_same(b, value, again);
    b.guard(is_whole, refused);
    again
}

pub fn is_whole_constant(f: &Function, value: Value) -> bool {
    let bits = f.constant(value).filter(|_| f.ty(value) == Type::F64);
    let number = bits.map(|bits| f64::from_bits(bits as u64));
    number.is_some_and(|number| number.fract() == 0.0 && number.abs() < MODEST as f64)
}

/// The double for an integer, behind a guard that it is modest.
fn modest(b: &mut Builder, integer: Value, refused: Block) -> Value {
    guard_within(b, integer, -MODEST..MODEST, refused);
    b.convert(Type::F64, integer)
}

/// The same for a parameter. Range analysis follows it through the copies that a recursive function
/// has of itself, so there it need only be whole.
fn received(b: &mut Builder, integer: Value, refused: Block) -> Value {
    let limit = b.unless_unfolded(MODEST, LARGEST_PRODUCT);
    let (shifted, span) = (b.add(integer, limit), b.add(limit, limit));
    let is_within = b.compare(Condition::Below, shifted, span);
    b.guard(is_within, refused);
    b.convert(Type::F64, integer)
}

/// The product of two doubles, behind guards that show it to be that of two integers. They also keep
/// zero from a negative factor, with which it would give minus zero.
fn product(b: &mut Builder, factors: [Value; 2], refused: Block) -> Value {
    let constants = factors.map(|factor| b.function.constant(factor));
    let scale = constants[0].or(constants[1]);
    let scale = scale.map(|bits| f64::from_bits(bits as u64) as i64);
    let [x, y] = [0, 1].map(|side| {
        let integer = b.convert(Type::I64, factors[side]);
        let room = match scale {
            Some(scale) if constants[side].is_some() => scale.max(1)..MODEST,
            Some(scale) => -(LARGEST_PRODUCT / scale.max(1))..LARGEST_PRODUCT / scale.max(1),
            None => 0..1 << 32,
        };
        guard_within(b, integer, room, refused);
        let again = b.convert(Type::F64, integer);
        let is_whole = are_same(b, factors[side], again);
        b.guard(is_whole, refused);
        integer
    });
    let product = b.mul(x, y);
    if scale.is_none() {
        guard_within(b, product, 0..LARGEST_PRODUCT, refused);
    }
    b.convert(Type::F64, product)
}

fn guard_within(b: &mut Builder, integer: Value, range: std::ops::Range<i64>, refused: Block) {
    let (start, span) = (b.i64(range.start), b.i64(range.end - range.start));
    let shifted = b.sub(integer, start);
    let is_within = b.compare(Condition::Below, shifted, span);
    b.guard(is_within, refused);
}

/// Comparing bits tells zero from minus zero.
fn are_same(b: &mut Builder, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|number| b.bitcast(Type::I64, number));
    b.compare(Condition::Eq, x, y)
}

/// Has `write` add guards on the way to `block`, and gives it the way out for a lost wager.
fn guard_ahead(
    f: &mut Function,
    cfg: &Cfg,
    block: Block,
    write: impl FnOnce(&mut Builder, Block) -> Value,
) -> Value {
    let (above, _) = cfg.only_predecessor(block).expect("a guard leads to it");
    let lost = f.add_block(true);
    f.end(lost, Exit::Jump, [f.blocks[above].edges[1].clone()]);
    let gate = f.split_edge(above, 0, f.blocks[block].cold);
    Builder::insert(f, gate, |b| write(b, lost))
}
