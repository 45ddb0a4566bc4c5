//! Counts the elements of a JSON array as it arrives, in constant memory.

use std::io::{self, ErrorKind};

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt};
use serde::de::IgnoredAny;
use twoply::Awaitable;
use twoply::io::SyncIo;

const MAX_DEPTH: usize = 10_000;

/// Plain synchronous code, to be run on a fiber.
pub fn count_elements(
    body: impl Stream<Item = hyper::Result<Bytes>> + Unpin,
) -> serde_json::Result<usize> {
    let (mut body, mut screen) = (body.fuse(), Screen::default());
    let screened = body.by_ref().map(|chunk| {
        let chunk = chunk.map_err(io::Error::other)?;
        let refusal = |cause| io::Error::new(ErrorKind::InvalidData, cause);
        screen.check(&chunk).map_err(refusal).map(|()| chunk)
    });

    // `IgnoredAny` has no size, so this vector is a length and nothing else.
    let parsed: Result<Vec<IgnoredAny>, _> =
        serde_json::from_reader(SyncIo::new(screened.into_async_read()));

    // Closing a connection with data unread resets it, and the client could miss the answer.
    while let Ok(Some(Ok(_))) = body.next().try_wait() {}
    parsed.map(|elements| elements.len())
}

/// Refuses the two inputs that serde_json would spend memory on while skipping values (deep nesting,
/// and a long string in place of the array), and the one that it would let by (invalid UTF-8).
#[derive(Default)]
struct Screen {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of a character that the last chunk ended in.
    partial: Vec<u8>,
}

impl Screen {
    fn check(&mut self, chunk: &[u8]) -> Result<(), String> {
        self.check_encoding(chunk)?;
        for &byte in chunk {
            match (self.in_string, byte) {
                (true, _) if self.escaped => self.escaped = false,
                (true, b'\\') => self.escaped = true,
                (_, b'"') if self.depth == 0 => return Err("expected one array".into()),
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'[' | b'{') if self.depth == MAX_DEPTH => {
                    return Err(format!("nested more than {MAX_DEPTH} deep"));
                }
                (false, b'[' | b'{') => self.depth += 1,
                (false, b']' | b'}') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }

    fn check_encoding(&mut self, chunk: &[u8]) -> Result<(), String> {
        self.partial.extend_from_slice(chunk);
        let complete = match str::from_utf8(&self.partial) {
            Ok(text) => text.len(),
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            Err(_) => return Err("not UTF-8".into()),
        };
        self.partial.drain(..complete);
        Ok(())
    }
}
