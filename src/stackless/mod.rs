//! The `stackless` module.
