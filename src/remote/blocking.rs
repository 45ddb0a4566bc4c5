//! The threads behind [`spawn_blocking`].

use std::collections::VecDeque;
use std::io;
use std::panic::Location;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::RemoteJoinHandle;
use super::job::{Job, Start, catch};
use crate::Status;
use crate::driver::{ClockHold, hold_clock};
use crate::task::Failure;

static THREADS: Threads = Threads::new(512, Duration::from_secs(10), start_thread);

/// Runs a closure that blocks on a thread kept for such work, so that the executor goes on.
///
/// The whole process shares at most 512 of these threads. They start on demand and end after ten
/// idle seconds; when all are busy, closures queue in order. No executor need be running. A paused
/// clock does not jump until the closure has ended.
///
/// A panic reaches the handle. If the system refuses a thread, the handle gives a
/// [`start_error`](crate::task::JoinError::start_error). For work that only computes, prefer a
/// [`Pool`](crate::Pool).
///
/// # Cancelling
///
/// A closure that has started runs to its end, whatever happens to the handle. The process does
/// not wait for it on exit.
///
/// # Examples
///
/// ```
/// let found = twoply::block_on(async {
///     twoply::spawn_blocking(|| std::env::temp_dir().exists()).await
/// });
/// assert!(found.unwrap());
/// ```
#[track_caller]
pub fn spawn_blocking<F, T>(body: F) -> RemoteJoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    THREADS.spawn(body)
}

fn start_thread(threads: &'static Threads) -> io::Result<()> {
    let builder = thread::Builder::new().name("twoply-blocking".into());
    builder.spawn(|| threads.serve()).map(drop)
}

struct Threads {
    state: Mutex<State>,
    work_arrived: Condvar,
    limit: usize,
    idle_life: Duration,
    start_thread: fn(&'static Self) -> io::Result<()>,
}

struct State {
    queue: VecDeque<(Job, ClockHold)>,
    alive: usize,
    /// Threads that will look at the queue before they do anything else.
    free: usize,
}

impl Threads {
    const fn new(
        limit: usize,
        idle_life: Duration,
        start_thread: fn(&'static Self) -> io::Result<()>,
    ) -> Self {
        Self {
            state: Mutex::new(State {
                queue: VecDeque::new(),
                alive: 0,
                free: 0,
            }),
            work_arrived: Condvar::new(),
            limit,
            idle_life,
            start_thread,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[track_caller]
    fn spawn<F, T>(&'static self, body: F) -> RemoteJoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (job, handle) = Job::new(body, Location::caller(), |cell, _| {
            if let Some(body) = cell.claim() {
                cell.slot.set_status(Status::Running);
                cell.slot.finish(catch(body));
            }
        });
        self.submit(job);
        handle
    }

    fn submit(&'static self, job: Job) {
        let hold = hold_clock();
        let mut state = self.state();
        let has_taker = state.free > state.queue.len();
        if !has_taker && state.alive < self.limit {
            // Under the lock, so that no other job queues behind a thread that never starts.
            if let Err(error) = (self.start_thread)(self) {
                drop(state);
                let message = format!(
                    "`spawn_blocking` was refused a thread: {error}; \
                     raise the limit on threads or memory, or run fewer blocking jobs at once"
                );
                let error = io::Error::new(error.kind(), message);
                return job.refuse(Failure::could_not_start(error));
            }
            state.alive += 1;
            state.free += 1;
        }
        state.queue.push_back((job, hold));
        drop(state);
        if has_taker {
            self.work_arrived.notify_one();
        }
    }

    fn serve(&self) {
        let mut state = self.state();
        loop {
            (state, _) = self
                .work_arrived
                .wait_timeout_while(state, self.idle_life, |state| state.queue.is_empty())
                .unwrap_or_else(PoisonError::into_inner);
            state.free -= 1;
            let Some((job, hold)) = state.queue.pop_front() else {
                state.alive -= 1;
                return;
            };
            drop(state);
            job.start(Start::AtOnce);
            state = self.state();
            state.free += 1;
            // Only now, with the waiter woken, may its clock jump.
            drop(hold);
        }
    }
}

#[cfg(all(test, not(twoply_loom)))]
mod tests {
    use std::sync::mpsc;
    use std::time::Instant;

    use futures::executor::block_on;

    use super::*;

    const FOR_EVER: Duration = Duration::from_secs(3600);

    #[test]
    fn closures_past_the_limit_queue_in_order() {
        static THREADS: Threads = Threads::new(1, FOR_EVER, start_thread);
        let (open, gate) = mpsc::channel();
        let (record, order) = mpsc::channel();
        THREADS.spawn(move || gate.recv().unwrap());
        for index in 0..5 {
            let record = record.clone();
            THREADS.spawn(move || record.send(index).unwrap());
        }
        drop(record);
        assert_eq!(THREADS.state().alive, 1);
        open.send(()).unwrap();
        assert_eq!(Vec::from_iter(order), [0, 1, 2, 3, 4]);
    }

    #[test]
    fn a_queued_closure_is_aborted_without_waiting_for_a_thread() {
        static THREADS: Threads = Threads::new(1, FOR_EVER, start_thread);
        let (open, gate) = mpsc::channel();
        let first = THREADS.spawn(move || gate.recv().unwrap());
        let queued = THREADS.spawn(|| unreachable!());
        assert_eq!(queued.status(), Status::Ready);
        queued.abort();
        assert!(block_on(queued).unwrap_err().is_cancelled());
        open.send(7).unwrap();
        assert_eq!(block_on(first).unwrap(), 7);
    }

    #[test]
    fn idle_threads_retire_and_others_start_later() {
        static THREADS: Threads = Threads::new(4, Duration::from_millis(1), start_thread);
        for round in 0..20 {
            assert_eq!(block_on(THREADS.spawn(move || round)).unwrap(), round);
            let start = Instant::now();
            while THREADS.state().alive > 0 {
                assert!(start.elapsed().as_secs() < 30, "the thread never retired");
                thread::yield_now();
            }
        }
    }

    #[test]
    fn a_free_thread_is_reused() {
        static THREADS: Threads = Threads::new(4, FOR_EVER, start_thread);
        for _ in 0..20 {
            block_on(THREADS.spawn(|| ())).unwrap();
            while THREADS.state().free == 0 {
                thread::yield_now();
            }
        }
        assert_eq!(THREADS.state().alive, 1);
    }

    #[test]
    fn a_thread_that_cannot_start_fails_the_job() {
        static THREADS: Threads = Threads::new(4, FOR_EVER, |_| Err(io::Error::other("no room")));
        let handle = THREADS.spawn(|| ());
        assert!(handle.is_finished());
        let message = block_on(handle)
            .unwrap_err()
            .start_error()
            .unwrap()
            .to_string();
        assert!(message.contains("was refused a thread: no room"));
        assert_eq!(THREADS.state().alive, 0);
    }
}
