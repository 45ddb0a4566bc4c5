//! A family's children, oldest first, in a list that runs through them.

use std::cell::Cell;
use std::iter::successors;

use super::child::{ChildPtr, ChildRef};

type Link = Cell<Option<ChildPtr>>;

/// A child's place in the list.
#[derive(Default)]
pub(super) struct Siblings {
    older: Link,
    younger: Link,
}

/// It holds a reference to each member.
#[derive(Default)]
pub(super) struct Members {
    oldest: Link,
    youngest: Link,
}

impl Members {
    /// `child` is new.
    #[inline]
    pub(super) fn insert(&self, child: ChildRef) {
        let older = self.youngest.replace(Some(child.0));
        child.0.siblings.older.set(older);
        match older {
            Some(older) => older.siblings.younger.set(Some(child.0)),
            None => self.oldest.set(Some(child.0)),
        }
        std::mem::forget(child);
    }

    /// `child` is a member, and the caller holds a reference of its own.
    #[inline]
    pub(super) fn remove(&self, child: ChildPtr) {
        let (older, younger) = (child.siblings.older.get(), child.siblings.younger.get());
        match older {
            Some(older) => older.siblings.younger.set(younger),
            None => self.oldest.set(younger),
        }
        match younger {
            Some(younger) => younger.siblings.older.set(older),
            None => self.youngest.set(older),
        }
        child.refs.update(|refs| refs - 1);
    }

    /// None may be removed while this is in use.
    pub(super) fn iter(&self) -> impl Iterator<Item = ChildPtr> {
        successors(self.oldest.get(), |child| child.siblings.younger.get())
    }
}
