//! Source positions, error kinds and limits.
