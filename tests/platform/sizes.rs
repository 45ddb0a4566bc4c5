//! A stack is as large as was asked for, and can say how much of it has been used.

use twoply::stackful::{self, Builder, Fiber};

use crate::support::{KIB, MIB, at_depth, on_foreign_thread};

#[test]
fn nearly_all_of_a_stack_can_be_used_whatever_its_size() {
    for size in [64 * KIB, 100_000, MIB, 5 * MIB] {
        let body = move || at_depth(size - 16 * KIB, || ());
        Builder::new()
            .stack_size(size)
            .fiber(body)
            .unwrap()
            .resume();
    }
}

#[test]
fn the_smallest_stack_has_room_to_be_cancelled() {
    let drops = crate::common::Counter::default();
    let guard = drops.guard();
    let body = move || {
        let _guard = guard;
        stackful::suspend();
    };
    let mut fiber = Builder::new().stack_size(0).fiber(body).unwrap();
    fiber.resume();
    drop(fiber);
    assert_eq!(drops.get(), 1);
}

#[test]
fn the_remaining_stack_shrinks_with_depth() {
    let _fiber = Fiber::start(|| {
        let remaining = || stackful::remaining_stack().unwrap();
        assert!((MIB - 32 * KIB..MIB).contains(&remaining()));
        let deeper = at_depth(512 * KIB, remaining);
        assert!((480 * KIB..512 * KIB).contains(&deeper), "{deeper}");
    });
}

#[test]
fn the_high_water_mark_ignores_what_earlier_fibers_did() {
    for depth in [600 * KIB, 100 * KIB] {
        drop(Fiber::start(|| at_depth(800 * KIB, || ())));
        let body = move || {
            at_depth(depth, || ());
            let mark = stackful::high_water_mark().unwrap();
            assert!(
                (depth..depth + 80 * KIB).contains(&mark),
                "{mark} for {depth}"
            );
        };
        Builder::new()
            .measure_stack(true)
            .fiber(body)
            .unwrap()
            .resume();
    }
}

#[test]
fn fibers_run_in_the_destructor_of_a_thread_local() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static RAN: AtomicUsize = AtomicUsize::new(0);
    struct RunsFiber;
    impl Drop for RunsFiber {
        fn drop(&mut self) {
            drop(Fiber::start(|| _ = RAN.fetch_add(1, Relaxed)));
        }
    }
    thread_local! {
        static BEFORE: RunsFiber = const { RunsFiber };
        static AFTER: RunsFiber = const { RunsFiber };
    }
    on_foreign_thread(|| {
        BEFORE.with(|_| ());
        drop(Fiber::start(|| ()));
        AFTER.with(|_| ());
    });
    assert_eq!(RAN.load(Relaxed), 2);
}
