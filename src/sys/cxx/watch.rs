//! Finds the C++ runtime among the loaded libraries, and notices when another library arrives.
//!
//! To ask the loader takes a lock, which is too slow for each switch (`tasks/fiber-yield`). But it
//! appends each new library to a public list, so the last entry's `next` is null until then.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};

use super::{ALWAYS, GET_GLOBALS, Search, keep_loaded};

// musl has this too, though the libc crate declares it only for glibc.
unsafe extern "C" {
    fn dlinfo(handle: *mut c_void, request: c_int, info: *mut c_void) -> c_int;
}

/// The start of `struct link_map`.
#[repr(C)]
struct Entry {
    base_name_and_dynamic_section: [usize; 3],
    next: usize,
}

thread_local! {
    /// The loader's counts at the last search that left no word to watch.
    static SEARCHED_AT: Cell<Option<(u64, u64)>> = const { Cell::new(None) };
}

pub(super) fn search() -> Search {
    let mut counts = None;
    for_each_library(&mut |library| {
        counts = Some((library.dlpi_adds, library.dlpi_subs));
        false
    });
    if SEARCHED_AT.replace(counts) == counts {
        return Search::Absent(&raw const ALWAYS);
    }
    let mut names = Vec::new();
    for_each_library(&mut |library| {
        if !library.dlpi_name.is_null() {
            // SAFETY: the name is good for the length of this call.
            names.push(CString::from(unsafe { CStr::from_ptr(library.dlpi_name) }));
        }
        true
    });
    // Each is asked in turn, as one that was opened with `RTLD_LOCAL` is in no wider scope.
    let found = names.iter().find_map(|name| Library::open(name)?.runtime());
    let search = found.map_or_else(
        || Search::Absent(end_of_list(&names).unwrap_or(&raw const ALWAYS)),
        Search::Found,
    );
    // SAFETY: this only clears the message of our failed look-ups.
    unsafe { libc::dlerror() };
    search
}

/// The last library's `next`. To watch it is to keep that library loaded for good, so this refuses
/// any but the system's own: a plug-in may be meant to be unloaded.
fn end_of_list(names: &[CString]) -> Option<*const usize> {
    fn path(name: &CStr) -> &Path {
        Path::new(OsStr::from_bytes(name.to_bytes()))
    }
    let is_named = |name: &CStr, start: &[u8]| {
        (path(name).file_name()).is_some_and(|file| file.as_bytes().starts_with(start))
    };
    let last = names.last()?;
    let is_beside_libc =
        |name: &CString| is_named(name, b"libc.so") && path(name).parent() == path(last).parent();
    if !is_named(last, b"ld-") && !names.iter().any(is_beside_libc) {
        return None;
    }
    const RTLD_DI_LINKMAP: c_int = 2;
    let (library, mut entry) = (Library::open(last)?, ptr::null_mut::<Entry>());
    // SAFETY: this request writes one pointer, to an entry that lasts while the library is open.
    unsafe {
        if dlinfo(library.0.as_ptr(), RTLD_DI_LINKMAP, (&raw mut entry).cast()) != 0 {
            return None;
        }
        std::mem::forget(library);
        Some(&raw const (*entry).next)
    }
}

/// Stops when `visit` returns `false`.
fn for_each_library(mut visit: &mut dyn FnMut(&libc::dl_phdr_info) -> bool) {
    unsafe extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        type Visit<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;
        // SAFETY: the loader passes a record of its own, and the pointer that it was given below.
        c_int::from(!unsafe { (*data.cast::<Visit<'_>>())(&*info) })
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

/// A library that was loaded already, and stays so while this is alive.
struct Library(NonNull<c_void>);

impl Library {
    fn open(name: &CStr) -> Option<Self> {
        // SAFETY: this loads nothing, so it runs no code.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
            .map(Self)
    }

    fn runtime(&self) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), GET_GLOBALS.as_ptr()) })
            .inspect(|function| keep_loaded(*function))
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and is ours.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}
