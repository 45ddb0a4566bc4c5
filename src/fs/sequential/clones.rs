//! What the clones of one `File` must know of each other, since they have one cursor.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use crate::fs::buffer::Buffer;

#[derive(Default)]
struct Shared {
    /// How often any of them has moved the cursor.
    moves: Cell<u64>,
    /// What a stream has given up, and no caller has seen.
    unread: RefCell<Buffer>,
}

/// It costs a file that was never cloned nothing.
#[derive(Default)]
pub(super) struct Clones {
    shared: OnceCell<Rc<Shared>>,
    moves_seen: u64,
}

impl Clones {
    /// The same for one more clone.
    pub(super) fn another(&self) -> Self {
        Self {
            shared: Rc::clone(self.shared.get_or_init(Rc::default)).into(),
            moves_seen: 0,
        }
    }

    /// Whether another has moved the cursor since this one last asked.
    #[inline]
    pub(super) fn have_moved_cursor(&mut self) -> bool {
        let moves = self.shared.get().map(|shared| shared.moves.get());
        moves.is_some_and(|moves| std::mem::replace(&mut self.moves_seen, moves) != moves)
    }

    #[inline]
    pub(super) fn note_move(&mut self) {
        if let Some(shared) = self.shared.get() {
            shared.moves.update(|moves| moves + 1);
            self.moves_seen += 1;
        }
    }

    /// Where a stream's unread bytes are kept between reads, if there are clones.
    pub(super) fn unread(&self) -> Option<&RefCell<Buffer>> {
        self.shared.get().map(|shared| &shared.unread)
    }
}
