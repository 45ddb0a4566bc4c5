use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::pin::{Pin, pin};
use std::rc::Rc;

use twoply::{Generator, LocalBoxGenerator, Status, Step};

use super::backend::{self, Yielder};
use crate::common::{Counter, Trace, assert_panics, on_drop};

fn count_to(last: u32) -> impl Generator<Yield = u32, Return = ()> {
    backend::generator(body!(|mut y| {
        for n in 1..=last {
            emit!(y, n);
        }
    }))
}

#[test]
fn a_for_loop_takes_the_items_in_order() {
    let mut seen = Vec::new();
    for word in backend::generator(body!(|mut y| {
        emit!(y, String::from("two"));
        emit!(y, String::from("ply"));
    })) {
        seen.push(word);
    }
    assert_eq!(seen, ["two", "ply"]);
}

#[test]
fn the_body_runs_only_as_far_as_it_is_asked_to() {
    let trace = Trace::default();
    let inner = trace.clone();
    let mut items = pin!(backend::generator(body!(|mut y| {
        inner.push("start");
        emit!(y, 1);
        inner.push("end");
    })));
    assert!(trace.take().is_empty());
    assert_eq!(items.next(), Some(1));
    assert_eq!(trace.take(), ["start"]);
    assert_eq!(items.next(), None);
    assert_eq!(trace.take(), ["end"]);
}

#[test]
fn the_status_follows_the_body() {
    let mut items = pin!(count_to(1));
    assert_eq!(items.status(), Status::Ready);
    assert_eq!(items.as_mut().resume(()), Step::Yielded(1));
    assert_eq!(items.status(), Status::Suspended);
    assert_eq!(items.as_mut().resume(()), Step::Complete(()));
    assert_eq!(items.status(), Status::Finished);
}

#[test]
fn iterators_are_fused_but_resuming_after_the_end_panics() {
    let mut items = pin!(backend::generator(body!(|_y: Yielder<u8>| {})));
    assert_eq!([items.next(), items.next()], [None, None]);
    assert_eq!(items.as_mut().iter().next(), None);
    assert_panics("resumed after it finished", || items.as_mut().resume(()));
    assert_eq!(items.status(), Status::Finished);
}

#[test]
fn iter_carries_on_from_where_the_generator_is() {
    let mut items = pin!(count_to(5));
    assert_eq!(items.as_mut().resume(()), Step::Yielded(1));
    assert!(items.as_mut().iter().take(2).eq([2, 3]));
    assert!(items.iter().eq([4, 5]));
}

#[test]
fn pointers_to_a_generator_are_generators() {
    fn next(generator: impl Generator<Yield = u32, Return = ()>) -> Step<u32, ()> {
        pin!(generator).resume(())
    }
    let mut boxed: LocalBoxGenerator<'_, u32> = count_to(5).boxed_local();
    assert_eq!(boxed.next(), Some(1));
    assert_eq!(next(&mut boxed), Step::Yielded(2));
    assert_eq!(next(boxed.as_mut()), Step::Yielded(3));
    assert_eq!(format!("{boxed:?}"), "Generator(Suspended)");
    let mut object: Pin<&mut dyn Generator<Yield = u32, Return = ()>> = boxed.as_mut();
    assert_eq!(object.next(), Some(4));
    assert_eq!(next(Box::new(boxed)), Step::Yielded(5));
}

#[test]
fn a_panic_reaches_the_resumer_whole_and_ends_the_generator() {
    let drops = Counter::default();
    let local = drops.guard();
    let mut items = pin!(backend::generator(body!(|mut y| {
        let _local = local;
        emit!(y, 1);
        panic_any(42u8);
    })));
    assert_eq!(items.next(), Some(1));
    let payload = catch_unwind(AssertUnwindSafe(|| items.next())).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&42u8));
    assert_eq!((items.status(), drops.get()), (Status::Finished, 1));
    assert_eq!(items.next(), None);
}

#[test]
fn dropping_before_the_start_drops_the_captures_and_runs_nothing() {
    let (drops, runs) = (Counter::default(), Counter::default());
    let (captured, ran) = (drops.guard(), runs.clone());
    drop(backend::generator(body!(|mut y| {
        ran.add();
        emit!(y, captured);
    })));
    assert_eq!((drops.get(), runs.get()), (1, 0));
}

#[test]
fn dropping_while_suspended_drops_the_variables_in_reverse_and_runs_no_more() {
    let trace = Trace::default();
    let inner = trace.clone();
    let items = backend::generator(body!(|mut y| {
        let named = |name| {
            let inner = inner.clone();
            on_drop(move || inner.push(name))
        };
        let _first = named("first");
        let _second = named("second");
        emit!(y, ());
        inner.push("carried on");
    }));
    assert_eq!(items.into_iter().next(), Some(()));
    assert_eq!(trace.take(), ["second", "first"]);
}

#[test]
fn captures_are_dropped_when_the_body_ends_not_when_the_generator_is() {
    let drops = Counter::default();
    let captured = drops.guard();
    let mut items = pin!(backend::generator(body!(|_y: Yielder<u8>| {
        let _borrowed = &captured;
    })));
    assert_eq!((items.next(), drops.get()), (None, 1));
}

#[test]
fn it_may_be_dropped_by_an_owner_that_is_panicking() {
    let drops = Counter::default();
    let local = drops.guard();
    assert_panics("the owner", || {
        let mut items = pin!(backend::generator(body!(|mut y| {
            let _local = local;
            emit!(y, ());
        })));
        items.next();
        panic!("the owner");
    });
    assert_eq!(drops.get(), 1);
}

#[test]
fn large_and_overaligned_items_arrive_intact() {
    #[derive(Debug, PartialEq)]
    #[repr(align(256))]
    struct Page([u8; 4096]);
    let pages = backend::generator(body!(|mut y| {
        for fill in 0..3 {
            emit!(y, Page([fill; 4096]));
        }
    }));
    assert!(pin!(pages).eq((0..3).map(|fill| Page([fill; 4096]))));
}

#[test]
fn generators_nest_and_interleave() {
    let sums = backend::generator(body!(|mut y| {
        let (short, long) = (pin!(count_to(3)), pin!(count_to(9)));
        for (a, b) in short.iter().zip(long.iter().skip(5)) {
            emit!(y, a + b);
        }
    }));
    assert!(pin!(sums).eq([7, 9, 11]));
}

#[test]
fn a_yielder_panics_in_a_generator_of_another_type() {
    let table = Rc::new(Cell::new(None::<Yielder<usize>>));
    let shared = table.clone();
    let mut owner = pin!(backend::generator(body!(|y| shared.set(Some(y)))));
    assert_eq!(owner.next(), None);
    let mut thief = pin!(backend::generator(body!(|_y: Yielder<String>| {
        let mut stolen = table.take().unwrap();
        emit!(stolen, 1);
    })));
    assert_panics("yielder", || thief.next());
}

#[test]
fn an_outer_yielder_panics_in_a_nested_generator() {
    let mut outer = pin!(backend::generator(body!(|mut outer| {
        let inner = backend::generator(body!(|_y: Yielder<String>| emit!(outer, 1usize)));
        pin!(inner).next();
    })));
    assert_panics("yielder", || outer.next());
}
