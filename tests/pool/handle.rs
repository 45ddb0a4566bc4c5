use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::thread;

use twoply::task::{Monitor, yield_now};
use twoply::{Awaitable, Executor, Handle, RemoteJoinHandle, Status, block_on, spawn_blocking};

use crate::common::assert_panics;
use crate::support::{Tally, join};

#[test]
fn another_thread_spawns_tasks_and_fibers_onto_an_executor() {
    let threads = block_on(async {
        let handle = Handle::current();
        spawn_blocking(move || {
            let task = handle.spawn(|| async {
                let local = Rc::new(thread::current().id());
                yield_now().await;
                *local
            });
            let fiber = handle.spawn_fiber(|| {
                yield_now().wait();
                thread::current().id()
            });
            [task.wait().unwrap(), fiber.wait().unwrap()]
        })
        .await
    });
    assert_eq!(threads.unwrap(), [thread::current().id(); 2]);
}

#[test]
fn a_job_passes_through_each_status() {
    let executor = Executor::new();
    let (sender, receiver) = futures::channel::oneshot::channel();
    let job = executor.handle().spawn(|| receiver);
    assert_eq!(job.status(), Status::Ready);
    executor.run_until_stalled();
    assert_eq!(job.status(), Status::Suspended);
    sender.send(1).unwrap();
    executor.run_until_stalled();
    assert_eq!(job.status(), Status::Finished);
    assert_eq!(job.wait().unwrap(), Ok(1));
}

#[test]
fn jobs_for_an_executor_that_closes_or_has_closed_are_cancelled() {
    let drops = Tally::default();
    let executor = Executor::new();
    let handle = executor.handle();
    let spawn = || {
        let guard = drops.guard();
        handle.spawn(|| async move {
            let _guard = guard;
            std::future::pending::<()>().await;
        })
    };
    let started = spawn();
    executor.run_until_stalled();
    let queued = spawn();
    drop(executor);
    for job in [started, queued, spawn()] {
        assert!(join(job).unwrap_err().is_cancelled());
    }
    assert_eq!(drops.get(), 3);
}

#[test]
fn the_dump_shows_where_a_job_was_spawned_and_where_its_fiber_waits() {
    let executor = Executor::new();
    let spawn_line = line!() + 1;
    let _job = executor.handle().spawn_fiber(|| {
        std::future::pending::<()>().wait();
    });
    executor.run_until_stalled();
    let dump = executor.dump().to_string();
    for line in [spawn_line, spawn_line + 1] {
        assert!(dump.contains(&format!("{}:{line}:", file!())), "{dump}");
    }
}

#[test]
fn a_detached_job_does_not_hide_a_deadlock() {
    assert_panics(file!(), || {
        block_on(async {
            let job = Handle::current().spawn(std::future::pending::<()>);
            while job.status() != Status::Suspended {
                yield_now().await;
            }
            drop(job);
            std::future::pending::<()>().await;
        })
    });
}

#[test]
fn there_is_no_current_handle_outside_an_executor() {
    assert!(Handle::try_current().is_none());
    assert_panics("Executor::handle", Handle::current);
}

#[test]
fn handles_and_monitors_do_not_each_make_a_task() {
    block_on(async {
        let _first = Handle::current();
        let next_id = || {
            twoply::spawn(async {})
                .id()
                .to_string()
                .parse::<u64>()
                .unwrap()
        };
        let before = next_id();
        let _many = Vec::from_iter((0..100).map(|_| (Handle::current(), Monitor::current())));
        assert_eq!(next_id(), before + 1);
    });
}

#[test]
fn each_block_on_has_a_working_handle_and_an_earlier_one_stays_closed() {
    let earlier = block_on(async { Handle::current() });
    block_on(async {
        assert_eq!(Handle::current().spawn(|| async { 1 }).await.unwrap(), 1);
        assert!(earlier.spawn(|| async {}).await.unwrap_err().is_cancelled());
    });
}

#[test]
fn a_deadlock_is_reported_only_once_the_last_handle_has_gone() {
    let drops = Tally::default();
    assert_panics("deadlock", || {
        block_on(async {
            let held = (drops.guard(), Handle::current().clone());
            thread::spawn(move || {
                thread::sleep(std::time::Duration::from_millis(150));
                drop(held);
            });
            std::future::pending::<()>().await;
        })
    });
    assert_eq!(drops.get(), 1);
}

#[test]
fn a_fiber_job_shows_its_status_and_hears_an_abort_at_every_resumption() {
    let (executor, own) = (
        Executor::new(),
        Arc::new(OnceLock::<RemoteJoinHandle<()>>::new()),
    );
    let (inner, turns) = (own.clone(), Tally::default());
    let counted = turns.clone();
    let job = executor.handle().spawn_fiber(move || {
        loop {
            assert_eq!(inner.get().unwrap().status(), Status::Running);
            counted.add();
            yield_now().wait();
        }
    });
    let job = own.get_or_init(|| job);
    executor.tick();
    for turn in 1..=3 {
        executor.tick();
        assert_eq!((job.status(), turns.get()), (Status::Suspended, turn));
    }
    job.abort();
    executor.tick();
    assert_eq!((job.status(), turns.get()), (Status::Finished, 3));
}

#[test]
fn join_handles_and_yields_are_terminated_once_they_give_their_output() {
    async fn check(mut future: impl futures::future::FusedFuture + Unpin) {
        assert!(futures::poll!(&mut future).is_pending() && !future.is_terminated());
        (&mut future).await;
        assert!(future.is_terminated());
    }
    block_on(async {
        check(twoply::spawn(async {})).await;
        check(Handle::current().spawn(|| async {})).await;
        check(yield_now()).await;
        check(twoply::task::yield_to(twoply::task::current())).await;
    });
}
