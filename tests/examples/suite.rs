//! The example programs, each run in a process of its own.
//!
//! Their sources are compiled into this binary, so a test can never meet a stale build of one.

#![allow(clippy::duplicate_mod, reason = "two examples share `table`")]

mod archive;
mod axum_pool;
mod echo;
mod game_loop;
#[cfg(feature = "hyper")]
mod http;
mod ingest;
mod on_tokio;
mod program;
mod tour;
mod visitor;

/// The `http` example needs a feature that the workspace leaves off.
#[cfg(not(feature = "hyper"))]
#[test]
fn the_http_example_passes_with_its_feature() {
    let output = std::process::Command::new(env!("CARGO"))
        .args(["test", "--features=hyper", "--test=examples", "http::"])
        .current_dir("../..")
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let has_run = stdout.contains("test http::");
    assert!(output.status.success() && has_run, "{stdout}\n{stderr}");
}
