//! Sets `cfg(twoply_ring)` where io_uring can be used, and readies the manual for rustdoc.

use std::env;
#[cfg(feature = "std")]
use std::{fs, io, path::PathBuf};

/// Those that the `io-uring` crate has bindings for. `Cargo.toml` has the same list.
const RING_ARCHITECTURES: [&str; 5] = ["aarch64", "loongarch64", "powerpc64", "riscv64", "x86_64"];

fn main() {
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_wanted = env::var_os("CARGO_FEATURE_IO_URING").is_some();
    if is_wanted && target("OS") == "linux" && RING_ARCHITECTURES.contains(&&*target("ARCH")) {
        println!("cargo::rustc-cfg=twoply_ring");
    }
    println!("cargo::rerun-if-changed=build.rs");
    // Only the whole crate has the manual, and a lean build need not compile this either.
    #[cfg(feature = "std")]
    write_manual().expect("cannot read the manual");
}

#[cfg(feature = "std")]
fn write_manual() -> io::Result<()> {
    println!("cargo::rerun-if-changed=README.md\ncargo::rerun-if-changed=docs");
    let mut modules = format!("#[doc = {:?}]\npub mod readme {{}}\n", page("README.md")?);
    for entry in fs::read_dir("docs")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if let Some(stem) = name.strip_suffix(".md") {
            let (text, module) = (page(&format!("docs/{name}"))?, stem.replace('-', "_"));
            modules += &format!("#[doc = {text:?}]\npub mod {module} {{}}\n");
        }
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("manual.rs"), modules)
}

/// A page of the manual, with its links to other pages pointing at their modules. A link to any
/// other file of the repository is left as its text.
#[cfg(feature = "std")]
fn page(path: &str) -> io::Result<String> {
    let (text, mut page) = (fs::read_to_string(path)?, String::new());
    let mut rest = &*text;
    while let Some((before, after)) = rest.split_once("](")
        && let Some((prose, label)) = before.rsplit_once('[')
        && let Some((target, after)) = after.split_once(')')
    {
        let is_code = (page.matches("```").count() + prose.matches("```").count()) % 2 == 1;
        page += &match target.trim_start_matches("docs/").split_once(".md") {
            _ if is_code || target.starts_with('#') || target.contains("://") => {
                format!("{before}]({target})")
            }
            Some((stem, anchor)) if !stem.contains(|it: char| it.is_uppercase()) => {
                let module = stem.replace('-', "_");
                format!("{prose}[{label}](crate::manual::{module}{anchor})")
            }
            _ if prose.ends_with('!') => prose.trim_end_matches('!').to_owned(),
            _ => format!("{prose}{label}"),
        };
        rest = after;
    }
    Ok(page + rest)
}
