//! The entries for R's own bytecode.

mod instruction_set;
