//! State that belongs to the thread: the guard against suspending, and the end of the thread.

use std::cell::{Cell, RefCell};
use std::future::ready;
use std::sync::mpsc::channel;

use twoply::stackful::{self, Fiber, NoSuspend};
use twoply::{Awaitable, Status};

use crate::common::{OnDrop, assert_panics, in_child, isolated, on_drop};
use crate::support::{assert_aborts, never, pause, poll, suspended};

#[test]
fn a_guard_turns_every_suspension_into_a_panic_until_it_is_dropped() {
    let mut stream = stackful::stream(|mut y| {
        let (first, second) = (NoSuspend::new(), NoSuspend::new());
        drop(first);
        assert_panics("NoSuspend", || y.emit(1));
        assert_panics("NoSuspend", || y.try_emit(2));
        assert_panics("NoSuspend", || ready(()).wait());
        assert_panics("NoSuspend", || Fiber::start(|| pause().wait()));
        drop(second);
        y.emit(3);
    });
    assert_eq!(
        poll(&mut futures::StreamExt::next(&mut stream)),
        Some(3).into()
    );
    assert_panics("NoSuspend", || {
        Fiber::start(|| drop((NoSuspend::new(), stackful::suspend())))
    });
}

#[test]
fn a_guard_that_a_future_takes_stops_the_wait_for_it() {
    let mut future =
        stackful::awaitable(|| async { drop((NoSuspend::new(), pause().await)) }.wait());
    assert_panics("NoSuspend", || poll(&mut future));
}

#[test]
fn fibers_may_suspend_back_to_the_holder_of_a_guard() {
    let _on_the_thread = NoSuspend::new();
    let fiber = Fiber::start(|| {
        let guard = NoSuspend::new();
        assert_eq!(stackful::generator(|mut y| y.emit(1)).next(), Some(1));
        drop(suspended(stackful::awaitable(|| pause().wait())));
        drop(Fiber::start(move || drop((guard, stackful::try_current()))));
        stackful::suspend();
    });
    assert_eq!(fiber.status(), Status::Suspended);
}

#[test]
fn a_guard_that_outlives_its_fiber_affects_no_other() {
    let guard = twoply::block_on(stackful::awaitable(NoSuspend::new));
    assert_panics("NoSuspend", || {
        Fiber::start(move || {
            let _own = NoSuspend::new();
            drop(guard);
            stackful::suspend();
        })
    });
}

#[test]
fn a_fiber_is_not_leaked_from_inside_a_guard() {
    assert_aborts("cannot be leaked", || {
        drop(Fiber::start(|| {
            let _ = stackful::try_suspend();
            let _guard = NoSuspend::new();
            stackful::without_unwinding(|| while stackful::try_suspend().is_err() {});
        }));
    });
}

/// Runs what `prepare` returns as the last destructor of a new thread.
fn at_thread_exit(prepare: impl FnOnce() -> OnDrop + Send + 'static) {
    thread_local!(static LAST: Cell<Option<OnDrop>> = const { Cell::new(None) });
    // Destructors run in the reverse of the order in which their thread-locals were first used.
    let thread = std::thread::spawn(|| {
        LAST.set(None);
        LAST.set(Some(prepare()));
    });
    thread.join().unwrap();
}

#[test]
fn a_fiber_suspended_earlier_is_not_resumed_once_the_thread_is_ending() {
    thread_local!(static BORROWED: String = String::from("gone by then"));
    // On some targets the order of destructors is set by first use in the whole process.
    isolated(|| {
        let (events, seen) = channel();
        at_thread_exit(move || {
            let borrower = || {
                let events = events.clone();
                Fiber::start(move || {
                    BORROWED.with(|_| {
                        let _ = stackful::try_suspend();
                        events.send("resumed").unwrap();
                    });
                })
            };
            let (dropped, mut resumed) = (borrower(), borrower());
            on_drop(move || {
                drop(dropped);
                assert_panics("thread is ending", || resumed.resume());
                assert_panics("thread is ending", || {
                    Fiber::start(move || _ = resumed.resume())
                });
                events.send("ended").unwrap();
            })
        });
        assert_eq!(seen.try_iter().collect::<Vec<_>>(), ["ended"]);
    });
}

#[test]
fn a_fiber_that_is_stored_and_then_first_resumed_is_not_resumed_by_its_thread_local() {
    thread_local! {
        static OWNER: RefCell<Option<Fiber>> = const { RefCell::new(None) };
        static BORROWED: String = String::from("gone by then");
    }
    isolated(|| {
        let (events, seen) = channel();
        let thread = std::thread::spawn(move || {
            let fiber = Fiber::new(move || {
                BORROWED.with(|_| {
                    let _ = stackful::try_suspend();
                    events.send("resumed").unwrap();
                });
            });
            OWNER.with_borrow_mut(|owner| owner.insert(fiber).resume())
        });
        assert_eq!(thread.join().unwrap(), Status::Suspended);
        assert_eq!(seen.try_iter().count(), 0);
    });
}

#[test]
fn a_thread_local_that_drops_a_fiber_in_mid_chain_resumes_no_part_of_the_chain() {
    thread_local! {
        static INNER: RefCell<Option<Fiber>> = const { RefCell::new(None) };
        static HOST: Cell<Option<stackful::FiberFuture<()>>> = const { Cell::new(None) };
    }
    isolated(|| {
        let thread = std::thread::spawn(|| {
            // Their destructors run in the reverse of this order, and both before the library's.
            Fiber::new(|| ()).resume();
            HOST.set(None);
            INNER.set(Some(Fiber::new(|| {
                let _ = never().try_wait();
                std::process::exit(3);
            })));
            HOST.set(Some(suspended(stackful::awaitable(|| {
                INNER.with_borrow_mut(|inner| inner.as_mut().map(Fiber::resume));
                std::process::exit(4);
            }))));
        });
        thread.join().unwrap();
    });
}

#[test]
fn a_thread_local_that_drops_part_of_a_leaked_chain_does_not_resume_it() {
    thread_local!(static INNER: RefCell<Option<Fiber>> = const { RefCell::new(None) });
    isolated(|| {
        let thread = std::thread::spawn(|| {
            Fiber::new(|| ()).resume();
            INNER.set(Some(Fiber::new(|| {
                stackful::without_unwinding(|| never().wait())
            })));
            drop(suspended(stackful::awaitable(|| {
                INNER.with_borrow_mut(|inner| inner.as_mut().map(Fiber::resume));
                std::process::exit(4);
            })));
        });
        thread.join().unwrap();
    });
}

#[test]
fn fibers_that_start_while_the_thread_is_ending_work() {
    isolated(|| {
        let (results, seen) = channel();
        at_thread_exit(move || {
            let count = || stackful::generator(|mut y| (1..9).for_each(|n| y.emit(n)));
            assert_eq!(count().next(), Some(1));
            let made_earlier = count();
            on_drop(move || {
                let sums = [made_earlier, count()].map(|numbers| numbers.take(3).sum::<u32>());
                results.send(sums).unwrap();
            })
        });
        assert_eq!(seen.try_recv(), Ok([6, 6]));
    });
}

#[test]
fn a_fiber_that_a_thread_local_owns_can_exit_the_process() {
    thread_local!(static OWNED: RefCell<Fiber> = RefCell::new(Fiber::new(|| std::process::exit(7))));
    let output = in_child(|| _ = OWNED.with_borrow_mut(Fiber::resume));
    assert_eq!(output.status.code(), Some(7), "{output:?}");
}
