//! Where a `wait` goes.

use std::cell::RefCell;
use std::future::ready;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures::StreamExt;
use futures::channel::oneshot;
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::stackful::{self, Fiber};
use twoply::{Awaitable, Status, block_on, spawn, spawn_fiber};

use crate::common::{Trace, assert_panics, payload_text};
use crate::support::{pause, poll, suspended};

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn a_ready_future_does_not_suspend() {
    let mut future = stackful::awaitable(|| ready(1).wait() + ready(2).try_wait().unwrap());
    assert_eq!(future.status(), Status::Ready);
    assert_eq!(poll(&mut future), Poll::Ready(3));
    assert_panics("polled after it finished", || poll(&mut future));
}

#[test]
fn an_awaitable_knows_the_wait_that_it_is_in() {
    let line = line!() + 2;
    let mut future = suspended(stackful::awaitable(|| {
        stackful::generator(|mut y| y.emit(pause().try_wait())).next();
        pause().wait();
    }));
    assert_eq!(future.waiting_at().unwrap().line(), line);
    assert_pending!(poll(&mut future));
    let place = future.waiting_at().unwrap();
    assert_eq!((place.file(), place.line()), (file!(), line + 1));
    assert_ready_eq!(poll(&mut future), ());
    assert_eq!(future.waiting_at(), None);
}

#[test]
fn the_newest_waker_is_the_one_woken() {
    let (sender, receiver) = oneshot::channel();
    let body = || stackful::generator(|mut y| y.emit(receiver.wait())).next();
    let mut future = pin!(stackful::awaitable(body));
    let flags = [(); 2].map(|()| Arc::new(Flag::default()));
    let wakers = flags.clone().map(Waker::from);
    // Both contexts stay in place, so that a stale pointer to the first would be noticed.
    let [mut first, mut second] = wakers.each_ref().map(Context::from_waker);
    assert_pending!(future.as_mut().poll(&mut first));
    assert_pending!(future.as_mut().poll(&mut second));
    sender.send(7).unwrap();
    assert_eq!(
        flags.map(|flag| flag.0.load(Ordering::Relaxed)),
        [false, true]
    );
    assert_ready_eq!(future.poll(&mut second), Some(Ok(7)));
}

#[test]
fn a_stream_waits_with_the_waker_of_the_poll_after_an_item() {
    let (sender, receiver) = oneshot::channel();
    let mut stream = stackful::stream(|mut y| {
        y.emit(1);
        y.emit(receiver.wait().unwrap());
    });
    assert_ready_eq!(poll(&mut stream.next()), Some(1));
    let mut stream = task::spawn(stream);
    assert_pending!(stream.poll_next());
    sender.send(2).unwrap();
    assert!(stream.is_woken());
    assert_ready_eq!(stream.poll_next(), Some(2));
    assert_ready_eq!(stream.poll_next(), None);
    assert_ready_eq!(stream.poll_next(), None);
}

#[test]
fn wait_takes_generators_and_manual_fibers_along() {
    let trace = Trace::default();
    let events = trace.clone();
    let mut future = stackful::awaitable(move || {
        let numbers = stackful::generator(move |mut y| {
            let mut fiber = Fiber::start(move || {
                let id = stackful::current().id();
                pause().wait();
                assert_eq!(stackful::current().id(), id);
                events.push("waited");
                stackful::suspend();
                pause().wait();
                events.push("waited again");
            });
            y.emit(1);
            fiber.resume();
            y.emit(2);
        });
        numbers.sum::<u32>()
    });
    assert_pending!(poll(&mut future));
    assert_eq!(stackful::try_current(), None);
    assert!(trace.take().is_empty());
    assert_pending!(poll(&mut future));
    assert_eq!(trace.take(), ["waited"]);
    assert_ready_eq!(poll(&mut future), 3);
    assert_eq!(trace.take(), ["waited again"]);
}

#[test]
fn wait_stops_at_the_nearest_awaitable() {
    let mut outer = stackful::awaitable(|| {
        let inner = suspended(stackful::awaitable(|| (pause().wait(), pause().wait())));
        inner.wait();
    });
    assert_pending!(poll(&mut outer));
    assert_ready_eq!(poll(&mut outer), ());
}

#[test]
fn a_suspended_chain_can_be_polled_from_another_fiber() {
    let future = suspended(stackful::awaitable(|| {
        stackful::generator(|mut y| (1..4).for_each(|n| y.emit((pause().wait(), n).1))).sum::<u32>()
    }));
    let moved = stackful::generator(|mut y| y.emit(suspended(future))).next();
    assert_eq!(block_on(moved.unwrap()), 6);
}

#[test]
fn a_generator_waits_in_whichever_fiber_resumes_it() {
    let numbers = Rc::new(RefCell::new(stackful::generator(|mut y| {
        (0..9).for_each(|n| y.emit((pause().wait(), n).1));
    })));
    let take = || {
        let numbers = Rc::clone(&numbers);
        stackful::awaitable(move || numbers.borrow_mut().next())
    };
    assert_ready_eq!(poll(&mut suspended(take())), Some(0));
    assert_eq!(numbers.borrow_mut().next(), Some(1));
    assert_ready_eq!(poll(&mut suspended(take())), Some(2));
}

#[test]
fn wait_in_a_future_that_wait_is_polling_panics() {
    let nested = || async { pause().wait() }.wait();
    assert_panics("spawn_fiber", || poll(&mut stackful::awaitable(nested)));
    assert_panics("spawn_fiber", nested);
}

#[test]
fn wait_in_a_task_panics_even_if_the_future_is_ready() {
    assert_panics("spawn_fiber", || block_on(async { ready(()).wait() }));
    let in_generator = || stackful::generator(|mut y| y.emit(ready(()).try_wait())).next();
    let error = block_on(async { spawn(async move { in_generator() }).await }).unwrap_err();
    assert!(payload_text(&*error.into_panic()).contains("spawn_fiber"));
}

#[test]
fn wait_does_not_cross_an_executor_inside_a_fiber() {
    let mut future = stackful::awaitable(|| {
        assert_panics("spawn_fiber", || block_on(async { pause().wait() }));
        block_on(async { spawn_fiber(|| pause().wait()).await.unwrap() });
        pause().wait();
    });
    assert_pending!(poll(&mut future));
    assert_ready_eq!(poll(&mut future), ());
}

#[test]
fn wait_does_not_cross_an_eager_poll() {
    let body = || twoply::task::spawn_eager(async { pause().wait() }).wait();
    let error = block_on(async { spawn_fiber(body).await.unwrap() }).unwrap_err();
    assert!(payload_text(&*error.into_panic()).contains("spawn_fiber"));
}

#[test]
fn a_future_that_panics_leaves_the_fiber_able_to_wait() {
    let future = suspended(stackful::awaitable(|| {
        assert_panics("in the poll", || async { panic!("in the poll") }.wait());
        pause().wait();
    }));
    block_on(future);
}

#[test]
fn outside_an_awaitable_wait_blocks_the_thread() {
    let (sender, receiver) = oneshot::channel();
    let thread = std::thread::spawn(|| sender.send(7));
    assert_eq!(receiver.try_wait(), Ok(Ok(7)));
    thread.join().unwrap().unwrap();

    let nap = || twoply::time::sleep(Duration::from_millis(1)).wait();
    assert_eq!(
        stackful::generator(move |mut y| y.emit((nap(), 1).1)).count(),
        1
    );
    assert_eq!(Fiber::start(nap).status(), Status::Finished);
    assert_eq!(async { spawn(async { 8 }).await }.wait().unwrap(), 8);
}

#[test]
fn an_awaitable_runs_on_tokio() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let nap = || tokio::time::sleep(Duration::from_millis(1)).wait();
    let future = stackful::awaitable(move || (nap(), 7).1);
    assert_eq!(runtime.enable_time().build().unwrap().block_on(future), 7);
}

#[test]
fn a_fiber_task_that_has_waited_can_end_in_every_way() {
    let after_waiting =
        |end: fn() -> String| spawn_fiber(move || (pause().wait(), pause().wait(), end()).2);
    block_on(async {
        assert_eq!(after_waiting(|| "done".into()).await.unwrap(), "done");
        let error = after_waiting(|| panic!("it fails")).await.unwrap_err();
        assert_eq!(payload_text(&*error.into_panic()), "it fails");
        let aborted = after_waiting(|| unreachable!());
        pause().await;
        aborted.abort();
        assert!(aborted.await.unwrap_err().is_cancelled());
    });
}
