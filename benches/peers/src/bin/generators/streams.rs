//! Streams, polled by hand and on tokio.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use asynk_strim::Yielder;
use futures::{Stream, StreamExt};
use harness::Target::{Level, Times};
use harness::{Row, Stopwatch};
use peers::{Needs, Runtime, Tokio, wake_self};
use twoply::stackless;

use crate::items::{Block, Item};

/// Adds each stackless library to a row. `$consume` times a stream, and `$pause` follows each item.
macro_rules! streams {
    ($row:expr, $body:ident, $item:ty, $consume:expr $(, $pause:expr)?) => {
        $row.ours("stackless", |count| {
            $consume(count, stackless::stream(async move |mut y| {
                $body!(count, item => { y.emit(item).await; $($pause.await;)? });
            }))
        })
        .peer("async-stream", |count| {
            $consume(count, async_stream::stream! {
                $body!(count, item => { yield item; $($pause.await;)? });
            })
        })
        .peer("asynk-strim", |count| {
            $consume(count, asynk_strim::stream_fn(move |mut y: Yielder<$item>| async move {
                $body!(count, item => { y.yield_item(item).await; $($pause.await;)? });
            }))
        })
    };
}

pub fn item() -> Row {
    Row::time("stream", "stream item")
        .target(Times(2.0))
        .ours("stackless", small::stackless)
        .peer("async-stream", small::async_stream)
        .peer("asynk-strim", small::asynk_strim)
        .reference("floor: `stream::iter`", |count| {
            drain(count, futures::stream::iter(0..count))
        })
}

pub fn wide() -> Vec<Row> {
    let row = |name: &str, title: &str| Row::time(name, title).target(Level);
    vec![
        streams!(
            row("stream-large", "stream item of 4 KiB"),
            blocks,
            Block,
            drain
        ),
        streams!(
            row("stream-dyn", "stream item, through `dyn`"),
            numbers,
            u64,
            drain_dyn
        ),
        streams!(
            row("stream-tokio", "stream item and a yield, on tokio"),
            numbers,
            u64,
            drain_on_tokio,
            wake_self()
        ),
    ]
}

/// Times taking every item of a stream that is never pending.
#[inline(always)]
pub fn drain<T: Item>(count: u64, stream: impl Stream<Item = T>) -> Duration {
    let mut context = Context::from_waker(black_box(Waker::noop()));
    let mut stream = pin!(stream);
    let watch = Stopwatch::start();
    let mut sum = 0;
    while let Poll::Ready(Some(item)) = stream.as_mut().poll_next(&mut context) {
        sum += item.weight();
    }
    watch.stop(sum, T::expected(count))
}

fn drain_dyn(count: u64, stream: impl Stream<Item = u64>) -> Duration {
    drain(count, black_box(stream.boxed_local()))
}

fn drain_on_tokio(count: u64, stream: impl Stream<Item = u64> + 'static) -> Duration {
    Tokio::run(Needs::Tasks, async move {
        let mut stream = pin!(stream);
        let watch = Stopwatch::start();
        let mut sum = 0;
        while let Some(item) = stream.next().await {
            sum += item;
        }
        watch.stop(sum, u64::expected(count))
    })
}
