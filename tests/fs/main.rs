//! Files.

#[path = "../common/mod.rs"]
mod common;

mod abandoned;
mod cancellation;
mod clean_up;
mod clones;
mod failures;
mod file;
mod folders;
mod model;
mod options;
mod order;
#[cfg(target_os = "linux")]
mod page_cache;
#[cfg(unix)]
mod special_files;
#[cfg(unix)]
mod streams;
mod support;
mod whole_files;
