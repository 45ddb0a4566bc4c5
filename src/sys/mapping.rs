//! Memory that comes straight from the system, and so can go straight back.
//!
//! A `Mapping` owns its pages until it is dropped, and lends them only as a raw pointer.

#![allow(unsafe_code)]

use std::ops::Range;
use std::ptr::{self, NonNull};

#[cfg(windows)]
use windows_sys::Win32::System::Memory as win;

/// Readable and writable pages, [`Mapping::BYTES`] in all.
pub(crate) struct Mapping(NonNull<u8>);

impl Mapping {
    pub(crate) const BYTES: usize = 1 << 20;

    /// Gives `None` if the system refuses.
    pub(crate) fn new() -> Option<Self> {
        #[cfg(unix)]
        let start = {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
            // SAFETY: the system picks an address that nothing uses.
            let start = unsafe { libc::mmap(ptr::null_mut(), Self::BYTES, access, flags, -1, 0) };
            (start != libc::MAP_FAILED).then_some(start)?
        };
        #[cfg(windows)]
        let start = {
            let flags = win::MEM_RESERVE | win::MEM_COMMIT;
            // SAFETY: the system picks an address that nothing uses.
            unsafe { win::VirtualAlloc(ptr::null(), Self::BYTES, flags, win::PAGE_READWRITE) }
        };
        NonNull::new(start.cast()).map(Self)
    }

    pub(crate) fn start(&self) -> NonNull<u8> {
        self.0
    }

    /// Gives back the whole pages between two offsets. They stay usable, but lose their contents.
    pub(crate) fn discard(&self, offsets: Range<usize>) {
        #[cfg(unix)]
        let page = super::page::page_size();
        #[cfg(windows)]
        let page = 4096;
        let first = offsets.start.next_multiple_of(page);
        let bytes = (offsets.end.min(Self::BYTES) / page * page).saturating_sub(first);
        if bytes == 0 {
            return;
        }
        let start = self.0.as_ptr().wrapping_add(first).cast();
        // SAFETY: the pages lie within this mapping.
        unsafe {
            #[cfg(unix)]
            libc::madvise(start, bytes, libc::MADV_DONTNEED);
            #[cfg(windows)]
            win::VirtualAlloc(start, bytes, win::MEM_RESET, win::PAGE_READWRITE);
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: these are the pages that `new` mapped.
        unsafe {
            #[cfg(unix)]
            libc::munmap(self.0.as_ptr().cast(), Self::BYTES);
            #[cfg(windows)]
            win::VirtualFree(self.0.as_ptr().cast(), 0, win::MEM_RELEASE);
        }
    }
}
