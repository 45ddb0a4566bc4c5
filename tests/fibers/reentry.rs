//! Code that calls back into the library from where it is least expected.

use std::cell::RefCell;
use std::future::ready;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::task::Poll;

use twoply::stackful::{self, Fiber};
use twoply::{Awaitable, Cancelled, Status, Step, block_on, spawn_fiber, task};

use crate::common::{Counter, Trace, on_drop};
use crate::support::{never, pause, poll, suspended};

#[test]
fn a_result_that_an_iterator_discards_may_wait_as_it_is_dropped() {
    let drops = Counter::default();
    let counter = drops.clone();
    let mut items = stackful::coroutine(|mut y, ()| {
        y.emit(1);
        on_drop(move || {
            // This takes over the stack that the coroutine has just given up.
            Fiber::new(|| pause().wait()).resume();
            counter.add();
        })
    });
    let mut future = suspended(stackful::awaitable(move || [(); 3].map(|()| items.next())));
    assert_eq!(poll(&mut future), Poll::Ready([Some(1), None, None]));
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_fiber_can_be_dropped_by_one_that_it_resumed_earlier() {
    let trace = Trace::default();
    let parent = Rc::new(RefCell::new(None::<Fiber>));
    let (events, doomed) = (trace.clone(), Rc::clone(&parent));
    let child = Rc::new(RefCell::new(Fiber::new(move || {
        stackful::suspend();
        drop(doomed.take());
        events.push("child goes on");
    })));
    let (events, resumed) = (trace.clone(), Rc::clone(&child));
    parent.replace(Some(Fiber::start(move || {
        resumed.borrow_mut().resume();
        events.push(format!("{:?}", stackful::try_suspend()));
    })));
    assert_eq!(child.borrow_mut().resume(), Status::Finished);
    assert_eq!(trace.take(), ["Err(Cancelled)", "child goes on"]);
}

#[test]
fn a_suspended_chain_is_cancelled_from_inside_a_poll_on_another_fiber() {
    let trace = Trace::default();
    let events = trace.clone();
    let chain = suspended(stackful::awaitable(move || {
        let mut results = stackful::generator(|mut y| y.emit(never().try_wait()));
        events.push(format!("{:?}", results.next()));
    }));
    let mut dropper = suspended(stackful::awaitable(move || {
        async { drop(chain) }.wait();
        pause().wait();
    }));
    assert_eq!(trace.take(), ["Some(Err(Cancelled))"]);
    assert!(poll(&mut dropper).is_ready());
}

#[test]
fn a_cancelled_fiber_can_run_new_fibers_and_an_executor() {
    let trace = Trace::default();
    let events = trace.clone();
    drop(Fiber::start(move || {
        let _cleanup = on_drop(move || {
            let body = || (task::yield_now().wait(), 7).1;
            events.push(block_on(async { spawn_fiber(body).await }).unwrap());
            assert_eq!(ready(()).try_wait(), Ok(()));
        });
        stackful::suspend();
    }));
    assert_eq!(trace.take(), ["7"]);
}

#[test]
fn a_payload_of_cancelled_that_the_body_made_is_a_panic_like_any_other() {
    let mut fiber = Fiber::new(|| resume_unwind(Box::new(Cancelled)));
    let payload = catch_unwind(AssertUnwindSafe(|| fiber.resume())).unwrap_err();
    assert!(payload.is::<Cancelled>());
    assert_eq!(fiber.status(), Status::Finished);
}

#[test]
fn a_scoped_generator_can_be_resumed_from_another_and_wait_there() {
    let mut future = suspended(stackful::awaitable(|| {
        let words = ["one".to_owned(), "three".to_owned()];
        stackful::scoped(
            |mut y| {
                words
                    .iter()
                    .for_each(|word| y.emit((pause().wait(), word).1))
            },
            |words| {
                stackful::scoped_coroutine(
                    |mut y, ()| y.emit(words.next().map(String::len)),
                    |lengths| assert_eq!(lengths.resume(()), Step::Yielded(Some(3))),
                );
                words.next().cloned()
            },
        )
    }));
    assert!(poll(&mut future).is_pending());
    assert_eq!(poll(&mut future), Poll::Ready(Some("three".to_owned())));
}

#[test]
fn a_fiber_task_that_aborts_itself_and_returns_drops_its_result_once() {
    let drops = Counter::default();
    let result = drops.guard();
    block_on(async {
        let own = Rc::new(RefCell::new(None::<task::JoinHandle<_>>));
        let handle = Rc::clone(&own);
        own.replace(Some(spawn_fiber(move || {
            task::yield_now().wait();
            handle.take().unwrap().abort();
            result
        })));
        while own.borrow().is_some() {
            task::yield_now().await;
        }
    });
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_generator_that_has_waited_is_cancelled_from_elsewhere_like_any_other() {
    let drops = Counter::default();
    let guard = drops.guard();
    let mut items = stackful::generator(move |mut y| {
        let _guard = guard;
        pause().wait();
        y.emit(());
    });
    let items = block_on(stackful::awaitable(move || (items.next(), items).1));
    drop(items);
    assert_eq!(drops.get(), 1);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
#[cfg_attr(
    any(twoply_asan, twoply_tsan, twoply_valgrind),
    ignore = "the checker is not told of the further stack"
)]
fn a_fiber_that_suspended_on_a_further_stack_is_cancelled() {
    extern "C" fn deep() {
        let _ = stackful::try_suspend();
    }

    let drops = Counter::default();
    let guard = drops.guard();
    let fiber = Fiber::start(move || {
        let (_guard, mut stack) = (guard, vec![0_u8; 256 << 10]);
        // SAFETY: both contexts and the stack stay in place until `deep` has returned.
        unsafe {
            let [mut here, mut there] = std::mem::zeroed::<[libc::ucontext_t; 2]>();
            libc::getcontext(&mut there);
            there.uc_link = &raw mut here;
            there.uc_stack.ss_sp = stack.as_mut_ptr().cast();
            there.uc_stack.ss_size = stack.len();
            libc::makecontext(&mut there, deep, 0);
            libc::swapcontext(&raw mut here, &there);
        }
    });
    Fiber::new(move || drop(fiber)).resume();
    assert_eq!(drops.get(), 1);
}
