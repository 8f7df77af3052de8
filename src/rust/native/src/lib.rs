//! A typed IR, its loop optimiser and the Cranelift back end.
