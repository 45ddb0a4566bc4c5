//! With memory or threads used up, a call gives an error and loses nothing.

// Checkers need address space of their own.
#![cfg(all(
    target_os = "linux",
    not(any(twoply_asan, twoply_tsan, twoply_valgrind))
))]

use std::future::ready;
use std::io::ErrorKind;

use futures::StreamExt;
use twoply::{Awaitable, fs};

use crate::common::fork::{forking, in_fork};
use crate::support::Scratch;

/// Lets the address space grow by this many bytes, or without limit.
fn allow(room: Option<u64>) {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
    // SAFETY: the calls read and write only `limit`.
    unsafe {
        let used = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64;
        let mut limit = std::mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_AS, &mut limit), 0);
        limit.rlim_cur = room.map_or(limit.rlim_max, |room| (used + room) as _);
        assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
    }
}

#[test]
fn a_whole_file_that_does_not_fit_in_memory_is_an_error() {
    forking(|| {
        let (scratch, contents) = (Scratch::missing(), vec![0; 200 << 20]);
        fs::write(&scratch, "kept").wait().unwrap();
        allow(Some(50 << 20));
        let unwritten = fs::write(&scratch, &contents).wait().unwrap_err();
        let unread = fs::read("/dev/zero").wait().map(drop).unwrap_err();
        assert_eq!(unwritten.kind(), ErrorKind::OutOfMemory);
        assert_eq!(unread.kind(), ErrorKind::OutOfMemory);
        assert_eq!(scratch.contents(), b"kept");
    });
}

#[test]
fn a_listing_goes_on_after_it_was_refused_a_thread() {
    const FILES: usize = 600;
    forking(|| {
        let folder = Scratch::missing();
        std::fs::create_dir(&folder).unwrap();
        for name in 0..FILES {
            std::fs::write(folder.as_ref().join(name.to_string()), "").unwrap();
        }
        // A forked child has no blocking thread yet.
        let listings = [(); 2].map(|()| fs::read_dir(&folder).wait().unwrap());
        in_fork(listings, |[mut listing, hopeless]| {
            allow(Some(1 << 20));
            // The C library keeps some stacks for reuse.
            let stay = || std::thread::sleep(std::time::Duration::MAX);
            while std::thread::Builder::new().spawn(stay).is_ok() {}
            let errors = hopeless.filter(|entry| ready(entry.is_err())).count();
            assert_eq!(errors.wait(), 16);

            let (mut entries, mut errors) = (0, 0);
            while let Some(entry) = listing.next_entry().wait().transpose() {
                entries += usize::from(entry.is_ok());
                if entry.is_err() {
                    errors += 1;
                    allow(None);
                }
            }
            assert_eq!((entries, errors), (FILES, 1));
        });
    });
}
