//! Destructors that try to suspend, and fibers that are used while their owner panics.

use std::cell::RefCell;
use std::future::ready;
use std::panic::catch_unwind;
use std::rc::Rc;

use twoply::stackful::{self, Fiber};
use twoply::{Awaitable, Cancelled, Status};

use crate::common::{Counter, OnDrop, Trace, assert_panics, on_drop};
use crate::support::{assert_aborts, never, pause, poll, suspended, while_panicking};

/// Waits in its destructor: for a ready future both ways, and then for a pending one.
fn flusher(trace: &Trace) -> OnDrop {
    let trace = trace.clone();
    on_drop(move || {
        let results = (ready(1).wait(), ready(2).try_wait(), never().try_wait());
        trace.push(format!("{results:?}"));
    })
}

const FLUSHED: [&str; 1] = ["(1, Ok(2), Err(Cancelled))"];

fn waiting_flusher(trace: &Trace) -> stackful::FiberFuture<()> {
    let flusher = flusher(trace);
    suspended(stackful::awaitable(move || {
        let _flusher = flusher;
        never().wait();
    }))
}

#[test]
fn a_destructor_is_not_suspended_while_its_fiber_is_cancelled() {
    let trace = Trace::default();
    drop(waiting_flusher(&trace));
    assert_eq!(trace.take(), FLUSHED);
}

#[test]
fn a_destructor_is_not_suspended_while_its_fiber_panics() {
    let trace = Trace::default();
    let flusher = flusher(&trace);
    let mut future = stackful::awaitable(move || {
        let _flusher = flusher;
        panic!("the body fails");
    });
    assert_panics("the body fails", || poll(&mut future));
    assert_eq!(trace.take(), FLUSHED);
}

#[test]
fn a_destructor_is_not_suspended_while_its_task_panics() {
    let trace = Trace::default();
    assert_panics("the task fails", || {
        twoply::block_on(async {
            let _flusher = flusher(&trace);
            panic!("the task fails");
        })
    });
    assert_eq!(trace.take(), FLUSHED);
}

#[test]
fn a_generator_in_a_destructor_emits_but_does_not_suspend_the_unwinding_fiber() {
    let trace = Trace::default();
    let events = trace.clone();
    let mut future = stackful::awaitable(move || {
        let _cleanup = on_drop(move || {
            let mut results = stackful::generator(|mut y| y.emit(never().try_wait()));
            events.push(format!("{:?}", results.next()));
        });
        panic!("the body fails");
    });
    assert_panics("the body fails", || poll(&mut future));
    assert_eq!(trace.take(), ["Some(Err(Cancelled))"]);
}

#[test]
fn emit_and_suspend_are_refused_during_unwinding() {
    let refusals = Counter::default();
    let (first, second) = (refusals.clone(), refusals.clone());
    let mut items = stackful::generator(move |mut y| {
        let _last_word = on_drop(move || y.try_emit(1).unwrap_or_else(|Cancelled| first.add()));
        panic!("the generator fails");
    });
    assert_panics("the generator fails", || items.next());
    let mut fiber = Fiber::new(move || {
        let _last_word = on_drop(move || stackful::try_suspend().unwrap_or_else(|_| second.add()));
        panic!("the fiber fails");
    });
    assert_panics("the fiber fails", || fiber.resume());
    assert_eq!(refusals.get(), 2);
}

#[test]
fn a_plain_suspension_during_unwinding_aborts() {
    assert_aborts("use `try_emit` or `try_suspend`", || {
        drop(Fiber::start(|| {
            let _pause = on_drop(stackful::suspend);
            stackful::suspend();
        }));
    });
}

#[test]
#[cfg_attr(twoply_valgrind, ignore = "too slow")]
fn a_destructor_that_retries_for_ever_aborts() {
    assert_aborts("it must give up", || {
        drop(Fiber::start(|| {
            let _stubborn = on_drop(|| while stackful::try_suspend().is_err() {});
            stackful::suspend();
        }));
    });
}

#[test]
fn thousands_of_destructors_may_each_be_refused_during_unwinding() {
    let refusals = Counter::default();
    let counter = refusals.clone();
    drop(Fiber::start(move || {
        let refused = |counter: Counter| {
            on_drop(move || never().try_wait().unwrap_or_else(|_| counter.add()))
        };
        let _writers: Vec<_> = (0..20_000).map(|_| refused(counter.clone())).collect();
        stackful::suspend();
    }));
    assert_eq!(refusals.get(), 20_000);
}

#[test]
fn a_fiber_that_an_unwinding_drops_is_not_leaked_in_the_midst_of_its_own() {
    let calls = Counter::default();
    let counter = calls.clone();
    let inner = suspended(stackful::awaitable(move || {
        let _flusher = on_drop(move || {
            for _ in 0..20_000 {
                ready(()).wait();
                never().try_wait().unwrap_or_else(|_| counter.add());
            }
        });
        never().wait();
    }));
    drop(Fiber::start(move || {
        let _inner = inner;
        stackful::suspend();
    }));
    assert_eq!((calls.get(), std::thread::panicking()), (20_000, false));
}

#[test]
#[cfg_attr(twoply_valgrind, ignore = "too slow")]
fn ready_futures_do_not_keep_a_fiber_that_may_be_unwinding_going_for_ever() {
    assert_aborts("it must give up", || {
        let fiber = Fiber::start(|| {
            let _ = catch_unwind(stackful::suspend);
            (0..2_000_000).for_each(|_| ready(()).wait());
        });
        while_panicking(|| drop(fiber));
    });
}

#[test]
fn a_generator_that_waited_during_another_s_panic_still_knows_its_own() {
    let trace = Trace::default();
    let events = trace.clone();
    let mut items = stackful::generator(move |mut y| {
        pause().wait();
        let _last_word = on_drop(move || events.push(format!("{:?}", y.try_emit(1))));
        panic!("the generator fails");
    });
    let events = trace.clone();
    let mut future = stackful::awaitable(move || events.push(format!("{:?}", items.next())));
    let (sender, receiver) = std::sync::mpsc::channel();
    while_panicking(move || {
        assert!(poll(&mut future).is_pending());
        sender.send(future).unwrap();
    });
    assert_panics("the generator fails", || {
        poll(&mut receiver.recv().unwrap())
    });
    assert_eq!(trace.take(), ["Err(Cancelled)"]);
}

#[test]
fn a_fiber_dropped_by_a_panicking_owner_runs_its_destructors() {
    let trace = Trace::default();
    let future = waiting_flusher(&trace);
    while_panicking(|| drop(future));
    assert_eq!(trace.take(), FLUSHED);
}

#[test]
fn a_fiber_dropped_by_a_panicking_owner_is_not_taken_to_be_unwinding() {
    let trace = Trace::default();
    let events = trace.clone();
    let future = suspended(stackful::awaitable(move || {
        let _guard = on_drop({
            let events = events.clone();
            move || events.push("unwound")
        });
        let mut results = stackful::generator(|mut y| y.emit(never().try_wait()));
        events.push(format!("{:?} {:?}", results.next(), ready(()).try_wait()));
        never().wait();
    }));
    while_panicking(|| drop(future));
    assert_eq!(
        trace.take(),
        ["Some(Err(Cancelled)) Err(Cancelled)", "unwound"]
    );
}

#[test]
fn a_panicking_owner_can_resume_fibers() {
    let trace = Trace::default();
    let events = trace.clone();
    let mut fiber = Fiber::start(|| (0..3).for_each(|_| stackful::suspend()));
    let numbers = stackful::generator(|mut y| (1..4).for_each(|n| y.emit((pause().wait(), n).1)));
    let mut sum = suspended(stackful::awaitable(|| numbers.sum::<u32>()));
    while_panicking(move || {
        assert_eq!(fiber.resume(), Status::Suspended);
        events.push(format!("{:?}", [(); 3].map(|()| poll(&mut sum))));
    });
    assert_eq!(trace.take(), ["[Pending, Pending, Ready(6)]"]);
}

#[test]
fn a_panicking_owner_can_resume_a_generator_that_has_outlived_a_cancelled_consumer() {
    let items = Rc::new(RefCell::new(stackful::generator(|mut y| {
        let _ = catch_unwind(|| never().wait());
        (1..3).for_each(|n| _ = y.try_emit(n));
    })));
    let lent = Rc::clone(&items);
    drop(suspended(stackful::awaitable(move || {
        lent.borrow_mut().next()
    })));
    let trace = Trace::default();
    let events = trace.clone();
    while_panicking(move || events.push(format!("{:?}", items.borrow_mut().next())));
    assert_eq!(trace.take(), ["Some(2)"]);
}

#[test]
fn a_panicking_owner_survives_a_fiber_that_panics_as_it_is_dropped() {
    let fiber = Fiber::start(|| stackful::try_suspend().unwrap());
    let drops = Counter::default();
    assert_panics("the owner fails", || {
        let _locals = (fiber, drops.guard());
        panic!("the owner fails");
    });
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_panicking_owner_is_not_held_up_by_a_fiber_that_keeps_catching() {
    let rounds = Counter::default();
    let counter = rounds.clone();
    let fiber = Fiber::start(move || {
        let _ = catch_unwind(stackful::suspend);
        for _ in 0..100_000 {
            let _ = catch_unwind(|| never().wait());
            counter.add();
        }
    });
    while_panicking(|| drop(fiber));
    assert!((1..=10_000).contains(&rounds.get()));
}
