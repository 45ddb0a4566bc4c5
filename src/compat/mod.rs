//! twoply beside other libraries. Each module comes with the cargo feature of its name.

#[cfg(feature = "tokio")]
pub mod tokio;
