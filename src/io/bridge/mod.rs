//! Closures that read or write on a fiber of their own, seen from outside as futures or as streams
//! of bytes.
//!
//! | bridge | its fiber is | so the closure's own `wait` |
//! |---|---|---|
//! | `with_reader`, `with_writer` | an awaitable | makes the future pending |
//! | `reader_from`, `writer_into` | a generator | is a `wait` in the caller of `read` or `write` |
//! | `reader_from`, when polled | a generator inside an awaitable | makes the read pending |
//!
//! Once a bridge is dropped, its closure's reads and writes fail with `Cancelled`. Unwinding in
//! their place would not get through C frames, or work under `panic = "abort"`.

mod chunk_reader;
mod producer;
mod reader_from;
mod requests;
mod with_reader;
mod with_writer;
mod writer_into;

pub use reader_from::{ReaderFrom, reader_from};
pub use with_reader::{WithReader, with_reader};
pub use with_writer::{WithWriter, with_writer};
pub use writer_into::{WriterInto, writer_into};

/// The most bytes that a bridge holds a copy of.
const CHUNK: usize = 32 * 1024;

/// Adds to `chunk` as much of `bytes` as it has room for.
#[inline]
fn append(chunk: &mut Vec<u8>, bytes: &[u8]) {
    chunk.extend_from_slice(&bytes[..bytes.len().min(CHUNK - chunk.len())]);
}

/// Copies as many of `bytes` as fit into `target`, and returns how many that is.
#[inline]
fn copy_some(bytes: &[u8], target: &mut [u8]) -> usize {
    let count = bytes.len().min(target.len());
    match count {
        // Parsers such as serde_json take one byte at a time, for which a call costs too much.
        1 => target[0] = bytes[0],
        _ => target[..count].copy_from_slice(&bytes[..count]),
    }
    count
}
