//! GNU R's own bytecode.
