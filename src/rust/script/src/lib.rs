//! The compiler for C-style scripts.
