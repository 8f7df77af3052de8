//! The instruction table as R's `ops`.

use extendr_api::{List, extendr, extendr_module, list};
use gnur::{Item, MATH1_FUNCTIONS, Op, Operand, VERSION};

extendr_module! {
    mod instruction_set;
    fn instruction_set;
    fn instructions;
}

/// What R's own compiler must agree with.
#[extendr]
fn instruction_set() -> List {
    let each = || Op::ALL.iter().map(|op| op.info());
    list!(
        version = VERSION,
        names = each()
            .map(|it| format!("{}.OP", it.name))
            .collect::<Vec<_>>(),
        argc = each()
            .map(|it| it.operands.len() as i32)
            .collect::<Vec<_>>(),
        math1 = MATH1_FUNCTIONS.to_vec()
    )
}

#[extendr]
fn instructions() -> List {
    let ops = Op::ALL.iter().map(|&op| (op.name(), describe(op).into()));
    List::from_pairs(ops.collect::<Vec<_>>())
}

fn describe(op: Op) -> List {
    let info = op.info();
    let left = info.effect.leaves.or(info.effect.leaves_on_jump);
    list!(
        name = info.name,
        fullname = format!("{}.OP", info.name),
        code = op as i32,
        idx = op as i32 + 1,
        argc = info.operands.len() as i32,
        args = info.operands.iter().map(kind_name).collect::<Vec<_>>(),
        has_expridx = op.position_of(Operand::Expr).is_some(),
        syntax = op.syntax(),
        pop = count(info.effect.takes),
        push = count(left.unwrap_or_default()),
        effect = info.effect.to_string(),
        description = info.description
    )
}

/// `None` if an operand decides.
fn count(items: &[Item]) -> Option<i32> {
    let is_fixed = !items.contains(&Item::Values) && !items.contains(&Item::Linkeds);
    is_fixed.then_some(items.len() as i32)
}

/// These are the names that the rbytecode package uses.
fn kind_name(kind: &Operand) -> &'static str {
    match kind {
        Operand::Expr => "expridx",
        Operand::Symbol => "name",
        Operand::Constant => "const",
        Operand::Quoted => "asis",
        Operand::Promise => "promise",
        Operand::Closure => "closure",
        Operand::Names => "char_vec",
        Operand::Labels => "labels",
        Operand::Label => "label",
        Operand::Count | Operand::Flag => "value",
        Operand::Math1 => "math1name",
    }
}
