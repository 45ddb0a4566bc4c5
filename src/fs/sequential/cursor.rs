//! Where the caller's cursor stands, which may not yet be where the system's does.
//!
//! A read that has to wait is made at an offset, so that giving it up leaves nothing to undo. The
//! system's cursor follows once the caller has the bytes.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// How far the caller's cursor is ahead of the system's. It is atomic only so that a `SyncIo`, which
/// may hold it, can be `Send`.
#[derive(Default)]
pub(super) struct Cursor(OnceCell<Arc<AtomicI64>>);

impl Cursor {
    #[inline]
    pub(super) fn lead(&self) -> i64 {
        self.0.get().map_or(0, |lead| lead.load(Relaxed))
    }

    /// The lead, for whoever has read ahead to take from.
    pub(super) fn share(&self) -> Arc<AtomicI64> {
        self.0.get_or_init(Arc::default).clone()
    }

    pub(super) fn advance(&self, count: usize) {
        self.share().fetch_add(count as i64, Relaxed);
    }

    /// The caller undertakes to move the system's cursor by this much.
    pub(super) fn take_lead(&self) -> i64 {
        self.0.get().map_or(0, |lead| lead.swap(0, Relaxed))
    }

    /// Brings the system's cursor to the caller's, and returns where that is. No change to the file
    /// may be under way.
    pub(super) fn catch_up(&self, mut file: &File) -> io::Result<u64> {
        let position = file.stream_position()?.saturating_add_signed(self.lead());
        if self.lead() != 0 {
            // Some files of the kernel's own report success and stay where they are.
            let reached = file.seek(SeekFrom::Start(position))?;
            self.share()
                .store(position.wrapping_sub(reached) as i64, Relaxed);
        }
        Ok(position)
    }

    /// A call that moves the system's cursor to `target`, or else to the caller's.
    pub(super) fn prepare_seek(
        &self,
        target: SeekFrom,
    ) -> impl FnOnce(&File) -> io::Result<u64> + Send + use<> {
        let lead = self.take_lead();
        move |mut file| {
            if lead != 0 {
                file.seek_relative(lead)?;
            }
            file.seek(target)
        }
    }
}
