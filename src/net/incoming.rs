//! A listener's connections as a stream.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

/// Wraps a listener's `poll_accept`.
pub(super) struct Incoming<F>(pub(super) F);

impl<F, S, A> Stream for Incoming<F>
where
    F: Fn(&mut Context<'_>) -> Poll<io::Result<(S, A)>>,
{
    type Item = io::Result<S>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0(context).map_ok(|(stream, _)| stream).map(Some)
    }
}
