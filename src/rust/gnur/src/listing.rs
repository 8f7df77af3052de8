//! Assembly as rows: what text is parsed into, what bytecode is taken apart into, and what a `bcdf`
//! holds.

use diagnostic::{Error, Location, Source, Span};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Heap, MATH1_FUNCTIONS, Op, Operand, Pc, Value, text};

#[derive(Debug, Default)]
pub struct Listing {
    pub rows: Vec<Row>,
    /// The labels' names, each with its `@`. One name may serve several blocks of nested code.
    pub labels: IndexSet<String, FxBuildHasher>,
    /// The R expression that the whole code stands for, if that is known.
    pub body: Option<Value>,
    /// The text that the rows' spans point into.
    pub source: Option<Source>,
}

/// No instruction has two operands of one sort, so each sort has a field.
#[derive(Clone, Debug)]
pub struct Row {
    pub entry: Entry,
    /// From 1. Without source text it is the row's number.
    pub line: u32,
    pub span: Span,
    /// A symbol, a value, unevaluated code, or a closure's formals.
    pub constant: Option<Value>,
    pub target: Option<LabelId>,
    /// A count, a flag, or MATH1's function.
    pub number: Option<u32>,
    pub cases: Option<Box<Cases>>,
    /// The stored expression; for nested code, the expression that it stands for.
    pub expr: Option<Value>,
    /// The expression that R blames for an error here, if compiled code has told us.
    pub blamed: Option<Value>,
    /// A closure's source reference.
    pub srcref: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Op(Op),
    Label(LabelId),
    /// The end of the nested code of this instruction.
    End(Op),
}

/// An index into [`Listing::labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

/// Where SWITCH goes. The last label of each table is its default.
#[derive(Clone, Debug, Default)]
pub struct Cases {
    /// One for each of `by_name` but the default.
    pub names: Vec<String>,
    /// Empty if the cases have no names.
    pub by_name: Vec<LabelId>,
    pub by_number: Vec<LabelId>,
}

impl Listing {
    pub fn label(&mut self, name: &str) -> LabelId {
        let known = self.labels.get_index_of(name);
        LabelId(known.unwrap_or_else(|| self.labels.insert_full(name.to_owned()).0) as u32)
    }

    pub fn label_name(&self, label: LabelId) -> &str {
        &self.labels[label.0 as usize]
    }

    /// What a row that starts with `word` is. Mnemonics ignore case.
    pub fn entry(&mut self, word: &str) -> Result<Entry, Error> {
        if word.starts_with('@') {
            return self.checked_label(word).map(Entry::Label);
        }
        Entry::from_mnemonic(word).ok_or_else(|| {
            let known = Op::ALL
                .iter()
                .map(|op| op.name())
                .chain(ENDS.map(|(_, name)| name));
            let unknown = Error::syntax(format!("unknown instruction `{}`", text::shorten(word)));
            unknown.suggest(word.trim_end_matches(".OP"), known)
        })
    }

    /// The label that the user has written as `word`.
    pub fn checked_label(&mut self, word: &str) -> Result<LabelId, Error> {
        let is_plain = |name: &str| !name.is_empty() && name.chars().all(text::is_label_character);
        if word.strip_prefix('@').is_some_and(is_plain) {
            return Ok(self.label(word));
        }
        let found = text::shorten(word);
        Err(Error::syntax(format!(
            "expected a label such as `@done`, found `{found}`"
        )))
    }

    /// SWITCH's operands as R holds them, but with labels for positions.
    pub fn cases(
        &mut self,
        names: &[String],
        by_name: &[String],
        by_number: &[String],
    ) -> Result<Cases, Error> {
        if names.len() != by_name.len() || by_number.is_empty() {
            return Err(Error::syntax(
                "SWITCH's operands are the names, a label for each name, and the labels for \
                 numbers; the last of each is the default",
            ));
        }
        let mut labels = |words: &[String]| -> Result<Vec<_>, Error> {
            words.iter().map(|word| self.checked_label(word)).collect()
        };
        Ok(Cases {
            names: names[..names.len().saturating_sub(1)].to_vec(),
            by_name: labels(by_name)?,
            by_number: labels(by_number)?,
        })
    }

    /// The first word of a row.
    pub fn word(&self, entry: Entry) -> &str {
        match entry {
            Entry::Op(op) => op.name(),
            Entry::Label(label) => self.label_name(label),
            Entry::End(op) => end_of(op),
        }
    }

    /// Each row's depth of nesting and, for an instruction, its position in its own code.
    pub fn layout(&self) -> impl ExactSizeIterator<Item = (u32, Option<Pc>)> {
        let (mut next, mut outer) = (Pc::ENTRY, Vec::new());
        self.rows.iter().map(move |row| match row.entry {
            Entry::Op(op) => {
                let place = (outer.len() as u32, Some(next));
                next.0 += op.width();
                if row.opens_block() {
                    outer.push(std::mem::replace(&mut next, Pc::ENTRY));
                }
                place
            }
            Entry::Label(_) => (outer.len() as u32, None),
            Entry::End(_) => {
                next = outer.pop().unwrap_or(next);
                (outer.len() as u32, None)
            }
        })
    }

    /// Fills in the flags that were left out of loop contexts: 1 at the start of a context that
    /// STARTFOR jumps to, and at its end; else 0.
    pub fn infer_flags(&mut self) {
        let (mut labels_here, mut for_target) = (Vec::new(), None);
        // The flags of the contexts that are not closed yet, and of each by its label for `break`.
        let (mut open, mut by_label) = (Vec::new(), FxHashMap::default());
        for row in &mut self.rows {
            match row.entry {
                Entry::Label(label) => {
                    labels_here.push(label);
                    continue;
                }
                Entry::Op(Op::StartLoopCntxt) => {
                    let is_for = for_target.is_some_and(|label| labels_here.contains(&label));
                    let flag = *row.number.get_or_insert(is_for.into());
                    by_label.extend(row.target.map(|label| (label, flag)));
                    open.push(flag);
                }
                Entry::Op(Op::EndLoopCntxt) => {
                    let of_break = labels_here.iter().find_map(|label| by_label.remove(label));
                    row.number = row.number.or(of_break).or(open.pop()).or(Some(0));
                }
                _ => {}
            }
            for_target = row.target.filter(|_| row.entry == Entry::Op(Op::StartFor));
            labels_here.clear();
        }
    }

    /// Takes from `original`, which has the same rows, what a `bcdf` does not show.
    pub fn restore(&mut self, original: &Listing) {
        self.body = original.body;
        for (row, known) in self.rows.iter_mut().zip(&original.rows) {
            row.expr = row.expr.or(known.expr);
            (row.blamed, row.srcref) = (known.blamed, known.srcref);
        }
    }

    /// Points `error` at the row with this index.
    pub fn blame(&self, heap: &dyn Heap, error: Error, index: usize) -> Error {
        let row = &self.rows[index];
        if let Some(source) = &self.source {
            return error.at(row.span).locate(source);
        }
        let excerpt = text::row_text(heap, self, row, false).unwrap_or_default();
        let excerpt = text::shorten(&excerpt).into_owned();
        error.at_location(Location {
            file: None,
            line: row.line,
            column: 1,
            marked: 0..excerpt.len(),
            excerpt,
        })
    }
}

impl Row {
    pub fn new(entry: Entry, line: u32) -> Self {
        Self {
            entry,
            line,
            span: Span::default(),
            constant: None,
            target: None,
            number: None,
            cases: None,
            expr: None,
            blamed: None,
            srcref: None,
        }
    }

    /// Whether nested code follows. A MAKEPROM that is given an expression has none.
    pub fn opens_block(&self) -> bool {
        self.entry == Entry::Op(Op::MakeClosure)
            || self.entry == Entry::Op(Op::MakeProm) && self.constant.is_none()
    }

    /// Reads a count, a flag or MATH1's function from its text.
    pub fn set_number(&mut self, kind: Operand, word: &str) -> Result<(), Error> {
        let found = text::shorten(word);
        let number = word.trim_end_matches('L').parse::<u32>().ok();
        self.number = Some(match (kind, word, number) {
            (Operand::Math1, ..) => {
                let at = MATH1_FUNCTIONS.iter().position(|&name| name == word);
                at.ok_or_else(|| {
                    Error::syntax(format!("MATH1 has no function `{found}`"))
                        .suggest(word, MATH1_FUNCTIONS)
                })? as u32
            }
            (Operand::Flag, "FALSE", _) | (Operand::Flag, _, Some(0)) => 0,
            (Operand::Flag, "TRUE", _) | (Operand::Flag, _, Some(1)) => 1,
            (Operand::Flag, ..) => {
                return Err(Error::syntax(format!("expected 0 or 1, found `{found}`")));
            }
            _ => {
                number.ok_or_else(|| Error::syntax(format!("expected a count, found `{found}`")))?
            }
        });
        Ok(())
    }
}

const ENDS: [(Op, &str); 2] = [
    (Op::MakeProm, "ENDMAKEPROM"),
    (Op::MakeClosure, "ENDMAKECLOSURE"),
];

pub(crate) fn end_of(opener: Op) -> &'static str {
    ENDS[usize::from(opener == Op::MakeClosure)].1
}

impl Entry {
    pub(crate) fn from_mnemonic(word: &str) -> Option<Self> {
        let exactly = |word: &str| {
            let end = || ENDS.iter().find(|(_, name)| *name == word);
            Op::from_name(word)
                .map(Self::Op)
                .or_else(|| Some(Self::End(end()?.0)))
        };
        exactly(word).or_else(|| exactly(&word.to_ascii_uppercase()))
    }
}

impl Op {
    /// The operands that assembly spells out. SWITCH's three count as one, its `Names`.
    pub fn written_operands(self) -> impl Iterator<Item = Operand> {
        let is_written = |kind: &Operand| !matches!(kind, Operand::Expr | Operand::Labels);
        self.operands().iter().copied().filter(is_written)
    }

    /// The error for a row with too many or too few operands.
    pub fn wrong_operands(self) -> Error {
        Error::syntax(match self.written_operands().count() {
            0 => format!("{} takes no operands", self.name()),
            _ => format!(
                "wrong operands: {} is written `{}`",
                self.name(),
                self.syntax()
            ),
        })
    }
}
