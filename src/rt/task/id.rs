//! Task identities.

use std::cell::Cell;
use std::num::NonZeroU64;

use crate::id::Sequence;

/// Tells a task from every other that the process has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(NonZeroU64);

impl_format!(Display for Id, |this, formatter| this.0.fmt(formatter));

/// Gives one executor's tasks their ids, in rising order.
pub(super) struct IdSource(Cell<u64>);

impl IdSource {
    pub(super) const fn new() -> Self {
        Self(Cell::new(0))
    }

    #[inline]
    pub(super) fn next(&self) -> Id {
        static IDS: Sequence = Sequence::new();
        Id(IDS.next(&self.0))
    }
}
