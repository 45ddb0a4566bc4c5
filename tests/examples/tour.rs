#[allow(dead_code)]
#[path = "../../examples/tour.rs"]
pub mod example;

use std::path::Path;

use tempfile::TempDir;

use crate::program::{Outcome, command, finish, run};

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }
    folder
}

fn tour(folder: &Path) -> Outcome {
    finish(&mut command("tour", &[folder]))
}

/// Asserts the totals and the ranking, each with single spaces.
#[track_caller]
fn assert_counts(outcome: &Outcome, expected: &[&str]) {
    assert!(outcome.succeeded, "{outcome:?}");
    let (counts, timings) = outcome.stdout.split_once("Both backends agree").unwrap();
    let lines = counts.lines().filter(|line| !line.is_empty());
    let lines = lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    assert_eq!(lines.collect::<Vec<_>>(), expected);
    assert!(timings.contains("stackless") && timings.contains("stackful"));
}

#[test]
fn it_counts_the_current_folder_without_build_output_or_hidden_folders() {
    let folder = folder(&[
        ("a.txt", "\u{feff}The cat; THE Été.\r\n".as_bytes()),
        ("deep/er/b", "the été".as_bytes()),
        ("deep/target", b"cat"),
        (".profile", b"42"),
        ("empty", b""),
        ("target/c", b"built"),
        ("deep/.git/d", b"hidden"),
    ]);
    let outcome = finish(command("tour", &[""; 0]).current_dir(&folder));
    let expected = [
        "files: 5, words: 8, distinct: 4",
        "3 the",
        "2 cat",
        "2 été",
        "1 42",
    ];
    assert_counts(&outcome, &expected);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn marks_and_joiners_do_not_split_their_word() {
    for word in [
        "nai\u{308}ve",
        "नमस्ते",
        "தமிழ்",
        "ไม่ใช่",
        "か\u{3099}き",
        "می\u{200c}خواهم",
        "ꯀ\u{abec}ꯁ",
        "co\u{ad}operate",
    ] {
        let folder = folder(&[("text", format!("{word}, {word}").as_bytes())]);
        assert_counts(
            &tour(folder.path()),
            &["files: 1, words: 2, distinct: 1", &format!("2 {word}")],
        );
    }
}

#[test]
fn marks_and_unseen_characters_outside_a_word_are_not_counted() {
    let text = "❤\u{fe0f} \u{301} ❤\u{fe0f}go\u{200d} go\u{a0}go\u{200b}go—go";
    assert_counts(
        &tour(folder(&[("text", text.as_bytes())]).path()),
        &["files: 1, words: 5, distinct: 1", "5 go"],
    );
}

#[test]
fn only_the_ten_commonest_words_are_shown() {
    let folder = folder(&[("letters", b"l k j i h g f e d c b a l")]);
    let ranking = [
        "2 l", "1 a", "1 b", "1 c", "1 d", "1 e", "1 f", "1 g", "1 h", "1 i",
    ];
    let expected = [&["files: 1, words: 13, distinct: 12"], &ranking[..]].concat();
    assert_counts(&tour(folder.path()), &expected);
}

#[test]
fn an_empty_folder_has_no_words() {
    assert_counts(
        &tour(folder(&[]).path()),
        &["files: 0, words: 0, distinct: 0"],
    );
}

#[test]
fn no_word_or_character_is_split_in_a_large_file() {
    let text = "naïveté ".repeat(30_000) + &"é".repeat(100_000);
    let outcome = tour(folder(&[("large", text.as_bytes())]).path());
    let longest = format!("1 {}", "é".repeat(60));
    assert_counts(
        &outcome,
        &[
            "files: 1, words: 30001, distinct: 2",
            "30000 naïveté",
            &longest,
        ],
    );
    assert_eq!(outcome.stderr, "");
}

#[test]
fn files_that_are_not_utf8_text_are_pointed_out() {
    let folder = folder(&[("image", b"PNG\0data"), ("latin1", b"one\xe9one")]);
    let outcome = tour(folder.path());
    assert_counts(&outcome, &["files: 1, words: 2, distinct: 1", "2 one"]);
    let warnings: Vec<_> = outcome.stderr.lines().collect();
    assert!(warnings[0].starts_with("binary") && warnings[0].ends_with("image"));
    assert!(warnings[1].starts_with("not UTF-8") && warnings[1].ends_with("latin1"));
}

#[test]
fn anything_but_one_folder_is_a_clear_error() {
    let folder = folder(&[("file", b"")]);
    for name in ["missing", "file"] {
        let outcome = tour(&folder.path().join(name));
        assert!(!outcome.succeeded && outcome.stdout.is_empty());
        assert!(outcome.stderr.contains("cannot read the folder") && outcome.stderr.contains(name));
    }
    let outcome = run("tour", &[".", "."]);
    assert!(!outcome.succeeded && outcome.stderr.contains("usage"));
}

#[cfg(unix)]
pub use unix::run_with_few_descriptors;

#[cfg(unix)]
mod unix {
    use std::ffi::OsString;
    use std::os::unix::fs::symlink;
    use std::process::{Command, ExitCode, Stdio};

    use super::*;

    pub fn run_with_few_descriptors(arguments: &[OsString]) -> ExitCode {
        // SAFETY: all zeros is a valid `rlimit`, and the pointers are to it.
        unsafe {
            let mut limit = std::mem::zeroed();
            assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
            limit.rlim_cur = 48;
            assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
        }
        example::run(arguments)
    }

    #[test]
    fn there_may_be_more_files_and_levels_than_descriptors() {
        let names: Vec<_> = (0..300)
            .map(|index| format!("{}{index}", "d/".repeat(index / 3)))
            .collect();
        let files: Vec<_> = names.iter().map(|name| (&**name, &b"word"[..])).collect();
        let folder = folder(&files);
        let outcome = finish(&mut command("tour with few descriptors", &[folder.path()]));
        assert_counts(
            &outcome,
            &["files: 300, words: 300, distinct: 1", "300 word"],
        );
    }

    #[test]
    fn what_cannot_be_read_is_named_and_skipped() {
        let folder = folder(&[("sub/file", b"word")]);
        let at = |name: &str| folder.path().join(name);
        symlink("..", at("sub/up")).unwrap();
        symlink("sub/file", at("alias")).unwrap();
        symlink("nowhere", at("dangling")).unwrap();
        symlink("circular", at("circular")).unwrap();
        symlink("/dev/zero", at("endless")).unwrap();
        assert!(
            Command::new("mkfifo")
                .arg(at("pipe"))
                .status()
                .unwrap()
                .success()
        );

        let outcome = tour(folder.path());
        assert_counts(&outcome, &["files: 2, words: 2, distinct: 1", "2 word"]);
        assert_eq!(outcome.stderr.lines().count(), 4);
        for name in ["circular", "dangling", "endless", "pipe"] {
            assert!(
                outcome
                    .stderr
                    .contains(&format!("skipped {}: ", at(name).display()))
            );
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_file_whose_read_fails_is_named_and_skipped() {
        // Unlike a file without permissions, this one fails for root too.
        let folder = folder(&[("fine", b"word")]);
        symlink("/proc/self/mem", folder.path().join("broken")).unwrap();
        let outcome = tour(folder.path());
        assert_counts(&outcome, &["files: 1, words: 1, distinct: 1", "1 word"]);
        assert!(outcome.stderr.starts_with("skipped ") && outcome.stderr.contains("broken: "));
    }

    #[test]
    fn a_closed_stdout_ends_it_quietly() {
        let text = "word ".repeat(100_000);
        let folder = folder(&[("text", text.as_bytes())]);
        let (child, stdout) =
            crate::program::start(command("tour", &[folder.path()]).stderr(Stdio::piped()));
        drop(stdout);
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}
