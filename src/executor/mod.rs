//! The `executor` module.
