//! Unix signals. Each test has a process of its own, and signals only that.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use futures::{FutureExt, StreamExt, poll};
use twoply::signal::ctrl_c;
use twoply::signal::unix::{SignalKind, signal};
use twoply::time::{sleep, timeout};
use twoply::{Awaitable, block_on, spawn, spawn_fiber};

use crate::common::{assert_panics, isolated};
use crate::support::*;

const FIRST: SignalKind = SignalKind::user_defined1();
const SECOND: SignalKind = SignalKind::user_defined2();

#[test]
fn every_listener_on_every_thread_hears_a_signal() {
    isolated(|| {
        let threads = Vec::from_iter((0..3).map(|_| {
            let [mut task, mut fiber, mut foreign] = [(); 3].map(|()| signal(FIRST).unwrap());
            let ours = std::thread::spawn(move || {
                run(async {
                    let fiber = spawn_fiber(move || fiber.recv().wait());
                    task.recv().await.and(fiber.await.unwrap())
                })
            });
            let theirs = std::thread::spawn(move || futures::executor::block_on(foreign.next()));
            [ours, theirs]
        }));
        std::thread::sleep(MOMENT * 5);
        raise(FIRST);
        for thread in threads.into_iter().flatten() {
            assert_eq!(thread.join().unwrap(), Some(()));
        }
    });
}

#[test]
fn a_listener_hears_its_own_kind_from_its_start_and_several_as_one() {
    isolated(|| {
        let (mut early, mut other) = (signal(FIRST).unwrap(), signal(SECOND).unwrap());
        assert!(run(async { timeout(MOMENT, early.recv()).await }).is_err());
        (0..2000).for_each(|_| raise(FIRST));
        let mut late = signal(FIRST).unwrap();
        assert!(early.recv().now_or_never().is_some());
        for listener in [&mut early, &mut late, &mut other] {
            assert!(listener.recv().now_or_never().is_none());
        }
    });
}

#[test]
fn ctrl_c_ends_at_an_interrupt_and_is_no_deadlock_until_then() {
    isolated(|| {
        block_on(async {
            let mut interrupt = std::pin::pin!(ctrl_c());
            assert!(poll!(&mut interrupt).is_pending());
            let sender = std::thread::spawn(|| {
                std::thread::sleep(MOMENT * 10);
                raise(SignalKind::interrupt());
            });
            interrupt.await.unwrap();
            sender.join().unwrap();
        });
    });
}

#[test]
fn a_listener_that_nobody_awaits_hides_no_deadlock() {
    isolated(|| {
        let mut listener = signal(FIRST).unwrap();
        assert_panics("deadlock", || {
            block_on(async {
                assert!(timeout(MOMENT, listener.recv()).await.is_err());
                std::future::pending::<()>().await;
            })
        });
    });
}

#[test]
fn a_flood_of_signals_lets_other_tasks_run() {
    isolated(|| {
        run(async {
            let (mut listener, other) = (signal(FIRST).unwrap(), spawn(async {}));
            for _ in 0..1000 {
                raise(FIRST);
                listener.recv().await;
            }
            assert!(other.is_finished());
        });
    });
}

#[test]
fn signals_that_cannot_be_heard_are_refused() {
    for number in [
        libc::SIGKILL,
        libc::SIGSTOP,
        libc::SIGSEGV,
        libc::SIGBUS,
        0,
        -1,
        1000,
    ] {
        let error = signal(number.into()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput, "{number}");
    }
}

#[test]
fn an_earlier_handler_still_runs() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    extern "C" fn handler(_: libc::c_int) {
        HAS_RUN.store(true, Ordering::SeqCst);
    }
    isolated(|| {
        // SAFETY: the handler only sets an atomic.
        unsafe { libc::signal(FIRST.into(), handler as *const () as libc::sighandler_t) };
        let mut listener = signal(FIRST).unwrap();
        raise(FIRST);
        assert!(run(listener.recv()).is_some() && HAS_RUN.load(Ordering::SeqCst));
    });
}

#[test]
fn a_waker_that_panics_deafens_no_other_listener() {
    struct Faulty;
    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            panic!("on purpose");
        }
    }
    isolated(|| {
        let (mut faulty, mut sound) = (signal(FIRST).unwrap(), signal(FIRST).unwrap());
        let waker = Waker::from(Arc::new(Faulty));
        assert!(
            faulty
                .poll_recv(&mut Context::from_waker(&waker))
                .is_pending()
        );
        run(async {
            let task = spawn(async move { sound.recv().await });
            sleep(MOMENT).await;
            raise(FIRST);
            task.await.unwrap();
        });
    });
}
