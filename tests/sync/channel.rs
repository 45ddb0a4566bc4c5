use futures::StreamExt;
use futures::stream::FusedStream;
use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready, assert_ready_eq};
use twoply::sync::{SendError, Sender, TryRecvError, TrySendError, channel, unbounded};

use crate::common::{Counter, assert_panics};

#[test]
fn a_send_wakes_the_receiver_and_the_last_sender_ends_the_channel() {
    let (sender, receiver) = channel(2);
    let other = sender.clone();
    let mut receiver = spawn(receiver);
    assert_pending!(receiver.poll_next());
    sender.try_send(1).unwrap();
    assert!(receiver.is_woken());
    assert_ready_eq!(receiver.poll_next(), Some(1));
    assert_pending!(receiver.poll_next());
    drop(sender);
    assert!(!receiver.is_woken());
    assert!(!receiver.is_terminated());
    drop(other);
    assert!(receiver.is_woken());
    assert_ready_eq!(receiver.poll_next(), None);
    assert!(receiver.is_terminated());
    assert_ready_eq!(receiver.poll_next(), None);
}

#[test]
fn senders_get_room_in_turn_and_nobody_overtakes() {
    let (sender, mut receiver) = channel(1);
    sender.try_send(0).unwrap();
    let mut sends = [1, 2].map(|value| spawn(sender.send(value)));
    sends
        .iter_mut()
        .for_each(|send| assert_pending!(send.poll()));
    assert_eq!(receiver.try_recv(), Ok(0));
    assert!(sends[0].is_woken() && !sends[1].is_woken());
    assert_eq!(sender.try_send(9), Err(TrySendError::Full(9)));
    assert_pending!(sends[1].poll());
    assert_ready_eq!(sends[0].poll(), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_ready_eq!(sends[1].poll(), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(2));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
}

#[test]
fn a_receive_cancelled_after_its_wake_loses_no_message() {
    let (sender, mut receiver) = channel(1);
    let mut recv = spawn(receiver.recv());
    assert_pending!(recv.poll());
    sender.try_send(7).unwrap();
    assert!(recv.is_woken());
    drop(recv);
    assert_eq!(receiver.try_recv(), Ok(7));
}

#[test]
fn a_send_cancelled_after_its_wake_passes_the_room_on() {
    let (sender, mut receiver) = channel(1);
    sender.try_send(0).unwrap();
    let [mut first, mut second] = [1, 2].map(|value| spawn(sender.send(value)));
    assert_pending!(first.poll());
    assert_pending!(second.poll());
    assert_eq!(receiver.try_recv(), Ok(0));
    drop(first);
    assert!(second.is_woken());
    assert_ready_eq!(second.poll(), Ok(()));
    assert_eq!(receiver.try_recv(), Ok(2));
    assert_eq!(sender.capacity(), 1);
}

#[test]
fn closing_returns_waiting_values_and_keeps_sent_ones() {
    let (sender, mut receiver) = channel(1);
    sender.try_send(0).unwrap();
    let mut send = spawn(sender.send(1));
    let mut closed = spawn(sender.closed());
    assert_pending!(send.poll());
    assert_pending!(closed.poll());
    receiver.close();
    assert!(send.is_woken() && closed.is_woken() && sender.is_closed());
    assert_ready_eq!(send.poll(), Err(SendError(1)));
    assert_ready!(closed.poll());
    assert_ready!(spawn(sender.closed()).poll());
    assert_eq!(sender.try_send(2), Err(TrySendError::Closed(2)));
    assert_eq!(receiver.try_recv(), Ok(0));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn a_closed_channel_ends_only_when_its_permits_are_settled() {
    let (sender, mut receiver) = channel(2);
    let used = assert_ready!(spawn(sender.reserve()).poll()).unwrap();
    let unused = sender.try_reserve().unwrap();
    assert!(matches!(sender.try_reserve(), Err(TrySendError::Full(()))));
    receiver.close();
    let mut receiver = spawn(receiver);
    assert_pending!(receiver.poll_next());
    used.send(1);
    assert_ready_eq!(receiver.poll_next(), Some(1));
    assert_pending!(receiver.poll_next());
    drop(unused);
    assert!(receiver.is_woken());
    assert_ready_eq!(receiver.poll_next(), None);
}

#[test]
fn an_owned_permit_gives_its_sender_back() {
    let (sender, mut receiver) = channel(1);
    let permit = assert_ready!(spawn(sender.reserve_owned()).poll()).unwrap();
    assert_eq!(receiver.capacity(), 0);
    let sender = permit.release().try_reserve_owned().unwrap().send(5);
    assert!(matches!(
        sender.try_reserve_owned(),
        Err(TrySendError::Full(_))
    ));
    assert_eq!(receiver.try_recv(), Ok(5));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn dropping_the_receiver_drops_values_even_if_they_hold_senders() {
    struct Message {
        _sender: Sender<Message>,
        _guard: crate::common::OnDrop,
    }
    let drops = Counter::default();
    let (sender, receiver) = channel(2);
    let message = || Message {
        _sender: sender.clone(),
        _guard: drops.guard(),
    };
    sender.try_send(message()).unwrap();
    let permit = sender.try_reserve().unwrap();
    drop(receiver);
    assert_eq!(drops.get(), 1);
    permit.send(message());
    assert_eq!(drops.get(), 2);
}

#[test]
fn many_values_are_received_at_once_and_free_their_room() {
    let (sender, mut receiver) = channel(3);
    let mut buffer = vec![9];
    assert_ready_eq!(spawn(receiver.recv_many(&mut buffer, 0)).poll(), 0);
    assert_pending!(spawn(receiver.recv_many(&mut buffer, 2)).poll());
    (0..3).for_each(|value| sender.try_send(value).unwrap());
    assert_ready_eq!(spawn(receiver.recv_many(&mut buffer, 2)).poll(), 2);
    assert_eq!((sender.capacity(), sender.max_capacity()), (2, 3));
    drop(sender);
    assert_ready_eq!(spawn(receiver.recv_many(&mut buffer, 2)).poll(), 1);
    assert_ready_eq!(spawn(receiver.recv_many(&mut buffer, 2)).poll(), 0);
    assert_eq!(buffer, [9, 0, 1, 2]);
}

#[test]
fn a_weak_sender_does_not_keep_the_channel_open() {
    let (sender, mut receiver) = channel::<()>(1);
    let weak = sender.downgrade();
    assert!(weak.upgrade().unwrap().same_channel(&sender));
    drop(sender);
    assert!(weak.upgrade().is_none());
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn an_unbounded_channel_takes_a_burst_and_keeps_its_order() {
    let (sender, receiver) = unbounded();
    (0..200_000_u64).for_each(|value| sender.send(value).unwrap());
    drop(sender);
    let received: Vec<_> = futures::executor::block_on(receiver.collect());
    assert!(received.into_iter().eq(0..200_000));

    let (sender, receiver) = unbounded();
    drop(receiver);
    assert_eq!(sender.send(1), Err(SendError(1)));
}

#[test]
fn a_capacity_of_zero_is_refused() {
    assert_panics("ask for 1 or more", || channel::<()>(0));
}

#[test]
fn a_weak_unbounded_sender_is_counted_and_does_not_keep_the_channel_open() {
    let (sender, mut receiver) = unbounded();
    let weak = sender.downgrade();
    let _other = weak.clone();
    weak.upgrade().unwrap().send(1).unwrap();
    assert_eq!((sender.strong_count(), sender.weak_count()), (1, 2));
    drop(sender);
    assert!(weak.upgrade().is_none());
    assert_eq!((weak.strong_count(), weak.weak_count()), (0, 2));
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn a_closed_channel_ends_when_a_batch_of_permits_is_used_up() {
    let (sender, mut receiver) = channel(2);
    let mut batch = sender.try_reserve_many(2).unwrap();
    receiver.close();
    batch.next().unwrap().send(1);
    assert_eq!(receiver.try_recv(), Ok(1));
    let mut end = spawn(receiver.recv());
    assert_pending!(end.poll());
    drop(batch.next());
    assert!(end.is_woken());
    assert_eq!(end.poll(), std::task::Poll::Ready(None));
}

#[test]
fn a_send_with_a_timeout_returns_the_value_that_it_could_not_send() {
    use twoply::sync::SendTimeoutError::{Closed, Timeout};

    twoply::block_on(async {
        let (sender, receiver) = channel(1);
        let limit = std::time::Duration::from_millis(1);
        assert_eq!(sender.send_timeout(1, limit).await, Ok(()));
        assert_eq!(sender.send_timeout(2, limit).await, Err(Timeout(2)));
        drop(receiver);
        assert_eq!(sender.send_timeout(3, limit).await, Err(Closed(3)));
    });
}
