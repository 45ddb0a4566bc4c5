//! Saves the read that would block, on a stream that one read has emptied time after time.
//!
//! A read that fills its buffer does not show whether more is left, and an edge-triggered poller
//! will not say. Finding out costs each stream a system call. So a stream with such a history is
//! taken to be empty, and all the guesses are checked in one call: whenever the driver looks for
//! I/O, and before it sleeps. A wrong guess delays a reader until then (`sockets/readiness`).

use std::cell::{Cell, RefCell};

use mio::Token;

use super::Driver;
use crate::sys::watchlist::{Descriptor, Watchlist};

/// Guessing starts once this many reads in a row have emptied the stream.
const PROOFS: u8 = 4;
/// After this many guesses a read is tried all the same, in case the stream's habits have changed.
const GUESSES_PER_PROOF: u8 = 31;
/// Bounds the list on a thread that has no reason to look for I/O.
const MOST_UNCHECKED: usize = 128;

/// What one stream's reads have met lately.
#[derive(Default)]
pub(super) struct History {
    proofs: Cell<u8>,
    guesses_left: Cell<u8>,
    /// The last read may have left more, and the next is to show it.
    is_testing: Cell<bool>,
}

impl History {
    #[inline]
    pub(super) fn note_would_block(&self) {
        if self.is_testing.take() {
            self.proofs.update(|proofs| PROOFS.min(proofs + 1));
            if self.proofs.get() == PROOFS {
                self.guesses_left.set(GUESSES_PER_PROOF);
            }
        }
    }

    /// Comes after a read that gave bytes. Says whether that one is likely to have taken them all.
    #[inline]
    pub(super) fn note_bytes(&self, is_in_doubt: bool) -> bool {
        let left = self.guesses_left.get();
        if self.is_testing.replace(is_in_doubt && left == 0) {
            self.proofs.set(0);
        }
        self.guesses_left.set(left.saturating_sub(1));
        is_in_doubt && left != 0
    }
}

/// The guesses that have not been checked. A source here may have gone, and its token and descriptor
/// may have been used again. That costs one wasted call at most, as a late event does.
#[derive(Default)]
pub(super) struct Guesses {
    unchecked: RefCell<Vec<(Token, Descriptor)>>,
    watchlist: RefCell<Watchlist>,
}

impl Driver {
    /// Says whether the source may be taken to be empty.
    #[inline]
    pub(super) fn allows_guess(&self, token: Token, descriptor: Descriptor) -> bool {
        // A host sleeps without asking.
        if self.watched.get().is_some() {
            return false;
        }
        if self.guesses.unchecked.borrow().len() == MOST_UNCHECKED {
            self.check_all();
        }
        self.guesses
            .unchecked
            .borrow_mut()
            .push((token, descriptor));
        true
    }

    /// Queues the wakes of those who wait for a stream that was not empty after all.
    #[inline]
    pub(super) fn check_guesses(&self) {
        if !self.guesses.unchecked.borrow().is_empty() {
            self.check_all();
        }
    }

    fn check_all(&self) {
        let mut guesses = self.guesses.unchecked.borrow_mut();
        let mut watchlist = self.guesses.watchlist.borrow_mut();
        let answers = watchlist.may_be_readable(&guesses);
        for ((token, _), _) in guesses.iter().zip(answers).filter(|it| it.1) {
            self.reactor.mark_readable(*token, &self.woken);
        }
        guesses.clear();
    }
}
