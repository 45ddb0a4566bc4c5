//! The types in the combinators of `futures`.

use std::pin::pin;

use futures::future::FusedFuture;
use futures::{SinkExt, StreamExt, select, stream};
use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready_err, assert_ready_ok};
use twoply::block_on;
use twoply::sync::{Notify, channel, oneshot, unbounded};

use crate::common::assert_panics;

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

#[test]
fn a_stream_is_forwarded_into_a_channel_and_ends_it() {
    let (bounded, unbounded) = (channel(1), unbounded());
    for (mut sink, receiver) in [
        (bounded.0.into_sink(), bounded.1),
        (unbounded.0.into_sink(), unbounded.1),
    ] {
        let forward = stream::iter(0..300).map(Ok).forward(&mut sink);
        let (sent, received) =
            block_on(async { futures::join!(forward, receiver.collect::<Vec<_>>()) });
        sent.unwrap();
        assert!(received.into_iter().eq(0..300));
        assert!(sink.is_closed());
    }
}

#[test]
fn a_sink_that_gives_up_passes_its_room_on() {
    let (sender, mut receiver) = channel(1);
    sender.try_send(0).unwrap();
    let mut sinks = [(); 3].map(|()| spawn(sender.clone().into_sink()));
    for sink in &mut sinks {
        assert_pending!(sink.enter(|cx, mut sink| sink.poll_reserve(cx)));
    }
    let [dropped, mut aborted, mut last] = sinks;
    receiver.try_recv().unwrap();
    drop(dropped);
    assert_ready_ok!(aborted.enter(|cx, mut sink| sink.poll_reserve(cx)));
    assert!(!last.is_woken());
    assert!(aborted.abort_send() && !aborted.abort_send());
    assert_panics("`poll_reserve`", || aborted.send_item(1));
    assert_ready_ok!(last.enter(|cx, mut sink| sink.poll_reserve(cx)));

    drop(receiver);
    last.send_item(2).unwrap();
    assert_ready_err!(aborted.enter(|cx, mut sink| sink.poll_reserve(cx)));
    assert_eq!(aborted.send_item(3).unwrap_err().into_inner(), Some(3));
}

#[test]
fn importing_sink_ext_does_not_turn_an_unbounded_send_into_a_future() {
    let (mut sender, mut receiver) = unbounded();
    let borrowed = &mut sender;
    let _ = borrowed.send(1);
    block_on(sender.into_sink().send(2)).unwrap();
    assert_eq!([receiver.try_recv(), receiver.try_recv()], [Ok(1), Ok(2)]);
}
