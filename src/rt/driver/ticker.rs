//! One thread that tells executors, whose polls are too quick to time, that a millisecond has passed.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::rt::park::TurnRequest;
use crate::sys::fork::PerProcess;
use crate::sys::thread::with_signals_blocked;

const PERIOD: Duration = Duration::from_millis(1);
/// The thread ends once it has been idle for this long.
const IDLE_LIFE: Duration = Duration::from_secs(1);
/// If the system refuses the thread, it is not asked again for this long.
const RETRY_PERIOD: Duration = Duration::from_secs(1);

static TICKER: PerProcess<Ticker> = PerProcess::new();

#[derive(Default)]
struct Ticker {
    state: Mutex<State>,
    has_requests: Condvar,
}

#[derive(Default)]
struct State {
    requests: Vec<Arc<TurnRequest>>,
    thread: Thread,
}

#[derive(Clone, Copy, Default)]
enum Thread {
    #[default]
    Absent,
    RefusedAt(Instant),
    Idle,
    Ticking,
}

/// Has `request` ticked once, within about `PERIOD`. False if there is no thread to do it.
pub(super) fn tick_soon(request: &Arc<TurnRequest>, now: Instant) -> bool {
    let ticker = TICKER.get();
    let mut state = ticker.lock();
    match state.thread {
        Thread::Ticking => {}
        Thread::Idle => ticker.has_requests.notify_one(),
        Thread::RefusedAt(then) if now - then < RETRY_PERIOD => return false,
        Thread::RefusedAt(_) | Thread::Absent => {
            let thread = thread::Builder::new().name("twoply-ticker".into());
            if with_signals_blocked(|| thread.spawn(|| ticker.run())).is_err() {
                state.thread = Thread::RefusedAt(now);
                return false;
            }
        }
    }
    state.thread = Thread::Ticking;
    state.requests.push(request.clone());
    true
}

impl Ticker {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self) {
        loop {
            thread::sleep(PERIOD);
            let mut state = self.lock();
            if !state.requests.is_empty() {
                state.requests.drain(..).for_each(|request| request.tick());
                continue;
            }
            state.thread = Thread::Idle;
            let is_idle = |state: &mut State| state.requests.is_empty();
            let waited = (self.has_requests).wait_timeout_while(state, IDLE_LIFE, is_idle);
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if is_idle(&mut state) {
                state.thread = Thread::Absent;
                return;
            }
        }
    }
}
