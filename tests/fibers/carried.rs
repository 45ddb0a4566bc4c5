//! Thread-bound state that users have carried.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::StreamExt;
use twoply::{Awaitable, block_on, spawn_fiber, stackful};

use crate::common::{Trace, isolated, on_drop};
use crate::support::{assert_aborts, never, pause, poll, suspended};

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
fn a_swap_that_waits_aborts() {
    assert_aborts("given to `stackful::carry` panicked", || {
        stackful::carry(|(): &mut ()| pause().wait());
        block_on(stackful::awaitable(|| ()));
    });
}
