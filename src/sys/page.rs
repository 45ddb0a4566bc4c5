//! The size of a page of memory.

#![allow(unsafe_code)]

use std::sync::LazyLock;

pub(crate) fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions. rustix's own way to the size crashes under valgrind.
    static SIZE: LazyLock<usize> =
        LazyLock::new(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as _);
    *SIZE
}
