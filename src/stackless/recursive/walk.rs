//! The levels of a recursive generator, with their bodies' types erased.
//!
//! A level is made before anyone knows which walk it will join. Until then it is an [`Unstarted`],
//! which holds just the closure. Its future is made later, on that walk's stack.
//!
//! # Invariants
//!
//! 1. **Matching `take`.** An `Unstarted` owns the closure in its `room`, and its `take` was made
//!    for that closure's type. It is called once.
//! 2. **Matching `run`.** A level on a stack is tagged with the [`run`] that was made for its type.
//! 3. **Borrows last.** Closures and their futures outlive `'a`, in which all types here are
//!    invariant, and which lasts until they are dropped.
//! 4. **One entrance.** While a level runs, its walk is touched only through the [`Entrance`] in its
//!    slot, which `delegate` uses at once and nobody keeps. That adds levels, and moves none.

#![allow(unsafe_code)]

use alloc::boxed::Box;
use alloc::collections::LinkedList;
use core::marker::PhantomData;
use core::mem::{self, MaybeUninit};
use core::ptr::{self, NonNull};
use core::task::Waker;

use super::stack::Stack;
use super::yielder::LevelYielder;
use super::{Recursive, Sendable, State};
use crate::stackless::machine::{self, Machine, Outcome, without_input};

type Level<'a, Y, Threads, F, Fut> = Machine<Y, Entrance<'a, Y, Threads>, (), F, Fut>;

type Run<'a, Y, Threads> = unsafe fn(&mut Walk<'a, Y, Threads>) -> Option<Y>;

/// A generator that has started.
pub(super) struct Walk<'a, Y, Threads> {
    // Fields drop in this order, a stack from its top, and a list from its front: innermost first.
    inner: Stack<Run<'a, Y, Threads>>,
    /// Levels cannot move, so a generator that is delegated to after it has started brings its own
    /// stack. These stacks wait for `inner` to end.
    outer: LinkedList<Stack<Run<'a, Y, Threads>>>,
    bodies: Bodies<'a>,
}

/// Has the auto traits of bodies about which nothing is known.
type Bodies<'a> = PhantomData<Box<dyn Future<Output = ()> + 'a>>;

impl<'a, Y, Threads> Walk<'a, Y, Threads> {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            inner: Stack::new(),
            outer: LinkedList::new(),
            bodies: PhantomData,
        }
    }

    /// Between items, the level that emitted last is on top of `inner`.
    #[inline]
    pub(super) fn is_over(&self) -> bool {
        self.inner.top_tag().is_none()
    }

    pub(super) fn levels(&self) -> usize {
        self.inner.len() + self.outer.iter().map(Stack::len).sum::<usize>()
    }

    /// Makes the levels of `generator` the innermost, and leaves it owning nothing.
    ///
    /// It is read where it lies: copying what was just written field by field stalls the processor.
    #[inline(always)]
    pub(super) fn enter(&mut self, generator: &mut Recursive<'a, Y, Threads>) {
        match &mut generator.0 {
            State::Unstarted(level) => {
                let take = mem::replace(&mut level.take, |_, _| {});
                // SAFETY: it cannot be called again (1: matching `take`).
                unsafe { take(&mut level.room, Some(self)) }
            }
            State::Started(walk) => self.enter_started(walk),
        }
    }

    #[cold]
    fn enter_started(&mut self, walk: &mut Self) {
        let mut waiting = mem::replace(self, mem::replace(walk, Self::new()));
        self.outer.push_back(waiting.inner);
        self.outer.append(&mut waiting.outer);
    }

    /// Frees `inner`, which is empty, and tells whether another stack has taken its place.
    #[inline(never)]
    fn leave_stack(&mut self) -> bool {
        let next = self.outer.pop_front();
        let found = next.is_some();
        self.inner = next.unwrap_or_else(Stack::new);
        found
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Option<Y> {
        let guard = FinishOnDrop(self);
        let item = loop {
            if let Some(&run) = guard.0.inner.top_tag() {
                // SAFETY: it was made for the top level (2: matching `run`).
                if let item @ Some(_) = unsafe { run(guard.0) } {
                    break item;
                }
            } else if !guard.0.leave_stack() {
                break None;
            }
        };
        mem::forget(guard);
        item
    }
}

/// Drops every level when one of them panics.
struct FinishOnDrop<'w, 'a, Y, Threads>(&'w mut Walk<'a, Y, Threads>);

impl<Y, Threads> Drop for FinishOnDrop<'_, '_, Y, Threads> {
    fn drop(&mut self) {
        *self.0 = Walk::new();
    }
}

/// Runs to the next item, or until the innermost level is of another type.
///
/// Most walks have levels of one type, so an item is one indirect call however many levels start and
/// end before it.
///
/// # Safety
///
/// The innermost level is of the type that `F` and `Fut` make.
unsafe fn run<'a, Y, Threads, F, Fut>(walk: &mut Walk<'a, Y, Threads>) -> Option<Y>
where
    F: FnOnce(LevelYielder<'a, Y, Threads>) -> Fut,
    Fut: Future<Output = ()>,
{
    let this = *walk.inner.top_tag()?;
    loop {
        // SAFETY: the caller's promise at first. Later the level's own `run` has the address of this
        // one (2: matching `run`), and functions with one address do the same. Nothing pops the level
        // while it runs (4: one entrance).
        let level = unsafe { walk.inner.top::<Level<'a, Y, Threads, F, Fut>>() };
        let (mut entrance, mut item) = (Some(Entrance(NonNull::from(&mut *walk))), None);
        match level.poll(without_input, &mut entrance, &mut item, Some(Waker::noop())) {
            Outcome::Emitted => return item,
            // It has delegated. If it has also ended, it says so again in its next turn.
            _ if entrance.is_none() => {}
            Outcome::Pending => machine::awaited_a_pending_future(),
            // SAFETY: it has not delegated, so it is still on top.
            _ => unsafe { walk.inner.pop::<Level<'a, Y, Threads, F, Fut>>() },
        }
        if !ptr::fn_addr_eq(*walk.inner.top_tag()?, this) {
            return None;
        }
    }
}

/// Lets a running level put others inside itself, once.
pub(super) struct Entrance<'a, Y, Threads>(NonNull<Walk<'a, Y, Threads>>);

// SAFETY: it is as good as a `&mut` to the walk (4: one entrance), and the walk is `Send`.
unsafe impl<Y: Send> Send for Entrance<'_, Y, Sendable> {}

impl<'a, Y, Threads> Entrance<'a, Y, Threads> {
    /// As [`Walk::enter`].
    #[inline(always)]
    pub(super) fn admit(mut self, generator: &mut Recursive<'a, Y, Threads>) {
        // SAFETY: the walk is alive, and nobody else is using it (4: one entrance).
        unsafe { self.0.as_mut() }.enter(generator);
    }
}

/// A closure that does not fit here is boxed. It is as large as a [`Walk`], whose place it shares.
type Room = MaybeUninit<[usize; 5]>;

const fn fits<F>() -> bool {
    size_of::<F>() <= size_of::<Room>() && align_of::<F>() <= align_of::<Room>()
}

/// A level's closure.
pub(super) struct Unstarted<'a, Y, Threads> {
    take: unsafe fn(&mut Room, Option<&mut Walk<'a, Y, Threads>>),
    room: Room,
    body: Bodies<'a>,
}

impl<'a, Y: 'a, Threads: 'a> Unstarted<'a, Y, Threads> {
    #[inline(always)]
    pub(super) fn new<F, Fut>(body: F) -> Self
    where
        F: FnOnce(LevelYielder<'a, Y, Threads>) -> Fut + 'a,
        Fut: Future<Output = ()> + 'a,
    {
        if const { fits::<F>() } {
            Self::holding(body)
        } else {
            Self::holding(Box::new(body))
        }
    }

    #[inline(always)]
    fn holding<F, Fut>(body: F) -> Self
    where
        F: FnOnce(LevelYielder<'a, Y, Threads>) -> Fut + 'a,
        Fut: Future<Output = ()> + 'a,
    {
        assert!(const { fits::<F>() });
        let mut room = Room::uninit();
        // SAFETY: the room is large enough, and aligned.
        unsafe { room.as_mut_ptr().cast::<F>().write(body) };
        Self {
            take: take::<Y, Threads, F, Fut>,
            room,
            body: PhantomData,
        }
    }
}

impl<Y, Threads> Drop for Unstarted<'_, Y, Threads> {
    fn drop(&mut self) {
        // SAFETY: the function and the room still match (1: matching `take`).
        unsafe { (self.take)(&mut self.room, None) }
    }
}

/// Moves the closure out of `room` and makes it the innermost level of `walk`, or else drops it.
///
/// # Safety
///
/// `room` holds an `F`, which nobody uses afterwards.
unsafe fn take<'a, Y, Threads, F, Fut>(room: &mut Room, walk: Option<&mut Walk<'a, Y, Threads>>)
where
    F: FnOnce(LevelYielder<'a, Y, Threads>) -> Fut + 'a,
    Fut: Future<Output = ()> + 'a,
{
    // SAFETY: the caller's promise.
    let body = unsafe { room.as_ptr().cast::<F>().read() };
    if let Some(walk) = walk {
        let level = || Level::<'a, Y, Threads, F, Fut>::Ready { body };
        // SAFETY: the level outlives the walk (3: borrows last).
        unsafe { walk.inner.push(run::<Y, Threads, F, Fut>, level) };
    }
}
