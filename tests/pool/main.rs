//! Work on other threads: `spawn_blocking`, `Handle` and `Pool`.

#[path = "../common/mod.rs"]
mod common;

mod abort_on_drop;
mod blocking;
mod builder;
mod endings;
mod handle;
mod jobs;
mod scheduling;
mod shutdown;
mod support;
