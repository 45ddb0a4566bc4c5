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
mod limits;
mod locks;
mod model;
mod options;
mod order;
#[cfg(target_os = "linux")]
mod page_cache;
mod queued;
#[cfg(unix)]
mod special_files;
#[cfg(unix)]
mod streams;
mod support;
mod whole_files;
