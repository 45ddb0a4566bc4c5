//! Our fibers leave a thread as they found it, whether or not it is a Win32 fiber itself.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use twoply::stackful::{self, Builder, Fiber};
use windows_sys::Win32::System::Memory::{MEM_FREE, MEMORY_BASIC_INFORMATION, VirtualQuery};
use windows_sys::Win32::System::Threading::{
    ConvertFiberToThread, ConvertThreadToFiber, IsThreadAFiber,
};

use crate::common::{in_child, isolated};
use crate::support::{idle_until_the_pool_is_empty, on_foreign_thread, stack_address, stderr};
use windows_sys::Win32::Foundation::EXCEPTION_STACK_OVERFLOW;
use windows_sys::Win32::System::Diagnostics::Debug::RaiseException;

fn is_a_fiber() -> bool {
    // SAFETY: this has no preconditions.
    unsafe { IsThreadAFiber() != 0 }
}

#[test]
fn a_plain_thread_is_plain_again_whenever_it_has_control() {
    let mut fiber = Fiber::start(|| {
        assert!(is_a_fiber());
        stackful::suspend();
    });
    assert!(!is_a_fiber());
    fiber.resume();
    assert!(!is_a_fiber());
}

#[test]
fn a_thread_that_is_a_fiber_already_stays_one() {
    // A fiber that was suspended under one conversion goes on under another.
    let mut numbers = stackful::generator(|mut y| (0..3).for_each(|number| y.emit(number)));
    assert_eq!(numbers.next(), Some(0));
    // SAFETY: the thread is converted back below.
    assert!(!unsafe { ConvertThreadToFiber(std::ptr::null()) }.is_null());
    assert_eq!(numbers.next(), Some(1));
    assert!(is_a_fiber());
    // SAFETY: this is the fiber that the conversion made.
    assert_ne!(unsafe { ConvertFiberToThread() }, 0);
    assert_eq!(numbers.collect::<Vec<_>>(), [2]);
}

#[test]
fn a_thread_local_first_used_on_a_fiber_lives_as_long_as_the_thread() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    thread_local!(static VALUE: Counted = const { Counted });

    on_foreign_thread(|| {
        drop(Fiber::start(|| VALUE.with(|_| ())));
        idle_until_the_pool_is_empty();
        assert_eq!(DROPS.load(Relaxed), 0);
    });
    assert_eq!(DROPS.load(Relaxed), 1);
}

/// Unlike the tests of real overflows, this one also runs under Wine.
#[test]
fn the_exception_of_an_overflow_is_reported_with_the_name_of_the_fiber() {
    let output = in_child(|| {
        // SAFETY: the handler ends the process.
        let raise =
            || unsafe { RaiseException(EXCEPTION_STACK_OVERFLOW as u32, 0, 0, std::ptr::null()) };
        Builder::new().name("parser").fiber(raise).unwrap().resume();
    });
    assert!(!output.status.success());
    let text = stderr(&output);
    assert!(
        text.contains("fiber 'parser' has overflowed its stack of 1024 KiB"),
        "{text}"
    );
}

/// windows-gnu frees thread-locals newest first, so here the pool goes between two destructors.
#[test]
fn a_pool_that_starts_afresh_does_not_sweep_the_stacks_of_the_one_before() {
    struct Last(fn());

    impl Drop for Last {
        fn drop(&mut self) {
            self.0();
        }
    }

    fn fill_the_pool() {
        let make = |()| Builder::new().stack_size(128 << 10).fiber(|| ()).unwrap();
        for mut fiber in [(); 3].map(make) {
            fiber.resume();
        }
    }

    fn outlast_three_sweeps() {
        for _ in 0..35 {
            assert_eq!(Fiber::new(|| ()).resume(), twoply::Status::Finished);
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    thread_local! {
        static BEFORE: Last = const { Last(fill_the_pool) };
        static AFTER: Last = const { Last(outlast_three_sweeps) };
    }
    let run = || {
        twoply::block_on(async {});
        AFTER.with(|_| ());
        let mut first = Fiber::new(|| ());
        BEFORE.with(|_| ());
        first.resume();
    };
    isolated(|| std::thread::spawn(run).join().unwrap());
}

#[test]
fn a_thread_that_ran_an_executor_before_its_first_fiber_gives_its_stacks_back() {
    let run = || {
        twoply::block_on(async {});
        twoply::block_on(stackful::awaitable(stack_address))
    };
    isolated(|| {
        let address = std::thread::spawn(run).join().unwrap();
        // SAFETY: zeroes are valid for this type, and the call writes only that.
        let region = unsafe {
            let mut region: MEMORY_BASIC_INFORMATION = std::mem::zeroed();
            VirtualQuery(address as _, &mut region, size_of_val(&region));
            region
        };
        assert_eq!(region.State, MEM_FREE);
    });
}
