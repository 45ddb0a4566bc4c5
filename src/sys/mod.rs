//! The operating system and the platform's choices, as safe functions.

#[cfg(feature = "rt")]
pub(crate) mod fork;
pub(crate) mod primitives;
pub(crate) mod thread_end;
