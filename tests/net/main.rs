//! Sockets and descriptors.

#[path = "../common/mod.rs"]
mod common;
mod support;

mod cancel;
mod crowds;
#[cfg(unix)]
mod descriptors;
#[cfg(unix)]
mod embedding;
mod errors;
mod owned;
mod tcp;
mod udp;
#[cfg(unix)]
mod unix;
mod waiting;
