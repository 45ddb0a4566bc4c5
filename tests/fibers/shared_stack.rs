//! Fibers that take turns on one stack.

use std::future::ready;
use std::hint::black_box;

use twoply::stackful::{self, Fiber, Generator, SharedStack, Yielder};
use twoply::{Awaitable, Status, Step};

use crate::common::{Counter, Trace, assert_panics, on_drop};
use crate::support::poll;

fn generator<Y: 'static>(
    stack: &SharedStack,
    body: impl FnOnce(Yielder<Y>) + 'static,
) -> Generator<Y> {
    // SAFETY: no body in this file lends its stack across a suspension.
    unsafe { stack.generator(body) }
}

fn fiber(stack: &SharedStack, body: impl FnOnce() + 'static) -> Fiber {
    // SAFETY: as above.
    unsafe { stack.fiber(body) }
}

fn started(stack: &SharedStack, body: impl FnOnce() + 'static) -> Fiber {
    let mut fiber = fiber(stack, body);
    assert_eq!(fiber.resume(), Status::Suspended);
    fiber
}

/// Emits `seed` on the way down and up, checking that each frame keeps its contents.
fn descend(depth: u64, seed: u64, y: &mut Yielder<u64>) {
    let frame = [seed ^ depth; 16];
    let frame = black_box(&frame);
    y.emit(seed);
    if depth > 0 {
        descend(depth - 1, seed, y);
    }
    y.emit(seed);
    assert_eq!(*black_box(frame), [seed ^ depth; 16]);
}

#[test]
fn frames_survive_being_copied_out_at_every_depth() {
    let stack = SharedStack::new().unwrap();
    let mut walkers: Vec<_> = (0..20)
        .map(|seed| {
            (
                seed,
                0,
                generator(&stack, move |mut y| descend(seed * 3, seed, &mut y)),
            )
        })
        .collect();
    drop(stack);
    while !walkers.is_empty() {
        walkers.retain_mut(|(seed, items, walker)| {
            match walker.next() {
                Some(item) => assert_eq!(item, *seed),
                None => assert_eq!(*items, (*seed * 3 + 1) * 2),
            }
            *items += 1;
            twoply::Generator::status(walker) != Status::Finished
        });
    }
}

#[test]
fn inputs_and_results_cross_a_shared_stack() {
    let stack = SharedStack::with_size(64 * 1024).unwrap();
    // SAFETY: the body lends nothing.
    let join = || unsafe { stack.coroutine(|mut y, first: String| first + &y.emit(())) };
    let (mut left, mut right): (stackful::Coroutine<_, String, _>, _) = (join(), join());
    assert_eq!(left.resume("a".into()), Step::Yielded(()));
    assert_eq!(right.resume("b".into()), Step::Yielded(()));
    assert_eq!(left.resume("c".into()), Step::Complete("ac".to_owned()));
    assert_eq!(right.resume("d".into()), Step::Complete("bd".to_owned()));
}

#[test]
fn the_occupant_and_the_evicted_can_be_dropped_in_any_order() {
    for order in [[0, 1, 2], [2, 1, 0], [2, 0, 1], [1, 2, 0]] {
        let (stack, trace) = (SharedStack::new().unwrap(), Trace::default());
        let mut fibers = [0, 1, 2].map(|number| {
            let trace = trace.clone();
            Some(started(&stack, move || {
                let _note = on_drop(move || trace.push(number));
                stackful::suspend();
            }))
        });
        for number in order {
            fibers[number] = None;
        }
        assert_eq!(trace.take(), order.map(|number| number.to_string()));
    }
}

#[test]
fn the_stack_stays_usable_after_a_panic_an_exit_or_a_leak() {
    let stack = SharedStack::new().unwrap();
    let mut counter = generator(&stack, |mut y| (0..9).for_each(|n| y.emit(n)));
    assert_eq!(counter.next(), Some(0));
    assert_panics("it fails", || fiber(&stack, || panic!("it fails")).resume());
    assert_eq!(counter.next(), Some(1));
    assert_eq!(
        fiber(&stack, || stackful::exit()).resume(),
        Status::Finished
    );
    assert_eq!(counter.next(), Some(2));
    std::mem::forget(started(&stack, stackful::suspend));
    assert_eq!(counter.next(), Some(3));
    drop(started(&stack, || {
        stackful::without_unwinding(stackful::suspend)
    }));
    assert_eq!(counter.next(), Some(4));
    let drops = Counter::default();
    let guard = drops.guard();
    drop(fiber(&stack, move || unreachable!("{guard:?}")));
    assert_eq!((counter.next(), drops.get()), (Some(5), 1));
}

#[test]
fn resuming_a_fiber_from_another_on_the_same_stack_panics_and_harms_neither() {
    let stack = SharedStack::new().unwrap();
    let mut inner = generator(&stack, |mut y| (0..9).for_each(|n| y.emit(n)));
    assert_eq!(inner.next(), Some(0));
    let mut outer = generator(&stack, move |mut y| {
        assert_panics("same shared stack", || inner.next());
        y.emit(inner);
    });
    assert_eq!(outer.next().unwrap().next(), Some(1));
}

#[test]
fn a_fiber_dropped_by_another_on_the_same_stack_is_cancelled_when_that_suspends() {
    let (stack, drops) = (SharedStack::new().unwrap(), Counter::default());
    let guard = drops.guard();
    let victim = started(&stack, move || drop((guard, stackful::suspend())));
    let mut owner = generator(&stack, move |mut y| {
        drop(victim);
        y.emit(String::from("intact"));
        y.emit(String::from("still intact"));
    });
    assert_eq!((owner.next().unwrap().as_str(), drops.get()), ("intact", 1));
    assert_eq!(owner.next().unwrap(), "still intact");
}

#[test]
fn a_long_list_of_fibers_that_own_each_other_is_dropped_without_recursion() {
    let (stack, drops) = (SharedStack::new().unwrap(), Counter::default());
    let mut head = None;
    for _ in 0..20_000 {
        let owned = (head.take(), drops.guard());
        head = Some(started(&stack, move || {
            drop((stackful::try_suspend(), owned))
        }));
    }
    drop(head);
    assert_eq!(drops.get(), 20_000);
}

#[test]
fn wait_panics_on_a_shared_stack_and_does_not_pass_through_one() {
    let stack = SharedStack::new().unwrap();
    let waiter = fiber(&stack, || ready(()).wait());
    let passer = fiber(&stack, || drop(Fiber::start(|| ready(()).wait())));
    for mut fiber in [waiter, passer] {
        let mut future = stackful::awaitable(move || fiber.resume());
        assert_panics("on a shared stack", || poll(&mut future));
    }
}

#[test]
fn fibers_on_different_stacks_resume_each_other() {
    let (first, second) = (SharedStack::new().unwrap(), SharedStack::new().unwrap());
    let pipeline = |factor: u32| {
        let source = generator(&first, |mut y| (1..4).for_each(|n| y.emit(n)));
        let own = stackful::generator(move |mut y| source.for_each(|n| y.emit(n * factor)));
        generator(&second, |mut y| own.for_each(|n| y.emit(n + 1)))
    };
    let pairs: Vec<_> = pipeline(10).zip(pipeline(100)).collect();
    assert_eq!(pairs, [(11, 101), (21, 201), (31, 301)]);
}
