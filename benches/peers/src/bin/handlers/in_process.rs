//! Handlers with no sockets, so that the figure is the cost of getting the parser run.

use std::io;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures::Stream;
use harness::Stopwatch;

use crate::{PIECES, SUM, Way};

pub const AT_ONCE: u64 = 50;

/// Handles `count` requests, in tasks that each take one after another as a connection does.
pub async fn handle(way: Way, count: u64) -> Duration {
    let watch = Stopwatch::start();
    let connection = |_| {
        tokio::spawn(async move {
            let mut sum = 0;
            for _ in 0..count / AT_ONCE {
                sum += way.sum(body()).await;
            }
            sum
        })
    };
    let mut sum = 0;
    for task in Vec::from_iter((0..AT_ONCE).map(connection)) {
        sum += task.await.unwrap();
    }
    watch.stop(sum, count * SUM)
}

/// A body that is pending once before each piece.
fn body() -> impl Stream<Item = io::Result<Bytes>> + Send + Unpin {
    let (mut pieces, mut has_waited) = (PIECES.into_iter(), false);
    futures::stream::poll_fn(move |context| {
        has_waited = !has_waited && pieces.len() > 0;
        if has_waited {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(pieces.next().map(|piece| Ok(piece.into())))
    })
}
