//! The table of limits, for R.

use diagnostic::limits::ALL;

use crate::r::{self, Sexp};

#[unsafe(no_mangle)]
extern "C" fn rbc_limits() -> Sexp {
    r::enter(|| {
        let names: Vec<_> = ALL.iter().map(|limit| limit.name.to_lowercase()).collect();
        r::data_frame([
            ("name", r::strings(names.iter())?),
            (
                "limit",
                r::vector(ALL.iter().map(|limit| limit.value as f64))?,
            ),
            ("counts", r::strings(ALL.iter().map(|limit| limit.counts))?),
        ])
    })
}
