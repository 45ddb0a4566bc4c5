//! Generators that delegate to others in constant time an item.
//!
//! A level does not poll the one it delegates to: it
//! hands it to the outermost [`Recursive`], which keeps all levels on a stack of its own and resumes
//! only the innermost. So nothing recurses, whether running, dropping or unwinding.
//!
//! # Invariants
//!
//! 1. **`Send` levels.** Only [`recursive_send`] makes a level that is marked [`Sendable`], and it
//!    demands that all its parts be `Send`.

mod stack;
mod walk;
mod yielder;

use core::iter::FusedIterator;
use core::mem;
use core::pin::Pin;

use super::machine::resumed_after_the_end;
use crate::{Generator, Status, Step};
use walk::{Unstarted, Walk};
pub use yielder::RecursiveYielder;

/// Makes a generator whose body can [`delegate`](RecursiveYielder::delegate) to others.
///
/// An item costs the same at any depth, and depth uses heap, not stack. The levels share a few
/// blocks of memory, which are freed when the walk ends. A body that captures more than five words
/// costs an allocation besides. For a generator that is `Send`, use [`recursive_send`].
///
/// Make each inner generator in the body that delegates to it. One that a body merely captures is
/// dropped by recursion, like any nested `Box`.
///
/// # Panics
///
/// A panic at any level ends them all, innermost first, and reaches the resumer. As in a plain
/// [`generator`](super::generator()), a body must not await a future that is pending.
///
/// # Examples
///
/// ```
/// use twoply::stackless::{self, Recursive};
///
/// struct Tree {
///     name: &'static str,
///     children: Vec<Tree>,
/// }
///
/// fn names(tree: &Tree) -> Recursive<'_, &str> {
///     stackless::recursive(async move |mut y| {
///         y.emit(tree.name).await;
///         for child in &tree.children {
///             y.delegate(names(child)).await;
///         }
///     })
/// }
///
/// let tree = |name, children| Tree { name, children };
/// let root = tree("a", vec![tree("b", vec![tree("c", vec![])]), tree("d", vec![])]);
/// assert_eq!(String::from_iter(names(&root)), "abcd");
/// ```
#[inline]
pub fn recursive<'a, Y, F, Fut>(body: F) -> Recursive<'a, Y>
where
    Y: 'a,
    F: FnOnce(RecursiveYielder<'a, Y>) -> Fut + 'a,
    Fut: Future<Output = ()> + 'a,
{
    Recursive::new(body)
}

/// Like [`recursive`], but every level must be `Send`, and so the whole is.
#[inline]
pub fn recursive_send<'a, Y, F, Fut>(body: F) -> Recursive<'a, Y, Sendable>
where
    Y: Send + 'a,
    F: FnOnce(RecursiveYielder<'a, Y, Sendable>) -> Fut + Send + 'a,
    Fut: Future<Output = ()> + Send + 'a,
{
    Recursive::new(body)
}

/// Marks a [`Recursive`] that stays on its thread.
#[derive(Debug)]
pub enum Local {}

/// Marks a [`Recursive`] that is `Send`.
#[derive(Debug)]
pub enum Sendable {}

/// A generator of `Y` made by [`recursive`] or [`recursive_send`], which borrows for `'a`.
///
/// It is `Unpin`, and an [`Iterator`] as it stands.
#[must_use = "generators do nothing unless iterated or resumed"]
pub struct Recursive<'a, Y, Threads = Local>(State<'a, Y, Threads>);

enum State<'a, Y, Threads> {
    Unstarted(Unstarted<'a, Y, Threads>),
    Started(Walk<'a, Y, Threads>),
}

#[allow(unsafe_code)]
// SAFETY: each body was `Send` before its type was erased (1: `Send` levels).
unsafe impl<Y: Send> Send for Recursive<'_, Y, Sendable> {}

impl<'a, Y, Threads> Recursive<'a, Y, Threads> {
    /// Where the walk is in its life.
    #[inline]
    pub fn status(&self) -> Status {
        match &self.0 {
            State::Unstarted(_) => Status::Ready,
            State::Started(walk) if walk.is_over() => Status::Finished,
            State::Started(_) => Status::Suspended,
        }
    }

    #[inline(always)]
    fn new<Fut>(body: impl FnOnce(RecursiveYielder<'a, Y, Threads>) -> Fut + 'a) -> Self
    where
        Y: 'a,
        Threads: 'a,
        Fut: Future<Output = ()> + 'a,
    {
        let body = |yielder| body(RecursiveYielder(yielder));
        Self(State::Unstarted(Unstarted::new(body)))
    }

    #[inline(never)]
    fn start(&mut self) {
        let mut unstarted = mem::replace(self, Self(State::Started(Walk::new())));
        if let State::Started(walk) = &mut self.0 {
            walk.enter(&mut unstarted);
        }
    }

    fn depth(&self) -> usize {
        match &self.0 {
            State::Unstarted(_) => 0,
            State::Started(walk) => walk.levels().saturating_sub(1),
        }
    }
}

impl<Y, Threads> Iterator for Recursive<'_, Y, Threads> {
    type Item = Y;

    #[inline]
    fn next(&mut self) -> Option<Y> {
        loop {
            match &mut self.0 {
                State::Unstarted(_) => self.start(),
                State::Started(walk) => return walk.next(),
            }
        }
    }
}

impl<Y, Threads> FusedIterator for Recursive<'_, Y, Threads> {}

impl<Y, Threads> Unpin for Recursive<'_, Y, Threads> {}

impl<Y, Threads> Generator for Recursive<'_, Y, Threads> {
    type Yield = Y;
    type Return = ();

    #[inline]
    fn resume(self: Pin<&mut Self>, (): ()) -> Step<Y, ()> {
        if self.status() == Status::Finished {
            resumed_after_the_end();
        }
        self.next_item(()).map_or(Step::Complete(()), Step::Yielded)
    }

    #[inline]
    fn status(&self) -> Status {
        Recursive::status(self)
    }

    #[inline]
    fn next_item(self: Pin<&mut Self>, (): ()) -> Option<Y> {
        self.get_mut().next()
    }
}

impl_debug!(Recursive<'a, Y, Threads>, |this| { status: this.status(), depth: this.depth() });
