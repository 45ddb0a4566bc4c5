//! Adapters between asynchronous I/O and the rest of the world.
//!
//! twoply's sockets and files implement the [`futures::io`](futures_io) traits. [`SyncIo`] turns any such
//! object into one with the blocking traits of [`std::io`], for a synchronous library that runs on
//! a fiber. On Unix, `Async` goes the other way, for any descriptor that can be polled.
//!
//! Four bridges run a closure on a fiber of their own. They need no executor, and work on any.
//!
//! | the closure | and the caller has | call |
//! |---|---|---|
//! | reads | an `AsyncBufRead` to lend | [`with_reader`] |
//! | writes | an `AsyncWrite` to lend | [`with_writer`] |
//! | writes | a use for a `Read` or an `AsyncRead` | [`reader_from`] |
//! | reads | a use for a `Write` | [`writer_into`] |

#[cfg(all(unix, feature = "rt"))]
mod async_fd;
mod bridge;
#[cfg(feature = "io-util")]
mod copy;
mod read_ahead;
#[cfg(feature = "net")]
mod ready;
pub(crate) mod shared_cursor;
#[cfg(feature = "io-std")]
mod stdio;
mod sync_io;
#[cfg(feature = "tokio")]
mod tokio_file;

#[cfg(all(unix, feature = "rt"))]
pub use async_fd::Async;
pub use bridge::{ReaderFrom, WithReader, WithWriter, WriterInto};
pub use bridge::{reader_from, with_reader, with_writer, writer_into};
#[cfg(feature = "io-util")]
pub use copy::{Copy, CopyBidirectional, copy, copy_bidirectional};
pub use read_ahead::ReadAhead;
#[cfg(feature = "net")]
pub use ready::{Interest, Ready};
#[cfg(feature = "io-std")]
pub use stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
pub use sync_io::SyncIo;
