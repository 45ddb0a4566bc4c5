//! Ends a runtime's fibers on the shared pool as that runtime shuts down, and waits for them.
//!
//! Otherwise `main` could return, and the process exit, before their destructors had run. tokio has
//! no hook for this, so each runtime gets one idle task, which it drops as it shuts down.
//!
//! To wait there would hold up the other tasks' drops, which a destructor may need. So the thread
//! waits as it ends: a worker before the runtime's drop returns, and `main` before the exit.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};

use slab::Slab;
use tokio::runtime::{Handle, Id, RuntimeFlavor};

use crate::pool::Pool;
use crate::sys::fork::PerProcess;
use crate::sys::thread::MAIN_ENDS_BEFORE_OTHERS;

/// A fiber that never waits cannot be cancelled.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_micros(100);

thread_local! {
    static LATEST: Cell<Option<(Id, Weak<Runtime>)>> = const { Cell::new(None) };
    /// This worker's fibers that have suspended, with their runtimes.
    static SUSPENDED: RefCell<Slab<(Id, Waker)>> = const { RefCell::new(Slab::new()) };
    static ENDING: Ending = const { Ending(RefCell::new(Vec::new())) };
}

/// Each fiber holds a share. It is aligned so that counting those does not slow its readers.
#[repr(align(128))]
pub(super) struct Runtime {
    pub(super) handle: Handle,
    is_ending: AtomicBool,
}

fn watched() -> MutexGuard<'static, HashMap<Id, Weak<Runtime>>> {
    static WATCHED: PerProcess<Mutex<HashMap<Id, Weak<Runtime>>>> = PerProcess::new();
    WATCHED.get().lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runtime {
    /// A share for a fiber of `pool`. If the runtime has shut down already, it says that it is ending.
    pub(super) fn share(handle: &Handle, pool: &'static Pool) -> Arc<Self> {
        let id = handle.id();
        let latest = (LATEST.try_with(Cell::take).ok().flatten()).filter(|(it, _)| *it == id);
        let known = latest.and_then(|(_, weak)| Some((weak.upgrade()?, weak)));
        let (share, weak) = known.unwrap_or_else(|| Self::watch(handle, pool));
        let _ = LATEST.try_with(|latest| latest.set(Some((id, weak))));
        share
    }

    #[cold]
    fn watch(handle: &Handle, pool: &'static Pool) -> (Arc<Self>, Weak<Self>) {
        let mut watched = watched();
        if let Some(weak) = watched.get(&handle.id())
            && let Some(share) = weak.upgrade()
        {
            return (share, weak.clone());
        }
        let share = Arc::new(Self {
            handle: handle.clone(),
            is_ending: AtomicBool::new(false),
        });
        let (runtime, weak) = (share.clone(), Arc::downgrade(&share));
        watched.insert(handle.id(), weak.clone());
        drop(watched);
        let ending = EndOnDrop {
            runtime,
            pool,
            at_once: Ending::default(),
        };
        handle.spawn(async move {
            let _ending = ending;
            std::future::pending::<()>().await;
        });
        (share, weak)
    }

    #[inline]
    pub(super) fn is_ending(&self) -> bool {
        self.is_ending.load(Ordering::Acquire)
    }
}

/// Has a fiber woken when its runtime begins to shut down, for as long as this is kept.
pub(super) struct Listing(usize);

impl Listing {
    pub(super) fn new(runtime: &Runtime, fiber: &Waker) -> Self {
        let entry = (runtime.handle.id(), fiber.clone());
        Self(SUSPENDED.with_borrow_mut(|all| all.insert(entry)))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        // A fiber that exits the process takes the list away first.
        let _ = SUSPENDED.try_with(|all| all.borrow_mut().remove(self.0));
    }
}

struct EndOnDrop {
    runtime: Arc<Runtime>,
    pool: &'static Pool,
    /// For where the thread's end would be too late. It is dropped after our own share.
    at_once: Ending,
}

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        let id = self.runtime.handle.id();
        watched().remove(&id);
        self.runtime.is_ending.store(true, Ordering::Release);
        self.pool.spawn_on_each(move |_| async move {
            SUSPENDED.with_borrow(|all| {
                let own = all.iter().filter(|(_, (runtime, _))| *runtime == id);
                own.for_each(|(_, (_, fiber))| fiber.wake_by_ref());
            });
        });
        let add = |Ending(runtimes): &Ending| {
            let mut runtimes = runtimes.borrow_mut();
            runtimes.retain(has_fibers);
            runtimes.push(Arc::downgrade(&self.runtime));
        };
        let is_worker = self.runtime.handle.runtime_flavor() != RuntimeFlavor::CurrentThread;
        if !(is_worker || MAIN_ENDS_BEFORE_OTHERS) || ENDING.try_with(add).is_err() {
            add(&self.at_once);
        }
    }
}

/// The runtimes that this thread has shut down, whose fibers it waits for as it ends.
#[derive(Default)]
struct Ending(RefCell<Vec<Weak<Runtime>>>);

fn has_fibers(runtime: &Weak<Runtime>) -> bool {
    runtime.strong_count() > 0
}

impl Drop for Ending {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.get_mut().iter().any(has_fibers) && start.elapsed() < PATIENCE {
            std::thread::sleep(PAUSE);
        }
        // Whatever the fibers did is to be seen by whoever joins this thread.
        std::sync::atomic::fence(Ordering::Acquire);
    }
}
