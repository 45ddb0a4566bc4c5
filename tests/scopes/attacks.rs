//! Attempts to break scopes from safe code. The sanitizers watch what an assertion cannot.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use twoply::sync::Notify;
use twoply::task::{self, ScopedJoinHandle, fiber_scope, scope, yield_now};
use twoply::{Awaitable, Executor, block_on, stackful};

use crate::common::{Counter, assert_panics, in_child};
use crate::support::{Finally, Tally, never, own_waker, poll_once};

type Boxed = Pin<Box<dyn Future<Output = ()>>>;

#[test]
fn a_forgotten_scope_never_runs_or_drops_its_children() {
    block_on(async {
        let (notify, touched, waker) = (Notify::new(), Counter::default(), Cell::new(None));
        {
            let text = String::from("soon freed");
            let mut future = Box::pin(scope(async |scope| {
                scope.spawn(async {
                    let _reader = Finally(|| (0..text.len()).for_each(|_| touched.add()));
                    waker.set(Some(own_waker().await));
                    notify.notified().await;
                });
            }));
            assert!(futures::poll!(&mut future).is_pending());
            std::mem::forget(future);
        }
        notify.notify_waiters();
        waker.take().unwrap().wake();
        yield_now().await;
        assert_eq!(task::dump().tasks().len(), 2);
        assert_eq!(touched.get(), 0);
    });
}

#[test]
fn a_forgotten_handle_loses_neither_output_nor_panic() {
    let gone = Cell::new(0);
    assert_panics("child", || {
        fiber_scope(|scope| {
            std::mem::forget(scope.spawn(async { Tally(&gone) }));
            std::mem::forget(scope.spawn(async { panic!("child") }));
        });
    });
    assert_eq!(gone.get(), 1);
}

#[test]
fn a_child_that_holds_its_own_handle_can_abort_itself_or_return_it() {
    struct Own<'scope>(
        #[expect(dead_code, reason = "held")] ScopedJoinHandle<'scope, Self>,
        #[expect(dead_code, reason = "held")] Tally<'scope>,
    );
    let gone = Cell::new(0);
    fiber_scope(|scope| {
        for aborts in [false, true] {
            let (slot, tally) = (Rc::new(Cell::new(None)), Tally(&gone));
            let theirs = Rc::clone(&slot);
            slot.set(Some(scope.spawn(async move {
                let mut handle: ScopedJoinHandle<'_, Own<'_>> = theirs.take().unwrap();
                if aborts {
                    handle.abort();
                    drop((&mut handle).await);
                }
                Own(handle, tally)
            })));
        }
    });
    assert_eq!(gone.get(), 2);
}

#[test]
fn scopes_that_are_swapped_between_polls_keep_their_own_children() {
    let make = |number: u8| {
        Box::pin(scope(async move |scope| {
            let child = scope.spawn(async move {
                yield_now().await;
                number
            });
            child.await.unwrap()
        }))
    };
    let (mut first, mut second) = (make(1), make(2));
    assert!(poll_once(first.as_mut()).is_pending() && poll_once(second.as_mut()).is_pending());
    std::mem::swap(&mut first, &mut second);
    assert_eq!(block_on(futures::future::join(first, second)), (2, 1));
}

#[test]
fn an_inner_child_that_spawns_on_the_outer_scope_is_outlived() {
    let finished = &Cell::new(false);
    block_on(scope(async |outer| {
        let inner = scope(async |inner| {
            inner.spawn(async {
                outer.spawn(async {
                    yield_now().await;
                    finished.set(true);
                });
                never().await;
            });
        });
        assert!(inner.now_or_never().is_none());
    }));
    assert!(finished.get());
}

#[test]
fn a_child_that_aborts_its_parent_finishes_its_poll_first() {
    let (executor, gone) = (Executor::new(), Counter::default());
    let slot = Rc::new(RefCell::new(task::JoinSet::new()));
    let (theirs, guard, seen) = (Rc::clone(&slot), gone.guard(), gone.clone());
    executor.block_on(async {
        slot.borrow_mut().spawn_fiber(move || {
            let text = (String::from("alive"), guard);
            fiber_scope(|scope| {
                scope.spawn_fiber(|| {
                    drop(theirs.take());
                    assert_eq!((&*text.0, seen.get()), ("alive", 0));
                    seen.add();
                    never().wait();
                });
            });
        });
    });
    executor.run_until_stalled();
    assert_eq!(gone.get(), 2);
}

thread_local!(static HELD: RefCell<Option<Boxed>> = const { RefCell::new(None) });

fn poll_held(waker: &Waker) -> bool {
    let mut cx = Context::from_waker(waker);
    HELD.with_borrow_mut(|held| held.as_mut().unwrap().as_mut().poll(&mut cx).is_ready())
}

#[test]
fn a_wake_may_drop_the_scope_that_it_wakes() {
    struct Dropper;

    impl Wake for Dropper {
        fn wake(self: Arc<Self>) {
            drop(HELD.take());
        }
    }

    for is_cloned in [false, true] {
        let (notify, waker) = (Rc::new(Notify::new()), Rc::new(Cell::new(None)));
        let (theirs, slot, gone) = (Rc::clone(&notify), Rc::clone(&waker), Counter::default());
        let guard = gone.guard();
        HELD.set(Some(Box::pin(scope(async move |scope| {
            scope.spawn(async move {
                slot.set(Some(own_waker().await));
                theirs.notified().await;
                drop(guard);
            });
        }))));
        assert!(!poll_held(&Arc::new(Dropper).into()));
        match is_cloned {
            true => waker.take().unwrap().wake(),
            false => notify.notify_one(),
        }
        assert_eq!(gone.get(), 1);
    }
}

#[test]
fn a_child_cannot_suspend_the_fiber_that_polls_its_scope() {
    let mut generator = stackful::generator(|mut y| {
        scope(async |_| y.emit(())).now_or_never();
    });
    assert_panics("cannot be suspended", || generator.next());
}

#[test]
fn a_borrowing_fiber_that_will_not_end_aborts_the_process() {
    let output = in_child(|| {
        fiber_scope(|scope| {
            let child = scope.spawn_fiber(|| stackful::without_unwinding(|| never().wait()));
            yield_now().wait();
            child.abort();
        });
    });
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        !output.status.success() && stderr.contains("since it borrows"),
        "{output:?}"
    );
}

#[test]
fn a_borrowing_fiber_that_catches_its_cancellation_still_ends_first() {
    let caught = Cell::new(0);
    fiber_scope(|scope| {
        let child = scope.spawn_fiber(|| {
            while caught.get() < 3 {
                assert!(catch_unwind(AssertUnwindSafe(|| never().wait())).is_err());
                caught.update(|caught| caught + 1);
            }
        });
        yield_now().wait();
        child.abort();
    });
    assert_eq!(caught.get(), 3);
}

#[test]
fn a_child_of_a_scope_that_a_thread_local_owns_can_exit_the_process() {
    let output = in_child(|| {
        HELD.set(Some(Box::pin(scope(async |scope| {
            scope.spawn(async {
                let _guard = Finally(|| std::process::abort());
                yield_now().await;
                std::process::exit(7);
            });
        }))));
        while !poll_held(Waker::noop()) {}
    });
    assert_eq!(output.status.code(), Some(7), "{output:?}");
}

#[test]
#[cfg_attr(twoply_asan, ignore = "an exit from a fiber misleads the leak check")]
fn a_borrowing_fiber_can_exit_the_process() {
    let output = in_child(|| {
        let code = 7;
        fiber_scope(|scope| {
            scope.spawn_fiber(|| never().wait());
            scope.spawn_fiber(|| -> () { std::process::exit(code) });
        });
    });
    assert_eq!(output.status.code(), Some(7), "{output:?}");
}

#[test]
fn a_scope_is_cancelled_with_the_thread_local_that_holds_it() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let thread = std::thread::spawn(move || {
        HELD.set(Some(Box::pin(scope(async move |scope| {
            let guard = Finally(move || sender.send(()).unwrap());
            scope.spawn(async { (never().await, drop(guard)) });
        }))));
        assert!(!poll_held(Waker::noop()));
    });
    thread.join().unwrap();
    receiver.recv().unwrap();
}
