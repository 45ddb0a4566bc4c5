//! Ends a runtime's fibers on the shared pool as that runtime shuts down, and waits for them.
//!
//! Otherwise `main` could return, and the process exit, before their destructors had run. tokio has
//! no hook for this, so each runtime gets one idle task, which it drops as it shuts down.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::time::{Duration, Instant};

use slab::Slab;
use tokio::runtime::{Handle, Id};

use crate::pool::Pool;
use crate::sys::fork::PerProcess;

/// A destructor may be waiting for the rest of the shutdown, which must come before it gives up.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_micros(100);

thread_local! {
    static LATEST: Cell<Option<(Id, Weak<Runtime>)>> = const { Cell::new(None) };
    /// This worker's fibers that have suspended, with their runtimes.
    static SUSPENDED: RefCell<Slab<(Id, Waker)>> = const { RefCell::new(Slab::new()) };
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
    /// A share for a fiber of `pool`, unless the runtime has shut down already.
    pub(super) fn share(handle: &Handle, pool: &'static Pool) -> Option<Arc<Self>> {
        let id = handle.id();
        let latest = LATEST.try_with(Cell::take).ok().flatten();
        let runtime = match latest.filter(|(latest, _)| *latest == id) {
            Some((_, runtime)) => runtime,
            None => Self::watch(handle, pool),
        };
        let share = runtime.upgrade();
        let _ = LATEST.try_with(|latest| latest.set(Some((id, runtime))));
        share
    }

    #[cold]
    fn watch(handle: &Handle, pool: &'static Pool) -> Weak<Self> {
        let mut watched = watched();
        if let Some(runtime) = watched.get(&handle.id()) {
            return runtime.clone();
        }
        let runtime = Arc::new(Self {
            handle: handle.clone(),
            is_ending: AtomicBool::new(false),
        });
        let weak = Arc::downgrade(&runtime);
        watched.insert(handle.id(), weak.clone());
        drop(watched);
        let ending = EndOnDrop { runtime, pool };
        handle.spawn(async move {
            let _ending = ending;
            std::future::pending::<()>().await;
        });
        weak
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
}

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        let (id, start) = (self.runtime.handle.id(), Instant::now());
        self.runtime.is_ending.store(true, Ordering::Release);
        let has_fibers = || Arc::strong_count(&self.runtime) > 1;
        if has_fibers() {
            self.pool.spawn_on_each(move |_| async move {
                SUSPENDED.with_borrow(|all| {
                    let own = all.iter().filter(|(_, (runtime, _))| *runtime == id);
                    own.for_each(|(_, (_, fiber))| fiber.wake_by_ref());
                });
            });
        }
        while has_fibers() && start.elapsed() < PATIENCE {
            std::thread::sleep(PAUSE);
        }
        // Whatever the fibers did is to be seen by the code after the shutdown.
        std::sync::atomic::fence(Ordering::Acquire);
        watched().remove(&id);
    }
}
