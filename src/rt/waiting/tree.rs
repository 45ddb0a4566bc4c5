//! The tree of tokens, kept as a list so that nothing recurses and no child is ever moved.
//!
//! Each token is a pair of brackets in one circular list, with its descendants between them:
//!
//! ```text
//! (root (a (b b) a) (c c) root)      then `a` is dropped:      (root (b b) (c c) root)
//! ```
//!
//! Adding or dropping a token takes constant time. Cancelling takes each descendant out of the
//! list, so none is visited twice.
//!
//! *Nested*: a node's brackets are in a ring whenever it has handles and is not cancelled. What
//! follows an opening bracket is its own closing one, or else the opening one of a descendant.

#![allow(unsafe_code)]

use std::cell::Cell;

use super::event::Event;
use super::links::{Link, Links, connect, insert_before, remove};
use crate::rt::task::Pooled;

#[derive(Clone)]
pub(crate) struct Handle(Pooled<Node>);

/// The opening bracket comes first, so that it has the node's address.
#[repr(C)]
struct Node {
    brackets: [Links; 2],
    is_cancelled: Cell<bool>,
    event: Event,
}

impl Node {
    /// Takes the node out of its ring, which leaves its descendants to its parent.
    #[inline(always)]
    fn cancel_alone(&self) {
        if !self.is_cancelled.replace(true) {
            // SAFETY: both are in a ring (nested).
            self.brackets.iter().for_each(|it| unsafe { remove(it) });
        }
    }
}

impl Handle {
    #[inline(always)]
    pub(crate) fn new(parent: Option<&Self>) -> Self {
        let is_cancelled = parent.is_some_and(Self::is_cancelled);
        let this = Self(Pooled::new(
            #[inline(always)]
            || Node {
                brackets: [Links::new(), Links::new()],
                is_cancelled: Cell::new(is_cancelled),
                event: Event::new(),
            },
        ));
        let (open, close) = this.brackets();
        // SAFETY: a parent that is not cancelled is in a ring, and our last handle leaves (nested).
        unsafe {
            connect(open, close);
            match parent.filter(|_| !is_cancelled) {
                Some(parent) => insert_before(parent.brackets().1, open, close),
                None => connect(close, open),
            }
        }
        this
    }

    /// Tells nodes apart.
    pub(crate) fn address(&self) -> usize {
        self.0.as_ptr().addr().get()
    }

    #[inline(always)]
    fn brackets(&self) -> (Link, Link) {
        let open = self.0.as_ptr().cast::<Links>();
        // SAFETY: a node starts with two.
        (open, unsafe { open.add(1) })
    }

    #[inline(always)]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.get()
    }

    #[inline(always)]
    pub(crate) fn event(&self) -> &Event {
        &self.0.event
    }

    pub(crate) fn cancel(&self) {
        if self.is_cancelled() {
            return;
        }
        // No waker runs until every descendant is cancelled.
        let (open, close) = (&self.0.brackets[0], self.brackets().1);
        // SAFETY: we are in a ring, where any other next bracket opens a live node (nested).
        let next =
            || unsafe { (open.next() != close).then(|| open.next().cast::<Node>().as_ref()) };
        while let Some(descendant) = next() {
            descendant.cancel_alone();
            self.event().adopt(&descendant.event);
        }
        self.0.cancel_alone();
        self.event().wake_all();
    }
}

impl Drop for Handle {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.is_alone() {
            self.0.cancel_alone();
        }
    }
}
