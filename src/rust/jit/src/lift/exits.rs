//! The cold code that leaves for R: it names the site that failed, and stores what R needs.

use native::{Block, Effect, Type, Value};

use super::{Lift, Lifter, Stop, Val, field};
use crate::frames::Entry;
use crate::run::{self, MAX_SPILL};
use crate::types::Ty;
use crate::version::{Exit, Site, SiteKey, Test, Word};

impl Lifter {
    /// A cold block that names a site, and the value that was found there, and takes the exit.
    pub(super) fn failure(
        &mut self,
        key: SiteKey,
        test: Test,
        found: Option<[Value; 3]>,
    ) -> Lift<Block> {
        let may_stumble = matches!(
            test,
            Test::Type(_) | Test::Variant | Test::Whole | Test::Event
        );
        let (exit, index) = self.exit()?;
        let (site, block) = (self.site(key, test, index), self.b.cold_block());
        self.within(block, |lifter| {
            lifter.b.set(lifter.frame.failed_site, site);
            for (offset, word) in [0, 8, 16].into_iter().zip(found.into_iter().flatten()) {
                lifter.store_field(field::RESULT + offset, word);
            }
            lifter.b.jump(exit);
        });
        if may_stumble {
            self.stumble(block, false);
        }
        Ok(block)
    }

    pub(super) fn site(&mut self, key: SiteKey, test: Test, exit: Option<usize>) -> Value {
        let (unit, position) = (self.top().unit, self.top().position);
        let generality = match key == self.site_key(0) {
            true => self.generality(),
            false => self.feedback(key).generality,
        };
        self.draft.sites.push(Site {
            key,
            generality,
            unit,
            position,
            test,
            variable: None,
            exit,
        });
        self.int(self.draft.sites.len() as i64 - 1)
    }

    /// The block that the checkpoint's sites fail to. Outside a procedure it leaves its values where
    /// they are, and gives the index of the exit for whoever reads them.
    pub(super) fn exit(&mut self) -> Lift<(Block, Option<usize>)> {
        let checkpoint = self.checkpoint_in_force();
        if let Some(exit) = checkpoint.exit.get() {
            return Ok(exit);
        }
        let (block, failing) = (self.b.cold_block(), self.failing());
        let index = self.within(block, |lifter| {
            let index = match lifter.frame.procedure {
                Some(_) => lifter.take_exit().map(|()| None),
                None => lifter.store_checkpoint().map(Some),
            };
            lifter.b.jump(failing);
            index
        })?;
        checkpoint.exit.set(Some((block, index)));
        Ok((block, index))
    }

    /// The block for a callee that has failed, and has named its own site.
    pub(super) fn exit_after_callee(&mut self) -> Lift<Block> {
        let block = self.b.cold_block();
        self.within(block, |lifter| lifter.take_exit().map(|()| lifter.b.fail()))?;
        Ok(block)
    }

    /// The block that all of the function's sites end in.
    fn failing(&mut self) -> Block {
        if let Some(block) = self.frame.failing {
            return block;
        }
        let block = self.b.cold_block();
        self.within(block, |lifter| {
            let site = lifter.b.get(lifter.frame.failed_site);
            lifter.store_field(field::FAILED_SITE, site);
            lifter.b.fail();
        });
        *self.frame.failing.insert(block)
    }

    /// Hands the checkpoint's values to the run, unless R can simply make the whole call again.
    fn take_exit(&mut self) -> Lift<()> {
        if self.frame.procedure.is_some() && self.procedures_are_pure() {
            return Ok(());
        }
        let (index, checkpoint) = (self.store_checkpoint()?, self.checkpoint_in_force());
        if let Some(used) = self.used_arguments(&checkpoint.activations[0].locals) {
            self.store_field(field::USED_ARGUMENTS, used);
        }
        let arguments = [self.b.context(), self.int(index as i64)];
        self.call_plain(run::take_exit as _, Type::Void, Effect::Reads, &arguments);
        Ok(())
    }

    /// Stores the words of the checkpoint's values that are not constants, and gives its exit.
    fn store_checkpoint(&mut self) -> Lift<usize> {
        let checkpoint = self.checkpoint_in_force();
        let mut activations = checkpoint.activations.clone();
        // R's own stack still has the root's loop.
        if let Some(Entry::For {
            opened: None,
            sequence,
            taken,
            ..
        }) = activations[0].stack.first_mut()
        {
            (*sequence, *taken) = (Val::null(), Val::null());
        }
        let mut values = vec![Val::integer(checkpoint.visible)];
        let mut number = |value: &Val| place_in(&mut values, *value);
        let activations = activations.iter().map(|a| a.map(&mut number)).collect();
        let mut vectors = Vec::new();
        for place in 0..values.len() {
            let vector = values[place];
            if let Some(short) = self.short(&vector).filter(|_| self.is_lazy(&vector)) {
                values[place] = Val::new(Ty::Other, &[vector.labels()]);
                vectors.push((place, values.len()..values.len() + short.elements.len()));
                values.extend(&short.elements);
            }
        }
        if values.len() > MAX_SPILL {
            return Err(Stop::NeedsFrame("it has too many variables".into()));
        }
        let (mut stored, mut slots) = (Vec::new(), Vec::new());
        for value in &values {
            slots.push(self.pack(value).map(|word| match self.b.as_int(word) {
                Some(constant) => Word::Constant(constant as u64),
                None => Word::Stored(place_in(&mut stored, word)),
            }));
        }
        for (offset, word) in (field::spill(0)..).step_by(8).zip(stored) {
            self.store_field(offset, word);
        }
        self.draft.exits.push(Exit {
            activations,
            slots,
            vectors,
        });
        Ok(self.draft.exits.len() - 1)
    }
}

/// The index of `item`, which is added if it is new.
fn place_in<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    let known = items.iter().position(|other| *other == item);
    known.unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
