//! The stack machine, for R.

mod arguments;
mod describe;
mod expression;
mod host;
mod notation;
mod object;
mod opcodes;
mod read;
mod run;
mod trace;
mod typed;
mod variables;
mod vm;

use extendr_api::extendr_module;

pub use arguments::{engine, environment};
pub use host::{Variable, assign};
pub use notation::read_number;
pub use object::{program, program_object};
pub use run::note_native_run;

extendr_module! {
    mod machine;
    use describe;
    use expression;
    use opcodes;
    use read;
    use run;
    use trace;
    use variables;
    use vm;
}
