//! The manual: a page for each topic. Start with the [`readme`], which lists them.
//!
//! These are the files of the package's `docs` folder, and their code is tested.

include!(concat!(env!("OUT_DIR"), "/manual.rs"));
