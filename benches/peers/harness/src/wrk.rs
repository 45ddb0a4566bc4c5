//! Loads a server on loopback with wrk.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use crate::{Sample, process};

/// Loads the server at `address` for a second, over 64 connections, with the request that the Lua
/// `script` sets up. The figure is the CPU time of this process's other threads for each request
/// that `served` counts.
pub fn load(address: SocketAddr, script: Option<&Path>, served: impl Fn() -> u64) -> Sample {
    let mut wrk = Command::new("wrk");
    wrk.args(["-t1", "-c64", "-d1s", &format!("http://{address}/")]);
    if let Some(script) = script {
        wrk.arg("--script").arg(script);
    }
    let before = process::cpu_time_of_other_threads();
    let output = match wrk.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Sample::Unable("needs wrk, which is not installed".into());
        }
        output => output.expect("cannot run wrk"),
    };
    let spent = process::cpu_time_of_other_threads() - before;

    let report = String::from_utf8_lossy(&output.stdout);
    let faults = report.contains("Socket errors") || report.contains("Non-2xx");
    assert!(
        output.status.success() && !faults && served() > 0,
        "wrk says:\n{report}"
    );
    Sample::each(spent, served())
}
