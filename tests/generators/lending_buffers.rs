//! Stackless bodies that hand a buffer over and get it back.

use std::future::pending;
use std::pin::pin;

use futures::poll;
use twoply::Status;
use twoply::stackless::{self, Lender};

use crate::common::{Counter, assert_panics};

#[test]
fn one_buffer_serves_for_every_item() {
    let mut items = pin!(stackless::lending(async |mut y| {
        let mut buffer = String::with_capacity(8);
        for letter in ['a', 'b'] {
            buffer.push(letter);
            buffer = y.lend(buffer).await;
        }
    }));
    assert_eq!(items.status(), Status::Ready);
    let address = items.next().unwrap().as_ptr();
    let second = items.next().unwrap();
    assert_eq!((second.as_str(), second.as_ptr()), ("ab", address));
    for _ in 0..2 {
        assert_eq!(items.next(), None);
        assert_eq!(items.status(), Status::Finished);
    }
}

#[test]
fn dropping_it_drops_the_item_that_is_lent() {
    let drops = Counter::default();
    let mut items = Box::pin(stackless::lending(async |mut y| {
        y.lend(drops.guard()).await;
    }));
    assert!(items.as_mut().next_item().is_some());
    assert_eq!(drops.get(), 0);
    drop(items);
    assert_eq!(drops.get(), 1);
}

#[test]
fn an_item_outlasts_a_body_that_abandons_it() {
    let mut items = pin!(stackless::try_lending(async |mut y| {
        assert!(poll!(y.lend(String::from("first"))).is_pending());
        let second = y.lend(String::from("second")).await;
        assert!(poll!(y.lend(second + " again")).is_pending());
        Err(7)
    }));
    for expected in ["first", "second", "second again"] {
        assert_eq!(items.next().unwrap().unwrap(), expected);
    }
    assert_eq!(items.next(), Some(Err(7)));
    assert_eq!(items.next(), None);
}

#[test]
fn a_panic_reaches_the_consumer_and_ends_the_generator() {
    let mut items = pin!(stackless::lending(async |mut y| {
        panic!("got {} back", y.lend(1).await);
    }));
    assert_eq!(items.next(), Some(&1));
    assert_panics("got 1 back", || items.next().is_some());
    assert_eq!(items.next(), None);
}

#[test]
fn awaiting_a_pending_future_panics() {
    let mut items = pin!(stackless::lending(async |_: Lender<u8>| pending().await));
    assert_panics("future that is pending", || items.next().is_some());
}

#[test]
fn it_can_move_to_another_thread() {
    let mut items = Box::pin(stackless::lending(async |mut y| {
        let n = y.lend(1).await;
        y.lend(n + 1).await;
    }));
    assert_eq!(items.as_mut().next_item(), Some(&1));
    let rest = std::thread::spawn(move || items.as_mut().next_item().copied());
    assert_eq!(rest.join().unwrap(), Some(2));
}
