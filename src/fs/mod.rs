//! The `fs` module.
