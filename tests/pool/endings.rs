//! Panic, abort and detach, in every order.

use std::future::{pending, poll_fn};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::thread;

use twoply::task::yield_now;
use twoply::{Awaitable, Pool, RemoteJoinHandle, Status};

use crate::common::payload_text;
use crate::support::{Tally, join, occupy, on_drop, wait_until};

#[track_caller]
fn assert_panicked<T>(job: RemoteJoinHandle<T>, expected: &str) {
    let error = join(job).err().expect("the job should have failed");
    assert_eq!(payload_text(&*error.into_panic()), expected);
}

#[test]
fn a_panic_anywhere_in_a_job_fails_that_job_alone() {
    let pool = Pool::new(1);
    let making = pool.spawn(|| -> std::future::Ready<()> { panic!("making") });
    let polling = pool.spawn(|| async {
        yield_now().await;
        panic!("polling")
    });
    let dropping = pool.spawn(|| {
        let bomb = on_drop(|| panic!("dropping"));
        poll_fn(move |_| {
            let _ = &bomb;
            Poll::Ready(())
        })
    });
    assert_panicked(making, "making");
    assert_panicked(polling, "polling");
    assert_panicked(dropping, "dropping");
    assert_panicked(pool.spawn_fiber(|| panic!("fiber")), "fiber");
    assert_eq!(join(pool.spawn(|| async { 1 })).unwrap(), 1);
}

#[test]
fn a_queued_job_is_aborted_at_once_and_never_runs() {
    let (pool, drops) = (Pool::new(1), Tally::default());
    let busy = occupy(&pool);
    let guard = drops.guard();
    let job = pool.spawn_fiber(move || std::mem::forget(guard));
    job.abort();
    job.abort();
    assert_eq!((job.status(), drops.get()), (Status::Finished, 1));
    drop(busy);
    join(pool.spawn(|| async {})).unwrap();
    assert!(join(job).unwrap_err().is_cancelled());
}

#[test]
fn an_aborted_task_is_not_polled_again_and_is_dropped_on_its_thread_first() {
    let (pool, polls, drops) = (Pool::new(2), Tally::default(), Tally::default());
    let (polled, dropped) = (polls.clone(), drops.clone());
    let job = pool.spawn(|| {
        let home = thread::current().id();
        let guard = on_drop(move || {
            assert_eq!(thread::current().id(), home);
            thread::sleep(std::time::Duration::from_millis(10));
            dropped.add();
        });
        poll_fn(move |_| {
            let _ = &guard;
            polled.add();
            Poll::<()>::Pending
        })
    });
    wait_until(|| job.status() == Status::Suspended);
    job.abort();
    assert!(join(job).unwrap_err().is_cancelled());
    assert_eq!((polls.get(), drops.get()), (1, 1));
}

#[test]
fn an_aborted_fiber_unwinds_even_if_its_handle_is_dropped() {
    let (pool, drops) = (Pool::new(1), Tally::default());
    let guard = drops.guard();
    let job = pool.spawn_fiber(move || {
        let _guard = guard;
        pending::<()>().wait();
    });
    wait_until(|| job.status() == Status::Suspended);
    job.abort();
    drop(job);
    wait_until(|| drops.get() == 1);
}

#[test]
fn a_destructor_that_panics_on_abort_reaches_the_handle() {
    let pool = Pool::new(1);
    let spawn = || {
        let bomb = on_drop(|| panic!("dropping"));
        pool.spawn(|| async move {
            let _bomb = bomb;
            pending::<()>().await;
        })
    };
    let started = spawn();
    let busy = occupy(&pool);
    let queued = spawn();
    queued.abort();
    assert_panicked(queued, "dropping");
    started.abort();
    drop(busy);
    assert_panicked(started, "dropping");
}

#[test]
fn a_job_that_aborts_itself_ends_at_its_next_suspension() {
    let pool = Pool::new(1);
    for yields_first in [false, true] {
        let own_handle = Arc::new(OnceLock::<RemoteJoinHandle<()>>::new());
        let inner = own_handle.clone();
        let job = pool.spawn(move || async move {
            if yields_first {
                yield_now().await;
            }
            OnceLock::wait(&inner).abort();
            drop(inner);
            pending().await
        });
        own_handle.set(job).unwrap();
        wait_until(|| own_handle.get().unwrap().is_finished());
        let job = Arc::into_inner(own_handle).unwrap().into_inner().unwrap();
        assert!(join(job).unwrap_err().is_cancelled());
    }
}

#[test]
fn an_abort_after_the_end_changes_nothing() {
    let pool = Pool::new(1);
    let job = pool.spawn(|| async { 5 });
    wait_until(|| job.is_finished());
    job.abort();
    assert_eq!(join(job).unwrap(), 5);
}

#[test]
fn a_detached_job_runs_and_a_panic_from_its_value_harms_nobody() {
    let (pool, drops) = (Pool::new(1), Tally::default());
    let busy = occupy(&pool);
    let value = (drops.guard(), on_drop(|| panic!("dropping")));
    drop(pool.spawn(|| async { value }));
    drop(busy);
    join(pool.spawn(|| async {})).unwrap();
    assert_eq!(drops.get(), 1);
}

#[test]
fn aborts_that_race_with_starts_drop_everything_once() {
    let (pool, drops) = (Pool::new(2), Tally::default());
    let jobs = Vec::from_iter((0..2000).map(|index| {
        let guard = drops.guard();
        let job = pool.spawn(|| async move {
            let _guard = guard;
            pending::<()>().await;
        });
        if index % 64 == 0 {
            thread::yield_now();
        }
        job
    }));
    jobs.iter().rev().for_each(RemoteJoinHandle::abort);
    assert!(
        jobs.into_iter()
            .all(|job| join(job).unwrap_err().is_cancelled())
    );
    assert_eq!(drops.get(), 2000);
}

#[test]
fn a_long_chain_of_results_that_hold_handles_is_dropped_without_recursion() {
    struct Link {
        _rest: Option<RemoteJoinHandle<Link>>,
        _guard: Box<dyn Send>,
    }
    let (pool, drops) = (Pool::new(1), Tally::default());
    let mut chain = None;
    for _ in 0..50_000 {
        let link = Link {
            _rest: chain.take(),
            _guard: Box::new(drops.guard()),
        };
        chain = Some(pool.spawn(|| async { link }));
    }
    wait_until(|| chain.as_ref().unwrap().is_finished());
    drop(chain);
    assert_eq!(drops.get(), 50_000);
}

#[test]
fn a_worker_outlives_a_waker_that_panics() {
    struct Bomb;

    impl std::task::Wake for Bomb {
        fn wake(self: Arc<Self>) {
            panic!("waking");
        }
    }

    let pool = Pool::new(1);
    let job = pool.spawn(|| async {
        let nap = || twoply::time::sleep(std::time::Duration::from_millis(20));
        let (mut first, bomb) = (Box::pin(nap()), Arc::new(Bomb).into());
        let _ = first
            .as_mut()
            .poll(&mut std::task::Context::from_waker(&bomb));
        nap().await;
    });
    join(job).unwrap();
}
