//! io_uring: operations are queued while tasks run, and one call submits them all and waits.
//!
//! The kernel does its share of the work only during that call (`DEFER_TASKRUN`, Linux 6.1), so
//! it never interrupts a task. Older kernels refuse the flag, and get readiness instead.
//!
//! # Invariants
//!
//! 1. **Jobs own their memory.** All memory that an operation names is on the heap and owned by its
//!    `Job`. The job stays in `jobs`, with that memory untouched, until its completion has been
//!    reaped. If it cannot be reaped, it is leaked.
//! 2. **Descriptors outlive jobs.** A job shares the ownership of a file, and a `Source` cancels
//!    its jobs, and waits for them, before it lets go of a socket.
//! 3. **One completion for each key.** An operation's user data is its job's key. A cancellation
//!    takes effect in queue order, so it cannot hit a later holder of the key.
//! 4. **Reported bytes are written.** The kernel has initialised as many as a read or a receive says.
//! 5. **The ring is the parent's.** The kernel never works on the memory of a forked child.

#![allow(unsafe_code)]

mod job;
mod operation;
mod socket;

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, OwnedFd};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use io_uring::types::{Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, opcode, squeue};
use mio::{Interest, unix::SourceFd};
use rustix::event::{EventfdFlags, eventfd};
use slab::Slab;

use super::reactor::{INTERRUPT, Reactor};
use super::waiters::WakeQueue;
use crate::rt::task::Waiter;
use job::{Job, Request, Stage};

pub(crate) use job::Completion;
pub(crate) use operation::{FileOp, read_at};
pub(super) use socket::SocketJobs;
pub(crate) use socket::SocketOp;

/// A fuller queue is submitted early. The kernel keeps completions that do not fit.
const SUBMISSIONS: u32 = 256;
const COMPLETIONS: u32 = 4096;

/// User data that is no job's key.
const POLLER: u64 = u64::MAX;
const CANCELLATION: u64 = u64::MAX - 1;

pub(super) struct Ring {
    uring: RefCell<IoUring>,
    jobs: RefCell<ManuallyDrop<Slab<Job>>>,
    in_flight: Cell<usize>,
    file_reads: Cell<usize>,
    /// An operation is in flight that completes when the reactor has events.
    watching_poller: Cell<bool>,
    /// Tells the reactor of completions, when it is the reactor that a host watches.
    signal: OnceCell<OwnedFd>,
}

impl Ring {
    pub(super) fn new() -> io::Result<Self> {
        let uring = IoUring::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_submit_all()
            .setup_cqsize(COMPLETIONS)
            .build(SUBMISSIONS)?;
        // A sandbox may allow the one call and forbid the other.
        uring.submit()?;
        Ok(Self {
            uring: RefCell::new(uring),
            jobs: RefCell::default(),
            in_flight: Cell::new(0),
            file_reads: Cell::new(0),
            watching_poller: Cell::new(false),
            signal: OnceCell::new(),
        })
    }

    /// From now on the reactor watches the ring, and not the other way round.
    pub(super) fn report_to(&self, reactor: &Reactor) -> io::Result<()> {
        // The poller reports each signal as an edge, so the descriptor is never read.
        let signal = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let descriptor = signal.as_raw_fd();
        let source = &mut SourceFd(&descriptor);
        reactor.with_registry(|it| it.register(source, INTERRUPT, Interest::READABLE))?;
        let uring = self.uring.borrow();
        uring.submitter().register_eventfd(signal.as_raw_fd())?;
        self.signal.get_or_init(|| signal);
        Ok(())
    }

    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.in_flight.get() != 0
    }

    pub(super) fn is_reading_files(&self) -> bool {
        self.file_reads.get() != 0
    }

    #[inline]
    fn has_queued(&self) -> bool {
        !self.uring.borrow_mut().submission().is_empty()
    }

    /// Hands the kernel what is queued.
    pub(super) fn submit(&self) {
        if self.has_queued() {
            expect_entry(self.enter(0, None));
        }
    }

    /// Like `submit`, but goes on until the kernel has taken everything.
    fn submit_all(&self, woken: &WakeQueue) {
        while self.has_queued() {
            expect_entry(self.enter(0, None));
            self.reap(woken);
        }
    }

    /// Drops a forked child's copies of the jobs, and wakes those who wait for them. Invariant 5
    /// (the ring is the parent's) allows it.
    pub(super) fn disown_jobs(&self, woken: &WakeQueue) {
        let mut jobs = ManuallyDrop::into_inner(self.jobs.take());
        for (_, job) in jobs.iter_mut() {
            if let Stage::Awaited(waiter) = &mut job.stage {
                waiter.take().into_iter().for_each(|it| woken.push(it));
            }
        }
    }

    /// Submits, takes all that is complete without blocking, and says whether there was any.
    pub(super) fn look(&self, woken: &WakeQueue) -> bool {
        let before = self.in_flight.get();
        loop {
            // The kernel finishes only a handful of operations unless it is asked for more.
            expect_entry(self.enter(self.in_flight.get(), Some(Duration::ZERO)));
            if self.reap(woken) < COMPLETIONS as usize {
                return self.in_flight.get() < before;
            }
        }
    }

    /// Submits, and waits for a completion or one of the reactor's events.
    pub(super) fn wait(
        &self,
        reactor: &Reactor,
        limit: Option<(Instant, Duration)>,
        woken: &WakeQueue,
    ) {
        if self.signal.get().is_some() {
            self.submit();
            reactor.wait(limit, woken);
            self.look(woken);
            return;
        }
        if !self.watching_poller.get() {
            let poller = Fd(reactor.with_registry(AsRawFd::as_raw_fd));
            let watch = opcode::PollAdd::new(poller, libc::POLLIN as u32).build();
            self.make_room(woken);
            // SAFETY: it names no memory, and the driver drops its ring before its reactor.
            unsafe { self.push(&watch.user_data(POLLER)) };
            self.watching_poller.set(true);
        }
        // Making room may have reaped something.
        let wanted = usize::from(woken.is_empty());
        expect_entry(self.enter(wanted, limit.map(|(_, timeout)| timeout)));
        self.reap(woken);
        if !self.watching_poller.get() {
            reactor.look(woken);
        }
    }

    /// Queues an operation and returns its key. For a socket, the caller keeps invariant 2
    /// (descriptors outlive jobs).
    #[inline]
    fn start(&self, request: Request, buffer: Vec<u8>, woken: &WakeQueue) -> usize {
        self.make_room(woken);
        let mut jobs = self.jobs.borrow_mut();
        let key = jobs.insert(Job::new(request, buffer));
        let job = &mut jobs[key];
        let entry = job.entry().user_data(key as u64);
        // SAFETY: invariants 1 (jobs own their memory) and 2 (descriptors outlive jobs).
        unsafe { self.push(&entry) };
        self.in_flight.set(self.in_flight.get() + 1);
        let file_reads = self.file_reads.get() + usize::from(job.reads_file());
        self.file_reads.set(file_reads);
        key
    }

    /// Frees the key once it is ready.
    #[inline]
    fn poll(&self, key: usize, waker: &Waker) -> Poll<Completion> {
        loop {
            let mut jobs = self.jobs.borrow_mut();
            match &jobs[key].stage {
                Stage::Awaited(Some(waiter)) if waiter.will_wake(waker) => return Poll::Pending,
                Stage::Complete(_) => return Poll::Ready(jobs.remove(key).finish()),
                _ => drop(jobs),
            }
            // Cloning or dropping a waker may re-enter, and even complete the operation.
            if self.restage(key, Stage::Awaited(Some(Waiter::new(waker)))) {
                return Poll::Pending;
            }
        }
    }

    /// Changes who waits for an operation. False if it is complete.
    #[inline]
    fn restage(&self, key: usize, stage: Stage) -> bool {
        let mut jobs = self.jobs.borrow_mut();
        let job = &mut jobs[key];
        let in_flight = job.is_in_flight();
        let _displaced = match in_flight {
            true => std::mem::replace(&mut job.stage, stage),
            false => stage,
        };
        drop(jobs);
        in_flight
    }

    /// Cancels an operation on a socket, and waits for its outcome.
    ///
    /// Such an operation is either done or waiting for readiness, so this does not block.
    fn cut_short(&self, key: usize, woken: &WakeQueue) {
        self.cancel(key, woken);
        while self.jobs.borrow()[key].is_in_flight() {
            expect_entry(self.enter(1, None));
            self.reap(woken);
        }
    }

    /// Cuts an operation short, and frees the key.
    #[cold]
    fn cancel_and_finish(&self, key: usize, woken: &WakeQueue) -> Completion {
        self.restage(key, Stage::Awaited(None));
        self.cut_short(key, woken);
        self.jobs.borrow_mut().remove(key).finish()
    }

    /// Cuts a receive short and takes its outcome. The key's holder is told that it was cancelled.
    #[cold]
    fn recall(&self, key: usize, woken: &WakeQueue) -> Completion {
        self.cut_short(key, woken);
        self.jobs.borrow_mut()[key].take_outcome()
    }

    /// Cancels an operation without waiting: its job is dropped when it completes.
    #[cold]
    fn abandon(&self, key: usize, woken: &WakeQueue) {
        self.cancel(key, woken);
        if !self.restage(key, Stage::Abandoned) {
            self.jobs.borrow_mut().remove(key);
        } else {
            // The job keeps its file open, and the thread may never run an executor again.
            self.look(woken);
        }
    }

    pub(super) fn finish_abandoned(&self, woken: &WakeQueue) {
        for key in self.keys(|job| matches!(job.stage, Stage::Abandoned)) {
            while self.jobs.borrow().contains(key) {
                expect_entry(self.enter(1, None));
                self.reap(woken);
            }
        }
    }

    fn cancel(&self, key: usize, woken: &WakeQueue) {
        self.make_room(woken);
        if self.jobs.borrow().get(key).is_some_and(Job::is_in_flight) {
            let cancellation = opcode::AsyncCancel::new(key as u64).build();
            // SAFETY: it names no memory and no descriptor.
            unsafe { self.push(&cancellation.user_data(CANCELLATION)) };
        }
    }

    fn keys(&self, wanted: impl Fn(&Job) -> bool) -> Vec<usize> {
        let jobs = self.jobs.borrow();
        let jobs = jobs.iter().filter(|(_, job)| wanted(job));
        jobs.map(|(key, _)| key).collect()
    }

    #[inline]
    fn make_room(&self, woken: &WakeQueue) {
        while self.uring.borrow_mut().submission().is_full() {
            expect_entry(self.enter(0, None));
            self.reap(woken);
        }
    }

    /// # Safety
    ///
    /// What `entry` names must stay valid until it completes.
    #[inline]
    unsafe fn push(&self, entry: &squeue::Entry) {
        // SAFETY: the caller's promise.
        let pushed = unsafe { self.uring.borrow_mut().submission().push(entry) };
        pushed.expect("room was made");
    }

    /// Submits what is queued, and waits for `wanted` completions or for `timeout`.
    fn enter(&self, wanted: usize, timeout: Option<Duration>) -> io::Result<()> {
        let uring = self.uring.borrow();
        let timeout = timeout.map(Timespec::from);
        let arguments = match &timeout {
            Some(timeout) => SubmitArgs::new().timespec(timeout),
            None => SubmitArgs::new(),
        };
        // An idle server should not show as waiting for a disk.
        let mut flags = EnterFlags::empty();
        flags.set(EnterFlags::NO_IOWAIT, uring.params().is_feature_no_iowait());
        let submitter = uring.submitter();
        match submitter.submit_with_args_and_flags(wanted, &arguments, flags) {
            Ok(_) => Ok(()),
            Err(error) => match error.raw_os_error() {
                Some(libc::ETIME | libc::EINTR | libc::EBUSY | libc::EAGAIN) => Ok(()),
                _ => Err(error),
            },
        }
    }

    /// Takes what is in the completion queue, and returns how much that was.
    fn reap(&self, woken: &WakeQueue) -> usize {
        let mut uring = self.uring.borrow_mut();
        let mut jobs = self.jobs.borrow_mut();
        let completions = uring.completion();
        let count = completions.len();
        for completion in completions {
            let key = match completion.user_data() {
                CANCELLATION => continue,
                POLLER => {
                    self.watching_poller.set(false);
                    continue;
                }
                key => key as usize,
            };
            let job = &mut jobs[key];
            self.in_flight.set(self.in_flight.get() - 1);
            let file_reads = self.file_reads.get() - usize::from(job.reads_file());
            self.file_reads.set(file_reads);
            match std::mem::replace(&mut job.stage, Stage::Complete(completion.result())) {
                Stage::Awaited(Some(waiter)) => woken.push(waiter),
                Stage::Abandoned => drop(jobs.remove(key)),
                Stage::Awaited(None) | Stage::Complete(_) => {}
            }
        }
        count
    }
}

fn expect_entry(outcome: io::Result<()>) {
    if let Err(error) = outcome {
        panic!("io_uring stopped working: {error}");
    }
}

impl Drop for Ring {
    /// Every future holds the driver, so only abandoned jobs are left, and each has been cancelled.
    fn drop(&mut self) {
        let woken = WakeQueue::default();
        while self.is_busy() {
            if self.enter(1, None).is_err() {
                return;
            }
            self.reap(&woken);
        }
        drop(std::mem::take(&mut **self.jobs.get_mut()));
    }
}
