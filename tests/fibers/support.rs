//! Helpers for the tests of this suite.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::common::{assert_panics, in_child, on_drop};

pub fn poll<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls `future` once, and returns it suspended.
#[track_caller]
pub fn suspended<F: Future + Unpin>(mut future: F) -> F {
    assert!(poll(&mut future).is_pending());
    future
}

/// A future that is pending once.
pub fn pause() -> impl Future<Output = ()> {
    let mut paused = false;
    std::future::poll_fn(move |context| {
        if std::mem::replace(&mut paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}

pub fn never() -> impl Future<Output = ()> {
    std::future::pending()
}

/// Runs `action` in a destructor while the thread is panicking.
pub fn while_panicking(action: impl FnOnce() + 'static) {
    assert_panics("the owner fails", || {
        let _action = on_drop(action);
        panic!("the owner fails");
    });
    assert!(!std::thread::panicking());
}

/// Asserts that `body`, in a child process, aborts with a message that contains `expected`.
#[track_caller]
pub fn assert_aborts(expected: &str, body: impl FnOnce()) {
    let output = in_child(body);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains(expected), "{stderr:?} lacks {expected:?}");
    // The test harness exits with 101 after a panic.
    assert!(!matches!(output.status.code(), Some(0 | 101)), "{output:?}");
}
