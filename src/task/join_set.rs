//! A group of tasks, joined in the order that they end.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::Location;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use slab::Slab;

use super::{AbortHandle, Id, JoinError, JoinHandle, NotAFuture};
use crate::rt::task::{Body, Failure, FiberBody, Observer, SoleWaiter, poll_budget};

/// A set that empties keeps room for this many tasks at most.
const KEPT_PLACES: usize = 1 << 16;

/// Owns tasks, and gives their results in the order that they end. Dropping it aborts them.
///
/// ```
/// use twoply::task::JoinSet;
///
/// twoply::block_on(async {
///     let mut set = JoinSet::new();
///     set.spawn(async { 1 });
///     set.spawn_fiber(|| 2);
///     let mut sum = 0;
///     while let Some(result) = set.join_next().await {
///         sum += result.unwrap();
///     }
///     assert_eq!(sum, 3);
/// });
/// ```
pub struct JoinSet<T> {
    handles: Slab<JoinHandle<T>>,
    ended: Rc<Ended>,
}

/// Where members report that they have ended.
#[derive(Default)]
struct Ended {
    indices: RefCell<VecDeque<usize>>,
    waiter: SoleWaiter,
}

/// Tells the set when a member ends.
struct Notice {
    index: usize,
    ended: Rc<Ended>,
}

impl<T> Observer<T> for Notice {
    #[inline]
    fn finished(self, _: &mut Option<Result<T, Failure>>) {
        self.ended.indices.borrow_mut().push_back(self.index);
        self.ended.waiter.wake();
    }
}

impl<T> JoinSet<T> {
    /// An empty set.
    pub fn new() -> Self {
        Self {
            handles: Slab::new(),
            ended: Rc::default(),
        }
    }

    /// How many tasks have not been joined.
    #[inline]
    pub fn len(&self) -> usize {
        self.handles.len()
    }

    /// Whether every task has been joined.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the next task to end; `None` if the set is empty. Cancelling it loses no result.
    pub async fn join_next(&mut self) -> Option<Result<T, JoinError>> {
        poll_fn(|cx| self.poll_join_next(cx)).await
    }

    /// Like [`join_next`](Self::join_next), and tells which task it was.
    pub async fn join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        poll_fn(|cx| self.poll_join_next_with_id(cx)).await
    }

    /// The result of a task that has already ended, if there is one.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        Some(self.take_ended()?.map(|(_, output)| output))
    }

    /// [`join_next`](Self::join_next) for hand-written futures.
    #[inline]
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx).map_ok(|(_, output)| output)
    }

    #[inline]
    fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        let Some(handle) = self.first_ended() else {
            self.ended.waiter.set(cx.waker());
            return Poll::Pending;
        };
        // A member reports a moment before its result is stored.
        ready!(handle.0.poll_finished(cx.waker()));
        ready!(poll_budget(cx));
        Poll::Ready(self.take_ended())
    }

    #[inline]
    fn first_ended(&mut self) -> Option<&mut JoinHandle<T>> {
        let index = *self.ended.indices.borrow().front()?;
        self.handles.get_mut(index)
    }

    #[inline]
    fn take_ended(&mut self) -> Option<Result<(Id, T), JoinError>> {
        let handle = self.first_ended()?;
        let result = handle.try_join()?.map(|output| (handle.id(), output));
        let index = self.ended.indices.borrow_mut().pop_front()?;
        self.handles.try_remove(index);
        if self.handles.is_empty() {
            self.forget_burst();
        }
        Some(result)
    }

    /// Aborting visits every place that the slab has used, and so would cost as much as its peak.
    fn forget_burst(&mut self) {
        self.handles.clear();
        if self.handles.capacity() > KEPT_PLACES {
            self.handles.shrink_to_fit();
            self.ended.indices.take();
        }
    }

    /// Waits for every task, and gives the outputs in the order that they ended.
    ///
    /// Cancelling it aborts the tasks that are left.
    ///
    /// # Panics
    ///
    /// If a task fails. Its own panic is passed on, and the other tasks are aborted.
    pub async fn join_all(mut self) -> Vec<T> {
        let mut outputs = Vec::with_capacity(self.len());
        while let Some(result) = self.join_next().await {
            match result.map_err(JoinError::try_into_panic) {
                Ok(output) => outputs.push(output),
                Err(Ok(payload)) => std::panic::resume_unwind(payload),
                Err(Err(error)) => panic!("{error}; use `join_next` to handle failures"),
            }
        }
        outputs
    }

    /// Aborts every task. They stay in the set until joined.
    pub fn abort_all(&mut self) {
        self.handles.iter().for_each(|(_, handle)| handle.abort());
    }

    /// Aborts every task and waits until all have ended. If cancelled, they stay aborted.
    pub async fn shutdown(&mut self) {
        self.abort_all();
        while self.join_next().await.is_some() {}
    }

    /// Empties the set and lets its tasks run on.
    pub fn detach_all(&mut self) {
        self.ended = Rc::default();
        self.handles.clear();
    }
}

impl<T: 'static> JoinSet<T> {
    /// Adds a task, as [`spawn`](super::spawn()) makes one.
    #[inline]
    #[track_caller]
    pub fn spawn<F: Future<Output = T> + 'static>(&mut self, future: F) -> AbortHandle {
        crate::rt::task::boxing_if_large!(future: F => self.insert(future))
    }

    /// Adds a fiber task, as [`spawn_fiber`](super::spawn_fiber) makes one.
    #[inline]
    #[track_caller]
    pub fn spawn_fiber<ForAsyncUseSpawn>(
        &mut self,
        body: impl FnOnce() -> T + 'static,
    ) -> AbortHandle
    where
        T: NotAFuture<ForAsyncUseSpawn>,
    {
        self.insert(FiberBody::new(body))
    }

    #[inline]
    #[track_caller]
    fn insert(&mut self, body: impl Body<Output = T>) -> AbortHandle {
        let site = Location::caller();
        crate::rt::task::with_executor("JoinSet::spawn", |scheduler| {
            let (index, ended) = (self.handles.vacant_key(), Rc::clone(&self.ended));
            let handle = JoinHandle(scheduler.spawn(body, Notice { index, ended }, site));
            let abort_handle = handle.abort_handle();
            self.handles.insert(handle);
            abort_handle
        })
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.abort_all();
    }
}

impl<F: Future + 'static> Extend<F> for JoinSet<F::Output> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, futures: I) {
        for future in futures {
            self.spawn(future);
        }
    }
}

impl<F: Future + 'static> FromIterator<F> for JoinSet<F::Output> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(futures: I) -> Self {
        let mut set = Self::new();
        set.extend(futures);
        set
    }
}

impl_debug!(JoinSet<T>, |this| { len: this.len() });
