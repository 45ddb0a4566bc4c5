//! A switch keeps everything that a call must keep, and nothing that belongs to the thread.

use std::hint::black_box;

use twoply::stackful::{self, Fiber};

/// Defines `with_canaries`, which runs an action with a canary in each of the given callee-saved
/// registers, and checks that they are all still there.
#[allow(unused_macros)]
macro_rules! canaries {
    ($call:literal, $argument:tt, $($name:ident: $type:ident in $register:tt),*) => {
        fn with_canaries(seed: u32, mut action: &mut dyn FnMut()) {
            extern "C" fn call(action: &mut &mut dyn FnMut()) {
                action();
            }
            let mut canaries = seed * 100..;
            $(let mut $name = $type::from(canaries.next().unwrap());)*
            // SAFETY: this is an ordinary call under the C convention.
            unsafe {
                std::arch::asm!(
                    $call,
                    sym call,
                    in($argument) &raw mut action,
                    $(inout($register) $name,)*
                    clobber_abi("C"),
                );
            }
            let mut canaries = seed * 100..;
            $(assert_eq!($name, $type::from(canaries.next().unwrap()), $register);)*
        }
    };
}

#[cfg(all(target_arch = "x86_64", unix))]
canaries!("call {}", "rdi", a: u64 in "r12", b: u64 in "r13", c: u64 in "r14", d: u64 in "r15");

#[cfg(all(target_arch = "x86_64", windows))]
canaries!(
    "sub rsp, 32\ncall {}\nadd rsp, 32", "rcx",
    a: u64 in "r12", b: u64 in "r13", c: u64 in "r14", d: u64 in "r15", e: u64 in "rsi",
    f: u64 in "rdi", g: f64 in "xmm6", h: f64 in "xmm7", i: f64 in "xmm8", j: f64 in "xmm9",
    k: f64 in "xmm10", l: f64 in "xmm11", m: f64 in "xmm12", n: f64 in "xmm13", o: f64 in "xmm14",
    p: f64 in "xmm15"
);

#[cfg(target_arch = "aarch64")]
canaries!(
    "bl {}", "x0",
    a: u64 in "x20", b: u64 in "x21", c: u64 in "x22", d: u64 in "x23", e: u64 in "x24",
    f: u64 in "x25", g: u64 in "x26", h: u64 in "x27", i: u64 in "x28", j: f64 in "d8",
    k: f64 in "d9", l: f64 in "d10", m: f64 in "d11", n: f64 in "d12", o: f64 in "d13",
    p: f64 in "d14", q: f64 in "d15"
);

#[cfg(target_arch = "riscv64")]
canaries!(
    "call {}", "a0",
    a: u64 in "s2", b: u64 in "s3", c: u64 in "s4", d: u64 in "s7", e: u64 in "s11",
    f: f64 in "fs0", g: f64 in "fs1", h: f64 in "fs2", i: f64 in "fs7", j: f64 in "fs11"
);

#[test]
#[cfg(any(
    target_arch = "x86_64",
    target_arch = "aarch64",
    target_arch = "riscv64"
))]
fn callee_saved_registers_survive_on_both_sides() {
    let mut fiber = Fiber::new(|| {
        for seed in 1..4 {
            with_canaries(seed, &mut stackful::suspend);
        }
    });
    for seed in 5..9 {
        with_canaries(seed, &mut || _ = fiber.resume());
    }
    assert_eq!(fiber.status(), twoply::Status::Finished);
}

/// With optimisation, this keeps more values live across a switch than there are registers.
#[test]
fn live_values_survive_on_both_sides() {
    fn churn(seed: u64, mut pause: impl FnMut()) -> ([u64; 14], [f64; 14]) {
        let mut integers = black_box([seed; 14]);
        let mut floats = black_box([seed as f64; 14]);
        for _ in 0..10 {
            for index in 0..14 {
                integers[index] = integers[(index + 13) % 14].wrapping_mul(31) ^ index as u64;
                floats[index] = floats[(index + 13) % 14] * 0.5 + index as f64;
            }
            pause();
        }
        (integers, floats)
    }
    let mut fiber = Fiber::start(|| assert_eq!(churn(1, stackful::suspend), churn(1, || ())));
    assert_eq!(churn(2, || _ = fiber.resume()), churn(2, || ()));
    assert_eq!(fiber.status(), twoply::Status::Finished);
}

#[test]
fn every_stack_is_aligned_for_the_largest_values() {
    fn check() {
        let value = 0_u128;
        assert_eq!(black_box(&raw const value).addr() % align_of::<u128>(), 0);
    }
    let odd = [1_u8; 3];
    let fibers = (0..40).map(|_| Fiber::new(move || (black_box(odd), check()).1));
    for mut fiber in fibers.collect::<Vec<_>>() {
        fiber.resume();
    }
}

#[test]
#[cfg(unix)]
fn the_signal_mask_belongs_to_the_thread() {
    /// Blocks or unblocks `SIGUSR1`, and returns whether it was blocked.
    fn swap_blocked(block: bool) -> bool {
        let how = if block {
            libc::SIG_BLOCK
        } else {
            libc::SIG_UNBLOCK
        };
        // SAFETY: the calls touch only these two sets and this thread's mask.
        unsafe {
            let (mut new, mut old) = std::mem::zeroed();
            libc::sigemptyset(&mut new);
            libc::sigaddset(&mut new, libc::SIGUSR1);
            libc::pthread_sigmask(how, &new, &mut old);
            libc::sigismember(&old, libc::SIGUSR1) == 1
        }
    }
    let mut fiber = Fiber::start(|| {
        swap_blocked(true);
        stackful::suspend();
        assert!(!swap_blocked(true));
    });
    assert!(swap_blocked(false));
    fiber.resume();
    assert!(swap_blocked(false));
}
