//! Whether it matters when, or whether, a piece of code runs.
//!
//! A checkpoint cannot tell: it outlasts an assignment to a variable whose frame does not exist.

use std::ops::Range;

use native::{Condition, Value};

use super::Speculation;
use super::{Lift, Lifter, Note, Stop, Val, unsupported};
use crate::frames::Source;
use crate::r::kind;
use crate::run::MOST_TO_WASTE;

/// What has been lifted between two moments, as a part of the log.
pub type Piece = Range<usize>;

/// An argument that has been worked out.
pub struct Evaluated {
    pub value: Val,
    has_effect: bool,
    /// Whether it has an effect, or may force a promise.
    pub leaves_trace: bool,
    piece: Piece,
}

impl Lifter {
    /// Runs `body`, and gives the piece that it has lifted too.
    pub(super) fn piece<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<(T, Piece)> {
        let start = self.draft.log.len();
        let result = body(self)?;
        Ok((result, start..self.draft.log.len()))
    }

    /// Runs `body` for code that R runs at another time, if at all.
    pub fn without_effects<T>(&mut self, body: impl FnOnce(&mut Self) -> Lift<T>) -> Lift<T> {
        let (result, piece) = self.piece(|lifter| lifter.sealed(body))?;
        if self.assigns(&piece) {
            return Err(Stop::NeedsFrame("an argument assigns a variable".into()));
        }
        Ok(result)
    }

    /// Works out an argument that R reads at another time, and that so must read no variable.
    pub fn timeless_argument(&mut self, index: usize) -> Lift<Val> {
        let (value, piece) = self.piece(|l| l.ahead_of_need(|l| l.argument(index)))?;
        match self.has_note(&piece, |note| matches!(note, Note::Has(..))) {
            true => unsupported(),
            false => Ok(value),
        }
    }

    /// Works out arguments of the open call, in R's order or, without `is_rs_order`, in a guess at it.
    /// Then only one may have an effect, and the others must not depend on it.
    pub fn arguments(&mut self, indices: &[usize], is_rs_order: bool) -> Lift<Vec<Evaluated>> {
        let (start, is_guess) = (self.checkpoint_mark(), !is_rs_order && indices.len() > 1);
        let refusal = || Stop::NeedsFrame("the order of a call's arguments may matter".into());
        let mut done: Vec<Evaluated> = Vec::new();
        for &index in indices {
            let before = self.checkpoint_mark();
            let outcome = self.piece(|lifter| lifter.argument(index));
            // R would keep what has been worked out, and go on with code that is not known.
            let is_kept = is_guess && self.checkpoint_mark() != start;
            let (value, piece) = match outcome {
                Err(Stop::Ended) if is_kept => return Err(refusal()),
                outcome => outcome?,
            };
            // R might have met this one's error or warning before an earlier one's effect.
            let (is_name, follows_effect) = (self.is_name_or_constant(index), before != start);
            let is_unsafe = |note: &Note| match note {
                Note::Traps => !done.is_empty(),
                Note::Has(..) => follows_effect && !is_name,
                note => follows_effect && matches!(note, Note::Forces),
            };
            if is_kept && self.has_note(&piece, is_unsafe) {
                return Err(refusal());
            }
            let has_effect = self.checkpoint_mark() != before || self.assigns(&piece);
            let forces = self.has_note(&piece, |note| matches!(note, Note::Forces | Note::Uses));
            done.push(Evaluated {
                value,
                has_effect,
                leaves_trace: has_effect || forces,
                piece,
            });
        }
        if !is_guess {
            return Ok(done);
        }
        let (acting, others): (Vec<_>, Vec<_>) = done.iter().partition(|one| one.has_effect);
        match acting[..] {
            [] => Ok(done),
            [one]
                if !others
                    .iter()
                    .any(|other| self.disturbs(&one.piece, &other.piece)) =>
            {
                Ok(done)
            }
            _ => Err(refusal()),
        }
    }

    fn assigns(&self, piece: &Piece) -> bool {
        self.has_note(piece, |note| matches!(note, Note::Rebinds(_)))
    }

    pub(super) fn is_name_or_constant(&self, index: usize) -> bool {
        match self.top().call().expect("a call is open").arguments[index].source {
            Source::Promise(code) => code.expression().kind() != kind::CALL,
            _ => true,
        }
    }

    /// Notes work that is not worth doing unless its result is needed.
    pub fn labour(&mut self) {
        self.draft.log.push(Note::Labours);
    }

    /// Runs `body` for an argument. If R might never use that, the work must be bounded and small.
    pub(super) fn frugally<T>(
        &mut self,
        may_go_unused: bool,
        body: impl FnOnce(&mut Self) -> Lift<T>,
    ) -> Lift<T> {
        let outer = self.draft.is_frugal;
        self.draft.is_frugal |= may_go_unused;
        let result = body(self);
        self.draft.is_frugal = outer;
        result
    }

    pub fn is_frugal(&self) -> bool {
        self.draft.is_frugal
    }

    /// Call this before work on so many elements, or with `None` before work that has no known bound.
    pub(super) fn afford(&mut self, elements: Option<Value>) -> Lift<()> {
        match elements {
            _ if !self.draft.is_frugal => Ok(()),
            Some(elements) if self.speculates(Speculation::Cheap) && self.can_guard() => {
                let is_cheap = self.is(elements, Condition::Le, MOST_TO_WASTE as i64);
                self.guard_speculation(Speculation::Cheap, is_cheap)
            }
            _ => Err(Stop::NeedsFrame("a costly argument may go unused".into())),
        }
    }

    pub(super) fn is_costly(&self, piece: &Piece) -> bool {
        self.has_note(piece, |note| matches!(note, Note::Labours | Note::Recurses))
    }

    fn has_note(&self, piece: &Piece, is_it: impl FnMut(&Note) -> bool) -> bool {
        self.draft.log[piece.clone()].iter().any(is_it)
    }

    /// Whether one piece may change what another reads.
    pub(super) fn disturbs(&self, writer: &Piece, reader: &Piece) -> bool {
        let reads_anything =
            |note: &Note| matches!(note, Note::Reads(None) | Note::Recurses | Note::Forces);
        let reads = |is_it: &dyn Fn(&Note) -> bool| {
            self.has_note(reader, |note| reads_anything(note) || is_it(note))
        };
        self.has_note(writer, |note| match *note {
            Note::Rebinds(name) => {
                reads(&|note| matches!(*note, Note::Has(read, _) if read == name))
            }
            // Native code declines to write a field that is one of its own variables.
            Note::Acts => reads(&|note| matches!(note, Note::Peeks)),
            Note::Recurses if !self.procedures_are_pure() => {
                reads(&|note| matches!(note, Note::Has(..)))
            }
            _ => false,
        })
    }
}
