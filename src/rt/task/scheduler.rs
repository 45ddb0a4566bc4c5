//! The safe face of a core: owning it, entering it, spawning on it and polling its tasks.

#![allow(unsafe_code)]

use std::any::Any;
use std::marker::PhantomData;
use std::panic::Location;
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::budget::Budget;
use super::cell::{Body, Observer, Role};
use super::core::{Attachment, Core, Counters, entered, replace_entered};
use super::header::{Holds, State, TaskPtr, TaskRef};
use super::join::Join;
use super::join_error::Failure;
use crate::chain::Barrier;
use crate::rt::park::{TurnRequest, Unparker};

/// Owns a core. Dropping it cancels the tasks that are left.
pub(crate) struct Scheduler(NonNull<Core>);

impl Scheduler {
    pub(crate) fn new(unparker: Unparker) -> Self {
        Self(Core::create(unparker))
    }

    #[inline]
    pub(crate) fn get(&self) -> SchedulerRef<'_> {
        SchedulerRef(self.0, PhantomData)
    }

    /// Runs `action` with this as the thread's executor, or returns `None` if it is running already.
    #[inline]
    pub(crate) fn enter<R>(&self, action: impl FnOnce(&mut Entered<'_>) -> R) -> Option<R> {
        // A core's entries do not nest, so its queue is never popped inside a task (invariant 7,
        // queue). A guard could be forgotten, which is why this takes a closure.
        let is_free = !self.get().core().is_in_use.get();
        is_free.then(|| action(&mut Entered::new(self.get())))
    }

    /// Cancels every task, oldest first, and then those that their destructors spawn.
    #[inline]
    pub(crate) fn cancel_all(&mut self) {
        let scheduler = self.get();
        let core = scheduler.core();
        if core.live.get() != 0 {
            // `&mut self` shows that this core is not entered, though another may be.
            let _entered = Entered::new(scheduler);
            core.closing.set(true);
            // The tasks are queued afresh so that they go oldest first, whatever their sizes and
            // states.
            while let Some(task) = core.queue.pop() {
                task.clear(State::QUEUED);
            }
            scheduler
                .tasks()
                .into_iter()
                .for_each(|task| task.0.schedule());
            while let Some(task) = core.queue.pop() {
                // SAFETY: the task has just left the queue (invariant 7, queue).
                unsafe { core.cancel(task) };
            }
            core.closing.set(false);
        }
        scheduler.tidy();
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        // Only `process::exit` drops what is borrowed, if a thread-local holds it. The task that
        // called that is in mid-poll, and its state is not fit to be dropped.
        if self.get().core().is_in_use.get() {
            return;
        }
        self.cancel_all();
        self.get().core().with_cells(|cells| {
            for survivor in cells.filter(|cell| cell.refs.get() != 0) {
                survivor.holds.update(|holds| holds | Holds::CORE);
                std::mem::forget(survivor.share_core());
            }
        });
        // SAFETY: this is the count that `create` gave us.
        unsafe { Core::drop_count(self.0) };
    }
}

/// A core whose `Scheduler` is alive.
#[derive(Clone, Copy)]
pub(crate) struct SchedulerRef<'a>(NonNull<Core>, PhantomData<&'a Scheduler>);

/// Calls `action` with the executor that this thread is running, if any.
///
/// `action` runs foreign code only behind a barrier of its own (invariant 8, entry).
#[inline(always)]
pub(crate) fn with_entered<R>(action: impl FnOnce(Option<SchedulerRef<'_>>) -> R) -> R {
    action(NonNull::new(entered().cast_mut()).map(|core| SchedulerRef(core, PhantomData)))
}

impl<'a> SchedulerRef<'a> {
    #[inline]
    fn core(self) -> &'a Core {
        // SAFETY: the scheduler holds the core.
        unsafe { self.0.as_ref() }
    }

    /// Makes a task that is not yet queued.
    #[inline(always)]
    pub(crate) fn create<B: Body>(
        self,
        body: B,
        observer: impl Observer<B::Output>,
        site: &'static Location<'static>,
    ) -> Join<B::Output> {
        const STATE: u8 = State::JOINABLE.bits();
        // SAFETY: the core is ours. One reference is the task's own, and one goes to the `Join`.
        unsafe { Join::new(Core::allocate::<_, _, STATE>(self.0, body, observer, site)) }
    }

    #[inline(always)]
    pub(crate) fn spawn<B: Body>(
        self,
        body: B,
        observer: impl Observer<B::Output>,
        site: &'static Location<'static>,
    ) -> Join<B::Output> {
        const STATE: u8 = State::JOINABLE.union(State::QUEUED).bits();
        // SAFETY: as in `create`.
        unsafe { Join::new(Core::allocate::<_, _, STATE>(self.0, body, observer, site)) }
    }

    /// Lets `attachment` find `value` for as long as something else keeps that alive.
    pub(crate) fn attach<T: Attachment>(self, value: &Arc<T>) {
        self.core().attachment.set(Some(Arc::<T>::downgrade(value)));
    }

    pub(crate) fn attachment<T: Attachment>(self) -> Option<Arc<T>> {
        let any: Arc<dyn Any + Send + Sync> = self.any_attachment()?;
        any.downcast().ok()
    }

    /// As [`Attachment::watch_for_work`].
    pub(crate) fn watch_attachment(self) -> bool {
        self.any_attachment().is_some_and(|it| it.watch_for_work())
    }

    fn any_attachment(self) -> Option<Arc<dyn Attachment>> {
        let weak = self.core().attachment.take()?;
        let value = weak.upgrade();
        self.core().attachment.set(Some(weak));
        value
    }

    #[inline]
    pub(crate) fn current(self) -> Option<TaskRef> {
        self.core().current.get().map(TaskRef::new)
    }

    #[inline]
    pub(crate) fn budget(self) -> &'a Budget {
        &self.core().budget
    }

    #[inline]
    pub(crate) fn counters(self) -> &'a Counters {
        &self.core().counters
    }

    /// The tasks that the user spawned and that have not finished.
    pub(crate) fn live_tasks(self) -> usize {
        self.core().live.get() - self.core().internal.get()
    }

    fn with_unfinished<R>(self, visit: impl FnOnce(&mut dyn Iterator<Item = TaskPtr>) -> R) -> R {
        self.core()
            .with_cells(|cells| visit(&mut cells.filter(|cell| !cell.has(State::FINISHED))))
    }

    /// Every cell that has not finished, oldest first.
    pub(crate) fn tasks(self) -> Vec<TaskRef> {
        let mut tasks = Vec::with_capacity(self.core().live.get());
        self.with_unfinished(|all| tasks.extend(all.map(TaskRef::new)));
        tasks.sort_unstable_by_key(TaskRef::id);
        tasks
    }

    /// Whether a waker could still end a wait. If so, dropping that one elsewhere will unpark.
    pub(crate) fn watch_wakers(self) -> bool {
        self.with_unfinished(|all| {
            all.filter(|task| task.vtable.role != Role::Internal)
                .any(TaskPtr::watch_wakers)
        })
    }

    #[inline]
    pub(crate) fn has_runnable(self) -> bool {
        !self.core().queue.is_empty()
    }

    /// How many tasks are queued, or a few more.
    pub(crate) fn runnable(self) -> usize {
        if self.has_runnable() {
            self.core().queue.len() as usize
        } else {
            0
        }
    }

    /// Queues the tasks that other threads have woken.
    pub(crate) fn drain_inbox(self) {
        self.core().drain_inbox();
    }

    /// Gives back memory that a burst left behind.
    #[inline]
    pub(crate) fn tidy(self) {
        self.drain_inbox();
        self.core().queue.shrink_if_empty();
    }

    /// Arranges an unpark for as soon as there is a task to run.
    pub(crate) fn notify_host_of_work(self) {
        self.drain_inbox();
        if self.has_runnable() {
            self.core().unparker.unpark();
        } else {
            self.core().queue.set_alarm(true);
        }
    }
}

impl TaskRef {
    /// Starts a task that `create` has just made: at once if it can, else in its turn.
    pub(crate) fn start_eagerly(&self) {
        let (task, core) = (self.0, self.0.core());
        let is_new = self.status() == crate::Status::Ready && !task.has(State::QUEUED);
        if !is_new || core.closing.get() || !std::ptr::eq(core, entered()) {
            return task.schedule();
        }
        let _barrier = Barrier::raise();
        // The parent is held by a reference, as it need not be running: a foreign waker may have
        // called us.
        let parent = core.current.get().map(TaskRef::new);
        let budget = core.budget.clone();
        // SAFETY: the core is entered, and the task is new and not queued.
        unsafe { core.run(task, false, || ()) };
        core.budget.restore(&budget);
        let parent = parent.filter(|parent| parent.0.has(State::RUNNING));
        core.current.set(parent.map(|parent| parent.0));
    }
}

/// Why `Entered::poll_tasks` returned.
#[derive(PartialEq)]
pub(crate) enum Stop {
    Spent,
    /// It is the root's turn; the caller is to call `poll_root`.
    Root,
    Empty,
}

/// Proof that this thread is running the core, and is not inside one of its tasks.
pub(crate) struct Entered<'a> {
    scheduler: SchedulerRef<'a>,
    outer: *const Core,
    /// Counts as the root's reference to itself.
    root: Option<TaskPtr>,
    _barrier: Barrier,
}

/// The body of the cell that lends `block_on`'s future a waker and a place in the queue.
struct Root;

impl Body for Root {
    type Output = ();
    const ROLE: Role = Role::Root;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        unreachable!("`poll_tasks` leaves the root to its caller")
    }
}

impl<'a> Entered<'a> {
    #[inline]
    fn new(scheduler: SchedulerRef<'a>) -> Self {
        scheduler.core().queue.set_alarm(false);
        scheduler.core().is_in_use.set(true);
        Self {
            scheduler,
            outer: replace_entered(scheduler.0.as_ptr()),
            root: None,
            _barrier: Barrier::raise(),
        }
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> SchedulerRef<'a> {
        self.scheduler
    }

    /// Polls tasks in turn, taking one from `allowance` for each, and says why it stopped.
    /// Raising `turn` stops it as if the allowance were spent.
    // This is not inlined, so that the loop keeps its registers whatever the caller is.
    #[inline(never)]
    pub(crate) fn poll_tasks(&mut self, allowance: &mut u32, turn: &TurnRequest) -> Stop {
        let (core, mut left) = (self.scheduler.core(), *allowance);
        // What `left` will be for the task straight after a fiber that left the thread in its usual
        // state. Unlike a flag, this costs async tasks nothing.
        let mut usual_at = u32::MAX;
        let stop = 'tasks: loop {
            // Async tasks have a loop of their own, as a switch to a fiber spares no register.
            let task = loop {
                if left == 0 || turn.is_raised() {
                    break 'tasks Stop::Spent;
                }
                left -= 1;
                let Some(entry) = core.queue.pop_entry() else {
                    break 'tasks Stop::Empty;
                };
                let Some(task) = entry else { continue };
                let vtable = task.vtable;
                if task.has(State::ABORTED | State::ROOT) || vtable.role == Role::Fiber {
                    break task;
                }
                core.begin_poll(task);
                // SAFETY: we have just set `RUNNING`, on a task that has left the queue.
                unsafe { (vtable.poll)(task) };
            };
            if !task.has(State::ABORTED | State::ROOT) {
                // SAFETY: the task has just left the queue (invariant 7, queue), and `&mut self`
                // shows that no task is running.
                unsafe { core.run(task, usual_at == left, || usual_at = left.wrapping_sub(1)) };
            } else if task.has(State::ROOT) {
                task.clear(State::QUEUED);
                break Stop::Root;
            } else {
                // SAFETY: `cancel` has the same conditions as `run`.
                unsafe { core.cancel(task) };
            }
        };
        *allowance = left;
        stop
    }

    /// Comes before another scheduler runs its tasks inside this entry. `spend` is its budget.
    #[cfg(feature = "tokio")]
    #[inline]
    pub(crate) fn lend_to_host(&mut self, spend: fn() -> bool) {
        self.scheduler.core().current.set(None);
        self.scheduler.budget().defer_to(Some(spend));
    }

    #[cfg(feature = "tokio")]
    #[inline]
    pub(crate) fn take_from_host(&mut self) {
        self.scheduler.core().queue.set_alarm(false);
        self.scheduler.budget().defer_to(None);
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn is_root_queued(&self) -> bool {
        self.root.is_some_and(|root| root.has(State::QUEUED))
    }

    /// Marks the end of the queue, for `has_reached`.
    pub(crate) fn mark(&self) -> u32 {
        self.scheduler.core().queue.tail()
    }

    /// Whether everything that was queued at `mark` has had its turn.
    pub(crate) fn has_reached(&self, mark: u32) -> bool {
        self.scheduler.core().queue.has_reached(mark)
    }

    /// Polls `future` as a task that lasts until the end of this entry.
    #[inline(always)]
    pub(crate) fn poll_root<F: Future>(
        &mut self,
        future: Pin<&mut F>,
        site: &'static Location<'static>,
    ) -> Poll<F::Output> {
        let scheduler = self.scheduler;
        // SAFETY: the core is ours, and the one reference is the root's own.
        let create = || unsafe {
            Core::allocate::<_, _, { State::ROOT.bits() }>(scheduler.0, Root, (), site)
        };
        let root = *self.root.get_or_insert_with(create);
        assert!(!root.has(State::QUEUED), "the root is polled out of turn");
        scheduler.core().begin_poll(root);
        let poll = future.poll(&mut Context::from_waker(&root.borrowed_waker()));
        root.clear(State::RUNNING);
        poll
    }
}

impl Drop for Entered<'_> {
    #[inline]
    fn drop(&mut self) {
        let core = self.scheduler.core();
        if let Some(root) = self.root {
            core.internal.update(|internal| internal - 1);
            // SAFETY: a `Root` has nothing to drop, and no `Join`.
            unsafe { root.complete() };
        }
        core.current.set(None);
        core.is_in_use.set(false);
        replace_entered(self.outer);
    }
}
