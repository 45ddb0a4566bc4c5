use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use tokio_test::{assert_pending, assert_ready};
use twoply::task::yield_now;
use twoply::time::{self, Duration, Instant, Sleep, sleep, sleep_until};
use twoply::{Awaitable, Executor, block_on, spawn, spawn_fiber};

use crate::common::{Trace, assert_panics, on_drop};
use crate::{MILLISECOND, SECOND, virtual_time_of};

async fn assert_never_early() {
    for micros in [0, 1, 30, 100, 700, 1500] {
        let (start, duration) = (Instant::now(), Duration::from_micros(micros));
        sleep(duration).await;
        assert!(start.elapsed() >= duration);
    }
}

#[test]
fn a_sleep_is_never_early() {
    block_on(assert_never_early());
}

#[test]
fn a_sleep_is_never_early_while_a_socket_waits() {
    block_on(async {
        let listener = twoply::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        spawn(async move { listener.accept().await });
        assert_never_early().await;
    });
}

#[test]
fn tasks_and_fibers_wake_in_order_of_deadline_then_of_arrival() {
    let trace = Trace::default();
    let took = virtual_time_of(async {
        for (name, seconds) in [("d", 3), ("a", 1), ("b", 2), ("c", 2)] {
            let (task, fiber) = (trace.clone(), trace.clone());
            spawn(async move {
                sleep(SECOND * seconds).await;
                task.push(name);
            });
            spawn_fiber(move || {
                sleep(SECOND * seconds).wait();
                fiber.push(name.to_uppercase());
            });
        }
        sleep(SECOND * 4).await;
    });
    assert_eq!(trace.take().concat(), "aAbBcCdD");
    assert_eq!(took, SECOND * 4);
}

#[test]
fn a_sleep_counts_from_its_creation() {
    let took = virtual_time_of(async {
        let early = sleep(SECOND * 5);
        sleep(SECOND * 3).await;
        early.await;
    });
    assert_eq!(took, SECOND * 5);
}

#[test]
fn a_sleep_is_pending_until_the_very_nanosecond() {
    virtual_time_of(async {
        let mut timer = tokio_test::task::spawn(sleep(SECOND));
        assert_pending!(timer.poll());
        time::advance(SECOND - Duration::from_nanos(1)).await;
        assert!(!timer.is_woken() && !timer.is_elapsed());
        assert_pending!(timer.poll());
        time::advance(Duration::from_nanos(1)).await;
        assert!(timer.is_woken() && timer.is_elapsed());
        assert_ready!(timer.poll());
    });
}

#[test]
fn a_reset_moves_a_sleep_that_another_task_waits_on() {
    virtual_time_of(async {
        for (first, second) in [(10, 2), (2, 10)] {
            let start = time::now();
            let shared = Rc::new(RefCell::new(sleep(SECOND * first)));
            let timer = shared.clone();
            let waiter = spawn(std::future::poll_fn(move |context| {
                timer.borrow_mut().poll_unpin(context)
            }));
            yield_now().await;
            shared.borrow_mut().reset(start + SECOND * second);
            waiter.await.unwrap();
            assert_eq!(time::now() - start, SECOND * second);
        }
    });
}

#[test]
fn a_sleep_can_be_reset_after_it_has_fired_or_ended() {
    let took = virtual_time_of(async {
        let mut timer = sleep(SECOND);
        assert!(futures::poll!(&mut timer).is_pending());
        sleep(SECOND * 2).await;
        for _ in 0..2 {
            timer.reset(time::now() + SECOND);
            (&mut timer).await;
        }
    });
    assert_eq!(took, SECOND * 4);
}

#[test]
fn a_sleep_wakes_the_task_that_polled_it_last() {
    let took = virtual_time_of(async {
        let mut timer = sleep(SECOND);
        assert!(futures::poll!(&mut timer).is_pending());
        spawn(timer).await.unwrap();
    });
    assert_eq!(took, SECOND);
}

#[test]
fn a_dropped_sleep_lets_go_of_its_waker_and_its_deadline() {
    let executor = Executor::new();
    executor.block_on(async {
        let mut timer = tokio_test::task::spawn(Some(sleep(SECOND)));
        timer.enter(|context, mut timer| {
            assert_pending!(timer.as_mut().as_pin_mut().unwrap().poll(context));
        });
        assert_eq!(timer.waker_ref_count(), 2);
        *timer = None;
        assert_eq!(timer.waker_ref_count(), 1);
    });
    assert_eq!(executor.next_deadline(), None);
}

#[test]
fn the_next_deadline_is_that_of_the_first_timer_left() {
    let executor = Executor::new();
    let first = Instant::now() + SECOND * 100;
    let second = first + MILLISECOND;
    let task = executor.spawn(sleep_until(first));
    executor.spawn(sleep_until(second));
    executor.run_until_stalled();
    assert_eq!(executor.next_deadline(), Some(first));
    task.abort();
    executor.run_until_stalled();
    assert_eq!(executor.next_deadline(), Some(second));
}

#[test]
fn a_waker_may_use_timers_while_it_is_cloned_woken_or_dropped() {
    struct Meddler(Arc<AtomicUsize>);

    fn meddle(count: &AtomicUsize) {
        assert!(sleep(SECOND).now_or_never().is_none());
        count.fetch_add(1, Ordering::Relaxed);
    }

    impl Wake for Meddler {
        fn wake(self: Arc<Self>) {
            meddle(&self.0);
        }
    }

    impl Drop for Meddler {
        fn drop(&mut self) {
            meddle(&self.0);
        }
    }

    let count = Arc::new(AtomicUsize::new(0));
    let poll = |timer: &mut Sleep| {
        let waker = Waker::from(Arc::new(Meddler(count.clone())));
        assert_pending!(Pin::new(timer).poll(&mut Context::from_waker(&waker)));
    };
    virtual_time_of(async {
        let (mut fired, mut dropped) = (sleep(SECOND), sleep(SECOND));
        poll(&mut fired);
        poll(&mut fired);
        poll(&mut dropped);
        drop(dropped);
        sleep(SECOND * 2).await;
    });
    assert_eq!(count.load(Ordering::Relaxed), 4);
}

#[test]
fn a_sleep_that_nothing_would_wake_panics_and_stays_usable() {
    let mut timer = sleep(SECOND * 100);
    let cure = "no twoply executor is running";
    assert_panics(cure, || (&mut timer).now_or_never());
    block_on(async { assert!(futures::poll!(&mut timer).is_pending()) });
    assert_panics(cure, || (&mut timer).now_or_never());
    timer.reset(Instant::now() + MILLISECOND);
    timer.wait();
}

#[test]
fn a_sleep_that_is_over_needs_no_executor() {
    assert!(sleep(Duration::ZERO).now_or_never().is_some());
    assert!(sleep_until(Instant::now()).now_or_never().is_some());
}

#[test]
#[cfg_attr(
    windows,
    ignore = "Windows runs these destructors under the loader lock"
)]
fn a_thread_local_destructor_can_sleep() {
    thread_local!(static LAST: RefCell<Option<crate::common::OnDrop>> = const { RefCell::new(None) });

    // Destructors run in an order that depends on first use, so try both.
    for driver_first in [false, true] {
        let (sender, receiver) = std::sync::mpsc::channel();
        let thread = std::thread::spawn(move || {
            if driver_first {
                sleep(MILLISECOND).wait();
            }
            LAST.set(Some(on_drop(move || {
                sleep(MILLISECOND).wait();
                sender.send(()).unwrap();
            })));
            sleep(MILLISECOND).wait();
        });
        thread.join().unwrap();
        receiver.try_recv().unwrap();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn sleeping_opens_no_descriptor_and_leaves_the_timer_slack_alone() {
    crate::common::isolated(|| {
        // SAFETY: the option takes no pointer.
        let slack = || unsafe { libc::prctl(libc::PR_GET_TIMERSLACK, 0, 0, 0, 0) };
        let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
        let before = (descriptors(), slack());
        block_on(async {
            sleep(MILLISECOND).await;
            assert_eq!((descriptors(), slack()), before);
        });
    });
}
