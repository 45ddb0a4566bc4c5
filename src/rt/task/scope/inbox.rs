//! Where the cloned wakers of a scope's children report, from any thread.
//!
//! The inbox holds a clone of the scope's own waker for just as long as an unfinished child has
//! such a waker. So an executor that counts wakers to prove a deadlock needs to know nothing of scopes.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use super::child::ChildPtr;
use super::depth::relay;
use crate::rt::task::header::too_many_references;
use crate::rt::task::wake_and_drop;

/// The child is in `woken`.
const POSTED: u32 = 1;
/// The child has finished, so its wakers do nothing and are not in the inbox's count.
const RETIRED: u32 = 1 << 1;
/// The child has references at home.
const HELD: u32 = 1 << 2;
/// The bits above the flags count the child's cloned wakers.
const ONE_WAKER: u32 = 1 << 3;

/// A child's word that other threads change. Only `HELD` changes without the inbox's lock.
pub(super) struct Post(AtomicU32);

impl Post {
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicU32::new(HELD))
    }

    /// With no waker left there is none to clone, so an answer of no is final.
    #[inline]
    pub(super) fn has_wakers(&self) -> bool {
        self.0.load(Acquire) >= ONE_WAKER
    }

    /// Says that no reference is left at home, and whether the child is to be freed.
    #[inline]
    pub(super) fn release_from_home(&self) -> bool {
        self.0.fetch_and(!HELD, AcqRel) < ONE_WAKER
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    /// Whether `mail` may hold anything. It is raised only during a poll of a child, so home needs
    /// no lock to trust that it is down.
    is_in_use: AtomicBool,
    mail: Mutex<Mail>,
}

#[derive(Default)]
struct Mail {
    woken: Vec<ChildPtr>,
    /// The cloned wakers of unfinished children.
    wakers: usize,
    scope: Option<Waker>,
}

impl Mail {
    /// Only the `Owner` calls this, as it runs children, so there is nobody to wake.
    fn queue_woken(&mut self) {
        for child in self.woken.drain(..) {
            child.post.0.fetch_and(!POSTED, Relaxed);
            let waiter = child.enqueue();
            debug_assert!(waiter.is_none());
        }
    }
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add_waker(&self, post: &Post) {
        let mut mail = self.lock();
        let state = post.0.fetch_add(ONE_WAKER, Relaxed);
        if state > u32::MAX / 2 {
            too_many_references();
        }
        if state & RETIRED == 0 {
            mail.wakers += 1;
            self.is_in_use.store(true, Relaxed);
        }
    }

    /// Says whether the child is to be freed. Home may free it during this call, so that takes a
    /// pointer and no reference.
    pub(super) fn remove_waker(&self, child: ChildPtr) -> bool {
        let mut mail = self.lock();
        let state = child.post.0.fetch_sub(ONE_WAKER, AcqRel);
        if state & RETIRED == 0 {
            mail.wakers -= 1;
        }
        let unneeded = (mail.wakers == 0).then(|| mail.scope.take()).flatten();
        drop(mail);
        relay(unneeded, drop);
        state & !(POSTED | RETIRED) == ONE_WAKER
    }

    pub(super) fn wake(&self, child: ChildPtr) {
        let mut mail = self.lock();
        if child.post.0.fetch_or(POSTED, Relaxed) & (POSTED | RETIRED) == 0 {
            mail.woken.push(child);
            self.is_in_use.store(true, Relaxed);
            let scope = mail.scope.take();
            drop(mail);
            relay(scope, wake_and_drop);
        }
    }

    /// Stops counting the wakers of a child that has finished, and takes it out of `woken`.
    #[inline]
    pub(super) fn retire(&self, post: &Post) {
        if post.0.load(Relaxed) != HELD {
            let mut mail = self.lock();
            mail.wakers -= (post.0.fetch_or(RETIRED, Relaxed) / ONE_WAKER) as usize;
            mail.queue_woken();
        }
    }

    /// Queues the children that have been woken, and lets go of the scope's waker.
    #[inline]
    pub(super) fn drain(&self) {
        if self.is_in_use.load(Relaxed) {
            let mut mail = self.lock();
            mail.queue_woken();
            self.is_in_use.store(mail.wakers != 0, Relaxed);
            let stale = mail.scope.take();
            drop(mail);
            relay(stale, drop);
        }
    }

    /// Has `scope` woken with the next child, unless one has been woken since `drain`.
    #[inline]
    pub(super) fn listen(&self, scope: &Waker) -> bool {
        if !self.is_in_use.load(Relaxed) {
            return true;
        }
        let mut scope = Some(scope.clone());
        let mut mail = self.lock();
        let is_quiet = mail.woken.is_empty();
        if is_quiet && mail.wakers != 0 {
            std::mem::swap(&mut mail.scope, &mut scope);
        }
        drop(mail);
        is_quiet
    }
}
