//! What the body of a scope spawns with.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::Location;
use std::sync::Arc;

use super::ScopedJoinHandle;
use super::child::State;
use super::family::Family;
use super::work::{AsyncWork, FiberWork};
use crate::rt::task::{Failure, FiberBody, NotAFuture, boxing_if_large};
use crate::stackful::Builder;

/// Spawns the children of a [`scope`](crate::task::scope()).
///
/// `'scope` is how long children may run, and `'env` is how long what they borrow lasts. Both mean
/// what they do in [`std::thread::Scope`].
pub struct Scope<'scope, 'env: 'scope> {
    pub(super) family: Arc<Family>,
    /// Neither may shrink, or a child could borrow what goes before the scope ends.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// # Safety
    ///
    /// It gets an `Owner` before anything is spawned, and is lent only to code that accepts any
    /// `'scope`, so that `'scope` lasts until the `Owner` has gone.
    pub(super) unsafe fn new() -> Self {
        let (family, lifetimes) = (Arc::default(), PhantomData);
        Self { family, lifetimes }
    }

    /// Runs `future` as a child, after those that are already queued. It may borrow whatever outlives
    /// the scope, and that includes the scope itself.
    #[inline]
    #[track_caller]
    pub fn spawn<F: Future + 'scope>(&'scope self, future: F) -> ScopedJoinHandle<'scope, F::Output>
    where
        F::Output: 'scope,
    {
        self.spawn_at(future, Location::caller())
    }

    /// Runs synchronous code as a child, as [`spawn_fiber`](crate::spawn_fiber) does as a task.
    ///
    /// It may not borrow, since this scope could be forgotten while it is suspended. Those of a
    /// [`fiber_scope`](crate::task::fiber_scope()) may.
    #[inline]
    #[track_caller]
    pub fn spawn_fiber<T: NotAFuture<Check> + 'static, Check>(
        &'scope self,
        body: impl FnOnce() -> T + 'static,
    ) -> ScopedJoinHandle<'scope, T> {
        let work = FiberWork {
            body: FiberBody::new(body),
            make: Builder::awaitable,
        };
        self.adopt(work, State::FIBER, Location::caller())
    }

    #[inline(always)]
    pub(super) fn spawn_at<T: 'scope, F: Future<Output = T> + 'scope>(
        &'scope self,
        future: F,
        site: &'static Location<'static>,
    ) -> ScopedJoinHandle<'scope, T> {
        boxing_if_large!(future: F => self.adopt(AsyncWork { future }, State::empty(), site))
    }

    #[inline(always)]
    fn adopt<T: 'scope>(
        &'scope self,
        work: impl Future<Output = Result<T, Failure>> + 'scope,
        state: State,
        site: &'static Location<'static>,
    ) -> ScopedJoinHandle<'scope, T> {
        // SAFETY: the child and its handle are bound by `'scope` (invariant 1, owned use).
        unsafe { ScopedJoinHandle::new(self.family.spawn(work, state, site)) }
    }
}

impl_debug!(Scope<'scope, 'env>, |this| { unfinished: this.family.unfinished.get() });

/// Spawns the children of a [`fiber_scope`](crate::task::fiber_scope()).
///
/// It is a [`Scope`] whose fibers may borrow too.
#[derive(Debug)]
pub struct FiberScope<'scope, 'env: 'scope>(Scope<'scope, 'env>);

impl<'scope> FiberScope<'scope, '_> {
    /// # Safety
    ///
    /// As `Scope::new`, and the `Owner` keeps invariant 2 (kept in a frame).
    pub(super) unsafe fn new() -> Self {
        // SAFETY: passed on to the caller.
        Self(unsafe { Scope::new() })
    }

    /// Runs synchronous code as a child. It may borrow whatever outlives the scope.
    ///
    /// The fiber takes its stack when it first runs. If it is cancelled and
    /// [will not end](crate::stackful#cancellation), the process aborts.
    #[inline]
    #[track_caller]
    pub fn spawn_fiber<T: NotAFuture<Check> + 'scope, Check>(
        &'scope self,
        body: impl FnOnce() -> T + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        self.spawn_fiber_at(FiberBody::new(body), Location::caller())
    }

    /// As [`spawn_fiber`](Self::spawn_fiber), with a stack size or name of its own.
    #[track_caller]
    pub fn spawn_fiber_with<T: NotAFuture<Check> + 'scope, Check>(
        &'scope self,
        builder: Builder,
        body: impl FnOnce() -> T + 'scope,
    ) -> ScopedJoinHandle<'scope, T> {
        self.spawn_fiber_at(FiberBody::with_builder(body, builder), Location::caller())
    }

    #[inline(always)]
    pub(super) fn spawn_fiber_at<T: 'scope>(
        &'scope self,
        body: FiberBody<impl FnOnce() -> T + 'scope, T>,
        site: &'static Location<'static>,
    ) -> ScopedJoinHandle<'scope, T> {
        let work = FiberWork {
            body,
            // SAFETY: our `Owner` drops the fiber within `'scope` (invariant 2, kept in a frame).
            make: |builder, body| unsafe { builder.borrowing_awaitable(body) },
        };
        self.0.adopt(work, State::FIBER, site)
    }
}

impl<'scope, 'env> Deref for FiberScope<'scope, 'env> {
    type Target = Scope<'scope, 'env>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
