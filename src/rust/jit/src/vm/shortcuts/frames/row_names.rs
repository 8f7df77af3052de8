//! Row names, as R stores them.

use std::io::Write;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::r::{Attempt, NA_INTEGER, Sexp, kind};
use crate::vm::heap::{Scope, fill_item};
use crate::vm::primitives::View;
use crate::vm::shortcuts::column::{gather, is_canonical};
use crate::vm::shortcuts::positions::{are_distinct, are_distinct_strings};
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
        let numbers: SmallVec<[_; 16]> = (0..self.count).map(|row| self.number(row)).collect();
        Some(of_numbers(&numbers, "")?)
            .filter(|names| names.kind() == kind::INTEGER)
            .or_decline()
    }

    /// The names that `[` gives these rows.
    pub fn select(self, rows: &[u32]) -> Try<Sexp> {
        match self.labels.filter(|_| self.are_strings()) {
            Some(labels) => made_unique(gather(labels, rows)?, "."),
            None => {
                let numbers: SmallVec<[_; 16]> =
                    rows.iter().map(|&row| self.number(row as usize)).collect();
                of_numbers(&numbers, ".")
            }
        }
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
    if numbers.is_sorted_by(|a, b| a < b) || are_distinct(numbers) {
        return Ok(heap.numbers(kind::INTEGER, numbers)?);
    }
    let (strings, mut text) = (heap.vector(kind::STRING, numbers.len())?, Vec::new());
    for (row, &number) in numbers.iter().enumerate() {
        let _scope = Scope::new();
        text.clear();
        append_number(&mut text, number)?;
        fill_item(strings, row, heap.string(&text)?);
    }
    made_unique(strings, separator)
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
