//! Whether a thread uses io_uring.

use std::io;
use std::time::{Duration, Instant};

use super::Driver;
use super::ring::Ring;
use crate::sys::fork::PerProcess;
use crate::sys::poll::is_shortage;

const VARIABLE: &str = "TWOPLY_IO";

/// A thread that lacked the descriptors or the memory for a ring tries again after this long.
const RETRY_PERIOD: Duration = Duration::from_millis(100);

static ALLOWED: PerProcess<Allowed> = PerProcess::new();

/// What the environment says: whether it allows a ring, or the value that makes no sense.
struct Allowed(Result<bool, String>);

impl Default for Allowed {
    fn default() -> Self {
        let value = std::env::var_os(VARIABLE).unwrap_or_default();
        Self(match &*value.to_string_lossy() {
            "" | "io_uring" => Ok(true),
            "readiness" => Ok(false),
            other => Err(other.to_owned()),
        })
    }
}

/// False if the environment keeps the process to calls that every seccomp filter knows.
pub(crate) fn allows_new_system_calls() -> bool {
    ALLOWED.get().0 != Ok(false)
}

/// Where new operations go.
#[derive(Clone, Copy, Default)]
pub(super) enum Choice {
    #[default]
    Ring,
    /// The program said so, or the system refused a ring.
    Readiness,
    ReadinessUntil(Instant),
}

impl Driver {
    /// Whether new operations go to the ring, which this makes if need be.
    #[inline]
    pub(crate) fn uses_ring(&self) -> bool {
        match self.backend.get() {
            Choice::Ring => self.ring.get().is_some() || self.choose_ring().is_ok(),
            Choice::Readiness => false,
            Choice::ReadinessUntil(retry) => retry <= Instant::now() && self.choose_ring().is_ok(),
        }
    }

    pub(crate) fn choose_readiness(&self) {
        self.backend.set(Choice::Readiness);
    }

    #[cold]
    pub(crate) fn choose_ring(&self) -> io::Result<()> {
        let outcome = self.start_ring();
        self.backend.set(match &outcome {
            Ok(()) => Choice::Ring,
            Err(error) if is_shortage(error) => {
                Choice::ReadinessUntil(Instant::now() + RETRY_PERIOD)
            }
            Err(_) => Choice::Readiness,
        });
        outcome
    }

    fn start_ring(&self) -> io::Result<()> {
        match &ALLOWED.get().0 {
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
            self.start_reactor()?;
            if self.watched.get().is_some() {
                ring.report_to(&self.reactor)?;
            }
            self.ring.get_or_init(|| ring);
        }
        Ok(())
    }
}
