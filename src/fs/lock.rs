//! Locks on whole files.
//!
//! A blocking call for a lock cannot be withdrawn, and would take it after its caller had gone. So a
//! wait for one is a series of attempts.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;

use super::File;
use super::pauses::Pauses;
use crate::sys::file::{self as sys, Lock};

impl File {
    /// Waits until no other open file has a lock on this one, and takes one that keeps them from it.
    ///
    /// These are the locks of std's `File::lock`, so they hold between processes. One lasts until
    /// [`unlock`](Self::unlock), or until the file and its clones are closed. What a second call does
    /// while this `File` has a lock depends on the system.
    ///
    /// The wait holds no thread, and notices a free lock within 10 ms. Waiters are in no order.
    /// If it is cancelled, it takes no lock.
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
        self.handle.change(sys::unlock).await
    }

    async fn wait_for_lock(&self, lock: Lock) -> io::Result<()> {
        let mut pauses = Pauses::new();
        while !self.try_for_lock(lock).await? {
            // A paused clock would jump to the next timer during a pause in real time.
            match crate::rt::driver::clock::is_paused() {
                true => crate::time::sleep(super::pauses::LONGEST).await,
                false => poll_fn(|context| pauses.poll(context)).await?,
            }
        }
        Ok(())
    }

    async fn try_for_lock(&self, lock: Lock) -> io::Result<bool> {
        let shared = self.handle.file().clone();
        let attempt = move |file: &_| Ok(sys::try_lock(file, lock)?.then(|| Taken(Some(shared))));
        let taken = self.handle.change(attempt).skip_if_dropped().await?;
        Ok(taken.map(|mut taken| taken.0.take()).is_some())
    }
}

/// A lock that no caller has heard of. It is given up with the outcome of a cancelled attempt.
struct Taken(Option<Arc<std::fs::File>>);

impl Drop for Taken {
    fn drop(&mut self) {
        // Nobody is left to tell, and closing the file releases the lock anyway.
        let _ = self.0.as_deref().map(sys::unlock);
    }
}
