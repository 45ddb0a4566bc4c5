//! The tree of tokens, kept as a list so that nothing recurses and no child is ever moved.
//!
//! Each token is a pair of brackets in one doubly linked list, with its descendants between them:
//!
//! ```text
//! (root (a (b b) a) (c c) root)      then `a` is dropped:      (root (b b) (c c) root)
//! ```
//!
//! Adding or dropping a token takes constant time. Cancelling takes each descendant out of the
//! list, so none is visited twice. A node is linked exactly while it has handles and is not
//! cancelled, and so the cycles of `Rc`s always end.

use std::cell::Cell;
use std::rc::Rc;

use crate::sync::count::Count;
use crate::sync::event::Event;
use crate::sync::unwind::run_to_end;

pub(super) struct Node {
    pub(super) handles: Count,
    pub(super) on_cancel: Event,
    cancelled: Cell<bool>,
    /// By `Side`.
    links: [Links; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Open,
    Close,
}

#[derive(Default)]
struct Links {
    previous: Cell<Option<Bracket>>,
    next: Cell<Option<Bracket>>,
}

#[derive(Clone)]
struct Bracket(Rc<Node>, Side);

impl Bracket {
    #[inline]
    fn links(&self) -> &Links {
        self.0.links(self.1)
    }
}

/// Makes two brackets neighbours. `None` stands for an end of the list.
#[inline]
fn connect(left: Option<Bracket>, right: Option<Bracket>) {
    if let Some(left) = &left {
        left.links().next.set(right.clone());
    }
    if let Some(right) = right {
        right.links().previous.set(left);
    }
}

impl Node {
    /// Makes a node with no handle yet.
    #[inline]
    pub(super) fn new(parent: Option<&Rc<Self>>) -> Rc<Self> {
        let node = Rc::new(Self {
            handles: Count::default(),
            on_cancel: Event::new(),
            cancelled: Cell::new(parent.is_some_and(|parent| parent.is_cancelled())),
            links: Default::default(),
        });
        if !node.is_cancelled() {
            let bracket = |side| Some(Bracket(node.clone(), side));
            connect(bracket(Side::Open), bracket(Side::Close));
            if let Some(parent) = parent {
                connect(
                    parent.links(Side::Close).previous.take(),
                    bracket(Side::Open),
                );
                connect(
                    bracket(Side::Close),
                    Some(Bracket(parent.clone(), Side::Close)),
                );
            }
        }
        node
    }

    #[inline]
    fn links(&self, side: Side) -> &Links {
        &self.links[side as usize]
    }

    #[inline]
    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.get()
    }

    /// Takes this node out of the list, which leaves its descendants to its parent.
    #[inline]
    pub(super) fn unlink(&self) {
        for links in &self.links {
            connect(links.previous.take(), links.next.take());
        }
    }

    /// The first descendant.
    fn first_inside(&self) -> Option<Rc<Self>> {
        let link = &self.links(Side::Open).next;
        let next = link.take();
        link.set(next.clone());
        next.and_then(|Bracket(node, side)| (side == Side::Open).then_some(node))
    }

    pub(super) fn cancel(&self) {
        if self.cancelled.replace(true) {
            return;
        }
        // No waker runs until every descendant is cancelled and the list is whole again.
        let mut awaited = Vec::new();
        while let Some(node) = self.first_inside() {
            node.cancelled.set(true);
            node.unlink();
            if node.on_cancel.has_waiters() {
                awaited.push(node);
            }
        }
        self.unlink();
        let mut awaited = awaited.into_iter();
        run_to_end(|| {
            self.on_cancel.wake_all();
            awaited.by_ref().for_each(|node| node.on_cancel.wake_all());
        });
    }
}
