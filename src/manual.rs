//! Compiles and runs the code in the README and in `docs/`.

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/architecture.md")]
mod architecture {}

#[doc = include_str!("../docs/embedding.md")]
mod embedding {}

#[doc = include_str!("../docs/fibers.md")]
mod fibers {}

#[doc = include_str!("../docs/files.md")]
mod files {}

#[doc = include_str!("../docs/from-cpp.md")]
mod from_cpp {}

#[doc = include_str!("../docs/from-tokio.md")]
mod from_tokio {}

#[doc = include_str!("../docs/generators.md")]
mod generators {}

#[doc = include_str!("../docs/io-and-time.md")]
mod io_and_time {}

#[doc = include_str!("../docs/platforms.md")]
mod platforms {}

#[doc = include_str!("../docs/pool.md")]
mod pool {}

#[doc = include_str!("../docs/safety.md")]
mod safety {}

#[doc = include_str!("../docs/sync.md")]
mod sync {}

#[doc = include_str!("../docs/synchronous-libraries.md")]
mod synchronous_libraries {}

#[doc = include_str!("../docs/tasks.md")]
mod tasks {}

#[doc = include_str!("../docs/testing.md")]
mod testing {}
