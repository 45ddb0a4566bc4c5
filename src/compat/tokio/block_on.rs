//! Both schedulers on one thread: our executor is the future that a tokio runtime blocks on.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{self, Poll, Waker};

use tokio::runtime::{Builder, LocalOptions};
use tokio::task::coop;

use super::caller::HOST;
use super::events::Events;
use super::stand_in::StandIn;
use crate::executor::refuse_nesting;
use crate::pool::{self, membership::Membership};
use crate::rt::context::{Context, FinishOnDrop};
use crate::rt::executor::{ClearOnDrop, Guest, HostBudget};

/// Runs `future` to its end, with twoply's executor and a tokio runtime sharing this thread.
///
/// It stands in for `#[tokio::main]` and for [`twoply::block_on`](crate::block_on). The sockets,
/// timers and `spawn` of each work in the tasks of both and on fibers, and so do the libraries
/// built on them. tokio's runtime is a `LocalRuntime`, so `tokio::task::spawn_local` works too.
///
/// When `future` ends, twoply's tasks are cancelled, and then tokio's. As when a tokio runtime is
/// dropped, closures that its `spawn_blocking` has started are waited for.
///
/// A deadlock is never reported here, since a task of tokio's might yet end any wait.
///
/// # Panics
///
/// - If `future` panics.
/// - Inside a task or a `block_on` of either library.
/// - If the clock is [paused](crate::time::pause).
/// - If the system refuses the descriptors that the two need.
///
/// # Examples
///
/// ```
/// use twoply::{Awaitable, compat, time::Duration};
///
/// let answer = compat::tokio::block_on(async {
///     let task = tokio::spawn(async { 41 });
///     let fiber = twoply::spawn_fiber(|| {
///         tokio::time::sleep(Duration::from_millis(1)).wait();
///         task.wait().unwrap() + 1
///     });
///     fiber.await.unwrap()
/// });
/// assert_eq!(answer, 42);
/// ```
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    match run(
        &mut Builder::new_current_thread(),
        pin!(Some(future)),
        || false,
    ) {
        Ok(output) => output,
        Err(error) => panic!("`compat::tokio::block_on` cannot start its runtime: {error}"),
    }
}

impl pool::Builder {
    /// Has each worker run a tokio runtime of its own too, as
    /// [`compat::tokio::block_on`](block_on) does. Jobs can then use tokio's sockets, timers and
    /// `spawn`, and what they spawn stays on their thread.
    pub fn with_tokio(self) -> Self {
        self.host(|is_asleep: Arc<AtomicBool>, worker| {
            let was_called = Arc::new(AtomicBool::new(false));
            let (sleeping, call) = (is_asleep.clone(), was_called.clone());
            let mut builder = Builder::new_current_thread();
            // The worker's end waits for tokio's blocking threads, so those count as the pool's.
            let pool = Membership::current().expect("this is a worker");
            builder.on_thread_start(move || pool.join());
            builder.on_thread_park(move || sleeping.store(true, Ordering::SeqCst));
            builder.on_thread_unpark(move || {
                if !is_asleep.swap(false, Ordering::SeqCst) {
                    call.store(true, Ordering::Relaxed);
                }
            });
            let is_urgent = || was_called.swap(false, Ordering::Relaxed);
            run(&mut builder, pin!(Some(worker)), is_urgent)
        })
    }
}

/// `is_urgent` says when `future` must be polled before any of our tasks.
#[track_caller]
fn run<F: Future>(
    builder: &mut Builder,
    future: Pin<&mut Option<F>>,
    is_urgent: impl Fn() -> bool,
) -> io::Result<F::Output> {
    refuse_nesting("compat::tokio::block_on");
    let site = Location::caller();
    let runtime = builder.enable_all().build_local(LocalOptions::default())?;
    let handle = runtime.handle().clone();
    // Destructors may use either library, so both stay in reach until all the tasks have gone.
    let _inside_tokio = handle.enter();
    let (context, _finish) = (Context::current(), FinishOnDrop);
    let (mut scheduler, mut has_started) = (context.new_scheduler(), false);
    let outer_host = HOST.replace(Some(handle.id()));
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        context.enter(&scheduler, |run| {
            let mut future = ClearOnDrop(future);
            let sides = RefCell::new((run.as_guest()?, Events::new(&context.driver)?));
            let stand_in = StandIn::spawn(&runtime);
            let on_work = stand_in.waker();
            let rest = |guest: &mut Guest<'_, '_>, events: &mut Events<'_>| {
                let root = stand_in.root();
                events.wake_after(guest.rest::<Coop>(root, &on_work), root);
            };
            let tasks_turn = || {
                let (guest, events) = &mut *sides.borrow_mut();
                guest.run_tasks::<Coop>(is_urgent());
                rest(guest, events);
            };
            let root = poll_fn(|cx| {
                has_started = true;
                let (guest, events) = &mut *sides.borrow_mut();
                Coop::with_whole(|| stand_in.meet_root(cx));
                let may_have_io = Coop::with_whole(|| events.may_have_io(cx));
                let poll = guest.run::<Coop, _>(future.get(), site, is_urgent(), may_have_io);
                if poll.is_pending() {
                    rest(guest, events);
                }
                poll
            });
            Ok(stand_in.lending(&tasks_turn, || runtime.block_on(root)))
        })
    }));
    HOST.set(outer_host);
    // Ours go first: tokio waits for its blocking closures, and those may be waiting for ours.
    scheduler.cancel_all();
    context.enter(&scheduler, |_| match has_started {
        true => drop(runtime),
        // Inside another runtime, a drop would hide tokio's panic about that behind a second one.
        false => runtime.shutdown_background(),
    });
    drop(scheduler);
    outcome.unwrap_or_else(|payload| resume_unwind(payload))
}

/// tokio's budget, which makes a task yield when its channels and sockets are always ready.
struct Coop;

impl Coop {
    #[inline]
    fn take_one() -> Poll<coop::RestoreOnPending> {
        coop::poll_proceed(&mut task::Context::from_waker(Waker::noop()))
    }
}

impl HostBudget for Coop {
    #[inline]
    fn with_whole<R>(poll: impl FnOnce() -> R) -> R {
        // tokio gave its root a whole budget, and this puts back all that is spent after it.
        let _restore = Self::take_one();
        poll()
    }

    fn spend() -> bool {
        Self::take_one().map(|unit| unit.made_progress()).is_ready()
    }
}
