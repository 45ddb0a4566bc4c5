//! Fibers that lend references. Each test reads what is lent, so that a checker sees a stale one.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::rc::Rc;

use futures::channel::oneshot;
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::stackful::{self, Builder, Lender, Lending};
use twoply::{Awaitable, Cancelled, Status};

use crate::common::{Counter, assert_panics};

/// Each item is freed as soon as its turn is over.
fn numerals() -> Lending<str> {
    stackful::lending(|mut y: Lender<str>| (0..3).for_each(|n| y.lend(&n.to_string())))
}

#[test]
fn it_is_lazy_and_fused() {
    let mut items = numerals();
    assert_eq!(items.status(), Status::Ready);
    for expected in ["0", "1", "2"] {
        assert_eq!(items.next(), Some(expected));
        assert_eq!(items.status(), Status::Suspended);
    }
    for _ in 0..2 {
        assert_eq!(items.next(), None);
        assert_eq!(items.status(), Status::Finished);
    }
}

#[test]
fn an_item_is_the_bodys_own_variable() {
    let mut items = stackful::lending(|mut y| {
        let total = Cell::new(1);
        y.lend(&total);
        total.set(total.get() * 2);
        y.lend(&total);
    });
    items.next().unwrap().set(21);
    assert_eq!(items.next().unwrap().get(), 42);
}

#[test]
fn an_item_may_be_a_trait_object_or_have_no_size() {
    let mut shown = stackful::lending(|mut y: Lender<dyn Display>| {
        y.lend(&1.5);
        y.lend(&String::from("ply"));
    });
    assert_eq!(shown.next().unwrap().to_string(), "1.5");
    assert_eq!(shown.next().unwrap().to_string(), "ply");

    let mut empty = stackful::lending(|mut y: Lender<[u64]>| y.lend(&[]));
    assert_eq!(empty.next(), Some(&[][..]));
    assert_eq!(empty.next(), None);
}

#[test]
fn an_item_lasts_while_other_fibers_come_and_go() {
    let mut outer = stackful::lending(|mut y: Lender<str>| {
        let mut inner = numerals();
        while let Some(item) = inner.next() {
            y.lend(item);
        }
    });
    let item = outer.next().unwrap();
    for _ in 0..10 {
        assert_eq!(numerals().next(), Some("0"));
    }
    assert_eq!(item, "0");
    let mut moved = Box::new(outer);
    assert_eq!(moved.next(), Some("1"));
}

#[test]
fn dropping_it_unwinds_from_lend_or_fails_try_lend() {
    let drops = Counter::default();
    let guard = drops.guard();
    let mut unwound = stackful::lending(move |mut y| {
        y.lend(&guard);
        unreachable!();
    });
    assert!(unwound.next().is_some());
    drop(unwound);
    assert_eq!(drops.get(), 1);

    let outcome = Rc::new(Cell::new(Ok(())));
    let seen = outcome.clone();
    stackful::lending(move |mut y| seen.set(y.try_lend(&1))).next();
    assert_eq!(outcome.get(), Err(Cancelled));
}

#[test]
fn a_panic_reaches_the_consumer_and_ends_the_generator() {
    let mut items = stackful::lending(|mut y: Lender<str>| {
        y.lend(&String::from("first"));
        panic!("no second");
    });
    assert_eq!(items.next(), Some("first"));
    assert_panics("no second", || items.next().is_some());
    assert_eq!(items.next(), None);
}

#[test]
fn a_lender_works_only_in_its_own_body() {
    let kept = Rc::new(RefCell::new(None));
    let keep = kept.clone();
    stackful::lending(move |y: Lender<str>| *keep.borrow_mut() = Some(y)).next();
    let mut other = stackful::lending(move |_: Lender<str>| kept.take().unwrap().lend("stray"));
    assert_panics("outside its own generator", || other.next().is_some());
}

#[test]
fn a_wait_in_the_body_suspends_the_consumers_fiber() {
    let (sender, receiver) = oneshot::channel::<String>();
    let mut words = stackful::lending(|mut y: Lender<str>| y.lend(&receiver.wait().unwrap()));
    let mut length = task::spawn(stackful::awaitable(move || words.next().map(str::len)));
    assert_pending!(length.poll());
    sender.send("four".into()).unwrap();
    assert_ready_eq!(length.poll(), Some(4));
}

#[test]
fn an_error_is_the_last_item() {
    let mut items = stackful::try_lending(|mut y: Lender<str>| {
        y.lend(&String::from("first"));
        Err(7)
    });
    assert_eq!(items.next(), Some(Ok("first")));
    assert_eq!(items.next(), Some(Err(7)));
    assert_eq!(items.next(), None);
    assert_eq!(
        stackful::try_lending(|_: Lender<u8>| Ok::<_, u8>(())).next(),
        None
    );
}

#[test]
fn a_scoped_body_borrows_and_is_ended_with_its_scope() {
    let (text, drops) = (String::from("one two"), Counter::default());
    let first = stackful::scoped_lending(
        |mut y| {
            let _guard = drops.guard();
            text.split(' ')
                .for_each(|word| y.lend(&(word, word.to_uppercase())));
        },
        |words| words.next().cloned(),
    );
    assert_eq!((first, drops.get()), (Some(("one", "ONE".into())), 1));
}

#[test]
fn a_scoped_bodys_error_may_borrow_too() {
    let text = String::from("ply");
    stackful::scoped_try_lending(
        |mut y: Lender<str>| {
            y.lend(&text.repeat(2));
            Err(&text[..1])
        },
        |items| {
            assert_eq!(items.next(), Some(Ok("plyply")));
            assert_eq!(items.next(), Some(Err("p")));
            assert_eq!(items.next(), None);
        },
    );
}

#[test]
fn a_builders_settings_reach_the_fiber() {
    let body = |mut y: Lender<str>| y.lend(stackful::current().name().unwrap());
    let named = || Builder::new().name("lender");
    assert_eq!(named().lending(body).unwrap().next(), Some("lender"));
    let in_scope = named().scoped_lending(body, |items| items.next() == Some("lender"));
    assert!(in_scope.unwrap());
    assert!(named().stack_size(usize::MAX).lending(body).is_err());
}
