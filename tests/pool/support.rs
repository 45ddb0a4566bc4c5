//! Counters and gates that work across threads.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use twoply::task::JoinError;
use twoply::{Awaitable, Pool, RemoteJoinHandle};

/// How long a test waits for what should happen at once, before it fails.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A count that threads share.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicUsize>);

impl Tally {
    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    /// Returns the new count.
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, SeqCst) + 1
    }

    /// A value that adds one to the count when dropped.
    pub fn guard(&self) -> impl Send + use<> {
        let tally = self.clone();
        on_drop(move || _ = tally.add())
    }
}

pub struct OnDrop<F: FnOnce()>(Option<F>);

/// Runs `action` when dropped, and is `Send` if that is.
pub fn on_drop<F: FnOnce()>(action: F) -> OnDrop<F> {
    OnDrop(Some(action))
}

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Waits for a job, but not for ever.
#[track_caller]
pub fn join<T>(handle: RemoteJoinHandle<T>) -> Result<T, JoinError> {
    wait_until(|| handle.is_finished());
    handle.wait()
}

/// Keeps one worker inside a poll until the result is dropped.
pub fn occupy(pool: &Pool) -> mpsc::Sender<()> {
    let (release, gate) = mpsc::channel();
    let job = pool.spawn(|| async move { _ = gate.recv() });
    wait_until(|| job.status() == twoply::Status::Running);
    release
}
