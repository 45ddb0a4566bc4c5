//! Errors that name the limit which a new stack has run into.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Mappings that guards leave to the rest of the process. With none left, its next large
/// allocation would abort it.
const SPARE_MAPPINGS: usize = 2048;

/// The most address space that stacks leave to the rest of the process, for the same reason.
const SPARE_BYTES: usize = 32 << 20;

/// The limits that each stack counts against in full.
const RESOURCES: &[(libc::c_int, &str)] = &[
    #[cfg(not(target_os = "openbsd"))]
    (libc::RLIMIT_AS as _, "RLIMIT_AS (`ulimit -v`)"),
    (libc::RLIMIT_DATA as _, "RLIMIT_DATA (`ulimit -d`)"),
];

/// How much address space a new stack must leave free, where that can run out.
pub(super) fn spare_address_space() -> Option<usize> {
    let limits = RESOURCES
        .iter()
        .filter_map(|&(resource, _)| resource_limit(resource));
    let pointer_limit = (usize::BITS <= 32).then_some(usize::MAX);
    let lowest = limits.chain(pointer_limit).min()?;
    Some(SPARE_BYTES.min(lowest / 8))
}

/// Refuses one more `mprotect` guard if the `existing` ones have used up their share of mappings.
pub(super) fn check_room_for_guard(existing: usize) -> io::Result<()> {
    // Read again whenever it is reached, so that raising the limit helps a running program.
    static MOST_GUARDS: AtomicUsize = AtomicUsize::new(0);
    if existing >= MOST_GUARDS.load(Relaxed) {
        let mappings = vm_setting("max_map_count").unwrap_or(usize::MAX);
        let most = (mappings - SPARE_MAPPINGS.min(mappings / 2)) / 2;
        MOST_GUARDS.store(most, Relaxed);
        if existing >= most {
            return Err(out_of_mappings());
        }
    }
    Ok(())
}

/// Explains why `mprotect` failed.
pub(super) fn guard_failed(error: io::Error) -> io::Error {
    if cfg!(target_os = "linux") && error.kind() == io::ErrorKind::OutOfMemory {
        return out_of_mappings();
    }
    io::Error::new(
        error.kind(),
        format!("cannot guard a fiber's stack: {error}"),
    )
}

/// Explains why `mmap` refused `bytes`. `page_fits` says whether it still grants a single page.
///
/// A busy server may get here thousands of times a second, so files are read as a last resort.
pub(super) fn mapping_failed(error: io::Error, bytes: usize, page_fits: bool) -> io::Error {
    let mut causes = Vec::new();
    if error.kind() == io::ErrorKind::WouldBlock {
        causes.push("RLIMIT_MEMLOCK (`ulimit -l`), as this process locks its memory".to_owned());
    } else if !page_fits && mappings_are_used_up() {
        return out_of_mappings();
    } else {
        causes.extend(RESOURCES.iter().filter_map(|&(resource, name)| {
            resource_limit(resource).map(|limit| format!("{name} of {limit} bytes"))
        }));
        if causes.is_empty() && vm_setting("overcommit_memory") == Some(2) {
            causes.push("the commit limit, as vm.overcommit_memory is 2".to_owned());
        }
    }
    if causes.is_empty() {
        causes.push("the end of memory or of the address space".to_owned());
    }
    let causes = causes.join(" or ");
    let message = format!(
        "cannot map {bytes} bytes for a fiber's stack: reached {causes}; raise the limit, run \
         fewer fibers at once, or give them a smaller `stack_size` ({error})"
    );
    io::Error::new(io::ErrorKind::OutOfMemory, message)
}

fn out_of_mappings() -> io::Error {
    let message = "cannot guard another fiber's stack: the process is out of memory mappings; \
        raise vm.max_map_count, or run fewer fibers at once (before Linux 6.13 each takes two)";
    io::Error::new(io::ErrorKind::OutOfMemory, message)
}

fn mappings_are_used_up() -> bool {
    let (Some(most), Ok(maps)) = (vm_setting("max_map_count"), File::open("/proc/self/maps"))
    else {
        return false;
    };
    BufReader::new(maps)
        .split(b'\n')
        .map_while(Result::ok)
        .count()
        >= most
}

/// A resource limit, if it is set.
fn resource_limit(resource: libc::c_int) -> Option<usize> {
    let mut limit = libc::rlimit {
        rlim_cur: libc::RLIM_INFINITY,
        rlim_max: libc::RLIM_INFINITY,
    };
    // SAFETY: `getrlimit` writes only `limit`.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then(|| limit.rlim_cur.try_into().unwrap_or(usize::MAX))
}

/// One of Linux's `vm` settings.
fn vm_setting(name: &str) -> Option<usize> {
    fs::read_to_string(format!("/proc/sys/vm/{name}"))
        .ok()?
        .trim()
        .parse()
        .ok()
}
