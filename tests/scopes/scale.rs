//! Scopes that are wide, deep or long-lived.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::pin::Pin;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use twoply::sync::Notify;
use twoply::task::{ScopedJoinHandle, fiber_scope, scope, yield_now};
use twoply::{Awaitable, block_on};

use crate::support::{Tally, never, own_waker, poll_once};

/// Counts the bytes that each thread holds.
struct Counting;

thread_local!(static BYTES: Cell<isize> = const { Cell::new(0) });

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get() + layout.size().cast_signed());
        // SAFETY: passed on to the caller.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size().cast_signed());
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const IS_CHECKED: bool = cfg!(any(twoply_asan, twoply_tsan, twoply_valgrind));

#[test]
fn a_scope_that_spawns_for_ever_holds_no_more_memory() {
    block_on(scope(async |scope| {
        let serve = async |requests| {
            for _ in 0..requests {
                scope.spawn(async { own_waker().await.wake() });
                scope.spawn(never()).abort();
                scope.spawn(async { vec![0_u8; 100] });
                scope.spawn(yield_now()).await.unwrap();
            }
            BYTES.get()
        };
        let warm = serve(100).await;
        let growth = serve(5000).await - warm;
        assert!(growth < 4096, "{growth}");
    }));
}

#[test]
fn children_whose_last_wakers_go_elsewhere_hold_no_more_memory() {
    let serve = |scopes| {
        for _ in 0..scopes {
            let wakers = block_on(scope(async |scope| {
                let children = Vec::from_iter((0..100).map(|_| scope.spawn(own_waker())));
                futures::future::try_join_all(children).await.unwrap()
            }));
            // The vector stays here, since each thread counts only its own bytes.
            let mut wakers = wakers;
            std::thread::scope(|threads| _ = threads.spawn(|| wakers.clear()));
        }
        BYTES.get()
    };
    let warm = serve(2);
    let growth = serve(20) - warm;
    // Where the allocator serves children, the other thread is the one to free them.
    let has_no_heap = IS_CHECKED || cfg!(all(windows, target_env = "gnu"));
    assert!(has_no_heap || growth < 64 << 10, "{growth}");
}

#[test]
fn each_of_many_children_is_polled_only_for_its_own_wakes() {
    let count = if IS_CHECKED { 2000 } else { 100_000 };
    let (polls, gate) = (Cell::new(0), Notify::new());
    block_on(scope(async |scope| {
        for _ in 0..count {
            let (mut wait, polls) = (Box::pin(gate.notified()), &polls);
            scope.spawn(std::future::poll_fn(move |cx| {
                polls.update(|polls| polls + 1);
                wait.as_mut().poll(cx)
            }));
        }
        for _ in 0..count {
            yield_now().await;
            gate.notify_one();
        }
    }));
    assert!(polls.get() <= 3 * count, "{}", polls.get());
}

/// A chain of scopes, each in a child of the last.
struct Chain {
    gone: Cell<usize>,
    has_reached_the_end: Cell<bool>,
    gate: Notify,
    /// Whether foreign wakers lie between the levels.
    is_wrapped: bool,
}

impl Chain {
    fn level(&self, left: usize) -> Pin<Box<dyn Future<Output = ()> + '_>> {
        Box::pin(scope(async move |scope| {
            let _tally = Tally(&self.gone);
            if left == 0 {
                self.has_reached_the_end.set(true);
                let _waker = own_waker().await;
                return self.gate.notified().await;
            }
            if self.is_wrapped {
                FuturesUnordered::from_iter([self.level(left - 1)])
                    .next()
                    .await;
            } else {
                scope.spawn(self.level(left - 1)).await.unwrap();
            }
        }))
    }
}

#[test]
fn deep_scopes_are_woken_and_dropped_on_a_small_stack() {
    let depth = if IS_CHECKED { 500 } else { 5000 };
    let check = move |is_wrapped, is_finished| {
        let chain = Chain {
            gone: Cell::new(0),
            has_reached_the_end: Cell::new(false),
            gate: Notify::new(),
            is_wrapped,
        };
        let mut future = chain.level(depth);
        while !chain.has_reached_the_end.get() {
            assert!(poll_once(future.as_mut()).is_pending());
        }
        if is_finished {
            chain.gate.notify_one();
            block_on(&mut future);
        }
        drop(future);
        assert_eq!(chain.gone.get(), depth + 1);
    };
    let thread = std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(move || {
            for (is_wrapped, is_finished) in
                [(false, false), (false, true), (true, false), (true, true)]
            {
                check(is_wrapped, is_finished);
            }
        });
    thread.unwrap().join().unwrap();
}

#[test]
fn deep_fiber_scopes_are_cancelled() {
    fn level(left: usize, gone: &Cell<usize>, end: &Notify) {
        let _tally = Tally(gone);
        if left == 0 {
            end.notify_one();
            return never().wait();
        }
        fiber_scope(|_| level(left - 1, gone, end));
    }
    let (gone, end) = (Cell::new(0), Notify::new());
    fiber_scope(|scope| {
        let root = scope.spawn_fiber(|| level(200, &gone, &end));
        end.notified().wait();
        root.abort();
    });
    assert_eq!(gone.get(), 201);
}

#[test]
fn a_long_chain_of_handles_in_outputs_is_dropped() {
    type Held<'scope> = (
        Option<ScopedJoinHandle<'scope, Box<Node<'scope>>>>,
        Tally<'scope>,
    );
    struct Node<'scope>(#[expect(dead_code, reason = "held")] Held<'scope>);

    let (count, gone) = (if IS_CHECKED { 2000 } else { 20_000 }, Cell::new(0));
    block_on(scope(async |scope| {
        let mut last = None;
        for _ in 0..count {
            let node = Box::new(Node((last, Tally(&gone))));
            last = Some(scope.spawn(async { node }));
        }
        yield_now().await;
        drop(last);
        assert_eq!(gone.get(), count);
    }));
}
