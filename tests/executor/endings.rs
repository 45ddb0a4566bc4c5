//! Returning, panicking, aborting and dropping the handle, in every order.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures::FutureExt;
use tokio_test::{assert_pending, assert_ready};
use twoply::task::{self, JoinError, JoinHandle, yield_now};
use twoply::{Awaitable, Executor, block_on, spawn, spawn_fiber};

use crate::common::{Counter, OnDrop, assert_panics, on_drop, payload_text};

/// When the handle is used: before each of the task's two polls, after both, or inside the second.
#[derive(Clone, Copy, Debug, PartialEq)]
enum When {
    BeforeTick(usize),
    InLastPoll,
    InDestructor,
    Never,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    abort: When,
    detach: When,
    poll_panics: bool,
    drop_panics: bool,
    output_drop_panics: bool,
}

#[derive(Clone)]
struct Scene {
    case: Case,
    handle: Rc<RefCell<Option<JoinHandle<OnDrop>>>>,
    abort: Rc<RefCell<Option<task::AbortHandle>>>,
    polls: Counter,
    drops: Counter,
    output_drops: Counter,
}

impl Scene {
    fn reach(&self, now: When) {
        if self.case.abort == now {
            self.abort.borrow().as_ref().unwrap().abort();
        }
        if self.case.detach == now {
            drop(self.handle.take());
        }
    }
}

struct Subject(Scene);

impl Future for Subject {
    type Output = OnDrop;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<OnDrop> {
        let scene = &self.0;
        scene.polls.add();
        cx.waker().wake_by_ref();
        if scene.polls.get() == 1 {
            return Poll::Pending;
        }
        scene.reach(When::InLastPoll);
        if scene.case.poll_panics {
            quiet_panic("poll");
        }
        let (drops, panics) = (scene.output_drops.clone(), scene.case.output_drop_panics);
        Poll::Ready(on_drop(move || {
            drops.add();
            if panics {
                quiet_panic("output");
            }
        }))
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        self.0.drops.add();
        self.0.reach(When::InDestructor);
        if self.0.case.drop_panics {
            quiet_panic("drop");
        }
    }
}

fn quiet_panic(text: &'static str) -> ! {
    std::panic::resume_unwind(Box::new(text))
}

fn check(case: Case) {
    let executor = Executor::new();
    let scene = Scene {
        case,
        handle: Rc::default(),
        abort: Rc::default(),
        polls: Counter::default(),
        drops: Counter::default(),
        output_drops: Counter::default(),
    };
    let handle = executor.spawn(Subject(scene.clone()));
    scene.abort.replace(Some(handle.abort_handle()));
    scene.handle.replace(Some(handle));
    let bystander = executor.spawn(yield_now());
    for tick in 0..3 {
        scene.reach(When::BeforeTick(tick));
        executor.tick();
    }

    let polls = match case.abort {
        When::BeforeTick(tick) => tick,
        _ => 2,
    };
    let outcome = match polls {
        2 if case.poll_panics => "poll",
        _ if case.drop_panics => "drop",
        2 => "output",
        _ => "cancelled",
    };
    if let Some(mut handle) = scene.handle.take() {
        match handle.try_join().unwrap() {
            Ok(output) => {
                assert_eq!(
                    (outcome, scene.output_drops.get()),
                    ("output", 0),
                    "{case:?}"
                );
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(output)));
            }
            Err(error) if error.is_cancelled() => assert_eq!(outcome, "cancelled", "{case:?}"),
            Err(error) => assert_eq!(payload_text(&*error.into_panic()), outcome, "{case:?}"),
        }
    }
    let outputs = usize::from(polls == 2 && !case.poll_panics);
    let counts = (
        scene.polls.get(),
        scene.drops.get(),
        scene.output_drops.get(),
    );
    assert_eq!(counts, (polls, 1, outputs), "{case:?}");
    assert!(bystander.is_finished());
    assert_eq!(executor.stats().live_tasks, 0);
}

#[test]
fn every_order_of_panic_abort_and_detach_polls_and_drops_exactly() {
    use When::*;
    let moments = [
        BeforeTick(0),
        BeforeTick(1),
        BeforeTick(2),
        InLastPoll,
        InDestructor,
        Never,
    ];
    for abort in moments {
        for detach in moments {
            for panics in 0..8 {
                check(Case {
                    abort,
                    detach,
                    poll_panics: panics & 1 != 0,
                    drop_panics: panics & 2 != 0,
                    output_drop_panics: panics & 4 != 0,
                });
            }
        }
    }
}

#[test]
fn a_task_that_aborts_itself_is_not_polled_again() {
    let (executor, polls) = (Executor::new(), Counter::default());
    let own = Rc::new(RefCell::new(None::<task::AbortHandle>));
    let (counter, slot) = (polls.clone(), Rc::clone(&own));
    let handle = executor.spawn(poll_fn(move |_| {
        counter.add();
        slot.borrow().as_ref().unwrap().abort();
        Poll::<()>::Pending
    }));
    own.replace(Some(handle.abort_handle()));
    assert!(executor.block_on(handle).unwrap_err().is_cancelled());
    assert_eq!(polls.get(), 1);
}

#[test]
fn aborting_a_fiber_task_unwinds_it_as_that_task() {
    let seen = Rc::new(RefCell::new(None));
    block_on(async {
        let slot = Rc::clone(&seen);
        let fiber = spawn_fiber(move || {
            let _guard = on_drop(move || *slot.borrow_mut() = Some(task::current().id()));
            pending::<()>().wait();
        });
        yield_now().await;
        fiber.abort();
        let id = fiber.id();
        let error = fiber.await.unwrap_err();
        assert!(error.is_cancelled());
        assert_eq!((error.id(), seen.take()), (Some(id), Some(id)));
    });
}

#[test]
fn a_fiber_with_no_stack_fails_alone() {
    block_on(async {
        let refused = task::Builder::new()
            .stack_size(usize::MAX / 2)
            .spawn_fiber(|| ());
        let error = refused.await.unwrap_err();
        assert!(error.start_error().is_some() && !error.is_panic() && !error.is_cancelled());
        assert!(error.to_string().contains("could not start"), "{error}");
        assert_eq!(spawn_fiber(|| 1).await.unwrap(), 1);
    });
}

#[test]
fn a_join_error_tells_the_panic_and_crosses_threads() {
    fn shareable(error: JoinError) -> Box<dyn std::error::Error + Send + Sync> {
        error.into()
    }
    let error = block_on(async {
        spawn(async { panic!("lost {}", line!()) })
            .await
            .unwrap_err()
    });
    assert!(shareable(error).to_string().contains("panicked: lost "));
    let executor = Executor::new();
    let aborted = executor.spawn(async {});
    aborted.abort();
    let error = executor.block_on(aborted).unwrap_err();
    assert_panics("is_panic", || error.into_panic());
}

#[test]
fn a_payload_whose_destructor_panics_is_contained() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(Bomb));
        }
    }
    let after = block_on(async {
        spawn(async { std::panic::resume_unwind(Box::new(Bomb)) });
        spawn(async { 1 }).await
    });
    assert_eq!(after.unwrap(), 1);
}

#[test]
fn a_handle_wakes_only_its_newest_waker_and_keeps_none() {
    let executor = Executor::new();
    let mut handle = executor.spawn(async { 7 });
    let mut old = tokio_test::task::spawn(());
    let mut new = tokio_test::task::spawn(());
    assert_pending!(old.enter(|cx, _| handle.poll_unpin(cx)));
    assert_pending!(new.enter(|cx, _| handle.poll_unpin(cx)));
    executor.tick();
    assert!(new.is_woken() && !old.is_woken());
    assert_eq!((old.waker_ref_count(), new.waker_ref_count()), (1, 1));
    assert_eq!(
        assert_ready!(new.enter(|cx, _| handle.poll_unpin(cx))).unwrap(),
        7
    );
    assert_panics("after it gave its result", || handle.now_or_never());
}
