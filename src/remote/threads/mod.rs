//! Threads that start on demand, take errands from one queue, and end when they are spare.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::errand::Errand;
use crate::rt::linger::Linger;
use crate::sys::thread::refused;

/// One group of errands has at most one in this many of the threads.
const GROUP_SHARE: usize = 8;

thread_local! {
    static IS_SERVING: Cell<bool> = const { Cell::new(false) };
}

pub(super) struct Settings {
    limit: &'static AtomicUsize,
    idle_life: Duration,
    start_thread: fn(&'static Threads) -> io::Result<()>,
}

impl Settings {
    pub(super) fn usual(limit: &'static AtomicUsize) -> Self {
        Self {
            limit,
            idle_life: Duration::from_secs(10),
            start_thread: |threads| {
                let builder = std::thread::Builder::new().name("twoply-blocking".into());
                builder.spawn(|| threads.serve()).map(drop)
            },
        }
    }
}

pub(super) struct Threads {
    state: Mutex<State>,
    settings: Settings,
    /// Tells the thread that lingers to look at the queue.
    has_news: AtomicBool,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Option<u64>, Errand)>,
    groups: HashMap<u64, Group>,
    alive: usize,
    /// Threads that have been started or called, and have yet to look at the queue.
    coming: usize,
    /// How many threads have begun work since an errand last ended. One more than this may be coming
    /// at once, so quick errands share a few threads, and those that block soon have one each.
    stalled: usize,
    /// The latest to fall asleep is called first, so that a trickle of work lets the others end.
    asleep: Vec<Arc<Condvar>>,
    linger: Linger,
    /// One thread at most lingers. It counts as coming.
    is_lingering: bool,
}

#[derive(Default)]
struct Group {
    /// How many of its errands are in the queue or running.
    admitted: usize,
    waiting: VecDeque<Errand>,
}

impl Threads {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            state: Mutex::default(),
            settings,
            has_news: AtomicBool::new(false),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn limit(&self) -> usize {
        self.settings.limit.load(Ordering::Relaxed)
    }

    pub(super) fn submit(&'static self, key: Option<u64>, errand: Errand) {
        let mut state = self.state();
        if let Some(group) = key.and_then(|key| state.groups.get_mut(&key))
            && group.admitted >= self.limit().div_ceil(GROUP_SHARE)
        {
            return group.waiting.push_back(errand);
        }
        let mut called = None;
        if state.coming <= state.queue.len().min(state.stalled) {
            match self.find_thread(&mut state) {
                Ok(sleeper) => called = sleeper,
                Err(error) if state.alive == 0 => {
                    drop(state);
                    return errand.run(Err(refused("blocking work", error)));
                }
                // One of those that are alive will get to it.
                Err(_) => {}
            }
        }
        if let Some(key) = key {
            state.groups.entry(key).or_default().admitted += 1;
        }
        state.queue.push_back((key, errand));
        let is_awaited = state.is_lingering;
        if !is_awaited {
            state.linger.end(true);
        }
        drop(state);
        if is_awaited {
            self.has_news.store(true, Ordering::Relaxed);
        }
        called.inspect(|sleeper| sleeper.notify_one());
    }

    /// Has one more thread come to the queue, if the limit allows. Returns a sleeper to notify.
    fn find_thread(&'static self, state: &mut State) -> io::Result<Option<Arc<Condvar>>> {
        let sleeper = state.asleep.pop();
        if sleeper.is_none() {
            if state.alive >= self.limit() {
                return Ok(None);
            }
            // Under the lock, so that no errand queues behind a thread that never starts.
            (self.settings.start_thread)(self)?;
            state.alive += 1;
        }
        state.coming += 1;
        Ok(sleeper)
    }

    /// Ends the sleepers that a lowered limit forbids, and starts the threads that a raised one allows.
    pub(super) fn apply_limit(&'static self) {
        let mut state = self.state();
        while let Some(sleeper) = state.asleep.pop() {
            state.coming += 1;
            sleeper.notify_one();
        }
        self.call_up_to(usize::MAX, &mut state);
    }

    /// Has a thread come for each errand in the queue, or for `most` of them.
    fn call_up_to(&'static self, most: usize, state: &mut State) {
        for _ in state.coming..state.queue.len().min(most) {
            match self.find_thread(state) {
                Ok(Some(sleeper)) => sleeper.notify_one(),
                Ok(None) if state.alive < self.limit() => {}
                Ok(None) | Err(_) => break,
            }
        }
    }

    #[inline]
    pub(super) fn include_this_one() -> bool {
        IS_SERVING.get()
    }

    /// Whether an errand is left without a thread, once all that can be had have been called.
    pub(super) fn are_all_taken(&'static self) -> bool {
        self.call_up_to(usize::MAX, &mut self.state());
        self.has_backlog()
    }

    pub(super) fn has_backlog(&self) -> bool {
        let state = self.state();
        state.queue.len() > state.coming
    }

    fn serve(&'static self) {
        IS_SERVING.set(true);
        let (bell, mut state) = (Arc::new(Condvar::new()), self.state());
        loop {
            state.coming -= 1;
            let mut has_just_come = true;
            while state.alive <= self.limit()
                && let Some((group, errand)) = state.queue.pop_front()
            {
                // This errand may never end, so the rest must have a thread coming.
                state.stalled += usize::from(std::mem::take(&mut has_just_come));
                self.call_up_to(state.stalled.max(1), &mut state);
                drop(state);
                errand.run(Ok(()));
                state = self.state();
                state.stalled = 0;
                if let Some(group) = group {
                    state.admit_next(group);
                }
            }
            let mut was_called = false;
            if state.alive <= self.limit() {
                (state, was_called) = self.linger(state);
            }
            if !was_called && state.alive <= self.limit() {
                (state, was_called) = self.sleep(state, &bell);
            }
            if !was_called {
                state.alive -= 1;
                return;
            }
        }
    }

    /// Waits for an errand awake, if that pays. Says whether there is one.
    fn linger<'a>(&'a self, mut state: MutexGuard<'a, State>) -> (MutexGuard<'a, State>, bool) {
        if std::mem::replace(&mut state.is_lingering, true) {
            return (state, false);
        }
        state.coming += 1;
        self.has_news.store(false, Ordering::Relaxed);
        let mut linger = state.linger;
        drop(state);
        linger.begin(None, || self.has_news.load(Ordering::Relaxed));
        state = self.state();
        let has_errand = !state.queue.is_empty();
        match has_errand {
            true => linger.end(true),
            false => state.coming -= 1,
        }
        (state.linger, state.is_lingering) = (linger, false);
        (state, has_errand)
    }

    /// Says whether the thread was called before its idle life ran out.
    fn sleep<'a>(
        &self,
        mut state: MutexGuard<'a, State>,
        bell: &Arc<Condvar>,
    ) -> (MutexGuard<'a, State>, bool) {
        state.asleep.push(Arc::clone(bell));
        let deadline = Instant::now() + self.settings.idle_life;
        while let Some(place) = state.asleep.iter().rposition(|it| Arc::ptr_eq(it, bell)) {
            let Some(time_left) = deadline.checked_duration_since(Instant::now()) else {
                state.asleep.remove(place);
                return (state, false);
            };
            let woken = bell.wait_timeout(state, time_left);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        (state, true)
    }
}

impl State {
    /// Called as an errand of the group ends, by a thread that looks at the queue next.
    fn admit_next(&mut self, key: u64) {
        let group = self.groups.get_mut(&key).expect("it had an errand running");
        match group.waiting.pop_front() {
            Some(errand) => self.queue.push_back((Some(key), errand)),
            None if group.admitted > 1 => group.admitted -= 1,
            None => drop(self.groups.remove(&key)),
        }
    }
}

#[cfg(all(test, not(twoply_loom)))]
mod tests;
