//! Runs the library hard for a while, and checks that nothing grows that should not. Linux only.
//!
//! ```text
//! cargo run --release --example soak -- [OPERATIONS [SECONDS]]
//! ```
//!
//! It does a hundred million mixed operations by default, and checks that memory, mappings and
//! descriptors stay flat. Then it checks that ten times as many tasks, timers, waiters and sockets
//! cost about the same each; that part wants an otherwise idle machine. It exits with an error if a
//! check fails, or after SECONDS (600 by default). All its traffic stays on loopback.

mod clients;
mod mix;
mod scaling;
mod usage;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use twoply::Executor;

use mix::Mix;
use usage::Usage;

const ROUNDS: u64 = 100;
/// Caches and pools fill during these, and the most that they used is the mark for the rest.
const WARM_UP_ROUNDS: usize = 20;

fn stays_flat(operations: u64) -> bool {
    let (executor, mut mix, started) = (Executor::new(), Mix::new(), Instant::now());
    let mut samples = Vec::with_capacity(ROUNDS as usize);
    println!(
        "{:>12} {:>12} {:>9} {:>12}",
        "operations", "memory KiB", "mappings", "descriptors"
    );
    for round in 1..=ROUNDS {
        while mix.total() < operations / ROUNDS * round {
            executor.block_on(mix.run_batch());
        }
        executor.block_on(mix.run_clients());
        let stats = executor.stats();
        assert_eq!((stats.live_tasks, stats.stacks_in_use), (0, 0), "left over");
        let usage = Usage::now();
        if round == 1 || round % 10 == 0 {
            let Usage {
                memory_kib,
                mappings,
                descriptors,
            } = usage;
            println!(
                "{:>12} {memory_kib:>12} {mappings:>9} {descriptors:>12}",
                mix.total()
            );
        }
        samples.push(usage);
    }
    println!("\n{mix}in {:.1?}\n", started.elapsed());
    let (warm_up, rest) = samples.split_at(WARM_UP_ROUNDS);
    usage::report_growth(warm_up, rest)
}

/// Raises the soft limit on descriptors, which is often too low for the sockets.
fn allow_descriptors() {
    #[cfg(target_os = "linux")]
    // SAFETY: all zeros is a valid `rlimit`, and the pointers are to it.
    unsafe {
        let mut limit: libc::rlimit = std::mem::zeroed();
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit);
        limit.rlim_cur = limit.rlim_max;
        libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
    }
}

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let (operations, seconds) = match numbers.as_deref() {
        Ok([]) => (100_000_000, 600),
        Ok(&[operations]) => (operations, 600),
        Ok(&[operations, seconds]) => (operations, seconds),
        _ => {
            eprintln!("usage: soak [OPERATIONS [SECONDS]]");
            return ExitCode::FAILURE;
        }
    };
    if !cfg!(target_os = "linux") {
        eprintln!("soak: it reads /proc, so it needs Linux");
        return ExitCode::FAILURE;
    }
    // On a thread of its own, since a lost wake would stop the executor too.
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds));
        eprintln!("soak: FAILED: not finished after {seconds} s");
        std::process::exit(1);
    });
    allow_descriptors();

    let (flat, scales) = (stays_flat(operations), scaling::costs_stay_level());
    if flat && scales {
        println!("\nsoak: passed");
        return ExitCode::SUCCESS;
    }
    eprintln!("\nsoak: FAILED");
    ExitCode::FAILURE
}
