//! From rows to a `bcdf`. Its `args` take the forms that the rbytecode package gives them.

use diagnostic::Result;
use gnur::{Entry, Heap, LabelId, Listing, MATH1_FUNCTIONS, Operand, Row, text};
use smallvec::SmallVec;

use crate::r::{self, NA_INTEGER, Owned, Sexp};

pub fn frame(
    heap: &dyn Heap,
    listing: &Listing,
    with_lines: bool,
    with_exprs: bool,
) -> Result<Owned> {
    let rows = || listing.rows.iter();
    let opcode = |row: &Row| match row.entry {
        Entry::Op(op) => op as i32,
        _ => NA_INTEGER,
    };
    let mut columns = Vec::new();
    if with_lines {
        columns.push(("line", r::vector(rows().map(|row| row.line as i32))?));
    }
    columns.extend([
        (
            "depth",
            r::vector(listing.layout().map(|(depth, _)| depth as i32))?,
        ),
        ("pc", positions(listing)?),
        ("opcode", r::vector(rows().map(opcode))?),
        ("op", r::strings(rows().map(|row| listing.word(row.entry)))?),
        (
            "args",
            r::try_list(rows().map(|row| arguments(heap, listing, row)))?,
        ),
    ]);
    if with_exprs {
        let exprs = rows().map(|row| row.expr.map_or(Sexp::null(), Sexp::from));
        columns.push(("expr", r::list(exprs)?));
    }
    let frame = r::data_frame(columns)?;
    r::set_class(*frame, &["bcdf", "data.frame"])?;
    Ok(frame)
}

pub fn positions(listing: &Listing) -> Result<Owned> {
    r::vector(
        listing
            .layout()
            .map(|(_, pc)| pc.map_or(NA_INTEGER, |pc| pc.0 as i32)),
    )
}

fn arguments(heap: &dyn Heap, listing: &Listing, row: &Row) -> Result<Sexp> {
    let Entry::Op(op) = row.entry else {
        return Ok(Sexp::null());
    };
    let strings = |texts: Vec<&str>| match texts[..] {
        [] => Ok(heap.null()),
        _ => heap.strings(&texts),
    };
    let labels =
        |labels: &[LabelId]| strings(labels.iter().map(|&it| listing.label_name(it)).collect());
    let mut values = SmallVec::<[_; 3]>::new();
    for kind in op.written_operands() {
        match (kind, row.constant, row.number, &row.cases) {
            (Operand::Label, ..) => values.push(labels(row.target.as_slice())?),
            (Operand::Names, .., Some(cases)) => {
                let default = cases.by_name.last().map(|_| "");
                values.push(strings(
                    cases
                        .names
                        .iter()
                        .map(String::as_str)
                        .chain(default)
                        .collect(),
                )?);
                values.extend([labels(&cases.by_name)?, labels(&cases.by_number)?]);
            }
            (Operand::Math1, _, Some(at), _) => {
                values.push(heap.strings(&[MATH1_FUNCTIONS[at as usize]])?)
            }
            (Operand::Count | Operand::Flag, _, Some(n), _) => {
                values.push(heap.integers(&[n as i32])?)
            }
            (Operand::Symbol, Some(name), ..) => values.push(heap.strings(&[&heap.name(name)?])?),
            (Operand::Constant, Some(value), ..) => values.push(heap.quoted(value)?),
            (Operand::Quoted | Operand::Promise, Some(code), ..) => values.push(code),
            (Operand::Closure, Some(formals), ..) if formals != heap.null() => {
                return Ok(match text::exact_formals(heap, formals)? {
                    Some(text) => heap.strings(&[&text])?.into(),
                    None => formals.into(),
                });
            }
            _ => {}
        }
    }
    Ok(if values.is_empty() {
        heap.null()
    } else {
        heap.list(&values)?
    }
    .into())
}
