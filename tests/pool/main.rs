//! Work on other threads: `spawn_blocking`, `Handle` and `Pool`.

#[path = "../common/mod.rs"]
mod common;

mod blocking;
mod endings;
mod handle;
mod jobs;
mod scheduling;
mod shutdown;
mod support;
