//! A reference to a task, and the way to get one's own.

use std::panic::Location;
use std::sync::Arc;

use super::Id;
use crate::Status;
use crate::rt::task::{TaskRef, with_entered};

/// A reference to a task, to look at it or to [`yield_to`](super::yield_to) it.
#[derive(Clone)]
pub struct Task(pub(super) TaskRef);

impl Task {
    /// The task's id.
    #[inline]
    pub fn id(&self) -> Id {
        self.0.id()
    }

    /// The name that [`Builder::name`](super::Builder::name) gave it.
    pub fn name(&self) -> Option<Arc<str>> {
        self.0.name()
    }

    /// Where the task is in its life.
    #[inline]
    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// Where it was spawned.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.0.site()
    }
}

impl_debug!(Task, |this| { id: this.id(), name: this.name(), status: this.status() });

/// The task that is running. The future given to [`block_on`](crate::block_on) counts as one.
///
/// # Panics
///
/// Outside a task.
#[inline]
#[track_caller]
pub fn current() -> Task {
    try_current().expect(
        "`task::current` was called outside a twoply task; call it inside `block_on`, or use \
         `task::try_current`",
    )
}

/// The task that is running, if there is one.
#[inline]
pub fn try_current() -> Option<Task> {
    with_entered(|scheduler| scheduler?.current().map(Task))
}

/// The id of the [`current`] task.
///
/// # Panics
///
/// Outside a task.
#[inline]
#[track_caller]
pub fn id() -> Id {
    try_id().expect(
        "`task::id` was called outside a twoply task; call it inside `block_on`, or use \
         `task::try_id`",
    )
}

/// The id of the task that is running, if there is one.
#[inline]
pub fn try_id() -> Option<Id> {
    Some(try_current()?.id())
}
