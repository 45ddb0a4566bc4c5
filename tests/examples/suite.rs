//! The example programs, each run in a process of its own.
//!
//! Their sources are compiled into this binary, so a test can never meet a stale build of one.

#![allow(clippy::duplicate_mod, reason = "two examples share `table`")]

mod archive;
mod axum_pool;
mod echo;
mod game_loop;
mod http;
mod ingest;
mod on_tokio;
mod program;
mod tour;
mod visitor;
