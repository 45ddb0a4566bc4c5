//! The primitives as tasks and fibers use them.

use std::cell::Cell;
use std::panic::catch_unwind;
use std::rc::Rc;

use twoply::sync::{
    CancellationToken, Mutex, Notify, RwLock, Semaphore, broadcast, channel, oneshot, unbounded,
    watch,
};
use twoply::task::{Builder, yield_now};
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

use crate::common::payload_text;

#[test]
fn a_task_and_a_fiber_play_ping_pong() {
    let (to_fiber, mut from_task) = channel(1);
    let (to_task, mut from_fiber) = unbounded();
    let last = block_on(async {
        spawn_fiber(move || {
            while let Some(ball) = from_task.recv().wait() {
                to_task.send(ball + 1).unwrap();
            }
        });
        let mut ball = 0;
        for _ in 0..1000 {
            to_fiber.send(ball).await.unwrap();
            ball = from_fiber.recv().await.unwrap();
        }
        ball
    });
    assert_eq!(last, 1000);
}

#[test]
fn tasks_and_fibers_take_turns_at_one_mutex() {
    let log = Rc::new(Mutex::new(String::new()));
    block_on(async {
        let (for_task, for_fiber) = (log.clone(), log.clone());
        let task = spawn(async move {
            for _ in 0..3 {
                let mut log = for_task.lock().await;
                log.push('t');
                yield_now().await;
                log.push('T');
            }
        });
        let fiber = spawn_fiber(move || {
            for _ in 0..3 {
                let mut log = for_fiber.lock().wait();
                log.push('f');
                yield_now().wait();
                log.push('F');
            }
        });
        task.await.unwrap();
        fiber.await.unwrap();
    });
    assert_eq!(*log.try_lock().unwrap(), "tTfFtTfFtTfF");
}

#[test]
fn a_fiber_waits_for_a_permit_a_signal_and_a_reply() {
    let gates = Rc::new((Semaphore::new(0), Notify::new()));
    block_on(async {
        let (reply, answer) = oneshot();
        let inner = gates.clone();
        let fiber = spawn_fiber(move || {
            let _permit = inner.0.acquire().wait().unwrap();
            inner.1.notified().wait();
            answer.wait().unwrap()
        });
        yield_now().await;
        gates.0.add_permits(1);
        yield_now().await;
        gates.1.notify_waiters();
        yield_now().await;
        assert!(!fiber.is_finished());
        reply.send(5).unwrap();
        assert_eq!(fiber.await.unwrap(), 5);
    });
}

#[test]
fn an_aborted_fiber_gives_back_the_lock_it_held_or_was_handed() {
    let mutex = Rc::new(Mutex::new(()));
    block_on(async {
        let [holder, waiter] = [mutex.clone(), mutex.clone()].map(|mutex| {
            spawn_fiber(move || {
                let _guard = mutex.lock().wait();
                std::future::pending::<()>().wait();
            })
        });
        yield_now().await;
        assert!(mutex.try_lock().is_err());
        holder.abort();
        waiter.abort();
        drop(mutex.lock().await);
    });
}

#[test]
fn every_message_arrives_once_though_receives_keep_losing_races() {
    let (sender, mut receiver) = channel(1);
    let (received, lost_races) = block_on(async {
        spawn_fiber(move || {
            for value in 0..300 {
                sender.send(value).wait().unwrap();
                (0..value % 3).for_each(|_| yield_now().wait());
            }
        });
        let (mut received, mut lost_races) = (Vec::new(), 0);
        loop {
            let rival = std::pin::pin!(yield_now());
            match futures::future::select(rival, receiver.recv()).await {
                futures::future::Either::Left(_) => lost_races += 1,
                futures::future::Either::Right((Some(value), _)) => received.push(value),
                futures::future::Either::Right((None, _)) => return (received, lost_races),
            }
        }
    });
    assert!(received.into_iter().eq(0..300));
    assert!(lost_races > 100);
}

/// Asserts that a task which repeats `step` lets another task run.
fn assert_shares_the_thread(mut step: impl AsyncFnMut()) {
    block_on(async {
        let other_ran = Rc::new(Cell::new(false));
        let flag = other_ran.clone();
        spawn(async move { flag.set(true) });
        for _ in 0..1000 {
            step().await;
        }
        assert!(other_ran.get());
    });
}

#[test]
fn calls_that_are_always_ready_let_other_tasks_run() {
    let (sender, mut receiver) = channel(1);
    assert_shares_the_thread(async || {
        sender.send(()).await.unwrap();
        receiver.try_recv().unwrap();
    });
    assert_shares_the_thread(async || {
        sender.try_send(()).unwrap();
        receiver.recv().await.unwrap();
    });
    drop(receiver);
    assert_shares_the_thread(async || sender.closed().await);
    assert_shares_the_thread(async || drop(Mutex::new(()).lock().await));
    assert_shares_the_thread(async || drop(Semaphore::new(1).acquire().await));
    assert_shares_the_thread(async || {
        let notify = Notify::new();
        notify.notify_one();
        notify.notified().await;
    });
    assert_shares_the_thread(async || {
        let (sender, receiver) = oneshot();
        sender.send(()).unwrap();
        receiver.await.unwrap();
    });
}

#[test]
fn ready_calls_on_shared_state_let_other_tasks_run() {
    let lock = Rc::new(RwLock::new(()));
    assert_shares_the_thread(async || drop(lock.read().await));
    assert_shares_the_thread(async || drop(lock.clone().write_owned().await));

    let (sender, mut receiver) = watch::channel(());
    assert_shares_the_thread(async || drop(receiver.wait_for(|()| true).await));
    drop(sender);
    assert_shares_the_thread(async || _ = receiver.changed().await);
    assert_shares_the_thread(async || watch::Sender::new(()).closed().await);

    let (sender, mut receiver) = broadcast::channel(1);
    assert_shares_the_thread(async || {
        sender.send(()).unwrap();
        receiver.recv().await.unwrap();
    });
    drop(receiver);
    assert_shares_the_thread(async || sender.closed().await);

    let token = CancellationToken::new();
    token.cancel();
    assert_shares_the_thread(async || token.cancelled().await);
    assert_shares_the_thread(async || _ = token.run_until_cancelled(async {}).await);

    let (sender, _receiver) = channel::<()>(1);
    assert_shares_the_thread(async || drop(sender.reserve_many(2).await));
}

#[test]
fn a_fiber_waits_for_a_lock_a_broadcast_a_change_and_a_cancellation() {
    block_on(async {
        let lock = Rc::new(RwLock::new(0));
        let (news, mut reader) = broadcast::channel(1);
        let (level, mut watcher) = watch::channel(0);
        let token = CancellationToken::new();

        let mut writing = lock.clone().write_owned().await;
        let stop = token.child_token();
        let fiber = spawn_fiber(move || {
            let locked = *lock.read().wait();
            let heard = reader.recv().wait().unwrap();
            let watched = *watcher.wait_for(|level| *level > 0).wait().unwrap();
            stop.cancelled().wait();
            locked + heard + watched
        });
        yield_now().await;
        *writing = 1;
        drop(writing);
        yield_now().await;
        news.send(20).unwrap();
        yield_now().await;
        level.send(300).unwrap();
        yield_now().await;
        assert!(!fiber.is_finished());
        token.cancel();
        assert_eq!(fiber.await.unwrap(), 321);
    });
}

#[test]
fn tasks_that_wait_on_shared_state_for_ever_end_in_a_dump() {
    let payload = catch_unwind(|| {
        block_on(async {
            let lock = Rc::new(RwLock::new(()));
            let (_news, mut reader) = broadcast::channel::<()>(1);
            let (_level, mut watcher) = watch::channel(());
            let token = CancellationToken::new();
            let _reading = lock.read().await;
            let named = |name| Builder::new().name(name);
            named("writer").spawn(lock.clone().write_owned());
            named("listener").spawn(async move { reader.recv().await });
            named("watcher").spawn_fiber(move || watcher.changed().wait());
            named("notified").spawn(Rc::new(Notify::new()).notified_owned());
            token
                .run_until_cancelled(token.child_token().cancelled_owned())
                .await
        })
    })
    .unwrap_err();
    let dump = payload_text(&*payload);
    for expected in ["writer", "listener", "watcher", "notified"] {
        assert!(dump.contains(expected), "{dump:?} lacks {expected:?}");
    }
}

#[test]
fn two_mutexes_taken_in_opposite_order_end_in_a_dump() {
    let payload = catch_unwind(|| {
        block_on(async {
            let locks = Rc::new([Mutex::new(()), Mutex::new(())]);
            let tasks = [("forwards", 0), ("backwards", 1)].map(|(name, first)| {
                let locks = locks.clone();
                Builder::new().name(name).spawn(async move {
                    let _first = locks[first].lock().await;
                    yield_now().await;
                    let _second = locks[1 - first].lock().await;
                })
            });
            for task in tasks {
                task.await.unwrap();
            }
        })
    })
    .unwrap_err();
    let dump = payload_text(&*payload);
    for expected in ["forwards", "backwards", file!()] {
        assert!(dump.contains(expected), "{dump:?} lacks {expected:?}");
    }
}
