//! Runs a scope from its start to its end. The body is simply the first child.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use super::child::{Child, State};
use super::depth::{descend, relay};
use super::family::Family;
use super::{FiberScope, Scope, ScopedJoinHandle};
use crate::rt::task::budget::spend_budget;
use crate::rt::task::{FiberBody, JoinError, Waiter, contain, heap, poll_budget, wake_by_ref};
use crate::stackful::Builder;
use crate::stackful::cancel::Cancelled;

/// How many children one poll of a scope may run. Another executor keeps no budget for us.
const POLLS: u32 = 128;
/// How long one poll of a scope goes on to further children, and so keeps timers waiting.
const SLICE: Duration = Duration::from_millis(1);

/// The thread's clock, which a layer above keeps. While it is paused, order does not depend on speed.
pub(crate) type Clock = fn() -> Instant;

/// The one that runs a family's children. Dropping it cancels them.
struct Owner<'a> {
    family: &'a Arc<Family>,
    clock: Clock,
    is_running: Cell<bool>,
}

impl<'a> Owner<'a> {
    /// # Safety
    ///
    /// The scope has no other, and this is dropped before it or leaked with it.
    unsafe fn new(scope: &'a Scope<'_, '_>, clock: Clock) -> Self {
        // SAFETY: dropping this unlists the family, or else leaks it.
        unsafe { scope.family.list() };
        Self {
            family: &scope.family,
            clock,
            is_running: Cell::new(false),
        }
    }

    /// Ready once every child has finished, or the body has failed.
    fn poll(&self, body: &Child, cx: &mut Context<'_>) -> Poll<()> {
        let family = self.family;
        family.note_parent();
        // A scope that ends in its first poll would otherwise never yield.
        if !body.has(State::STARTED) {
            ready!(poll_budget(cx));
        }
        self.enter(|| {
            family.inbox.drain();
            self.take_turns(body);
        });
        if family.unfinished.get() == 0 || body.has(State::FAILED) {
            return Poll::Ready(());
        }
        if family.front().is_none() {
            family.waiter.set(Some(Waiter::new(cx.waker())));
            // Cloning a foreign waker may have woken a child.
            if family.inbox.listen(cx.waker()) && family.front().is_none() {
                return Poll::Pending;
            }
        }
        wake_by_ref(cx.waker());
        Poll::Pending
    }

    #[inline(always)]
    fn enter(&self, action: impl FnOnce()) {
        self.is_running.set(true);
        descend(|| {
            match self.family.waiter.take() {
                Some(Waiter::Task(_)) | None => {}
                foreign => relay(foreign, drop),
            }
            action();
        });
        self.is_running.set(false);
    }

    /// Runs one child at least, so that a scope gets on however little budget its caller has left.
    #[inline(always)]
    fn take_turns(&self, body: &Child) {
        let (mut first_to_yield, mut start) = (None, None);
        for polls in 1..=POLLS {
            // SAFETY: we are the `Owner`, inside `enter`.
            let yielded = unsafe { self.family.run_front() };
            // A child that yields lets the executor's tasks run too, before it goes on.
            first_to_yield = first_to_yield.or(yielded);
            let next = self.family.front();
            if !spend_budget() || next.is_none() || next == first_to_yield {
                break;
            }
            // A reading of the clock costs more than a quick child, so they grow ever rarer.
            let mut is_late = || {
                let now = (self.clock)();
                now - *start.get_or_insert(now) >= SLICE
            };
            if body.has(State::FAILED) || (polls >= 2 && polls.is_power_of_two() && is_late()) {
                break;
            }
        }
    }

    /// Cancels the children that are left, and returns the first failure that no handle took.
    fn close(&self) -> Option<JoinError> {
        self.enter(|| {
            // SAFETY: we are the `Owner`, inside `enter`.
            unsafe { self.family.close() };
            self.family.inbox.drain();
        });
        heap::take_back();
        self.family.unclaimed.take()
    }

    /// Ends a scope whose `poll` was ready. The body's own failure goes before any child's.
    fn finish<T>(&self, mut body: ScopedJoinHandle<'_, T>) -> T {
        let result = body.try_join().expect("the scope has ended");
        match (result, self.close()) {
            (Ok(output), None) => output,
            (Err(error), unclaimed) => raise_and_drop(error, unclaimed),
            (Ok(output), Some(error)) => raise_and_drop(error, output),
        }
    }
}

impl Drop for Owner<'_> {
    fn drop(&mut self) {
        // Only `process::exit` drops what is borrowed, if a thread-local holds it. The child that
        // called that is in mid-poll, and is not fit to be dropped.
        if self.is_running.get() {
            return std::mem::forget(Arc::clone(self.family));
        }
        let unclaimed = self.close();
        // SAFETY: `new` listed it.
        unsafe { self.family.unlist() };
        match unclaimed {
            // A second panic would abort the process, and the hook has reported this one.
            Some(error) if std::thread::panicking() => contain(|| drop(error)),
            Some(error) => raise(error),
            None => {}
        }
    }
}

/// Drops `rest` first, since a panic in its destructor would be fatal during the unwinding.
#[cold]
fn raise_and_drop<T>(error: JoinError, rest: T) -> ! {
    contain(|| drop(rest));
    raise(error)
}

#[cold]
fn raise(error: JoinError) -> ! {
    match error.try_into_panic() {
        Ok(payload) => resume_unwind(payload),
        Err(error) => panic!("in a scope, {error}; await a child's handle to get this as an error"),
    }
}

/// The future of an async scope.
pub(crate) async fn run_scope<'env, T>(
    body: impl for<'scope> AsyncFnOnce(&'scope Scope<'scope, 'env>) -> T,
    site: &'static Location<'static>,
    clock: Clock,
) -> T {
    // SAFETY: `body` accepts any `'scope`, and the owner comes next.
    let scope = unsafe { Scope::new() };
    // SAFETY: both are locals of a pinned future, and this one is dropped first.
    let owner = unsafe { Owner::new(&scope, clock) };
    let body = scope.spawn_at(body(&scope), site);
    poll_fn(|cx| owner.poll(&body.child.0, cx)).await;
    owner.finish(body)
}

/// Runs a scope whose body is a fiber. `wait` polls until its argument is ready, or fails.
pub(crate) fn run_fiber_scope<'env, T, E>(
    body: impl for<'scope> FnOnce(&'scope FiberScope<'scope, 'env>) -> T,
    site: &'static Location<'static>,
    clock: Clock,
    wait: impl FnOnce(&mut dyn FnMut(&mut Context<'_>) -> Poll<()>) -> Result<(), E>,
) -> Result<T, E> {
    // SAFETY: `body` accepts any `'scope`, and the owner comes next and stays in this frame.
    let scope = unsafe { FiberScope::new() };
    // SAFETY: this is dropped first.
    let owner = unsafe { Owner::new(&scope, clock) };
    // The body has at least the stack that it would have had in its caller.
    let builder = Builder::new().stack_size_at_least_current();
    let lent = &scope;
    let body = scope.spawn_fiber_at(FiberBody::with_builder(move || body(lent), builder), site);
    let mut poll = |cx: &mut Context<'_>| owner.poll(&body.child.0, cx);
    // Caught so that the children are cancelled on a thread that is not unwinding.
    match catch_unwind(AssertUnwindSafe(|| wait(&mut poll))) {
        Ok(waited) => waited.map(|()| owner.finish(body)),
        Err(payload) => {
            drop(body);
            match owner.close() {
                Some(error) if payload.is::<Cancelled>() => raise(error),
                unclaimed => {
                    contain(|| drop(unclaimed));
                    resume_unwind(payload)
                }
            }
        }
    }
}
