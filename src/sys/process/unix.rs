//! Hearing of a child's exit.

use std::os::fd::OwnedFd;
use std::process::Child;

/// A descriptor that becomes readable as `child` exits, if the system has one to give. The child
/// must not have been reaped, or its id could be another's.
pub(crate) fn exit_descriptor(_child: &Child) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, PidfdFlags, pidfd_open};
        pidfd_open(Pid::from_child(_child), PidfdFlags::empty()).ok()
    }
    #[cfg(not(target_os = "linux"))]
    None
}
