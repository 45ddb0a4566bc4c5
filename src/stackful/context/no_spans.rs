//! Stands for `spans` in a build without the `tracing` feature.

#[inline(always)]
pub(super) fn are_off() -> bool {
    true
}

#[derive(Default)]
pub(super) struct Spans(());

impl Spans {
    pub(super) fn is_empty(&self) -> bool {
        true
    }

    pub(super) fn arrive(&mut self) {}

    pub(super) fn depart(&mut self, _has_ended: bool) {}
}
