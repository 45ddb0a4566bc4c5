//! Thread-bound state that users have carried.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::StreamExt;
use twoply::{Awaitable, block_on, spawn_fiber, stackful};

use crate::common::{Trace, assert_panics, isolated, on_drop, payload_text};
use crate::support::{never, pause, poll, suspended};

thread_local!(static NUMBER: Cell<u32> = const { Cell::new(0) });

fn carry_number() {
    stackful::carry(|own: &mut u32| *own = NUMBER.replace(*own));
}

#[test]
fn each_fiber_task_starts_afresh_and_keeps_its_own_value_on_any_thread() {
    isolated(|| {
        carry_number();
        let run = || {
            NUMBER.set(9);
            let task =
                |own| spawn_fiber(move || (NUMBER.replace(own), pause().wait(), NUMBER.get()));
            let seen = block_on(async { futures::try_join!(task(1), task(2)) });
            assert_eq!((seen.unwrap(), NUMBER.get()), (((0, (), 1), (0, (), 2)), 9));
        };
        run();
        std::thread::spawn(run).join().unwrap();
    });
}

#[test]
fn a_generator_shares_its_hosts_value_and_is_cancelled_with_it() {
    isolated(|| {
        carry_number();
        let trace = Trace::default();
        let report = trace.clone();
        let fiber = suspended(stackful::awaitable(|| {
            NUMBER.set(1);
            let mut generator = stackful::generator::<(), _>(|_| {
                let _report = on_drop(move || report.push(NUMBER.get()));
                NUMBER.set(NUMBER.get() + 1);
                never().wait();
            });
            generator.next();
        }));
        assert_eq!(NUMBER.replace(9), 0);
        drop(fiber);
        assert_eq!((trace.take(), NUMBER.get()), (vec!["2".to_owned()], 9));
    });
}

#[test]
fn a_stream_keeps_its_value_across_an_item() {
    isolated(|| {
        // A second swap of the same state is undone in order.
        carry_number();
        carry_number();
        let stream = stackful::stream(|mut y| (0..3).for_each(|_| y.emit(NUMBER.replace(7))));
        let seen = stream.map(|item| (item, NUMBER.get())).collect::<Vec<_>>();
        assert_eq!(block_on(seen), [(0, 0), (7, 0), (7, 0)]);
    });
}

#[test]
fn a_value_is_dropped_when_its_fiber_ends() {
    thread_local!(static HELD: RefCell<Option<Rc<()>>> = const { RefCell::new(None) });
    isolated(|| {
        let value = Rc::new(());
        let held = Rc::clone(&value);
        let mut fiber = suspended(stackful::awaitable(|| {
            stackful::carry(|own: &mut Option<Rc<()>>| *own = HELD.replace(own.take()));
            HELD.set(Some(held));
            pause().wait();
        }));
        assert_eq!((HELD.take(), Rc::strong_count(&value)), (None, 2));
        assert!(poll(&mut fiber).is_ready());
        assert_eq!(Rc::strong_count(&value), 1);
    });
}

#[test]
fn a_swap_that_waits_fails_its_task() {
    isolated(|| {
        stackful::carry(|(): &mut ()| pause().wait());
        let outcome = block_on(async { spawn_fiber(|| ()).await });
        let panic = outcome.unwrap_err().into_panic();
        assert!(payload_text(&*panic).contains("cannot be suspended"));
    });
}

thread_local!(static SWAPS_UNTIL_PANIC: Cell<i32> = const { Cell::new(0) });

fn carry_number_with_a_panic() {
    stackful::carry(|own: &mut u32| {
        SWAPS_UNTIL_PANIC.set(SWAPS_UNTIL_PANIC.get() - 1);
        assert_ne!(SWAPS_UNTIL_PANIC.get(), 0, "the swap fails");
        *own = NUMBER.replace(*own);
    });
}

#[test]
fn a_panic_in_any_swap_ends_the_fiber_and_reaches_its_poller() {
    isolated(|| {
        carry_number_with_a_panic();
        // The stream waits, emits and ends, with two swaps for each.
        for swap in 1..=6 {
            SWAPS_UNTIL_PANIC.set(swap);
            NUMBER.set(9);
            let value = Rc::new(());
            let held = Rc::clone(&value);
            let mut stream = stackful::stream(move |mut y| {
                NUMBER.set(1);
                pause().wait();
                y.emit(Rc::clone(&held));
            });
            assert_panics("the swap fails", || block_on(stream.by_ref().count()));
            assert_eq!(Rc::strong_count(&value), 1);
            assert_eq!(block_on(stream.next()), None);
            // Only the last swap has no other after it to put things right.
            assert_eq!(NUMBER.get(), if swap == 6 { 1 } else { 9 });
        }
    });
}

#[test]
fn a_panic_in_a_swap_reaches_whoever_cancels_the_fiber() {
    isolated(|| {
        carry_number_with_a_panic();
        for swap in [3, 4] {
            SWAPS_UNTIL_PANIC.set(swap);
            let value = Rc::new(());
            let held = Rc::clone(&value);
            let fiber = suspended(stackful::awaitable(|| (held, never().wait())));
            assert_panics("the swap fails", || drop(fiber));
            assert_eq!(Rc::strong_count(&value), 1);
        }
    });
}

#[test]
fn a_panic_in_any_swap_of_a_bridge_reaches_its_reader() {
    isolated(|| {
        carry_number_with_a_panic();
        for swap in 1..=4 {
            SWAPS_UNTIL_PANIC.set(swap);
            NUMBER.set(9);
            let reader = twoply::io::reader_from(|writer| {
                NUMBER.set(1);
                writer.write_all(b"bytes")
            });
            assert_panics("the swap fails", || std::io::read_to_string(reader));
            assert_eq!(NUMBER.get(), if swap == 4 { 1 } else { 9 });
        }
    });
}

/// A running task asks for the swap, which fails when the task has `finished`.
fn assert_that_a_new_swap_fails_a_task(finish: fn()) {
    isolated(|| {
        let value = Rc::new(());
        let held = Rc::clone(&value);
        let body = move || {
            pause().wait();
            SWAPS_UNTIL_PANIC.set(1);
            carry_number_with_a_panic();
            finish();
            held
        };
        let outcome = block_on(async { spawn_fiber(body).await });
        assert!(payload_text(&*outcome.unwrap_err().into_panic()).contains("the swap fails"));
        assert_eq!(Rc::strong_count(&value), 1);
    });
}

#[test]
fn a_panic_in_the_last_swap_drops_the_result() {
    assert_that_a_new_swap_fails_a_task(|| ());
}

#[test]
fn a_panic_in_a_swap_ends_a_task_that_would_wait_for_ever() {
    assert_that_a_new_swap_fails_a_task(|| never().wait());
}

#[test]
fn a_value_that_cannot_be_made_leaves_the_other_state_in_place() {
    struct Unmade;

    impl Default for Unmade {
        fn default() -> Self {
            panic!("there is no default")
        }
    }

    isolated(|| {
        carry_number();
        stackful::carry(|_: &mut Unmade| unreachable!());
        NUMBER.set(9);
        assert_panics("no default", || {
            poll(&mut stackful::awaitable(|| NUMBER.set(1)))
        });
        assert_eq!(NUMBER.get(), 9);
    });
}

#[test]
fn a_swap_that_an_async_task_asks_for_between_two_fibers_holds_at_once() {
    isolated(|| {
        let fiber = || spawn_fiber(|| (pause().wait(), NUMBER.get()).1);
        let asking = async {
            pause().await;
            carry_number();
            NUMBER.set(9);
        };
        let seen = block_on(async { futures::try_join!(fiber(), twoply::spawn(asking), fiber()) });
        assert_eq!((seen.unwrap(), NUMBER.get()), ((0, (), 0), 9));
    });
}

#[test]
fn a_polled_reader_keeps_its_closures_value_from_write_to_write_and_is_cancelled_with_it() {
    isolated(|| {
        carry_number();
        let last = Rc::new(Cell::new(0));
        let report = last.clone();
        let mut reader = twoply::io::reader_from(move |writer| {
            NUMBER.set(7);
            let _report = on_drop(move || report.set(NUMBER.get()));
            loop {
                write!(writer, "{}", NUMBER.get())?;
            }
        });
        let mut text = [0; 3];
        block_on(futures::AsyncReadExt::read_exact(&mut reader, &mut text)).unwrap();
        drop(reader);
        assert_eq!((&text, last.get(), NUMBER.get()), (b"777", 7, 0));
    });
}
