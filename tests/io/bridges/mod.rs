//! Closures that read or write on a fiber of their own.

mod nesting;
mod reader_from;
mod with_reader;
mod with_writer;
mod writer_into;

use std::io;

use twoply::Cancelled;

/// Bytes that do not repeat at any power of two, and fill several of a bridge's buffers.
fn sample() -> Vec<u8> {
    let period = Vec::from_iter(0..251);
    period.repeat(400)
}

fn is_cancelled<T>(result: io::Result<T>) -> bool {
    result.is_err_and(|error| error.get_ref().is_some_and(|inner| inner.is::<Cancelled>()))
}
