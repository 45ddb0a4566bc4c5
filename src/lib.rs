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
//! The [`manual`] has a page for each topic. Before using fibers, read about
//! [thread-bound state](stackful#thread-bound-state), the one limit to this crate's soundness.
//!
//! # Features
//!
//! | feature | gives | depends on |
//! |---|---|---|
//! | none | [`Generator`] and the [`stackless`] backend, on `core` alone | futures-core, pin-project-lite |
//! | `alloc` | boxed and recursive stackless generators | |
//! | `fiber` | [`stackful`], [`Awaitable`] and [`io::SyncIo`], with no executor: off a fiber, `wait` parks the thread | futures-io, libc |
//! | `rt` | `fiber`, and the executor, [`task`], [`time`], [`Pool`] and [`spawn_blocking`] | crossbeam-deque, mio |
//! | `sync` | `rt`, and [`sync`] | futures-sink |
//! | `net` | `rt`, and [`net`] | socket2 |
//! | `fs` | `rt`, and [`fs`] | |
//! | `io-std` | `fs`, and [`io::stdin`], [`io::stdout`] and [`io::stderr`] | |
//! | `io-util` | `fs`, `net`, and [`io::copy()`] | typeid |
//! | `signal` | `rt`, and [`signal`] | signal-hook-registry |
//! | `process` | `fs`, `signal`, and [`process`] | |
//! | `io-uring` | `net`, with io_uring for sockets and files where Linux allows it | io-uring |
//! | `futures-util` | the extension traits of futures in the [`prelude`] | futures-util |
//! | `tracing` | `fiber`, with spans that follow their fiber | tracing-core |
//! | `std` (default) | all of these | |
//! | `tokio` | `rt`, tokio's I/O traits on our streams and files, and `compat::tokio`: both schedulers on one thread, and fibers in tokio's tasks | bytes, tokio |
//! | `hyper` | `rt`, hyper's I/O traits on the same, and `compat::hyper`: its executor and timer | hyper |

#![cfg_attr(not(feature = "fiber"), no_std)]
#![deny(unsafe_code)]
// A lower layer has calls that only some of the features above it make.
#![cfg_attr(
    not(feature = "std"),
    allow(dead_code, unused_imports, rustdoc::broken_intra_doc_links)
)]

#[cfg(feature = "alloc")]
extern crate alloc;

#[macro_use]
mod formatting;
#[macro_use]
mod inspectors;

mod fallible;
mod generator;
mod id;
#[cfg(all(any(doc, doctest), feature = "std"))]
pub mod manual;
pub mod prelude;
pub mod stackless;
mod words;

#[cfg(feature = "alloc")]
pub use generator::{BoxGenerator, LocalBoxGenerator};
pub use generator::{Generator, Iter, Status, Step};

#[cfg(feature = "fiber")]
mod chain;
#[cfg(feature = "fiber")]
pub mod io;
#[cfg(feature = "fiber")]
pub mod stackful;
#[cfg(feature = "fiber")]
mod sys;
#[cfg(feature = "fiber")]
mod wait;
#[cfg(feature = "fiber")]
mod wait_notes;

#[cfg(feature = "fiber")]
pub use wait::{Awaitable, Cancelled};

#[cfg(feature = "rt")]
mod executor;
#[cfg(feature = "rt")]
pub mod pool;
#[cfg(feature = "rt")]
mod remote;
#[cfg(feature = "rt")]
mod rt;
#[cfg(feature = "sync")]
pub mod sync;
#[cfg(feature = "rt")]
pub mod task;
#[cfg(feature = "rt")]
pub mod time;

#[cfg(feature = "rt")]
pub use {
    executor::{Executor, block_on},
    pool::Pool,
    remote::{Handle, RemoteJoinHandle, spawn_blocking},
    task::{spawn, spawn_fiber},
};

#[cfg(any(feature = "hyper", feature = "tokio"))]
pub mod compat;
#[cfg(feature = "fs")]
pub mod fs;
#[cfg(feature = "net")]
pub mod net;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "signal")]
pub mod signal;
