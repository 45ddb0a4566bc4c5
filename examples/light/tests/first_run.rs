//! The README's first command stays quick by building little.

use std::collections::BTreeSet;
use std::process::Command;

const MOST_CRATES: usize = 18;

/// The lines of `cargo tree` at the repository's root: a crate each, with its features.
fn tree(options: &[&str]) -> BTreeSet<String> {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--no-dedupe", "--prefix=none", "--format={p} {f}"])
        .args(options)
        .current_dir("../..")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    lines.map(String::from).collect()
}

#[test]
fn the_tour_needs_few_crates() {
    let crates = tree(&["--package", "tour"]);
    assert!(crates.len() <= MOST_CRATES, "{crates:#?}");
}

/// Cargo merges the features that the workspace's packages ask for, whichever of them it builds.
#[test]
fn no_package_turns_on_an_optional_feature_of_twoply() {
    let alone = tree(&["--depth=0", "--package=twoply"])
        .pop_first()
        .unwrap();
    let together = tree(&["--depth=0"]);
    assert!(together.contains(&alone), "{alone} is not in {together:#?}");
}
