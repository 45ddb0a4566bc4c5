//! [`spawn_blocking`], and the process's threads for it.

use std::io;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::RemoteJoinHandle;
use super::errand::Errand;
use super::job::{Job, catch};
use super::threads::{Settings, Threads};
use crate::Status;
use crate::rt::context::hold_clock;
use crate::rt::task::Failure;
use crate::sys::fork::PerProcess;
use crate::wait_notes::NOTES;

static LIMIT: AtomicUsize = AtomicUsize::new(512);
static THREADS: PerProcess<Threads> = PerProcess::new();

impl Default for Threads {
    fn default() -> Self {
        Self::new(Settings::usual(&LIMIT))
    }
}

/// Runs a closure that blocks on a thread kept for such work, so that the executor goes on.
///
/// The whole process shares these threads, [512 at most](crate::task::set_max_blocking_threads).
/// They start on demand and end after ten idle seconds. When all are busy, or the system refuses
/// another, closures queue in order. No executor need be running. A paused clock does not jump
/// until the closure has ended.
///
/// A panic reaches the handle. If the system allows not even one thread, the handle gives a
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
    let (job, handle) = Job::blocking(body);
    job.queue_for_thread(None);
    handle
}

/// Limits the threads that the process keeps for [`spawn_blocking`], files and host names.
///
/// The default is 512. The calls on any one file take at most an eighth of the limit. Threads beyond
/// a lowered limit end as they finish their work.
///
/// # Panics
///
/// If `limit` is zero.
#[track_caller]
pub fn set_max_blocking_threads(limit: usize) {
    assert!(limit > 0, "at least one blocking thread must be allowed");
    LIMIT.store(limit, Ordering::Relaxed);
    THREADS.get().apply_limit();
}

#[cfg(feature = "fs")]
pub(crate) fn on_blocking_thread(work: std::sync::Arc<dyn super::Serve>) {
    THREADS.get().submit(None, Errand::Shared(work));
}

/// Whether work is queued for want of a thread, while the caller is one of those threads, is
/// waiting in place, or holds a paused clock of tokio's.
#[inline]
pub(crate) fn is_blocked_with_no_thread_free() -> bool {
    (Threads::include_this_one() || NOTES.get().is_some()) && THREADS.get().are_all_taken()
}

/// Whether work is queued that no thread is on its way to.
#[cfg(feature = "fs")]
pub(crate) fn has_backlog() -> bool {
    THREADS.get().has_backlog()
}

impl Job {
    /// A job that calls `body` on the thread that starts it.
    #[track_caller]
    pub(crate) fn blocking<F, T>(body: F) -> (Self, RemoteJoinHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Self::new(body, Location::caller(), |cell| {
            if let Some(body) = cell.claim() {
                cell.progress.set_status(Status::Running);
                cell.progress.finish(catch(body));
            }
        })
    }

    /// Runs a blocking job here, or else fails it with the error.
    pub(crate) fn run_if(self, permission: io::Result<()>) {
        match permission {
            Ok(()) => self.start(),
            Err(error) => self.refuse(Failure::could_not_start(error)),
        }
    }

    /// Jobs of one `group` take only a share of the threads.
    pub(crate) fn queue_for_thread(self, group: Option<u64>) {
        THREADS.get().submit(group, Errand::Job(self, hold_clock()));
    }
}
