//! Spawning on the executor that this thread is running.

use std::panic::Location;
use std::sync::Arc;

use super::{JoinHandle, NotAFuture};
use crate::rt::task::{FiberBody, boxing_if_large, with_executor};

/// Runs `future` as a task of the current executor, after the tasks that are already queued.
///
/// A panic in the task ends that task alone, and reaches its handle.
///
/// # Panics
///
/// If no executor is running on this thread.
///
/// # Example
///
/// ```
/// twoply::block_on(async {
///     let task = twoply::spawn(async { 6 * 7 });
///     assert_eq!(task.await.unwrap(), 42);
/// });
/// ```
#[inline]
#[track_caller]
pub fn spawn<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    let site = Location::caller();
    JoinHandle(boxing_if_large!(future: F => {
        with_executor("spawn", |scheduler| scheduler.spawn(future, (), site))
    }))
}

/// Runs synchronous code as a task. It can [`wait`](crate::Awaitable::wait) at any depth.
///
/// The fiber takes its stack when it first runs. If none can be had, the task fails with
/// [`JoinError::start_error`](super::JoinError::start_error). The body may return
/// [anything but a future](NotAFuture).
///
/// # Panics
///
/// If no executor is running on this thread.
///
/// # Example
///
/// ```
/// use twoply::{Awaitable, task::yield_now};
///
/// twoply::block_on(async {
///     let fiber = twoply::spawn_fiber(|| {
///         yield_now().wait();
///         6 * 7
///     });
///     assert_eq!(fiber.await.unwrap(), 42);
/// });
/// ```
#[inline]
#[track_caller]
pub fn spawn_fiber<T: NotAFuture<ForAsyncUseSpawn> + 'static, ForAsyncUseSpawn>(
    body: impl FnOnce() -> T + 'static,
) -> JoinHandle<T> {
    let (body, site) = (FiberBody::new(body), Location::caller());
    with_executor("spawn_fiber", |scheduler| {
        JoinHandle(scheduler.spawn(body, (), site))
    })
}

/// Like [`spawn`], but the task runs to its first suspension before this returns.
///
/// That first poll uses the caller's stack.
///
/// # Panics
///
/// If no executor is running on this thread.
///
/// # Example
///
/// ```
/// twoply::block_on(async {
///     let task = twoply::task::spawn_eager(async { 6 * 7 });
///     assert!(task.is_finished());
/// });
/// ```
#[inline]
#[track_caller]
pub fn spawn_eager<F: Future + 'static>(future: F) -> JoinHandle<F::Output> {
    boxing_if_large!(future: F => start_eagerly(future, None))
}

#[inline]
#[track_caller]
pub(super) fn start_eagerly<F: Future + 'static>(
    future: F,
    name: Option<Arc<str>>,
) -> JoinHandle<F::Output> {
    let site = Location::caller();
    let join = with_executor("spawn_eager", |scheduler| {
        scheduler.create(future, (), site)
    });
    let handle = JoinHandle(join).named(name);
    handle.0.task().start_eagerly();
    handle
}
