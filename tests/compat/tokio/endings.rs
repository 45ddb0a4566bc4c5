//! What becomes of both sides' tasks when `compat::tokio::block_on` ends, or cannot begin.

use std::future::pending;

use futures::FutureExt;
use tokio::task::spawn_local;
use twoply::{Awaitable, compat, spawn, spawn_fiber, stackful, time};

use super::support::{HOUR, MOMENT, on_both};
use crate::common::{Counter, Trace, assert_panics, on_drop};

/// Waits for ever, and when dropped spawns on both sides and makes a timer of tokio's.
async fn linger(name: &'static str, trace: Trace, dropped: Counter) {
    let _last = on_drop(move || {
        let (first, second) = (dropped.guard(), dropped.guard());
        spawn(async move { drop(first) });
        spawn_local(async move { drop(second) });
        drop(tokio::time::sleep(MOMENT));
        trace.push(name);
    });
    pending().await
}

#[test]
fn our_tasks_go_before_tokios_and_destructors_can_use_both() {
    for panics in [false, true] {
        let (trace, dropped) = (Trace::default(), Counter::default());
        let lingering = |name| linger(name, trace.clone(), dropped.clone());
        let main = async {
            spawn_local(lingering("tokio's"));
            spawn(lingering("task"));
            let on_fiber = lingering("fiber");
            spawn_fiber(|| on_fiber.wait());
            tokio::spawn(async {}).await.unwrap();
            assert!(!panics, "on purpose");
        };
        match panics {
            true => assert_panics("on purpose", || on_both(main)),
            false => on_both(main),
        }
        assert_eq!(trace.take(), ["task", "fiber", "tokio's"]);
        assert_eq!(dropped.get(), 6);
    }
}

#[test]
fn a_blocking_closure_of_tokios_that_waits_for_our_task_does_not_hang_the_end() {
    on_both(async {
        let (sender, receiver) = std::sync::mpsc::channel::<()>();
        let (started, has_started) = tokio::sync::oneshot::channel();
        spawn(pending().map(move |()| drop(sender)));
        tokio::task::spawn_blocking(move || (started.send(()), receiver.recv()));
        has_started.await.unwrap();
    });
}

#[test]
fn the_thread_can_run_either_kind_of_block_on_afterwards() {
    for _ in 0..3 {
        on_both(time::sleep(MOMENT));
        let job = twoply::spawn_blocking(|| std::thread::sleep(MOMENT));
        twoply::block_on(job).unwrap();
    }
    assert_panics("deadlock", || twoply::block_on(pending::<()>()));
}

#[test]
fn clean_up_that_blocks_in_a_tokio_task_leaves_our_tasks_wakeable() {
    on_both(async {
        let (sender, receiver) = twoply::sync::oneshot::channel();
        spawn_local(async move {
            let mut fiber = stackful::awaitable(|| {
                let _last = on_drop(|| twoply::spawn_blocking(|| ()).wait().unwrap());
                pending::<()>().wait();
            });
            assert!(futures::poll!(&mut fiber).is_pending());
            drop(fiber);
            sender.send(()).unwrap();
        });
        receiver.await.unwrap();
    });
}

#[test]
fn a_destructor_that_needs_tokio_gives_up_at_once_or_spawns() {
    struct Goodbye(Option<tokio::sync::oneshot::Sender<bool>>);

    impl Drop for Goodbye {
        fn drop(&mut self) {
            let gave_up = tokio::time::sleep(HOUR).try_wait().is_err();
            let report = self.0.take().unwrap();
            tokio::spawn(async move { report.send(gave_up) });
        }
    }

    on_both(async {
        let (report, reported) = tokio::sync::oneshot::channel();
        let fiber = twoply::spawn_fiber(|| {
            let _goodbye = Goodbye(Some(report));
            tokio::time::sleep(HOUR).wait();
        });
        twoply::task::yield_now().await;
        fiber.abort();
        assert!(reported.await.unwrap());
    });
}

#[test]
fn it_refuses_to_run_inside_either_library() {
    let nested = || async { compat::tokio::block_on(async {}) };
    assert_panics("executor is running", || twoply::block_on(nested()));
    assert_panics("executor is running", || on_both(nested()));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    assert_panics("within a runtime", || runtime.block_on(nested()));
}
