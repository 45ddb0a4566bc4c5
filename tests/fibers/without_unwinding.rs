//! Cancellation under `panic = "abort"`, which takes a program of its own.

// A checker or another switch would not reach that program.
#![cfg(not(any(twoply_asan, twoply_tsan, twoply_valgrind, twoply_switch = "ucontext")))]

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

/// Builds `abort/program.rs` against the crate, with no unwinding.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join("without-unwinding");
    let source = root.join("tests/fibers/abort/program.rs");
    let manifest = format!(
        "package = {{ name = 'program', edition = '2024' }}\n\
         bin = [{{ name = 'program', path = {source:?} }}]\n\
         dependencies.twoply.path = {root:?}\n\
         profile.dev = {{ panic = 'abort', debug = false, incremental = false }}\n\
         [workspace]\n"
    );
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), package.join("Cargo.lock")).unwrap();
    let build = Command::new(env!("CARGO"))
        .args(["build", "--offline", "--target-dir", "target"])
        .current_dir(&package)
        .output()
        .unwrap();
    assert!(
        build.status.success(),
        "{}",
        String::from_utf8_lossy(&build.stderr)
    );
    package.join("target/debug/program")
});

fn run(case: &str) -> Output {
    Command::new(&*PROGRAM).arg(case).output().unwrap()
}

#[track_caller]
fn assert_prints(case: &str, expected: &str) {
    let output = run(case);
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[track_caller]
fn assert_aborts(case: &str, expected: &str) {
    let output = run(case);
    assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{output:?}");
    assert!(
        String::from_utf8_lossy(&output.stderr).contains(expected),
        "{output:?}"
    );
}

#[test]
fn the_error_path_runs_destructors_through_a_generator_and_c_frames() {
    assert_prints(
        "error-path",
        "dropped inner\ndropped outer\n0 stacks in use, 0 leaked\n",
    );
}

#[test]
fn a_plain_suspension_leaks_its_fiber() {
    assert_prints("plain", "2 stacks in use, 2 leaked\n");
}

#[test]
fn a_body_that_ignores_the_error_is_leaked() {
    assert_prints("ignoring", "2 stacks in use, 2 leaked\n");
}

#[test]
fn a_plain_suspension_in_a_scoped_fiber_aborts() {
    assert_aborts("scoped", "a scoped fiber could not be ended");
}

#[test]
fn exit_says_that_it_needs_unwinding() {
    assert_aborts("exit", "`exit` needs unwinding");
}
