//! What a region makes of a guard that has failed.

use std::rc::Rc;

use super::compiling::MAX_COMPILATIONS;
use super::{Region, RegionKind};
use crate::r::Attempt;
use crate::respeculation::FAILURES_TO_JUDGE;
use crate::run::Run;
use crate::types::tag;
use crate::version::{Generality, Test, Version};

/// A guard that fails less often than once in this many passes is left as it is.
pub(super) const RARE: u64 = 3000;
/// How often the VM runs a region whose types have been a surprise, before it is compiled again.
const PASSES_TO_WATCH: u64 = 2;
const CALLS_TO_WATCH: u64 = 6;

impl Region {
    /// Counts a failed guard, and drops the version if it is worth compiling for what was found.
    /// Gives whether it did.
    pub(super) fn learn(
        &self,
        version: &Rc<Version>,
        run: &mut Run,
        is_urgent: bool,
    ) -> Attempt<bool> {
        if run.is_disturbed {
            return Ok(false);
        }
        let index = run.failed_site as usize;
        let site = &version.sites[index];
        if matches!(site.test, Test::Short | Test::Shape) {
            version.profile.borrow_mut().has_long_vectors |= site.test == Test::Short;
            version.profile.borrow_mut().has_varying_shapes |= site.test == Test::Shape;
            self.retire(version);
            return Ok(true);
        }
        let mut value = run.result;
        if matches!(site.test, Test::Type(_)) && value.tag == tag::UNSORTED {
            value = run.sort(value.object())?;
        }
        if site.test == Test::Variant {
            site.add_variant(value)?;
        }
        crate::report::note_exit(self, site, value);
        self.log_exit(site, value);
        let (count, since) = {
            let mut failures = version.failures.borrow_mut();
            let failures = failures.entry(index).or_default();
            if failures.count == 0 {
                failures.since = version.work.get();
            }
            failures.count += 1;
            (failures.count, failures.since)
        };
        let feedback = version.profile.borrow().sites.get(&site.key).copied();
        let mut feedback = feedback.unwrap_or_default();
        let (enough, rare) = match feedback
            .tolerable_gap
            .filter(|_| site.generality == Generality::Checked)
        {
            Some(gap) => (FAILURES_TO_JUDGE, gap.min(RARE)),
            None => (3 << (self.compilations.get() / 8), RARE),
        };
        // Leaving an instruction to R is too costly a step to take on one failure.
        let is_cheap_to_allow =
            site.test != Test::Operands || site.generality == Generality::Speculative;
        let is_urgent = is_urgent || self.has_dear_exits.take() && is_cheap_to_allow;
        if site.test != Test::Observed && !is_urgent && count < enough {
            // Whatever drops the version, the next need not find this out again.
            let was_speculative =
                site.test == Test::Operands && site.generality == Generality::Speculative;
            if was_speculative || site.test == Test::Whole {
                site.share(feedback);
                version.has_learned.set(true);
            }
            return Ok(false);
        }
        let is_rare = (version.work.get() - since) / count > rare;
        if site.test == Test::Operands {
            feedback.generality = site.generality;
        }
        match site.test {
            Test::Observed | Test::Variant | Test::Whole => {}
            Test::Operands if feedback.generality == Generality::Speculative => {
                feedback.generality = Generality::Checked
            }
            _ if is_rare => {
                version.failures.borrow_mut().remove(&index);
                return Ok(false);
            }
            Test::Operands if feedback.generality == Generality::Checked => {
                feedback.generality = Generality::Pure;
                if self.can_afford_respeculations() {
                    let respeculations = &mut version.profile.borrow_mut().respeculations;
                    respeculations.candidates.push(site.key);
                }
            }
            Test::Operands if feedback.generality == Generality::Pure => {
                feedback.generality = Generality::Full
            }
            Test::Unreached(_) => feedback.is_reached = true,
            Test::Type(_) if feedback.generality < Generality::Full => {}
            _ => return Ok(false),
        }
        version
            .profile
            .borrow_mut()
            .sites
            .insert(site.key, feedback);
        if site.test != Test::Observed {
            site.share(feedback);
        }
        if let Test::Type(expected) = site.test
            && !version.see(index, value, Some(expected))?
        {
            version.failures.borrow_mut().remove(&index);
            return Ok(false);
        }
        self.retire(version);
        if matches!(site.test, Test::Type(_) | Test::Observed | Test::Variant) {
            self.watch();
        }
        Ok(true)
    }

    /// Has the VM note types for a while before the next compilation.
    pub(super) fn watch(&self) {
        self.log(format_args!("watches the VM"));
        crate::feedback::start_watching();
        self.has_been_watched.set(true);
        self.wait.set(self.passes_to_watch());
    }

    pub(super) fn passes_to_watch(&self) -> u64 {
        match self.kind {
            _ if self.unit.family.trial.is_some() => 0,
            RegionKind::Loop => PASSES_TO_WATCH,
            RegionKind::Function => CALLS_TO_WATCH,
            RegionKind::Call => 0,
        }
    }

    /// R cannot come back to native code within a call such as `sapply()`, so its exits are dear.
    fn can_afford_respeculations(&self) -> bool {
        self.kind != RegionKind::Call && self.compilations.get() < MAX_COMPILATIONS / 3
    }

    pub(super) fn respeculate(&self, version: &Rc<Version>) {
        let passes_per_call = version.work.get() / version.calls_into_r.get();
        version.profile.borrow_mut().respeculate(passes_per_call);
        self.retire(version);
    }

    /// Drops a version, so that the next is compiled from what it has learned.
    pub(super) fn retire(&self, version: &Rc<Version>) {
        let mut versions = self.versions.borrow_mut();
        if let Some(place) = versions.iter().position(|other| Rc::ptr_eq(other, version)) {
            self.log(format_args!("dropped a version"));
            versions.remove(place);
            self.inherited
                .replace(Some(version.profile.borrow().clone()));
            self.wait.set(0);
            self.race.call_off();
        }
    }
}
