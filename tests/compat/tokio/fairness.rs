//! Neither scheduler starves the other, and each one's budget holds in the other's tasks.

use std::cell::Cell;
use std::rc::Rc;

use futures::FutureExt;
use tokio::sync::Semaphore;
use tokio::task::spawn_local;
use twoply::{Awaitable, net, spawn, spawn_fiber, task, time};

use super::support::{MOMENT, on_both};
use crate::common::Counter;

/// Counts how often `operation` is ready before a task that is queued behind this one runs.
async fn streak(operation: impl AsyncFn()) -> usize {
    let has_run = Rc::new(Cell::new(false));
    let flag = has_run.clone();
    spawn(async move { flag.set(true) });
    for count in 0..100_000 {
        if has_run.get() {
            return count;
        }
        operation().await;
    }
    panic!("the task never yielded");
}

async fn tokio_operation() {
    drop(Semaphore::new(1).acquire().await);
}

async fn our_operation() {
    drop(twoply::sync::Mutex::new(()).lock().await);
}

#[test]
fn tokios_budget_makes_our_task_and_our_fiber_yield() {
    on_both(async {
        let in_select = async || {
            tokio::select! {
                () = async {} => {}
                () = tokio_operation() => {}
            }
            tokio_operation().await;
        };
        let streaks = [
            spawn(streak(tokio_operation)).await,
            spawn(streak(in_select)).await,
            spawn_fiber(|| streak(tokio_operation).wait()).await,
        ];
        for streak in streaks.map(Result::unwrap) {
            assert!((30..200).contains(&streak), "{streak}");
        }
    });
}

#[test]
fn each_of_our_polls_has_a_tokio_budget_of_its_own() {
    let hundred = async || (0..100).all(|_| tokio_operation().now_or_never().is_some());
    on_both(async {
        for task in Vec::from_iter((0..20).map(|_| spawn(hundred()))) {
            assert!(task.await.unwrap());
        }
    });
}

#[test]
fn our_locks_make_a_tokio_task_yield_and_each_of_its_polls_has_a_budget() {
    on_both(async {
        assert!(spawn_local(streak(our_operation)).await.unwrap() >= 100);
        let hundred = async || (0..100).all(|_| our_operation().now_or_never().is_some());
        for task in Vec::from_iter((0..20).map(|_| spawn_local(hundred()))) {
            assert!(task.await.unwrap());
        }
    });
}

#[test]
fn tasks_that_wake_each_other_across_the_two_starve_nothing() {
    on_both(async {
        let (ask, mut asked) = tokio::sync::mpsc::channel(1);
        spawn_local(async move { while ask.send(()).await.is_ok() {} });
        spawn(async move { while asked.recv().await.is_some() {} });
        spawn(use_everything()).await.unwrap();
        spawn_local(use_everything()).await.unwrap();
    });
}

#[test]
fn a_wake_from_a_tokio_task_does_not_make_tokio_park() {
    const MESSAGES: usize = 1000;
    let parks = Counter::default();
    on_both(async {
        let (send, mut receive) = tokio::sync::mpsc::channel(1);
        spawn_local(async move { while send.send(()).await.is_ok() {} });
        // tokio ends this kind of yield each time that it has asked the kernel for events.
        let parks = parks.clone();
        spawn_local(async move {
            loop {
                tokio::task::yield_now().await;
                parks.add();
            }
        });
        let take_all = async move {
            for _ in 0..MESSAGES {
                receive.recv().await.unwrap();
            }
        };
        spawn(take_all).await.unwrap();
    });
    assert!((1..MESSAGES / 2).contains(&parks.get()), "{}", parks.get());
}

/// Needs the timers and the sockets of both.
async fn use_everything() {
    time::sleep(MOMENT).await;
    tokio::time::sleep(MOMENT).await;
    let ours = net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let theirs = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let (to_ours, to_theirs) = (ours.local_addr().unwrap(), theirs.local_addr().unwrap());
    let our_side = async {
        ours.recv_from(&mut [0]).await.unwrap();
        time::sleep(MOMENT).await;
        ours.send_to(&[2], to_theirs).await.unwrap();
    };
    let their_side = async {
        time::sleep(MOMENT).await;
        theirs.send_to(&[1], to_ours).await.unwrap();
        let mut reply = [0];
        theirs.recv_from(&mut reply).await.unwrap();
        assert_eq!(reply, [2]);
    };
    futures::join!(our_side, their_side);
}

#[test]
fn tasks_that_never_stop_running_on_either_side_starve_nothing() {
    for (ours_spin, theirs_spin) in [(true, false), (false, true), (true, true)] {
        let turns = [Counter::default(), Counter::default()];
        let spin = |turns: Counter| async move {
            loop {
                turns.add();
                task::yield_now().await;
            }
        };
        on_both(async {
            let _ours = ours_spin.then(|| spawn(spin(turns[0].clone())));
            let _theirs = theirs_spin.then(|| spawn_local(spin(turns[1].clone())));
            spawn(use_everything()).await.unwrap();
            spawn_local(use_everything()).await.unwrap();
        });
        assert_eq!(turns.map(|it| it.get() > 1), [ours_spin, theirs_spin]);
    }
}
