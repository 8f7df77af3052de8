//! From rows to text.

use diagnostic::Result;

use super::deparse::Deparser;
use super::literal;
use crate::{Cases, Entry, Heap, LabelId, Listing, MATH1_FUNCTIONS, Operand, Row, Value};

/// A line for each row, indented by its depth.
pub fn lines(heap: &dyn Heap, listing: &Listing, with_exprs: bool) -> Result<Vec<String>> {
    let rows = listing.rows.iter().zip(listing.layout());
    rows.map(|(row, (depth, _))| {
        Ok("  ".repeat(depth as usize) + &row_text(heap, listing, row, with_exprs)?)
    })
    .collect()
}

pub fn row_text(heap: &dyn Heap, listing: &Listing, row: &Row, with_expr: bool) -> Result<String> {
    let mut out = Deparser::new(heap);
    out.push(listing.word(row.entry));
    let Entry::Op(op) = row.entry else {
        return Ok(out.text);
    };
    for kind in op.written_operands() {
        let before = out.text.len();
        out.push(" ");
        match (kind, row.constant, row.number) {
            (Operand::Label, ..) => out.push(row.target.map_or("", |to| listing.label_name(to))),
            (Operand::Names, ..) => {
                out.push(
                    &row.cases
                        .as_ref()
                        .map_or(String::new(), |all| cases(listing, all)),
                );
            }
            (Operand::Math1, _, Some(function)) => out.push(MATH1_FUNCTIONS[function as usize]),
            (Operand::Count | Operand::Flag, _, Some(number)) => out.push(&number.to_string()),
            (Operand::Symbol, Some(name), _) => out.push(&literal::operand_name(&heap.name(name)?)),
            (Operand::Constant, Some(value), _) => out.value(value)?,
            (Operand::Closure, Some(formals), _) => out.formals(formals, "; ")?,
            (Operand::Quoted | Operand::Promise, Some(code), _) => out.code(code)?,
            _ => {}
        }
        if out.text.len() == before + 1 {
            out.text.pop();
        }
    }
    if let Some(expr) = row.expr.filter(|_| with_expr) {
        out.push(" $$ ");
        out.code(expr)?;
    }
    Ok(out.text)
}

/// Formal arguments as `x; y = 1`, or `None` if text would lose something.
pub fn exact_formals(heap: &dyn Heap, formals: Value) -> Result<Option<String>> {
    let mut out = Deparser::new(heap);
    out.formals(formals, "; ")?;
    Ok(out.is_exact.then_some(out.text))
}

fn cases(listing: &Listing, cases: &Cases) -> String {
    let table = |names: &[String], labels: &[LabelId]| {
        let texts = labels.iter().enumerate().map(|(at, &label)| {
            let label = listing.label_name(label);
            match names.get(at) {
                _ if at + 1 == labels.len() => format!("else {label}"),
                Some(name) => format!("{} = {label}", literal::name(name)),
                None => label.to_owned(),
            }
        });
        texts.collect::<Vec<_>>().join(", ")
    };
    let (by_name, by_number) = (
        table(&cases.names, &cases.by_name),
        table(&[], &cases.by_number),
    );
    if cases.by_name.is_empty() {
        by_number
    } else if cases.by_name == cases.by_number && !cases.names.is_empty() {
        by_name
    } else {
        format!("{by_name}; {by_number}")
    }
}
