//! The instructions of a `for` loop.

use gnur::Instr;
use native::{BinaryOp, Condition};

use super::{Lift, Lifter, Stop, Val, field, unsupported};
use crate::frames::{Activation, Entry};
use crate::r::Sexp;
use crate::types::{Element, Ty};

impl Lifter {
    /// Takes over the loop that R's VM has started.
    pub(super) fn enter_root_for(&mut self) -> Lift<()> {
        let unit = self.region.unit;
        let header = self.region.header;
        let is_own = |&(at, instr): &(usize, Instr)| {
            matches!(instr, Instr::StartFor { .. }) && at < self.region.range.start
        };
        let leads_here = |&(at, _): &(usize, Instr)| {
            let to = unit.targets(at)[0];
            to == header
                || (to == at + 1
                    && matches!(unit.at(to), Instr::StartLoopCntxt { .. })
                    && to + 2 == self.region.range.start)
        };
        let start = unit.instructions().filter(is_own).filter(leads_here).last();
        let (Some((_, Instr::StartFor { name, .. })), Some(slot)) = (start, self.sequence) else {
            return Err(Stop::Refused("it has no STARTFOR of its own".into()));
        };
        let ty = slot.ty().filter(|&ty| can_iterate(ty));
        let ty = ty.ok_or_else(|| {
            Stop::Refused("it runs over something that is not an ordinary vector".into())
        })?;
        let words = self.load_slot(field::SEQUENCE);
        let sequence = self.unpack(ty, words).with_sample(Some(slot.object()));
        let taken = self.load_field(field::TAKEN);
        let taken = Val::integer(self.b.bounded(taken, 0, super::value::LENGTH_BITS));
        self.top_mut().stack.push(Entry::For {
            opened: None,
            name: unit.constant(name),
            sequence,
            taken,
        });
        self.effect();
        Ok(())
    }

    pub(super) fn start_for(&mut self, name: Sexp, mut header: usize) -> Lift<usize> {
        let (unit, next) = (self.top().unit, self.top().position + 1);
        if unit.opens_loop_context(next) {
            let is_usual = matches!(unit.at(next), Instr::StartLoopCntxt { is_for: true, .. })
                && matches!(unit.at(next + 1), Instr::Goto { .. });
            if !is_usual || header != next {
                return unsupported();
            }
            header = unit.targets(next + 1)[0];
        }
        let mut sequence = self.pop()?;
        if self.can_split(&sequence) {
            sequence = match self.as_sequence(sequence) {
                Err(Stop::Unsupported(_)) => sequence,
                typed => typed?,
            };
        }
        if !can_iterate(sequence.ty) {
            self.push(sequence);
            return unsupported();
        }
        let (opened, context) = (self.top().position, self.top().context);
        let (length, zero) = (
            self.length(&sequence).expect("it is a sequence"),
            self.int(0),
        );
        let is_short = self.is(length, Condition::Le, i32::MAX.into());
        self.guard(is_short)?;
        let place = self.place_to_assign(name, false)?;
        self.hold((context, usize::MAX - opened), None, Some(&sequence));
        self.top_mut().stack.push(Entry::For {
            opened: Some(opened),
            name,
            sequence,
            taken: Val::integer(zero),
        });
        let is_direct = matches!(self.top().unit.at(header), Instr::StepFor { .. });
        if !is_direct || sequence.ty == Ty::Null || sequence.ty.element() == Some(Element::List) {
            self.assign(place, Val::null())?;
            return self.jump(if sequence.ty == Ty::Null && is_direct {
                header + 1
            } else {
                header
            });
        }
        // An empty loop leaves its variable NULL. Any other gives it a value before it is seen, so
        // it may as well have its type from the start. Empty loops are rare until one is met.
        let has_elements = self.is(length, Condition::Gt, 0);
        if self.is_speculative() {
            self.guard(has_elements)?;
        } else {
            let (empty, state) = (self.b.block(), self.state.clone());
            self.b.guard(has_elements, empty);
            self.within(empty, |lifter| {
                lifter
                    .assign(place, Val::null())
                    .map(|()| lifter.park(header + 1))
            })?;
            self.state = state;
        }
        let first = self.element(&sequence, zero);
        self.assign(place, first)?;
        self.jump(header)
    }

    /// The header of the loop: leaves it, or gives its variable the next element.
    pub(super) fn step_for(&mut self) -> Lift<()> {
        let Some(&Entry::For {
            opened,
            name,
            sequence,
            taken,
        }) = self.top().stack.last()
        else {
            return Err(Stop::Refused(
                "it steps a loop that it has not started".into(),
            ));
        };
        let length = self.length(&sequence).expect("it is a sequence");
        let goes_on = self.b.compare(Condition::Lt, taken.value(), length);
        self.branch(goes_on, self.top().position + 1)?;
        let mut element = self.element(&sequence, taken.value());
        if element.ty == Ty::Other {
            element = self.narrow_object(element.value(), sequence.sample.and_then(first_item))?;
            self.rule_out_empty_symbol(element)?;
        }
        let place = self.place_to_assign(name, false)?;
        let next = self.with(taken.value(), BinaryOp::Add, 1);
        if let Some(Entry::For { taken, .. }) = self.top_mut().stack.last_mut() {
            *taken = Val::integer(next);
        }
        if opened.is_none() {
            self.store_field(field::TAKEN, next);
        }
        self.saves(10, 10);
        self.assign(place, element)
    }

    /// Gives the position to go on from. That of a `for` loop ends with the loop.
    pub(super) fn end_loop_context(&mut self, is_for: bool) -> Lift<usize> {
        let (unit, next) = (self.top().unit, self.top().position + 1);
        if is_for && unit.at(next) == Instr::EndFor {
            return self.end_for().map(|()| next + 1);
        }
        match self.top_mut().stack.pop() {
            Some(Entry::Mark(_)) if !is_for => Ok(next),
            _ => Err(Stop::Refused(
                "it ends a loop that it has not started".into(),
            )),
        }
    }

    /// Whether R code that ran now could find no context to take `break` or `next` to.
    pub(super) fn lacks_loop_context(&self) -> bool {
        let mut activations = self.state.activations.iter();
        activations.any(Activation::lacks_loop_context)
    }

    pub(super) fn end_for(&mut self) -> Lift<()> {
        let Some(
            entry @ Entry::For {
                opened: Some(_), ..
            },
        ) = self.top_mut().stack.pop()
        else {
            return Err(Stop::Refused(
                "it ends a loop that it has not started".into(),
            ));
        };
        self.release_sequence(&entry);
        self.push(Val::null());
        Ok(())
    }

    pub(super) fn release_sequence(&mut self, entry: &Entry<Val>) {
        if let &Entry::For {
            opened: Some(opened),
            ref sequence,
            ..
        } = entry
            && sequence.ty.holds_object()
        {
            let context = self.top().context;
            self.hold((context, usize::MAX - opened), Some(sequence), None);
            self.frame_effect(context);
        }
    }
}

fn can_iterate(ty: Ty) -> bool {
    matches!(ty, Ty::Null | Ty::Number)
        || ty
            .element()
            .is_some_and(|element| element != Element::Complex)
}

/// An element of a list to guess the types of the others from.
pub fn first_item(list: Sexp) -> Option<Sexp> {
    let items = if list.kind() == crate::r::kind::LIST {
        list.items()
    } else {
        &[]
    };
    items
        .iter()
        .take(64)
        .copied()
        .find(|&item| !item.is_null() && item != crate::r::ffi::R_MissingArg)
}
