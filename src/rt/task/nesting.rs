//! Drops a chain of results, each of which holds the handle of the next, in bounded stack space.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

/// How deeply drops may nest before the rest are put off.
const DEEPEST: u32 = 16;

type PutOff = Vec<Box<dyn FnOnce()>>;

/// The drops that a thread has under way. It has no destructor, so it lasts through teardown.
pub(crate) struct Nesting {
    depth: Cell<u32>,
    put_off: RefCell<ManuallyDrop<PutOff>>,
}

impl Nesting {
    pub(crate) const fn new() -> Self {
        Self {
            depth: Cell::new(0),
            put_off: RefCell::new(ManuallyDrop::new(Vec::new())),
        }
    }

    /// Calls `discard`, which must not unwind, now or before the enclosing call returns.
    pub(crate) fn run(&self, discard: impl FnOnce() + 'static) {
        if self.depth.get() >= DEEPEST {
            return self.put_off.borrow_mut().push(Box::new(discard));
        }
        self.depth.update(|depth| depth + 1);
        discard();
        while !self.put_off.borrow().is_empty() {
            let batch = ManuallyDrop::into_inner(self.put_off.take());
            batch.into_iter().for_each(|discard| discard());
        }
        self.depth.update(|depth| depth - 1);
    }
}
