//! What a program that was written for tokio counts on.

use std::rc::Rc;

use twoply::sync::{mpsc, oneshot};
use twoply::task::{self, yield_now};
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

use crate::common::assert_panics;

#[test]
fn channels_and_their_errors_are_at_tokios_paths() {
    let (sender, mut receiver): (mpsc::Sender<u8>, mpsc::Receiver<u8>) = mpsc::channel(1);
    assert_eq!(receiver.try_recv(), Err(mpsc::error::TryRecvError::Empty));
    sender.try_send(1).unwrap();
    assert_eq!(sender.try_send(2), Err(mpsc::error::TrySendError::Full(2)));

    let (sender, _) = mpsc::unbounded_channel();
    assert_eq!(sender.send(3), Err(mpsc::error::SendError(3)));

    let (_, mut receiver) = oneshot::channel::<u8>();
    assert_eq!(
        receiver.try_recv(),
        Err(oneshot::error::TryRecvError::Closed)
    );
}

#[test]
fn tokios_own_primitives_serve_tasks_and_fibers() {
    use tokio::sync::{Barrier, RwLock, broadcast, watch};

    block_on(async {
        let shared = Rc::new((RwLock::new(0), Barrier::new(2)));
        let (news, mut reader) = broadcast::channel(1);
        let (level, mut watcher) = watch::channel(0);
        let token = tokio_util::sync::CancellationToken::new();

        let mut writing = shared.0.write().await;
        let (theirs, stop) = (shared.clone(), token.clone());
        let fiber = spawn_fiber(move || {
            let locked = *theirs.0.read().wait();
            theirs.1.wait().wait();
            let heard = reader.recv().wait().unwrap();
            stop.cancelled().wait();
            locked + heard
        });
        let task = spawn(async move { *watcher.wait_for(|level| *level > 0).await.unwrap() });
        yield_now().await;
        *writing = 1;
        drop(writing);
        shared.1.wait().await;
        yield_now().await;
        news.send(20).unwrap();
        level.send(300).unwrap();
        yield_now().await;
        token.cancel();
        assert_eq!(fiber.await.unwrap() + task.await.unwrap(), 321);
    });
}

#[test]
fn tasks_are_spawned_and_identified_by_tokios_names() {
    block_on(async {
        let local = task::spawn_local(async { task::id() });
        assert_ne!(local.id(), task::id());
        assert_eq!(local.id(), local.await.unwrap());
        assert_eq!(task::spawn_blocking(task::try_id).await.unwrap(), None);
    });
    assert_panics("`task::try_id`", task::id);
}

#[test]
fn spawning_in_the_argument_of_block_on_is_shown_the_async_block() {
    assert_panics("block_on(async { .. })", || block_on(spawn_fiber(|| ())));
}

#[test]
fn locks_are_made_in_constants_by_tokios_names() {
    use twoply::sync::{Mutex, Notify, RwLock, Semaphore};

    let (mutex, lock) = const { (Mutex::const_new(1), RwLock::const_new(2)) };
    assert_eq!(mutex.into_inner() + lock.into_inner(), 3);
    let lock = const { RwLock::const_with_max_readers((), 1) };
    assert!(lock.try_read().is_ok_and(|_first| lock.try_read().is_err()));
    let semaphore = const { Semaphore::const_new(2) };
    assert_eq!(
        semaphore
            .try_acquire()
            .unwrap()
            .semaphore()
            .available_permits(),
        1
    );
    let notify = const { Notify::const_new() };
    assert!(!std::pin::pin!(notify.notified()).enable());
}
