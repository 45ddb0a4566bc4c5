//! The one order in which a thread's state is torn down.
//!
//! The crate's thread-locals are plain cells with no destructors. So they are cheap to reach, and
//! still work in the destructors of a program's own. What they own is released from here.

use std::cell::Cell;

use super::primitives::per_thread;

/// What is released as a thread ends, in this order. Before all of it, the [`Moment`]s stop fibers.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    /// `block_on`'s spare executor, and the driver with its ring and poller.
    Runtime,
    /// The heap of children and waiters, which goes with the last of them.
    Heap,
    /// The order of changes to files, which goes to another thread. The changes go on.
    Files,
    /// The pool of stacks. From then on a stack is released as soon as it is free.
    Stacks,
    /// The stack for signal handlers, which reports an overflow until the last.
    SignalStack,
}

type Step = Cell<Option<Box<dyn FnOnce()>>>;

const STAGES: usize = Stage::SignalStack as usize + 1;

struct Teardown([Step; STAGES]);

per_thread! {
    static TEARDOWN: Teardown = Teardown([const { Cell::new(None) }; STAGES]);
}

impl Drop for Teardown {
    fn drop(&mut self) {
        self.0.iter().filter_map(Cell::take).for_each(|step| step());
    }
}

/// Makes `step` what happens at `stage`. If the teardown has begun, drops it and returns false.
pub(crate) fn release_at(stage: Stage, step: impl FnOnce() + 'static) -> bool {
    let set = |teardown: &Teardown| teardown.0[stage as usize].set(Some(Box::new(step)));
    TEARDOWN.try_with(set).is_ok()
}

/// A point in a thread's life at which it asks to hear of its end.
///
/// Destructors run in reverse order of first use, so the notice comes before the destructor of every
/// thread-local that is in use at that point. A suspended fiber may be borrowing any of those.
#[derive(Clone, Copy)]
pub(crate) enum Moment {
    /// The first fiber is about to run, and may call `process::exit` at once.
    FirstResumption,
    /// It has given control back.
    FirstSuspension,
}

struct Notice(Cell<Option<fn()>>);

impl Drop for Notice {
    fn drop(&mut self) {
        self.0.get().inspect(|notify| notify());
    }
}

/// Has `notify` called as the thread ends. The thread must not be ending yet.
pub(crate) fn notify_at_end(moment: Moment, notify: fn()) {
    thread_local! {
        static AT_RESUMPTION: Notice = const { Notice(Cell::new(None)) };
        static AT_SUSPENSION: Notice = const { Notice(Cell::new(None)) };
    }
    let notice = match moment {
        Moment::FirstResumption => &AT_RESUMPTION,
        Moment::FirstSuspension => &AT_SUSPENSION,
    };
    notice.with(|notice| notice.0.set(Some(notify)));
}
