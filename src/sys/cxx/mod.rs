//! The exceptions that C++ code is handling on this thread, if the process has a C++ runtime.
//!
//! The runtime is looked up, and never linked, so a program without one does not gain one.
//!
//! # Invariants
//!
//! 1. **Lasting addresses.** Whatever the thread-locals here point to lasts as long as the thread.
//!    A library that holds such an address is kept loaded.

#![allow(unsafe_code)]

#[cfg_attr(
    all(target_os = "linux", not(target_feature = "crt-static")),
    path = "watch.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", not(target_feature = "crt-static"))),
    path = "by_name.rs"
)]
mod loader;

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};

/// The function of the Itanium C++ ABI that returns the thread's [`Exceptions`].
const GET_GLOBALS: &CStr = c"__cxa_get_globals";

/// That ABI's `__cxa_eh_globals`.
#[repr(C)]
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Exceptions {
    /// The list of those whose `catch` blocks have not ended.
    caught: usize,
    /// How many are unwinding the stack.
    uncaught: u32,
    #[cfg(target_arch = "arm")]
    propagating: usize,
}

/// What a search for the runtime found.
enum Search {
    /// The address of [`GET_GLOBALS`].
    Found(NonNull<c_void>),
    /// There is none for as long as this word is zero.
    Absent(*const usize),
}

/// A word to watch that is never zero.
static ALWAYS: usize = 1;

thread_local! {
    static GLOBALS: Cell<*mut Exceptions> = const { Cell::new(ptr::null_mut()) };
    /// There is no runtime while this word is zero.
    static WATCHED: Cell<*const usize> = const { Cell::new(&raw const ALWAYS) };
}

impl Exceptions {
    /// Whether there may be a runtime. That is so at least until the thread's first swap.
    #[inline(always)]
    pub(crate) fn are_possible() -> bool {
        // SAFETY: the word can be read (1: lasting addresses). The loader may be writing it on
        // another thread, for a library that this one cannot have called yet.
        unsafe { WATCHED.get().read_volatile() != 0 }
    }

    /// Whether the thread is known to have none.
    #[inline(always)]
    pub(crate) fn are_absent() -> bool {
        /// Out of line, so that programs with no C++ in them have one test.
        #[cold]
        #[inline(never)]
        extern "C" fn is_record_empty() -> bool {
            // SAFETY: the record is this thread's (1: lasting addresses).
            unsafe { GLOBALS.get().as_ref() == Some(&Exceptions::default()) }
        }
        !Self::are_possible() || is_record_empty()
    }

    /// Exchanges these with the thread's.
    pub(crate) fn swap(&mut self) {
        if GLOBALS.get().is_null() && Self::are_possible() {
            search();
        }
        // SAFETY: the record is this thread's (1: lasting addresses).
        if let Some(globals) = unsafe { GLOBALS.get().as_mut() } {
            std::mem::swap(self, globals);
        }
    }
}

#[cold]
fn search() {
    match linked().map_or_else(loader::search, Search::Found) {
        Search::Found(function) => {
            // SAFETY: the ABI gives the function this type.
            let function: extern "C" fn() -> *mut Exceptions =
                unsafe { std::mem::transmute(function) };
            GLOBALS.set(function());
        }
        Search::Absent(word) => return WATCHED.set(word),
    }
    WATCHED.set(&raw const ALWAYS);
}

/// A weak reference, which also finds a runtime that was linked statically and exports nothing.
fn linked() -> Option<NonNull<c_void>> {
    #[allow(unused_mut)]
    let mut function = ptr::null_mut();
    #[cfg(target_os = "linux")]
    #[allow(unused_unsafe)]
    // SAFETY: this reads an entry of the global offset table, which is null if nothing defines it.
    unsafe {
        #[cfg(all(target_arch = "x86_64", target_pointer_width = "64"))]
        std::arch::asm!(
            ".weak __cxa_get_globals",
            "mov {0}, [rip + __cxa_get_globals@GOTPCREL]",
            inout(reg) function,
        );
        #[cfg(all(target_arch = "aarch64", target_pointer_width = "64"))]
        std::arch::asm!(
            ".weak __cxa_get_globals",
            "adrp {0}, :got:__cxa_get_globals",
            "ldr {0}, [{0}, :got_lo12:__cxa_get_globals]",
            inout(reg) function,
        );
    }
    NonNull::new(function)
}

/// Keeps the library that holds `address` loaded for good.
#[cfg(unix)]
fn keep_loaded(address: NonNull<c_void>) {
    // SAFETY: the record is plain data, and `dladdr` puts a name in it when it succeeds.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(address.as_ptr(), &raw mut library) != 0 {
            libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    }
}
