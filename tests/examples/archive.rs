#[allow(dead_code)]
#[path = "../../examples/archive.rs"]
pub mod example;

use std::ffi::OsString;
use std::process::ExitCode;

use crate::program::{assert_documented, run};

/// Runs the example, and reports by how many KiB that raised the peak of resident memory.
pub fn run_and_show_growth(arguments: &[OsString]) -> ExitCode {
    let peak = || -> u64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let mut words = status.split_whitespace();
        words.find(|word| *word == "VmHWM:").unwrap();
        words.next().unwrap().parse().unwrap()
    };
    let before = peak();
    let code = example::run(arguments);
    eprint!("{}", peak().saturating_sub(before));
    code
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "reads /proc")]
fn gigabytes_pass_through_in_a_few_megabytes() {
    let outcome = run("archive in little memory", &["3072"]);
    assert!(outcome.succeeded, "{outcome:?}");
    assert_documented(include_str!("../../examples/archive.rs"), &outcome.stdout);
    // Most of the growth is code. One member alone would take 64 MiB.
    let growth: u64 = outcome.stderr.parse().unwrap();
    assert!(growth < 8 * 1024, "{growth} KiB");
}

#[test]
fn the_last_member_holds_what_is_left() {
    let summary = "read 2 members and 68157440 bytes, up to disk/0001.img\n";
    assert_eq!(run("archive", &["65"]).stdout, summary);
}

#[test]
fn a_bad_size_is_refused() {
    for size in ["0", "big", "18446744073709551615"] {
        let outcome = run("archive", &[size]);
        assert!(!outcome.succeeded && outcome.stderr.starts_with("usage"));
    }
}
