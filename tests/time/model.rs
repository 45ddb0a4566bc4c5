//! Random sets, resets, cancellations and jumps of the clock, against a sorted list.

use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use twoply::Executor;
use twoply::time::{self, Duration, Instant, Sleep, sleep, sleep_until};

use crate::YEAR;

#[derive(Clone, Debug)]
enum Step {
    Set(Duration),
    Reset(usize, Duration),
    Cancel(usize),
    Advance(Duration),
    Idle(Duration),
    AskForNextDeadline,
}

/// From a nanosecond to two years, with many ties and many edges of powers of two.
fn spans() -> impl Strategy<Value = Duration> {
    let edge = (1..56u32, 0..3u64).prop_map(|(bits, offset)| (1 << bits) + offset - 1);
    let any = (0..56u32).prop_flat_map(|bits| 1..=1u64 << bits);
    prop_oneof![1..4u64, edge, any].prop_map(Duration::from_nanos)
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => spans().prop_map(Step::Set),
        2 => (any::<usize>(), spans()).prop_map(|(which, span)| Step::Reset(which, span)),
        2 => any::<usize>().prop_map(Step::Cancel),
        1 => spans().prop_map(Step::Advance),
        1 => spans().prop_map(Step::Idle),
        1 => Just(Step::AskForNextDeadline),
    ]
}

/// Which timer fired, and what the clock showed.
type Log = Arc<Mutex<Vec<(usize, Instant)>>>;

struct Recorder(usize, Log);

impl Wake for Recorder {
    fn wake(self: Arc<Self>) {
        self.1.lock().unwrap().push((self.0, time::now()));
    }
}

#[derive(Default)]
struct Model {
    /// In the order in which they should fire.
    timers: Vec<(usize, Sleep)>,
    log: Log,
}

impl Model {
    fn file(&mut self, id: usize, timer: Sleep) {
        let is_sooner = |(_, other): &(usize, Sleep)| other.deadline() <= timer.deadline();
        let place = self.timers.partition_point(is_sooner);
        self.timers.insert(place, (id, timer));
    }

    /// Checks that just the due timers have fired, each at the instant that `when` gives.
    fn check(&mut self, when: impl Fn(&Sleep) -> Instant) {
        let due = self.timers.partition_point(|(_, it)| it.is_elapsed());
        let expected = self.timers.drain(..due).map(|(id, it)| (id, when(&it)));
        let fired = std::mem::take(&mut *self.log.lock().unwrap());
        assert_eq!(fired, expected.collect::<Vec<_>>());
    }

    async fn take(&mut self, id: usize, step: Step, executor: &Executor) {
        match step {
            Step::Set(span) => {
                let waker = Waker::from(Arc::new(Recorder(id, self.log.clone())));
                let mut timer = sleep(span);
                let poll = timer.poll_unpin(&mut Context::from_waker(&waker));
                assert!(poll.is_pending());
                self.file(id, timer);
            }
            Step::Reset(..) | Step::Cancel(_) if self.timers.is_empty() => {}
            Step::Reset(which, span) => {
                let (id, mut timer) = self.timers.remove(which % self.timers.len());
                timer.reset(time::now() + span);
                self.file(id, timer);
            }
            Step::Cancel(which) => drop(self.timers.remove(which % self.timers.len())),
            Step::Advance(span) => {
                time::advance(span).await;
                self.check(|_| time::now());
            }
            Step::Idle(span) => {
                let end = time::now() + span;
                sleep_until(end).await;
                assert_eq!(time::now(), end);
                self.check(Sleep::deadline);
            }
            Step::AskForNextDeadline => {
                let first = self.timers.first().map(|(_, timer)| timer.deadline());
                let answer = executor.next_deadline();
                match self.timers.len() {
                    ..=64 => assert_eq!(answer, first),
                    _ => assert!((Some(time::now())..=first).contains(&answer)),
                }
            }
        }
    }
}

fn run(uptime: Duration, steps: Vec<Step>) {
    time::pause();
    let executor = Executor::new();
    executor.block_on(async {
        sleep(uptime).await;
        let mut model = Model::default();
        for (id, step) in steps.into_iter().chain([Step::Idle(YEAR * 3)]).enumerate() {
            model.take(id, step, &executor).await;
        }
        assert!(model.timers.is_empty());
    });
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn timers_fire_as_a_sorted_list_says_after_any_uptime(
        years in 0..300u32,
        steps in prop::collection::vec(steps(), 0..300),
    ) {
        // A thread of its own has a clock and a wheel of its own.
        let outcome = std::thread::spawn(move || run(YEAR * years, steps)).join();
        prop_assert!(outcome.is_ok());
    }
}

#[test]
fn timers_work_after_a_burst_has_been_let_go() {
    let took = crate::virtual_time_of(async {
        let mut burst: Vec<_> = (1..=70_000).map(|n| sleep(crate::SECOND * n)).collect();
        for timer in &mut burst {
            assert!(futures::poll!(timer).is_pending());
        }
        drop(burst);
        let (sender, receiver) = futures::channel::oneshot::channel();
        std::thread::spawn(|| {
            std::thread::sleep(crate::MILLISECOND * 5);
            sender.send(())
        });
        receiver.await.unwrap();
        sleep(YEAR).await;
    });
    assert_eq!(took, YEAR);
}
