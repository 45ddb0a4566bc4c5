//! Programs that must not compile, a folder for each area.
//!
//! The compiler's wording is recorded beside each. After a change to it, or to the compiler, run
//! this with `TRYBUILD=overwrite` and read the difference.

// The messages name types that differ between platforms, and a checker's build gains nothing here.
#![cfg(all(
    target_arch = "x86_64",
    target_os = "linux",
    target_env = "gnu",
    not(any(twoply_asan, twoply_loom, twoply_tsan, twoply_valgrind)),
    not(twoply_switch = "ucontext"),
))]

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*/*.rs");
}
