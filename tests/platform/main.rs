//! Stacks, guards, switches and tools: everything about fibers that differs between platforms.

#[path = "../common/mod.rs"]
mod common;

mod backtraces;
mod c_state;
#[cfg(any(twoply_asan, twoply_tsan, twoply_valgrind))]
mod checkers;
#[cfg(all(unix, not(target_feature = "crt-static")))]
mod exceptions;
#[cfg(target_os = "linux")]
mod guards;
#[cfg(all(
    target_os = "linux",
    not(any(twoply_asan, twoply_tsan, twoply_valgrind))
))]
mod memory;
mod overflow;
mod registers;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    target_arch = "x86_64",
    not(any(twoply_asan, twoply_tsan, twoply_valgrind))
))]
mod single_step;
mod sizes;
mod support;
mod sweeps;
#[cfg(windows)]
mod windows;
