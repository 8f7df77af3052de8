//! From a bytecode object to rows.

use diagnostic::{Error, Result, limits};
use rustc_hash::FxHashMap;

use crate::assemble::LOCATION_CLASS;
use crate::verify::Constants;
use crate::{
    Cases, Characters, Code, ConstId, Elements, Entry, Fault, Heap, Instr, Kind, LabelId, Listing,
    Operand, Pc, Row, Value, targets,
};

/// Works on unsound code too, so long as it decodes and its operands have the right types.
pub fn disassemble(heap: &dyn Heap, bytecode: Value) -> Result<Listing> {
    Disassembler::run(heap, bytecode, None).map(|(listing, _)| listing)
}

/// The rows of `bytecode`, and the one for the instruction at `pc` of the code object `unit` in it.
pub(crate) fn locate(
    heap: &dyn Heap,
    bytecode: Value,
    unit: Value,
    pc: Pc,
) -> Option<(Listing, usize)> {
    let (listing, row) = Disassembler::run(heap, bytecode, Some((unit, pc))).ok()?;
    Some((listing, row?))
}

/// A listing that gets this long is counted before it goes on.
const MANY_ROWS: usize = 1 << 16;

struct Disassembler<'a> {
    heap: &'a dyn Heap,
    root: Value,
    listing: Listing,
    /// For each label, its number in the order of first use, from 1.
    numbers: Vec<u32>,
    used: u32,
    sought: Option<(Value, Pc)>,
    found: Option<usize>,
}

impl<'a> Disassembler<'a> {
    fn run(
        heap: &'a dyn Heap,
        bytecode: Value,
        sought: Option<(Value, Pc)>,
    ) -> Result<(Listing, Option<usize>)> {
        let mut this = Self {
            heap,
            root: bytecode,
            listing: Listing::default(),
            numbers: Vec::new(),
            used: 0,
            sought,
            found: None,
        };
        this.listing.body = this.unit(bytecode, 0)?;
        this.listing.labels = this
            .numbers
            .iter()
            .map(|number| format!("@label{number}"))
            .collect();
        Ok((this.listing, this.found))
    }

    /// Adds the rows of one code object, and gives the expression that it stands for.
    fn unit(&mut self, bytecode: Value, depth: usize) -> Result<Option<Value>> {
        limits::NESTED_CODE.check(depth)?;
        let (words, values) = self.heap.unpack(bytecode)?;
        let constants = Constants {
            heap: self.heap,
            values: &values,
        };
        let code = Code::decode(words)?;
        let labels = self.labels(&code, constants)?;
        let locations = locations(constants)?;
        for &(pc, instr) in code.instructions() {
            if let Some(&label) = labels.get(&pc) {
                self.push(Row::new(Entry::Label(label), 0))?;
            }
            if self.sought == Some((bytecode, pc)) {
                self.found.get_or_insert(self.listing.rows.len());
            }
            let nested = constants
                .check_operands(instr)
                .map_err(|error| Fault { pc, error })?;
            let mut row = self.row(instr, constants, &labels)?;
            row.blamed = locations
                .get(pc.index())
                .and_then(|&id| values.get(id as usize).copied());
            let opener = self.push(row)?;
            if let Some(nested) = nested {
                self.listing.rows[opener].expr = self.unit(nested, depth + 1)?;
                self.push(Row::new(Entry::End(instr.op()), 0))?;
            }
        }
        Ok(values.first().copied())
    }

    fn labels(&mut self, code: &Code, constants: Constants) -> Result<FxHashMap<Pc, LabelId>> {
        let mut labels = FxHashMap::default();
        for &(pc, instr) in code.instructions() {
            // The VM ignores the labels for strings when there are no names.
            let instr = match instr {
                Instr::Switch {
                    call,
                    names,
                    by_number,
                    ..
                } if constants.values.get(names.index()) == Some(&self.heap.null()) => {
                    Instr::Switch {
                        call,
                        names,
                        by_name: names,
                        by_number,
                    }
                }
                _ => instr,
            };
            for target in targets(instr, |id| constants.positions(id)) {
                code.index_of_target(pc, target)?;
                labels.entry(target).or_insert_with(|| {
                    self.numbers.push(0);
                    LabelId(self.numbers.len() as u32 - 1)
                });
            }
        }
        Ok(labels)
    }

    fn row(
        &mut self,
        instr: Instr,
        constants: Constants,
        labels: &FxHashMap<Pc, LabelId>,
    ) -> Result<Row> {
        let heap = self.heap;
        let mut row = Row::new(Entry::Op(instr.op()), 0);
        for (kind, word) in instr.operands() {
            let value = || constants.values[word as usize];
            match kind {
                Operand::Expr => row.expr = Some(value()),
                Operand::Label => row.target = Some(self.used_label(labels[&Pc(word as u32)])),
                Operand::Flag => row.number = Some(u32::from(word != 0)),
                Operand::Count | Operand::Math1 => row.number = Some(word as u32),
                Operand::Promise if heap.kind(value()) == Kind::Bytecode => {}
                Operand::Closure => {
                    let parts = heap.items(value());
                    if heap.kind(parts[1]) != Kind::Bytecode {
                        return Err(Error::verify("a closure in this code has no compiled body"));
                    }
                    (row.constant, row.srcref) = (Some(parts[0]), parts.get(2).copied());
                }
                Operand::Names | Operand::Labels => {}
                _ => row.constant = Some(value()),
            }
        }
        if let Instr::Switch {
            names,
            by_name,
            by_number,
            ..
        } = instr
        {
            let mut table = |id: ConstId| -> Vec<_> {
                let positions = constants.positions(id).unwrap_or_default().iter();
                positions
                    .map(|&at| self.used_label(labels[&Pc(at as u32)]))
                    .collect()
            };
            let mut cases = Cases::default();
            if let Some(Elements::Strings(mut names)) =
                heap.elements(constants.values[names.index()])?
            {
                names.pop();
                cases.names = names.into_iter().map(case_name).collect();
                cases.by_name = table(by_name);
            }
            cases.by_number = table(by_number);
            row.cases = Some(Box::new(cases));
        }
        Ok(row)
    }

    fn used_label(&mut self, label: LabelId) -> LabelId {
        if self.numbers[label.0 as usize] == 0 {
            self.used += 1;
            self.numbers[label.0 as usize] = self.used;
        }
        label
    }

    fn push(&mut self, row: Row) -> Result<usize> {
        let index = self.listing.rows.len();
        if index == MANY_ROWS {
            limits::LISTING_ROWS.check(least_rows(
                self.heap,
                self.root,
                0,
                &mut FxHashMap::default(),
            )?)?;
        }
        limits::LISTING_ROWS.check(index + 1)?;
        self.listing.rows.push(Row {
            line: index as u32 + 1,
            ..row
        });
        Ok(index)
    }
}

/// The rows of `bytecode`, but for its labels. Nested code that is shared is read only once.
fn least_rows(
    heap: &dyn Heap,
    bytecode: Value,
    depth: usize,
    known: &mut FxHashMap<Value, usize>,
) -> Result<usize> {
    if let Some(&rows) = known.get(&bytecode) {
        return Ok(rows);
    }
    limits::NESTED_CODE.check(depth)?;
    let (words, values) = heap.unpack(bytecode)?;
    let (constants, mut rows) = (
        Constants {
            heap,
            values: &values,
        },
        0,
    );
    for &(_, instr) in Code::decode(words)?.instructions() {
        rows += match constants.check_operands(instr) {
            Ok(Some(nested)) => 2 + least_rows(heap, nested, depth + 1, known)?,
            _ => 1,
        };
        limits::LISTING_ROWS.check(rows)?;
    }
    Ok(*known.entry(bytecode).or_insert(rows))
}

/// For each position, the constant that R blames for an error there.
fn locations(constants: Constants<'_>) -> Result<&[i32]> {
    for &value in constants.values.iter().rev() {
        if constants.heap.inherits(value, LOCATION_CLASS)? {
            return Ok(constants.heap.as_integers(value)?.unwrap_or_default());
        }
    }
    Ok(&[])
}

fn case_name(name: Characters) -> String {
    match name {
        Characters::Missing => "NA".to_owned(),
        Characters::Text(text) => text,
        Characters::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
    }
}
