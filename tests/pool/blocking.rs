use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use tokio_test::{assert_pending, task};
use twoply::{Awaitable, Status, block_on, spawn_blocking, spawn_fiber};

use crate::common::{assert_panics, payload_text};
use crate::support::{PATIENCE, Tally, join, wait_until};

#[test]
fn the_executor_goes_on_while_a_closure_blocks() {
    let sum = block_on(async {
        let (sender, receiver) = mpsc::channel();
        let blocked = spawn_blocking(move || receiver.recv_timeout(PATIENCE).unwrap());
        spawn_fiber(move || sender.send(spawn_blocking(|| 20).wait().unwrap()));
        blocked.await.unwrap() + 1
    });
    assert_eq!(sum, 21);
}

#[test]
fn no_executor_is_needed() {
    assert_eq!(spawn_blocking(|| 1).wait().unwrap(), 1);
    assert_eq!(
        futures::executor::block_on(spawn_blocking(|| 2)).unwrap(),
        2
    );
}

#[test]
fn waiting_for_a_slow_closure_is_no_deadlock() {
    let slow = || std::thread::sleep(Duration::from_millis(30));
    block_on(async { spawn_blocking(slow).await }).unwrap();
}

#[test]
fn closures_that_wait_for_each_other_each_get_a_thread() {
    for _ in 0..5 {
        let barrier = Arc::new(Barrier::new(16));
        let jobs = [(); 16].map(|()| {
            let barrier = barrier.clone();
            spawn_blocking(move || barrier.wait().is_leader())
        });
        let leaders = jobs.map(|job| usize::from(join(job).unwrap()));
        assert_eq!(leaders.iter().sum::<usize>(), 1);
    }
}

#[test]
fn a_panic_reaches_the_handle() {
    let error = join(spawn_blocking(|| panic!("on purpose"))).unwrap_err();
    assert_eq!(payload_text(&*error.into_panic()), "on purpose");
}

#[test]
fn a_started_closure_ignores_abort_and_wakes_only_the_latest_waiter() {
    let (sender, receiver) = mpsc::channel();
    let mut job = spawn_blocking(move || receiver.recv().unwrap());
    wait_until(|| job.status() == Status::Running);
    job.abort();
    let mut old = task::spawn(());
    old.enter(|cx, _| assert_pending!(std::pin::Pin::new(&mut job).poll(cx)));
    let mut new = task::spawn(job);
    assert_pending!(new.poll());
    sender.send(3).unwrap();
    wait_until(|| new.is_woken());
    assert!(!old.is_woken());
    assert_eq!(tokio_test::assert_ready_ok!(new.poll()), 3);
    assert_panics("after it gave its result", || new.poll());
}

#[test]
fn a_detached_closure_runs_and_its_value_is_dropped() {
    let drops = Tally::default();
    let (sender, receiver) = mpsc::channel();
    drop(spawn_blocking(move || receiver.recv().unwrap()));
    sender.send(drops.guard()).unwrap();
    wait_until(|| drops.get() == 1);
}

#[test]
fn joining_finished_jobs_lets_other_tasks_run() {
    let jobs = Vec::from_iter((0..1000).map(|_| spawn_blocking(|| ())));
    wait_until(|| jobs.iter().all(|job| job.is_finished()));
    block_on(async {
        let other = twoply::spawn(async {});
        for job in jobs {
            job.await.unwrap();
        }
        assert!(other.is_finished());
    });
}

#[test]
fn a_paused_clock_does_not_jump_past_a_closure() {
    block_on(async {
        twoply::time::pause();
        let slow = spawn_blocking(|| std::thread::sleep(Duration::from_millis(20)));
        let hour = Duration::from_secs(3600);
        twoply::time::timeout(hour, slow).await.unwrap().unwrap();
        // With the closure done, it jumps again.
        twoply::time::sleep(hour).await;
        twoply::time::resume();
    });
}
