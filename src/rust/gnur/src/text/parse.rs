//! From text to rows. Simple literals are read here; other R code goes to R in one batch.

use std::borrow::Cow;

use diagnostic::{Error, Result, Source, Span, limits, unexpected_character};
use rustc_hash::FxHashMap;

use super::{NO_TEXT_MARK, literal, scan, shorten};
use crate::{Cases, Entry, Heap, LabelId, Listing, Op, Operand, Row, Snippet, Value};

/// Reads R assembly. The operands of LDCONST and PUSHCONSTARG are evaluated.
pub fn parse(heap: &dyn Heap, source: Source) -> Result<Listing> {
    let parser = Parser {
        heap,
        text: source.text(),
        listing: Listing::default(),
        literals: FxHashMap::default(),
        snippets: Vec::new(),
        snippet_spans: Vec::new(),
        known_code: FxHashMap::default(),
        waiting: Vec::new(),
    };
    let mut listing = parser.run().map_err(|error| error.locate(&source))?;
    listing.source = Some(source);
    Ok(listing)
}

/// Reads formal arguments such as `x; y = 1`.
pub fn parse_formals(heap: &dyn Heap, text: &str) -> Result<Value> {
    let snippet = Snippet {
        text: function_with(text).into(),
        is_value: false,
    };
    let read = heap.read(&[snippet])?;
    formals_of(
        heap,
        read.map_err(|failure| Error::syntax(failure.message))?[0],
    )
}

struct Parser<'a> {
    heap: &'a dyn Heap,
    text: &'a str,
    listing: Listing,
    literals: FxHashMap<&'a str, Value>,
    snippets: Vec<Snippet<'a>>,
    snippet_spans: Vec<Span>,
    /// The snippets that are not evaluated, which rows can share.
    known_code: FxHashMap<&'a str, usize>,
    /// A row, its field, and the snippet that fills it.
    waiting: Vec<(usize, Field, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Value,
    Code,
    Formals,
    Expr,
}

impl<'a> Parser<'a> {
    fn run(mut self) -> Result<Listing> {
        // A row takes two bytes or more. Too many are refused before any memory has gone on them.
        if self.text.len() / 2 >= limits::LISTING_ROWS.value {
            let lines = self.text.split('\n').map(str::trim);
            let mut rows = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
            if let Some(extra) = rows.nth(limits::LISTING_ROWS.value) {
                return Err(limits::LISTING_ROWS
                    .exceeded()
                    .at(span_in(self.text, extra)));
            }
        }
        for (line, number) in self.text.split('\n').zip(1..) {
            let (code, expr) = self.cut(line)?;
            if code.is_empty() {
                match expr {
                    Some(expr) => Err(self.error("`$$` must follow an instruction", expr))?,
                    None => continue,
                }
            }
            let span = span_in(self.text, code);
            let mut row = self.row(code, number).map_err(|error| error.at(span))?;
            row.span = span;
            if let Some(expr) = expr.filter(|expr| !expr.is_empty()) {
                self.defer(Field::Expr, expr);
            }
            self.listing.rows.push(row);
        }
        self.read_snippets()?;
        self.listing.infer_flags();
        Ok(self.listing)
    }

    /// A line's instruction and its stored expression, without the comment.
    fn cut(&self, line: &'a str) -> Result<(&'a str, Option<&'a str>)> {
        let (mut end, mut dollars) = (line.len(), None);
        for (at, found) in scan::unquoted(line) {
            let rest = &line[at..];
            match found {
                '#' => {
                    end = at;
                    break;
                }
                '$' if rest.starts_with("$$") => dollars = dollars.or(Some(at)),
                '`' if rest.starts_with(NO_TEXT_MARK) => {
                    return Err(self
                        .error("this constant has no text form", rest)
                        .note("give the bcdf itself to compile_bcdf(), which keeps the constant"));
                }
                '"' | '\'' | '`' if scan::quoted_length(line, at).is_none() => {
                    return Err(self.error("this quote is never closed", rest));
                }
                '\0'..='\x08' | '\u{a0}' | '\u{2000}'..='\u{206f}' | '\u{2212}' | '\u{feff}' => {
                    let span = span_in(self.text, &rest[..found.len_utf8()]);
                    return Err(unexpected_character(found).at(span));
                }
                _ => {}
            }
        }
        let code = line[..dollars.unwrap_or(end)].trim();
        Ok((code, dollars.map(|at| line[at + 2..end].trim())))
    }

    fn row(&mut self, code: &'a str, line: u32) -> Result<Row> {
        let (first, mut rest) = scan::word(code);
        let entry = self
            .listing
            .entry(first)
            .map_err(|e| e.at(span_in(self.text, first)))?;
        let mut row = Row::new(entry, line);
        let Entry::Op(op) = entry else {
            return match rest {
                "" => Ok(row),
                _ => Err(self.error(
                    format!("`{}` must be alone on its line", shorten(first)),
                    rest,
                )),
            };
        };
        for kind in op.written_operands() {
            let takes_a_word = matches!(
                kind,
                Operand::Symbol | Operand::Label | Operand::Count | Operand::Flag | Operand::Math1
            );
            let operand;
            (operand, rest) = match kind {
                Operand::Flag if rest.is_empty() || rest.starts_with('@') => continue,
                Operand::Promise if rest.is_empty() => continue,
                Operand::Closure => rest.split_at(rest.len()),
                _ if rest.is_empty() => return Err(op.wrong_operands()),
                _ if takes_a_word => scan::word(rest),
                _ => rest.split_at(rest.len()),
            };
            let span = span_in(self.text, operand);
            self.operand(&mut row, kind, operand)
                .map_err(|error| error.at(span))?;
        }
        match rest {
            "" => Ok(row),
            _ => Err(op.wrong_operands().at(span_in(self.text, rest))),
        }
    }

    fn operand(&mut self, row: &mut Row, kind: Operand, text: &'a str) -> Result<()> {
        match kind {
            Operand::Symbol => row.constant = Some(self.heap.symbol(&name(text)?)?),
            Operand::Label => row.target = Some(self.listing.checked_label(text)?),
            Operand::Count | Operand::Flag | Operand::Math1 => row.set_number(kind, text)?,
            Operand::Names => row.cases = Some(Box::new(self.cases(text)?)),
            Operand::Closure if text.is_empty() => row.constant = Some(self.heap.null()),
            Operand::Closure => self.defer(Field::Formals, text),
            Operand::Constant => {
                row.constant = self.literal(text)?;
                if row.constant.is_none() {
                    self.defer(Field::Value, text);
                }
            }
            _ => self.defer(Field::Code, text),
        }
        Ok(())
    }

    fn literal(&mut self, text: &'a str) -> Result<Option<Value>> {
        if let Some(&known) = self.literals.get(text) {
            return Ok(Some(known));
        }
        let value = literal::read(self.heap, text)?;
        self.literals.extend(value.map(|value| (text, value)));
        Ok(value)
    }

    /// `a = @one, b = @two, else @other`, or `@one, @two, else @other`, or both with a `;` between.
    fn cases(&mut self, text: &'a str) -> Result<Cases> {
        if text.ends_with([')', '"']) {
            return self.cases_as_vectors(text);
        }
        let tables = scan::split(text, ';').map(|table| self.table(table));
        let mut tables = tables.collect::<Result<Vec<_>>>()?.into_iter();
        let (names, by_name, by_number) = match (tables.next(), tables.next(), tables.next()) {
            (Some((names, labels)), None, _) if names.is_empty() => (names, Vec::new(), labels),
            (Some((names, labels)), None, _) => (names, labels.clone(), labels),
            (Some((names, by_name)), Some((others, by_number)), None)
                if names.len() + 1 == by_name.len() && others.is_empty() =>
            {
                (names, by_name, by_number)
            }
            _ => return Err(Op::Switch.wrong_operands()),
        };
        Ok(Cases {
            names,
            by_name,
            by_number,
        })
    }

    /// `c("a", ""); c("@one", "@other"); c("@one", "@other")`, as the rbytecode package writes it.
    fn cases_as_vectors(&mut self, text: &'a str) -> Result<Cases> {
        let strings = |vector: &str| -> Option<Vec<String>> {
            let inside = vector
                .strip_prefix("c(")
                .and_then(|rest| rest.strip_suffix(')'));
            let items = scan::split(inside.unwrap_or(vector), ',');
            items
                .map(|item| Some(scan::unquote(item)?.into_owned()))
                .collect()
        };
        let vectors = scan::split(text, ';').filter(|&vector| vector != "NULL");
        match vectors.map(strings).collect::<Option<Vec<_>>>().as_deref() {
            Some([by_number]) => self.listing.cases(&[], &[], by_number),
            Some([names, by_name, by_number]) => self.listing.cases(names, by_name, by_number),
            _ => Err(Op::Switch.wrong_operands()),
        }
    }

    fn table(&mut self, text: &'a str) -> Result<(Vec<String>, Vec<LabelId>)> {
        let mut cases: Vec<_> = scan::split(text, ',').collect();
        let Some(("else", default)) = cases.pop().map(scan::word) else {
            return Err(Error::syntax("SWITCH's cases must end with `else @label`"));
        };
        let (mut names, mut labels) = (Vec::new(), Vec::new());
        for &case in &cases {
            let equals = scan::unquoted(case).find(|&(_, found)| found == '=');
            if let Some((at, _)) = equals {
                names.push(name(case[..at].trim())?.into_owned());
            }
            let label = &case[equals.map_or(0, |(at, _)| at + 1)..];
            labels.push(self.listing.checked_label(label.trim())?);
        }
        if !names.is_empty() && names.len() != labels.len() {
            return Err(Error::syntax(
                "give a name to each of SWITCH's cases, or to none",
            ));
        }
        labels.push(self.listing.checked_label(default)?);
        Ok((names, labels))
    }

    /// Leaves a field of the coming row for R to fill.
    fn defer(&mut self, field: Field, text: &'a str) {
        let next = self.snippets.len();
        let snippet = match field {
            Field::Code | Field::Expr => *self.known_code.entry(text).or_insert(next),
            Field::Value | Field::Formals => next,
        };
        if snippet == next {
            self.snippet_spans.push(span_in(self.text, text));
            self.snippets.push(Snippet {
                text: match field {
                    Field::Formals => function_with(text).into(),
                    _ => text.into(),
                },
                is_value: field == Field::Value,
            });
        }
        self.waiting.push((self.listing.rows.len(), field, snippet));
    }

    fn read_snippets(&mut self) -> Result<()> {
        if self.snippets.is_empty() {
            return Ok(());
        }
        let values = self.heap.read(&self.snippets)?.map_err(|failure| {
            let error = Error::syntax(failure.message).at(self.snippet_spans[failure.index]);
            match scan::split(&self.snippets[failure.index].text, ';').nth(1) {
                Some(_) => error.note("R assembly has one instruction on each line"),
                None => error,
            }
        })?;
        for &(row, field, snippet) in &self.waiting {
            let (row, value) = (&mut self.listing.rows[row], values[snippet]);
            match field {
                Field::Expr => row.expr = Some(value),
                Field::Formals => {
                    let formals = formals_of(self.heap, value);
                    row.constant = Some(formals.map_err(|error| error.at(row.span))?);
                }
                Field::Value | Field::Code => row.constant = Some(value),
            }
        }
        Ok(())
    }

    fn error(&self, message: impl Into<String>, part: &str) -> Error {
        Error::syntax(message).at(span_in(self.text, part))
    }
}

/// Where `part`, a slice of `text`, is in it.
pub(super) fn span_in(text: &str, part: &str) -> Span {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    (start..start + part.len()).into()
}

fn name(word: &str) -> Result<Cow<'_, str>> {
    let name = scan::unquote(word).filter(|name| !name.is_empty());
    name.ok_or_else(|| Error::syntax(format!("expected a name, found `{}`", shorten(word))))
}

fn function_with(formals: &str) -> String {
    let formals: Vec<_> = scan::split(formals, ';')
        .filter(|part| !part.is_empty())
        .collect();
    format!("function({}) NULL", formals.join(", "))
}

fn formals_of(heap: &dyn Heap, function: Value) -> Result<Value> {
    match heap.cells(function)[..] {
        [_, formals, body, ..] if body.value == heap.null() => Ok(formals.value),
        _ => Err(Op::MakeClosure.wrong_operands()),
    }
}
