//! Programs that must not compile, a folder for each area.
//!
//! A line that must be refused ends in `//~` and the error's code, or its message if it has none.
//! The rest of the compiler's output is not compared, since it changes from release to release.

// The messages name types that differ between platforms, and a checker's build gains nothing here.
#![cfg(all(
    target_arch = "x86_64",
    target_os = "linux",
    target_env = "gnu",
    not(any(twoply_asan, twoply_loom, twoply_tsan, twoply_valgrind)),
    not(twoply_switch = "ucontext"),
))]

#[path = "../common/mod.rs"]
mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Line numbers, and what is wrong there.
type Errors<'a> = BTreeSet<(usize, &'a str)>;

fn expected(source: &str) -> Errors<'_> {
    let lines = (1..).zip(source.lines());
    lines
        .flat_map(|(number, line)| {
            line.split("//~")
                .skip(1)
                .map(move |error| (number, error.trim()))
        })
        .collect()
}

fn reported(output: &str) -> Errors<'_> {
    let with_next = output.lines().zip(output.lines().skip(1));
    with_next
        .filter_map(|(line, place)| {
            let (code, message) = line.strip_prefix("error")?.split_once(": ")?;
            let number = place.rsplit(':').nth(1)?.parse().ok()?;
            let code = code.trim_matches(['[', ']']);
            Some((number, if code.is_empty() { message } else { code }))
        })
        .collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

#[test]
fn misuse_does_not_compile() {
    // In a child, which keeps the expected errors off the terminal.
    common::isolated(check_every_case);
}

fn check_every_case() {
    // trybuild writes each program's errors beside it, so it is given copies. They lie outside
    // the package, inside which it can drop line numbers.
    let scratch = tempfile::tempdir().unwrap();
    let areas = entries("tests/compile_fail".as_ref()).filter(|path| path.is_dir());
    let cases = Vec::from_iter(areas.flat_map(|area| entries(&area)).map(|case| {
        let copy = scratch
            .path()
            .join(case.to_str().unwrap().replace('/', "-"));
        fs::copy(&case, &copy).unwrap();
        (case, copy)
    }));
    assert!(!cases.is_empty());

    // SAFETY: this is the program's only test, so no other thread is reading the environment.
    unsafe { std::env::set_var("TRYBUILD", "overwrite") };
    trybuild::TestCases::new().compile_fail(scratch.path().join("*.rs"));

    for (case, copy) in cases {
        let source = fs::read_to_string(&copy).unwrap();
        let output = fs::read_to_string(copy.with_extension("stderr")).unwrap();
        assert_eq!(reported(&output), expected(&source), "{case:?}\n{output}");
    }
}
