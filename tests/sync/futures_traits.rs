//! The types in the combinators of `futures`.

use std::pin::pin;

use futures::future::FusedFuture;
use futures::select;
use twoply::block_on;
use twoply::sync::{Notify, oneshot};

#[test]
fn a_select_loop_sees_each_outcome_once_with_no_fuse() {
    let (sender, mut answered) = oneshot();
    let (_, mut abandoned) = oneshot::<u8>();
    let notify = Notify::new();
    let mut notified = pin!(notify.notified());
    sender.send(1).unwrap();
    notify.notify_one();
    assert!(notified.as_mut().enable());
    let mut seen = Vec::new();
    block_on(async {
        loop {
            seen.push(select! {
                value = answered => value.unwrap(),
                value = abandoned => value.unwrap_or(2),
                () = notified => 3,
                complete => break,
            });
        }
    });
    seen.sort();
    assert_eq!(seen, [1, 2, 3]);
}

#[test]
fn a_oneshot_receiver_terminates_when_try_recv_gives_the_outcome() {
    let (sender, mut receiver) = oneshot();
    assert!(receiver.try_recv().is_err() && receiver.is_empty());
    sender.send(1).unwrap();
    assert!(!receiver.is_empty() && !FusedFuture::is_terminated(&receiver));
    assert_eq!(receiver.try_recv(), Ok(1));
    assert!(receiver.is_empty() && receiver.is_terminated());
}
