//! Keeps a thread's changes to files and folders in order, though other threads make them.
//!
//! A change gets a ticket as it starts, and *claims* what it touches until it is done. A later call
//! waits, without a thread, for the earlier claims on what it could see. So calls on unrelated files
//! overlap, and calls that only look, which claim nothing, hold nothing up.
//!
//! ```text
//!                  its paths are walked,                the earlier claims
//!                  in order of ticket                   are gone
//! by path ───► unplaced ───────────────► waiting ───────────────────────► running ───► done
//! by handle ───────────────────────────────┘
//! ```
//!
//! Nobody knows what an unplaced change touches, so every later call waits until it is placed.
//! One that is alone in the ledger runs unplaced, and has its paths walked only if a call comes meanwhile.
//! Those that wait together are placed in one trip, which looks once at the `folders` that they share.
//! Changes by handle share a ticket with the others in their `lane`, if they need one at all.

#[cfg(unix)]
mod anchor;
mod claims;
mod folders;
mod footprint;
mod key;
mod lane;
mod lanes;
mod ledger;
mod registry;
mod standard;
mod target;

use std::io;
use std::path::Path;

use super::gather::QueuedWrite;
use super::job::Job;
use crate::sys::file::FileId;
pub(super) use footprint::Use;
use footprint::{Contested, Footprint};
use key::Key;
use lane::Item;
use ledger::{Ledger, Ticket};
pub(super) use registry::changes_started;
pub(crate) use standard::Standard;
pub(super) use target::Target;

/// What a call on an open file looks at.
#[derive(Clone, Copy)]
pub(super) enum Sight {
    Contents,
    /// A folder's entries too.
    Everything,
}

impl Sight {
    fn keys(self, file: FileId) -> Vec<Key> {
        let mut keys = vec![Key::Unplaced, Key::File(file)];
        keys.extend(matches!(self, Self::Everything).then_some(Key::Reliance(file)));
        keys
    }
}

/// What a change to an open file has to do with, beside that file.
#[derive(Clone, Copy)]
pub(super) enum Involving {
    Nothing,
    /// It reads this other file.
    #[cfg(all(target_os = "linux", feature = "io-util"))]
    Source(FileId),
    Standard(Standard),
}

/// Starts a change to an open file.
pub(super) fn change_file<T: Send + 'static>(
    file: FileId,
    involving: Involving,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Job<T> {
    let claim = Key::File(file);
    let (job, work) = Job::prepare(move || {
        let outcome = work();
        key::note_change(claim);
        outcome
    });
    registry::start(|ledger| match (ledger, involving) {
        (Ok(ledger), Involving::Nothing) => ledger.lanes.push(ledger, claim, Item::Change(work)),
        #[cfg(all(target_os = "linux", feature = "io-util"))]
        (Ok(ledger), Involving::Source(source)) => ledger.start_copy(source, file, work),
        (Ok(ledger), Involving::Standard(stream)) => ledger.standard.push(stream, work),
        (Err(error), _) => work.run_if(Err(error)),
    });
    job
}

/// The same for a write that may share a system call with its neighbours.
pub(super) fn write_file(file: FileId, write: QueuedWrite) {
    start_in_lane(Key::File(file), Item::Write(write));
}

/// Starts a sync, which waits for other syncs only, and holds up nothing else.
pub(super) fn sync_file(
    file: FileId,
    work: impl FnOnce() -> io::Result<()> + Send + 'static,
) -> Job<()> {
    let (job, work) = Job::prepare(work);
    start_in_lane(Key::Sync(file), Item::Change(work));
    job
}

fn start_in_lane(claim: Key, item: Item) {
    registry::start(|ledger| match ledger {
        Ok(ledger) => ledger.lanes.push(ledger, claim, item),
        Err(error) => item.refuse(error),
    });
}

/// Starts a change by path.
pub(super) fn change_paths<T: Send + 'static>(
    paths: Vec<(Target, Use)>,
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Job<T> {
    let (job, work) = Job::prepare(work);
    registry::start(|ledger| match ledger {
        Ok(ledger) => ledger.start_unplaced(paths, work),
        Err(error) => work.run_if(Err(error)),
    });
    job
}

/// Ends when the changes that a call on `file` could see are done. `None` if there are none.
#[inline]
pub(super) fn turn(file: FileId, sight: Sight) -> Option<Job<()>> {
    let ledger = registry::existing()?;
    // A busy lane is behind whatever the ledger had for its file.
    let in_ledger = || {
        ledger
            .is_busy()
            .then(|| ledger.turn(ledger.next_ticket(), sight.keys(file)))
    };
    ledger.lanes.turn(Key::File(file)).or_else(|| in_ledger()?)
}

/// Whether this thread has no change under way to `file`, or by any path.
pub(super) fn is_at_rest(file: FileId) -> bool {
    let is_changing = |ledger: &Ledger| {
        let key = Key::File(file);
        ledger.lanes.is_busy(key) || (ledger.is_busy() && ledger.is_claimed(key, Ticket::MAX))
    };
    no_path_is_changing() && !registry::existing().is_some_and(is_changing)
}

/// A number that differs once a change to `file` has been placed or done, and seldom otherwise.
pub(super) fn version(file: FileId) -> u32 {
    key::version(file).load(std::sync::atomic::Ordering::Acquire)
}

/// Whether paths lead where they will once this thread's changes are done.
pub(super) fn no_path_is_changing() -> bool {
    registry::existing().is_none_or(|ledger| !ledger.is_changing_paths())
}

/// Runs `work`, which changes nothing, once the changes that it could see through `path` are done.
pub(super) async fn look<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Clone + Send + 'static,
) -> io::Result<T> {
    let group = footprint::hash_of(path);
    let ledger = registry::existing().inspect(|ledger| ledger.lanes.close());
    let Some(ledger) = ledger.filter(|ledger| ledger.is_busy()) else {
        let path = path.to_owned();
        return Job::start(group, move || work(&path))
            .skip_if_dropped()
            .await;
    };
    let (ticket, mut awaited) = (ledger.next_ticket(), vec![Key::Unplaced]);
    loop {
        if let Some(turn) = ledger.turn(ticket, awaited) {
            turn.await?;
        }
        let (path, work) = (path.to_owned(), work.clone());
        let attempt = Job::start(group, move || {
            let is_claimed = |key| ledger.is_claimed(key, ticket);
            let mut footprint = Footprint::default();
            if let Err(Contested(name)) = footprint.add(&path, Use::Look, &is_claimed, &mut None) {
                return Ok(Err(vec![name]));
            }
            if footprint.after.iter().copied().any(is_claimed) {
                return Ok(Err(footprint.after));
            }
            work(&path).map(Ok)
        });
        match attempt.skip_if_dropped().await? {
            Ok(output) => return Ok(output),
            Err(keys) => awaited = keys,
        }
    }
}
