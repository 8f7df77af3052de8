//! The table of limits, for R.

use diagnostic::limits::ALL;
use extendr_api::{List, extendr, extendr_module, list};

extendr_module! {
    mod limits;
    fn limits;
}

/// The table's columns.
#[extendr]
fn limits() -> List {
    list!(
        name = ALL
            .iter()
            .map(|it| it.name.to_lowercase())
            .collect::<Vec<_>>(),
        limit = ALL.iter().map(|it| it.value as f64).collect::<Vec<_>>(),
        counts = ALL.iter().map(|it| it.counts).collect::<Vec<_>>()
    )
}
