//! Sets `cfg(twoply_ring)` where io_uring can be used.

use std::env;

/// Those that the `io-uring` crate has bindings for. `Cargo.toml` has the same list.
const RING_ARCHITECTURES: [&str; 5] = ["aarch64", "loongarch64", "powerpc64", "riscv64", "x86_64"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux" && RING_ARCHITECTURES.contains(&&*target("ARCH")) {
        println!("cargo::rustc-cfg=twoply_ring");
    }
}
