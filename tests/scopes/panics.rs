//! A panic at each step, and where it arrives.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;

use twoply::task::{fiber_scope, scope, yield_now};
use twoply::{Awaitable, Executor, block_on, stackful};

use crate::common::{assert_panics, payload_text};
use crate::support::{Finally, Tally, never, poll_once};

#[test]
fn a_panic_that_a_handle_takes_goes_no_further() {
    fiber_scope(|scope| {
        let task = scope.spawn(async { panic!("taken") });
        let fiber = scope.spawn_fiber(|| -> () { panic!("taken") });
        for child in [task, fiber] {
            assert_eq!(
                payload_text(&*child.wait().unwrap_err().into_panic()),
                "taken"
            );
        }
    });
}

#[test]
fn the_first_panic_that_no_handle_takes_arrives_once_the_rest_have_ended() {
    for keeps_handle in [false, true] {
        let finished = Cell::new(false);
        assert_panics("first", || {
            block_on(scope(async |scope| {
                let handle = Some(scope.spawn(async { panic!("first") })).filter(|_| keeps_handle);
                yield_now().await;
                drop(handle);
                scope.spawn_fiber(|| -> () { panic!("second") });
                scope.spawn(async {
                    yield_now().await;
                    finished.set(true);
                });
            }));
        });
        assert!(finished.get());
    }
}

#[test]
fn a_panic_in_the_body_cancels_the_children_and_goes_before_theirs() {
    let gone = Cell::new(0);
    assert_panics("body", || {
        block_on(scope(async |scope| {
            let held = Tally(&gone);
            scope.spawn(async { (never().await, drop(held)) });
            scope.spawn(async { panic!("child") });
            yield_now().await;
            panic!("body");
        }));
    });
    assert_panics("body", || {
        fiber_scope(|scope| {
            let held = Tally(&gone);
            scope.spawn_fiber(|| (never().wait(), drop(held)));
            yield_now().wait();
            panic!("body");
        });
    });
    assert_eq!(gone.get(), 2);
}

#[test]
fn a_panic_in_any_destructor_arrives_and_the_rest_are_dropped() {
    for step in [
        "finished future",
        "aborted future",
        "fiber",
        "output",
        "kept output",
    ] {
        let gone = Cell::new(0);
        assert_panics(step, || {
            fiber_scope(|scope| {
                let bomb = Finally(move || panic!("{step}"));
                match step {
                    "finished future" => drop(scope.spawn(poll_fn(move |_| {
                        let _ = &bomb;
                        Poll::Ready(())
                    }))),
                    "aborted future" => scope.spawn(async { drop(bomb) }).abort(),
                    "fiber" => scope.spawn_fiber(|| drop(bomb)).abort(),
                    "output" => drop(scope.spawn(async { bomb })),
                    _ => {
                        let _handle = scope.spawn(async { bomb });
                        yield_now().wait();
                    }
                }
                scope.spawn(async { Tally(&gone) });
                Tally(&gone)
            })
        });
        assert_eq!(gone.get(), 2, "{step}");
    }
}

#[test]
fn panics_in_the_midst_of_a_cancellation_stop_nothing() {
    for is_unwinding in [false, true] {
        let gone = Cell::new(0);
        let mut future = Box::pin(scope(async |scope| {
            for _ in 0..3 {
                let held = (Finally(|| panic!("destructor")), Tally(&gone));
                scope.spawn(async { (never().await, drop(held)) });
            }
        }));
        assert!(poll_once(future.as_mut()).is_pending());
        assert_panics(if is_unwinding { "owner" } else { "destructor" }, || {
            let _future = future;
            assert!(!is_unwinding, "owner");
        });
        assert_eq!(gone.get(), 3);
    }
}

#[test]
fn a_panic_is_not_lost_with_an_aborted_scope() {
    let executor = Executor::new();
    let task = executor.spawn(scope(async |scope| {
        scope.spawn(async { panic!("child") });
        never().await;
    }));
    let fiber = executor.spawn_fiber(|| {
        fiber_scope(|scope| {
            scope.spawn(async { panic!("child") });
            never().wait();
        });
    });
    executor.run_until_stalled();
    for root in [task, fiber] {
        root.abort();
        let payload = executor.block_on(root).unwrap_err().into_panic();
        assert_eq!(payload_text(&*payload), "child");
    }
}

#[test]
fn a_payload_that_panics_when_dropped_does_no_harm() {
    assert_panics("first", || {
        block_on(scope(async |scope| {
            scope.spawn(async { panic!("first") });
            scope.spawn(async {
                std::panic::panic_any(Finally(|| std::panic::resume_unwind(Box::new(()))))
            });
        }));
    });
}

#[test]
fn a_fiber_that_finds_no_stack_is_reported() {
    let huge = || stackful::Builder::new().stack_size(usize::MAX / 2);
    assert_panics("could not start", || {
        fiber_scope(|scope| {
            let error = scope.spawn_fiber_with(huge(), || ()).wait().unwrap_err();
            assert!(error.start_error().is_some());
            scope.spawn_fiber_with(huge(), || ());
        });
    });
}

#[test]
fn misuse_names_its_cure() {
    assert_panics("use `.await` there", || {
        block_on(async { fiber_scope(|_| ()) })
    });
    assert_panics("use `.await` there", || {
        futures::executor::block_on(scope(async |_| yield_now().wait()));
    });
    assert_panics("keep the result", || {
        block_on(scope(async |scope| {
            let mut child = scope.spawn(async {});
            (&mut child).await.unwrap();
            child.await
        }))
    });
}
