//! Readiness: turns mio's edge-triggered events into hints and wakes.
//!
//! A hint says only that a call is worth trying. An event sets it, and a call that would block
//! clears it. Both happen on one thread and never overlap, so no edge is lost; and an event that
//! was meant for an earlier holder of a token costs one wasted call at most. A hint that is
//! cleared on a guess is checked later: see `guesses`.

use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use mio::{Events, Poll, Registry, Token};
use slab::Slab;

use super::guesses::History;
use super::waiters::{Waiters, WakeQueue};
use crate::sys::alarm::Alarm;
use crate::sys::fork::ProcessCell;
use crate::sys::poll::Direction;

/// For descriptors whose only job is to end a wait.
pub(super) const INTERRUPT: Token = Token(usize::MAX - 1);

const EVENTS_PER_POLL: usize = 1024;

/// What is known of one descriptor.
pub(super) struct Readiness {
    worth_trying: [Cell<bool>; 2],
    /// An end of file, an error or urgent data was reported. Each can cut a read short and leave
    /// more to read, with no further event to come.
    pub(super) irregular: Cell<bool>,
    pub(super) history: History,
    pub(super) waiters: [RefCell<Waiters>; 2],
}

impl Readiness {
    #[inline]
    pub(super) fn worth_trying(&self, direction: Direction) -> &Cell<bool> {
        &self.worth_trying[direction as usize]
    }

    /// The result of `operation`, unless it would block.
    #[inline]
    pub(super) fn attempt<R>(
        &self,
        direction: Direction,
        mut operation: impl FnMut() -> io::Result<R>,
    ) -> Option<io::Result<R>> {
        let worth_trying = self.worth_trying(direction);
        while worth_trying.get() {
            match operation() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    worth_trying.set(false);
                    if direction == Direction::Read {
                        self.history.note_would_block();
                    }
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return Some(result),
            }
        }
        None
    }
}

#[derive(Default)]
pub(super) struct Reactor {
    poller: ProcessCell<Poller>,
    sources: RefCell<Slab<Rc<Readiness>>>,
    waiting: Cell<usize>,
}

/// The kernel's side of a reactor.
struct Poller {
    queue: RefCell<(Poll, Events)>,
    alarm: Alarm,
}

impl Reactor {
    #[inline]
    pub(super) fn is_started(&self) -> bool {
        self.poller.get().is_some()
    }

    /// Makes the poller, and returns the way to interrupt a wait from another thread.
    pub(super) fn start(&self) -> io::Result<mio::Waker> {
        let poll = Poll::new()?;
        let waker = mio::Waker::new(poll.registry(), INTERRUPT)?;
        let alarm = Alarm::new(poll.registry(), INTERRUPT)?;
        let queue = RefCell::new((poll, Events::with_capacity(EVENTS_PER_POLL)));
        self.poller.get_or_init(|| Poller { queue, alarm });
        Ok(waker)
    }

    fn poller(&self) -> &Poller {
        self.poller.get().expect("the reactor has been started")
    }

    pub(super) fn with_registry<T>(&self, action: impl FnOnce(&Registry) -> T) -> T {
        action(self.poller().queue.borrow().0.registry())
    }

    #[inline]
    pub(super) fn has_waiters(&self) -> bool {
        self.waiting.get() != 0
    }

    pub(super) fn add(&self) -> (Token, Rc<Readiness>) {
        let readiness = Rc::new(Readiness {
            worth_trying: [Cell::new(true), Cell::new(true)],
            irregular: Cell::new(false),
            history: History::default(),
            waiters: Default::default(),
        });
        let key = self.sources.borrow_mut().insert(readiness.clone());
        (Token(key), readiness)
    }

    /// The caller still holds the `Readiness`, so no waiter is dropped here.
    pub(super) fn remove(&self, token: Token, readiness: &Readiness) {
        self.sources.borrow_mut().remove(token.0);
        let waiters = readiness.waiters.iter().map(|side| side.borrow().len());
        self.waiting
            .set(self.waiting.get() - waiters.sum::<usize>());
    }

    /// Changes one side's waiters, keeping count of them.
    #[inline]
    pub(super) fn edit_waiters<T>(
        &self,
        readiness: &Readiness,
        direction: Direction,
        edit: impl FnOnce(&mut Waiters) -> T,
    ) -> T {
        let mut waiters = readiness.waiters[direction as usize].borrow_mut();
        let others = self.waiting.get() - waiters.len();
        let result = edit(&mut waiters);
        self.waiting.set(others + waiters.len());
        result
    }

    #[inline]
    pub(super) fn mark_ready(&self, readiness: &Readiness, side: Direction, woken: &WakeQueue) {
        readiness.worth_trying(side).set(true);
        self.edit_waiters(readiness, side, |waiters| waiters.drain_into(woken));
    }

    pub(super) fn mark_readable(&self, token: Token, woken: &WakeQueue) {
        if let Some(readiness) = self.sources.borrow().get(token.0) {
            self.mark_ready(readiness, Direction::Read, woken);
        }
    }

    /// Has every waiter try its call again.
    pub(super) fn mark_all_ready(&self, woken: &WakeQueue) {
        for (_, readiness) in self.sources.borrow_mut().iter_mut() {
            self.mark_ready(readiness, Direction::Read, woken);
            self.mark_ready(readiness, Direction::Write, woken);
        }
    }

    /// Takes the events that are there, and says whether there were any.
    pub(super) fn look(&self, woken: &WakeQueue) -> bool {
        self.poll(Some(Duration::ZERO), woken)
    }

    /// Waits for an event, for at most the given time from the given reading of the real clock.
    pub(super) fn wait(&self, limit: Option<(Instant, Duration)>, woken: &WakeQueue) {
        self.poll(self.set_alarm(limit), woken);
    }

    /// Has the poller get an event within `limit`. Returns the time instead if it has no alarm.
    pub(super) fn set_alarm(&self, limit: Option<(Instant, Duration)>) -> Option<Duration> {
        limit.and_then(|(now, timeout)| self.poller().alarm.cover(now, timeout))
    }

    /// Takes every event that was there, since an edge-triggered host will not hear of it again.
    /// It stops after that, so that a flood cannot keep tasks from running.
    fn poll(&self, timeout: Option<Duration>, woken: &WakeQueue) -> bool {
        let first = self.poll_once(timeout, woken);
        if first == EVENTS_PER_POLL {
            // kqueue reports each direction apart.
            let batches = 2 * self.sources.borrow().len() / EVENTS_PER_POLL;
            let _ = (0..=batches).all(|_| self.poll_once(Some(Duration::ZERO), woken) == first);
        }
        first != 0
    }

    /// Returns how many events it took. An interruption counts as one.
    fn poll_once(&self, timeout: Option<Duration>, woken: &WakeQueue) -> usize {
        let (poll, events) = &mut *self.poller().queue.borrow_mut();
        match poll.poll(events, timeout) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => return 1,
            Err(error) => panic!("failed to poll for I/O: {error}"),
        }
        let mut sources = self.sources.borrow_mut();
        for event in &*events {
            let Some(readiness) = sources.get_mut(event.token().0) else {
                continue;
            };
            let irregular = event.is_error() || event.is_read_closed() || event.is_priority();
            if irregular {
                readiness.irregular.set(true);
            }
            if event.is_readable() || irregular {
                self.mark_ready(readiness, Direction::Read, woken);
            }
            if event.is_writable() || event.is_write_closed() || event.is_error() {
                self.mark_ready(readiness, Direction::Write, woken);
            }
        }
        events.iter().count()
    }
}
