//! Locks on whole files.
//!
//! A blocking call for a lock cannot be withdrawn, and would take it after its caller had gone. So a
//! wait for one is a series of attempts.

use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::File;
use super::pauses::Pauses;
use crate::rt::context::thread_driver;
use crate::rt::driver::clock;
use crate::sys::file::{self as sys, Lock};
use crate::sys::fork::Process;

impl File {
    /// Waits until no other open file has a lock on this one, and takes one that keeps them from it.
    ///
    /// These are the locks of std's `File::lock`, so they hold between processes. One lasts until
    /// [`unlock`](Self::unlock), or until the file and its clones are closed. While it lasts, a call for
    /// the same kind succeeds, and one for the other kind fails. Give up any lock that was taken
    /// through std before calling this, as a `File` knows only of its own.
    ///
    /// The wait holds no thread, and notices a free lock within 10 ms. Waiters are in no order.
    /// If it is cancelled, it takes no lock, and leaves one that this `File` has.
    ///
    /// ```
    /// use twoply::fs::File;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("service.lock");
    /// twoply::block_on(async {
    ///     let (first, second) = (File::create(&path).await?, File::open(&path).await?);
    ///     first.lock().await?;
    ///     assert!(!second.try_lock_shared().await?);
    ///     first.unlock().await?;
    ///     second.lock_shared().await
    /// })?;
    /// # std::io::Result::Ok(())
    /// ```
    pub async fn lock(&self) -> io::Result<()> {
        self.wait_for_lock(Lock::Exclusive).await
    }

    /// Like [`lock`](Self::lock), but takes one that any number of open files may have at once.
    pub async fn lock_shared(&self) -> io::Result<()> {
        self.wait_for_lock(Lock::Shared).await
    }

    /// Does what [`lock`](Self::lock) does if nobody else has a lock, and says whether it did.
    pub async fn try_lock(&self) -> io::Result<bool> {
        self.try_for_lock(Lock::Exclusive).await
    }

    /// Does what [`lock_shared`](Self::lock_shared) does unless that would wait, and says whether it did.
    pub async fn try_lock_shared(&self) -> io::Result<bool> {
        self.try_for_lock(Lock::Shared).await
    }

    /// Gives up the lock, once the changes to the file that have started are done. From the first
    /// poll on it does so even if this is cancelled.
    pub async fn unlock(&self) -> io::Result<()> {
        let takers = self.handle.takers();
        self.handle.change(move |file| takers.unlock(file)).await
    }

    async fn wait_for_lock(&self, lock: Lock) -> io::Result<()> {
        let mut pauses = Pauses::new();
        while !self.try_for_lock(lock).await? {
            // A paused clock would jump to the next timer during a pause in real time.
            match clock::is_paused() && thread_driver().is_driven() {
                true => crate::time::sleep(super::pauses::LONGEST).await,
                false => poll_fn(|context| pauses.poll(context)).await?,
            }
        }
        Ok(())
    }

    async fn try_for_lock(&self, lock: Lock) -> io::Result<bool> {
        let (takers, file) = (self.handle.takers(), self.handle.file().clone());
        let attempt = self.handle.change(move |_| takers.try_lock(file, lock));
        let mut taken = attempt.skip_if_dropped().await?;
        taken.iter_mut().for_each(|taken| taken.is_heard = true);
        Ok(taken.is_some())
    }
}

/// The attempts on a file and its clones that have succeeded. The system keeps one lock for them all,
/// so a cancelled one may give it up only if there is no other.
#[derive(Clone, Default)]
pub(super) struct Takers(Arc<Mutex<Tally>>);

#[derive(Default)]
struct Tally {
    unlocks: u64,
    held: Option<Held>,
}

struct Held {
    kind: Lock,
    /// A caller has been told that it has the lock.
    is_heard: bool,
    unheard: usize,
}

impl Takers {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn have_lock(&self) -> bool {
        // This never waits, as a forked child may have inherited the mutex locked.
        (self.0.try_lock()).map_or(true, |tally| tally.held.is_some())
    }

    fn try_lock(&self, file: Arc<std::fs::File>, kind: Lock) -> io::Result<Option<Taken>> {
        let mut tally = self.tally();
        if let Some(other) = tally.held.as_ref().filter(|held| held.kind != kind) {
            // The system gives up the old lock before it tries for the new, so nothing could undo that.
            let cause = "this `File` has a lock of the other kind: `unlock` it first";
            let refusal = || io::Error::new(io::ErrorKind::InvalidInput, cause);
            return if other.is_heard {
                Err(refusal())
            } else {
                Ok(None)
            };
        }
        // Windows refuses an exclusive lock even to the handle that has it.
        if !sys::try_lock(&file, kind)? && tally.held.is_none() {
            return Ok(None);
        }
        let (is_heard, unheard) = (false, 0);
        tally
            .held
            .get_or_insert(Held {
                kind,
                is_heard,
                unheard,
            })
            .unheard += 1;
        Ok(Some(Taken {
            file,
            takers: self.clone(),
            unlocks: tally.unlocks,
            process: Process::current(),
            is_heard,
        }))
    }

    fn unlock(&self, file: &std::fs::File) -> io::Result<()> {
        let mut tally = self.tally();
        (tally.unlocks, tally.held) = (tally.unlocks + 1, None);
        sys::unlock(file)
    }
}

/// A success on its way to the caller. It is undone with the outcome of a cancelled attempt.
struct Taken {
    file: Arc<std::fs::File>,
    takers: Takers,
    unlocks: u64,
    process: Process,
    is_heard: bool,
}

impl Drop for Taken {
    fn drop(&mut self) {
        // A forked child shares the lock with its parent, whose caller may yet hear of it.
        if !self.process.is_current() {
            return;
        }
        let mut tally = self.takers.tally();
        let is_unwanted = |held: &mut Held| {
            held.unheard -= 1;
            held.is_heard |= self.is_heard;
            held.unheard == 0 && !held.is_heard
        };
        if tally.unlocks == self.unlocks && tally.held.take_if(is_unwanted).is_some() {
            // Nobody is left to tell, and closing the file releases the lock anyway.
            let _ = sys::unlock(&self.file);
        }
    }
}
