//! Futures and wakers that panic or suspend where the executor calls them.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Wake, Waker};
use std::time::Duration;
use std::{ptr, thread};

use twoply::stackful::{self, Fiber};
use twoply::time::sleep;
use twoply::{Executor, Pool, Status, block_on, spawn, spawn_blocking, sync};

use crate::common::{assert_panics, isolated, on_drop};

/// A future that panics, and whose destructor reports whether it saw that and then panics too.
fn failing(report: mpsc::Sender<bool>) -> impl Future<Output = ()> {
    let field = on_drop(move || {
        report.send(thread::panicking()).unwrap();
        panic!("second");
    });
    poll_fn(move |_| -> Poll<()> { panic!("first, with {field:?}") })
}

#[test]
fn a_future_that_panics_is_dropped_while_the_thread_is_panicking() {
    let (report, seen) = mpsc::channel();
    let for_job = report.clone();
    let errors = block_on(async {
        let pool = Pool::new(1);
        let job = pool.spawn(|| failing(for_job));
        [spawn(failing(report)).await, job.await].map(Result::unwrap_err)
    });
    assert_eq!(Vec::from_iter(seen), [true, true]);
    for error in errors {
        assert!(error.to_string().contains("first"), "{error}");
    }
}

#[test]
fn a_stackless_body_that_panics_is_dropped_while_the_thread_is_panicking() {
    let (report, seen) = mpsc::channel();
    let field = on_drop(move || report.send(thread::panicking()).unwrap());
    let body = |_| poll_fn(move |_| -> Poll<()> { panic!("fails with {field:?}") });
    let mut items = pin!(twoply::stackless::generator::<(), _, _>(body));
    assert_panics("fails", || items.next());
    assert_eq!(seen.try_recv(), Ok(true));
}

struct Hostile;

impl Wake for Hostile {
    fn wake(self: Arc<Self>) {
        panic!("in wake");
    }
}

impl Drop for Hostile {
    fn drop(&mut self) {
        panic!("in drop");
    }
}

/// Leaves the only reference to a hostile waker with `future`.
fn entrust(future: &mut (impl Future + Unpin)) {
    let waker = Waker::from(Arc::new(Hostile));
    assert!(
        pin!(future)
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
}

#[test]
fn a_waker_that_panics_in_wake_and_in_drop_does_not_abort() {
    isolated(|| {
        block_on(async {
            let mut task = spawn(async {});
            entrust(&mut task);
            let (release, gate) = mpsc::channel::<()>();
            let mut job = spawn_blocking(move || gate.recv());
            entrust(&mut job);
            drop(release);
            let mut timer = sleep(Duration::from_secs(1));
            entrust(&mut timer);
            while !(job.is_finished() && timer.is_elapsed()) {
                sleep(Duration::from_millis(10)).await;
            }
            task.await.unwrap();
        });
        let notify = sync::Notify::new();
        let mut waiters = [(); 3].map(|()| Box::pin(notify.notified()));
        waiters.iter_mut().for_each(entrust);
        assert_panics("in wake", || notify.notify_waiters());
        block_on(futures::future::join_all(waiters));
    });
}

/// The checkers of memory are what would see the executor being used after it has gone.
#[test]
fn a_waker_may_suspend_in_clone_until_the_executor_has_gone() {
    static PAUSING: RawWakerVTable = RawWakerVTable::new(
        |data| {
            stackful::suspend();
            RawWaker::new(data, &PAUSING)
        },
        drop,
        drop,
        drop,
    );
    let executor = Executor::new();
    let mut fiber = Fiber::new(|| {
        // SAFETY: the functions do not use the pointer.
        let waker = unsafe { Waker::new(ptr::null(), &PAUSING) };
        let (mut context, mutex) = (Context::from_waker(&waker), sync::Mutex::new(()));
        while pin!(mutex.lock()).poll(&mut context).is_ready() {}
    });
    assert_eq!(
        executor.block_on(async { fiber.resume() }),
        Status::Suspended
    );
    drop(executor);
    assert_eq!(fiber.resume(), Status::Finished);
}
