//! A yielder works on its own fiber and nowhere else, and carries values of any shape.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use twoply::stackful::{self, Fiber, Yielder};
use twoply::{Awaitable, Step};

use crate::common::{Counter, assert_panics};

const ELSEWHERE: &str = "outside its own generator";

fn escaped() -> Yielder<u8> {
    match stackful::coroutine(|y, ()| y).resume(()) {
        Step::Complete(yielder) => yielder,
        Step::Yielded(_) => unreachable!(),
    }
}

#[test]
fn an_escaped_yielder_panics() {
    assert_panics(ELSEWHERE, || escaped().emit(1));
    assert_panics(ELSEWHERE, || escaped().try_emit(1));
}

#[test]
fn an_escaped_yielder_is_refused_by_the_next_generator_at_the_same_address() {
    // Bodies and results of one size put both control blocks at one place on the pooled stack.
    let slot = Rc::new(Cell::new(None::<Yielder<u8>>));
    let lent = Rc::clone(&slot);
    assert_eq!(stackful::generator(move |y| lent.set(Some(y))).next(), None);
    let mut strings = stackful::generator(move |_: Yielder<String>| slot.take().unwrap().emit(1));
    assert_panics(ELSEWHERE, || strings.next());
}

#[test]
fn the_yielder_of_a_suspended_generator_panics() {
    let slot = Rc::new(RefCell::new(Vec::<Yielder<u8>>::new()));
    let lent = Rc::clone(&slot);
    let mut stream = stackful::stream(move |y| {
        lent.borrow_mut().push(y);
        crate::support::never().wait();
    });
    assert!(crate::support::poll(&mut futures::StreamExt::next(&mut stream)).is_pending());
    assert_panics(ELSEWHERE, || slot.borrow_mut()[0].emit(1));
}

#[test]
fn a_yielder_panics_in_a_nested_fiber_and_works_again_afterwards() {
    let numbers = stackful::generator(|mut y| {
        assert_panics(ELSEWHERE, || {
            stackful::scoped(|_: Yielder<String>| y.emit(1_u8), |inner| inner.next())
        });
        y.emit(2);
        assert_panics(ELSEWHERE, || Fiber::start(move || y.emit(3)));
    });
    assert_eq!(numbers.collect::<Vec<_>>(), [2]);
}

#[test]
fn a_yielder_does_not_cross_a_poll() {
    let numbers = stackful::generator(|mut y| {
        assert_panics("is polling", || twoply::block_on(async { y.emit(1) }));
        assert_panics("is polling", || async { y.emit(2) }.wait());
        y.emit(3);
    });
    assert_eq!(numbers.collect::<Vec<_>>(), [3]);
}

#[test]
fn a_refused_item_is_dropped_once() {
    let drops = Counter::default();
    let counter = drops.clone();
    let mut guards = stackful::generator(move |mut y| {
        assert!(y.try_emit(counter.guard()).is_err());
        assert_eq!(counter.get(), 1);
        assert!(y.try_emit(counter.guard()).is_err());
        y.emit(counter.guard());
    });
    drop(guards.next());
    drop(guards);
    assert_eq!(drops.get(), 3);
}

#[test]
fn large_and_strictly_aligned_values_arrive_intact() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(512))]
    struct Page([u8; 3000]);

    let captured = Page([1; 3000]);
    let mut pages = stackful::coroutine(move |mut y, first: Page| {
        assert_eq!(std::hint::black_box(&raw const captured).addr() % 512, 0);
        [y.emit(captured), first]
    });
    assert_eq!(pages.resume(Page([2; 3000])), Step::Yielded(captured));
    let result = [Page([3; 3000]), Page([2; 3000])];
    assert_eq!(pages.resume(Page([3; 3000])), Step::Complete(result));
}
