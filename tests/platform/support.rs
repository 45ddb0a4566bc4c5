//! Helpers for looking at stacks.

// Each platform uses its own subset.
#![allow(dead_code)]

use std::hint::black_box;
use std::process::Output;

use twoply::stackful::{self, Fiber};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// Calls `action` from at least `bytes` further down the stack, writing to every page between.
#[inline(never)]
pub fn at_depth<T>(bytes: usize, action: impl FnOnce() -> T) -> T {
    #[inline(never)]
    fn descend<T>(floor: usize, action: &mut dyn FnMut() -> T) -> T {
        let mut ballast = [1_u8; 512];
        black_box(&mut ballast);
        let result = match stack_address() <= floor {
            true => action(),
            false => descend(floor, action),
        };
        black_box(&mut ballast);
        result
    }
    let mut action = Some(action);
    let floor = stack_address().saturating_sub(bytes);
    descend(floor, &mut || action.take().unwrap()())
}

/// Roughly the stack pointer. AddressSanitizer keeps locals elsewhere, so it is read directly.
#[inline(never)]
pub fn stack_address() -> usize {
    #[cfg(target_arch = "x86_64")]
    {
        let address;
        // SAFETY: this only reads a register.
        unsafe { std::arch::asm!("mov {}, rsp", out(reg) address) };
        address
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        let local = 0_u8;
        black_box(&raw const local).addr()
    }
}

/// A fiber that has been `bytes` deep and is now suspended.
pub fn suspended_after(bytes: usize) -> Fiber {
    Fiber::start(move || {
        if bytes > 0 {
            at_depth(bytes, || ());
        }
        stackful::suspend();
    })
}

/// Sleeps in an executor until it has given every pooled stack of this thread back.
pub fn idle_until_the_pool_is_empty() {
    twoply::block_on(async {
        assert!(twoply::task::stats().stacks_pooled > 0);
        let started = std::time::Instant::now();
        while twoply::task::stats().stacks_pooled > 0 {
            assert!(started.elapsed().as_secs() < 60, "the pool keeps stacks");
            twoply::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    });
}

/// Whether qemu or valgrind stands between the test and the kernel. The process's memory figures
/// and limits are then not the test's own, and it cannot filter its system calls.
pub fn is_emulated() -> bool {
    std::env::var_os("TWOPLY_TEST_RUNNER").is_some()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Runs `body` on a thread that Rust did not start, and so gave no stack for signals.
#[cfg(unix)]
pub fn on_foreign_thread(body: fn()) {
    extern "C" fn start(body: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: this is the function that was cast below.
        unsafe { std::mem::transmute::<*mut libc::c_void, fn()>(body)() };
        std::ptr::null_mut()
    }
    // SAFETY: `start` has the type that threads need, and the thread is joined once.
    unsafe {
        let mut thread = std::mem::zeroed();
        assert_eq!(
            libc::pthread_create(&mut thread, std::ptr::null(), start, body as _),
            0
        );
        assert_eq!(libc::pthread_join(thread, std::ptr::null_mut()), 0);
    }
}

/// Runs `body` on a thread that Rust did not start.
#[cfg(windows)]
pub fn on_foreign_thread(body: fn()) {
    use std::ffi::c_void;
    use std::ptr::{null, null_mut};
    use windows_sys::Win32::Foundation::{CloseHandle, HANDLE};
    use windows_sys::Win32::System::Threading::{INFINITE, WaitForSingleObject};

    type Start = extern "system" fn(*mut c_void) -> u32;
    unsafe extern "system" {
        fn CreateThread(
            _: *const (),
            _: usize,
            _: Start,
            _: *mut c_void,
            _: u32,
            _: *mut u32,
        ) -> HANDLE;
    }
    extern "system" fn start(body: *mut c_void) -> u32 {
        // SAFETY: this is the function that was cast below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(body)() };
        0
    }
    // SAFETY: `start` has the type that threads need, and the handle is closed once.
    unsafe {
        let thread = CreateThread(null(), 0, start, body as _, 0, null_mut());
        assert_eq!(WaitForSingleObject(thread, INFINITE), 0);
        CloseHandle(thread);
    }
}

/// A size from `/proc/self/status`, in bytes.
#[cfg(target_os = "linux")]
pub fn status_bytes(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .unwrap();
    let digits = line.trim_matches(|c: char| !c.is_ascii_digit());
    digits.parse::<usize>().unwrap() * KIB
}

/// The advice that makes a guard inside a mapping, from Linux 6.13.
#[cfg(target_os = "linux")]
pub const MADV_GUARD_INSTALL: libc::c_int = 102;
