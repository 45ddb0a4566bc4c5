//! Join handles that take their task with them.

use std::future::pending;

use twoply::{Awaitable, Pool, Status, block_on, spawn, spawn_fiber, task::yield_now};

use crate::support::{Tally, join, wait_until};

#[test]
fn dropping_a_task_drops_the_children_that_it_holds() {
    let dropped = Tally::default();
    let guard = dropped.guard();
    block_on(async {
        let parent = spawn(async {
            let child = spawn_fiber(move || (pending::<()>().wait(), guard));
            child.abort_on_drop().await
        });
        let parent = parent.abort_on_drop();
        yield_now().await;
        yield_now().await;
        assert_eq!((parent.status(), dropped.get()), (Status::Suspended, 0));
        drop(parent);
        yield_now().await;
        yield_now().await;
        assert_eq!(dropped.get(), 1);
    });
}

#[test]
fn dropping_a_remote_handle_cancels_its_started_job() {
    let (pool, dropped) = (Pool::new(1), Tally::default());
    let guard = dropped.guard();
    let job = pool.spawn_fiber(move || (pending::<()>().wait(), guard));
    wait_until(|| job.status() == Status::Suspended);
    drop(job.abort_on_drop());
    wait_until(|| dropped.get() == 1);
}

#[test]
fn an_awaited_or_detached_handle_gives_the_result() {
    block_on(async {
        assert_eq!(spawn(async { 1 }).abort_on_drop().await.unwrap(), 1);
        assert_eq!(
            spawn(async { 2 }).abort_on_drop().detach().await.unwrap(),
            2
        );
    });
    let pool = Pool::new(1);
    assert_eq!(pool.spawn_fiber(|| 3).abort_on_drop().wait().unwrap(), 3);
    assert_eq!(
        join(pool.spawn_fiber(|| 4).abort_on_drop().detach()).unwrap(),
        4
    );
}
