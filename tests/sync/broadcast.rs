//! `broadcast`, with values whose clones and destructors misbehave.

use std::cell::Cell;
use std::rc::Rc;

use tokio_test::assert_pending;
use tokio_test::task::spawn;
use twoply::sync::broadcast::error::TryRecvError;
use twoply::sync::broadcast::{Sender, channel};

use crate::common::{Counter, OnDrop, assert_panics, on_drop};

/// A number that runs an action when it is first cloned.
struct Number(u8, Cell<Option<OnDrop>>);

impl Number {
    fn plain(number: u8) -> Self {
        Self(number, Cell::new(None))
    }

    fn on_clone(number: u8, action: impl FnOnce() + 'static) -> Self {
        Self(number, Cell::new(Some(on_drop(action))))
    }
}

impl Clone for Number {
    fn clone(&self) -> Self {
        drop(self.1.take());
        Self::plain(self.0)
    }
}

#[test]
fn a_clone_may_send_over_the_value_that_is_being_cloned() {
    let (sender, mut receiver) = channel(1);
    let (inner, other) = (sender.clone(), sender.subscribe());
    let first = Number::on_clone(1, move || _ = inner.send(Number::plain(2)).unwrap());
    sender.send(first).unwrap();
    assert_eq!(receiver.try_recv().unwrap().0, 1);
    drop(other);
    assert_eq!(sender.len(), 1);
    assert_eq!(receiver.try_recv().unwrap().0, 2);
    assert!(sender.is_empty());
}

#[test]
fn a_clone_may_read_the_same_value_through_another_receiver() {
    let (sender, mut receiver) = channel::<Number>(1);
    let mut other = receiver.resubscribe();
    let value = Number::on_clone(1, move || assert_eq!(other.try_recv().unwrap().0, 1));
    sender.send(value).unwrap();
    assert_eq!(receiver.try_recv().unwrap().0, 1);
    assert!(sender.is_empty());
}

#[test]
fn a_value_whose_clone_panics_is_skipped() {
    let (sender, mut receiver) = channel(2);
    let other = sender.subscribe();
    sender
        .send(Number::on_clone(1, || panic!("on purpose")))
        .unwrap();
    sender.send(Number::plain(2)).unwrap();
    assert_panics("on purpose", || receiver.try_recv());
    drop(other);
    assert_eq!((sender.len(), receiver.try_recv().unwrap().0), (1, 2));
}

#[test]
fn the_last_reader_gets_the_value_itself() {
    let (sender, mut first) = channel(1);
    let (mut last, value) = (sender.subscribe(), vec![1]);
    let address = value.as_ptr();
    sender.send(value).unwrap();
    let [copy, original] = [first.try_recv().unwrap(), last.try_recv().unwrap()];
    assert!(copy.as_ptr() != address && original.as_ptr() == address);
}

#[test]
fn the_last_receiver_drops_every_value_though_destructors_panic() {
    let (sender, receiver) = channel(4);
    let drops = Counter::default();
    for _ in 0..3 {
        let value = Rc::new((on_drop(|| panic!("on purpose")), drops.guard()));
        sender.send(value).unwrap();
    }
    let mut closed = spawn(sender.closed());
    assert_pending!(closed.poll());
    assert_panics("on purpose", || drop(receiver));
    assert_eq!((drops.get(), sender.len(), closed.is_woken()), (3, 0, true));
}

#[test]
fn a_destructor_may_overfill_the_channel_while_a_receiver_is_dropped() {
    let (sender, first) = channel(2);
    let (inner, late) = (sender.clone(), Rc::new(Cell::new(None)));
    let slot = late.clone();
    let refill = on_drop(move || {
        slot.set(Some(inner.subscribe()));
        (0..3).for_each(|_| _ = inner.send(None).unwrap());
    });
    sender.send(Some(Rc::new(refill))).unwrap();
    sender.send(None).unwrap();
    drop(first);
    let mut late = late.take().unwrap();
    assert_eq!(late.try_recv().unwrap_err(), TryRecvError::Lagged(1));
    assert!(late.try_recv().is_ok() && late.try_recv().is_ok() && sender.is_empty());
}

#[test]
fn a_receive_that_is_cancelled_after_its_wake_loses_nothing() {
    let (sender, mut receiver) = channel(1);
    let mut receive = spawn(receiver.recv());
    assert_pending!(receive.poll());
    sender.send(1).unwrap();
    drop(receive);
    assert_eq!(receiver.try_recv(), Ok(1));
}

#[test]
fn a_vast_capacity_costs_nothing_and_an_impossible_one_is_refused() {
    let (sender, mut receiver) = channel(usize::MAX / 2);
    sender.send(1).unwrap();
    assert_eq!(receiver.try_recv(), Ok(1));
    assert_panics("ask for 1", || Sender::<u8>::new(0));
    assert_panics("ask for 1", || Sender::<u8>::new(usize::MAX / 2 + 1));
}
