//! Unix signals.

use std::ffi::c_int;
use std::io;
use std::task::{Context, Poll};

use super::relay;
use crate::remote::event::Listener;
use crate::sys::fork::Process;
use crate::sys::signal as sys;

/// Which signal to listen for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignalKind(c_int);

macro_rules! kinds {
    ($($(#[$attribute:meta])* $name:ident = $number:ident, $meaning:literal;)+) => {$(
        #[doc = concat!("`", stringify!($number), "`: ", $meaning)]
        $(#[$attribute])*
        pub const fn $name() -> Self {
            Self(sys::numbers::$number)
        }
    )+};
}

impl SignalKind {
    /// The signal with this number, such as one of the real-time signals.
    pub const fn from_raw(number: c_int) -> Self {
        Self(number)
    }

    /// The signal's number.
    pub const fn as_raw_value(&self) -> c_int {
        self.0
    }

    kinds! {
        alarm = SIGALRM, "a timer of the process has run out.";
        child = SIGCHLD, "a child process has ended, stopped or gone on.";
        hangup = SIGHUP, "the terminal has gone. Services take it as a request to reload.";
        #[cfg(any(
            target_vendor = "apple",
            target_os = "dragonfly",
            target_os = "freebsd",
            target_os = "netbsd",
            target_os = "openbsd"
        ))]
        info = SIGINFO, "the user asks for a report of progress.";
        interrupt = SIGINT, "the user has pressed Ctrl-C.";
        io = SIGIO, "a descriptor is ready.";
        pipe = SIGPIPE, "the process wrote to a pipe that has no reader.";
        quit = SIGQUIT, "the user asks the process to end and dump its core.";
        terminate = SIGTERM, "the process is asked to end.";
        user_defined1 = SIGUSR1, "its meaning is the program's own.";
        user_defined2 = SIGUSR2, "its meaning is the program's own.";
        window_change = SIGWINCH, "the terminal has a new size.";
    }
}

impl From<c_int> for SignalKind {
    fn from(number: c_int) -> Self {
        Self(number)
    }
}

impl From<SignalKind> for c_int {
    fn from(kind: SignalKind) -> Self {
        kind.0
    }
}

/// Starts listening for a signal.
///
/// The signal's default action, such as ending the process, is off from then on, even once every
/// listener is dropped. A handler that was there before still runs.
///
/// # Errors
///
/// [`InvalidInput`](io::ErrorKind::InvalidInput) for a number that is no signal, and for `SIGKILL`,
/// `SIGSTOP`, `SIGILL`, `SIGFPE`, `SIGSEGV` and `SIGBUS`. The first call also fails if the process can
/// have no more threads or descriptors.
///
/// # Examples
///
/// ```no_run
/// use twoply::Awaitable;
/// use twoply::signal::unix::{SignalKind, signal};
///
/// let mut hangups = signal(SignalKind::hangup())?;
/// while hangups.recv().wait().is_some() {
///     println!("reloading");
/// }
/// # std::io::Result::Ok(())
/// ```
pub fn signal(kind: SignalKind) -> io::Result<Signal> {
    let (listener, process) = (relay::listen(kind.0)?, Process::current());
    Ok(Signal { listener, process })
}

/// A listener for one kind of signal, made by [`signal`]. It is also a stream that never ends.
#[must_use = "a signal is heard only by calling `recv`"]
pub struct Signal {
    listener: Listener,
    process: Process,
}

impl Signal {
    /// A listener that a forked child inherits hears the child's signals.
    fn prepare(&mut self) {
        if !self.process.is_current() {
            relay::start().expect(
                "a forked child needs a thread and two descriptors to hear signals: raise its limits",
            );
            self.process = Process::current();
        }
    }
}

super::receiving!(Signal);
