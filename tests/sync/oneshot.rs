use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready, assert_ready_eq, assert_ready_err};
use twoply::sync::oneshot::{self, TryRecvError};

use crate::common::Counter;

#[test]
fn a_send_wakes_the_receiver() {
    let (sender, receiver) = twoply::sync::oneshot();
    let mut receiver = spawn(receiver);
    assert_pending!(receiver.poll());
    sender.send(1).unwrap();
    assert!(receiver.is_woken());
    assert_ready_eq!(receiver.poll(), Ok(1));
}

#[test]
fn a_dropped_sender_fails_the_receiver() {
    let (sender, receiver) = oneshot::channel::<()>();
    let mut receiver = spawn(receiver);
    assert_pending!(receiver.poll());
    drop(sender);
    assert!(receiver.is_woken());
    assert_ready_err!(receiver.poll());
}

#[test]
fn a_closed_receiver_wakes_the_sender_and_refuses_the_value() {
    let (mut sender, mut receiver) = oneshot::channel();
    let mut closed = spawn(sender.closed());
    assert_pending!(closed.poll());
    receiver.close();
    assert!(closed.is_woken());
    assert_ready!(closed.poll());
    drop(closed);
    assert_eq!(sender.send(1), Err(1));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Closed));
}

#[test]
fn the_value_outlasts_a_cancelled_wait_and_a_close() {
    let (sender, mut receiver) = oneshot::channel();
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    let mut wait = spawn(&mut receiver);
    assert_pending!(wait.poll());
    sender.send(1).unwrap();
    drop(wait);
    receiver.close();
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Closed));
}

#[test]
fn an_unread_value_is_dropped_with_the_receiver() {
    let drops = Counter::default();
    let (sender, receiver) = oneshot::channel();
    sender.send(drops.guard()).unwrap();
    assert_eq!(drops.get(), 0);
    drop(receiver);
    assert_eq!(drops.get(), 1);
}
