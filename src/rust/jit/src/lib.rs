//! Native code for R functions.
