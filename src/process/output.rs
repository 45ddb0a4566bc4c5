//! Reads a child's two output pipes together, since it may fill either while we wait on the other.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::AsyncRead;

use super::{ChildStderr, ChildStdout};

/// The room offered to a read starts small, and grows with the output up to what a pipe holds.
const LEAST_ROOM: usize = 512;
const MOST_ROOM: usize = 64 << 10;

struct Collector<P> {
    /// It is closed at its end.
    pipe: Option<P>,
    bytes: Vec<u8>,
    filled: usize,
}

impl<P: AsyncRead + Unpin> Collector<P> {
    fn new(pipe: Option<P>) -> Self {
        let (bytes, filled) = (Vec::new(), 0);
        Self {
            pipe,
            bytes,
            filled,
        }
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while let Some(pipe) = &mut self.pipe {
            let length = self.filled + self.filled.clamp(LEAST_ROOM, MOST_ROOM);
            // A child that writes without end is an error, not a reason to abort.
            self.bytes
                .try_reserve(length - self.bytes.len())
                .map_err(io::Error::from)?;
            self.bytes.resize(length, 0);
            match ready!(Pin::new(pipe).poll_read(context, &mut self.bytes[self.filled..]))? {
                0 => self.pipe = None,
                count => self.filled += count,
            }
        }
        self.bytes.truncate(self.filled);
        Poll::Ready(Ok(()))
    }
}

pub(super) async fn read_both(
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
) -> io::Result<[Vec<u8>; 2]> {
    let (mut stdout, mut stderr) = (Collector::new(stdout), Collector::new(stderr));
    poll_fn(
        |context| match (stdout.poll(context)?, stderr.poll(context)?) {
            (Poll::Ready(()), Poll::Ready(())) => Poll::Ready(io::Result::Ok(())),
            _ => Poll::Pending,
        },
    )
    .await?;
    Ok([stdout.bytes, stderr.bytes])
}
