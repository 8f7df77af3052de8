//! Whether it matters when, or whether, a piece of code runs.
//!
//! A checkpoint cannot tell: it outlasts an assignment to a variable whose frame does not exist.

use std::ops::Range;

use super::{Lift, Lifter, Note, Stop, Val};
use crate::r::Sexp;

/// What has been lifted between two moments, as a part of the log.
pub type Piece = Range<usize>;

impl Lifter {
    /// Runs `body`, and gives the piece that it has lifted too.
    pub(super) fn piece<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<(T, Piece)> {
        let start = self.pass.log.len();
        let result = body(self)?;
        Ok((result, start..self.pass.log.len()))
    }

    /// Runs `body` for code that R runs at another time, if at all.
    pub fn without_effects<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        let (result, piece) = self.piece(|lifter| lifter.sealed(body))?;
        let mut notes = self.pass.log[piece].iter();
        if notes.any(|note| matches!(note, Note::Rebinds(_))) {
            return Err(Stop::NeedsFrame("an argument assigns a variable".into()));
        }
        Ok(result)
    }

    /// Works out arguments of the open call that R may take in another order. Only one may have an
    /// effect, and the others must not depend on it.
    pub fn arguments_in_any_order(&mut self, indices: &[usize]) -> Lift<Vec<Val>> {
        let refusal = || Stop::NeedsFrame("the order of a call's arguments may matter".into());
        let (start, mut effects) = (self.checkpoint_mark(), 0);
        let (mut values, mut pieces) = (Vec::new(), Vec::new());
        for &index in indices {
            let (before, log) = (self.checkpoint_mark(), self.pass.log.len());
            let outcome = self.argument(index);
            // R would carry on with code that is not known, and keep what has been worked out.
            let is_trap = |note: &Note| matches!(note, Note::Traps);
            let is_cut_short = matches!(outcome, Err(Stop::Ended))
                || (!values.is_empty() && self.pass.log[log..].iter().any(is_trap));
            if is_cut_short && indices.len() > 1 && self.checkpoint_mark() != start {
                return Err(refusal());
            }
            values.push(outcome?);
            pieces.push(log..self.pass.log.len());
            effects += usize::from(self.checkpoint_mark() != before);
        }
        let disturbs = |one| (pieces.iter()).any(|other| other != one && self.disturbs(one, other));
        if effects > 1 || pieces.iter().any(disturbs) {
            return Err(refusal());
        }
        Ok(values)
    }

    /// Whether one piece may change what another reads or assigns.
    pub(super) fn disturbs(&self, writer: &Piece, reader: &Piece) -> bool {
        let touches = |name: Option<Sexp>| {
            self.pass.log[reader.clone()]
                .iter()
                .any(|note| match *note {
                    Note::Has(other, _) | Note::Rebinds(other) => {
                        name.is_none_or(|name| name == other)
                    }
                    Note::Reads(None) | Note::Recurses | Note::Acts => true,
                    _ => false,
                })
        };
        self.pass.log[writer.clone()]
            .iter()
            .any(|note| match *note {
                Note::Rebinds(name) => touches(Some(name)),
                Note::Acts | Note::Forces => touches(None),
                Note::Recurses => !self.procedures_are_pure() && touches(None),
                _ => false,
            })
    }
}
