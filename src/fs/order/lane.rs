//! A queue of the changes to one open file, or of its syncs, which a thread takes many at a time.
//!
//! The queue alone keeps them in order with each other, so as a rule the ledger never hears of them.
//! A lane *enters* the ledger, as one change, only if it must follow a change there, or if a call by
//! path may have to follow it. The rows `files/append` and `files/write-32` pay for this.
//!
//! ```text
//!         push              a thread comes
//! Idle ─────────► Called ─────────────────► Running ───► Idle, once the queue is empty
//!   │               │ close                    │ close
//!   │  push,        ▼      its turn comes      ▼
//!   └───────────► Entered ────────────────► Closed
//!   behind a claim
//! ```

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::key::{Key, note_change};
use super::ledger::{Ledger, Ticket};
use crate::fs::gather::{Gathered, QueuedWrite};
use crate::fs::job::{Job, copy_of};
use crate::remote::{Job as Work, Serve, has_backlog, on_blocking_thread};
use crate::rt::context::hold_clock;
use crate::rt::park::ClockHold;

/// An idle lane keeps room for this many items.
const SPARE_ROOM: usize = 64;

pub(super) enum Item {
    Change(Work),
    Write(QueuedWrite),
    /// Not a change: the work only tells a caller that it may look.
    Turn(Work),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Idle,
    Called,
    Running,
    /// The ledger will run it. Until then, changes may join it.
    Entered,
    Closed,
}

#[derive(Default)]
struct State {
    phase: Phase,
    queue: Vec<Item>,
    /// Held from `Called` on, and given to the ledger on entering it.
    hold: Option<ClockHold>,
    /// If it was closed while it ran, the change that its thread must end.
    ticket: Option<Ticket>,
}

pub(super) struct Lane {
    ledger: &'static Ledger,
    claim: Key,
    state: Mutex<State>,
}

impl Item {
    pub(super) fn refuse(self, error: io::Error) {
        match self {
            Self::Change(work) | Self::Turn(work) => work.run_if(Err(error)),
            Self::Write(write) => write.refuse(error),
        }
    }
}

impl Lane {
    pub(super) fn new(ledger: &'static Ledger, claim: Key) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self {
            ledger,
            claim,
            state,
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it has changes that the ledger does not know of.
    pub(super) fn is_busy(&self) -> bool {
        matches!(self.state().phase, Phase::Called | Phase::Running)
    }

    /// Gives `item` back if the lane is closed.
    pub(super) fn push(self: &Arc<Self>, item: Item) -> Result<(), Item> {
        let mut state = self.state();
        if state.phase == Phase::Closed {
            return Err(item);
        }
        state.queue.push(item);
        if state.phase != Phase::Idle {
            return Ok(());
        }
        state.hold = Some(hold_clock());
        if self.ledger.holds_up(self.claim) {
            self.enter(state);
        } else {
            self.call_thread(state);
        }
        Ok(())
    }

    /// Ends when the changes that are here now are done. `None` unless the lane is busy.
    pub(super) fn turn(&self) -> Option<Job<()>> {
        let mut state = self.state();
        matches!(state.phase, Phase::Called | Phase::Running).then(|| {
            let (job, work) = Job::prepare(|| Ok(()));
            state.queue.push(Item::Turn(work));
            job
        })
    }

    /// Sees to it that the ledger knows of its changes. Says whether it is idle, and so of further use.
    pub(super) fn close(self: &Arc<Self>) -> bool {
        let mut state = self.state();
        match state.phase {
            Phase::Idle => return true,
            Phase::Called => self.enter(state),
            Phase::Running => {
                state.ticket = Some(self.ledger.adopt(self.claim, state.hold.take()));
                state.phase = Phase::Closed;
            }
            Phase::Entered | Phase::Closed => {}
        }
        false
    }

    fn enter(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        state.phase = Phase::Entered;
        let hold = state.hold.take();
        drop(state);
        self.ledger.start_lane(self.clone(), self.claim, hold);
    }

    fn call_thread(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        state.phase = Phase::Called;
        drop(state);
        on_blocking_thread(self.clone());
    }

    /// The work of a lane that has entered the ledger. Gives the turns that come once that has ended.
    pub(super) fn run_entered(&self, permission: &io::Result<()>) -> Vec<Work> {
        let mut state = self.state();
        state.phase = Phase::Closed;
        let mut batch = std::mem::take(&mut state.queue);
        drop(state);
        self.run(&mut batch, permission)
    }

    /// Empties `batch`, and gives the turns that were in it.
    fn run(&self, batch: &mut Vec<Item>, permission: &io::Result<()>) -> Vec<Work> {
        let (mut turns, mut gathered) = (Vec::new(), Gathered::new(|| note_change(self.claim)));
        for item in batch.drain(..) {
            match (item, permission) {
                (Item::Turn(turn), _) => turns.push(turn),
                (item, Err(error)) => item.refuse(copy_of(error)),
                (Item::Write(write), _) => gathered.push(write),
                (Item::Change(work), _) => {
                    gathered.flush();
                    work.start();
                }
            }
        }
        gathered.flush();
        turns
    }
}

impl Serve for Lane {
    fn serve(self: Arc<Self>, permission: io::Result<()>) {
        let mut state = self.state();
        if state.phase != Phase::Called {
            return;
        }
        state.phase = Phase::Running;
        let mut batch = Vec::new();
        loop {
            std::mem::swap(&mut state.queue, &mut batch);
            drop(state);
            let turns = self.run(&mut batch, &permission);
            state = self.state();
            // A caller whose turn has come finds the lane idle, unless there are later changes.
            if state.queue.is_empty() {
                batch.shrink_to(SPARE_ROOM);
                state.queue = batch;
                if let Some(ticket) = state.ticket {
                    drop(state);
                    self.ledger.end(ticket, turns, false);
                    return;
                }
                state.phase = Phase::Idle;
                let _hold = state.hold.take();
                drop(state);
                return announce(turns);
            }
            drop(state);
            announce(turns);
            let gives_way = has_backlog();
            state = self.state();
            if gives_way && state.phase == Phase::Running {
                return self.call_thread(state);
            }
        }
    }
}

fn announce(turns: Vec<Work>) {
    turns.into_iter().for_each(Work::start);
}
