//! Every stack has a real guard, whatever the kernel does; and limits give errors that name them.

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;

use twoply::stackful::{Builder, Fiber};

use crate::support::{KIB, stack_address};

const SIZE: usize = 64 * KIB;

/// Has the kernel read `address`, which gives an error where the test would get a signal.
fn is_readable(address: usize) -> bool {
    let (_reader, writer) = io::pipe().unwrap();
    // SAFETY: the kernel checks the address.
    unsafe { libc::syscall(libc::SYS_write, writer.as_raw_fd(), address, 1_usize) == 1 }
}

/// Checks many stacks at once, so that most have another stack as their neighbour.
fn assert_stacks_are_guarded() {
    fn check() {
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let here = stack_address();
        assert!(is_readable(here - SIZE / 2));
        assert!(!is_readable(here - SIZE - page), "the stack has no guard");
    }
    let builder = || Builder::new().stack_size(SIZE);
    let fibers: Vec<Fiber> = (0..40).map(|_| builder().fiber(check).unwrap()).collect();
    for mut fiber in fibers {
        fiber.resume();
    }
}

#[test]
#[cfg_attr(twoply_valgrind, ignore = "valgrind objects to the probes")]
fn every_stack_has_a_guard() {
    assert_stacks_are_guarded();
}

#[test]
fn a_stack_larger_than_any_address_space_is_an_error() {
    let error = Builder::new()
        .stack_size(usize::MAX)
        .fiber(|| ())
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(error.to_string().contains("at most"), "{error}");
}

/// These change how the kernel treats the process, which emulators and checkers do not allow.
#[cfg(all(
    target_endian = "little",
    not(any(twoply_asan, twoply_tsan, twoply_valgrind))
))]
mod on_other_kernels {
    use super::*;
    use crate::common::isolated;
    use crate::support::{MADV_GUARD_INSTALL, MIB, is_emulated, status_bytes};

    fn natively_isolated(body: impl FnOnce()) {
        if !is_emulated() {
            isolated(body);
        }
    }

    /// From now on this thread's `MADV_GUARD_INSTALL` does nothing, and gives `errno`.
    fn answer_guard_advice_with(errno: libc::c_int) {
        const CALL: u32 = 0;
        const THIRD_ARGUMENT: u32 = 32;
        let step = |code: u32, k, jf| libc::sock_filter {
            code: code as u16,
            jt: 0,
            jf,
            k,
        };
        let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0);
        let unless = |value, skip| step(libc::BPF_JMP | libc::BPF_JEQ, value, skip);
        let mut steps = [
            load(CALL),
            unless(libc::SYS_madvise as u32, 3),
            load(THIRD_ARGUMENT),
            unless(MADV_GUARD_INSTALL as u32, 1),
            step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
            step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
        ];
        let program = libc::sock_fprog {
            len: steps.len() as u16,
            filter: steps.as_mut_ptr(),
        };
        // SAFETY: the program points at its steps.
        unsafe {
            assert_eq!(
                libc::prctl(
                    libc::PR_SET_NO_NEW_PRIVS,
                    1_usize,
                    0_usize,
                    0_usize,
                    0_usize
                ),
                0
            );
            let mode = libc::SECCOMP_MODE_FILTER as usize;
            assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, mode, &program), 0);
        }
    }

    fn limit(resource: libc::c_int, value: usize) {
        // SAFETY: the calls read and write only `limit`.
        unsafe {
            let mut limit = std::mem::zeroed();
            assert_eq!(libc::getrlimit(resource as _, &mut limit), 0);
            limit.rlim_cur = value as _;
            assert_eq!(libc::setrlimit(resource as _, &limit), 0);
        }
    }

    /// The heap of the main thread grows by new mappings, as this one does.
    fn assert_a_mapping_fits(bytes: usize) {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new mapping disturbs nothing, and this one is never used.
        unsafe {
            let start = libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(start, libc::MAP_FAILED, "the stacks left no room");
            libc::munmap(start, bytes);
        }
    }

    /// Makes fibers until one is refused.
    fn exhaust(most: usize) -> (Vec<Fiber>, io::Error) {
        let mut fibers = Vec::with_capacity(most);
        while fibers.len() < most {
            match Builder::new().fiber(|| ()) {
                Ok(fiber) => fibers.push(fiber),
                Err(error) => return (fibers, error),
            }
        }
        panic!("{most} fibers were allowed");
    }

    /// The kernel's limit, unless it has been raised too far for a test to reach.
    fn max_map_count() -> Option<usize> {
        let text = std::fs::read_to_string("/proc/sys/vm/max_map_count").unwrap();
        Some(text.trim().parse().unwrap()).filter(|&count| count <= 300_000)
    }

    #[test]
    fn stacks_are_guarded_when_the_advice_is_accepted_and_ignored() {
        natively_isolated(|| {
            answer_guard_advice_with(0);
            assert_stacks_are_guarded();
        });
    }

    #[test]
    fn stacks_are_guarded_when_the_advice_is_unknown() {
        natively_isolated(|| {
            answer_guard_advice_with(libc::EINVAL);
            assert_stacks_are_guarded();
        });
    }

    #[test]
    fn stacks_are_guarded_when_no_descriptor_is_free_for_the_probe() {
        natively_isolated(|| {
            answer_guard_advice_with(0);
            limit(libc::RLIMIT_NOFILE as _, 0);
            Builder::new()
                .stack_size(SIZE)
                .fiber(|| ())
                .unwrap()
                .resume();
            limit(libc::RLIMIT_NOFILE as _, 64);
            assert_stacks_are_guarded();
        });
    }

    #[test]
    fn running_out_of_mappings_names_the_limit_and_leaves_the_process_some() {
        let Some(mappings) = max_map_count() else {
            return;
        };
        natively_isolated(|| {
            answer_guard_advice_with(libc::EINVAL);
            let (fibers, error) = exhaust(mappings);
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
            assert!(error.to_string().contains("vm.max_map_count"), "{error}");
            assert!(fibers.len() > mappings * 2 / 5, "only {}", fibers.len());
            std::thread::spawn(|| vec![1_u8; 8 * MIB]).join().unwrap();
            let count = fibers.len();
            drop(fibers);
            assert_eq!(exhaust(mappings).0.len(), count);
        });
    }

    #[test]
    fn mappings_used_up_by_others_are_named_too() {
        let Some(mappings) = max_map_count() else {
            return;
        };
        natively_isolated(|| {
            answer_guard_advice_with(libc::EINVAL);
            for index in 0..mappings / 2 {
                // Neighbours differ, or the kernel would merge them.
                let protection = [libc::PROT_NONE, libc::PROT_READ][index % 2];
                let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
                // SAFETY: a new mapping disturbs nothing.
                unsafe { libc::mmap(std::ptr::null_mut(), 1, protection, flags, -1, 0) };
            }
            let (_fibers, error) = exhaust(mappings / 3);
            assert!(error.to_string().contains("vm.max_map_count"), "{error}");
        });
    }

    #[test]
    fn running_out_of_address_space_names_the_limit_and_pooled_stacks_make_room() {
        natively_isolated(|| {
            limit(libc::RLIMIT_AS as _, status_bytes("VmSize") + 200 * MIB);
            let (fibers, error) = exhaust(200);
            assert_eq!(error.kind(), ErrorKind::OutOfMemory);
            assert!(error.to_string().contains("RLIMIT_AS"), "{error}");
            assert!(fibers.len() > 80, "only {}", fibers.len());
            assert_a_mapping_fits(16 * MIB);
            drop(fibers);
            Builder::new()
                .stack_size(128 * MIB)
                .fiber(|| ())
                .unwrap()
                .resume();
        });
    }
}
