//! The `chain` module.
