//! Generators, coroutines, streams and awaitables: what both backends do, and what is particular to
//! the stackless one.

#[path = "../common/mod.rs"]
mod common;

mod both;
mod emit;
mod examples;
mod in_place;
mod lending;
mod lending_buffers;
mod levels;
mod mixed;
mod recursive;
mod wakers;
mod yielders;
