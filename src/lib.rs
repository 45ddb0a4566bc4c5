//! Stackless and stackful coroutines behind one API, on a single-thread executor.
//!
//! *Stackless* coroutines are `async` state machines, and cost what hand-written code costs.
//! *Stackful* ones, or fibers, have a stack of their own, so ordinary synchronous code can suspend
//! from any depth. Both are generators or futures, and both run as tasks.
//!
//! | to | stackless | stackful |
//! |---|---|---|
//! | produce values | [`stackless::generator()`] | [`stackful::generator()`] |
//! | trade values for inputs | [`stackless::coroutine()`] | [`stackful::coroutine()`] |
//! | produce values and await | [`stackless::stream()`] | [`stackful::stream()`] |
//! | be a future | `async { .. }` | [`stackful::awaitable()`] |
//! | wait for a future | `future.await` | [`future.wait()`](Awaitable::wait) |
//! | run as a task | [`spawn`] | [`spawn_fiber`] |
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use std::time::Duration;
//! use twoply::{Awaitable, time::sleep};
//!
//! let answer = twoply::block_on(async {
//!     let task = twoply::spawn(async {
//!         sleep(Duration::from_millis(1)).await;
//!         41
//!     });
//!     let fiber = twoply::spawn_fiber(move || task.wait().unwrap() + 1);
//!     fiber.await.unwrap()
//! });
//! assert_eq!(answer, 42);
//! # }
//! ```
//!
//! The manual is in the package's `docs` folder. Before using fibers, read about
//! [thread-bound state](stackful#thread-bound-state), the one limit to this crate's soundness.
//!
//! # Features
//!
//! | feature | gives |
//! |---|---|
//! | none | [`Generator`] and the [`stackless`] backend, on `core` alone |
//! | `alloc` | boxed and recursive stackless generators |
//! | `std` (default) | everything |

#![cfg_attr(not(feature = "std"), no_std)]
#![deny(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod generator;
pub mod stackless;

#[cfg(feature = "std")]
mod awaitable;
#[cfg(feature = "std")]
mod chain;
#[cfg(feature = "std")]
mod cleanup;
#[cfg(feature = "std")]
mod driver;
#[cfg(feature = "std")]
mod executor;
#[cfg(feature = "std")]
mod fork;
#[cfg(feature = "std")]
pub mod fs;
#[cfg(feature = "std")]
pub mod io;
#[cfg(all(feature = "std", doctest))]
mod manual;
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

#[cfg(feature = "alloc")]
pub use generator::{BoxGenerator, LocalBoxGenerator};
pub use generator::{Generator, Iter, Status, Step};
#[cfg(feature = "std")]
pub use {
    awaitable::{Awaitable, Cancelled},
    executor::{Executor, block_on},
    pool::Pool,
    remote::{Handle, RemoteJoinHandle, spawn_blocking},
    task::{spawn, spawn_fiber},
};
