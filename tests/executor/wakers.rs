//! Wakers at home, on other threads, and after their task, executor or thread has gone.

use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Poll, Waker};
use std::thread;

use futures::channel::oneshot;
use twoply::task::yield_now;
use twoply::{Executor, block_on, spawn};

use crate::common::{Counter, on_drop};
use crate::{own_waker, until_woken};

fn elsewhere<T: Send>(action: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(action).join().unwrap())
}

/// Spawns a task that never ends, and returns its waker and its count of polls.
fn sleeper(executor: &Executor) -> (Waker, Counter) {
    let (polls, (sender, receiver)) = (Counter::default(), mpsc::channel());
    let counter = polls.clone();
    executor.spawn(poll_fn(move |cx| {
        counter.add();
        let _ = sender.send(cx.waker().clone());
        Poll::<()>::Pending
    }));
    executor.tick();
    (receiver.recv().unwrap(), polls)
}

#[test]
fn many_wakes_from_anywhere_make_one_poll() {
    let executor = Executor::new();
    let (waker, polls) = sleeper(&executor);
    for _ in 0..2 {
        waker.wake_by_ref();
        elsewhere(|| waker.wake_by_ref());
    }
    executor.run_until_stalled();
    assert_eq!(polls.get(), 2);
}

#[test]
fn a_wake_from_another_thread_during_the_poll_is_kept() {
    let mut polls = 0;
    block_on(poll_fn(|cx| {
        polls += 1;
        if polls == 3 {
            return Poll::Ready(());
        }
        let waker = cx.waker();
        elsewhere(|| waker.wake_by_ref());
        Poll::Pending
    }));
    assert_eq!(polls, 3);
}

#[test]
fn an_idle_executor_sleeps_until_woken() {
    let executor = Executor::new();
    let (sender, receiver) = oneshot::channel();
    let thread = thread::spawn(|| {
        thread::sleep(std::time::Duration::from_millis(120));
        sender.send(5)
    });
    assert_eq!(executor.block_on(receiver), Ok(5));
    thread.join().unwrap().unwrap();
    let stats = executor.stats();
    assert!(stats.polls <= 2 && stats.parks <= 5, "{stats:?}");
}

#[test]
fn a_stale_waker_does_not_wake_the_next_task_in_its_place() {
    let executor = Executor::new();
    let body = |sender: mpsc::Sender<Waker>, polls: Counter, ends: bool| async move {
        sender.send(own_waker().await).unwrap();
        if !ends {
            until_woken().await;
            polls.add();
        }
    };
    let (polls, (sender, wakers)) = (Counter::default(), mpsc::channel());
    executor.spawn(body(sender.clone(), polls.clone(), true));
    executor.tick();
    let stale = wakers.recv().unwrap();
    executor.spawn(body(sender, polls.clone(), false));
    executor.tick();
    stale.wake_by_ref();
    elsewhere(|| stale.wake());
    executor.run_until_stalled();
    assert_eq!(polls.get(), 0);
}

#[test]
fn a_waker_outlives_its_thread_and_is_not_at_home_on_the_next() {
    let stale = elsewhere(|| block_on(async { spawn(own_waker()).await.unwrap() }));
    for _ in 0..4 {
        let polls = elsewhere(|| {
            let executor = Executor::new();
            let (_waker, polls) = sleeper(&executor);
            executor.block_on(async {
                let copy = stale.clone();
                copy.wake();
                yield_now().await;
            });
            polls.get()
        });
        assert_eq!(polls, 1);
    }
}

#[test]
fn a_future_is_dropped_at_home_though_its_last_waker_is_not() {
    let (executor, drops) = (Executor::new(), Counter::default());
    let (home, counter) = (thread::current().id(), drops.clone());
    let guard = on_drop(move || {
        assert_eq!(thread::current().id(), home);
        counter.add();
    });
    let (sender, wakers) = mpsc::channel();
    executor.spawn(async move {
        let _guard = guard;
        sender.send(own_waker().await).unwrap();
        until_woken().await;
    });
    executor.tick();
    let waker = wakers.recv().unwrap();
    elsewhere(|| drop(waker));
    assert_eq!(drops.get(), 0);
    drop(executor);
    assert_eq!(drops.get(), 1);
}

#[test]
fn counts_stay_right_when_clones_always_cross_one_way() {
    let executor = Executor::new();
    let (waker, polls) = sleeper(&executor);
    let made_here = vec![waker.clone(); 70_000];
    drop(elsewhere(|| {
        drop(made_here);
        vec![waker.clone(); 140_000]
    }));
    waker.wake();
    executor.tick();
    assert_eq!(polls.get(), 2);
    // Provable only if the count came back to exactly zero.
    crate::common::assert_panics("deadlock", || {
        executor.block_on(std::future::pending::<()>())
    });
}

#[test]
fn no_wake_is_lost_under_contention() {
    const ROUNDS: usize = 300;
    let (senders, threads): (Vec<_>, Vec<_>) = (0..3)
        .map(|_| {
            let (sender, requests) = mpsc::channel::<(Waker, Arc<AtomicUsize>)>();
            let serve = move || {
                for (waker, answers) in requests {
                    answers.fetch_add(1, Ordering::Relaxed);
                    waker.wake_by_ref();
                    let copy = waker.clone();
                    copy.wake();
                }
            };
            (sender, thread::spawn(serve))
        })
        .unzip();
    let total = block_on(async {
        let mut total = 0;
        for _ in 0..ROUNDS {
            let tasks = Vec::from_iter((0..4).map(|_| {
                let senders = senders.clone();
                spawn(async move {
                    let answers = Arc::new(AtomicUsize::new(0));
                    for sender in &senders {
                        sender
                            .send((own_waker().await, Arc::clone(&answers)))
                            .unwrap();
                    }
                    while answers.load(Ordering::Relaxed) < 3 {
                        until_woken().await;
                    }
                    3
                })
            }));
            for task in tasks {
                total += task.await.unwrap();
            }
        }
        total
    });
    drop(senders);
    for thread in threads {
        thread.join().unwrap();
    }
    assert_eq!(total, ROUNDS * 12);
}

#[test]
fn nothing_else_that_points_to_a_task_can_leave_its_thread() {
    /// An inherent constant hides the trait's wherever its bound holds.
    struct Probe<T>(std::marker::PhantomData<T>);
    trait Otherwise {
        const IS_SEND: bool = false;
    }
    impl<T> Otherwise for Probe<T> {}
    impl<T: Send> Probe<T> {
        const IS_SEND: bool = true;
    }
    macro_rules! crosses_threads {
        ($($type:ty),+) => { [$(Probe::<$type>::IS_SEND || Probe::<&$type>::IS_SEND),+] };
    }

    use twoply::task::{AbortHandle, JoinHandle, JoinSet, Monitor, Task};
    let crosses = crosses_threads!(
        Executor,
        JoinHandle<()>,
        JoinSet<()>,
        AbortHandle,
        Task,
        Monitor
    );
    assert_eq!(crosses, [false, false, false, false, false, true]);
}
