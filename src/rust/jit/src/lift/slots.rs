//! Keeping the slot of a real variable up to date with a scalar, in as few stores as can be.

use native::BinaryOp;

use super::flow::Edge;
use super::{Lifter, Memory, State, Val, field};
use crate::types::{Ty, tag};

impl Lifter {
    /// Puts a value that is not an object in a variable's slot, which may have its tag already.
    pub(super) fn store_variable(&mut self, index: usize, value: Val, has_tag: bool) {
        let ([tag, bits, object], offset) = (self.pack(&value), field::variable(index));
        if !has_tag {
            let tag = self.with(tag, BinaryOp::Or, tag::CHANGED as i64);
            self.store_field(offset, tag);
        }
        self.store_field(offset + 8, bits);
        if !value.ty.is_scalar() || value.name().is_some() {
            self.store_field(offset + 16, object);
        }
    }

    /// Takes back the stores of numbers that end the paths. One store after the paths meet leaves a
    /// small branch with nothing to do but choose. Gives each variable, and whether it has its tag.
    pub(super) fn postpone_stores(&mut self, merged: &State, edges: &[Edge]) -> Vec<(usize, bool)> {
        let mut postponed = Vec::new();
        for (&index, value) in &merged.cache {
            let on_edges = || edges.iter().map(|edge| edge.state.cache[&index]);
            let has_tag = on_edges().all(|own| have_one_tag(own.ty, value.ty));
            let may_tag = value.ty == Ty::Number && merged.tagged & bit(index) != 0;
            if !(has_tag || may_tag) || on_edges().all(|own| own.value() == value.value()) {
                continue;
            }
            let (offset, mut is_postponed) = (field::variable(index), false);
            for edge in edges {
                if self.b.take_back_store(edge.block, Memory::RUN, offset + 8) {
                    is_postponed = true;
                    if !has_tag {
                        self.b.take_back_store(edge.block, Memory::RUN, offset);
                    }
                }
            }
            postponed.extend(is_postponed.then_some((index, has_tag)));
        }
        postponed.sort_unstable();
        postponed
    }
}

/// A variable's place in [`State::tagged`], which has room only for the first few.
pub(super) fn bit(index: usize) -> u128 {
    1u128.checked_shl(index as u32).unwrap_or(0)
}

/// Whether both are numbers of one type, whose slots then differ only in their bits.
pub(super) fn have_one_tag(a: Ty, b: Ty) -> bool {
    a.is_plain_number() && a.loosened() == b.loosened()
}
