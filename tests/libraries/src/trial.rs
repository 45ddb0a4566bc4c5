//! What every library is put through.

use std::cell::RefCell;
use std::io::{Read, Seek};
use std::rc::Rc;
use std::time::{Duration, Instant};

use twoply::task::{self, JoinHandle, stats};
use twoply::{block_on, spawn_fiber};

use crate::gate::{File, Gate, Trace};
use crate::heap;

pub const COPIES: usize = 16;

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Job = Rc<dyn Fn(&Rc<Gate>) -> Outcome>;

/// Runs copies of `job` at once on this thread: first to their end, and then cancelling each at a
/// different step. The job asserts its own results, and passes its gate only inside the library.
pub fn trial(job: impl Fn(&Rc<Gate>) -> Outcome + 'static) {
    let job: Job = Rc::new(job);
    let steps = block_on(interleave(&job));
    // Caches fill in the first rounds, but a leak grows in every one.
    let mut growth = (0..4).map(|_| {
        let before = heap::blocks();
        block_on(cancel(&job, &steps));
        heap::blocks() - before
    });
    assert!(growth.any(|blocks| blocks <= 0), "cancelling leaks memory");
}

/// A trial of a job that writes a file and then reads it back.
pub fn round_trip(
    write: impl Fn(&Gate, &mut File) -> Outcome + 'static,
    read: impl Fn(&Gate, &mut File) -> Outcome + 'static,
) {
    trial(move |gate| {
        let mut file = gate.file(Vec::new());
        write(gate, &mut file)?;
        file.rewind()?;
        read(gate, &mut file)
    });
}

/// Reads to the end, which must give the copy's own text.
pub fn expect_text(gate: &Gate, reader: impl Read) -> Outcome {
    assert_eq!(std::io::read_to_string(reader)?, gate.text());
    Ok(())
}

/// Returns how many steps each copy took.
async fn interleave(job: &Job) -> Vec<usize> {
    let trace = Trace::default();
    let start = |copy| {
        let (job, gate) = (Rc::clone(job), Gate::new(copy, usize::MAX, &trace));
        spawn_fiber(move || job(&gate))
    };
    for fiber in Vec::from_iter((0..COPIES).map(start)) {
        fiber.await.unwrap().unwrap();
    }
    let trace = trace.take();
    let steps_in = |part: &[usize], copy| part.iter().filter(|it| **it == copy).count();
    let (early, late) = trace.split_at(trace.len() / 2);
    let is_midway = |copy| steps_in(early, copy) > 0 && steps_in(late, copy) > 0;
    assert!((0..COPIES).all(is_midway), "the copies did not overlap");
    Vec::from_iter((0..COPIES).map(|copy| steps_in(&trace, copy)))
}

async fn cancel(job: &Job, steps: &[usize]) {
    let (trace, failures) = (Trace::default(), Rc::new(RefCell::new(Vec::new())));
    let start = |copy: usize| {
        let gate = Gate::new(copy, (steps[copy] - 1) * copy / (COPIES - 1), &trace);
        let (job, own, failures) = (Rc::clone(job), Rc::clone(&gate), Rc::clone(&failures));
        let body = move || job(&own).inspect_err(|_| failures.borrow_mut().push(copy));
        (gate, spawn_fiber(body))
    };
    let mut copies = Vec::from_iter((0..COPIES).map(start));
    until(|| (copies.iter()).all(|(gate, fiber)| gate.is_shut() || fiber.is_finished())).await;
    assert_eq!(*failures.borrow(), [0; 0], "these failed by themselves");
    // A socket may take fewer steps than it did before, so the last copies can get to their end.
    copies.retain(|(gate, _)| gate.is_shut());
    assert!(copies.len() > COPIES / 2 && stats().stacks_in_use >= copies.len());

    // The oldest goes first, which is the order that nested calls never end in.
    for (gate, fiber) in copies {
        fiber.abort();
        assert!(!fiber.await.is_err_and(|error| error.is_panic()));
        let failure = failures.borrow_mut().pop();
        assert_eq!(failure, Some(gate.copy), "the call returned no error");
    }
    until(|| stats().live_tasks == 0).await;
    assert_eq!((stats().stacks_in_use, stats().fibers_leaked), (0, 0));
    assert_eq!(Rc::strong_count(&trace), 1, "a stream or callback was kept");
}

/// Lets the other tasks run until `is_so`.
pub async fn until(is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_so() {
        assert!(Instant::now() < deadline, "stuck: {}", task::dump());
        task::yield_now().await;
    }
}

/// The other end of a job's connection, which ends with the job.
pub struct Peer(JoinHandle<Outcome>);

impl Peer {
    pub fn spawn(body: impl FnOnce() -> Outcome + 'static) -> Self {
        Self(spawn_fiber(body))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[test]
#[should_panic(expected = "cancelling leaks memory")]
fn a_trial_notices_a_leak() {
    trial(|gate| {
        let text = gate.text();
        let passed = (0..20).try_for_each(|_| gate.pass());
        Ok(passed.inspect_err(|_| std::mem::forget(text))?)
    });
}

#[test]
#[should_panic(expected = "the call returned no error")]
fn a_trial_notices_an_error_that_is_taken_for_the_end() {
    trial(|gate| {
        let _ = (0..20).try_for_each(|_| gate.pass());
        Ok(())
    });
}

#[test]
#[should_panic(expected = "the copies did not overlap")]
fn a_trial_notices_copies_that_run_one_by_one() {
    let turn = twoply::sync::Mutex::new(());
    trial(move |gate| {
        let _turn = twoply::Awaitable::try_wait(turn.lock())?;
        Ok((0..20).try_for_each(|_| gate.pass())?)
    });
}
