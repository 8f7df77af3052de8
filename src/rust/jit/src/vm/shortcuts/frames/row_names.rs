//! Row names, as R stores them.

use std::io::Write;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::r::{Attempt, NA_INTEGER, Sexp, ffi, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::View;
use crate::vm::shortcuts::column::{gather, is_canonical};
use crate::vm::shortcuts::positions::{Rows, are_distinct, are_distinct_strings};
use crate::vm::shortcuts::{OrDecline, Try};
use crate::vm::value::Value;
use crate::vm::world;

#[derive(Clone, Copy)]
pub struct RowNames {
    pub stored: Sexp,
    pub count: usize,
    /// `None` for the compact form of the numbers from 1.
    labels: Option<View>,
}

impl RowNames {
    pub fn of(stored: Sexp) -> Option<Self> {
        let view = View::of(Value::object(stored)).filter(|view| {
            matches!(view.kind, kind::INTEGER | kind::STRING) && stored.attributes().is_null()
        })?;
        if view.kind == kind::INTEGER && view.length == 2 && view.int(0) == NA_INTEGER {
            let count = view.int(1).checked_abs()? as usize;
            return Some(Self {
                stored,
                count,
                labels: None,
            });
        }
        let names = Self {
            stored,
            count: view.length,
            labels: Some(view),
        };
        // R would make these compact whenever it set them again.
        (names.count <= 2 || !names.count_from_one()).then_some(names)
    }

    /// Those of a list that stands for so many rows.
    pub fn numbered(count: usize) -> Self {
        Self {
            stored: Sexp::null(),
            count,
            labels: None,
        }
    }

    pub fn count_from_one(self) -> bool {
        self.labels.is_none_or(|labels| {
            labels.kind == kind::INTEGER
                && (0..labels.length)
                    .rev()
                    .all(|at| labels.int(at) as usize == at + 1)
        })
    }

    pub fn are_automatic(self) -> bool {
        self.labels.is_none()
            && self
                .stored
                .slice::<i32>()
                .last()
                .is_some_and(|&count| count < 0)
    }

    pub fn are_strings(self) -> bool {
        self.stored.kind() == kind::STRING
    }

    /// It is empty if they are numbers.
    pub fn strings(self) -> &'static [Sexp] {
        if self.are_strings() {
            self.stored.items()
        } else {
            &[]
        }
    }

    /// One of those that are numbers.
    #[inline(always)]
    pub fn number(self, row: usize) -> i32 {
        self.labels.map_or(row as i32 + 1, |labels| labels.int(row))
    }

    /// What `row.names<-` stores for these, if they are distinct.
    pub fn as_given(self) -> Try<Sexp> {
        if self.are_strings() {
            let strings = self.strings();
            return (are_distinct_strings(strings)
                && strings.first().is_some_and(|first| first.length() > 0))
            .then_some(self.stored)
            .or_decline();
        }
        Some(of_numbers(&self.numbers(), "")?)
            .filter(|names| names.kind() == kind::INTEGER)
            .or_decline()
    }

    /// The names that `[` gives these rows.
    pub fn select(self, Rows { positions, gaps }: &Rows) -> Try<Sexp> {
        let numbers = || {
            positions
                .iter()
                .map(|&row| self.number(row as usize))
                .collect::<SmallVec<[_; 16]>>()
        };
        let strings = match self.labels.filter(|_| self.are_strings()) {
            Some(labels) => gather(labels, positions)?,
            None if gaps.is_empty() => return of_numbers(&numbers(), "."),
            None => spelt(&numbers())?,
        };
        if !gaps.is_empty() {
            let missing = world().heap.string(b"NA")?;
            gaps.iter()
                .for_each(|&at| strings.set_item(at as usize, missing));
        }
        made_unique(strings, ".")
    }

    fn numbers(self) -> Vec<i32> {
        let mut numbers = Vec::new();
        self.append_numbers(&mut numbers);
        numbers
    }

    pub fn append_numbers(self, numbers: &mut Vec<i32>) {
        match self.labels.as_ref().and_then(View::elements) {
            Some(stored) => numbers.extend_from_slice(stored),
            None => numbers.extend((0..self.count).map(|row| self.number(row))),
        }
    }

    /// What `row.names()` gives.
    pub fn as_strings(self) -> Try<Sexp> {
        if self.are_strings() {
            Ok(self.stored)
        } else {
            spelt(&self.numbers())
        }
    }

    /// These and one more, which is a number or a string. The next number stands in for one that is taken.
    pub fn with(self, label: Value) -> Try<Sexp> {
        let (heap, next) = (&world().heap, self.count as i32 + 1);
        if let (Some(number), false) = (label.as_whole(), self.are_strings()) {
            if self.labels.is_none() && self.count > 1 && (1..=next).contains(&number) {
                return Ok(heap.numbers(kind::INTEGER, &[NA_INTEGER, next])?);
            }
            let mut numbers = self.numbers();
            numbers.push(if numbers.contains(&number) {
                next
            } else {
                number
            });
            return of_numbers(&numbers, ".");
        }
        let (own, spell) = (self.as_strings()?, |number| {
            Try::Ok(spelt(&[number])?.items()[0])
        });
        let label = label
            .as_string()
            .map_or_else(|| spell(label.as_int()), Ok)?;
        let strings = heap.resized(own, self.count + 1)?;
        fill_item(
            strings,
            self.count,
            if own.items().contains(&label) {
                spell(next)?
            } else {
                label
            },
        );
        made_unique(strings, ".")
    }

    /// A number or a string.
    pub fn label(self, row: usize) -> Value {
        self.strings().get(row).map_or_else(
            || Value::integer(self.number(row)),
            |&name| Value::string(name),
        )
    }
}

/// What `.set_row_names()` gives.
pub fn automatic(count: usize) -> Attempt<Sexp> {
    let compact = [NA_INTEGER, -(count as i32)];
    world()
        .heap
        .numbers(kind::INTEGER, if count == 0 { &[] } else { &compact[..] })
}

/// Numbers that repeat become strings, with a count after the separator.
pub fn of_numbers(numbers: &[i32], separator: &str) -> Try<Sexp> {
    let heap = &world().heap;
    (!numbers.contains(&NA_INTEGER)).or_decline()?;
    if numbers.len() > 2 && numbers.iter().zip(1..).all(|(&number, row)| number == row) {
        return Ok(heap.numbers(kind::INTEGER, &[NA_INTEGER, numbers.len() as i32])?);
    }
    let is_rising = numbers
        .iter()
        .zip(numbers.iter().skip(1))
        .fold(true, |is, (a, b)| is & (a < b));
    if is_rising || are_distinct(numbers) {
        return Ok(heap.numbers(kind::INTEGER, numbers)?);
    }
    if separator != "." || !numbers.iter().all(|number| (1..MOST_KEPT).contains(number)) {
        return made_unique(spelt(numbers)?, separator);
    }
    // With a dot, no new name can be taken already.
    let mut counts = vec![0; *numbers.iter().max().or_decline()? as usize + 1];
    spelt_with(numbers, |number| {
        counts[number as usize] += 1;
        counts[number as usize] - 1
    })
}

/// The names of rows below this are kept, for their first few repeats. A bootstrap asks for them again and again.
const MOST_KEPT: i32 = 10_000;
const KEPT_REPEATS: usize = 6;

/// A new character vector.
pub fn spelt(numbers: &[i32]) -> Try<Sexp> {
    spelt_with(numbers, |_| 0)
}

/// The same where `repeats` says how often a number has come before.
fn spelt_with(numbers: &[i32], mut repeats: impl FnMut(i32) -> usize) -> Try<Sexp> {
    let strings = world().heap.vector(kind::STRING, numbers.len())?;
    for (row, &number) in numbers.iter().enumerate() {
        let _scope = Scope::new();
        fill_item(strings, row, name_of(number, repeats(number))?);
    }
    Ok(strings)
}

fn name_of(number: i32, repeat: usize) -> Try<Sexp> {
    static KEPT: [OnceLock<Sexp>; KEPT_REPEATS] = [const { OnceLock::new() }; KEPT_REPEATS];
    let heap = &world().heap;
    let kept = match KEPT
        .get(repeat)
        .filter(|_| (1..MOST_KEPT).contains(&number))
    {
        Some(slot) if slot.get().is_none() => {
            let names = heap.vector(kind::STRING, MOST_KEPT as usize)?;
            let names = heap.adopt(world().keeper.keep(names))?;
            Some(slot.get_or_init(|| names))
        }
        slot => slot.and_then(OnceLock::get),
    };
    let known = kept.map(|names| names.element(number as usize));
    if let Some(name) = known.filter(|&name| name != ffi::R_BlankString) {
        return Ok(name);
    }
    let mut text = Vec::new();
    append_number(&mut text, number)?;
    if repeat > 0 {
        write!(text, ".{repeat}").ok().or_decline()?;
    }
    let name = heap.string(&text)?;
    kept.inspect(|names| names.set_item(number as usize, name));
    Ok(name)
}

/// It declines a number so round that R might write it with an exponent.
pub fn append_number(text: &mut Vec<u8>, number: i32) -> Try<()> {
    (number != NA_INTEGER && (number % 100_000 != 0 || number == 0)).or_decline()?;
    write!(text, "{number}").ok().or_decline()
}

/// Does to a new vector what `make.unique()` does.
pub fn made_unique(strings: Sexp, separator: &str) -> Try<Sexp> {
    let items = strings.items();
    items.iter().copied().all(is_canonical).or_decline()?;
    if items.len() <= 24 && are_distinct(items) {
        return Ok(strings);
    }
    let mut counts = FxHashMap::with_capacity_and_hasher(items.len(), Default::default());
    let repeats: Vec<_> = items
        .iter()
        .copied()
        .enumerate()
        .filter(|&(_, name)| counts.insert(name, 0).is_some())
        .collect();
    let mut text = Vec::new();
    for (row, name) in repeats {
        name.is_ascii().or_decline()?;
        loop {
            let _scope = Scope::new();
            let count = counts.entry(name).or_insert(0);
            *count += 1;
            text.clear();
            text.extend(name.bytes());
            write!(text, "{separator}{count}").ok().or_decline()?;
            let candidate = world().heap.string(&text)?;
            if let std::collections::hash_map::Entry::Vacant(entry) = counts.entry(candidate) {
                entry.insert(0);
                strings.set_item(row, candidate);
                break;
            }
        }
    }
    Ok(strings)
}
