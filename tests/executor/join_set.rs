//! `JoinSet`.

use std::future::pending;

use tokio_test::{assert_pending, assert_ready};
use twoply::task::{JoinSet, yield_now};
use twoply::{Awaitable, Executor, block_on, spawn_fiber};

use crate::common::{Counter, assert_panics};

async fn after_yields(count: usize) -> usize {
    for _ in 0..count {
        yield_now().await;
    }
    count
}

#[test]
fn results_come_in_the_order_that_tasks_end() {
    let outputs = block_on(async {
        let from_a_fiber = spawn_fiber(|| {
            let mut set: JoinSet<_> = [3, 0, 2].map(after_yields).into_iter().collect();
            set.spawn_fiber(|| after_yields(1).wait());
            assert_eq!(set.len(), 4);
            assert!(set.try_join_next().is_none());
            set.join_all().wait()
        });
        from_a_fiber.await.unwrap()
    });
    assert_eq!(outputs, [0, 1, 2, 3]);
}

#[test]
fn failures_are_reported_with_their_ids() {
    block_on(async {
        let mut set = JoinSet::new();
        let aborted = set.spawn(pending());
        let panicked = set.spawn(async { panic!("member") });
        let fine = set.spawn(async {});
        aborted.abort();
        for (handle, is_panic) in [(aborted, false), (panicked, true)] {
            let error = set.join_next().await.unwrap().unwrap_err();
            assert_eq!(
                (error.id(), error.is_panic()),
                (Some(handle.id()), is_panic)
            );
        }
        assert_eq!(set.join_next_with_id().await.unwrap().unwrap().0, fine.id());
        assert!(set.join_next().await.is_none());
    });
}

#[test]
fn a_cancelled_join_loses_no_result() {
    let (executor, mut set) = (Executor::new(), JoinSet::new());
    executor.block_on(async { set.spawn(after_yields(1)) });
    let mut join = tokio_test::task::spawn(set.join_next());
    assert_pending!(join.poll());
    executor.run_until_stalled();
    assert!(join.is_woken());
    drop(join);
    let result = assert_ready!(tokio_test::task::spawn(set.join_next()).poll());
    assert_eq!(result.unwrap().unwrap(), 1);
}

#[test]
fn dropping_aborts_and_detaching_does_not() {
    let (drops, ends) = (Counter::default(), Counter::default());
    let member = || {
        let (guard, ends) = (drops.guard(), ends.clone());
        async move {
            let _guard = guard;
            after_yields(2).await;
            ends.add();
        }
    };
    block_on(async {
        let mut set = JoinSet::from_iter([member(), member()]);
        set.shutdown().await;
        assert_eq!((set.len(), drops.get()), (0, 2));

        set.spawn(member());
        set.detach_all();
        set.spawn(pending());
        after_yields(4).await;
        assert!(set.try_join_next().is_none());
        assert_eq!((set.len(), ends.get()), (1, 1));

        set.spawn(member());
        drop(set);
        after_yields(4).await;
        assert_eq!((drops.get(), ends.get()), (4, 1));
    });
}

#[test]
fn join_all_passes_a_panic_on() {
    assert_panics("member", || {
        block_on(async {
            JoinSet::from_iter([async { panic!("member") }])
                .join_all()
                .await
        })
    });
}

#[test]
fn a_set_that_has_emptied_aborts_its_next_tasks_oldest_first() {
    twoply::block_on(async {
        let mut set = JoinSet::new();
        (0..10).for_each(|_| drop(set.spawn(async {})));
        while set.join_next().await.is_some() {}
        let ids = Vec::from_iter((0..10).map(|_| set.spawn(std::future::pending()).id()));
        twoply::task::yield_now().await;
        set.abort_all();
        for id in ids {
            assert_eq!(set.join_next().await.unwrap().unwrap_err().id(), Some(id));
        }
    });
}
