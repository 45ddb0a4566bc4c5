//! twoply with tokio. The tests need the `tokio` feature, and without it one test turns it on.

#[path = "../common/mod.rs"]
mod common;
#[path = "../pool/support.rs"]
#[allow(dead_code)]
mod threads;

#[cfg(feature = "tokio")]
mod tokio {
    mod endings;
    mod fairness;
    mod fiber;
    mod one_thread;
    mod pool;
    mod stream_from;
    mod support;
}

#[cfg(not(feature = "tokio"))]
#[test]
fn the_suite_passes_with_its_feature() {
    let output = std::process::Command::new(env!("CARGO"))
        .args(["test", "-p", "twoply", "--features", "tokio"])
        .args(["--test", "compat"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stdout}\n{stderr}");
}
