//! The `stackful` module.
