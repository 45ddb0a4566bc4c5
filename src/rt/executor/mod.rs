//! The loops that run a scheduler on a driver, and what other threads can ask of them.

mod dump;
#[cfg(feature = "tokio")]
mod guest;
mod mailbox;
mod run;

pub use dump::{Dump, Kind, TaskInfo};
pub(crate) use mailbox::{Mailbox, Purpose};
pub(crate) use run::Run;
#[cfg(feature = "tokio")]
pub(crate) use {
    guest::{Guest, HostBudget},
    run::ClearOnDrop,
};
