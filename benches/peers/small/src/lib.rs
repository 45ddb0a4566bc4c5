//! A stream whose consumer sees all of it.
//!
//! The compiler splits a larger crate into units, and then no longer inlines async-stream's
//! thread-local, which makes that peer several times as slow as it can be.

use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_core::Stream;
use harness::{Stopwatch, sum_below};
use twoply::stackless;

pub fn stackless(count: u64) -> Duration {
    let items = stackless::stream(async move |mut y| {
        for item in 0..count {
            y.emit(item).await;
        }
    });
    drain(count, items)
}

pub fn async_stream(count: u64) -> Duration {
    let items = async_stream::stream! {
        for item in 0..count {
            yield item;
        }
    };
    drain(count, items)
}

pub fn asynk_strim(count: u64) -> Duration {
    let items = asynk_strim::stream_fn(move |mut y: asynk_strim::Yielder<u64>| async move {
        for item in 0..count {
            y.yield_item(item).await;
        }
    });
    drain(count, items)
}

#[inline(always)]
fn drain(count: u64, stream: impl Stream<Item = u64>) -> Duration {
    let mut context = Context::from_waker(black_box(Waker::noop()));
    let mut stream = pin!(stream);
    let watch = Stopwatch::start();
    let mut sum = 0;
    while let Poll::Ready(Some(item)) = stream.as_mut().poll_next(&mut context) {
        sum += black_box(item);
    }
    watch.stop(sum, sum_below(count))
}
