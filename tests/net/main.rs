//! Sockets and descriptors.

#[path = "../common/mod.rs"]
mod common;
mod support;

mod cancel;
mod conversions;
mod crowds;
#[cfg(unix)]
mod descriptors;
#[cfg(unix)]
mod embedding;
mod errors;
#[cfg(unix)]
mod exact_reads;
// The thread sanitizer lets no thread start after a fork.
#[cfg(all(unix, not(twoply_tsan)))]
mod fork;
#[cfg(unix)]
mod model;
mod owned;
#[cfg(unix)]
mod pipes;
mod readiness;
mod tcp;
mod udp;
#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_setup;
mod waiting;
