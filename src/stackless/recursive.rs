//! Generators that delegate to others in constant time an item.
//!
//! Each level is a boxed body that emits [`Request`]s. A level does not poll the one it
//! delegates to: it hands it to the outermost [`Recursive`], which keeps all levels in a flat list
//! and resumes only the innermost. So nothing recurses, whether running, dropping or unwinding.
//!
//! # Invariants
//!
//! 1. **`Send` levels.** Only [`recursive_send`] makes a `Level<Sendable>`, and it demands that all
//!    its parts be `Send`.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::future::poll_fn;
use core::iter::FusedIterator;
use core::marker::PhantomData;
use core::mem;
use core::pin::Pin;
use core::task::Poll;

use super::Yielder;
use super::machine::{Machine, resumed_after_the_end, without_input};
use crate::{Generator, Status, Step};

/// Makes a boxed generator whose body can [`delegate`](RecursiveYielder::delegate) to others.
///
/// An item costs the same at any depth, and depth uses heap, not stack. Each level is one
/// allocation. For a generator that is `Send`, use [`recursive_send`].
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

/// A [`Machine`] with its body's type erased.
trait Body<Request> {
    /// Runs to the next request, and leaves `request` empty at the end.
    fn run(self: Pin<&mut Self>, request: &mut Option<Request>);

    fn status(&self) -> Status;
}

impl<Request, F, Fut> Body<Request> for Machine<Request, (), (), F, Fut>
where
    F: FnOnce(Yielder<Request>) -> Fut,
    Fut: Future<Output = ()>,
{
    fn run(self: Pin<&mut Self>, request: &mut Option<Request>) {
        self.advance(without_input, (), request);
    }

    fn status(&self) -> Status {
        Machine::status(self)
    }
}

struct Level<'a, Y, Threads> {
    body: Pin<Box<dyn Body<Request<'a, Y, Threads>> + 'a>>,
    threads: PhantomData<Threads>,
}

#[allow(unsafe_code)]
// SAFETY: the body was `Send` before its type was erased (1: `Send` levels).
unsafe impl<Y: Send> Send for Level<'_, Y, Sendable> {}

/// Innermost first.
type Levels<'a, Y, Threads> = VecDeque<Level<'a, Y, Threads>>;

enum Request<'a, Y, Threads> {
    Emit(Y),
    /// The parts of a [`Recursive`], as few words as can be. It seldom has outer levels.
    Delegate(Level<'a, Y, Threads>, Option<Box<Levels<'a, Y, Threads>>>),
}

/// A generator of `Y` made by [`recursive`] or [`recursive_send`], which borrows for `'a`.
///
/// It is `Unpin`, and an [`Iterator`] as it stands.
#[must_use = "generators do nothing unless iterated or resumed"]
pub struct Recursive<'a, Y, Threads = Local> {
    // Fields drop in this order, and a deque from its front: innermost first.
    /// `None` once finished.
    innermost: Option<Level<'a, Y, Threads>>,
    outer: Levels<'a, Y, Threads>,
}

impl<'a, Y, Threads> Recursive<'a, Y, Threads> {
    /// Where the walk is in its life.
    pub fn status(&self) -> Status {
        // Between resumes, the innermost level is the one that emitted last.
        match &self.innermost {
            Some(level) => level.body.status(),
            None => Status::Finished,
        }
    }

    #[inline]
    fn new<Fut>(body: impl FnOnce(RecursiveYielder<'a, Y, Threads>) -> Fut + 'a) -> Self
    where
        Y: 'a,
        Threads: 'a,
        Fut: Future<Output = ()> + 'a,
    {
        let body = |yielder| body(RecursiveYielder(yielder));
        Self {
            innermost: Some(Level {
                body: Box::pin(Machine::Ready { body }),
                threads: PhantomData,
            }),
            outer: VecDeque::new(),
        }
    }

    #[inline]
    fn enter(&mut self, level: Level<'a, Y, Threads>) {
        if let Some(parent) = self.innermost.replace(level) {
            self.outer.push_front(parent);
        }
    }

    /// Puts `levels` between the innermost level and the rest.
    #[cold]
    fn insert(&mut self, mut levels: Levels<'a, Y, Threads>) {
        // Moving the shorter list keeps repeated wrapping from being quadratic.
        if levels.len() > self.outer.len() {
            levels.append(&mut self.outer);
            self.outer = levels;
        } else {
            while let Some(level) = levels.pop_back() {
                self.outer.push_front(level);
            }
        }
    }

    #[inline]
    fn run_to_next_item(&mut self) -> Option<Y> {
        loop {
            let mut request = None;
            self.innermost.as_mut()?.body.as_mut().run(&mut request);
            match request {
                Some(Request::Emit(item)) => return Some(item),
                Some(Request::Delegate(level, outer)) => {
                    self.enter(level);
                    if let Some(outer) = outer {
                        self.insert(*outer);
                    }
                }
                None => self.innermost = self.outer.pop_front(),
            }
        }
    }
}

/// Drops every level when one of them panics.
struct FinishOnDrop<'r, 'a, Y, Threads>(&'r mut Recursive<'a, Y, Threads>);

impl<Y, Threads> Drop for FinishOnDrop<'_, '_, Y, Threads> {
    fn drop(&mut self) {
        self.0.innermost = None;
        self.0.outer = VecDeque::new();
    }
}

impl<Y, Threads> Iterator for Recursive<'_, Y, Threads> {
    type Item = Y;

    #[inline]
    fn next(&mut self) -> Option<Y> {
        let guard = FinishOnDrop(self);
        let item = guard.0.run_to_next_item();
        mem::forget(guard);
        item
    }
}

impl<Y, Threads> FusedIterator for Recursive<'_, Y, Threads> {}

impl<Y, Threads> Unpin for Recursive<'_, Y, Threads> {}

impl<Y, Threads> Generator for Recursive<'_, Y, Threads> {
    type Yield = Y;
    type Return = ();

    #[inline]
    fn resume(self: Pin<&mut Self>, (): ()) -> Step<Y, ()> {
        if self.innermost.is_none() {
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

impl_debug!(Recursive<'a, Y, Threads>, |this| { status: this.status(), depth: this.outer.len() });

/// The handle through which the body of a [`Recursive`] emits and delegates.
pub struct RecursiveYielder<'a, Y, Threads = Local>(Yielder<Request<'a, Y, Threads>>);

impl<'a, Y, Threads> RecursiveYielder<'a, Y, Threads> {
    /// When awaited, hands `item` to the resumer and suspends.
    ///
    /// Cancelling and panics are as for [`Yielder::emit`].
    #[inline]
    pub fn emit(&mut self, item: Y) -> impl Future<Output = ()> + use<'_, 'a, Y, Threads> {
        let mut item = Some(item);
        poll_fn(move |context| self.0.poll_emit(context, &mut item, Request::Emit))
    }

    /// When awaited, emits all the items that `inner` has left.
    ///
    /// `inner` may borrow whatever outlives the outermost generator, but not this body's own
    /// variables. For such a one, loop over it and [`emit`](Self::emit) each item. All levels have
    /// the same `'a`, so a function whose generator borrows nothing should be generic over it.
    ///
    /// Cancelling and panics are as for [`Yielder::emit`], with `inner` as the item.
    #[inline]
    pub fn delegate(
        &mut self,
        inner: Recursive<'a, Y, Threads>,
    ) -> impl Future<Output = ()> + use<'_, 'a, Y, Threads> {
        let mut level = inner.innermost;
        let mut outer = (!inner.outer.is_empty()).then(|| Box::new(inner.outer));
        let finished = level.is_none();
        poll_fn(move |context| {
            if finished {
                return Poll::Ready(());
            }
            let request = |level| Request::Delegate(level, outer.take());
            self.0.poll_emit(context, &mut level, request)
        })
    }
}

impl_debug!(RecursiveYielder<'a, Y, Threads>);
