//! An executor that another loop drives.

use std::time::Duration;

use twoply::task::{yield_now, yield_to};
use twoply::{Executor, spawn, time};

use crate::common::Counter;

#[test]
fn a_tick_polls_each_runnable_task_once() {
    let (executor, polls) = (Executor::new(), Counter::default());
    for _ in 0..100 {
        let polls = polls.clone();
        executor.spawn(async move {
            loop {
                polls.add();
                spawn(async {}).abort();
                yield_now().await;
            }
        });
    }
    for tick in 1..=3 {
        assert!(executor.tick());
        assert_eq!(polls.get(), tick * 100);
    }
}

#[test]
fn a_tick_ends_even_if_a_task_always_hands_off_to_itself() {
    let (executor, polls) = (Executor::new(), Counter::default());
    let counter = polls.clone();
    executor.spawn(async move {
        while counter.get() < 10_000 {
            counter.add();
            spawn(async {});
            yield_to(twoply::task::current()).await;
        }
    });
    executor.tick();
    assert!(polls.get() <= 65, "{}", polls.get());
}

#[test]
fn run_until_stalled_stops_at_a_timer_and_reports_its_deadline() {
    let executor = Executor::new();
    assert!(!executor.tick());
    assert_eq!(executor.next_deadline(), None);
    let deadline = time::now() + Duration::from_secs(1000);
    let sleeper = executor.spawn(async move {
        spawn(yield_now()).await.unwrap();
        time::sleep_until(deadline).await;
    });
    executor.run_until_stalled();
    assert!(!sleeper.is_finished());
    let next = executor.next_deadline().unwrap();
    assert!(time::now() < next && next <= deadline + Duration::from_millis(1));
}

#[test]
fn tasks_last_from_one_block_on_to_the_next() {
    let executor = Executor::new();
    let (handle,) = executor.block_on(async { (spawn(async { 3 }),) });
    assert_eq!(executor.block_on(handle).unwrap(), 3);
}

#[test]
fn a_handle_spawns_from_another_thread() {
    let executor = Executor::new();
    let (handle, home) = (executor.handle(), std::thread::current().id());
    let spawner = move || handle.spawn(|| async { std::thread::current().id() });
    let job = std::thread::spawn(spawner).join().unwrap();
    assert_eq!(executor.block_on(job).unwrap(), home);
}

/// Starts to watch `executor`, and gives a way to ask whether its descriptor is readable.
#[cfg(unix)]
fn watch(executor: &Executor) -> impl Fn() -> bool + use<> {
    let fd = std::os::fd::AsRawFd::as_raw_fd(&executor.watch_fd().unwrap());
    move || {
        let mut entry = libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: one valid entry.
        unsafe { libc::poll(&mut entry, 1, 0) == 1 }
    }
}

#[cfg(unix)]
#[test]
fn the_descriptor_is_readable_exactly_when_there_is_work() {
    let executor = Executor::new();
    let is_readable = watch(&executor);
    assert!(!is_readable());

    let (sender, wakers) = std::sync::mpsc::channel();
    executor.spawn(async move {
        yield_now().await;
        loop {
            sender.send(crate::own_waker().await).unwrap();
            crate::until_woken().await;
        }
    });
    for expected in [true, true, false] {
        assert_eq!(is_readable(), expected);
        executor.tick();
    }
    for from_another_thread in [false, true] {
        let waker = wakers.try_recv().unwrap();
        if from_another_thread {
            std::thread::spawn(|| waker.wake()).join().unwrap();
        } else {
            waker.wake();
        }
        assert!(is_readable());
        executor.tick();
        assert!(!is_readable());
    }
}

#[cfg(unix)]
#[test]
fn another_executor_on_the_thread_does_not_swallow_the_signal() {
    let (watched, other) = (Executor::new(), Executor::new());
    let is_readable = watch(&watched);
    let nap = || time::sleep(Duration::from_millis(20));

    let (sender, receiver) = futures::channel::oneshot::channel();
    let woken_from_afar = watched.spawn(receiver);
    watched.tick();
    let sending = std::thread::spawn(|| sender.send(()).unwrap());
    sending.join().unwrap();
    other.tick();
    assert!(is_readable());
    watched.tick();
    assert!(woken_from_afar.is_finished() && !is_readable());

    let woken_by_a_timer = watched.spawn(nap());
    watched.tick();
    twoply::block_on(async {
        nap().await;
        nap().await;
    });
    assert!(is_readable() || woken_by_a_timer.is_finished());
    watched.tick();
    assert!(woken_by_a_timer.is_finished() && !is_readable());
}
