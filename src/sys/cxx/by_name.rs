//! Finds the C++ runtime where the loader's list is not watched.

use std::ptr::NonNull;

use super::{GET_GLOBALS, Search};

/// A word to watch that stays zero.
static NEVER: usize = 0;

/// Each thread looks once. On Apple's systems the runtime is always there.
#[cfg(unix)]
pub(super) fn search() -> Search {
    // SAFETY: the name ends in a zero. The library that has it is opened again, and so stays.
    unsafe {
        let Some(function) = NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, GET_GLOBALS.as_ptr()))
        else {
            libc::dlerror();
            return Search::Absent(&raw const NEVER);
        };
        super::keep_loaded(function);
        Search::Found(function)
    }
}

/// MinGW's runtime is a library of a known name. Microsoft's keeps its state by Win32 fiber.
///
/// Each thread looks once, since a miss can cost a search of the disk.
#[cfg(windows)]
pub(super) fn search() -> Search {
    use std::ffi::{c_char, c_void};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExA(flags: u32, name: *const c_char, module: *mut *mut c_void) -> i32;
        fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
    }

    if cfg!(target_env = "msvc") {
        return Search::Absent(&raw const NEVER);
    }
    let mut module = std::ptr::null_mut();
    // SAFETY: the names end in zeroes. The handle is never closed, so the library stays.
    let function = unsafe {
        match GetModuleHandleExA(0, c"libstdc++-6.dll".as_ptr(), &raw mut module) {
            0 => None,
            _ => NonNull::new(GetProcAddress(module, GET_GLOBALS.as_ptr())),
        }
    };
    function.map_or(Search::Absent(&raw const NEVER), Search::Found)
}
