//! What only the stackful backend does. `tests/generators` holds what both backends do.

#[path = "../common/mod.rs"]
mod common;

mod cancellation;
mod carried;
mod cleanup;
mod exiting;
mod items;
mod manual;
mod reentry;
mod scoped;
#[cfg(unix)]
mod shared_stack;
mod sites;
mod spans;
mod stack_use;
mod support;
mod task_locals;
mod thread_stack;
mod thread_state;
mod unwinding;
mod waiting;
#[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
mod without_unwinding;
mod yielders;
