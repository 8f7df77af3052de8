//! The instruction table, for R's `opcodes()`.

use extendr_api::{List, extendr, extendr_module, list};
use machine::{Family, OPCODES, Opcode};

extendr_module! {
    mod opcodes;
    fn opcodes;
}

/// The table's columns.
#[extendr]
fn opcodes() -> List {
    let mut rows: Vec<_> = OPCODES.iter().collect();
    rows.sort_by_key(|row| row.code);
    let text = |of: fn(&Opcode) -> &str| rows.iter().map(|row| of(row)).collect::<Vec<_>>();
    list!(
        name = text(|row| row.name),
        code = rows
            .iter()
            .map(|row| i32::from(row.code))
            .collect::<Vec<_>>(),
        operands = rows.iter().map(|row| operands(row)).collect::<Vec<_>>(),
        stack_effect = text(|row| row.effect),
        description = text(|row| row.description),
        values = text(values)
    )
}

fn operands(row: &Opcode) -> String {
    let names: Vec<_> = row.operands.iter().map(|it| it.name()).collect();
    names.join(", ")
}

fn values(row: &Opcode) -> &str {
    match row.family {
        Family::Any => "any",
        Family::R => "R",
        Family::Typed => "typed",
    }
}
