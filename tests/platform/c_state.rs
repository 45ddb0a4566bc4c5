//! `errno` and the rounding mode follow their fiber.

use std::ffi::c_int;
use std::future::poll_fn;
use std::hint::black_box;
use std::io::Error;
use std::task::Poll;

use futures::{FutureExt, StreamExt};
use twoply::task::yield_now;
use twoply::{Awaitable, block_on, spawn_fiber, stackful};

fn set_error(code: i32) {
    // SAFETY: the code belongs to this thread.
    unsafe {
        #[cfg(target_os = "linux")]
        libc::__errno_location().write(code);
        #[cfg(any(target_vendor = "apple", target_os = "freebsd"))]
        libc::__error().write(code);
        #[cfg(windows)]
        windows_sys::Win32::Foundation::SetLastError(code as u32);
    }
}

#[test]
fn an_error_code_survives_other_fibers_and_polls_that_come_to_nothing() {
    let task = |code| {
        spawn_fiber(move || {
            let mut yielding = yield_now();
            let failing = poll_fn(|context| {
                let poll = yielding.poll_unpin(context);
                if poll.is_pending() {
                    set_error(99);
                }
                poll
            });
            set_error(code);
            failing.wait();
            Error::last_os_error().raw_os_error()
        })
    };
    let codes = block_on(async { futures::try_join!(task(2), task(3)) });
    assert_eq!(codes.unwrap(), (Some(2), Some(3)));
}

unsafe extern "C" {
    fn fesetround(mode: c_int) -> c_int;
    safe fn fegetround() -> c_int;
    #[link_name = "lrint"]
    safe fn round_in_the_mode(value: f64) -> std::ffi::c_long;
}

const NEAREST: c_int = 0;
const OTHER_MODES: [c_int; 3] = if cfg!(target_arch = "aarch64") {
    [1 << 22, 2 << 22, 3 << 22]
} else if cfg!(target_arch = "riscv64") {
    [1, 2, 3]
} else {
    [0x400, 0x800, 0xc00]
};

fn set_mode(mode: c_int) {
    // SAFETY: no Rust code computes with floats before the mode is set back.
    assert_eq!(unsafe { fesetround(mode) }, 0);
}

/// The mode as it is reported, and as it acts. On x86 those come from different registers.
fn mode() -> (c_int, [std::ffi::c_long; 2]) {
    let round = black_box(round_in_the_mode as extern "C" fn(f64) -> _);
    (fegetround(), [round(0.75), round(-0.75)])
}

#[test]
fn a_rounding_mode_stays_with_its_fiber_until_that_ends_or_is_cancelled() {
    let nearest = mode();
    for other in OTHER_MODES {
        let round = move || {
            set_mode(other);
            let own = mode();
            yield_now().wait();
            assert_eq!(mode(), own);
        };
        block_on(async {
            let (first, second) = (spawn_fiber(round), spawn_fiber(mode));
            assert_eq!(futures::try_join!(first, second).unwrap().1, nearest);
        });
        assert_eq!(stackful::awaitable(round).now_or_never(), None);
        assert_eq!(mode(), nearest);
    }
}

#[test]
fn a_poller_keeps_its_rounding_mode() {
    let mut fiber = stackful::awaitable(|| yield_now().wait());
    set_mode(OTHER_MODES[0]);
    let (before, output, after) = (mode(), (&mut fiber).now_or_never(), mode());
    set_mode(NEAREST);
    assert_eq!((output, after), (None, before));
}

#[test]
fn a_stream_that_has_emitted_takes_its_rounding_mode_along_when_it_waits() {
    let mut stream = stackful::stream(|mut y| {
        y.emit(NEAREST);
        set_mode(OTHER_MODES[0]);
        yield_now().wait();
        y.emit(fegetround());
    });
    let mut step = || {
        (
            stream
                .next()
                .now_or_never()
                .map_or(Poll::Pending, Poll::Ready),
            fegetround(),
        )
    };
    assert_eq!(step(), (Poll::Ready(Some(NEAREST)), NEAREST));
    assert_eq!(step(), (Poll::Pending, NEAREST));
    assert_eq!(step(), (Poll::Ready(Some(OTHER_MODES[0])), NEAREST));
}
