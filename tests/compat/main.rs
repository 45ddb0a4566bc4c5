//! twoply with tokio and hyper. The tests need those features, and without them one test turns them on.

#[path = "../common/mod.rs"]
mod common;
#[path = "../net/support.rs"]
mod sockets;
#[path = "../pool/support.rs"]
#[allow(dead_code)]
mod threads;

#[cfg(feature = "hyper")]
mod hyper;
#[cfg(feature = "tokio")]
mod tokio {
    mod endings;
    mod fairness;
    mod fiber;
    mod io;
    mod one_thread;
    mod paused;
    mod pool;
    #[cfg(feature = "tracing")]
    mod spans;
    mod stream_from;
    mod support;
}

#[cfg(not(any(feature = "hyper", feature = "tokio")))]
#[test]
fn the_suite_passes_with_its_features() {
    let output = std::process::Command::new(env!("CARGO"))
        .args(["test", "-p", "twoply", "--features", "hyper,tokio"])
        .args(["--test", "compat"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{stdout}\n{stderr}");
}
