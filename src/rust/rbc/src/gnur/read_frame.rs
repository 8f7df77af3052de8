//! From a `bcdf`, which its user may have edited, to rows. Only `op`, `args`, `expr` and `line` are
//! read: the other columns follow from those.

use std::borrow::Cow;

use diagnostic::{Error, Location, Result, limits};
use gnur::{Entry, Heap, Kind, Listing, Op, Operand, Row, Value, text};

use super::heap::RHeap;
use crate::r::{self, Logical, Sexp, SexpType};

pub fn listing(heap: &RHeap, frame: Sexp) -> Result<Listing> {
    let column = |name| Ok::<_, Error>(frame.field(name)?.unwrap_or(Sexp::null()));
    let (ops, args, exprs, lines) = (
        column("op")?,
        column("args")?,
        column("expr")?,
        column("line")?,
    );
    let is_list_column =
        |column: Sexp| column.kind() == SexpType::VECSXP && column.length() == ops.length();
    if ops.kind() != SexpType::STRSXP
        || !is_list_column(args)
        || !(exprs.is_null() || is_list_column(exprs))
    {
        return Err(Error::wrong_type(
            "a bcdf is a data frame with a character column `op`, a list column `args`, and \
             perhaps a list column `expr`",
        ));
    }
    limits::LISTING_ROWS.check(ops.length())?;
    let lines = match lines.kind() {
        SexpType::REALSXP => r::call_package("as.integer", &[lines])?,
        _ => lines.own(),
    };
    let lines = lines.slice::<i32>()?.unwrap_or_default();
    let mut reader = Reader {
        heap,
        listing: Listing::default(),
    };
    for (index, args) in args.items().enumerate() {
        let line = lines
            .get(index)
            .filter(|&&line| line > 0)
            .map_or(index as u32 + 1, |&line| line as u32);
        let word = ops.string_at(index)?.unwrap_or(Cow::Borrowed("NA"));
        let mut row = reader.row(&word, args, line).map_err(|error| {
            let error = error.at_location(Location {
                line,
                column: 1,
                ..Location::default()
            });
            error.note(format!("in row {} of the bcdf", index + 1))
        })?;
        row.expr = exprs
            .item(index)
            .filter(|expr| !expr.is_null())
            .map(Value::from);
        reader.listing.rows.push(row);
    }
    reader.listing.infer_flags();
    Ok(reader.listing)
}

struct Reader<'a> {
    heap: &'a RHeap,
    listing: Listing,
}

impl Reader<'_> {
    fn row(&mut self, word: &str, args: Sexp, line: u32) -> Result<Row> {
        let mut row = Row::new(self.listing.entry(word)?, line);
        let Entry::Op(op) = row.entry else {
            return Ok(row);
        };
        // One operand need not be in a list.
        let args: Vec<_> = match args.kind() {
            SexpType::NILSXP | SexpType::VECSXP => args.items().collect(),
            _ => vec![args],
        };
        let mut rest = &args[..];
        for kind in op.written_operands() {
            rest = match (kind, rest) {
                (Operand::Flag, _) if args.len() < op.written_operands().count() => rest,
                (Operand::Promise | Operand::Closure, []) => rest,
                (Operand::Names, &[names, by_name, by_number]) => {
                    let cases =
                        self.listing
                            .cases(&texts(names)?, &texts(by_name)?, &texts(by_number)?)?;
                    row.cases = Some(Box::new(cases));
                    &[]
                }
                (Operand::Names, _) | (_, []) => return Err(op.wrong_operands()),
                (_, [operand, rest @ ..]) => {
                    self.operand(&mut row, op, kind, *operand)?;
                    rest
                }
            };
        }
        if rest.is_empty() {
            Ok(row)
        } else {
            Err(op.wrong_operands())
        }
    }

    fn operand(&mut self, row: &mut Row, op: Op, kind: Operand, operand: Sexp) -> Result<()> {
        let heap = self.heap;
        let word = || match (operand.number()?, operand.scalar::<Logical>()?) {
            (Some(number), _) if kind != Operand::Symbol => Ok(number.to_string().into()),
            (_, Some(flag)) if kind == Operand::Flag => Ok(flag.0.to_string().into()),
            _ => operand.text()?.ok_or_else(|| op.wrong_operands()),
        };
        match kind {
            Operand::Symbol => row.constant = Some(heap.symbol(&word()?)?),
            Operand::Label => row.target = Some(self.listing.checked_label(&word()?)?),
            Operand::Count | Operand::Flag | Operand::Math1 => row.set_number(kind, &word()?)?,
            Operand::Constant => row.constant = Some(self.evaluate(operand)?),
            Operand::Closure if !gnur::are_formals(heap, operand.into()) => {
                row.constant = Some(text::parse_formals(heap, &word()?)?);
            }
            _ => row.constant = Some(operand.into()),
        }
        Ok(())
    }

    /// R code in the place of a constant stands for its value.
    fn evaluate(&self, operand: Sexp) -> Result<Value> {
        if !matches!(self.heap.kind(operand.into()), Kind::Symbol | Kind::Call) {
            return Ok(operand.into());
        }
        let (operands, are_values) = (r::list([operand])?, r::scalar(Logical::from(true))?);
        let read = self.heap.read_operands(*operands, *are_values)?;
        Ok(read.map_err(|failure| Error::syntax(failure.message))?[0])
    }
}

fn texts(strings: Sexp) -> Result<Vec<String>> {
    let text = |index| {
        Ok(strings
            .string_at(index)?
            .ok_or_else(|| Op::Switch.wrong_operands())?
            .into_owned())
    };
    (0..strings.length()).map(text).collect()
}
