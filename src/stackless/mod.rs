//! Generators, coroutines and streams that are `async` state machines.
//!
//! | to | call | and get |
//! |---|---|---|
//! | produce values | [`generator`] | an iterator, once pinned |
//! | exchange values, and return a result | [`coroutine`] | a [`Generator`](crate::Generator) that takes input |
//! | produce values and await futures | [`stream`] | a [`Stream`](futures_core::Stream) |
//! | fail with `?` | [`try_generator`], [`try_stream`] | the same, over `Result`s |
//! | use one buffer for every item | [`lending`], [`try_lending`] | a reference to it from each `next` |
#![cfg_attr(
    feature = "alloc",
    doc = "| walk a recursive structure | [`recursive`] | an iterator whose cost does not grow with depth |"
)]
//!
//! The body is an async closure that is handed a [`Yielder`]. It may borrow, and the result is
//! `Send` when the body, the items and the inputs are. Only `recursive` allocates, and none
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

/// Makes a generator an iterator when it is pinned, and boxes one that a `for` loop is given.
macro_rules! iterable {
    ([$($generics:tt)*] $generator:ty => $item:ty) => {
        crate::generator::iterate_when_pinned!([$($generics)*] $generator => $item);

        #[cfg(feature = "alloc")]
        impl<$($generics)*> IntoIterator for $generator {
            type Item = $item;
            type IntoIter = core::pin::Pin<alloc::boxed::Box<Self>>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                alloc::boxed::Box::pin(self)
            }
        }
    };
}

mod coroutine;
mod emit;
mod generator;
mod lending;
mod machine;
#[cfg(feature = "alloc")]
mod recursive;
mod slot;
mod stream;
mod try_generator;
mod try_stream;

pub use coroutine::{Coroutine, coroutine};
pub use emit::Emit;
pub use generator::{Generator, generator};
pub use lending::{Lend, Lender, Lending, TryLending, lending, try_lending};
#[cfg(feature = "alloc")]
pub use recursive::{Local, Recursive, RecursiveYielder, Sendable, recursive, recursive_send};
pub use slot::Yielder;
pub use stream::{Stream, stream};
pub use try_generator::{TryGenerator, try_generator};
pub use try_stream::{TryStream, try_stream};
