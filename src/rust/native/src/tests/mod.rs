//! Tests of the whole pipeline.

mod conventions;
mod files;
mod generator;
mod parse;
mod random;
mod threads;
mod world;
