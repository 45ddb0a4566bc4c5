//! What the rows that hand work to another thread have in common.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use harness::{Stopwatch, process};

/// The floor for work that must be done elsewhere: two threads that spin on one word, and never sleep.
pub fn bare(count: u64, mut work: impl FnMut(u64) + Send) -> Duration {
    let turn = AtomicU64::new(0);
    let wait_for = |step| {
        let mut spins = 0_u32;
        while turn.load(Ordering::Acquire) != step {
            spins += 1;
            // The other thread may be queued on this core.
            match spins % 1024 {
                0 => thread::yield_now(),
                _ => std::hint::spin_loop(),
            }
        }
    };
    thread::scope(|threads| {
        threads.spawn(|| {
            turn.store(1, Ordering::Release);
            for number in 0..count {
                wait_for(2 * number + 2);
                work(number);
                turn.store(2 * number + 3, Ordering::Release);
            }
        });
        wait_for(1);
        let watch = Stopwatch::start();
        for number in 0..count {
            turn.store(2 * number + 2, Ordering::Release);
            wait_for(2 * number + 3);
        }
        watch.stop(turn.load(Ordering::Relaxed) / 2, count)
    })
}

/// The cores that a workload has. Rows with any but `Idle` must be isolated.
#[derive(Clone, Copy)]
pub enum Cores {
    Idle,
    One,
    /// A thread that never sleeps competes for each.
    Busy,
}

impl Cores {
    /// Those on which waiting awake cannot pay, each with the end of a row's name and of its title.
    pub const SCARCE: [(Self, &str, &str); 2] = [
        (Self::One, "one-core", "on one core"),
        (Self::Busy, "busy", "beside busy cores"),
    ];

    pub fn run<T>(self, workload: impl FnOnce() -> T) -> T {
        /// Stops the competitors, also if the workload panics.
        struct Stop<'a>(&'a AtomicBool);

        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }

        let (mut contested, is_over) = (Vec::new(), &AtomicBool::new(false));
        match self {
            Self::Idle => {}
            Self::One => process::pin_to(process::processors()[0]),
            Self::Busy => contested = process::processors(),
        }
        thread::scope(|threads| {
            let _stop = Stop(is_over);
            for processor in contested {
                threads.spawn(move || {
                    process::pin_to(processor);
                    while !is_over.load(Ordering::Relaxed) {
                        std::hint::black_box(());
                    }
                });
            }
            workload()
        })
    }
}
