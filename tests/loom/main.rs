//! Models of everything that crosses threads. They run the crate's real code:
//! `RUSTFLAGS="--cfg twoply_loom" cargo test --release --test loom`.
//!
//! Loom fails a model in which a thread sleeps for ever or an `Arc` is leaked, so each one also
//! checks for lost wakes and for an executor that is never freed.

#![cfg(twoply_loom)]

mod pool;
mod wakers;
