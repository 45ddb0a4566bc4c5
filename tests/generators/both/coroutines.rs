use std::pin::pin;

use twoply::{Generator, Status, Step};

use super::backend::{self, Yielder};
use crate::common::{Counter, OnDrop, assert_panics};

/// Emits running totals until it is given a zero, and returns how many numbers it had.
fn totals() -> impl Generator<u32, Yield = u32, Return = String> {
    backend::coroutine(body!(|mut y, first| {
        let (mut input, mut total, mut count) = (first, 0, 0);
        while input != 0 {
            total += input;
            count += 1;
            input = emit!(y, total);
        }
        format!("{count} numbers")
    }))
}

#[test]
fn every_input_arrives_the_first_included() {
    let mut totals = pin!(totals());
    let steps = [5, 7, 0].map(|input| totals.as_mut().resume(input));
    let result = Step::Complete(String::from("2 numbers"));
    assert_eq!(steps, [Step::Yielded(5), Step::Yielded(12), result]);
}

#[test]
fn it_may_return_without_emitting() {
    let mut totals = pin!(totals());
    assert_eq!(totals.status(), Status::Ready);
    assert_eq!(
        totals.as_mut().resume(0),
        Step::Complete("0 numbers".into())
    );
    assert_eq!(totals.status(), Status::Finished);
}

#[test]
fn next_item_takes_input_and_is_fused() {
    let mut totals = totals().boxed_local();
    let items = [1, 2, 0, 3].map(|input| totals.as_mut().next_item(input));
    assert_eq!(items, [Some(1), Some(3), None, None]);
}

#[test]
fn iter_keeps_the_result() {
    let lines = pin!(backend::coroutine(body!(|mut y, ()| {
        emit!(y, "line");
        Err::<(), _>("cut short")
    })));
    let mut lines = lines.iter();
    assert!(lines.by_ref().eq(["line"]));
    assert_eq!(lines.next(), None);
    assert_eq!(lines.into_result(), Some(Err("cut short")));
}

#[test]
fn inputs_items_and_the_result_are_each_dropped_once() {
    let drops = Counter::default();
    let mut echo = pin!(backend::coroutine(body!(|mut y, first: OnDrop| emit!(
        y, first
    ))));
    let item = echo.as_mut().resume(drops.guard());
    let result = echo.as_mut().resume(drops.guard());
    assert!(matches!(
        (&item, &result),
        (Step::Yielded(_), Step::Complete(_))
    ));
    assert_eq!(drops.get(), 0);
    drop((item, result));
    assert_eq!(drops.get(), 2);

    assert_panics("after it finished", || echo.as_mut().resume(drops.guard()));
    assert_eq!(drops.get(), 3);
}

#[test]
fn a_panic_on_the_first_input_drops_it_and_ends_the_coroutine() {
    let drops = Counter::default();
    let mut doomed = pin!(backend::coroutine(body!(|_y: Yielder<u8, _>, _first| {
        panic!("at once");
    })));
    assert_panics("at once", || doomed.as_mut().resume(drops.guard()));
    assert_eq!((doomed.status(), drops.get()), (Status::Finished, 1));
}
