//! From rows to a verified bytecode object.

use diagnostic::{Error, Result, limits};
use rustc_hash::FxHashMap;

use crate::listing::end_of;
use crate::op::MAX_OPERANDS;
use crate::stored::{self, Request};
use crate::verify::{Constants, Verifier};
use crate::{
    Builder, Cases, Code, ConstId, Entry, Fault, Heap, Instr, Label, LabelId, Listing, Op, Operand,
    Pc, Row, Value, Word,
};

/// The class by which R finds, among the constants, the expression to blame at each position.
pub(crate) const LOCATION_CLASS: &str = "expressionsIndex";

const NO_SOURCE: &str = "this bytecode was assembled, and has no R source";
/// This follows. R runs the source of a function whose bytecode it has thrown away.
const WHY_SOURCE_RAN: &str = "\nR drops a function's bytecode at `environment<-`, `formals<-` and \
    cmpfun(), as in an R6 method: assign the body after those, or give asm() an `expr_default`";

/// `extra` goes among the constants, though no instruction uses it.
pub fn assemble(heap: &dyn Heap, listing: &Listing, extra: Option<Value>) -> Result<Value> {
    if listing.rows.is_empty() {
        return Err(Error::verify("the code has no instructions"));
    }
    let mut assembler = Assembler {
        heap,
        listing,
        verifier: Verifier::new(heap),
    };
    assembler
        .run(extra)
        .map_err(|(row, error)| listing.blame(heap, error, row))
}

/// Whether `body` is what [`assemble`] stores for code that came with no expression.
pub fn is_default_body(heap: &dyn Heap, body: Value) -> Result<bool> {
    use crate::{Characters::Text, Elements::Strings};
    Ok(match heap.cells(body)[..] {
        [_, message] => matches!(
            heap.elements(message.value)?,
            Some(Strings(texts)) if matches!(&texts[..], [Text(text)] if text.starts_with(NO_SOURCE))
        ),
        _ => false,
    })
}

/// An error, with the index of its row.
type AtRow<T> = Result<T, (usize, Error)>;

struct Assembler<'a> {
    heap: &'a dyn Heap,
    listing: &'a Listing,
    verifier: Verifier<'a>,
}

/// One code object in the making.
#[derive(Default)]
struct Unit<'a> {
    builder: Builder,
    /// Constant 0 is the expression that the code stands for.
    constants: Vec<Value>,
    interned: FxHashMap<Value, ConstId>,
    /// Each label, and the row that first uses it.
    labels: FxHashMap<LabelId, (Label, usize)>,
    /// The row of each instruction.
    rows: Vec<usize>,
    requests: Vec<Request>,
    /// SWITCH's tables, which wait for their labels' positions.
    tables: Vec<(ConstId, &'a [LabelId])>,
}

impl<'a> Assembler<'a> {
    fn run(&mut self, extra: Option<Value>) -> AtRow<Value> {
        let rows = &self.listing.rows;
        let mut unit = Unit::new(self.heap);
        // The units that wait for nested code, each with the row that opened that.
        let mut outer: Vec<(Unit, usize)> = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let here = |error| (index, error);
            match row.entry {
                Entry::Label(label) => unit.bind(self.listing, label, index).map_err(here)?,
                Entry::Op(_) if row.opens_block() => {
                    limits::NESTED_CODE.check(outer.len() + 1).map_err(here)?;
                    outer.push((std::mem::replace(&mut unit, Unit::new(self.heap)), index));
                }
                Entry::Op(op) => self
                    .emit(&mut unit, op, index, row.constant, None)
                    .map_err(here)?,
                Entry::End(op) => {
                    let Some((parent, opener)) = outer.pop() else {
                        let message = format!("{} has no matching {}", end_of(op), op.name());
                        return Err(here(Error::syntax(message)));
                    };
                    if rows[opener].entry != Entry::Op(op) {
                        return Err(self.unclosed(opener));
                    }
                    let inner = std::mem::replace(&mut unit, parent);
                    let (code, source) = self.finish(inner, opener, rows[opener].expr)?;
                    self.emit_nested(&mut unit, op, opener, code, source)
                        .map_err(here)?;
                }
            }
        }
        if let Some(&(_, opener)) = outer.last() {
            return Err(self.unclosed(opener));
        }
        let body = self.listing.body.map_or_else(
            || self.heap.failure(&[NO_SOURCE, WHY_SOURCE_RAN].concat()),
            Ok,
        );
        unit.constants.extend(extra);
        Ok(self
            .finish(unit, 0, Some(body.map_err(|error| (0, error))?))?
            .0)
    }

    fn unclosed(&self, opener: usize) -> (usize, Error) {
        let name = self.listing.word(self.listing.rows[opener].entry);
        (
            opener,
            Error::syntax(format!("{name} has no matching END{name}")),
        )
    }

    fn emit_nested(
        &self,
        unit: &mut Unit<'a>,
        op: Op,
        index: usize,
        code: Value,
        source: Value,
    ) -> Result<()> {
        let (heap, row) = (self.heap, &self.listing.rows[index]);
        let constant = match op {
            Op::MakeClosure => {
                let [formals, srcref] =
                    [row.constant, row.srcref].map(|part| part.unwrap_or(heap.null()));
                heap.list(&[formals, code, srcref])?
            }
            _ => code,
        };
        self.emit(unit, op, index, Some(constant), Some(source))
    }

    fn emit(
        &self,
        unit: &mut Unit<'a>,
        op: Op,
        index: usize,
        constant: Option<Value>,
        nested_source: Option<Value>,
    ) -> Result<()> {
        let row = &self.listing.rows[index];
        let lacks = || op.wrong_operands();
        let mut words = [0; MAX_OPERANDS];
        for (word, kind) in words.iter_mut().zip(op.operands()) {
            *word = match (kind, row.expr) {
                (Operand::Expr, Some(expr)) => unit.intern(expr).to_word(),
                (Operand::Expr, None) => unit.reserve(self.heap).to_word(),
                (Operand::Label, _) => unit.label(row.target.ok_or_else(lacks)?, index).to_word(),
                (Operand::Count | Operand::Flag | Operand::Math1, _) => {
                    row.number.ok_or_else(lacks)?.to_word()
                }
                (Operand::Names | Operand::Labels, _) => continue,
                _ => unit.intern(constant.ok_or_else(lacks)?).to_word(),
            };
        }
        if op == Op::Switch {
            let cases = row.cases.as_deref().ok_or_else(lacks)?;
            words[1..].copy_from_slice(&unit.cases(self.heap, cases, index)?.map(Word::to_word));
        }
        unit.builder.emit(Instr::from_words(op, &words));
        unit.rows.push(index);
        unit.requests.push(Request {
            line: row.line,
            is_wanted: row.expr.is_none() && op.position_of(Operand::Expr).is_some(),
            nested_source,
        });
        Ok(())
    }

    /// Gives the bytecode and the expression that it stands for, which is `source` if that is known.
    fn finish(
        &mut self,
        mut unit: Unit,
        opener: usize,
        source: Option<Value>,
    ) -> AtRow<(Value, Value)> {
        let (heap, listing) = (self.heap, self.listing);
        let in_unit = |error| (opener, error);
        unit.check_labels(listing)?;
        unit.fill_tables(heap).map_err(in_unit)?;
        let words = std::mem::take(&mut unit.builder).finish();
        let row_at = |fault: Fault| {
            let mut pc = Pc::ENTRY.0;
            let row = unit.rows.iter().find(|&&row| {
                let Entry::Op(op) = listing.rows[row].entry else {
                    return false;
                };
                pc += op.width();
                pc > fault.pc.0
            });
            (row.copied().unwrap_or(opener), fault.error)
        };
        let code = Code::decode(&words).map_err(row_at)?;
        let mut constants = unit.constants;
        let shapes = Constants {
            heap,
            values: &constants,
        }
        .shapes(&code)
        .map_err(row_at)?;
        let line = listing.rows[opener].line;
        constants[0] = stored::supply(
            heap,
            &code,
            &shapes,
            &unit.requests,
            &mut constants,
            source,
            line,
        )
        .map_err(in_unit)?;
        let rows = unit.rows.iter().map(|&row| &listing.rows[row]);
        add_locations(heap, &code, rows, &mut constants, unit.interned).map_err(in_unit)?;
        let bytecode = self
            .verifier
            .build(&words, &code, &shapes, &constants)
            .map_err(row_at)?;
        Ok((bytecode, constants[0]))
    }
}

impl<'a> Unit<'a> {
    fn new(heap: &dyn Heap) -> Self {
        Self {
            constants: vec![heap.null()],
            ..Self::default()
        }
    }

    fn intern(&mut self, value: Value) -> ConstId {
        intern(&mut self.constants, &mut self.interned, value)
    }

    /// A constant to fill in later.
    fn reserve(&mut self, heap: &dyn Heap) -> ConstId {
        self.constants.push(heap.null());
        ConstId(self.constants.len() as u32 - 1)
    }

    fn label(&mut self, label: LabelId, row: usize) -> Label {
        self.labels
            .entry(label)
            .or_insert_with(|| (self.builder.label(), row))
            .0
    }

    fn bind(&mut self, listing: &Listing, id: LabelId, row: usize) -> Result<()> {
        let label = self.label(id, row);
        if self.builder.position(label).is_some() {
            let name = listing.label_name(id);
            return Err(Error::syntax(format!(
                "the label `{name}` marks two places"
            )));
        }
        self.builder.bind(label);
        Ok(())
    }

    fn cases(&mut self, heap: &dyn Heap, cases: &'a Cases, row: usize) -> Result<[ConstId; 3]> {
        let names: Vec<_> = cases.names.iter().map(String::as_str).chain([""]).collect();
        let names = if cases.by_name.is_empty() {
            heap.null()
        } else {
            heap.strings(&names)?
        };
        let names = self.intern(names);
        let [by_name, by_number] = [&cases.by_name, &cases.by_number].map(|labels| {
            if labels.is_empty() {
                return self.intern(heap.null());
            }
            for &label in labels {
                self.label(label, row);
            }
            let table = self.reserve(heap);
            self.tables.push((table, labels));
            table
        });
        Ok([names, by_name, by_number])
    }

    fn check_labels(&self, listing: &Listing) -> AtRow<()> {
        let is_bound = |label| self.builder.position(label).is_some();
        let unbound = self
            .labels
            .iter()
            .filter(|(_, (label, _))| !is_bound(*label));
        let Some((&id, &(_, row))) = unbound.min_by_key(|(id, (_, row))| (*row, id.0)) else {
            return Ok(());
        };
        let name = listing.label_name(id);
        let error = Error::syntax(format!("the label `{name}` is not defined in this code"));
        if listing.rows.iter().any(|row| row.entry == Entry::Label(id)) {
            return Err((
                row,
                error.note("a jump cannot enter or leave a promise or a closure"),
            ));
        }
        let bound = self
            .labels
            .iter()
            .filter(|(_, (label, _))| is_bound(*label));
        Err((
            row,
            error.suggest(name, bound.map(|(&id, _)| listing.label_name(id))),
        ))
    }

    fn fill_tables(&mut self, heap: &dyn Heap) -> Result<()> {
        for &(table, labels) in &self.tables {
            let position = |id| {
                self.builder
                    .position(self.labels[id].0)
                    .map_or(0, Word::to_word)
            };
            let positions: Vec<_> = labels.iter().map(position).collect();
            self.constants[table.index()] = heap.integers(&positions)?;
        }
        Ok(())
    }
}

fn intern(
    constants: &mut Vec<Value>,
    interned: &mut FxHashMap<Value, ConstId>,
    value: Value,
) -> ConstId {
    *interned.entry(value).or_insert_with(|| {
        constants.push(value);
        ConstId(constants.len() as u32 - 1)
    })
}

/// Adds the table that gives an error its call when the failing instruction names none.
fn add_locations<'a>(
    heap: &dyn Heap,
    code: &Code,
    rows: impl Iterator<Item = &'a Row>,
    constants: &mut Vec<Value>,
    mut interned: FxHashMap<Value, ConstId>,
) -> Result<()> {
    let mut table = vec![i32::MIN; code.end().index()];
    for (&(pc, instr), row) in code.instructions().iter().zip(rows) {
        let op = instr.op();
        let blamed = match (row.blamed, instr.stored_expression()) {
            (Some(blamed), _) => intern(constants, &mut interned, blamed),
            (None, Some(stored)) => stored,
            (None, None) if op.can_fail() => {
                constants.push(
                    row.expr
                        .map_or_else(|| stored::place(heap, op, row.line), Ok)?,
                );
                ConstId(constants.len() as u32 - 1)
            }
            (None, None) => continue,
        };
        table[pc.index()..][..op.width() as usize].fill(blamed.to_word());
    }
    let table = heap.integers(&table)?;
    heap.set_class(table, LOCATION_CLASS)?;
    constants.push(table);
    Ok(())
}
