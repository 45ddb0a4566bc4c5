//! tokio's libraries on twoply's thread, and fibers in tokio's tasks.
