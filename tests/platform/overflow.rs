//! A fiber that overflows is named; every other fault is left to whoever handled it before.

use std::hint::black_box;
use std::process::Output;

use twoply::stackful::{self, Builder, Fiber};

use crate::common::in_child;
use crate::support::{KIB, at_depth, on_foreign_thread, stderr};

fn recurse_for_ever() {
    at_depth(usize::MAX, || ());
}

fn run_named(body: fn()) {
    let builder = Builder::new().name("parser").stack_size(64 * KIB);
    builder.fiber(body).unwrap().resume();
}

#[track_caller]
fn assert_reported(output: &Output, name: &str, size: &str) {
    let text = stderr(output);
    let headline = format!("fiber '{name}' has overflowed its stack of {size}");
    assert!(text.contains(&headline), "{}: {text}", output.status);
    assert!(text.contains("`stack_size`"), "{text}");
    assert!(!output.status.success());
    #[cfg(unix)]
    assert_eq!(signal(output), Some(libc::SIGABRT));
}

#[cfg(unix)]
fn signal(output: &Output) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&output.status)
}

#[test]
fn the_report_gives_the_name_the_size_and_the_cure() {
    let output = in_child(|| run_named(recurse_for_ever));
    assert_reported(&output, "parser", "64 KiB (65536 bytes)");
}

#[test]
fn the_innermost_of_nested_fibers_is_the_one_reported() {
    let output = in_child(|| {
        run_named(|| {
            stackful::generator(|mut y| {
                recurse_for_ever();
                y.emit(0);
            })
            .next();
        });
    });
    assert_reported(&output, "<unnamed>", "1024 KiB");
}

#[test]
fn a_fiber_task_is_reported_under_the_name_of_the_task() {
    let output = in_child(|| {
        let task = twoply::task::Builder::new()
            .name("request")
            .stack_size(128 * KIB);
        twoply::block_on(async { task.spawn_fiber(recurse_for_ever).await.unwrap() });
    });
    assert_reported(&output, "request", "128 KiB");
}

#[test]
fn a_reused_stack_is_reported_under_its_new_name() {
    let output = in_child(|| {
        let first = Builder::new().name("first").stack_size(64 * KIB);
        first.fiber(|| ()).unwrap().resume();
        run_named(recurse_for_ever);
    });
    assert_reported(&output, "parser", "64 KiB");
}

#[test]
fn an_overflow_is_reported_on_a_thread_that_rust_did_not_start() {
    let output = in_child(|| on_foreign_thread(|| run_named(recurse_for_ever)));
    assert_reported(&output, "parser", "64 KiB");
}

#[test]
fn one_frame_larger_than_the_guard_does_not_leap_it() {
    #[inline(never)]
    fn huge_frame() {
        let mut buffer = std::mem::MaybeUninit::<[u8; 700 * KIB]>::uninit();
        // SAFETY: the first byte is in bounds.
        unsafe {
            black_box(buffer.as_mut_ptr())
                .cast::<u8>()
                .write_volatile(1)
        };
    }
    let output = in_child(|| {
        // Where the frame would land, there are now other stacks and no fault.
        let builder = || Builder::new().stack_size(64 * KIB);
        let _neighbours: Vec<Fiber> = (0..47).map(|_| builder().fiber(|| ()).unwrap()).collect();
        run_named(huge_frame);
    });
    assert_reported(&output, "parser", "64 KiB");
}

#[cfg(unix)]
mod other_faults {
    use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
    use std::{mem, ptr};

    use super::*;
    use crate::common::isolated;

    fn forbidden_page() -> *mut u8 {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new mapping disturbs nothing.
        unsafe { libc::mmap(ptr::null_mut(), 1, libc::PROT_NONE, flags, -1, 0) }.cast()
    }

    /// Handles both signals, since systems differ in which a protected page raises.
    fn set_handler(handler: libc::sighandler_t, flags: libc::c_int) {
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            // SAFETY: each caller's flags match its handler.
            unsafe {
                let mut action: libc::sigaction = mem::zeroed();
                (action.sa_sigaction, action.sa_flags) = (handler, flags);
                assert_eq!(libc::sigaction(signal, &action, ptr::null_mut()), 0);
            }
        }
    }

    #[test]
    #[cfg_attr(
        twoply_valgrind,
        ignore = "valgrind does not resume precisely after a fault"
    )]
    fn the_previous_handler_can_mend_a_fault_and_overflows_are_still_reported() {
        static MENDED: AtomicUsize = AtomicUsize::new(0);
        extern "C" fn mend(_: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
            assert_eq!(MENDED.fetch_add(1, Relaxed), 0, "given a second fault");
            // SAFETY: the address is that of the test's own page.
            unsafe { libc::mprotect((*info).si_addr(), 1, libc::PROT_READ | libc::PROT_WRITE) };
        }
        let output = in_child(|| {
            set_handler(mend as *const () as _, libc::SA_SIGINFO);
            run_named(|| {
                // SAFETY: the handler makes the page writable.
                unsafe { forbidden_page().write_volatile(1) };
                assert_eq!(MENDED.load(Relaxed), 1);
                recurse_for_ever();
            });
        });
        assert_reported(&output, "parser", "64 KiB");
    }

    #[test]
    #[cfg_attr(
        any(twoply_asan, twoply_tsan, twoply_valgrind),
        ignore = "the checker chooses the stack of each handler"
    )]
    fn the_previous_handler_keeps_its_room_on_every_thread() {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        static PAGE: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
        extern "C" fn mend(_: libc::c_int) {
            black_box(&mut [0_u8; 256 * KIB]);
            CALLS.fetch_add(1, Relaxed);
            // SAFETY: the address is that of the test's own page.
            unsafe { libc::mprotect(PAGE.load(Relaxed).cast(), 1, libc::PROT_WRITE) };
        }
        let fault = || {
            PAGE.store(forbidden_page(), Relaxed);
            // SAFETY: the handler makes the page writable.
            unsafe { PAGE.load(Relaxed).write_volatile(1) };
        };
        isolated(|| {
            set_handler(mend as *const () as _, 0);
            drop(Fiber::start(fault));
            fault();
            std::thread::spawn(fault).join().unwrap();
            // SAFETY: the handler returns.
            unsafe { libc::raise(libc::SIGSEGV) };
            assert_eq!(CALLS.load(Relaxed), 4);
        });
    }

    #[test]
    #[cfg_attr(twoply_valgrind, ignore = "valgrind reports the fault as an error")]
    fn a_previous_handler_of_the_plain_kind_is_called() {
        extern "C" fn leave(_: libc::c_int) {
            // SAFETY: `_exit` may be called from a handler.
            unsafe { libc::_exit(0) }
        }
        isolated(|| {
            set_handler(leave as *const () as _, 0);
            // SAFETY: the handler ends the process.
            run_named(|| unsafe { forbidden_page().write_volatile(1) });
            panic!("the write did not fault");
        });
    }

    #[test]
    fn with_no_previous_handler_a_fault_ends_the_process_as_usual() {
        let output = in_child(|| {
            set_handler(libc::SIG_DFL, 0);
            // SAFETY: the write ends the process.
            run_named(|| unsafe { forbidden_page().write_volatile(1) });
        });
        assert!(
            matches!(signal(&output), Some(libc::SIGSEGV | libc::SIGBUS)),
            "{output:?}"
        );
        assert!(!stderr(&output).contains("overflowed"));
    }

    #[test]
    fn a_signal_that_was_sent_is_not_swallowed() {
        let output = in_child(|| {
            set_handler(libc::SIG_DFL, 0);
            // SAFETY: the signal ends the process.
            run_named(|| _ = unsafe { libc::raise(libc::SIGSEGV) });
        });
        assert_eq!(signal(&output), Some(libc::SIGSEGV));
    }

    #[test]
    #[cfg_attr(
        any(twoply_asan, twoply_tsan),
        ignore = "the sanitizer makes this report"
    )]
    fn rust_still_reports_the_overflow_of_a_thread() {
        let output = in_child(|| {
            run_named(|| ());
            let thread = std::thread::Builder::new().name("plain".into());
            thread.spawn(recurse_for_ever).unwrap().join().unwrap();
        });
        let text = stderr(&output);
        assert!(
            text.contains("thread 'plain'") && !text.contains("fiber '"),
            "{text}"
        );
    }
}
