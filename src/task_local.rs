//! The `task_local` module.
