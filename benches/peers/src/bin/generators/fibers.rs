//! The stackful backend, beside corosensei and generator.

use std::borrow::BorrowMut;
use std::cell::Cell;
use std::future::poll_fn;
use std::hint::black_box;
use std::iter;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use generator::Gn;
use harness::Target::{Level, Times};
use harness::{Row, Stopwatch, sum_below};
use peers::{Needs, Runtime, Tokio, wake_self};
use twoply::{Awaitable, Generator, Status, stackful};

use crate::items::{Block, WORDS, Word, consume};
use crate::streams::drain;
use crate::{running_total, yielded};

/// Adds each stackful library to a row.
macro_rules! stackful {
    ($row:expr, $body:ident, $item:ty) => {
        $row.ours("stackful", |count| {
            let items = stackful::generator(move |mut y| $body!(count, item => y.emit(item)));
            consume::<$item>(count, items)
        })
        .peer("corosensei", |count| {
            let body = Coroutine::new(move |y, ()| $body!(count, item => y.suspend(item)));
            consume::<$item>(count, items_of(body))
        })
        .peer("generator", |count| {
            let items = Gn::<()>::new_scoped_opt_local(0x4000, move |mut scope| {
                $body!(count, item => scope.yield_with(item));
                generator::done!()
            });
            consume::<$item>(count, items)
        })
    };
}

#[inline(always)]
pub fn items_of<T>(mut coroutine: impl BorrowMut<Coroutine<(), T, ()>>) -> impl Iterator<Item = T> {
    iter::from_fn(move || coroutine.borrow_mut().resume(()).as_yield())
}

/// corosensei at its best: the caller keeps one stack for a series of coroutines.
pub struct ReusedStack(Option<DefaultStack>);

impl ReusedStack {
    pub fn new() -> Self {
        Self(Some(DefaultStack::default()))
    }

    /// Lets `consume` take items from `body`, which is then unwound if it has not ended.
    #[inline(always)]
    pub fn run<T: 'static, R>(
        &mut self,
        body: impl FnOnce(&Yielder<(), T>, ()) + 'static,
        consume: impl FnOnce(&mut Coroutine<(), T, ()>) -> R,
    ) -> R {
        let mut coroutine = Coroutine::with_stack(self.0.take().unwrap(), body);
        let result = consume(&mut coroutine);
        coroutine.force_unwind();
        self.0 = Some(coroutine.into_stack());
        result
    }
}

pub fn headline() -> Vec<Row> {
    let item = Row::time("fiber-item", "stackful item (two switches)").target(Times(0.9));
    let create = Row::time("fiber-create", "create, run and drop a fiber")
        .target(Level)
        .ours("stackful", |count| {
            each(count, |number| {
                stackful::generator(move |mut y| y.emit(number)).sum()
            })
        })
        .peer("corosensei on a reused stack", |count| {
            let mut stack = ReusedStack::new();
            each(count, |number| {
                stack.run(
                    move |y, ()| y.suspend(number),
                    |items| items_of::<u64>(items).sum(),
                )
            })
        })
        .peer("corosensei", |count| {
            each(count, |number| {
                items_of(Coroutine::new(move |y, ()| y.suspend(number))).sum()
            })
        });
    let item = stackful!(item, numbers, u64)
        .reference("floor: corosensei, noting who runs", noting_who_runs);
    vec![item, create]
}

/// For `wait` to work at any depth, each switch must tell the thread which fiber is running.
fn noting_who_runs(count: u64) -> Duration {
    thread_local!(static RUNNING: Cell<usize> = const { Cell::new(0) });
    let mut items = items_of(Coroutine::new(move |y: &Yielder<(), u64>, ()| {
        for item in 0..count {
            RUNNING.set(std::ptr::from_ref(y).addr());
            y.suspend(item);
        }
    }));
    let next = || {
        let resumer = RUNNING.get();
        let item = items.next();
        RUNNING.set(resumer);
        item
    };
    consume(count, iter::from_fn(next))
}

pub fn wide() -> Vec<Row> {
    let row = |name: &str, title: &str| Row::time(name, title).target(Times(0.9));
    vec![
        stackful!(
            row("fiber-tokenizer", "stackful tokenizer, a word").batches_of(WORDS),
            words,
            Word
        ),
        stackful!(row("fiber-large", "stackful item of 4 KiB"), blocks, Block),
        scoped(row(
            "fiber-scoped",
            "stackful item, from a body that borrows",
        )),
        erased(row("fiber-dyn", "stackful item, through `dyn`")),
        two_way(row(
            "fiber-two-way",
            "stackful coroutine: a value in, a value out",
        )),
        by_hand(row("fiber-manual", "`Fiber::resume` and `suspend`")),
        stream(row("fiber-stream", "stackful stream item")),
        on_tokio(row("fiber-tokio", "a fiber on tokio waits for a yield")),
        cancel(row(
            "fiber-cancel",
            "start a fiber and drop it, so that it unwinds",
        )),
    ]
}

/// Times `step`, which must give back each number below `count`.
fn each(count: u64, mut step: impl FnMut(u64) -> u64) -> Duration {
    let watch = Stopwatch::start();
    let sum = (0..count).map(|number| step(black_box(number))).sum();
    watch.stop(sum, sum_below(count))
}

fn scoped(row: Row) -> Row {
    row.ours("stackful", |count| {
        stackful::scoped(
            |mut y| numbers!(count, item => y.emit(item)),
            |items| consume::<u64>(count, items),
        )
    })
    .peer("corosensei", |count| {
        corosensei::ScopedCoroutine::new(|y, ()| numbers!(count, item => y.suspend(item)))
            .scope(|mut body| consume::<u64>(count, iter::from_fn(|| body.resume(()).as_yield())))
    })
}

fn erased(row: Row) -> Row {
    row.ours("stackful", |count| {
        let items = stackful::generator(move |mut y| numbers!(count, item => y.emit(item)));
        consume(count, black_box(items.boxed_local()))
    })
    .peer("corosensei", |count| {
        let items = items_of(Coroutine::new(
            move |y, ()| numbers!(count, item => y.suspend(item)),
        ));
        consume(
            count,
            black_box::<Box<dyn Iterator<Item = u64>>>(Box::new(items)),
        )
    })
}

fn two_way(row: Row) -> Row {
    row.ours("stackful", |count| {
        let mut adder = stackful::coroutine(|mut y, mut total: u64| {
            loop {
                total += y.emit(total);
            }
        });
        running_total(count, |number| yielded(Pin::new(&mut adder), number))
    })
    .peer("corosensei", |count| {
        let mut adder = Coroutine::<u64, u64, ()>::new(|y, mut total| {
            loop {
                total += y.suspend(total);
            }
        });
        running_total(count, |number| adder.resume(number).as_yield())
    })
}

/// corosensei has no `suspend` without a handle, so the closest is a thread-local that holds it.
fn by_hand(row: Row) -> Row {
    thread_local! {
        static CURRENT: Cell<*const Yielder<(), ()>> = const { Cell::new(std::ptr::null()) };
    }
    row.ours("stackful", |count| {
        let mut fiber = stackful::Fiber::new(move || (0..count).for_each(|_| stackful::suspend()));
        consume(
            count,
            (0..).take_while(|_| fiber.resume() == Status::Suspended),
        )
    })
    .peer("corosensei", |count| {
        let mut fiber = Coroutine::new(move |y: &Yielder<(), ()>, ()| {
            CURRENT.set(y);
            for _ in 0..count {
                let y = CURRENT.get();
                // SAFETY: the running coroutine has just stored its own yielder.
                unsafe { &*y }.suspend(());
                CURRENT.set(y);
            }
        });
        consume(
            count,
            (0..).take_while(|_| fiber.resume(()).as_yield().is_some()),
        )
    })
}

fn stream(row: Row) -> Row {
    row.ours("stackful", |count| {
        drain(
            count,
            stackful::stream(move |mut y| numbers!(count, item => y.emit(item))),
        )
    })
    .peer("corosensei", |count| {
        let mut body = Coroutine::new(move |y: &Yielder<*const Waker, Poll<u64>>, _| {
            numbers!(count, item => y.suspend(Poll::Ready(item)));
        });
        let stream = futures::stream::poll_fn(|context| match body.resume(context.waker()) {
            CoroutineResult::Yield(poll) => poll.map(Some),
            CoroutineResult::Return(()) => Poll::Ready(None),
        });
        drain(count, stream)
    })
}

fn on_tokio(row: Row) -> Row {
    fn time(count: u64, fiber: impl Future<Output = u64> + 'static) -> Duration {
        Tokio::run(Needs::Tasks, async move {
            let watch = Stopwatch::start();
            watch.stop(fiber.await, sum_below(count))
        })
    }
    row.ours("stackful", |count| {
        time(
            count,
            stackful::awaitable(move || (0..count).inspect(|_| wake_self().wait()).sum()),
        )
    })
    .peer("corosensei", |count| {
        let mut body = Coroutine::new(move |y: &Yielder<*const Waker, ()>, mut waker| {
            let wait = |_: &u64| {
                let mut future = pin!(wake_self());
                // SAFETY: `waker` came with the latest `resume`, which has not yet returned.
                while future
                    .as_mut()
                    .poll(&mut Context::from_waker(unsafe { &*waker }))
                    .is_pending()
                {
                    waker = y.suspend(());
                }
            };
            (0..count).inspect(wait).sum()
        });
        let fiber = poll_fn(move |context| match body.resume(context.waker()) {
            CoroutineResult::Yield(()) => Poll::Pending,
            CoroutineResult::Return(sum) => Poll::Ready(sum),
        });
        time(count, fiber)
    })
}

fn cancel(row: Row) -> Row {
    thread_local!(static DROPPED: Cell<u64> = const { Cell::new(0) });
    struct Guard(u64);
    impl Drop for Guard {
        fn drop(&mut self) {
            DROPPED.set(self.0);
        }
    }
    row.ours("stackful", |count| {
        each(count, |number| {
            stackful::generator(move |mut y| {
                let _guard = Guard(number);
                y.emit(());
            })
            .next();
            DROPPED.get()
        })
    })
    .reference("returning from `try_emit` instead", |count| {
        each(count, |number| {
            stackful::generator(move |mut y| {
                let _guard = Guard(number);
                assert!(y.try_emit(()).is_err());
            })
            .next();
            DROPPED.get()
        })
    })
    .peer("corosensei on a reused stack", |count| {
        let mut stack = ReusedStack::new();
        each(count, |number| {
            let body = move |y: &Yielder<(), ()>, ()| {
                let _guard = Guard(number);
                y.suspend(());
            };
            stack.run(body, |coroutine| coroutine.resume(()));
            DROPPED.get()
        })
    })
}
