//! Dumps, counters and deadlock reports.

use std::future::pending;
use std::thread;
use std::time::Duration;

use futures::channel::oneshot;
use twoply::task::{self, Builder, Kind, Monitor, Unresponsive, yield_now};
use twoply::{Awaitable, Executor, Status, block_on, spawn, stackful};

use crate::common::assert_panics;

const PATIENT: Duration = Duration::from_secs(60);
/// Longer than the executor stays quiet before it looks for a deadlock.
const PAST_THE_CHECK: Duration = Duration::from_millis(150);

const WAIT_LINE: u32 = line!() + 2;
fn wait_inside_a_generator() {
    stackful::generator::<(), _>(|_| pending().wait()).next();
}

#[test]
fn a_dump_describes_each_live_task() {
    block_on(async {
        let _finished = task::spawn_eager(async {});
        let fiber = Builder::new()
            .name("parser")
            .spawn_fiber(wait_inside_a_generator);
        yield_now().await;
        let line = line!() + 1;
        let fresh = spawn(async {});

        let dump = task::dump();
        let rows = Vec::from_iter(
            dump.tasks()
                .iter()
                .map(|t| (t.id, t.kind, t.status, t.runnable)),
        );
        let expected = [
            (task::current().id(), Kind::Root, Status::Running, false),
            (fiber.id(), Kind::Fiber, Status::Suspended, false),
            (fresh.id(), Kind::Async, Status::Ready, true),
        ];
        assert_eq!(rows, expected);
        let text = dump.to_string();
        let file = file!();
        let wait = format!("\"parser\" (fiber): suspended in the wait at {file}:{WAIT_LINE}:");
        assert!(text.contains(&wait), "{text}");
        assert!(
            text.contains(&format!("spawned at {file}:{line}:")),
            "{text}"
        );
    });
}

#[test]
fn another_thread_can_ask_a_sleeping_executor() {
    let executor = Executor::new();
    let (monitor, (sender, answer)) = (executor.monitor(), oneshot::channel());
    let stuck = executor.spawn(pending::<()>());
    let watchdog = thread::spawn(move || {
        let _ = sender.send((monitor.dump(PATIENT), monitor.stats(PATIENT)));
        monitor
    });
    let (dump, stats) = executor.block_on(answer).unwrap();
    assert_eq!(dump.unwrap().tasks()[0].id, stuck.id());
    assert_eq!(stats.unwrap().live_tasks, 1);

    let monitor = watchdog.join().unwrap();
    assert_eq!(
        monitor.stats(Duration::from_millis(1)),
        Err(Unresponsive::Busy)
    );
    drop(executor);
    assert_eq!(monitor.stats(PATIENT), Err(Unresponsive::Gone));
}

#[test]
fn counters_follow_the_work() {
    let executor = Executor::new();
    executor.spawn(yield_now());
    executor.spawn(pending::<()>());
    assert_eq!(executor.stats().live_tasks, 2);
    executor.run_until_stalled();
    let stats = executor.stats();
    assert_eq!((stats.live_tasks, stats.polls, stats.parks), (1, 3, 0));
    executor.block_on(twoply::time::sleep(Duration::from_millis(20)));
    assert!(executor.stats().parks > 0);
}

#[test]
fn a_block_on_that_cannot_finish_panics_with_the_dump() {
    assert_panics("\"stuck\" (async): suspended", || {
        block_on(async {
            let _monitor = Monitor::current();
            Builder::new().name("stuck").spawn(pending::<()>()).await
        })
    });
}

#[test]
fn a_monitor_that_keeps_asking_does_not_hide_a_deadlock() {
    let mut watchdog = None;
    assert_panics("deadlock", || {
        block_on(async {
            let monitor = Monitor::current();
            // Bounded, so that a hidden deadlock fails the test instead of hanging it.
            let ask = move || {
                (0..10_000).any(|_| {
                    thread::sleep(Duration::from_millis(1));
                    monitor.stats(PATIENT) == Err(Unresponsive::Gone)
                })
            };
            watchdog = Some(thread::spawn(ask));
            pending::<()>().await;
        })
    });
    assert!(watchdog.unwrap().join().unwrap());
}

#[test]
fn waiting_for_an_executor_that_is_not_running_is_a_deadlock() {
    let executor = Executor::new();
    assert_panics("not running", || executor.spawn(async {}).wait());
}

#[test]
fn a_waker_on_another_thread_is_no_deadlock() {
    let (sender, receiver) = oneshot::channel();
    let thread = thread::spawn(|| {
        thread::sleep(PAST_THE_CHECK);
        sender.send(1)
    });
    assert_eq!(block_on(async { spawn(receiver).await }).unwrap(), Ok(1));
    thread.join().unwrap().unwrap();
}

#[test]
fn a_timer_is_no_deadlock() {
    let sleeper = async { spawn(twoply::time::sleep(PAST_THE_CHECK)).await };
    assert!(block_on(sleeper).is_ok());
}

#[test]
fn dropping_the_last_waker_elsewhere_reveals_the_deadlock() {
    assert_panics("deadlock", || {
        block_on(async {
            let waker = crate::own_waker().await;
            thread::spawn(|| {
                thread::sleep(PAST_THE_CHECK);
                drop(waker);
            });
            pending::<()>().await;
        })
    });
}
