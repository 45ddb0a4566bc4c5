//! Stands in for `kernel` where every byte goes through the buffer.

use std::task::{Context, Poll};

use super::ends::End;
use super::transfer::Round;

pub(super) struct Kernel;

impl Kernel {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn note_read(&mut self, _: bool) {}

    pub(super) fn leave(&mut self, _: &mut dyn End, _: &mut dyn End) {}

    #[allow(clippy::ptr_arg, reason = "the real one resizes the buffer")]
    pub(super) fn poll_round(
        &mut self,
        _: &mut Context<'_>,
        _: &mut dyn End,
        _: &mut dyn End,
        _: &mut Vec<u8>,
    ) -> Poll<Round> {
        Poll::Ready(Round::default())
    }
}
