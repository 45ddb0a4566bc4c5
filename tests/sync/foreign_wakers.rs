//! Wakers that use the lock or channel that is waking them, or panic.

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready_ok};
use twoply::sync::{
    CancellationToken, Mutex, Notify, RwLock, Semaphore, broadcast, channel, watch,
};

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
    let late = Rc::new(RefCell::new(None));
    let (inner, slot) = (notify.clone(), late.clone());
    on_wake(&mut first, move || {
        on_wake(slot.borrow_mut().insert(inner.notified_owned()), || ());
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

struct Panics;

impl Wake for Panics {
    fn wake(self: Arc<Self>) {
        panic!("on purpose");
    }
}

fn panic_on_wake<F: Future + Unpin>(mut future: F) -> F {
    let waker = Waker::from(Arc::new(Panics));
    assert!(
        Pin::new(&mut future)
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    future
}

#[test]
fn a_whole_tree_is_woken_though_several_wakers_panic() {
    let root = CancellationToken::new();
    let children = [root.child_token(), root.child_token()];
    let _panicking =
        [&root, &root, &children[0], &children[1]].map(|token| panic_on_wake(token.cancelled()));
    let mut last = spawn(children[1].cancelled());
    assert_pending!(last.poll());
    assert_panics("on purpose", || root.cancel());
    assert!(last.is_woken());
}

#[test]
fn a_waker_finds_the_whole_tree_cancelled_and_may_change_it() {
    let root = CancellationToken::new();
    let leaf = root.child_token().child_token();
    let (mut cancelled, inner) = (root.cancelled(), root.clone());
    on_wake(&mut cancelled, move || {
        assert!(leaf.is_cancelled() && leaf.child_token().is_cancelled());
        inner.cancel();
    });
    root.cancel();
    assert!(ON_WAKE.with_borrow(Option::is_none));
}

#[test]
fn a_waker_that_panics_in_a_downgrade_leaves_the_count_of_readers_right() {
    let lock = RwLock::with_max_readers((), 2);
    let writing = lock.try_write().unwrap();
    let reader = panic_on_wake(lock.read());
    assert_panics("on purpose", || writing.downgrade());
    assert!(lock.try_write().is_err());
    drop(reader);
    let _writing = lock.try_write().unwrap();
    assert!(lock.try_read().is_err());
}

#[test]
fn a_waker_may_use_the_watch_or_broadcast_channel_that_woke_it() {
    let (sender, mut receiver) = watch::channel(0);
    let (mut changed, inner) = (receiver.changed(), sender.clone());
    on_wake(&mut changed, move || inner.send_modify(|value| *value *= 2));
    sender.send(1).unwrap();
    assert_eq!(*sender.borrow(), 2);

    let (sender, mut receiver) = broadcast::channel(2);
    let (mut receive, inner) = (receiver.recv(), sender.clone());
    on_wake(&mut receive, move || _ = inner.send(2).unwrap());
    sender.send(1).unwrap();
    drop(receive);
    assert_eq!([receiver.try_recv(), receiver.try_recv()], [Ok(1), Ok(2)]);
}

#[test]
fn a_dropped_receiver_finishes_closing_though_a_waker_panics() {
    let (sender, receiver) = channel(1);
    let drops = Counter::default();
    sender.try_send(drops.guard()).unwrap();
    let _panicking = panic_on_wake(sender.reserve());
    let mut closed = spawn(sender.closed());
    assert_pending!(closed.poll());
    assert_panics("on purpose", || drop(receiver));
    assert_eq!((closed.is_woken(), drops.get()), (true, 1));
}

#[test]
fn a_oneshot_sender_lets_go_of_its_waker_though_the_receivers_panics() {
    let (mut sender, receiver) = twoply::sync::oneshot();
    let _receiver = panic_on_wake(receiver);
    let own = Arc::new(Panics);
    let poll = sender.poll_closed(&mut Context::from_waker(&own.clone().into()));
    assert!(poll.is_pending());
    assert_panics("on purpose", || sender.send(()));
    assert_eq!(Arc::strong_count(&own), 1);
}

#[test]
fn a_waker_may_drop_a_waiter_that_is_still_to_be_woken_and_add_another() {
    let sender = Rc::new(watch::Sender::new(()));
    let waiter = |sender: &watch::Sender<()>| {
        let mut receiver = sender.subscribe();
        let mut waiter = spawn(async move { receiver.changed().await });
        assert_pending!(waiter.poll());
        waiter
    };
    let (mut receiver, slot) = (sender.subscribe(), Rc::new(RefCell::new(None)));
    let (mut first, inner) = (receiver.changed(), (sender.clone(), slot.clone()));
    on_wake(&mut first, move || {
        drop(inner.1.take());
        inner.1.replace(Some(waiter(&inner.0)));
    });
    slot.replace(Some(waiter(&sender)));
    let last = waiter(&sender);
    sender.send(()).unwrap();
    let late = slot.take().unwrap();
    assert!(last.is_woken() && !late.is_woken());
    drop((first, last));
    sender.send(()).unwrap();
    assert!(late.is_woken());
}
