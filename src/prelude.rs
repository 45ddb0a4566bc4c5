//! The traits that a program needs in scope, so that one dependency and one `use` will do.
//!
//! ```
//! # #[cfg(feature = "std")] {
//! use twoply::prelude::*;
//!
//! let (mut text, mut letters) = (String::new(), twoply::stackful::stream(|mut y| y.emit('a')));
//! (&b"two ply"[..]).read_to_string(&mut text).wait().unwrap();
//! assert_eq!((&*text, letters.next().wait()), ("two ply", Some('a')));
//! # }
//! ```

#[doc(no_inline)]
pub use crate::generator::Generator;
#[cfg(feature = "fiber")]
#[doc(no_inline)]
pub use crate::wait::Awaitable;
#[cfg(feature = "futures-util")]
#[doc(no_inline)]
pub use futures_util::{
    AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, FutureExt, StreamExt,
};
