//! Pages go back from below suspended fibers, and whatever those still need stays.

use std::cell::RefCell;
use std::future::pending;
use std::hint::black_box;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use twoply::stackful::{self, Builder, Fiber};
use twoply::task::{stats, yield_now};
use twoply::time::sleep;
use twoply::{Awaitable, Executor, Pool, block_on, spawn_fiber};

use crate::support::*;

const DEEP: usize = 96 * KIB;
/// Long enough for two sweeps.
const TWO_SWEEPS: Duration = Duration::from_millis(2300);
const MOMENT: Duration = Duration::from_millis(20);

/// Addresses that fibers have been down to, and have come back from.
#[derive(Clone, Default)]
struct Depths(Rc<RefCell<Vec<usize>>>);

impl Depths {
    fn dive(&self) {
        let address = at_depth(DEEP, stack_address);
        self.0.borrow_mut().push(address);
    }

    /// Takes `step`s until every page has gone, or where that cannot be seen, until it should have.
    fn step_until_gone(&self, mut step: impl FnMut()) {
        let started = Instant::now();
        while !self.have_gone(started) {
            step();
        }
    }

    fn have_gone(&self, started: Instant) -> bool {
        let addresses = self.0.borrow();
        assert!(!addresses.is_empty());
        let states = addresses.iter().map(|address| is_resident(*address));
        let Some(left) = states.map(|it| it.map(usize::from)).sum::<Option<usize>>() else {
            return started.elapsed() > TWO_SWEEPS;
        };
        assert!(
            left == 0 || started.elapsed().as_secs() < 60,
            "{left} of {} stacks keep their pages",
            addresses.len()
        );
        left == 0
    }

    fn sleep_until_gone(&self) {
        self.step_until_gone(|| block_on(sleep(5 * MOMENT)));
    }
}

#[cfg(target_os = "linux")]
fn is_resident(address: usize) -> Option<bool> {
    let mut state = 0;
    // SAFETY: one page is asked about, and `state` has room for the answer.
    let outcome = unsafe {
        let page = address & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
        libc::mincore(page as _, 1, &mut state)
    };
    Some(outcome == 0 && state & 1 != 0)
}

#[cfg(not(target_os = "linux"))]
fn is_resident(_address: usize) -> Option<bool> {
    None
}

/// Calls `action` under `frames` small frames, and checks what each holds afterwards.
#[inline(never)]
fn under_data(frames: usize, action: &mut dyn FnMut()) {
    let expected = [!frames; 5];
    let mut data = expected;
    black_box(&mut data);
    match frames {
        0 => action(),
        _ => under_data(frames - 1, action),
    }
    assert_eq!(*black_box(&data), black_box(expected));
    assert_eq!(data[4], !frames);
}

/// Runs an executor, and so sweeps, for long enough to find a stack idle.
fn sleep_through_two_sweeps() {
    block_on(sleep(TWO_SWEEPS));
}

#[test]
fn a_suspended_fiber_keeps_its_frames_wherever_in_a_page_they_end() {
    let depths = Depths::default();
    let start = |frames| {
        let depths = depths.clone();
        Fiber::start(move || {
            depths.dive();
            under_data(frames, &mut || stackful::suspend());
            at_depth(DEEP, || ());
        })
    };
    let mut fibers = Vec::from_iter((0..150).map(start));
    // These have not begun, and lie on stacks that have been deep.
    let finished = Vec::from_iter((0..3).map(start));
    finished.into_iter().for_each(|mut it| _ = it.resume());
    let word = String::from("captured");
    fibers.push(Fiber::new(move || assert_eq!(word, "captured")));
    depths.sleep_until_gone();
    for mut fiber in fibers {
        fiber.resume();
        assert_eq!(fiber.status(), twoply::Status::Finished);
    }
}

#[test]
fn every_stack_of_a_waiting_chain_keeps_its_frames_and_loses_the_rest() {
    fn nest(levels: usize, depths: Depths, signal: oneshot::Receiver<usize>) -> usize {
        depths.dive();
        let (mut parts, mut answer) = (Some((depths, signal)), 0);
        under_data(17 * levels, &mut || {
            let (depths, signal) = parts.take().unwrap();
            answer = match levels {
                0 => signal.wait().unwrap(),
                _ => {
                    stackful::generator(move |mut y| y.emit(nest(levels - 1, depths, signal))).sum()
                }
            };
        });
        answer + 1
    }
    let (depths, executor, (sender, signal)) =
        (Depths::default(), Executor::new(), oneshot::channel());
    let task = executor.spawn_fiber({
        let depths = depths.clone();
        move || nest(4, depths, signal)
    });
    executor.run_until_stalled();
    depths.sleep_until_gone();
    sender.send(10).unwrap();
    assert_eq!(executor.block_on(task).unwrap(), 15);
}

#[test]
fn a_swept_fiber_can_be_cancelled() {
    let (depths, drops) = (Depths::default(), crate::common::Counter::default());
    let executor = Executor::new();
    let (inner, guard) = (depths.clone(), drops.guard());
    executor.spawn_fiber(move || {
        let generator = stackful::generator(move |mut y| {
            let _guard = guard;
            inner.dive();
            y.emit(pending::<u8>().wait());
        });
        generator.count()
    });
    executor.run_until_stalled();
    depths.sleep_until_gone();
    drop(executor);
    assert_eq!(drops.get(), 1);
}

#[test]
fn running_fibers_keep_their_frames_while_the_innermost_sweeps() {
    let mut outer = stackful::generator(|mut y| {
        // Its last suspension was far above where it now stands.
        y.emit(0);
        under_data(100, &mut || {
            let mut inner = stackful::generator(|mut y| {
                y.emit(0);
                under_data(100, &mut sleep_through_two_sweeps);
                under_data(100, &mut || {
                    stackful::on_thread_stack(|| {
                        let sweeper = || under_data(100, &mut sleep_through_two_sweeps);
                        drop(Fiber::start(sweeper));
                    });
                });
                y.emit(1);
            });
            assert_eq!([inner.next(), inner.next()], [Some(0), Some(1)]);
        });
        y.emit(2);
    });
    assert_eq!([outer.next(), outer.next()], [Some(0), Some(2)]);
}

#[test]
fn a_task_that_has_waited_keeps_its_frames_while_its_own_generators_sweep() {
    let inner = || {
        yield_now().wait();
        under_data(100, &mut || {
            let started = Instant::now();
            while started.elapsed() < TWO_SWEEPS {
                assert_eq!(stackful::generator(|mut y| y.emit(1)).sum::<u8>(), 1);
                std::thread::sleep(MOMENT);
            }
        });
        yield_now().wait();
        7
    };
    let outer = move || stackful::awaitable(inner).wait();
    assert_eq!(block_on(async { spawn_fiber(outer).await.unwrap() }), 7);
}

#[cfg(unix)]
#[test]
fn a_shared_stack_keeps_the_frames_of_its_occupant_and_loses_the_rest() {
    let (depths, stack) = (Depths::default(), stackful::SharedStack::new().unwrap());
    let mut fibers = [90, 40].map(|frames| {
        let depths = depths.clone();
        let body = move || {
            depths.dive();
            under_data(frames, &mut || stackful::suspend());
        };
        // SAFETY: the body lends nothing on its stack to anyone.
        let mut fiber = unsafe { stack.fiber(body) };
        fiber.resume();
        fiber
    });
    depths.sleep_until_gone();
    for fiber in fibers.iter_mut().rev() {
        fiber.resume();
        assert_eq!(fiber.status(), twoply::Status::Finished);
    }
}

#[test]
fn a_measured_fiber_keeps_its_high_water_mark() {
    let body = || {
        at_depth(DEEP, || ());
        stackful::suspend();
    };
    let mut fiber = Builder::new().measure_stack(true).fiber(body).unwrap();
    fiber.resume();
    sleep_through_two_sweeps();
    assert!(fiber.high_water_mark().unwrap() >= DEEP);
}

/// Spawns a task that has been deep, and now waits for good.
fn spawn_idle_task(depths: &Depths) {
    let depths = depths.clone();
    spawn_fiber(move || {
        depths.dive();
        sleep(Duration::from_secs(3600)).wait();
    });
}

#[test]
fn an_idle_fiber_does_not_keep_the_pages_of_the_one_before_it() {
    block_on(async {
        let (depths, started) = (Depths::default(), Instant::now());
        for _ in 0..50 {
            let depths = depths.clone();
            spawn_fiber(move || depths.dive()).await.unwrap();
            spawn_fiber(|| sleep(Duration::from_secs(3600)).wait());
            yield_now().await;
        }
        while !depths.have_gone(started) {
            sleep(5 * MOMENT).await;
        }
    });
}

#[test]
fn a_fiber_that_keeps_waking_for_shallow_work_loses_its_deep_pages() {
    block_on(async {
        let (depths, started) = (Depths::default(), Instant::now());
        let inner = depths.clone();
        let task = spawn_fiber(move || {
            inner.dive();
            // The first look takes only the deepest page, so this one is well above that.
            let midway = at_depth(DEEP / 2, stack_address);
            inner.0.borrow_mut().push(midway);
            while !inner.have_gone(started) {
                sleep(MOMENT).wait();
            }
        });
        task.await.unwrap();
    });
}

#[test]
fn an_executor_that_never_sleeps_sweeps() {
    block_on(async {
        let (depths, started) = (Depths::default(), Instant::now());
        spawn_idle_task(&depths);
        yield_now().await;
        while !depths.have_gone(started) {
            yield_now().await;
        }
    });
}

#[test]
fn an_embedded_executor_sweeps_as_it_is_ticked() {
    let (depths, executor) = (Depths::default(), Executor::new());
    let inner = depths.clone();
    executor.spawn(async move { spawn_idle_task(&inner) });
    executor.run_until_stalled();
    depths.step_until_gone(|| {
        executor.tick();
        std::thread::sleep(MOMENT);
    });
}

#[test]
fn a_thread_with_no_executor_sweeps_as_its_other_fibers_come_and_go() {
    let depths = Depths::default();
    let inner = depths.clone();
    let _idle = Fiber::start(move || {
        inner.dive();
        stackful::suspend();
    });
    depths.step_until_gone(|| {
        drop(Fiber::start(|| ()));
        std::thread::sleep(MOMENT);
    });
}

#[test]
fn a_sleeping_worker_of_a_pool_sweeps() {
    let (pool, (sender, address)) = (Pool::new(1), std::sync::mpsc::channel());
    let _job = pool.spawn_fiber(move || {
        sender.send(at_depth(DEEP, stack_address)).unwrap();
        sleep(Duration::from_secs(3600)).wait();
    });
    let depths = Depths(Rc::new(vec![address.recv().unwrap()].into()));
    depths.step_until_gone(|| std::thread::sleep(MOMENT));
}

#[test]
fn an_executor_with_nothing_left_to_give_back_stays_asleep() {
    block_on(async {
        let (depths, started) = (Depths::default(), Instant::now());
        spawn_idle_task(&depths);
        sleep(TWO_SWEEPS).await;
        while !depths.have_gone(started) {
            sleep(TWO_SWEEPS).await;
        }
        let parks = stats().parks;
        sleep(Duration::from_millis(5500)).await;
        // One sweep makes sure that this poll ran no fiber, and a long timer is filed again once.
        let parks = stats().parks - parks;
        assert!(parks <= 4, "it went to sleep {parks} times");
    });
}

#[test]
fn sweeps_neither_hide_a_deadlock_nor_move_a_paused_clock() {
    let _idle = suspended_after(DEEP);
    block_on(async {
        twoply::time::pause();
        let before = twoply::time::Instant::now();
        let (sender, signal) = oneshot::channel();
        std::thread::spawn(|| {
            std::thread::sleep(TWO_SWEEPS);
            sender.send(())
        });
        signal.await.unwrap();
        assert_eq!(before.elapsed(), Duration::ZERO);
    });
    let _pooled = suspended_after(DEEP).resume();
    crate::common::assert_panics("deadlock", || block_on(pending::<()>()));
}
