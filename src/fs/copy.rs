//! What `io::copy` needs of a file.
//!
//! The kernel copies at an offset, and the cursors follow afterwards. A step between two files has its
//! length fixed beforehand, so that they can follow at once if the copy is given up.

use super::File;

impl File {
    /// Takes back the last `count` bytes that were read, if this is a regular file.
    pub(crate) fn put_back(&mut self, count: usize) -> bool {
        if self.handle.is_stored {
            self.sequential.skip(&self.handle, -(count as i64));
        }
        self.handle.is_stored
    }

    /// How many bytes the writes at a regular file's cursor have ever set out with. It wraps.
    pub(crate) fn bytes_begun(&self) -> usize {
        self.sequential.bytes_begun()
    }

    /// Lets the write that is pending count as made, so that no later one resumes it.
    pub(crate) fn leave_write(&mut self) {
        self.sequential.leave_write();
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::os::fd::BorrowedFd;

    use super::File;
    use crate::fs::job::Job;
    use crate::fs::order::Involving;
    use crate::sys::file::Mount;
    use crate::sys::splice;

    impl File {
        /// Whether the kernel may copy to or from this file at an offset.
        pub(crate) fn is_plain(&self) -> bool {
            let handle = &self.handle;
            let is_special = handle.mode.appends || handle.mode.is_unusual;
            handle.is_stored && !is_special && handle.standard.is_none()
        }

        /// Whether a clone could use the cursor while a thread copies at its offset.
        pub(crate) fn shares_cursor(&self) -> bool {
            self.handle.has_clones()
        }

        pub(crate) fn was_opened_shorter_than(&self, length: usize) -> bool {
            (self.handle.length_when_opened).is_some_and(|it| it < length as u64)
        }

        /// Where the cursor is, unless a call that is under way or unacknowledged bears on that.
        pub(crate) fn settled_offset(&self) -> Option<u64> {
            let offset = || self.sequential.settled_offset(&self.handle);
            self.started_seek.is_none().then(offset).flatten()
        }

        /// Moves the cursor past bytes that the kernel has copied.
        pub(crate) fn skip(&mut self, count: usize) {
            self.sequential.skip(&self.handle, count as i64);
        }

        /// Finds out what kind of file system holds the file, if that is not known yet.
        pub(crate) fn survey(&self) -> Option<Job<()>> {
            let is_unknown = self.is_plain() && self.handle.mount() == Mount::Unknown;
            is_unknown.then(|| self.handle.run(|_| Ok(())))
        }

        /// How much there is after `offset`. Nothing, unless that can be told without waiting.
        pub(crate) fn length_after(&self, offset: u64) -> u64 {
            let is_known = [Mount::Local, Mount::Overlay].contains(&self.handle.mount());
            let metadata = is_known.then(|| self.handle.file().metadata().ok());
            (metadata.flatten()).map_or(0, |it| it.len().saturating_sub(offset))
        }

        /// A socket sends lent pages as they are by then, so a file that is open for writing is copied.
        pub(crate) fn may_lend_pages(&self) -> bool {
            let was_opened_in_place = self.handle.length_when_opened.is_some();
            self.is_plain() && (self.handle.mode.is_read_only || was_opened_in_place)
        }

        /// Whether this part can be sent with no wait for the disk.
        pub(crate) fn is_cached(&self, offset: u64, length: usize) -> bool {
            // Pages that are still being read ahead count as cached. The last is the last to come.
            let last = offset + length as u64 - 1;
            splice::is_cached(self.handle.file(), offset, length)
                && self.handle.read_in_place(&mut [0], last).is_some()
        }

        pub(crate) fn load(&self, offset: u64, length: usize) -> Job<usize> {
            let load = move |file: &_| splice::load(file, offset, length);
            self.handle.run(load).skip_if_dropped()
        }

        pub(crate) fn send(
            &self,
            offset: u64,
            sink: BorrowedFd<'_>,
            most: usize,
        ) -> io::Result<usize> {
            splice::send_file(self.handle.file(), offset, sink, most)
        }

        pub(crate) fn copy_from(
            &self,
            source: &Self,
            [from, to]: [u64; 2],
            most: usize,
        ) -> Job<usize> {
            let involving = Involving::Source(source.handle.id);
            let source = source.handle.file().clone();
            self.handle.note_written(most);
            self.sequential.note_change();
            let copy = move |sink: &_| splice::copy_range((&source, from), (sink, to), most);
            self.handle.change_involving(involving, copy)
        }

        /// Takes over a copy into this file whose caller has gone, to report it if it fails.
        pub(crate) fn leave_copy(&mut self, job: Job<usize>, length: usize) {
            self.sequential.leave_copy(job, length);
            self.skip(length);
        }
    }
}
