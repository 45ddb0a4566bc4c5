//! What stacks cost while fibers live, and that the memory goes back when they end.

use std::time::Duration;

use twoply::stackful::Fiber;

use crate::common::isolated;
use crate::support::*;

/// Resident memory and page tables.
fn footprint() -> usize {
    status_bytes("RssAnon") + status_bytes("VmPTE")
}

/// Runs `body` alone in a process. It is given a way to ask how much the footprint has grown.
fn measured(body: impl FnOnce(&dyn Fn() -> usize)) {
    // SAFETY: `sysconf` has no preconditions.
    let small_pages = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } == 4096;
    if small_pages && !is_emulated() {
        isolated(|| {
            let before = footprint();
            body(&|| footprint().saturating_sub(before));
        });
    }
}

fn kernel_is_at_least(wanted: (u32, u32)) -> bool {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    (
        numbers.next().unwrap().unwrap(),
        numbers.next().unwrap().unwrap(),
    ) >= wanted
}

/// Many fibers: where the kernel can, more than `mprotect` could guard.
fn burst() -> Vec<Fiber> {
    let count = if kernel_is_at_least((6, 13)) {
        70_000
    } else {
        25_000
    };
    (0..count).map(|_| suspended_after(0)).collect()
}

fn shuffle(fibers: &mut [Fiber]) {
    let mut state = 1_u64;
    for end in 1..fibers.len() {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        fibers.swap(end, (state >> 33) as usize % (end + 1));
    }
}

fn finish(fibers: impl IntoIterator<Item = Fiber>) {
    for mut fiber in fibers {
        fiber.resume();
    }
}

#[test]
fn a_burst_needs_few_mappings_and_its_memory_goes_back_in_any_order() {
    measured(|grown| {
        let mut fibers = burst();
        let each = grown() / fibers.len();
        // A context of the C library's takes a shallow fiber onto a second page.
        let pages = if cfg!(twoply_switch = "ucontext") {
            2
        } else {
            1
        };
        assert!(each < pages * 4 * KIB + 3 * KIB + 512, "{each} bytes each");
        // A process with a terabyte of stacks can still fork.
        // SAFETY: the child only exits.
        match unsafe { libc::fork() } {
            // SAFETY: as above.
            0 => unsafe { libc::_exit(0) },
            // SAFETY: the status is not asked for.
            child => assert!(child > 0 && unsafe { libc::wait(std::ptr::null_mut()) } == child),
        }
        shuffle(&mut fibers);
        finish(fibers);
        assert!(grown() < 8 * MIB, "{} KiB kept", grown() / KIB);
    });
}

#[test]
fn a_few_survivors_of_a_burst_do_not_pin_the_rest() {
    measured(|grown| {
        let mut fibers = burst();
        let before = status_bytes("VmPTE");
        let count = fibers.len();
        shuffle(&mut fibers);
        finish(fibers.drain(count / 50..));
        assert!(
            status_bytes("RssAnon") < 64 * MIB,
            "{} KiB kept",
            grown() / KIB
        );
        if cfg!(target_arch = "x86_64") && kernel_is_at_least((6, 14)) {
            let tables = status_bytes("VmPTE");
            assert!(
                tables < before / 2,
                "{tables} of {before} bytes of page tables kept"
            );
        }
        finish(fibers);
    });
}

#[test]
fn a_batch_of_deep_stacks_does_not_stay_resident() {
    measured(|grown| {
        // Stacks that the pool has long known to be shallow.
        for _ in 0..3 {
            finish((0..400).map(|_| suspended_after(0)).collect::<Vec<_>>());
        }
        let fibers: Vec<_> = (0..400).map(|_| suspended_after(512 * KIB)).collect();
        assert!(grown() > 200 * MIB);
        finish(fibers);
        assert!(grown() < 24 * MIB, "{} KiB kept", grown() / KIB);
    });
}

#[test]
fn a_deep_stack_that_stays_in_use_for_shallow_work_is_trimmed() {
    measured(|grown| {
        finish(
            (0..8)
                .map(|_| suspended_after(900 * KIB))
                .collect::<Vec<_>>(),
        );
        assert!(grown() > 7 * MIB);
        let started = std::time::Instant::now();
        while grown() > 2 * MIB {
            assert!(
                started.elapsed().as_secs() < 10,
                "{} KiB kept",
                grown() / KIB
            );
            finish((0..8).map(|_| suspended_after(0)).collect::<Vec<_>>());
            std::thread::sleep(Duration::from_millis(10));
        }
    });
}

#[test]
fn an_idle_executor_wakes_to_give_its_pooled_stacks_back() {
    let is_emptied_in = |seconds| {
        twoply::block_on(async {
            // Two sweeps must find these in the one sleep.
            finish(Vec::from_iter((0..100).map(|_| suspended_after(0))));
            twoply::time::sleep(Duration::from_secs(seconds)).await;
            twoply::task::stats().stacks_pooled == 0
        })
    };
    // The second try is for a machine that has stalled.
    assert!(is_emptied_in(3) || is_emptied_in(10));
}

fn faults() -> usize {
    // SAFETY: `getrusage` writes only `usage`.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage.ru_minflt as _
    }
}

/// Runs `count` fibers together, each once `depth` deep. Returns the page faults that it took.
fn wave(count: usize, depth: usize) -> usize {
    let before = faults();
    finish(Vec::from_iter((0..count).map(|_| suspended_after(depth))));
    faults() - before
}

fn waves_keep_their_memory_until_they_stop(count: usize, depth: usize) {
    measured(|grown| {
        assert!(wave(count, depth) >= count);
        assert!(grown() < 24 * MIB, "{} KiB kept of one", grown() / KIB);
        // A sweep may fall into any one wave.
        assert!((0..8).any(|_| wave(count, depth) < count / 4));
        assert!(grown() > 30 * MIB);
        idle_until_the_pool_is_empty();
        assert!(grown() < 3 * MIB, "{} KiB kept", grown() / KIB);
    });
}

#[test]
fn waves_of_many_shallow_fibers_keep_their_memory_until_they_stop() {
    waves_keep_their_memory_until_they_stop(20_000, 0);
}

#[test]
fn waves_of_deep_fibers_keep_their_memory_until_they_stop() {
    waves_keep_their_memory_until_they_stop(2000, 32 * KIB);
}

#[test]
fn waves_with_long_pauses_between_them_keep_their_memory_too() {
    measured(|_| {
        let pause = || twoply::block_on(twoply::time::sleep(Duration::from_millis(2500)));
        for _ in 0..2 {
            wave(2000, 0);
            pause();
        }
        assert!((0..3).any(|_| (wave(2000, 0) < 200, pause()).0));
    });
}

#[test]
fn one_deep_wave_among_shallow_ones_goes_back_as_it_ends() {
    measured(|grown| {
        (0..3).for_each(|_| _ = wave(2000, 0));
        assert!(wave(2000, 128 * KIB) > 60_000);
        assert!(grown() < 32 * MIB, "{} KiB kept", grown() / KIB);
    });
}

#[test]
fn a_large_stack_is_not_given_huge_pages() {
    fn check() {
        let smaps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let holds_stack = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let parse = |text| usize::from_str_radix(text, 16).ok();
            Some((parse(start)?..parse(end)?).contains(&stack_address()))
        };
        let mut lines = smaps
            .lines()
            .skip_while(|line| holds_stack(line) != Some(true));
        let flags = lines.find(|line| line.starts_with("VmFlags")).unwrap();
        assert!(flags.contains(" nh"), "{flags}");
    }
    if std::fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap() {
        let builder = twoply::stackful::Builder::new().stack_size(8 * MIB);
        measured(|_| finish(builder.fiber(check)));
    }
}

#[test]
fn a_thread_that_ends_leaves_nothing_mapped() {
    thread_local! {
        static LATE: std::cell::RefCell<Vec<Fiber>> = const { std::cell::RefCell::new(Vec::new()) };
    }
    fn work() {
        // Touched first, this is dropped after the pool has closed, and still holds stacks then.
        LATE.with_borrow_mut(|late| late.extend((0..5).map(|_| Fiber::new(|| ()))));
        finish((0..100).map(|_| suspended_after(0)).collect::<Vec<_>>());
    }
    measured(|_| {
        on_foreign_thread(work);
        let before = status_bytes("VmSize");
        for _ in 0..20 {
            on_foreign_thread(work);
        }
        assert!(status_bytes("VmSize") < before + MIB);
    });
}
