//! The `stackful` module.

pub(crate) mod stack;
