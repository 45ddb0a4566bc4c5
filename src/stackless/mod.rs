//! Generators, coroutines and streams that are `async` state machines.
//!
//! | to | call | and get |
//! |---|---|---|
//! | produce values | [`generator`] | an iterator, once pinned |
//! | exchange values, and return a result | [`coroutine`] | a [`Generator`](crate::Generator) that takes input |
//! | produce values and await futures | [`stream`] | a [`Stream`](futures_core::Stream) |
#![cfg_attr(
    feature = "alloc",
    doc = "| walk a recursive structure | [`recursive`] | an iterator whose cost does not grow with depth |"
)]
//!
//! The body is an async closure that is handed a [`Yielder`]. It may borrow, and the result is
//! `Send` when the body, the items and the inputs are. The first three allocate nothing, and none
//! needs an executor or the standard library.
//!
//! ```
//! use std::pin::pin;
//! use twoply::stackless;
//!
//! let text = "to be or not";
//! let short_words = stackless::generator(async |mut y| {
//!     for word in text.split(' ') {
//!         if word.len() == 2 {
//!             y.emit(word).await;
//!         }
//!     }
//! });
//! assert_eq!(pin!(short_words).collect::<Vec<_>>(), ["to", "be", "or"]);
//! ```

mod coroutine;
mod generator;
mod machine;
#[cfg(feature = "alloc")]
mod recursive;
mod slot;
mod stream;

pub use coroutine::{Coroutine, coroutine};
pub use generator::{Generator, generator};
#[cfg(feature = "alloc")]
pub use recursive::{Local, Recursive, RecursiveYielder, Sendable, recursive, recursive_send};
pub use slot::{Emit, Yielder};
pub use stream::{Stream, stream};
