//! Files.

#[path = "../common/mod.rs"]
mod common;

mod cancellation;
mod failures;
mod file;
mod folders;
#[cfg(target_os = "linux")]
mod page_cache;
#[cfg(unix)]
mod special_files;
mod support;
mod whole_files;
