//! Starting and ending a pool's threads.

use std::io;
use std::sync::{Arc, mpsc};

use super::membership::Membership;
use super::queue::Queues;
use super::shares::Shares;
use super::sleepers::Sleepers;
use super::{Builder, worker};
use crate::remote::Handle;
use crate::sys::primitives::atomic::{AtomicBool, Ordering, fence};
use crate::sys::primitives::{Mutex, lock, thread};
use crate::sys::thread::refused;

pub(super) struct Workers {
    pub(super) shared: Arc<Shared>,
    /// Each worker's executor, in order.
    pub(super) executors: Vec<Handle>,
    threads: Mutex<Vec<thread::JoinHandle<()>>>,
}

pub(super) struct Shared {
    pub(super) queues: Queues,
    pub(super) sleepers: Sleepers,
    pub(super) shares: Shares,
    closed: AtomicBool,
}

impl Shared {
    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }
}

impl Workers {
    pub(super) fn start(threads: usize, settings: &Builder) -> io::Result<Self> {
        let (queues, batches) = Queues::new(threads);
        let mut workers = Self {
            shared: Arc::new(Shared {
                queues,
                sleepers: Sleepers::new(),
                shares: Shares::new(threads),
                closed: AtomicBool::new(false),
            }),
            executors: Vec::new(),
            threads: Mutex::new(Vec::new()),
        };
        let mut reports = Vec::new();
        for (index, batch) in batches.into_iter().enumerate() {
            let (shared, settings) = (workers.shared.clone(), settings.clone());
            let (report, receiver) = mpsc::sync_channel(1);
            let thread = settings.thread(index)?.spawn(move || {
                Membership::of(&shared).join();
                // Loom's threads cannot wait on std's channel, and its models need no handles.
                let ready = || _ = cfg!(twoply_loom) || report.send(Ok(Handle::current())).is_ok();
                let work = || worker::run(&shared, index, batch, settings.host, ready);
                if let Err(error) = settings.between_hooks(index, work) {
                    drop(report.send(Err(error)));
                }
            });
            let thread = thread.map_err(|error| refused("a pool's worker", error))?;
            lock(&workers.threads).push(thread);
            reports.extend((!cfg!(twoply_loom)).then_some(receiver));
        }
        for report in reports {
            let ended = |_| io::Error::other("a worker panicked as it started");
            workers.executors.push(report.recv().map_err(ended)??);
        }
        Ok(workers)
    }

    pub(super) fn shut_down(&self) {
        self.shared.closed.store(true, Ordering::Release);
        fence(Ordering::SeqCst);
        self.shared.sleepers.wake_all();
        self.shared.queues.cancel_all();
        Membership::of(&self.shared).await_end(|| {
            // The lock makes a second caller wait too.
            for thread in lock(&self.threads).drain(..) {
                // A job's panic never ends a worker, and the hook has reported any other.
                drop(thread.join());
            }
        });
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shut_down();
    }
}
