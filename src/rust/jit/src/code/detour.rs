//! The way round a short loop whose hook is off.
//!
//! Testing the hook's flag takes R 4 ns, which would be a tenth of a cheap pass. So the test leads to a
//! *detour*: copies of the loop without the hook, of which the last leads back to it.

use gnur::{Instr, Label, Op};

use super::{Assembler, Copier};
use crate::r::Attempt;
use crate::region::{Region, RegionKind};

const MOST_PASSES: usize = 16;
/// In instructions.
const LONGEST_LOOP: usize = 80;
const LONGEST_DETOUR: usize = 400;

/// A loop that holds another region spends its time there.
pub fn needs_detour(region: &'static Region) -> bool {
    let is_inside = |other: &Region| {
        let is_other = other.kind != RegionKind::Function && !std::ptr::eq(other, region);
        is_other && region.range.contains(&other.header)
    };
    // Each copy of these has constants of its own, and R clears a cache entry for each at every call.
    let adds_constants = |at| matches!(region.unit.at(at).op(), Op::MakeClosure | Op::Switch);
    region.kind == RegionKind::Loop
        && region.range.len() <= LONGEST_LOOP
        && !region.range.clone().any(adds_constants)
        && !region.unit.regions().iter().any(is_inside)
}

impl Copier {
    /// Writes a loop's detour, once the whole unit has been copied.
    pub(super) fn copy_detour(
        &mut self,
        assembler: &mut Assembler,
        region: &Region,
        mut start: Label,
    ) -> Attempt<()> {
        let (range, header) = (region.range.clone(), region.header);
        let own: Vec<_> = range.clone().map(|at| (at, self.labels[&at])).collect();
        let hook = self.labels[&header];
        let passes = (LONGEST_DETOUR / range.len()).min(MOST_PASSES);
        for pass in 1..=passes {
            let next = if pass == passes {
                hook
            } else {
                assembler.label()
            };
            for position in range.clone() {
                self.labels.insert(position, assembler.label());
            }
            self.labels.insert(header, next);
            assembler.bind(std::mem::replace(&mut start, next));
            for part in [header..range.end, range.start..header] {
                for position in part.clone() {
                    if position != header {
                        assembler.bind(self.labels[&position]);
                    }
                    assembler.locate_as(self.unit, position);
                    self.instruction(assembler, position)?;
                }
                let falls_into_next = part.end == header && pass < passes;
                if !part.is_empty() && !falls_into_next && part.end < self.unit.length() {
                    let target = self.labels[&part.end];
                    assembler.emit(Instr::Goto { target });
                }
            }
        }
        self.labels.extend(own);
        Ok(())
    }
}
