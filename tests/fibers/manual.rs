//! Fibers that are resumed by hand.

use std::cell::Cell;
use std::collections::HashSet;
use std::panic::catch_unwind;
use std::rc::Rc;

use twoply::stackful::{self, Builder, Fiber};
use twoply::{Awaitable, Cancelled, Status};

use crate::common::{Counter, Trace, assert_panics};
use crate::support::poll;

#[path = "../../examples/fibers_in_turn.rs"]
#[expect(dead_code, reason = "the example's `main` is not called")]
mod fibers_in_turn;

#[test]
fn the_example_prints_what_its_header_shows() {
    let source = include_str!("../../examples/fibers_in_turn.rs");
    let shown: Vec<_> = (source.lines())
        .skip_while(|line| *line != "//! ```text")
        .skip(1)
        .take_while(|line| *line != "//! ```")
        .map(|line| line.trim_start_matches("//! "))
        .collect();
    let trace = Trace::default();
    let printed = trace.clone();
    fibers_in_turn::run(move |line| printed.push(line));
    assert!(shown.len() > 6);
    assert_eq!(trace.take(), shown);
}

#[test]
fn a_fiber_is_lazy_and_does_nothing_once_finished() {
    let turns = Counter::default();
    let counter = turns.clone();
    let mut fiber = Fiber::new(move || {
        counter.add();
        stackful::suspend();
        counter.add();
    });
    assert_eq!((fiber.status(), turns.get()), (Status::Ready, 0));
    assert_eq!((fiber.resume(), turns.get()), (Status::Suspended, 1));
    assert_eq!(fiber.status(), Status::Suspended);
    assert_eq!((fiber.resume(), turns.get()), (Status::Finished, 2));
    assert_eq!((fiber.resume(), turns.get()), (Status::Finished, 2));
    assert_eq!(fiber.status(), Status::Finished);
}

#[test]
fn start_runs_to_the_first_suspension() {
    assert_eq!(Fiber::start(stackful::suspend).status(), Status::Suspended);
    assert_eq!(Fiber::start(|| ()).status(), Status::Finished);
}

#[test]
fn a_suspension_returns_to_whoever_resumed() {
    let trace = Trace::default();
    let (in_inner, in_outer) = (trace.clone(), trace.clone());
    let inner = Rc::new(std::cell::RefCell::new(Fiber::new(move || {
        for turn in 0.. {
            in_inner.push(turn);
            stackful::suspend();
        }
    })));
    let lent = Rc::clone(&inner);
    let mut outer = Fiber::new(move || {
        lent.borrow_mut().resume();
        in_outer.push("outer");
        stackful::suspend();
        lent.borrow_mut().resume();
    });
    inner.borrow_mut().resume();
    outer.resume();
    inner.borrow_mut().resume();
    assert_eq!(outer.resume(), Status::Finished);
    assert_eq!(trace.take(), ["0", "1", "outer", "2", "3"]);
}

#[test]
fn a_thousand_fibers_nest() {
    fn nest(depth: u32, drops: Counter) -> Fiber {
        Fiber::start(move || {
            let _guard = drops.guard();
            let _inner = (depth > 1).then(|| nest(depth - 1, drops));
            stackful::suspend();
        })
    }
    let drops = Counter::default();
    let outermost = nest(1000, drops.clone());
    assert_eq!(drops.get(), 0);
    drop(outermost);
    assert_eq!(drops.get(), 1000);
}

#[test]
fn exit_runs_the_destructors_of_every_frame_and_ends_only_its_fiber() {
    fn descend(depth: u32, drops: &Counter) {
        let _guard = drops.guard();
        if depth == 1 {
            stackful::exit();
        }
        descend(depth - 1, drops);
        unreachable!();
    }
    let drops = Counter::default();
    let outer = Fiber::start(move || {
        let inner = drops.clone();
        assert_eq!(
            Fiber::new(move || descend(5, &inner)).resume(),
            Status::Finished
        );
        assert_eq!(drops.get(), 5);
        stackful::suspend();
    });
    assert_eq!(outer.status(), Status::Suspended);
}

#[test]
fn a_fiber_that_catches_its_exit_cannot_suspend_again() {
    let fiber = Fiber::start(|| {
        let payload = catch_unwind(|| -> () { stackful::exit() }).unwrap_err();
        assert!(payload.is::<Cancelled>());
        assert_eq!(stackful::try_suspend(), Err(Cancelled));
        stackful::suspend();
    });
    assert_eq!(fiber.status(), Status::Finished);
}

#[test]
fn suspend_and_exit_need_a_manual_fiber() {
    for call in [stackful::suspend, || stackful::exit()] {
        assert_panics("outside a fiber", call);
        let wrong = "needs the innermost fiber to be a `stackful::Fiber`";
        assert_panics(wrong, || poll(&mut stackful::awaitable(call)));
        assert_panics(wrong, || {
            Fiber::start(move || stackful::generator::<u64, _>(move |_| call()).for_each(drop))
        });
    }
}

#[test]
fn suspend_and_exit_do_not_cross_a_poll() {
    for call in [stackful::suspend, || stackful::exit()] {
        assert_panics("is polling", || {
            Fiber::start(move || twoply::block_on(async { call() }))
        });
        assert_panics("is polling", || {
            Fiber::start(move || async { call() }.wait())
        });
    }
}

#[test]
fn a_panic_reaches_the_resumer_and_finishes_the_fiber() {
    let mut fiber = Fiber::start(|| {
        stackful::suspend();
        Fiber::new(|| panic!("deep inside")).resume();
    });
    assert_panics("deep inside", || fiber.resume());
    assert_eq!(fiber.resume(), Status::Finished);
    assert_eq!(stackful::try_current(), None);
}

#[test]
fn current_describes_the_innermost_fiber() {
    assert_panics("outside a fiber", stackful::current);
    let seen = Rc::new(Cell::new(None));
    let report = Rc::clone(&seen);
    let builder = Builder::new().name("outer").stack_size(100_000);
    let body = move || {
        let _inner = Fiber::start(|| {
            assert_eq!(stackful::current().name(), None);
            stackful::suspend();
        });
        report.set(Some(twoply::block_on(async { stackful::current() })));
    };
    let mut fiber = builder.fiber(body).unwrap();
    assert!(format!("{fiber:?}").contains("outer"));
    fiber.resume();
    let current = seen.take().unwrap();
    assert_eq!((current.id(), current.name()), (fiber.id(), Some("outer")));
    assert_eq!(current.stack_size(), 128 * 1024);
}

#[test]
fn ids_are_not_repeated_on_any_thread() {
    let make = || -> Vec<_> { (0..5000).map(|_| Fiber::new(|| ()).id()).collect() };
    let threads = [std::thread::spawn(make), std::thread::spawn(make)];
    let ids = threads.map(|thread| thread.join().unwrap()).concat();
    assert_eq!(ids.into_iter().collect::<HashSet<_>>().len(), 10_000);
}

#[test]
fn a_backtrace_shows_the_frames_of_a_fiber() {
    #[inline(never)]
    fn frame_on_the_fiber() -> String {
        std::hint::black_box(std::backtrace::Backtrace::force_capture().to_string())
    }
    #[inline(never)]
    fn frame_of_the_resumer() -> String {
        std::hint::black_box(stackful::generator(|mut y| y.emit(frame_on_the_fiber())).collect())
    }
    let backtrace = frame_of_the_resumer();
    assert!(backtrace.contains("frame_on_the_fiber"), "{backtrace}");
    if cfg!(all(
        unix,
        target_arch = "x86_64",
        not(twoply_switch = "ucontext")
    )) {
        assert!(backtrace.contains("frame_of_the_resumer\n"), "{backtrace}");
    }
}
