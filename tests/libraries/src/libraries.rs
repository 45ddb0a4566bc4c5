//! Unmodified synchronous crates on fibers. docs/libraries.md has the results, and `manual` keeps
//! that page true: each row of its table is a test here, named for the crate and the verdict.

mod gate;
mod heap;
mod manual;
mod trial;

mod archives;
mod bridges;
mod compression;
mod formats;
mod http;
mod limit;
mod lua;
mod parsers;
mod sqlite;
mod threads;
mod tls;

/// The manual prints each of these files.
mod recipes {
    pub mod curl;
    pub mod lua;
    pub mod openssl;
    pub mod pest;
    pub mod shared_lua;
    pub mod sqlite;
    pub mod ureq;
    pub mod walkdir;
    pub mod zip;
}
