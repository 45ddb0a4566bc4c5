//! twoply beside other libraries. Each module comes with the cargo feature of its name.

#[cfg(feature = "hyper")]
pub mod hyper;
mod io;
#[cfg(feature = "tokio")]
pub mod tokio;
