//! What a region makes of a guard that has failed.

use std::rc::Rc;

use super::compiling::MAX_COMPILATIONS;
use super::{Region, RegionKind};
use crate::pardon::FAILURES_TO_JUDGE;
use crate::r::Attempt;
use crate::run::Run;
use crate::types::tag;
use crate::version::{Care, Test, Version};

/// A guard that fails less often than once in this many passes is left as it is.
pub(super) const RARE: u64 = 3000;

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
        if site.test == Test::Short {
            version.profile.borrow_mut().has_long_vectors = true;
            self.retire(version);
            return Ok(true);
        }
        let mut value = run.result;
        if matches!(site.test, Test::Type(_)) && value.tag == tag::UNSORTED {
            value = run.sort(value.object())?;
        }
        if site.test == Test::Variant {
            site.add_variant(value);
        }
        crate::report::note_exit(self, site, value);
        let (count, since) = {
            let mut failures = version.failures.borrow_mut();
            let failures = failures.entry(index).or_default();
            if failures.count == 0 {
                failures.since = version.work.get();
            }
            failures.count += 1;
            (failures.count, failures.since)
        };
        let lesson = version.profile.borrow().sites.get(&site.key).copied();
        let mut lesson = lesson.unwrap_or_default();
        let (enough, rare) = match lesson.tolerable_gap.filter(|_| site.care == Care::Careful) {
            Some(gap) => (FAILURES_TO_JUDGE, gap.min(RARE)),
            None => (3 << (self.compilations.get() / 8), RARE),
        };
        if site.test != Test::Observed && !is_urgent && count < enough {
            return Ok(false);
        }
        let is_rare = (version.work.get() - since) / count > rare;
        if site.test == Test::Operands {
            lesson.care = site.care;
        }
        match site.test {
            Test::Observed | Test::Variant => {}
            Test::Operands | Test::Whole if lesson.care == Care::Hopeful => {
                lesson.care = Care::Careful
            }
            _ if is_rare => {
                version.failures.borrow_mut().remove(&index);
                return Ok(false);
            }
            Test::Operands if lesson.care == Care::Careful => {
                lesson.care = Care::Pure;
                if self.can_afford_pardons() {
                    let pardons = &mut version.profile.borrow_mut().pardons;
                    pardons.candidates.push(site.key);
                }
            }
            Test::Operands if lesson.care == Care::Pure => lesson.care = Care::Full,
            Test::Unreached(_) => lesson.is_reached = true,
            Test::Type(_) if lesson.care < Care::Full => {}
            _ => return Ok(false),
        }
        version.profile.borrow_mut().sites.insert(site.key, lesson);
        if site.test != Test::Observed {
            site.share(lesson);
        }
        if let Test::Type(expected) = site.test {
            version.see(index, value, Some(expected))?;
        }
        self.retire(version);
        Ok(true)
    }

    /// R cannot come back to native code within a call such as `sapply()`, so its exits are dear.
    fn can_afford_pardons(&self) -> bool {
        self.kind != RegionKind::Call && self.compilations.get() < MAX_COMPILATIONS / 3
    }

    pub(super) fn pardon(&self, version: &Rc<Version>) {
        let passes_per_call = version.work.get() / version.calls_into_r.get();
        version.profile.borrow_mut().pardon(passes_per_call);
        self.retire(version);
    }

    /// Drops a version, so that the next is compiled from what it has learned.
    fn retire(&self, version: &Rc<Version>) {
        let mut versions = self.versions.borrow_mut();
        if let Some(place) = versions.iter().position(|other| Rc::ptr_eq(other, version)) {
            versions.remove(place);
            self.inherited
                .replace(Some(version.profile.borrow().clone()));
            self.wait.set(0);
        }
    }
}
