//! Chooses the wagers that are worth their guards.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{as_quotient, is_whole_constant};
use crate::analysis::{Cfg, side_table};
use crate::ir::BinaryOp::{Add, Max, Min, Mul, Sub};
use crate::ir::UnaryOp::{Abs, Bitcast, Ceil, Convert, Floor, Nearest, Trunc};
use crate::ir::{AliasSet, Block, Function, FunctionId, Op, Type, Value};

type Sources = SmallVec<[Value; 2]>;
type WholeIf = SecondaryMap<Value, Option<Sources>>;

/// Marks the doubles that are better as integers, with all that they are made from. `own` is the
/// function's name, if its parameters can be passed as integers.
pub fn wanted(f: &Function, cfg: &Cfg, own: Option<FunctionId>) -> SecondaryMap<Value, bool> {
    let sources = whole_if(f, cfg);
    let is_needless = needless(f, cfg, &sources);
    let hot = cfg.order.iter().filter(|&&block| !f.blocks[block].cold);
    let mut pending: Vec<_> = hot
        .flat_map(|&block| &f.blocks[block].body)
        .filter(|&&value| f.ty(value).is_integer())
        .filter_map(|&value| f.operands_of(value, Op::Unary(Convert)))
        .map(|[double]| as_quotient(f, double).map_or(double, |(dividend, _)| dividend))
        .filter(|&double| !is_needless[double])
        .collect();
    let recursions = f
        .calls(&cfg.order)
        .filter(|&(_, callee)| Some(callee) == own);
    let passed: Vec<_> = recursions
        .map(|(block, _)| f.blocks[block].exit.operands())
        .collect();
    let position_of = |wager: Value| {
        let [double] = f.operands_of(wager, Op::Wager)?;
        let mut params = f.blocks[Function::ENTRY].params.iter();
        params.position(|&param| param == double)
    };

    let mut is_wanted = SecondaryMap::<Value, bool>::new();
    loop {
        while let Some(value) = pending.pop() {
            if let Some(sources) = sources[value].as_ref().filter(|_| !is_wanted[value]) {
                is_wanted[value] = true;
                pending.extend(sources);
                let position = position_of(value);
                pending.extend(passed.iter().filter_map(|args| Some(args[position?])));
            }
        }
        // A counter is a parameter that recursion moves on by a whole step, and keeps whole.
        let is_counter = |(position, &arg): (usize, &Value)| {
            let (Op::Binary(Add | Sub), &[from, step]) = f.nodes[arg].parts() else {
                return None;
            };
            let counts = position_of(from) == Some(position)
                && (is_whole_constant(f, step) || is_wanted[step])
                && passed.iter().all(|args| sources[args[position]].is_some());
            (counts && !is_wanted[arg]).then_some(arg)
        };
        pending.extend(
            passed
                .iter()
                .flat_map(|args| args.iter().enumerate())
                .filter_map(is_counter),
        );
        if pending.is_empty() {
            return is_wanted;
        }
    }
}

/// The doubles that are made from elements, and from nothing that is carried to them. To check such an
/// element takes longer than to convert the result.
fn needless(f: &Function, cfg: &Cfg, sources: &WholeIf) -> SecondaryMap<Value, bool> {
    let mut has_element = side_table::<Value, bool>(f.nodes.len());
    let mut is_carried = side_table::<Value, bool>(f.nodes.len());
    let mut is_needless = side_table::<Value, bool>(f.nodes.len());
    for value in cfg.order.iter().flat_map(|&block| f.blocks[block].values()) {
        let Some(sources) = &sources[value] else {
            continue;
        };
        let given = f
            .operands_of(value, Op::Wager)
            .map(|[double]| f.nodes[double].op);
        has_element[value] = matches!(given, Some(Op::Load(AliasSet::Elements(_), _)))
            || sources.iter().any(|&source| has_element[source]);
        is_carried[value] = f.nodes[value].op == Op::Param
            || given == Some(Op::Param)
            || sources.iter().any(|&source| is_carried[source]);
        is_needless[value] = has_element[value] && !is_carried[value];
    }
    is_needless
}

/// For each double that is whole if some wagers are won, the doubles that it is made from.
fn whole_if(f: &Function, cfg: &Cfg) -> WholeIf {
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
        (Op::Wager, &[double]) if f.nodes[double].op == Op::Binary(Mul) => {
            Some(f.nodes[double].args[..].into())
        }
        (Op::Unary(Floor), &[double]) => as_quotient(f, double).map(|(x, _)| [x][..].into()),
        // The product of two modest numbers need not be exact, unless a wager says so.
        (Op::Binary(Mul), &[a, b]) if f.constant(a).or(f.constant(b)).is_none() => None,
        (Op::Wager | Op::Unary(Abs) | Op::Binary(Add | Sub | Mul | Min | Max), args)
        | (Op::Select, [_, args @ ..]) => Some(args.into()),
        _ => None,
    }
}
