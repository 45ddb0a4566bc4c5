//! Locks on whole files.

use std::pin::pin;
use std::time::Duration;

use futures::AsyncReadExt;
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
                Some(attempt)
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
fn a_cancelled_read_does_not_keep_the_lock_of_a_file_that_is_closed_or_dropped() {
    isolated(|| {
        let scratch = Scratch::holding(vec![1; 2 << 20]);
        for (at_cursor, closes) in [(false, false), (false, true), (true, false), (true, true)] {
            on_each_executor(async || {
                let (mut file, rival) =
                    join(scratch.open_to_update(), scratch.open_to_update()).await;
                let mut bytes = vec![0; 1 << 20];
                file.lock().await.unwrap();
                scratch.evict();
                let _ = match at_cursor {
                    true => poll_once(file.read(&mut bytes)),
                    false => poll_once(file.read_at(&mut bytes, 1 << 20)),
                };
                match closes {
                    true => file.close().await.unwrap(),
                    false => drop(file),
                }
                assert!(rival.try_lock().await.unwrap());
                rival.close().await.unwrap();
            });
        }
    });
}

#[test]
#[cfg(unix)]
fn a_forked_child_that_drops_an_attempt_leaves_its_parent_the_lock() {
    use crate::common::fork::{forking, in_fork};
    forking(|| {
        let scratch = Scratch::holding("");
        let (file, rival) = block_on(join(scratch.open_to_update(), scratch.open_to_update()));
        let (gate, mut attempt) = (stall_blocking_threads(), Box::pin(file.lock()));
        assert!(poll_once(&mut attempt).is_pending());
        drop(gate);
        assert!(!block_on(rival.try_lock()).unwrap());
        block_on(in_fork(attempt, drop)).unwrap();
        assert!(!block_on(rival.try_lock()).unwrap());
    });
}

#[test]
fn a_lock_is_awaited_under_another_executor_while_the_clock_is_paused() {
    isolated(|| {
        let scratch = Scratch::holding("");
        let (file, rival) = block_on(join(scratch.open_to_update(), scratch.open_to_update()));
        block_on(rival.lock()).unwrap();
        twoply::time::pause();
        let release = async {
            // This follows the first attempt, so that one fails.
            assert!(rival.try_lock().await.unwrap());
            rival.unlock().await.unwrap();
        };
        futures::executor::block_on(join(file.lock(), release))
            .0
            .unwrap();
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
