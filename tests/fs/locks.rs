//! Locks on whole files.

use std::pin::pin;
use std::time::Duration;

use futures::future::join;
use twoply::block_on;
use twoply::time::timeout;

use crate::common::isolated;
use crate::support::{Scratch, on_each_executor, poll_once, stall_blocking_threads};

#[test]
fn shared_locks_keep_out_only_an_exclusive_one() {
    let scratch = Scratch::holding("");
    on_each_executor(async || {
        let (one, two) = join(scratch.open_to_update(), scratch.open_to_update()).await;
        let three = scratch.open_to_update().await;
        one.lock_shared().await.unwrap();
        assert!(two.try_lock_shared().await.unwrap());
        assert!(!three.try_lock().await.unwrap());
        drop(one);
        let (locked, unlocked) = join(three.lock(), two.unlock()).await;
        locked.and(unlocked).unwrap();
        assert!(!two.try_lock_shared().await.unwrap());
        three.close().await.unwrap();
        // A child that another test is starting may have the descriptor for a moment.
        two.lock().await.unwrap();
    });
}

#[test]
fn a_cancelled_wait_takes_no_lock_and_no_thread() {
    isolated(|| {
        twoply::task::set_max_blocking_threads(1);
        let scratch = Scratch::holding("");
        block_on(async {
            let (holder, waiter) = join(scratch.open_to_update(), scratch.open_to_update()).await;
            holder.lock().await.unwrap();
            (timeout(Duration::from_millis(20), waiter.lock()).await).unwrap_err();
            holder.unlock().await.unwrap();

            // This attempt succeeds, but is dropped before it is polled again.
            let (gate, mut attempt) = (stall_blocking_threads(), Box::pin(waiter.lock()));
            assert!(poll_once(&mut attempt).is_pending());
            drop(gate);
            assert!(!holder.try_lock().await.unwrap());
            drop(attempt);
            assert!(holder.try_lock().await.unwrap());
        });
    });
}

#[test]
fn a_cancelled_attempt_leaves_the_lock_that_another_call_took() {
    isolated(|| {
        let scratch = Scratch::holding("");
        block_on(async {
            let (file, rival) = join(scratch.open_to_update(), scratch.open_to_update()).await;
            let clone = file.try_clone().await.unwrap();
            // Starts an attempt, and lets it succeed unheard.
            let unheard = async || {
                let (gate, mut attempt) = (stall_blocking_threads(), Box::pin(clone.lock_shared()));
                assert!(poll_once(&mut attempt).is_pending());
                drop(gate);
                assert!(!rival.try_lock().await.unwrap());
                attempt
            };

            file.lock_shared().await.unwrap();
            drop(unheard().await);
            assert!(!rival.try_lock().await.unwrap(), "taken before");

            let attempt = unheard().await;
            file.unlock().await.unwrap();
            file.lock_shared().await.unwrap();
            drop(attempt);
            assert!(!rival.try_lock().await.unwrap(), "taken afterwards");

            file.unlock().await.unwrap();
            drop((unheard().await, unheard().await));
            assert!(rival.try_lock().await.unwrap(), "all cancelled");
        });
    });
}

#[test]
fn a_lock_is_never_converted_as_a_failure_would_lose_it() {
    let scratch = Scratch::holding("");
    on_each_executor(async || {
        let (file, rival) = join(scratch.open_to_update(), scratch.open_to_update()).await;
        file.lock_shared().await.unwrap();
        rival.lock_shared().await.unwrap();
        let refusal = file.lock().await.unwrap_err();
        assert!(refusal.to_string().contains("`unlock` it first"));
        rival.unlock().await.unwrap();
        assert!(!rival.try_lock().await.unwrap());

        file.unlock().await.unwrap();
        file.lock().await.unwrap();
        assert!(file.try_lock().await.unwrap());
        file.try_lock_shared().await.unwrap_err();
        assert!(!rival.try_lock_shared().await.unwrap());
        file.unlock().await.unwrap();
    });
}

#[test]
fn a_cancelled_unlock_is_made_after_the_writes_before_it() {
    isolated(|| {
        let scratch = Scratch::holding("old");
        block_on(async {
            let (holder, next) = join(scratch.open_to_update(), scratch.open_to_update()).await;
            holder.lock().await.unwrap();
            let (gate, mut write) = (stall_blocking_threads(), pin!(holder.write_at(b"new", 0)));
            assert!(poll_once(&mut write).is_pending());
            assert!(poll_once(holder.unlock()).is_pending());
            drop(gate);
            assert!(next.try_lock().await.unwrap());
            next.unlock().await.unwrap();
            assert_eq!(scratch.contents(), b"new");
        });
    });
}

#[test]
fn a_paused_clock_does_not_jump_past_a_lock_that_has_come_free() {
    // Alone, so that no other test's child inherits the lock.
    isolated(|| {
        let scratch = Scratch::holding("");
        block_on(async {
            let (holder, waiter) = join(scratch.open_to_update(), scratch.open_to_update()).await;
            holder.lock().await.unwrap();
            twoply::time::pause();
            let start = twoply::time::now();
            let release = async {
                twoply::time::sleep(Duration::from_millis(95)).await;
                holder.unlock().await.unwrap();
            };
            let locked = join(release, timeout(Duration::from_secs(3600), waiter.lock())).await;
            locked.1.unwrap().unwrap();
            assert_eq!(start.elapsed(), Duration::from_millis(100));
        });
    });
}
