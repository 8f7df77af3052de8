//! Settles the front end's wagers. Those that would let an index or a division be worked out in
//! integers become guards, for range analysis to act on. The rest go.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::Builder;
use crate::analysis::{Cfg, side_table};
use crate::ir::BinaryOp::{Add, Div, Max, Min, Mul, Sub};
use crate::ir::UnaryOp::{Abs, Bitcast, Ceil, Convert, Floor, Nearest, Trunc};
use crate::ir::{Block, Condition, Exit, Function, Op, Type, Value};

/// Sums of a few such numbers, and small multiples of them, are still exact.
const MODEST: i64 = 1 << 47;

type Sources = SmallVec<[Value; 2]>;

pub fn settle_wagers(f: &mut Function) {
    if !f.nodes.values().any(|node| node.op == Op::Wager) {
        return;
    }
    let cfg = Cfg::new(f);
    let sources = whole_if(f, &cfg);
    let mut is_wanted = SecondaryMap::<Value, bool>::new();
    let hot = cfg.order.iter().filter(|&&block| !f.blocks[block].cold);
    let mut pending: Vec<_> = hot
        .flat_map(|&block| &f.blocks[block].body)
        .filter(|&&value| f.ty(value).is_integer())
        .filter_map(|&value| f.operands_of(value, Op::Unary(Convert)))
        .map(|[double]| as_quotient(f, double).map_or(double, |(dividend, _)| dividend))
        .collect();
    while let Some(value) = pending.pop() {
        if let Some(sources) = sources[value].as_ref().filter(|_| !is_wanted[value]) {
            is_wanted[value] = true;
            pending.extend(sources);
        }
    }
    for &block in &cfg.order {
        for value in f.blocks[block].body.clone() {
            if let Some([mut double]) = f.operands_of(value, Op::Wager) {
                if is_wanted[value] {
                    let (above, _) = cfg.only_predecessor(block).expect("a guard leads to it");
                    double = guard_ahead(f, above, block, double);
                }
                f.make_copy_of(value, double);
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
    let (offset, span) = (b.i64(MODEST), b.i64(2 * MODEST));
    let shifted = b.add(integer, offset);
    let is_modest = b.compare(Condition::Below, shifted, span);
    b.guard(is_modest, refused);
    let again = b.convert(b.type_of(value), integer);
    // Comparing bits tells zero from minus zero.
    let [before, after] = [value, again].map(|number| b.bitcast(Type::I64, number));
    let is_whole = b.compare(Condition::Eq, before, after);
    b.guard(is_whole, refused);
    again
}

pub fn is_whole_constant(f: &Function, value: Value) -> bool {
    let bits = f.constant(value).filter(|_| f.ty(value) == Type::F64);
    let number = bits.map(|bits| f64::from_bits(bits as u64));
    number.is_some_and(|number| number.fract() == 0.0 && number.abs() < MODEST as f64)
}

/// Narrows `double` on the way from `above`, whose other edge is for a lost wager, to `block`.
fn guard_ahead(f: &mut Function, above: Block, block: Block, double: Value) -> Value {
    let lost = f.add_block(true);
    f.end(lost, Exit::Jump, [f.blocks[above].edges[1].clone()]);
    let gate = f.split_edge(above, 0, f.blocks[block].cold);
    Builder::insert(f, gate, |b| narrow(b, double, lost))
}

/// For each double that is whole if some wagers are won, the doubles that it is made from.
fn whole_if(f: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Sources>> {
    let mut sources = side_table::<Value, Option<Sources>>(f.nodes.len());
    let mut users = side_table::<Value, Sources>(f.nodes.len());
    let mut doubtful = Vec::new();
    for &block in &cfg.order {
        let values = f.blocks[block].values().enumerate();
        for (index, value) in values.filter(|&(_, value)| f.ty(value) == Type::F64) {
            let passed = |(from, edge): (Block, usize)| f.blocks[from].edges[edge].args[index];
            sources[value] = match f.nodes[value].parts() {
                (Op::Param, _) if block == Function::ENTRY => None,
                (Op::Param, _) => Some(cfg.predecessors(block).map(passed).collect()),
                _ => operation_sources(f, value),
            };
            match &sources[value] {
                Some(found) => found.iter().for_each(|&source| users[source].push(value)),
                None => doubtful.push(value),
            }
        }
    }
    while let Some(value) = doubtful.pop() {
        let spoiled = users[value].iter().copied();
        doubtful.extend(spoiled.filter(|&user| sources[user].take().is_some()));
    }
    sources
}

fn operation_sources(f: &Function, value: Value) -> Option<Sources> {
    let is_given = |double: Value| match f.nodes[double].op {
        Op::Load(..) | Op::Result(_) | Op::Unary(Bitcast | Floor | Ceil | Trunc | Nearest) => true,
        Op::Select => f.nodes[f.nodes[double].args[1]].op == Op::Unary(Bitcast),
        _ => f.blocks[Function::ENTRY].params.contains(&double),
    };
    match f.nodes[value].parts() {
        (Op::Const(_), _) => is_whole_constant(f, value).then(Sources::new),
        (Op::Unary(Convert), &[source]) => (!f.ty(source).is_float()).then(Sources::new),
        (Op::Wager, &[double]) if is_given(double) => Some(Sources::new()),
        (Op::Unary(Floor), &[double]) => as_quotient(f, double).map(|(x, _)| [x][..].into()),
        // The product of two modest numbers need not be exact.
        (Op::Binary(Mul), &[a, b]) if f.constant(a).or(f.constant(b)).is_none() => None,
        (Op::Wager | Op::Unary(Abs) | Op::Binary(Add | Sub | Mul | Min | Max), args)
        | (Op::Select, [_, args @ ..]) => Some(args.into()),
        _ => None,
    }
}
