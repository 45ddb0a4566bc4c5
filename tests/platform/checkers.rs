//! Each checker catches a fault that is planted on a fiber, which shows that it is really watching.

use std::hint::black_box;

use twoply::stackful::{self, Fiber};

use crate::common::in_child;
use crate::support::stderr;

/// Runs `fault` on a reused stack and after a switch each way, and expects a report that names it.
#[track_caller]
fn assert_caught(report: &str, function: &str, fault: fn()) {
    let output = in_child(|| {
        drop(Fiber::start(|| ()));
        let mut fiber = Fiber::start(move || {
            stackful::suspend();
            fault();
        });
        fiber.resume();
    });
    let text = stderr(&output);
    assert!(!output.status.success(), "{text}");
    assert!(text.contains(report) && text.contains(function), "{text}");
}

#[test]
#[cfg(any(twoply_asan, twoply_valgrind))]
fn a_use_after_free_is_caught() {
    #[inline(never)]
    fn read_freed() {
        let dangling = black_box(&raw const *Box::new(1_u64));
        // SAFETY: none; this is the planted fault.
        black_box(unsafe { dangling.read_volatile() });
    }
    let report = if cfg!(twoply_asan) {
        "heap-use-after-free"
    } else {
        "Invalid read"
    };
    assert_caught(report, "read_freed", read_freed);
}

#[test]
#[cfg(twoply_asan)]
fn an_overrun_of_a_local_is_caught() {
    #[inline(never)]
    fn overrun() {
        let mut local = [0_u8; 16];
        // SAFETY: none; this is the planted fault.
        unsafe { black_box(local.as_mut_ptr()).add(16).write(1) };
    }
    assert_caught("stack-buffer-overflow", "overrun", overrun);
}

#[test]
#[cfg(twoply_tsan)]
fn a_race_with_another_thread_is_caught() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    static mut SHARED: u64 = 0;
    static WRITTEN: AtomicBool = AtomicBool::new(false);
    #[inline(never)]
    fn write_shared() {
        // SAFETY: none; this is the planted fault.
        unsafe { black_box(&raw mut SHARED).write(1) };
    }
    assert_caught("data race", "write_shared", || {
        let thread = std::thread::spawn(|| {
            write_shared();
            WRITTEN.store(true, Relaxed);
        });
        while !WRITTEN.load(Relaxed) {
            std::thread::yield_now();
        }
        write_shared();
        thread.join().unwrap();
    });
}
