use std::pin::pin;

use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready};
use twoply::sync::Notify;

#[test]
fn one_notification_is_stored_and_no_more() {
    let notify = Notify::new();
    notify.notify_one();
    notify.notify_one();
    assert_ready!(spawn(notify.notified()).poll());
    assert_pending!(spawn(notify.notified()).poll());
}

#[test]
fn single_notifications_go_to_the_oldest_or_the_newest() {
    let notify = Notify::new();
    let mut waiters = [(); 3].map(|()| spawn(notify.notified()));
    waiters
        .iter_mut()
        .for_each(|waiter| assert_pending!(waiter.poll()));
    notify.notify_one();
    assert_eq!(
        waiters.each_ref().map(|waiter| waiter.is_woken()),
        [true, false, false]
    );
    notify.notify_last();
    assert_eq!(
        waiters.each_mut().map(|waiter| waiter.poll().is_ready()),
        [true, false, true]
    );
}

#[test]
fn a_waiter_cancelled_after_its_notification_passes_it_on() {
    let notify = Notify::new();
    let [mut first, mut second] = [(); 2].map(|()| spawn(notify.notified()));
    assert_pending!(first.poll());
    assert_pending!(second.poll());
    notify.notify_one();
    drop(first);
    assert!(second.is_woken());
    drop(second);
    assert_ready!(spawn(notify.notified()).poll());
}

#[test]
fn a_broadcast_reaches_unpolled_waiters_and_is_not_stored() {
    let notify = Notify::new();
    let [mut polled, mut unpolled] = [(); 2].map(|()| spawn(notify.notified()));
    assert_pending!(polled.poll());
    notify.notify_waiters();
    assert!(polled.is_woken());
    drop(polled);
    assert_ready!(unpolled.poll());
    assert_pending!(spawn(notify.notified()).poll());
}

#[test]
fn an_enabled_waiter_is_in_the_queue() {
    let notify = Notify::new();
    let mut early = pin!(notify.notified());
    assert!(!early.as_mut().enable());
    let mut late = spawn(notify.notified());
    assert_pending!(late.poll());
    notify.notify_one();
    assert!(early.as_mut().enable());
    assert_ready!(spawn(early).poll());
    assert_pending!(late.poll());
}

#[test]
fn an_owned_waiter_outlives_its_handle_and_passes_its_notification_on() {
    let notify = std::rc::Rc::new(Notify::new());
    let mut first = Box::pin(notify.clone().notified_owned());
    assert!(!first.as_mut().enable());
    let mut second = spawn(notify.clone().notified_owned());
    assert_pending!(second.poll());
    notify.notify_one();
    drop((notify, first));
    assert!(second.is_woken() && second.poll().is_ready());
}
