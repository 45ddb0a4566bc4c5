//! A list of an executor's tasks, for a person to read.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::Status;
use crate::rt::task::{ChildInfo, Id, Role, SchedulerRef, TaskRef, children_by_parent};

/// What a task runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The future given to `block_on`.
    Root,
    /// A spawned future.
    Async,
    /// A spawned fiber.
    Fiber,
}

/// One task of a [`Dump`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its id.
    pub id: Id,
    /// For the body or a child of a [scope](crate::task::scope()), the task or child that runs the
    /// scope.
    pub parent: Option<Id>,
    /// The name that [`Builder::name`](crate::task::Builder::name) gave it.
    pub name: Option<Arc<str>>,
    /// What it runs.
    pub kind: Kind,
    /// Where it is in its life.
    pub status: Status,
    /// Whether it has been woken and is waiting only for its turn.
    pub runnable: bool,
    /// Where it was spawned.
    pub spawned_at: &'static Location<'static>,
    /// For a suspended fiber, the `wait` that it is in.
    pub waiting_at: Option<&'static Location<'static>>,
}

impl TaskInfo {
    fn of(task: &TaskRef) -> Option<Self> {
        let kind = match task.role() {
            Role::Root => Kind::Root,
            Role::Async => Kind::Async,
            Role::Fiber => Kind::Fiber,
            Role::Internal => return None,
        };
        Some(Self {
            id: task.id(),
            parent: None,
            name: task.name(),
            kind,
            status: task.status(),
            runnable: task.is_queued(),
            spawned_at: task.site(),
            waiting_at: task.waiting_at(),
        })
    }

    fn of_child(child: &ChildInfo, parent: Id) -> Self {
        Self {
            id: child.id,
            parent: Some(parent),
            name: None,
            kind: if child.is_fiber {
                Kind::Fiber
            } else {
                Kind::Async
            },
            status: child.status,
            runnable: child.is_queued,
            spawned_at: child.site,
            waiting_at: child.waiting_at,
        }
    }
}

impl fmt::Display for TaskInfo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "task {}", self.id)?;
        if let Some(name) = &self.name {
            write!(formatter, " {name:?}")?;
        }
        if let Some(parent) = self.parent {
            write!(formatter, " in a scope of task {parent}")?;
        }
        let (kind, started) = match self.kind {
            Kind::Root => ("block_on", "called"),
            Kind::Async => ("async", "spawned"),
            Kind::Fiber => ("fiber", "spawned"),
        };
        let status = match self.status {
            Status::Ready => "not started",
            Status::Running => "running",
            Status::Suspended if self.runnable => "woken",
            Status::Suspended => "suspended",
            Status::Finished => "finished",
        };
        write!(formatter, " ({kind}): {status}")?;
        if let Some(place) = self.waiting_at {
            write!(formatter, " in the wait at {place}")?;
        }
        write!(formatter, ", {started} at {}", self.spawned_at)
    }
}

/// The tasks of an executor that have not finished. It displays as a line for each.
#[derive(Clone, Debug)]
pub struct Dump(Vec<TaskInfo>);

impl Dump {
    pub(crate) fn of(scheduler: SchedulerRef<'_>) -> Self {
        let (mut children, mut listed) = (children_by_parent(), Vec::new());
        let mut stack = Vec::from_iter(scheduler.tasks().iter().rev().filter_map(TaskInfo::of));
        while let Some(task) = stack.pop() {
            let own = children.remove(&task.id).unwrap_or_default();
            stack.extend(own.iter().rev().map(|it| TaskInfo::of_child(it, task.id)));
            listed.push(task);
        }
        Self(listed)
    }

    /// The tasks, oldest first, each followed by the children of its scopes.
    pub fn tasks(&self) -> &[TaskInfo] {
        &self.0
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|task| writeln!(formatter, "{task}"))
    }
}
