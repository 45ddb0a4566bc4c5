//! One thread's changes that are under way, their claims, and the calls that wait for them.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::claims::Claims;
use super::folders::Folders;
use super::footprint::{self, Contested, Footprint, Paths};
use super::key::{Key, note_change};
use super::lane::Lane;
use super::lanes::Lanes;
use super::standard;
use crate::fs::job::{Job, copy_of};
use crate::remote::{Job as Work, on_blocking_thread};
use crate::rt::context::hold_clock;
use crate::rt::park::ClockHold;
#[cfg(all(target_os = "linux", feature = "io-util"))]
use crate::sys::file::FileId;

/// After this many steps in a row, a blocking thread lets other work have a turn.
const STEPS_PER_TRIP: usize = 64;

/// Earlier calls have lower ones.
pub(super) type Ticket = u64;

struct Step {
    ticket: Ticket,
    after: Vec<Key>,
    stage: Stage,
}

enum Stage {
    Unplaced(Paths, Work),
    Placed(Work),
    Lane(Arc<Lane>),
    /// Not a change: it places one that is running.
    LatePlacing(Paths),
    /// Not a change: the work only tells a caller that it may look.
    Turn(Work),
}

struct Change {
    claims: Vec<Key>,
    by_path: bool,
    /// Those of a change that runs unplaced, until a step comes to wait for it.
    unwalked: Option<Paths>,
    /// Steps that wait for one of the claims.
    followers: Vec<Step>,
    _hold: Option<ClockHold>,
}

#[derive(Default)]
struct State {
    next_ticket: Ticket,
    changes: BTreeMap<Ticket, Change>,
    claims: Claims,
    /// A thread that takes one of these sees that another is on its way for the rest, as any may block.
    ready: VecDeque<Step>,
    is_thread_coming: bool,
    /// How many threads wait on `progress`.
    finishers: usize,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) lanes: Lanes,
    pub(super) standard: standard::Queues,
    state: Mutex<State>,
    progress: Condvar,
    /// Held through a walk. Changes are placed one at a time, so nobody waits for it.
    folders: Mutex<Folders>,
    changes: AtomicUsize,
    changes_by_path: AtomicUsize,
}

/// What is left to do once the lock has been released.
#[derive(Default)]
#[must_use]
struct Aftermath {
    turns: Vec<Work>,
    /// The thread has placed a change, and goes on to the next, while it knows their folders.
    is_placing: bool,
}

impl State {
    fn latest_claim(&self, key: Key, before: Ticket) -> Option<Ticket> {
        if key == Key::Anything {
            return Some(*self.changes.range(..before).next_back()?.0);
        }
        self.claims.latest(key, before)
    }

    /// Puts `step` behind a change that it must follow, or else lets it go ahead.
    fn file(&mut self, step: Step, aftermath: &mut Aftermath) {
        let claim_on = |key: &Key| self.latest_claim(*key, step.ticket);
        if let Some(earlier) = step.after.iter().find_map(claim_on) {
            self.follow(earlier, step, aftermath);
        } else if let Stage::Turn(work) = step.stage {
            aftermath.turns.push(work);
        } else if aftermath.is_placing && matches!(step.stage, Stage::Unplaced(..)) {
            self.ready.push_front(step);
        } else {
            self.ready.push_back(step);
        }
    }

    fn follow(&mut self, ticket: Ticket, step: Step, aftermath: &mut Aftermath) {
        let change = self.change(ticket);
        change.followers.push(step);
        if let Some(paths) = change.unwalked.take() {
            let (after, stage) = (Vec::new(), Stage::LatePlacing(paths));
            self.file(
                Step {
                    ticket,
                    after,
                    stage,
                },
                aftermath,
            );
        }
    }

    fn change(&mut self, ticket: Ticket) -> &mut Change {
        self.changes.get_mut(&ticket).expect("it is not done")
    }
}

impl Ledger {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn folders(&self) -> MutexGuard<'_, Folders> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.changes.load(Ordering::Acquire) != 0
    }

    pub(super) fn is_changing_paths(&self) -> bool {
        self.changes_by_path.load(Ordering::Acquire) != 0
    }

    pub(super) fn next_ticket(&self) -> Ticket {
        self.state().next_ticket
    }

    pub(super) fn is_claimed(&self, key: Key, before: Ticket) -> bool {
        self.state().latest_claim(key, before).is_some()
    }

    /// Ends when no change before `ticket` claims any of `keys`. `None` if that is so already.
    pub(super) fn turn(&'static self, ticket: Ticket, keys: Vec<Key>) -> Option<Job<()>> {
        let mut state = self.state();
        let earlier = keys
            .iter()
            .find_map(|key| state.latest_claim(*key, ticket))?;
        let (job, work) = Job::prepare(|| Ok(()));
        let (after, stage, mut aftermath) = (keys, Stage::Turn(work), Aftermath::default());
        state.follow(
            earlier,
            Step {
                ticket,
                after,
                stage,
            },
            &mut aftermath,
        );
        self.carry_on(state, aftermath, false);
        Some(job)
    }

    /// Whether a lane that starts now with this claim must follow a change.
    pub(super) fn holds_up(&self, claim: Key) -> bool {
        let is_claimed = |key| self.is_claimed(key, Ticket::MAX);
        // `Unplaced` is asked about first, since it turns into the others.
        self.is_busy() && claim.lane_follows().into_iter().any(is_claimed)
    }

    pub(super) fn start_lane(&'static self, lane: Arc<Lane>, claim: Key, hold: Option<ClockHold>) {
        self.start(claim.lane_follows(), vec![claim], Stage::Lane(lane), hold);
    }

    pub(super) fn start_unplaced(&'static self, paths: Paths, work: Work) {
        self.lanes.close();
        let (stage, hold) = (Stage::Unplaced(paths, work), Some(hold_clock()));
        self.start(vec![Key::Unplaced], vec![Key::Unplaced], stage, hold);
    }

    /// Starts a change to one open file that reads another. A lane could claim only the one.
    #[cfg(all(target_os = "linux", feature = "io-util"))]
    pub(super) fn start_copy(&'static self, source: FileId, sink: FileId, work: Work) {
        self.lanes.close();
        let mut after = Key::File(sink).lane_follows();
        after.push(Key::File(source));
        let claims = vec![Key::File(sink), Key::Reliance(source)];
        self.start(after, claims, Stage::Placed(work), Some(hold_clock()));
    }

    fn start(
        &'static self,
        after: Vec<Key>,
        claims: Vec<Key>,
        stage: Stage,
        hold: Option<ClockHold>,
    ) {
        let (mut state, mut aftermath) = (self.state(), Aftermath::default());
        let ticket = self.enter(&mut state, claims, hold);
        state.file(
            Step {
                ticket,
                after,
                stage,
            },
            &mut aftermath,
        );
        self.carry_on(state, aftermath, false);
    }

    /// Enters a change that a thread is making already, and that the thread will [`end`](Self::end).
    pub(super) fn adopt(&self, claim: Key, hold: Option<ClockHold>) -> Ticket {
        self.enter(&mut self.state(), vec![claim], hold)
    }

    fn enter(&self, state: &mut State, claims: Vec<Key>, hold: Option<ClockHold>) -> Ticket {
        let (ticket, by_path) = (state.next_ticket, claims == [Key::Unplaced]);
        for claim in &claims {
            state.claims.insert(*claim, ticket);
        }
        let change = Change {
            claims,
            by_path,
            unwalked: None,
            followers: Vec::new(),
            _hold: hold,
        };
        state.next_ticket += 1;
        state.changes.insert(ticket, change);
        self.changes.fetch_add(1, Ordering::Relaxed);
        (self.changes_by_path).fetch_add(by_path.into(), Ordering::Relaxed);
        ticket
    }

    /// Replaces a change's claims, and looks again at the steps that waited for the old ones.
    fn set_claims(&self, state: &mut State, ticket: Ticket, claims: Vec<Key>) -> Aftermath {
        let is_placing = !claims.is_empty();
        let old = std::mem::take(&mut state.change(ticket).claims);
        old.iter().chain(&claims).copied().for_each(note_change);
        for key in old {
            state.claims.remove(key, ticket);
        }
        for key in &claims {
            state.claims.insert(*key, ticket);
        }
        state.change(ticket).claims = claims;
        let mut aftermath = Aftermath {
            is_placing,
            ..Aftermath::default()
        };
        for step in std::mem::take(&mut state.change(ticket).followers) {
            state.file(step, &mut aftermath);
        }
        aftermath
    }

    /// Sends for a thread if steps are ready, unless the caller `is_free` to take them.
    fn carry_on(
        &'static self,
        mut state: MutexGuard<'_, State>,
        aftermath: Aftermath,
        is_free: bool,
    ) {
        if state.finishers > 0 {
            self.progress.notify_all();
        }
        let calls = !is_free && !state.ready.is_empty() && !state.is_thread_coming;
        state.is_thread_coming |= calls;
        drop(state);
        for turn in aftermath.turns {
            turn.run_if(Ok(()));
        }
        if calls {
            on_blocking_thread(Arc::new(|permission| self.serve(&permission)));
        }
    }

    /// One trip of a blocking thread's. If none could be had, it refuses all that is ready.
    fn serve(&'static self, permission: &io::Result<()>) {
        let mut state = self.state();
        state.is_thread_coming = false;
        for count in 1.. {
            let is_free = count < STEPS_PER_TRIP || permission.is_err();
            if !(self.step(state, permission, is_free) && is_free) {
                return;
            }
            state = self.state();
        }
    }

    /// Takes one ready step, if there is one. A caller that `is_free` must then come for another.
    fn step(
        &'static self,
        mut state: MutexGuard<'_, State>,
        permission: &io::Result<()>,
        is_free: bool,
    ) -> bool {
        let Some(step) = state.ready.pop_front() else {
            return false;
        };
        self.carry_on(state, Aftermath::default(), permission.is_err());
        self.take(step, permission.as_ref().copied().map_err(copy_of), is_free);
        true
    }

    fn take(
        &'static self,
        Step { ticket, stage, .. }: Step,
        permission: io::Result<()>,
        is_free: bool,
    ) {
        let mut turns = Vec::new();
        match stage {
            Stage::Unplaced(paths, work) if permission.is_ok() => {
                match self.leave_unplaced(ticket, paths) {
                    Ok(()) => work.start(),
                    Err(paths) => return self.place(ticket, paths, work, is_free),
                }
            }
            Stage::LatePlacing(paths) => return self.place_late(ticket, &paths, is_free),
            Stage::Lane(lane) => turns = lane.run_entered(&permission),
            Stage::Unplaced(_, work) | Stage::Placed(work) | Stage::Turn(work) => {
                work.run_if(permission);
            }
        }
        self.end(ticket, turns, is_free);
    }

    /// Lets a change that is alone run with no walk, which would cost more than most changes do: see
    /// the row `files/replace`. Otherwise gives the paths back.
    fn leave_unplaced(&self, ticket: Ticket, paths: Paths) -> Result<(), Paths> {
        if self.changes.load(Ordering::Relaxed) > 1 || !footprint::can_be_followed_late(&paths) {
            return Err(paths);
        }
        // These are claimed for their versions, which other threads read.
        let claims = footprint::files_written(&paths)
            .chain([Key::Unplaced])
            .collect();
        let mut state = self.state();
        if state.changes.len() > 1 || !state.change(ticket).followers.is_empty() {
            return Err(paths);
        }
        let _no_followers = self.set_claims(&mut state, ticket, claims);
        state.change(ticket).unwalked = Some(paths);
        Ok(())
    }

    /// Narrows the claims of a change that runs unplaced, unless it is done.
    fn place_late(&'static self, ticket: Ticket, paths: &Paths, is_free: bool) {
        let is_running = self.state().changes.contains_key(&ticket);
        // No change is earlier than one that was alone.
        let walked = is_running.then(|| Footprint::of(paths, &|_| false, &mut Folders::default()));
        let (mut state, mut aftermath) = (self.state(), Aftermath::default());
        if let Some(Ok(footprint)) = walked.filter(|_| state.changes.contains_key(&ticket)) {
            aftermath = self.set_claims(&mut state, ticket, footprint.claims);
        }
        self.carry_on(state, aftermath, is_free);
    }

    /// Follows a change's paths, to learn what it must claim and wait for.
    fn place(&'static self, ticket: Ticket, paths: Paths, work: Work, is_free: bool) {
        let mut folders = self.folders();
        folders.prepare(ticket, || self.next_ticket());
        let walked = Footprint::of(&paths, &|key| self.is_claimed(key, ticket), &mut folders);
        drop(folders);
        let (mut state, mut aftermath) = (self.state(), Aftermath::default());
        let (after, stage) = match walked {
            Err(Contested(name)) => (vec![name], Stage::Unplaced(paths, work)),
            Ok(footprint) => {
                aftermath = self.set_claims(&mut state, ticket, footprint.claims);
                (footprint.after, Stage::Placed(work))
            }
        };
        state.file(
            Step {
                ticket,
                after,
                stage,
            },
            &mut aftermath,
        );
        self.carry_on(state, aftermath, is_free);
    }

    /// Gives up the claims of a change that is done, and then announces `turns`.
    pub(super) fn end(&'static self, ticket: Ticket, turns: Vec<Work>, is_free: bool) {
        let mut state = self.state();
        state.change(ticket).unwalked = None;
        let mut aftermath = self.set_claims(&mut state, ticket, Vec::new());
        aftermath.turns.extend(turns);
        // Kept until its followers have been woken, as it holds their clock.
        let mut change = state.changes.remove(&ticket).expect("it was not done");
        // These waited for `Key::Anything`, which lasts as long as the change.
        for step in std::mem::take(&mut change.followers) {
            state.file(step, &mut aftermath);
        }
        if state.changes.is_empty() {
            state.claims.trim();
            self.folders().trim();
        }
        (self.changes_by_path).fetch_sub(change.by_path.into(), Ordering::Release);
        self.changes.fetch_sub(1, Ordering::Release);
        self.carry_on(state, aftermath, is_free);
    }

    /// Blocks until the changes that have started are done. It lends a hand, since every blocking
    /// thread may be taken by work that never ends.
    #[cold]
    pub(super) fn finish_changes(&'static self) {
        self.standard.finish();
        self.lanes.close();
        if !self.is_busy() {
            return;
        }
        let mut state = self.state();
        let end = state.next_ticket;
        while state.changes.range(..end).next().is_some() {
            if state.ready.is_empty() {
                state.finishers += 1;
                state = (self.progress.wait(state)).unwrap_or_else(PoisonError::into_inner);
                state.finishers -= 1;
            } else {
                self.step(state, &Ok(()), false);
                state = self.state();
            }
        }
    }
}
