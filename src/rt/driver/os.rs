//! The few system calls that neither std, mio nor socket2 offers safely.
//!
//! # Invariants
//!
//! 1. Every pointer given to the kernel is to a local or a borrow that outlives the call, and the
//!    kernel keeps none of them.
//! 2. A descriptor is given an owner only straight from the call that made it.
//! 3. A buffer grows only over bytes that the kernel says it has written.

#![allow(unsafe_code)]

use std::io;

use socket2::{SockAddr, SockRef};

use super::reactor::Direction;

#[cfg(twoply_ring)]
pub(super) use linux::event_descriptor;
#[cfg(target_os = "linux")]
pub(super) use linux::{Alarm, without_timer_slack};
#[cfg(not(target_os = "linux"))]
pub(super) use portable::{Alarm, without_timer_slack};

/// Receives into the spare capacity of `buffer`, which grows by what came.
pub(crate) fn receive_appending(socket: SockRef<'_>, buffer: &mut Vec<u8>) -> io::Result<usize> {
    let spare = buffer.spare_capacity_mut();
    let count = socket.recv(spare)?.min(spare.len());
    // SAFETY: invariant 3.
    unsafe { buffer.set_len(buffer.len() + count) };
    Ok(count)
}

/// `receive_appending` for a datagram, whose sender it also returns.
pub(crate) fn receive_from_appending(
    socket: SockRef<'_>,
    buffer: &mut Vec<u8>,
) -> io::Result<(usize, SockAddr)> {
    let spare = buffer.spare_capacity_mut();
    let (count, sender) = socket.recv_from(spare)?;
    let count = count.min(spare.len());
    // SAFETY: invariant 3.
    unsafe { buffer.set_len(buffer.len() + count) };
    Ok((count, sender))
}

/// Answers `WouldBlock` unless a call in `direction` would return at once.
#[cfg(all(unix, not(target_vendor = "apple")))]
pub(crate) fn probe(io: &impl std::os::fd::AsFd, direction: Direction) -> io::Result<()> {
    let mut request = libc::pollfd {
        fd: std::os::fd::AsRawFd::as_raw_fd(&io.as_fd()),
        events: match direction {
            Direction::Read => libc::POLLIN,
            Direction::Write => libc::POLLOUT,
        },
        revents: 0,
    };
    // SAFETY: invariant 1.
    probe_result(unsafe { libc::poll(&mut request, 1, 0) })
}

/// Answers `WouldBlock` unless a call in `direction` would return at once.
///
/// Apple's `poll` does not support devices, so this asks `select`.
#[cfg(target_vendor = "apple")]
pub(crate) fn probe(io: &impl std::os::fd::AsFd, direction: Direction) -> io::Result<()> {
    unsafe extern "C" {
        /// The form of the call that takes sets of any size.
        #[link_name = "select$DARWIN_EXTSN"]
        fn select(
            count: libc::c_int,
            read: *mut u32,
            write: *mut u32,
            error: *mut u32,
            timeout: *mut libc::timeval,
        ) -> libc::c_int;
    }
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&io.as_fd());
    let (word, bit) = (descriptor as usize / 32, descriptor % 32);
    let mut set = vec![0_u32; word + 1];
    set[word] = 1 << bit;
    let none = std::ptr::null_mut();
    let (read, write) = match direction {
        Direction::Read => (set.as_mut_ptr(), none),
        Direction::Write => (none, set.as_mut_ptr()),
    };
    let mut at_once = libc::timeval {
        tv_sec: 0,
        tv_usec: 0,
    };
    // SAFETY: invariant 1, and the set has a bit for each descriptor that is counted.
    probe_result(unsafe { select(descriptor + 1, read, write, none, &mut at_once) })
}

/// Answers `WouldBlock` unless a call in `direction` would return at once.
#[cfg(windows)]
pub(crate) fn probe(
    io: &impl std::os::windows::io::AsRawSocket,
    direction: Direction,
) -> io::Result<()> {
    use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, POLLWRNORM, WSAPOLLFD, WSAPoll};
    let mut request = WSAPOLLFD {
        fd: io.as_raw_socket() as _,
        events: match direction {
            Direction::Read => POLLRDNORM,
            Direction::Write => POLLWRNORM,
        },
        revents: 0,
    };
    // SAFETY: invariant 1.
    probe_result(unsafe { WSAPoll(&mut request, 1, 0) })
}

/// Runs `spawn` so that the thread which it starts takes none of the program's signals.
pub(super) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    // SAFETY: invariant 1, and a set of signals is all integers.
    let usual = unsafe {
        let (mut all, mut usual) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut usual);
        usual
    };
    let thread = spawn();
    #[cfg(unix)]
    // SAFETY: invariant 1.
    unsafe {
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, std::ptr::null_mut());
    }
    thread
}

fn probe_result(ready: i32) -> io::Result<()> {
    match ready {
        ..0 => Err(io::Error::last_os_error()),
        0 => Err(io::ErrorKind::WouldBlock.into()),
        1.. => Ok(()),
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::cell::Cell;
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
    use std::time::{Duration, Instant};
    use std::{io, ptr};

    use mio::unix::SourceFd;
    use mio::{Interest, Registry, Token};

    /// Beside a sleep this long, the kernel's usual 50 µs of slack is not worth three calls.
    const LONG_SLEEP: Duration = Duration::from_millis(20);

    /// Runs `sleep`, which lasts `timeout`, without the kernel's licence to end it late.
    ///
    /// The setting is put back, since new threads and processes would inherit it.
    pub(in crate::rt::driver) fn without_timer_slack(timeout: Duration, sleep: impl FnOnce()) {
        let control = |option, value: libc::c_ulong| {
            // SAFETY: these two options take no pointer.
            unsafe { libc::prctl(option, value, 0usize, 0usize, 0usize) }
        };
        let usual = (timeout < LONG_SLEEP).then(|| control(libc::PR_GET_TIMERSLACK, 0));
        let Some(usual @ 2..) = usual else {
            return sleep();
        };
        control(libc::PR_SET_TIMERSLACK, 1);
        sleep();
        control(libc::PR_SET_TIMERSLACK, usual as libc::c_ulong);
    }

    /// Has the poller report `descriptor` each time that it is signalled. It is never read.
    fn watched(descriptor: OwnedFd, registry: &Registry, token: Token) -> io::Result<OwnedFd> {
        let raw = descriptor.as_raw_fd();
        registry.register(&mut SourceFd(&raw), token, Interest::READABLE)?;
        Ok(descriptor)
    }

    /// An eventfd that interrupts the poller.
    #[cfg(twoply_ring)]
    pub(in crate::rt::driver) fn event_descriptor(
        registry: &Registry,
        token: Token,
    ) -> io::Result<OwnedFd> {
        // SAFETY: the call takes no pointer; invariant 2.
        let descriptor = unsafe {
            match libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) {
                ..0 => return Err(io::Error::last_os_error()),
                raw => OwnedFd::from_raw_fd(raw),
            }
        };
        watched(descriptor, registry, token)
    }

    /// Ends the poller's waits on time: its own timeout counts whole milliseconds.
    pub(in crate::rt::driver) struct Alarm {
        timer: OwnedFd,
        set_for: Cell<Option<Instant>>,
    }

    impl Alarm {
        pub(in crate::rt::driver) fn new(registry: &Registry, token: Token) -> io::Result<Self> {
            let flags = libc::TFD_CLOEXEC | libc::TFD_NONBLOCK;
            // SAFETY: the call takes no pointer; invariant 2.
            let timer = unsafe {
                match libc::timerfd_create(libc::CLOCK_MONOTONIC, flags) {
                    ..0 => return Err(io::Error::last_os_error()),
                    raw => OwnedFd::from_raw_fd(raw),
                }
            };
            Ok(Self {
                timer: watched(timer, registry, token)?,
                set_for: Cell::new(None),
            })
        }

        /// Sees to it that a wait ends within `timeout`, which is not zero, of `now`. Returns the
        /// timeout that is left for the poller to keep.
        pub(in crate::rt::driver) fn cover(
            &self,
            now: Instant,
            timeout: Duration,
        ) -> Option<Duration> {
            let deadline = now + timeout;
            // An alarm that rings too soon is left alone: a server whose timeouts keep moving
            // later then pays one idle wake now and again, and not a call for every wait.
            let set_for = self.set_for.get();
            if set_for.is_some_and(|set_for| now < set_for && set_for <= deadline) {
                return None;
            }
            // SAFETY: the structure is all integers.
            let mut setting: libc::itimerspec = unsafe { std::mem::zeroed() };
            setting.it_value.tv_sec = timeout.as_secs() as _;
            setting.it_value.tv_nsec = timeout.subsec_nanos() as _;
            let timer = self.timer.as_raw_fd();
            // SAFETY: invariant 1.
            if unsafe { libc::timerfd_settime(timer, 0, &setting, ptr::null_mut()) } != 0 {
                return Some(timeout);
            }
            self.set_for.set(Some(deadline));
            None
        }
    }
}

/// Elsewhere a wait is as exact as its own timeout.
#[cfg(not(target_os = "linux"))]
mod portable {
    use std::io;
    use std::time::{Duration, Instant};

    pub(in crate::rt::driver) fn without_timer_slack(_: Duration, sleep: impl FnOnce()) {
        sleep();
    }

    pub(in crate::rt::driver) struct Alarm;

    impl Alarm {
        pub(in crate::rt::driver) fn new(_: &mio::Registry, _: mio::Token) -> io::Result<Self> {
            Ok(Self)
        }

        pub(in crate::rt::driver) fn cover(
            &self,
            _: Instant,
            timeout: Duration,
        ) -> Option<Duration> {
            Some(timeout)
        }
    }
}
