//! What a caller waits for on a socket, and what it then finds.

use std::ops::{BitOr, BitOrAssign};

bitflags::bitflags! {
    /// What a socket's `ready` found. Each flag appears only for the [`Interest`] that it answers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct Ready: u8 {
        /// A read would return at once, with data, the end or an error.
        const READABLE = 1;
        /// A write would return at once, having written or failed.
        const WRITABLE = 1 << 1;
        /// Nothing more will arrive. What has arrived can still be read.
        const READ_CLOSED = 1 << 2;
        /// Nothing more can be sent.
        const WRITE_CLOSED = 1 << 3;
        /// The socket has an error pending.
        const ERROR = 1 << 4;
        /// Urgent data has arrived.
        const PRIORITY = 1 << 5;
    }
}

impl Ready {
    /// No flag.
    pub const EMPTY: Self = Self::empty();
    /// Every flag.
    pub const ALL: Self = Self::all();

    /// Whether a read would return at once.
    pub fn is_readable(self) -> bool {
        self.intersects(Self::READABLE | Self::READ_CLOSED)
    }

    /// Whether a write would return at once.
    pub fn is_writable(self) -> bool {
        self.intersects(Self::WRITABLE | Self::WRITE_CLOSED)
    }

    /// Whether nothing more will arrive. Not every system tells before a read has met the end.
    pub fn is_read_closed(self) -> bool {
        self.contains(Self::READ_CLOSED)
    }

    /// Whether nothing more can be sent. Not every system tells before a write has failed.
    pub fn is_write_closed(self) -> bool {
        self.contains(Self::WRITE_CLOSED)
    }

    /// Whether the socket has an error pending, which `take_error` gives.
    pub fn is_error(self) -> bool {
        self.contains(Self::ERROR)
    }

    /// Whether urgent data has arrived.
    pub fn is_priority(self) -> bool {
        self.contains(Self::PRIORITY)
    }
}

/// What to wait for on a socket. Join several with `|`. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interest(Ready);

impl Interest {
    /// That a read would return at once.
    pub const READABLE: Self = Self(Ready::READABLE);
    /// That a write would return at once.
    pub const WRITABLE: Self = Self(Ready::WRITABLE);
    /// That the socket has an error pending.
    pub const ERROR: Self = Self(Ready::ERROR);
    /// That urgent data has arrived, or that nothing more will. Linux only.
    #[cfg(target_os = "linux")]
    pub const PRIORITY: Self = Self(Ready::PRIORITY);

    /// Whether this includes [`READABLE`](Self::READABLE).
    pub const fn is_readable(self) -> bool {
        self.0.contains(Ready::READABLE)
    }

    /// Whether this includes [`WRITABLE`](Self::WRITABLE).
    pub const fn is_writable(self) -> bool {
        self.0.contains(Ready::WRITABLE)
    }

    /// Whether this includes [`ERROR`](Self::ERROR).
    pub const fn is_error(self) -> bool {
        self.0.contains(Ready::ERROR)
    }

    /// Whether this includes `PRIORITY`.
    pub const fn is_priority(self) -> bool {
        self.0.contains(Ready::PRIORITY)
    }

    /// Both interests: `|` for constants.
    #[must_use]
    pub const fn add(self, other: Self) -> Self {
        Self(self.0.union(other.0))
    }

    /// This without `other`, if anything is left.
    #[must_use]
    pub fn remove(self, other: Self) -> Option<Self> {
        Some(Self(self.0 - other.0)).filter(|rest| !rest.0.is_empty())
    }
}

impl BitOr for Interest {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.add(other)
    }
}

impl BitOrAssign for Interest {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
