//! Whether a thread uses io_uring.

use std::cell::{Cell, OnceCell};
use std::io;
use std::sync::LazyLock;

use super::Driver;
use super::ring::Ring;

const VARIABLE: &str = "TWOPLY_IO";

/// What the environment says: whether it allows a ring, or the value that makes no sense.
static ALLOWED: LazyLock<Result<bool, String>> = LazyLock::new(|| {
    let value = std::env::var_os(VARIABLE).unwrap_or_default();
    match &*value.to_string_lossy() {
        "" | "io_uring" => Ok(true),
        "readiness" => Ok(false),
        other => Err(other.to_owned()),
    }
});

/// False if the environment keeps the process to calls that every seccomp filter knows.
pub(crate) fn allows_new_system_calls() -> bool {
    *ALLOWED != Ok(false)
}

#[derive(Default)]
pub(super) struct RingSlot {
    ring: OnceCell<Ring>,
    /// New operations go by readiness: the program said so, or the ring could not be had.
    passed_over: Cell<bool>,
}

impl RingSlot {
    /// The ring if there is one, even if it only has earlier operations to finish.
    #[inline]
    pub(super) fn get(&self) -> Option<&Ring> {
        self.ring.get()
    }
}

impl Driver {
    /// Whether new operations go to the ring, which this makes if need be.
    #[inline]
    pub(crate) fn uses_ring(&self) -> bool {
        !self.ring.passed_over.get() && (self.ring.get().is_some() || self.choose_ring().is_ok())
    }

    pub(crate) fn choose_readiness(&self) {
        self.ring.passed_over.set(true);
    }

    #[cold]
    pub(crate) fn choose_ring(&self) -> io::Result<()> {
        let outcome = self.start_ring();
        self.ring.passed_over.set(outcome.is_err());
        outcome
    }

    fn start_ring(&self) -> io::Result<()> {
        match &*ALLOWED {
            Ok(true) => {}
            Ok(false) => {
                let reason = format!("io_uring is turned off by {VARIABLE}=readiness");
                return Err(io::Error::new(io::ErrorKind::Unsupported, reason));
            }
            Err(value) => {
                panic!("{VARIABLE} is {value:?}; set it to \"readiness\" or \"io_uring\"")
            }
        }
        if self.ring.get().is_none() {
            let ring = Ring::new()?;
            // Unparks reach a thread that waits in the ring by way of the reactor.
            let reactor = self.start_reactor()?;
            if self.watched.get().is_some() {
                ring.report_to(reactor)?;
            }
            self.ring.ring.get_or_init(|| ring);
        }
        Ok(())
    }
}
