//! Stackless and stackful coroutines behind one API, on a single-thread executor.

#![cfg_attr(not(feature = "std"), no_std)]
#![deny(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod generator;
pub mod stackless;

pub use generator::*;

/// Marks each item as needing the standard library.
macro_rules! with_std {
    ($($item:item)*) => { $(#[cfg(feature = "std")] $item)* };
}

#[cfg(feature = "std")]
mod awaitable;
#[cfg(feature = "std")]
mod chain;
#[cfg(feature = "std")]
mod driver;
#[cfg(feature = "std")]
mod executor;
#[cfg(feature = "std")]
pub mod fs;
#[cfg(feature = "std")]
pub mod io;
#[cfg(feature = "std")]
pub mod net;
#[cfg(feature = "std")]
mod pool;
#[cfg(feature = "std")]
mod primitives;
#[cfg(feature = "std")]
mod remote;
#[cfg(feature = "std")]
pub mod stackful;
#[cfg(feature = "std")]
pub mod sync;
#[cfg(feature = "std")]
pub mod task;
#[cfg(feature = "std")]
mod task_local;
#[cfg(feature = "std")]
pub mod time;

with_std! {
    pub use awaitable::*;
    pub use executor::{Executor, block_on};
    pub use task::{spawn, spawn_fiber};
    pub use pool::*;
    pub use remote::*;
}
