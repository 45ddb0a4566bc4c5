//! Stackless against stackful: item, create, spawn, yield and wake.
//!
//! The comparison with other libraries is the package in `benches/peers`.

#![allow(missing_docs, reason = "`criterion_group!` defines a public function")]

use std::cell::Cell;
use std::future::poll_fn;
use std::hint::black_box;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use criterion::{Bencher, Criterion, criterion_group, criterion_main};
use twoply::task::{JoinHandle, yield_now};
use twoply::{Awaitable, block_on, spawn, spawn_fiber, stackful, stackless};

/// Times a workload that does `count` operations and gives the sum of the numbers below `count`.
fn measure(workload: impl Fn(u64) -> u64) -> impl Fn(&mut Bencher) {
    move |bencher| {
        bencher.iter_custom(|count| {
            let start = Instant::now();
            let sum = workload(count);
            let elapsed = start.elapsed();
            assert_eq!(sum, (u128::from(count) * u128::from(count - 1) / 2) as u64);
            elapsed
        });
    }
}

/// Hides each item, or the optimiser would replace the whole loop with a formula.
fn sum(items: impl IntoIterator<Item = u64>) -> u64 {
    let mut sum = 0_u64;
    for item in items {
        sum = sum.wrapping_add(black_box(item));
    }
    sum
}

fn by_hand(mut next: u64, end: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        next += 1;
        (next <= end).then_some(next - 1)
    })
}

fn on_stackless(start: u64, end: u64) -> u64 {
    sum(pin!(stackless::generator(async |mut y| {
        for number in start..end {
            y.emit(number).await;
        }
    })))
}

fn on_stackful(start: u64, end: u64) -> u64 {
    sum(stackful::generator(move |mut y| {
        for number in start..end {
            y.emit(number);
        }
    }))
}

fn item(criterion: &mut Criterion) {
    criterion
        .benchmark_group("item")
        .bench_function("iterator", measure(|count| sum(by_hand(0, count))))
        .bench_function("stackless", measure(|count| on_stackless(0, count)))
        .bench_function("stackful", measure(|count| on_stackful(0, count)));
}

/// Creates a generator of one item, runs it to its end and drops it.
fn create(criterion: &mut Criterion) {
    fn repeat(run: impl Fn(u64, u64) -> u64) -> impl Fn(&mut Bencher) {
        measure(move |count| sum((0..count).map(|number| run(number, black_box(number + 1)))))
    }
    criterion
        .benchmark_group("create")
        .bench_function("iterator", repeat(|start, end| sum(by_hand(start, end))))
        .bench_function("stackless", repeat(on_stackless))
        .bench_function("stackful", repeat(on_stackful));
}

/// Runs `count` tasks, each made by `start` and joined before the next.
fn one_by_one(count: u64, start: impl Fn(u64) -> JoinHandle<u64>) -> u64 {
    block_on(async {
        let mut sum = 0_u64;
        for number in 0..count {
            sum = sum.wrapping_add(start(number).await.unwrap());
        }
        sum
    })
}

fn spawn_and_join(criterion: &mut Criterion) {
    let task = |number| spawn(async move { number });
    let fiber = |number| spawn_fiber(move || number);
    criterion
        .benchmark_group("spawn")
        .bench_function("stackless", measure(|count| one_by_one(count, task)))
        .bench_function("stackful", measure(|count| one_by_one(count, fiber)));
}

/// Two tasks share out the numbers below `count`, and wait for `step(number)` before each.
fn two_tasks<F: Future>(count: u64, step: impl Fn(u64) -> F + Clone + 'static) -> u64 {
    both(|first| {
        let step = step.clone();
        spawn(async move {
            let mut sum = 0_u64;
            for number in (first..count).step_by(2) {
                step(number).await;
                sum = sum.wrapping_add(number);
            }
            sum
        })
    })
}

fn two_fibers<F: Future>(count: u64, step: impl Fn(u64) -> F + Clone + 'static) -> u64 {
    both(|first| {
        let step = step.clone();
        spawn_fiber(move || {
            sum((first..count)
                .step_by(2)
                .inspect(|&number| drop(step(number).wait())))
        })
    })
}

fn both(start: impl Fn(u64) -> JoinHandle<u64>) -> u64 {
    block_on(async {
        let (even, odd) = (start(0), start(1));
        even.await.unwrap().wrapping_add(odd.await.unwrap())
    })
}

fn yield_in_turn(criterion: &mut Criterion) {
    criterion
        .benchmark_group("yield")
        .bench_function(
            "stackless",
            measure(|count| two_tasks(count, |_| yield_now())),
        )
        .bench_function(
            "stackful",
            measure(|count| two_fibers(count, |_| yield_now())),
        );
}

/// A turn that two tasks pass to and fro.
#[derive(Default)]
struct Baton {
    turn: Cell<u64>,
    sleeper: Cell<Option<Waker>>,
}

impl Baton {
    /// Waits for `turn`, and then wakes the task whose turn is next.
    fn pass(self: Rc<Self>, turn: u64) -> impl Future<Output = ()> {
        poll_fn(move |context| {
            if self.turn.get() != turn {
                self.sleeper.set(Some(context.waker().clone()));
                return Poll::Pending;
            }
            self.turn.set(turn + 1);
            if let Some(sleeper) = self.sleeper.take() {
                sleeper.wake();
            }
            Poll::Ready(())
        })
    }
}

fn wake(criterion: &mut Criterion) {
    let passes = || {
        let baton = Rc::<Baton>::default();
        move |turn| baton.clone().pass(turn)
    };
    criterion
        .benchmark_group("wake")
        .bench_function("stackless", measure(|count| two_tasks(count, passes())))
        .bench_function("stackful", measure(|count| two_fibers(count, passes())));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = item, create, spawn_and_join, yield_in_turn, wake
}
criterion_main!(benches);
