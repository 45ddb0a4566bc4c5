//! Many waiters, tokens and `oneshot`s, which share the thread's own memory.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Waker};
use std::thread;

use twoply::sync::{CancellationToken, Semaphore, oneshot};

/// More than the lists of recent blocks hold, and than the chunks that come from the allocator.
const CROWD: usize = 20_000;

fn is_ready(future: &mut (impl Future + Unpin)) -> bool {
    let context = &mut Context::from_waker(Waker::noop());
    Pin::new(future).poll(context).is_ready()
}

#[test]
fn waiters_keep_their_order_while_others_leave_in_any() {
    let semaphore = Semaphore::new(0);
    for _wave in 0..2 {
        let mut waiters = Vec::from_iter((0..CROWD).map(|_| Some(semaphore.acquire())));
        assert!(!waiters.iter_mut().flatten().any(is_ready));
        (0..CROWD / 2).for_each(|turn| waiters[turn * 7919 % CROWD] = None);
        semaphore.add_permits(1);
        // Each passes the one permit on.
        assert!(waiters.iter_mut().flatten().all(is_ready));
        assert_eq!(semaphore.forget_permits(2), 1);
    }
}

#[test]
fn bursts_of_different_sizes_take_turns_with_the_spare_memory() {
    fn burst<const WORDS: usize>() {
        let ends = (0..4000).map(|number| {
            let (sender, receiver) = oneshot();
            sender.send([number; WORDS]).unwrap();
            receiver
        });
        for (number, mut receiver) in (0_u64..).zip(Vec::from_iter(ends)) {
            assert_eq!(receiver.try_recv(), Ok([number; WORDS]));
        }
    }

    for _ in 0..2 {
        burst::<500>();
        burst::<1>();
        burst::<300>();
    }
}

#[test]
fn tokens_work_in_the_destructor_of_a_thread_local() {
    struct Late(CancellationToken, mpsc::Sender<bool>);

    impl Drop for Late {
        fn drop(&mut self) {
            let child = self.0.child_token();
            let mut cancelled = child.cancelled();
            let was_ready = is_ready(&mut cancelled);
            self.0.cancel();
            self.1.send(!was_ready && is_ready(&mut cancelled)).unwrap();
        }
    }

    thread_local!(static LATE: RefCell<Option<Late>> = const { RefCell::new(None) });
    let (sender, receiver) = mpsc::channel();
    // Being used before the first token is made, it is dropped after the thread's memory is released.
    let run = || LATE.with_borrow_mut(|late| *late = Some(Late(CancellationToken::new(), sender)));
    thread::spawn(run).join().unwrap();
    assert!(receiver.recv().unwrap());
}

#[test]
fn a_thread_can_end_after_it_has_run_an_executor_and_then_made_a_token() {
    // The executor arranges the thread's teardown, which then comes after whatever the token used.
    let run = || {
        twoply::block_on(async {});
        CancellationToken::new().is_cancelled()
    };
    assert!(!thread::spawn(run).join().unwrap());
}
