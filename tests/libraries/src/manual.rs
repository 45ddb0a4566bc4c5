//! docs/libraries.md says what this package tests, and no more.

use std::collections::BTreeSet;
use std::process::Command;
use std::{env, fs};

const PAGE: &str = include_str!("../../../docs/libraries.md");
const VERDICTS: [&str; 3] = ["works as it is", "works with a recipe", "needs a thread"];

/// The crate, version and verdict of each row.
fn rows() -> impl Iterator<Item = [&'static str; 3]> {
    PAGE.lines().filter(|it| it.starts_with("| `")).map(|row| {
        let cells = Vec::from_iter(row.split('|').map(|it| it.trim_matches([' ', '`', '['])));
        [cells[1], cells[2], cells[3].split(']').next().unwrap()]
    })
}

fn snake_case(words: &str) -> String {
    words.replace([' ', '-'], "_")
}

fn tests(options: &[&str]) -> BTreeSet<String> {
    let mut command = Command::new(env::current_exe().unwrap());
    let list = command.arg("--list").args(options).output().unwrap().stdout;
    let list = String::from_utf8(list).unwrap();
    let name = |line: &str| Some(line.strip_suffix(": test")?.rsplit(':').next()?.to_owned());
    list.lines().filter_map(name).collect()
}

#[test]
fn each_row_is_a_test_and_each_verdict_a_row() {
    let mut tested = &tests(&[]) - &tests(&["--ignored"]);
    tested.retain(|name| VERDICTS.iter().any(|it| name.ends_with(&snake_case(it))));
    let listed = rows().map(|[name, _, verdict]| snake_case(&format!("{name} {verdict}")));
    assert_eq!(BTreeSet::from_iter(listed), tested);
    assert!(tested.len() >= 20);
}

#[test]
fn the_rows_are_the_crates_of_the_manifest() {
    let (_, crates) = include_str!("../Cargo.toml")
        .split_once("[dev-dependencies]\n")
        .unwrap();
    let lines = crates.lines().take_while(|line| !line.is_empty());
    let crates = lines.filter_map(|line| Some(line.split_once(" = ")?.0));
    let listed = BTreeSet::from_iter(rows().map(|[name, ..]| name));
    assert_eq!(listed, BTreeSet::from_iter(crates));
}

#[test]
fn each_row_has_the_version_that_is_locked() {
    for [name, version, _] in rows() {
        let entry = format!("name = \"{name}\"\nversion = \"{version}.");
        assert!(include_str!("../Cargo.lock").contains(&entry), "{entry}");
    }
}

#[test]
fn the_code_of_the_page_is_the_recipes() {
    let blocks = PAGE.split("```").skip(1).step_by(2);
    let printed = BTreeSet::from_iter(
        blocks
            .filter(|it| !it.starts_with("sh\n"))
            .map(String::from),
    );
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/recipes")).unwrap();
    let code = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let recipes = BTreeSet::from_iter(code.map(|code| format!("rust,ignore\n{code}")));
    let different = Vec::from_iter(printed.symmetric_difference(&recipes));
    assert!(different.is_empty(), "in one place only: {different:#?}");
}
