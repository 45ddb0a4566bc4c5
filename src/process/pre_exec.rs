//! The one call on a command whose contract is its caller's to keep.

#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;

impl super::Command {
    /// Has the child call `action` just before it runs the program. An error fails the spawn.
    ///
    /// # Safety
    ///
    /// As for [`CommandExt::pre_exec`]: `action` runs after a fork, and so must keep to what a signal
    /// handler may do. It must not allocate or lock.
    pub unsafe fn pre_exec(
        &mut self,
        action: impl FnMut() -> io::Result<()> + Send + Sync + 'static,
    ) -> &mut Self {
        // SAFETY: the caller has made the same promise.
        unsafe { self.as_std_mut().pre_exec(action) };
        self
    }
}
