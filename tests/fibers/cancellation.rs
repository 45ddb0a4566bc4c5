//! Dropping a fiber that has not finished.

use std::cell::{Cell, RefCell};
use std::future::{pending, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{hint, io};

use twoply::stackful::{self, Fiber};
use twoply::{Awaitable, Cancelled, Status};

use crate::common::{Counter, Trace, assert_panics, in_child, isolated, on_drop};
use crate::support::{never, suspended};

/// How many attempts to suspend a cancelled fiber is allowed.
const PATIENCE: usize = 10_000;

#[test]
fn an_unstarted_fiber_drops_its_body_without_running_it() {
    let drops = Counter::default();
    let guard = drops.guard();
    drop(Fiber::new(move || unreachable!("{guard:?}")));
    assert_eq!(drops.get(), 1);
}

#[test]
fn the_plain_forms_unwind_across_nested_fibers_innermost_first() {
    let trace = Trace::default();
    let events = trace.clone();
    let note = move |name: &'static str| {
        let events = events.clone();
        on_drop(move || events.push(name))
    };
    drop(suspended(stackful::awaitable(move || {
        let _outer = note("awaitable");
        stackful::generator(move |mut y| {
            let _middle = note("generator");
            y.emit(Fiber::start(move || {
                let (_inner, in_future) = (note("fiber"), note("future"));
                async move { (never().await, in_future) }.wait();
                unreachable!();
            }));
            unreachable!();
        })
        .next();
        unreachable!();
    })));
    assert_eq!(trace.take(), ["future", "fiber", "generator", "awaitable"]);
}

#[test]
fn the_try_forms_fail_for_good_and_poison_no_lock() {
    static LOCK: Mutex<u32> = Mutex::new(0);
    drop(Fiber::start(|| {
        let mut refusals = LOCK.lock().unwrap();
        assert_eq!(stackful::try_suspend(), Err(Cancelled));
        assert_eq!(stackful::try_suspend(), Err(Cancelled));
        assert_eq!(ready(()).try_wait(), Err(Cancelled));
        *refusals = 3;
    }));
    assert_eq!(*LOCK.lock().unwrap(), 3);
}

#[test]
fn the_error_is_of_a_kind_that_nothing_retries() {
    let error = io::Error::from(Cancelled);
    assert_eq!(error.kind(), io::ErrorKind::Other);
    assert!(error.get_ref().unwrap().is::<Cancelled>());
}

#[test]
fn a_generator_can_pass_on_the_cancellation_of_its_consumer_and_live_on() {
    let results = Rc::new(RefCell::new(stackful::generator(|mut y| {
        y.emit(never().try_wait());
        y.emit(ready(()).try_wait());
        y.emit(ready(()).try_wait());
    })));
    let (lent, seen) = (Rc::clone(&results), Rc::new(Cell::new(Vec::new())));
    let report = Rc::clone(&seen);
    drop(suspended(stackful::awaitable(move || {
        report.set(lent.borrow_mut().by_ref().take(2).collect());
    })));
    assert_eq!(seen.take(), [Err(Cancelled); 2]);
    assert_eq!(results.borrow_mut().next(), Some(Ok(())));
}

#[test]
fn a_generator_that_is_unwound_with_its_consumer_has_finished() {
    let items = Rc::new(RefCell::new(stackful::generator(|mut y| {
        y.emit(pending::<u8>().wait())
    })));
    let lent = Rc::clone(&items);
    drop(suspended(stackful::awaitable(move || {
        lent.borrow_mut().next()
    })));
    assert_eq!(items.borrow().status(), Status::Finished);
}

#[test]
fn the_result_of_a_cancelled_fiber_is_dropped() {
    let drops = Counter::default();
    let guard = drops.guard();
    drop(suspended(stackful::awaitable(|| {
        (never().try_wait(), guard)
    })));
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_panic_during_cancellation_reaches_whoever_dropped() {
    let fiber = Fiber::start(|| stackful::try_suspend().expect("no error path"));
    assert_panics("no error path", || drop(fiber));
}

#[test]
fn catching_the_unwinding_does_not_undo_it() {
    let catches = Counter::default();
    let counter = catches.clone();
    drop(Fiber::start(move || {
        for _ in 0..3 {
            assert!(
                catch_unwind(stackful::suspend)
                    .unwrap_err()
                    .is::<Cancelled>()
            );
            counter.add();
        }
    }));
    assert_eq!(catches.get(), 3);
}

#[test]
fn a_fiber_that_keeps_catching_is_leaked() {
    let catches = Counter::default();
    let counter = catches.clone();
    let mut items = stackful::generator(move |mut y| {
        for _ in 0..PATIENCE * 2 {
            let _ = catch_unwind(AssertUnwindSafe(|| y.emit(())));
            counter.add();
        }
    });
    items.next();
    drop(items);
    assert_eq!(catches.get(), PATIENCE);
    assert!(!std::thread::panicking());
}

/// Cancels a chain that ignores its errors inside `wrap`. Returns the errors and the drops.
fn cancel_a_chain_that_ignores_errors(wrap: fn(&mut dyn FnMut())) -> (usize, usize) {
    let (errors, drops) = (Counter::default(), Counter::default());
    let (counter, guard) = (errors.clone(), drops.guard());
    drop(suspended(stackful::awaitable(move || {
        let _guard = guard;
        let mut results =
            stackful::generator(|mut y| (0..PATIENCE * 2).for_each(|_| y.emit(never().try_wait())));
        wrap(&mut || results.by_ref().for_each(|_| counter.add()));
    })));
    assert_eq!(stackful::try_current(), None);
    (errors.get(), drops.get())
}

#[test]
fn a_chain_that_keeps_ignoring_the_error_is_unwound() {
    let outcome = cancel_a_chain_that_ignores_errors(|body| {
        stackful::without_unwinding(|| ());
        body();
    });
    assert_eq!(outcome, (PATIENCE, 1));
    assert_eq!(twoply::Executor::new().stats().fibers_leaked, 0);
}

#[test]
fn a_chain_that_may_not_unwind_is_leaked_counted_and_reported_once() {
    let output = in_child(|| {
        for round in 1..=2 {
            let outcome =
                cancel_a_chain_that_ignores_errors(|body| stackful::without_unwinding(body));
            assert_eq!(outcome, (PATIENCE, 0));
            assert_eq!(twoply::Executor::new().stats().fibers_leaked, 2 * round);
        }
    });
    assert!(output.status.success(), "{output:?}");
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(stderr.matches("was leaked with all").count(), 1, "{stderr}");
}

/// Leaves a thread reading a fiber's local after `end` has had the fiber, and other fibers have run.
fn assert_stack_outlives(end: fn(Fiber)) {
    let (ask, asked) = std::sync::mpsc::channel();
    let (answer, answered) = std::sync::mpsc::channel();
    let owner = std::thread::spawn(move || {
        end(Fiber::start(move || {
            let local = [7_u8; 512];
            std::thread::scope(|scope| {
                let local = hint::black_box(&local);
                scope.spawn(move || answer.send(asked.recv().map(|()| local.to_vec())));
                stackful::without_unwinding(stackful::suspend);
                std::process::abort();
            });
        }));
        let scribble = || {
            hint::black_box([0xff_u8; 16 * 1024]);
        };
        assert_eq!(Fiber::start(scribble).status(), Status::Finished);
    });
    owner.join().unwrap();
    ask.send(()).unwrap();
    assert_eq!(answered.recv().unwrap(), Ok(vec![7; 512]));
}

#[test]
fn the_stack_of_a_fiber_that_could_not_be_ended_is_never_reused() {
    assert_stack_outlives(drop);
}

#[test]
fn the_stack_of_a_forgotten_fiber_is_never_reused() {
    assert_stack_outlives(std::mem::forget);
}

#[test]
fn the_stack_of_a_cancelled_fiber_is_reused() {
    let before = twoply::Executor::new().stats().stacks_in_use;
    let fibers: Vec<_> = (0..100).map(|_| Fiber::start(stackful::suspend)).collect();
    assert_eq!(twoply::Executor::new().stats().stacks_in_use, before + 100);
    drop(fibers);
    assert_eq!(twoply::Executor::new().stats().stacks_in_use, before);
}

#[test]
fn cancelling_and_exiting_neither_run_nor_replace_the_panic_hook() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    isolated(|| {
        std::panic::set_hook(Box::new(|_| {
            CALLS.fetch_add(1, Ordering::Relaxed);
        }));
        drop(Fiber::start(stackful::suspend));
        drop(Fiber::start(|| stackful::exit()));
        assert_eq!(CALLS.load(Ordering::Relaxed), 0);
        assert_panics("real", || Fiber::start(|| panic!("real")));
        assert_eq!(CALLS.load(Ordering::Relaxed), 1);
    });
}

#[cfg(unix)]
#[test]
fn the_error_path_leads_out_through_c_frames() {
    use std::ffi::{c_int, c_void};

    extern "C" fn compare(left: *const c_void, right: *const c_void) -> c_int {
        match crate::support::pause().try_wait() {
            // SAFETY: `qsort` passes pointers to the elements.
            Ok(()) => unsafe { *left.cast::<c_int>() - *right.cast::<c_int>() },
            Err(Cancelled) => 0,
        }
    }
    let sort = |returns: Counter| {
        stackful::awaitable(move || {
            let mut numbers: [c_int; 5] = [3, 5, 1, 4, 2];
            // SAFETY: the length and size are those of the array.
            unsafe {
                libc::qsort(
                    numbers.as_mut_ptr().cast(),
                    5,
                    size_of::<c_int>(),
                    Some(compare),
                )
            };
            returns.add();
            numbers
        })
    };
    isolated(|| {
        let returns = Counter::default();
        assert_eq!(twoply::block_on(sort(returns.clone())), [1, 2, 3, 4, 5]);
        drop(suspended(suspended(sort(returns.clone()))));
        assert_eq!(returns.get(), 2);
    });
}
