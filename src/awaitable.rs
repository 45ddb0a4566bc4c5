//! The `awaitable` module.
