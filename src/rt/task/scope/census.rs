//! The list of a thread's scopes, from which dumps learn of children.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::HashMap;
use std::iter::successors;
use std::panic::Location;
use std::ptr::NonNull;

use super::child::State;
use super::family::Family;
use super::waker;
use crate::Status;
use crate::rt::task::{Id, with_entered};
use crate::sys::primitives::per_thread;

type Link = Cell<Option<NonNull<Family>>>;

per_thread! {
    static NEWEST: Link = Cell::new(None);
}

/// A family's place in the list.
#[derive(Default)]
pub(super) struct Entry {
    older: Link,
    newer: Link,
    /// The task or child that last polled the scope.
    parent: Cell<Option<Id>>,
}

impl Family {
    /// # Safety
    ///
    /// The family is not listed, and stays where it is until it is unlisted.
    pub(super) unsafe fn list(&self) {
        let this = Some(NonNull::from(self));
        self.entry
            .older
            .set(NEWEST.with(|newest| newest.replace(this)));
        if let Some(older) = self.entry.older.get() {
            // SAFETY: a listed family is alive.
            unsafe { older.as_ref() }.entry.newer.set(this);
        }
    }

    /// # Safety
    ///
    /// The family is listed.
    pub(super) unsafe fn unlist(&self) {
        let (older, newer) = (self.entry.older.get(), self.entry.newer.get());
        // SAFETY: a listed family is alive.
        unsafe {
            if let Some(older) = older {
                older.as_ref().entry.newer.set(newer);
            }
            match newer {
                Some(newer) => newer.as_ref().entry.older.set(older),
                None => NEWEST.with(|newest| newest.set(older)),
            }
        }
    }

    #[inline]
    pub(super) fn note_parent(&self) {
        let task = || with_entered(|scheduler| Some(scheduler?.current()?.id()));
        let child = waker::current().map(|child| child.id);
        self.entry.parent.set(child.or_else(task));
    }
}

/// What a dump shows of a child.
pub(crate) struct ChildInfo {
    pub(crate) id: Id,
    pub(crate) is_fiber: bool,
    pub(crate) status: Status,
    pub(crate) is_queued: bool,
    pub(crate) site: &'static Location<'static>,
    pub(crate) waiting_at: Option<&'static Location<'static>>,
}

/// The unfinished children of this thread's scopes, oldest first, by who polls their scope.
pub(crate) fn children_by_parent() -> HashMap<Id, Vec<ChildInfo>> {
    // SAFETY: a listed family is alive, and nothing here runs code that could unlist one.
    let follow = |link: &Link| link.get().map(|family| unsafe { family.as_ref() });
    let families = successors(NEWEST.with(follow), |family| follow(&family.entry.older));
    let mut children = HashMap::<Id, Vec<ChildInfo>>::new();
    for family in families {
        let Some(parent) = family.entry.parent.get() else {
            continue;
        };
        let unfinished = family.members.iter().filter(|it| !it.has(State::FINISHED));
        let described = unfinished.map(|child| ChildInfo {
            id: child.id,
            is_fiber: child.has(State::FIBER),
            status: child.status(),
            is_queued: child.has(State::QUEUED),
            site: child.site,
            waiting_at: child
                .waiting_at
                .get()
                .filter(|_| !child.has(State::RUNNING)),
        });
        children.entry(parent).or_default().extend(described);
    }
    for siblings in children.values_mut() {
        siblings.sort_unstable_by_key(|child| child.id);
    }
    children
}
