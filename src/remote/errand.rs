//! What waits in the blocking threads' queue.
//!
//! A job or a lane is queued as it is, with no box, since memory is slow to free on another thread
//! (`tasks/blocking`).

use std::io;
use std::sync::Arc;

use super::Job;
use crate::rt::park::ClockHold;

/// Work that its submitter keeps too, and may submit again.
pub(crate) trait Serve: Send + Sync {
    /// Called with `Ok` on a blocking thread, or by the submitter with the reason that there is none.
    fn serve(self: Arc<Self>, permission: io::Result<()>);
}

impl<F: Fn(io::Result<()>) + Send + Sync> Serve for F {
    fn serve(self: Arc<Self>, permission: io::Result<()>) {
        self(permission);
    }
}

pub(super) enum Errand {
    Job(Job, ClockHold),
    #[cfg_attr(not(feature = "fs"), allow(dead_code))]
    Shared(Arc<dyn Serve>),
}

impl Errand {
    pub(super) fn run(self, permission: io::Result<()>) {
        match self {
            Self::Job(job, hold) => {
                job.run_if(permission);
                // Only now, with the waiter woken, may its clock jump.
                drop(hold);
            }
            Self::Shared(work) => work.serve(permission),
        }
    }
}
