//! The changes to a standard stream that leads to a stored file, each made under std's lock.
//!
//! They are kept out of the ledger. A thread that waits for its changes, as at an exit, may hold that
//! lock itself. So a change leaves its queue only under the lock, and whoever has that can make it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::fs::job::copy_of;
use crate::remote::{Job as Work, on_blocking_thread};

#[derive(Clone, Copy)]
pub(crate) enum Standard {
    Output,
    Error,
}

impl Standard {
    /// Takes std's lock, which a thread may do again while it has it.
    pub(in crate::fs) fn lock(self) -> Box<dyn Write> {
        match self {
            Self::Output => Box::new(io::stdout().lock()),
            Self::Error => Box::new(io::stderr().lock()),
        }
    }
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Work>,
    /// A thread has been sent for them, and has yet to find that there are no more.
    is_served: bool,
}

/// One thread's queue for each stream.
#[derive(Default)]
pub(super) struct Queues {
    queues: [Mutex<Queue>; 2],
    /// Held while a change is made. To wait for one by std's lock could mean waiting for its next holder.
    making: [Mutex<()>; 2],
}

impl Queues {
    fn of(&self, stream: Standard) -> MutexGuard<'_, Queue> {
        let queue = &self.queues[stream as usize];
        queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn push(&'static self, stream: Standard, work: Work) {
        let mut queue = self.of(stream);
        queue.waiting.push_back(work);
        if !std::mem::replace(&mut queue.is_served, true) {
            drop(queue);
            let serve = move |permission| self.serve(stream, &permission);
            on_blocking_thread(Arc::new(serve));
        }
    }

    /// Makes or refuses the changes until there are none. `print!` gets its turn between them.
    fn serve(&self, stream: Standard, permission: &io::Result<()>) {
        loop {
            let _std = permission.is_ok().then(|| stream.lock());
            let _making = self.making[stream as usize].lock();
            let work = self.of(stream).waiting.pop_front();
            if let Some(work) = work {
                work.run_if(permission.as_ref().copied().map_err(copy_of));
            }
            let mut queue = self.of(stream);
            queue.is_served = !queue.waiting.is_empty();
            if !queue.is_served {
                return;
            }
        }
    }

    /// Blocks until the changes are done, and makes those that no thread has begun.
    pub(super) fn finish(&self) {
        for stream in [Standard::Output, Standard::Error] {
            if !self.of(stream).waiting.is_empty() {
                self.serve(stream, &Ok(()));
            }
            drop(self.making[stream as usize].lock());
        }
    }
}
