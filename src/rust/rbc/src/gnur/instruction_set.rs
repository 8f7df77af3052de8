//! The instruction table as R's `ops`.

use diagnostic::Result;
use gnur::{Item, MATH1_FUNCTIONS, Op, Operand, VERSION};

use crate::r::{Logical, NA_INTEGER, Owned, Sexp, enter, record, scalar, string, strings};

#[unsafe(no_mangle)]
extern "C" fn rbc_instruction_set() -> Sexp {
    enter(|| {
        let ops = Op::ALL.iter().map(|&op| Ok((op.name(), describe(op)?)));
        record([
            ("version", scalar(VERSION)?),
            ("math1", strings(MATH1_FUNCTIONS)?),
            ("ops", record(ops.collect::<Result<Vec<_>>>()?)?),
        ])
    })
}

fn describe(op: Op) -> Result<Owned> {
    let info = op.info();
    let has_expression = op.position_of(Operand::Expr).is_some();
    let left = info.effect.leaves.or(info.effect.leaves_on_jump);
    record([
        ("name", string(info.name)?),
        ("fullname", string(&format!("{}.OP", info.name))?),
        ("code", scalar(op as i32)?),
        ("idx", scalar(op as i32 + 1)?),
        ("argc", scalar(info.operands.len() as i32)?),
        ("args", strings(info.operands.iter().map(kind_name))?),
        ("has_expridx", scalar(Logical::from(has_expression))?),
        ("syntax", string(&op.syntax())?),
        ("pop", scalar(count(info.effect.takes))?),
        ("push", scalar(count(left.unwrap_or_default()))?),
        ("effect", string(&info.effect.to_string())?),
        ("description", string(info.description)?),
    ])
}

fn count(items: &[Item]) -> i32 {
    match items.contains(&Item::Values) || items.contains(&Item::Linkeds) {
        true => NA_INTEGER,
        false => items.len() as i32,
    }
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
