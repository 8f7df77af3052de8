//! Tests of the whole pipeline.

mod generator;
mod random;
mod world;
