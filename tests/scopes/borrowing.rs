//! What children may borrow, where scopes run, and what handles give.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::future::FusedFuture;
use twoply::task::{self, Scope, fiber_scope, scope, yield_now};
use twoply::{Awaitable, Status, block_on, spawn_fiber, stackful, time};

#[test]
fn children_borrow_and_the_scope_waits_for_them_all() {
    let (text, mut lengths) = (String::from("one three"), [0; 2]);
    let first = block_on(scope(async |scope| {
        for (word, length) in text.split(' ').zip(&mut lengths) {
            scope.spawn(async move {
                time::sleep(Duration::from_millis(1)).await;
                *length = word.len();
            });
        }
        scope.spawn(async { &text[..3] }).await.unwrap()
    }));
    assert_eq!((first, lengths), ("one", [3, 5]));
}

#[test]
fn children_spawn_more_and_run_in_order() {
    fn branch<'scope>(scope: &'scope Scope<'scope, '_>, seen: &'scope RefCell<Vec<u8>>, node: u8) {
        scope.spawn(async move {
            seen.borrow_mut().push(node);
            if node < 4 {
                branch(scope, seen, 2 * node);
                branch(scope, seen, 2 * node + 1);
            }
        });
    }
    let seen = RefCell::default();
    block_on(scope(async |scope| branch(scope, &seen, 1)));
    assert_eq!(seen.take(), [1, 2, 3, 4, 5, 6, 7]);
    fiber_scope(|scope| branch(scope, &seen, 1));
    assert_eq!(seen.take(), [1, 2, 3, 4, 5, 6, 7]);
}

fn use_both_kinds() -> [u8; 3] {
    let mut numbers = [0; 3];
    let [first, second, third] = &mut numbers;
    fiber_scope(|scope| {
        let seven = scope.spawn(async {
            time::sleep(Duration::from_millis(1)).await;
            7
        });
        let eight = scope.spawn_fiber(|| {
            *first = seven.wait().unwrap();
            scope.spawn_fiber(|| *third = 9);
            8
        });
        *second = eight.wait().unwrap();
    });
    numbers
}

#[test]
fn a_fiber_scope_takes_both_kinds_wherever_wait_works() {
    assert_eq!(use_both_kinds(), [7, 8, 9]);
    let in_task = block_on(async { spawn_fiber(use_both_kinds).await });
    assert_eq!(in_task.unwrap(), [7, 8, 9]);
    let mut generator = stackful::generator(|mut y| y.emit(use_both_kinds()));
    assert_eq!(generator.next(), Some([7, 8, 9]));
    let nested = fiber_scope(|scope| scope.spawn_fiber(use_both_kinds).wait());
    assert_eq!(nested.unwrap(), [7, 8, 9]);
}

#[test]
fn an_async_scope_takes_fibers_that_own_what_they_use() {
    let outcome = block_on(scope(async |scope| scope.spawn_fiber(use_both_kinds).await));
    assert_eq!(outcome.unwrap(), [7, 8, 9]);
}

#[test]
fn a_handle_follows_its_child() {
    block_on(scope(async |scope| {
        let mut child = scope.spawn(yield_now());
        assert_eq!(child.status(), Status::Ready);
        yield_now().await;
        assert_eq!(child.status(), Status::Suspended);
        assert!(child.try_join().is_none() && !child.is_finished());
        while !child.is_finished() {
            yield_now().await;
        }
        child.abort();
        assert!(!child.is_terminated());
        child.try_join().unwrap().unwrap();
        assert!(child.is_terminated() && child.try_join().is_none());
    }));
}

#[test]
fn children_see_the_task_locals_round_the_scope() {
    twoply::task_local!(static REQUEST: u8);
    let sum = Cell::new(0);
    let add = || sum.update(|sum| sum + REQUEST.get());
    REQUEST.sync_scope(1, || {
        fiber_scope(|scope| {
            scope.spawn_fiber(|| {
                REQUEST.sync_scope(10, || {
                    yield_now().wait();
                    add();
                });
            });
            scope.spawn_fiber(add);
            scope.spawn(async { add() });
        });
    });
    assert_eq!(sum.get(), 12);
}

#[test]
fn fibers_get_the_stack_that_they_ask_for_or_that_the_caller_has() {
    let size = || stackful::current().stack_size();
    let (body, child) = block_on(async {
        let builder = task::Builder::new().stack_size(4 << 20);
        let sizes = builder.spawn_fiber(move || {
            fiber_scope(|scope| {
                let large = stackful::Builder::new().stack_size(8 << 20);
                (size(), scope.spawn_fiber_with(large, size).wait().unwrap())
            })
        });
        sizes.await.unwrap()
    });
    assert!(body >= 4 << 20 && child >= 8 << 20, "{body} {child}");
}

#[test]
fn scopes_run_under_other_executors() {
    async fn exchange() -> u8 {
        let (sender, receiver) = twoply::sync::oneshot::channel();
        let mut got = 0;
        scope(async |scope| {
            scope.spawn(async { got = receiver.await.unwrap() });
            scope.spawn_fiber(|| {
                tokio::time::sleep(Duration::from_millis(1)).wait();
                sender.send(7).unwrap();
            });
        })
        .await;
        got
    }
    let mut builder = tokio::runtime::Builder::new_current_thread();
    assert_eq!(
        builder.enable_time().build().unwrap().block_on(exchange()),
        7
    );

    let yielding = || fiber_scope(|scope| scope.spawn(yield_now()).wait());
    futures::executor::block_on(stackful::awaitable(yielding)).unwrap();
}

#[test]
fn a_scope_goes_on_under_a_second_executor() {
    let (sender, receiver) = twoply::sync::oneshot::channel();
    let mut future = Box::pin(scope(async |scope| scope.spawn(receiver).await));
    block_on(async { assert!(futures::poll!(&mut future).is_pending()) });
    let got = twoply::Executor::new().block_on(async {
        twoply::spawn(async { sender.send(7) });
        future.await
    });
    assert_eq!(got.unwrap(), Ok(7));
}

#[test]
fn futures_and_outputs_may_be_large_or_strictly_aligned() {
    #[derive(Clone, Copy)]
    #[repr(align(256))]
    struct Aligned(u8);

    let (aligned, large) = (Aligned(7), [1_u8; 20_000]);
    block_on(scope(async |scope| {
        for _ in 0..2 {
            let holds = scope.spawn(async move {
                yield_now().await;
                (&raw const aligned).addr() % 256
            });
            let gives = scope.spawn(async { aligned });
            let sums =
                scope.spawn(async move { large.iter().map(|it| u32::from(*it)).sum::<u32>() });
            assert_eq!((holds.await.unwrap(), gives.await.unwrap().0), (0, 7));
            assert_eq!(sums.await.unwrap(), 20_000);
        }
    }));
}
