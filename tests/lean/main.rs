//! What the `fiber` feature gives by itself. CI runs this without the runtime too.

#[path = "../common/mod.rs"]
mod common;

use std::io::Read;
use std::thread;

use common::{Trace, assert_panics, on_drop};
use futures::channel::{mpsc, oneshot};
use futures::{SinkExt, TryStreamExt};
use twoply::io::SyncIo;
use twoply::{Awaitable, stackful};

/// A value that another thread sends once it is waited for.
fn from_elsewhere(value: u32) -> impl Future<Output = u32> {
    let ((ask, asked), (answer, answered)) = (std::sync::mpsc::channel(), oneshot::channel());
    thread::spawn(move || asked.recv().map(|()| answer.send(value)));
    async move {
        ask.send(()).unwrap();
        answered.await.unwrap()
    }
}

#[test]
fn off_a_fiber_wait_parks_the_thread() {
    assert_eq!(from_elsewhere(1).wait(), 1);
    let numbers =
        stackful::generator(|mut y| (2..5).for_each(|n| y.emit(from_elsewhere(n).wait())));
    assert_eq!(numbers.sum::<u32>(), 9);
}

#[test]
fn wait_in_a_future_that_wait_polls_is_refused() {
    assert_panics("async code", || async { from_elsewhere(1).wait() }.wait());
}

#[test]
fn a_fiber_reads_a_stream_on_another_executor() {
    let (mut sender, chunks) = mpsc::channel::<std::io::Result<&[u8]>>(0);
    thread::spawn(move || [b"two", b"ply"].map(|chunk| sender.send(Ok(chunk)).wait()));
    let reading = stackful::awaitable(move || {
        let mut text = String::new();
        SyncIo::new(chunks.into_async_read())
            .read_to_string(&mut text)
            .map(|_| text)
    });
    assert_eq!(futures::executor::block_on(reading).unwrap(), "twoply");
}

#[test]
fn a_destructor_waits_for_another_thread_while_its_fiber_unwinds() {
    let trace = Trace::default();
    let events = trace.clone();
    drop(stackful::Fiber::start(move || {
        let _last = on_drop(move || events.push(from_elsewhere(7).wait()));
        stackful::suspend();
    }));
    assert_eq!(trace.take(), ["7"]);
}
