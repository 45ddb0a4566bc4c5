//! Refuses fibers on a thread whose return addresses the processor keeps a second copy of.
//!
//! A switch changes the stack and not that copy, so the first return after it would fault.

use std::io;

pub(super) fn refuse_if_active() -> io::Result<()> {
    if !is_active() {
        return Ok(());
    }
    let message = "fibers cannot run on a thread with a hardware shadow stack (x86 CET or Arm \
        GCS); turn it off for this program (with glibc, in GLIBC_TUNABLES), or use stackless \
        coroutines";
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

#[cfg(target_arch = "x86_64")]
fn is_active() -> bool {
    let mut pointer = 0_u64;
    // SAFETY: this reads the shadow stack pointer, and is a no-op where there is none.
    unsafe { std::arch::asm!("rdsspq {}", inout(reg) pointer, options(nomem, nostack)) };
    pointer != 0
}

#[cfg(target_arch = "aarch64")]
fn is_active() -> bool {
    let mut missing = 1_u64;
    // SAFETY: this is `chkfeat x16`, which clears bit 0 if the guarded control stack is on, and is
    // a no-op on older processors.
    unsafe { std::arch::asm!("hint #40", inout("x16") missing, options(nomem, nostack)) };
    missing == 0
}

/// Other processors switch through the C library, which looks after its own shadow stacks.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn is_active() -> bool {
    false
}
