//! Where the caller's cursor stands, which may not yet be where the system's does.
//!
//! A read that has to wait is made at an offset, so that giving it up leaves nothing to undo. The
//! system's cursor follows once the caller has the bytes.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::sync::Arc;

use crate::io::shared_cursor::Lead;

#[derive(Default)]
pub(super) struct Cursor(OnceCell<Arc<Lead>>);

impl Cursor {
    #[inline]
    pub(super) fn lead(&self) -> i64 {
        self.0.get().map_or(0, |lead| lead.get())
    }

    pub(super) fn share(&self) -> Arc<Lead> {
        self.0.get_or_init(Arc::default).clone()
    }

    /// The same cursor, for a clone of the file.
    pub(super) fn duplicate(&self) -> Self {
        Self(self.share().into())
    }

    pub(super) fn advance(&self, count: usize) {
        self.share().add(count as i64);
    }

    /// Comes before a write, which goes where a wrapper that has read ahead has got to.
    pub(super) fn take_back_offer(&self) {
        self.0.get().inspect(|lead| lead.accept_offer());
    }

    /// Brings the system's cursor to the caller's, and returns where that is. No change to the file
    /// may be under way.
    pub(super) fn catch_up(&self, mut file: &File) -> io::Result<u64> {
        let (start, lead) = (file.stream_position()?, self.lead());
        let position = start.saturating_add_signed(lead);
        if lead != 0 {
            // Some files of the kernel's own report success and stay where they are.
            let reached = file.seek(SeekFrom::Start(position))?;
            self.share().add(start.wrapping_sub(reached) as i64);
        }
        Ok(position)
    }

    /// Makes `call` begin by bringing the system's cursor to the caller's, if it is made at all.
    pub(super) fn before<T, F>(
        &self,
        call: F,
    ) -> impl FnOnce(&File) -> io::Result<T> + Send + use<T, F>
    where
        F: FnOnce(&File) -> io::Result<T> + Send,
    {
        let lead = self.0.get().cloned();
        move |mut file| {
            if let Some(lead) = lead
                && lead.get() != 0
            {
                let distance = lead.get();
                file.seek_relative(distance)?;
                lead.add(-distance);
            }
            call(file)
        }
    }
}
