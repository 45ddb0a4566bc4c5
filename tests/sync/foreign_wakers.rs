//! Wakers that use the lock or channel that is waking them, or panic.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready_ok};
use twoply::sync::{Mutex, Notify, Semaphore, channel};

use crate::common::{Counter, assert_panics};

thread_local!(static ON_WAKE: RefCell<Option<Box<dyn FnOnce()>>> = RefCell::default());

struct RunsAction;

impl Wake for RunsAction {
    fn wake(self: Arc<Self>) {
        ON_WAKE.take().expect("woken twice")();
    }
}

/// Leaves `future` pending with a waker that runs `action`.
fn on_wake(future: &mut (impl Future + Unpin), action: impl FnOnce() + 'static) {
    ON_WAKE.set(Some(Box::new(action)));
    let waker = Waker::from(Arc::new(RunsAction));
    let poll = Pin::new(future).poll(&mut Context::from_waker(&waker));
    assert!(poll.is_pending());
}

#[test]
fn a_waker_cannot_take_permits_that_others_are_waiting_for() {
    let semaphore = Rc::new(Semaphore::new(0));
    let mut first = semaphore.acquire();
    let inner = semaphore.clone();
    on_wake(&mut first, move || assert!(inner.try_acquire().is_err()));
    let mut second = spawn(semaphore.acquire());
    assert_pending!(second.poll());
    semaphore.add_permits(2);
    assert_eq!(assert_ready_ok!(second.poll()).num_permits(), 1);
}

#[test]
fn a_waker_that_panics_does_not_strand_the_waiters_behind_it() {
    let notify = Notify::new();
    let mut first = notify.notified();
    on_wake(&mut first, || panic!("on purpose"));
    let mut second = spawn(notify.notified());
    assert_pending!(second.poll());
    assert_panics("on purpose", || notify.notify_waiters());
    assert!(second.is_woken());
}

#[test]
fn a_waiter_that_joins_during_a_broadcast_waits_for_the_next() {
    let notify = Rc::new(Notify::new());
    let mut first = notify.notified();
    let inner = notify.clone();
    on_wake(&mut first, move || {
        let mut late = inner.notified();
        on_wake(&mut late, || ());
        std::mem::forget(late);
    });
    notify.notify_waiters();
    assert!(ON_WAKE.with_borrow(Option::is_some));
    notify.notify_waiters();
    assert!(ON_WAKE.with_borrow(Option::is_none));
}

#[test]
fn a_waker_may_take_the_lock_it_was_woken_for() {
    let mutex = Rc::new(Mutex::new(()));
    let guard = mutex.try_lock().unwrap();
    let waiter = mutex.clone();
    let lock = Rc::new(RefCell::new(Box::pin(
        async move { drop(waiter.lock().await) },
    )));
    let (inner, locked) = (lock.clone(), Counter::default());
    let count = locked.clone();
    on_wake(&mut *lock.borrow_mut(), move || {
        assert!(spawn(&mut *inner.borrow_mut()).poll().is_ready());
        count.add();
    });
    drop(guard);
    assert_eq!(locked.get(), 1);
}

#[test]
fn a_waker_may_send_on_the_channel_that_woke_it() {
    let (sender, mut receiver) = channel(2);
    let inner = sender.clone();
    on_wake(&mut receiver.recv(), move || inner.try_send(2).unwrap());
    sender.try_send(1).unwrap();
    assert_eq!([receiver.try_recv(), receiver.try_recv()], [Ok(1), Ok(2)]);
}
