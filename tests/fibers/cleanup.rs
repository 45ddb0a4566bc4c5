//! Waits that block in place, because their stack is cancelled or unwinding.

use std::future::ready;
use std::io::Write;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use futures::channel::oneshot;
use futures::future::select;
use twoply::net::{TcpListener, TcpStream};
use twoply::stackful::{self, Fiber};
use twoply::task::{JoinSet, yield_now};
use twoply::time::{self, sleep, timeout};
use twoply::{Awaitable, Cancelled, Executor, block_on, spawn, spawn_blocking, spawn_fiber};

use crate::common::{Counter, OnDrop, Trace, assert_panics, on_drop};
use crate::support::{assert_aborts, never, suspended, while_panicking};

const MOMENT: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

/// Ways to drop a value on a stack that is unwinding.
const UNWINDINGS: [fn(OnDrop); 6] = [
    |value| drop(holding(value)),
    |value| block_on(async { drop(holding(value)) }),
    |value| futures::executor::block_on(async { drop(holding(value)) }),
    |value| while_panicking(|| drop(holding(value))),
    |value| {
        let body = move || panic!("with {value:?}");
        assert!(block_on(async { spawn_fiber(body).await }).is_err());
    },
    |value| {
        let body = async move { panic!("with {value:?}") };
        assert!(block_on(async { spawn(body).await }).is_err());
    },
];

/// Ways to drop a value in a cancelled fiber that does not unwind.
const RETURNS: [fn(OnDrop); 4] = [
    |value| after_error(|| drop(value)),
    |value| drop(Fiber::new(|| drop(value))),
    |value| block_on(async { drop(spawn_fiber(|| drop(value))) }),
    |value| block_on(async { drop(JoinSet::new().spawn_fiber(|| drop(value))) }),
];

fn holding(value: OnDrop) -> Fiber {
    Fiber::start(move || {
        let _value = value;
        stackful::suspend();
    })
}

/// Runs `action` in a fiber that has just been given `Cancelled`.
fn after_error(action: impl FnOnce() + 'static) {
    drop(suspended(stackful::awaitable(|| {
        assert_eq!(never().try_wait(), Err(Cancelled));
        action();
    })));
}

/// Asserts that `destructor` runs to its end in each of the `ways`.
fn assert_finishes(ways: &[fn(OnDrop)], destructor: fn()) {
    for (index, way) in ways.iter().enumerate() {
        let ends = Counter::default();
        let counter = ends.clone();
        way(on_drop(move || {
            destructor();
            counter.add();
        }));
        assert_eq!(ends.get(), 1, "in way {index}");
    }
}

#[test]
fn a_destructor_waits_for_timers_files_and_blocking_closures() {
    assert_finishes(&[&UNWINDINGS[..], &RETURNS].concat(), || {
        let start = Instant::now();
        sleep(MOMENT).wait();
        assert!(start.elapsed() >= MOMENT);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("note");
        twoply::fs::write(&path, "last words").wait().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"last words");
        assert_eq!(twoply::fs::read(&path).wait().unwrap(), b"last words");
        assert_eq!(spawn_blocking(|| 7).wait().unwrap(), 7);
    });
}

#[test]
fn a_plain_wait_during_unwinding_also_waits_for_sockets_and_any_thread() {
    assert_finishes(&UNWINDINGS, || {
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let address = listener.local_addr().unwrap();
        let (sender, receiver) = oneshot::channel();
        let peer = thread::spawn(move || {
            thread::sleep(5 * MOMENT);
            let mut socket = std::net::TcpStream::connect(address).unwrap();
            socket.write_all(b"x").unwrap();
            thread::sleep(5 * MOMENT);
            sender.send(socket).unwrap();
        });
        listener.accept().wait().unwrap();
        receiver.wait().unwrap();
        peer.join().unwrap();
    });
}

#[test]
fn a_try_wait_during_unwinding_waits_for_what_is_sure_to_end() {
    assert_finishes(&UNWINDINGS, || {
        assert_eq!(sleep(MOMENT).try_wait(), Ok(()));
        let slow = spawn_blocking(|| thread::sleep(5 * MOMENT));
        assert!(matches!(timeout(HOUR, slow).try_wait(), Ok(Ok(Ok(())))));
    });
}

#[test]
fn a_try_wait_during_unwinding_does_not_stall_on_anything_else() {
    // On a paused clock a wait in place would run into the timeouts, and give `Ok`.
    time::pause();
    assert_finishes(&UNWINDINGS, || {
        let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
        let (_sender, foreign) = oneshot::channel::<()>();
        let (_sender, ours) = twoply::sync::oneshot::channel::<()>();
        assert!(timeout(MOMENT, listener.accept()).try_wait().is_err());
        assert!(timeout(MOMENT, ours).try_wait().is_err());
        assert!(select(sleep(MOMENT), foreign).try_wait().is_err());
        assert!(sleep(HOUR).try_wait().is_err());
        let spin = async {
            loop {
                yield_now().await;
            }
        };
        assert!(matches!(spin.try_wait(), Err::<(), _>(Cancelled)));
    });
}

#[test]
fn an_unrelated_blocking_closure_does_not_make_a_try_wait_stall() {
    let (release, gate) = mpsc::channel::<()>();
    let unrelated = spawn_blocking(move || gate.recv());
    assert_finishes(&UNWINDINGS, || {
        let (_sender, receiver) = oneshot::channel::<()>();
        assert!(timeout(MOMENT, receiver).try_wait().is_err());
    });
    drop((release, unrelated));
}

#[test]
fn a_destructor_sleeps_on_a_paused_clock() {
    time::pause();
    assert_finishes(&UNWINDINGS, || {
        let start = time::now();
        sleep(HOUR).wait();
        assert_eq!(time::now() - start, HOUR);
    });
}

#[test]
fn wakes_that_arrive_during_a_wait_in_place_reach_their_tasks_afterwards() {
    let (executor, trace) = (Executor::new(), Trace::default());
    let (sender, receiver) = oneshot::channel();
    let events = trace.clone();
    let bystander = executor.spawn(async move {
        let (woken, ()) = futures::join!(receiver, sleep(MOMENT));
        events.push(format!("{woken:?}"));
    });
    executor.tick();
    let events = trace.clone();
    executor.block_on(async {
        drop(holding(on_drop(move || {
            spawn_blocking(|| sender.send(7)).wait().unwrap().unwrap();
            sleep(2 * MOMENT).wait();
            events.push("cleaned up");
        })));
        bystander.await.unwrap();
    });
    assert_eq!(trace.take(), ["cleaned up", "Ok(7)"]);
}

#[test]
fn a_body_that_carries_on_after_the_error_is_unwound_where_it_would_stall() {
    let bodies: [fn(); 4] = [
        || sleep(HOUR).wait(),
        || loop {
            ready(()).wait();
        },
        || loop {
            sleep(100 * MOMENT).wait();
        },
        || {
            let listener = TcpListener::bind("127.0.0.1:0").wait().unwrap();
            let _: (TcpStream, _) = listener.accept().wait().unwrap();
        },
    ];
    for body in bodies {
        let drops = Counter::default();
        let guard = drops.guard();
        after_error(move || {
            let _guard = guard;
            body();
            unreachable!();
        });
        assert_eq!(drops.get(), 1);
    }
}

#[test]
fn a_panic_in_a_future_that_is_waited_for_in_place_leaves_the_driver_idle() {
    assert_panics("inside", || {
        after_error(|| async { panic!("inside") }.wait())
    });
    assert_panics("no twoply executor", || {
        futures::executor::block_on(sleep(HOUR))
    });
}

#[test]
fn a_plain_wait_that_nothing_can_end_aborts() {
    assert_aborts("can never end", || {
        drop(holding(on_drop(|| never().wait())))
    });
}

#[test]
fn a_plain_wait_that_passes_the_limit_aborts() {
    assert_aborts("has blocked its thread for 10s", || {
        drop(holding(on_drop(|| sleep(HOUR).wait())));
    });
}
