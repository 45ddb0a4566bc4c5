//! The loops that run a scheduler on a driver, and the list of its tasks.

mod dump;
#[cfg(feature = "tokio")]
mod guest;
mod run;

pub use dump::{Dump, Kind, TaskInfo};
pub(crate) use run::Run;
#[cfg(feature = "tokio")]
pub(crate) use {
    guest::{Guest, HostBudget},
    run::ClearOnDrop,
};
