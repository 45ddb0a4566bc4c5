//! Long chains, large futures, odd alignments, and memory after a burst.

use std::alloc::{GlobalAlloc, Layout, System};
use std::any::Any;
use std::cell::Cell;
use std::future::pending;
use std::hint::black_box;

use twoply::task::{JoinHandle, JoinSet, yield_now};
use twoply::{Executor, block_on, spawn};

use crate::common::Counter;

/// Counts the bytes that each thread has allocated and not freed.
#[cfg_attr(not(unix), expect(dead_code))]
struct Counting;

thread_local!(static HELD: Cell<isize> = const { Cell::new(0) });

#[cfg(unix)]
#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: both calls go to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

const LONG: usize = if cfg!(any(twoply_asan, twoply_tsan, twoply_valgrind)) {
    50_000
} else {
    1_000_000
};

#[test]
fn a_chain_of_waiting_tasks_is_dropped_without_recursion() {
    let drops = Counter::default();
    block_on(async {
        let guard = drops.guard();
        let mut next = spawn(async {
            let _guard = guard;
            pending::<()>().await;
        });
        for _ in 0..LONG {
            next = spawn(async { next.await.unwrap() });
        }
        yield_now().await;
    });
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_chain_of_results_is_dropped_without_recursion() {
    let (executor, drops) = (Executor::new(), Counter::default());
    let guard = drops.guard();
    let mut next: JoinHandle<Box<dyn Any>> = executor.spawn(async { Box::new(guard) as _ });
    for link in 0..LONG {
        // Side branches, so that several results are put off at once.
        let branch = (link % 1001 == 0).then(|| executor.spawn(std::future::ready(drops.guard())));
        next = executor.spawn(async { Box::new((branch, next)) as _ });
    }
    executor.run_until_stalled();
    assert_eq!(drops.get(), 0);
    drop(next);
    assert_eq!(drops.get(), 1 + LONG.div_ceil(1001));
}

async fn sum_of<const BYTES: usize>() -> usize {
    let bytes = [1_u8; BYTES];
    yield_now().await;
    black_box(&bytes)
        .iter()
        .map(|&byte| usize::from(byte))
        .sum()
}

#[test]
fn a_very_large_future_is_not_copied_over_and_over() {
    const BYTES: usize = 1 << 20;
    let on_stack_for_five = |body: fn() -> usize| {
        let thread = std::thread::Builder::new().stack_size(5 * BYTES);
        assert_eq!(thread.spawn(body).unwrap().join().unwrap(), BYTES);
    };
    on_stack_for_five(|| block_on(sum_of::<BYTES>()));
    on_stack_for_five(|| {
        let executor = Executor::new();
        executor
            .block_on(executor.spawn(sum_of::<BYTES>()))
            .unwrap()
    });
    on_stack_for_five(|| block_on(async { spawn(sum_of::<BYTES>()).await.unwrap() }));
    on_stack_for_five(|| {
        block_on(async { twoply::task::spawn_eager(sum_of::<BYTES>()).await.unwrap() })
    });
    on_stack_for_five(|| {
        block_on(async {
            twoply::task::Builder::new()
                .spawn(sum_of::<BYTES>())
                .await
                .unwrap()
        })
    });
    on_stack_for_five(|| {
        block_on(async {
            let mut set = JoinSet::new();
            set.spawn(sum_of::<BYTES>());
            set.join_all().await[0]
        })
    });
}

#[test]
fn futures_and_outputs_of_any_size_and_alignment_are_kept_whole() {
    async fn check<T: Default + 'static>(
        size: impl Future<Output = usize> + 'static,
        bytes: usize,
    ) {
        let task = spawn(async {
            let value = T::default();
            let sum = size.await;
            assert!(black_box(&raw const value).is_aligned());
            (value, sum)
        });
        assert_eq!(task.await.unwrap().1, bytes);
    }
    #[derive(Default)]
    #[repr(align(64))]
    struct Line(#[expect(dead_code)] u8);
    #[derive(Default)]
    #[repr(align(4096))]
    struct Page(#[expect(dead_code)] u8);

    block_on(async {
        let mut set = JoinSet::new();
        for _ in 0..40 {
            set.spawn(check::<u8>(sum_of::<1>(), 1));
            set.spawn(check::<u128>(sum_of::<200>(), 200));
            set.spawn(check::<Line>(sum_of::<300>(), 300));
            set.spawn(check::<u8>(sum_of::<4000>(), 4000));
            set.spawn(check::<Page>(sum_of::<20_000>(), 20_000));
        }
        assert_eq!(set.join_all().await.len(), 200);
    });
}

#[cfg(unix)]
#[test]
fn memory_goes_back_after_a_burst_and_with_the_executor() {
    block_on(async {});
    let before = HELD.get();
    let executor = Executor::new();
    // Each leaves a waker behind, so each cell comes back through the inbox.
    let handles = Vec::from_iter((0..LONG / 4).map(|_| executor.spawn(crate::own_waker())));
    executor.run_until_stalled();
    let wakers = Vec::from_iter(handles.into_iter().map(|mut handle| handle.try_join()));
    drop(wakers);
    executor.run_until_stalled();
    assert!(HELD.get() - before < 12 << 20, "{}", HELD.get() - before);

    let named = executor.block_on(async {
        twoply::task::Builder::new()
            .name("n")
            .spawn(crate::own_waker())
            .await
    });
    let unfinished = executor.spawn(pending::<()>());
    drop((executor, unfinished));
    drop(named);
    assert_eq!(HELD.get(), before);
}

#[cfg(all(
    target_os = "linux",
    target_arch = "x86_64",
    not(any(twoply_asan, twoply_tsan, twoply_valgrind))
))]
#[test]
fn a_few_lasting_tasks_do_not_keep_the_memory_of_a_burst() {
    fn resident() -> usize {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4096
    }
    crate::common::isolated(|| {
        let (executor, before) = (Executor::new(), resident());
        let mut lasting = Vec::new();
        for index in 0..LONG {
            let task = executor.spawn(std::future::ready(index));
            if index % 5000 == 0 {
                lasting.push((index, task));
            }
        }
        let peak = resident() - before;
        executor.block_on(twoply::time::sleep(std::time::Duration::from_millis(1)));
        executor.run_until_stalled();
        let kept = resident().saturating_sub(before);
        assert!(kept < peak / 3, "{kept} of {peak}");
        for (index, mut task) in lasting {
            assert_eq!(task.try_join().unwrap().unwrap(), index);
        }
    });
}

#[test]
#[cfg(unix)]
fn questions_that_have_timed_out_are_not_kept() {
    let executor = Executor::new();
    let monitor = executor.monitor();
    let ask = || monitor.dump(std::time::Duration::ZERO).unwrap_err();
    ask();
    let before = HELD.get();
    for _ in 0..100 {
        assert_eq!(ask(), twoply::task::Unresponsive::Busy);
    }
    assert_eq!(HELD.get(), before);
}
