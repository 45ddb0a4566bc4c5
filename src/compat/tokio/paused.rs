//! Keeps tokio's paused clock from jumping past a fiber that is at work on the shared pool.
//!
//! That clock jumps whenever its runtime is idle, unless a closure of `spawn_blocking` is under way.
//! So one waits there while the fiber is ready to run, runs, or waits for a file or a job.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};

use crate::sys::primitives::{Mutex, lock};
use crate::wait_notes;

/// The longest hold with no break. A fiber may be spinning until a timer fires, or its job may never end.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct PausedClock {
    shared: Arc<Shared>,
    waker: Option<Waker>,
}

struct Shared {
    runtime: Handle,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Dropping this lets the clock go.
    hold: Option<Sender<()>>,
    deadline: Option<Instant>,
}

impl PausedClock {
    /// Holds the clock of `runtime`, which is the current one, if that is not the real one.
    pub(super) fn hold(runtime: &Handle) -> Option<Box<Self>> {
        if runtime.runtime_flavor() != RuntimeFlavor::CurrentThread {
            return None;
        }
        // tokio does not say whether it is paused.
        let (before, tokios) = (Instant::now(), tokio::time::Instant::now().into_std());
        if (before..=Instant::now()).contains(&tokios) {
            return None;
        }
        let shared = Arc::new(Shared {
            runtime: runtime.clone(),
            state: Mutex::new(State::default()),
        });
        shared.hold();
        let waker = None;
        Some(Box::new(Self { shared, waker }))
    }

    /// Runs one poll of the fiber's task.
    pub(super) fn poll<R>(
        &mut self,
        cx: &Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> R,
    ) -> R {
        let waker = self.waker.get_or_insert_with(|| {
            let (shared, task) = (Arc::downgrade(&self.shared), cx.waker().clone());
            Arc::new(HoldOnWake { shared, task }).into()
        });
        // A later task lets go, so that the fiber's result has reached its handle by then.
        let hold = lock(&self.shared.state).hold.take();
        crate::spawn(async move { drop(hold) });
        let (output, notes) = wait_notes::collect(|| poll(&mut Context::from_waker(waker)));
        if notes.has_job {
            self.shared.hold();
        }
        let mut state = lock(&self.shared.state);
        state.deadline = state.deadline.filter(|_| state.hold.is_some());
        output
    }
}

impl Shared {
    fn hold(&self) {
        let (State { hold, deadline }, now) = (&mut *lock(&self.state), Instant::now());
        hold.get_or_insert_with(|| {
            let (hold, released) = channel();
            let deadline = deadline.get_or_insert(now + PATIENCE);
            if let Some(left) = deadline.checked_duration_since(now) {
                (self.runtime).spawn_blocking(move || released.recv_timeout(left));
            }
            hold
        });
    }
}

struct HoldOnWake {
    shared: Weak<Shared>,
    task: Waker,
}

impl Wake for HoldOnWake {
    fn wake(self: Arc<Self>) {
        self.shared.upgrade().inspect(|shared| shared.hold());
        self.task.wake_by_ref();
    }
}
