//! Child processes, with pipes that wait without blocking the thread.
//!
//! [`Command`] is built as [std's](std::process::Command) is. A [`Child`] and its pipes stay on their
//! thread. On Unix no child takes a thread, and none is left as a zombie, however it is dropped.
//!
//! ```
//! # #[cfg(unix)]
//! twoply::block_on(async {
//!     let output = twoply::process::Command::new("echo").arg("hello").output().await?;
//!     assert_eq!(output.stdout, b"hello\n");
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

mod child;
mod command;
mod output;
mod pipes;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(unix)]
mod pre_exec;

pub use child::Child;
pub use command::Command;
pub use pipes::{ChildStderr, ChildStdin, ChildStdout};
