//! Tests of the whole pipeline.

mod files;
mod generator;
mod parse;
mod random;
mod world;
