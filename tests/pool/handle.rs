use std::rc::Rc;
use std::thread;

use twoply::task::yield_now;
use twoply::{Awaitable, Executor, Handle, Status, block_on, spawn_blocking};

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
