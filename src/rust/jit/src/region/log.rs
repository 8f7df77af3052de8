//! With `RBC_LOG=1`, a line on the standard error for each choice that a region makes.

use std::fmt::Arguments;
use std::sync::LazyLock;
use std::time::Instant;

use super::Region;
use crate::run::Slot;
use crate::version::Site;

/// The time of the first line, if any are wanted.
static START: LazyLock<Option<Instant>> =
    LazyLock::new(|| std::env::var_os("RBC_LOG").map(|_| Instant::now()));

impl Region {
    /// Exits can be frequent, so the place is described only if the line is wanted.
    pub(super) fn log_exit(&self, site: &Site, value: Slot) {
        if START.is_some() {
            let place = crate::report::describe(site.unit, site.position);
            let (test, found) = (&site.test, value.ty());
            self.log(format_args!("exit at {place}: {test:?}, found {found:?}"));
        }
    }

    pub fn log(&self, event: Arguments) {
        if let Some(start) = *START {
            let (name, kind) = (self.unit.name.borrow(), self.kind);
            let milliseconds = start.elapsed().as_secs_f64() * 1e3;
            eprintln!(
                "{milliseconds:8.2} {name} {kind:?} {:?}: {event}",
                self.range
            );
        }
    }
}
