//! Generators that borrow.

use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use twoply::stackful::{self, Fiber};
use twoply::{Awaitable, Generator, Status, Step};

use crate::common::{Trace, assert_panics};
use crate::support::{assert_aborts, never, pause, poll, suspended};

/// Writes to what it borrows when dropped.
struct Farewell<'a>(&'a mut String);

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        self.0.push_str("goodbye");
    }
}

#[test]
fn inputs_items_and_results_may_borrow() {
    let text = String::from("ab");
    let (a, b) = text.split_at(1);
    stackful::scoped_coroutine(
        |mut y, first: &str| [first, y.emit(first)],
        |echo| {
            assert_eq!(echo.status(), Status::Ready);
            assert_eq!(echo.resume(a), Step::Yielded("a"));
            assert_eq!(echo.resume(b), Step::Complete(["a", "b"]));
        },
    );
}

#[test]
fn the_body_is_ended_before_the_scope_returns_or_unwinds() {
    let mut log = String::new();
    let mut run = |fail: bool| {
        let body = |mut y: stackful::Yielder<()>| {
            let _farewell = Farewell(&mut log);
            y.emit(());
        };
        stackful::scoped(body, |items| {
            assert!(items.next().is_some() && !fail, "it fails")
        });
    };
    run(false);
    assert_panics("it fails", || run(true));
    assert_eq!(log, "goodbyegoodbye");
}

#[test]
fn threads_that_the_body_started_are_joined_before_the_scope_returns() {
    let (done, (release, released)) = (AtomicBool::new(false), std::sync::mpsc::channel::<()>());
    let body = |mut y: stackful::Yielder<()>| {
        std::thread::scope(|threads| {
            let (done, _release) = (&done, release);
            threads.spawn(move || done.store(released.recv().is_err(), Ordering::Relaxed));
            y.emit(());
        });
    };
    stackful::scoped(body, |items| items.next());
    assert!(done.into_inner());
}

#[test]
fn wait_passes_through_scoped_generators() {
    let mut future = stackful::awaitable(|| {
        let numbers = [1, 2];
        stackful::scoped(
            |mut y| numbers.iter().for_each(|n| y.emit((pause().wait(), n).1)),
            |inner| {
                stackful::scoped(
                    |mut y| inner.for_each(|n| y.emit(n * 10)),
                    |outer| outer.sum(),
                )
            },
        )
    });
    let polls = [(); 3].map(|()| poll(&mut future));
    assert_eq!(polls, [Poll::Pending, Poll::Pending, Poll::Ready(30)]);
}

#[test]
fn cancelling_a_chain_ends_the_borrower_before_the_lender() {
    struct Lender(String, Trace);

    impl Drop for Lender {
        fn drop(&mut self) {
            self.1.push(&self.0);
        }
    }

    let trace = Trace::default();
    let mut lender = Lender(String::new(), trace.clone());
    drop(suspended(stackful::awaitable(move || {
        let body = |mut y: stackful::Yielder<()>| {
            let _farewell = Farewell(&mut lender.0);
            never().wait();
            y.emit(());
        };
        stackful::scoped(body, |items| items.next());
        drop(lender);
    })));
    assert_eq!(trace.take(), ["goodbye"]);
}

#[test]
fn a_scoped_generator_may_be_leaked_along_with_what_it_borrows() {
    let mut rounds = Fiber::start(|| {
        let stubborn = |_: stackful::Yielder<()>| while never().try_wait().is_err() {};
        let _ = stackful::try_suspend();
        stackful::scoped(stubborn, |items| items.next());
    });
    assert_eq!(rounds.status(), Status::Suspended);
    rounds = Fiber::start(|| ());
    assert_eq!(rounds.status(), Status::Finished);
    assert_eq!(stackful::try_current(), None);
}

#[test]
fn a_scoped_generator_that_cannot_be_ended_aborts() {
    assert_aborts("a scoped fiber could not be ended", || {
        stackful::scoped(
            |mut y| stackful::without_unwinding(|| y.emit(())),
            |items| items.next(),
        );
    });
}
