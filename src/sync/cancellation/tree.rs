//! The tree of tokens, kept as a list so that nothing recurses and no child is ever moved.
//!
//! Each token is a pair of brackets in one circular list, with its descendants between them:
//!
//! ```text
//! (root (a (b b) a) (c c) root)      then `a` is dropped:      (root (b b) (c c) root)
//! ```
//!
//! Adding or dropping a token takes constant time. Cancelling takes each descendant out of the
//! list, so none is visited twice. A node is in the list while it has handles and is not cancelled.
//!
//! Nodes are used again with their wait lists, so a child for each request allocates nothing.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::sync::event::Event;
use crate::sync::unwind::run_to_end;

/// Ends the chain of unused nodes. No vector is this long.
const END: usize = usize::MAX;

pub(super) struct Tree {
    /// Never borrowed while a waiter is woken.
    nodes: RefCell<Vec<Node>>,
    /// The unused nodes, chained through the `next` of their opening brackets.
    vacant: Cell<usize>,
    /// The event of the node at `ROOT`.
    root_event: Event,
}

pub(super) const ROOT: usize = 0;

struct Node {
    handles: usize,
    cancelled: bool,
    /// Of the opening and the closing bracket.
    links: [Links; 2],
    /// Made by the first wait.
    event: Option<Rc<Event>>,
}

/// The neighbours of a bracket. The brackets of node `n` are numbered `2n` and `2n + 1`.
#[derive(Clone, Copy)]
struct Links {
    previous: usize,
    next: usize,
}

#[inline]
fn brackets(index: usize) -> (usize, usize) {
    (2 * index, 2 * index + 1)
}

#[inline]
fn links(nodes: &mut [Node], bracket: usize) -> &mut Links {
    &mut nodes[bracket / 2].links[bracket % 2]
}

/// The links of a node with no descendant, between two brackets.
#[inline]
fn leaf(previous: usize, index: usize, next: usize) -> [Links; 2] {
    let (open, close) = brackets(index);
    [(previous, close), (open, next)].map(|(previous, next)| Links { previous, next })
}

/// Takes a node out of the list, which leaves its descendants to its parent.
#[inline]
fn unlink(nodes: &mut [Node], index: usize) {
    for side in 0..2 {
        let Links { previous, next } = nodes[index].links[side];
        links(nodes, previous).next = next;
        links(nodes, next).previous = previous;
    }
}

impl Node {
    #[inline]
    fn new(index: usize) -> Self {
        let (open, close) = brackets(index);
        Self {
            handles: 1,
            cancelled: false,
            links: leaf(close, index, open),
            event: None,
        }
    }
}

impl Tree {
    /// Makes a tree of one node, at `ROOT` and with one handle.
    pub(super) fn new() -> Self {
        Self {
            nodes: RefCell::new(vec![Node::new(ROOT)]),
            vacant: Cell::new(END),
            root_event: Event::new(),
        }
    }

    /// Adds a node with one handle.
    #[inline]
    pub(super) fn add_child(&self, parent: usize) -> usize {
        let nodes = &mut *self.nodes.borrow_mut();
        let mut index = self.vacant.get();
        if let Some(vacant) = nodes.get(index) {
            self.vacant.set(vacant.links[0].next);
        } else {
            index = nodes.len();
            nodes.push(Node::new(index));
        }
        let (open, close) = brackets(index);
        let cancelled = nodes[parent].cancelled;
        let previous = nodes[parent].links[1].previous;
        if !cancelled {
            nodes[parent].links[1].previous = close;
            links(nodes, previous).next = open;
        }
        let node = &mut nodes[index];
        (node.handles, node.cancelled) = (1, cancelled);
        node.links = leaf(previous, index, brackets(parent).1);
        index
    }

    #[inline]
    pub(super) fn add_handle(&self, index: usize) {
        self.nodes.borrow_mut()[index].handles += 1;
    }

    #[inline]
    pub(super) fn remove_handle(&self, index: usize) {
        let nodes = &mut **self.nodes.borrow_mut();
        nodes[index].handles -= 1;
        if nodes[index].handles == 0 {
            if !nodes[index].cancelled {
                unlink(nodes, index);
            }
            nodes[index].links[0].next = self.vacant.replace(index);
        }
    }

    #[inline]
    pub(super) fn is_cancelled(&self, index: usize) -> bool {
        self.nodes.borrow()[index].cancelled
    }

    /// The event of a node, or `None` if [`root_event`](Self::root_event) serves. That is so of any
    /// cancelled node, since nobody has to wait for it.
    #[inline]
    pub(super) fn own_event(&self, index: usize) -> Option<Rc<Event>> {
        let node = &mut self.nodes.borrow_mut()[index];
        (index != ROOT && !node.cancelled).then(|| {
            node.event
                .get_or_insert_with(|| Rc::new(Event::new()))
                .clone()
        })
    }

    #[inline]
    pub(super) fn root_event(&self) -> &Event {
        &self.root_event
    }

    pub(super) fn cancel(&self, index: usize) {
        let mut nodes = self.nodes.borrow_mut();
        if nodes[index].cancelled {
            return;
        }
        // No waker runs until every descendant is cancelled and the list is whole again. The
        // closing bracket is reached last, and cancels the node itself.
        let (mut awaited, mut has_root) = (Vec::new(), false);
        while !nodes[index].cancelled {
            let next = nodes[index].links[0].next / 2;
            unlink(&mut nodes, next);
            nodes[next].cancelled = true;
            has_root |= next == ROOT;
            let event = nodes[next].event.as_ref();
            awaited.extend(event.filter(|event| event.has_waiters()).cloned());
        }
        drop(nodes);
        let mut awaited = awaited.into_iter();
        run_to_end(|| {
            if has_root {
                self.root_event.wake_all();
            }
            awaited.by_ref().for_each(|event| event.wake_all());
        });
    }
}
