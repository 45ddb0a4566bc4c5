//! Random scripts in which calls on one socket are polled, held, dropped or given to tasks.
//!
//! The model is the same for both backends: a call touches the socket only while it is polled.

mod reads;
mod writes;

use std::time::Duration;

use futures::future::LocalBoxFuture;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use twoply::net::{Backend, set_backend};
use twoply::task::JoinHandle;
use twoply::{block_on, spawn, time};

const SLOTS: usize = 4;

type Call = LocalBoxFuture<'static, ()>;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// Drops what is in the slot, makes a call there and polls it once.
    Start {
        slot: usize,
        kind: u8,
        len: usize,
    },
    Poll(usize),
    Drop(usize),
    /// Gives the slot's call to a task, which polls it whenever it is woken.
    Spawn(usize),
    AbortOldest,
    Yield,
    /// Lets the thread go idle.
    Rest,
    Peer(usize),
}

/// A socket, its peer, and what the model expects of them. A call checks itself as it ends.
trait World {
    fn call(&self, kind: u8, len: usize) -> Call;
    async fn move_peer(&self, amount: usize);
    /// Whether a call that is waiting should be woken.
    fn can_progress(&self) -> bool;
    /// Checks that nothing is lost, once every call has been dropped.
    async fn finish(self);
}

fn step() -> impl Strategy<Value = Step> {
    let start = |(slot, kind, len)| Step::Start { slot, kind, len };
    prop_oneof![
        5 => (0..SLOTS, any::<u8>(), 1..12_usize).prop_map(start),
        2 => (0..SLOTS).prop_map(Step::Poll),
        1 => (0..SLOTS).prop_map(Step::Drop),
        2 => (0..SLOTS).prop_map(Step::Spawn),
        1 => Just(Step::AbortOldest),
        1 => Just(Step::Yield),
        2 => Just(Step::Rest),
        3 => (1..12_usize).prop_map(Step::Peer),
    ]
}

/// The clock is paused, so this lasts until no task can run and the kernel has nothing to report.
async fn rest() {
    time::sleep(Duration::from_secs(1)).await;
}

async fn rest_until(what: &str, mut is_done: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    rest().await;
    while !is_done() {
        assert!(start.elapsed() < crate::support::PATIENCE, "{what}");
        std::thread::yield_now();
        rest().await;
    }
}

async fn poll_once(slot: &mut Option<Call>) {
    if let Some(call) = slot
        && futures::poll!(call).is_ready()
    {
        *slot = None;
    }
}

async fn play(world: impl World, script: &[Step]) {
    let mut slots = [const { None }; SLOTS];
    let mut tasks = Vec::<JoinHandle<()>>::new();
    for step in script.iter().chain([&Step::Rest]) {
        match *step {
            Step::Start { slot, kind, len } => {
                slots[slot] = Some(world.call(kind, len));
                poll_once(&mut slots[slot]).await;
            }
            Step::Poll(slot) => poll_once(&mut slots[slot]).await,
            Step::Drop(slot) => slots[slot] = None,
            Step::Spawn(slot) => tasks.extend(slots[slot].take().map(spawn)),
            Step::AbortOldest => {
                let waiting = tasks.iter().find(|task| !task.is_finished());
                waiting.into_iter().for_each(JoinHandle::abort);
            }
            Step::Yield => twoply::task::yield_now().await,
            Step::Rest => {
                let is_quiet = || !world.can_progress() || tasks.iter().all(|it| it.is_finished());
                rest_until("a task was never woken", is_quiet).await;
            }
            Step::Peer(amount) => world.move_peer(amount).await,
        }
    }
    drop(slots);
    tasks.iter().for_each(JoinHandle::abort);
    for task in tasks {
        assert!(!task.await.is_err_and(|error| error.is_panic()));
    }
    world.finish().await;
}

fn check<W: World>(make_world: impl AsyncFn() -> W) {
    time::pause();
    for backend in [Backend::Readiness, Backend::IoUring] {
        if set_backend(backend).is_err() {
            continue;
        }
        let config = Config {
            failure_persistence: None,
            max_shrink_time: 10_000,
            ..Config::default()
        };
        let seeded = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let scripts = proptest::collection::vec(step(), 0..40);
        let outcome = TestRunner::new_with_rng(config, seeded).run(&scripts, |script| {
            block_on(async { play(make_world().await, &script).await });
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("on {backend:?}: {failure}"));
    }
}
