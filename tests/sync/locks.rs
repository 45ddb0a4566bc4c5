use std::rc::Rc;

use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready, assert_ready_err, assert_ready_ok};
use twoply::sync::{Mutex, MutexGuard, Semaphore, TryAcquireError};

use crate::common::assert_panics;

#[test]
fn a_mutex_is_handed_to_its_waiters_in_order() {
    let mutex = Mutex::new(Vec::new());
    let guard = mutex.try_lock().unwrap();
    let mut waiters = [(); 3].map(|()| spawn(mutex.lock()));
    waiters
        .iter_mut()
        .for_each(|lock| assert_pending!(lock.poll()));
    drop(guard);
    for turn in 0..3 {
        assert!(mutex.try_lock().is_err(), "a newcomer overtook the queue");
        let woken = Vec::from_iter((0..3).filter(|index| waiters[*index].is_woken()));
        assert_eq!(woken, [turn]);
        assert_ready!(waiters[turn].poll()).push(turn);
    }
    drop(waiters);
    assert_eq!(mutex.into_inner(), [0, 1, 2]);
}

#[test]
fn a_lock_cancelled_after_the_handover_goes_to_the_next_waiter() {
    let mutex = Mutex::new(1);
    let guard = mutex.try_lock().unwrap();
    let [mut first, mut second] = [(); 2].map(|()| spawn(mutex.lock()));
    assert_pending!(first.poll());
    assert_pending!(second.poll());
    drop(guard);
    drop(first);
    assert!(second.is_woken());
    assert_eq!(*assert_ready!(second.poll()), 1);
}

#[test]
fn only_the_latest_waker_of_a_moved_lock_future_is_woken() {
    let mutex = Mutex::new(());
    let guard = mutex.try_lock().unwrap();
    let mut lock = mutex.lock();
    let mut old = spawn(());
    old.enter(|cx, _| assert_pending!(std::pin::Pin::new(&mut lock).poll(cx)));
    let mut new = spawn(lock);
    assert_pending!(new.poll());
    drop(guard);
    assert!(new.is_woken() && !old.is_woken());
}

#[test]
fn a_forgotten_waiter_keeps_its_turn_and_harms_nothing() {
    let semaphore = Semaphore::new(0);
    let mut forgotten = semaphore.acquire();
    assert_pending!(spawn(&mut forgotten).poll());
    std::mem::forget(forgotten);
    let mut next = spawn(semaphore.acquire());
    assert_pending!(next.poll());
    semaphore.add_permits(1);
    assert_pending!(next.poll());
    semaphore.add_permits(1);
    assert_eq!(assert_ready_ok!(next.poll()).num_permits(), 1);
}

#[test]
fn a_panic_releases_a_mutex() {
    let mutex = Mutex::new(0);
    assert_panics("on purpose", || {
        let mut guard = mutex.try_lock().unwrap();
        *guard = 1;
        panic!("on purpose")
    });
    assert_eq!(format!("{mutex:?}"), "Mutex { data: 1 }");
}

#[test]
fn a_narrowed_guard_of_an_unsized_value_still_holds_the_lock() {
    let mutex: Rc<Mutex<[u8]>> = Rc::new(Mutex::new([1, 2]));
    let mut last = MutexGuard::map(mutex.try_lock().unwrap(), |bytes| &mut bytes[1]);
    *last = 3;
    assert_eq!(format!("{mutex:?}"), "Mutex { data: <locked> }");
    drop(last);
    assert_eq!(*mutex.try_lock().unwrap(), [1, 3]);
}

#[test]
fn a_large_request_holds_up_small_ones_until_it_is_cancelled() {
    let semaphore = Semaphore::new(2);
    let [mut large, mut small] = [3, 1].map(|count| spawn(semaphore.acquire_many(count)));
    assert_pending!(large.poll());
    assert_pending!(small.poll());
    assert_eq!(
        semaphore.try_acquire().unwrap_err(),
        TryAcquireError::NoPermits
    );
    drop(large);
    assert!(small.is_woken());
    assert_eq!(semaphore.available_permits(), 1);
    drop(small);
    assert_eq!(semaphore.available_permits(), 2);
}

#[test]
fn closing_fails_every_waiter_and_loses_no_permit() {
    let semaphore = Semaphore::new(0);
    let mut waiters = [(); 2].map(|()| spawn(semaphore.acquire()));
    waiters
        .iter_mut()
        .for_each(|waiter| assert_pending!(waiter.poll()));
    semaphore.add_permits(1);
    semaphore.close();
    for waiter in &mut waiters {
        assert!(waiter.is_woken());
        assert_ready_err!(waiter.poll());
    }
    assert_eq!(semaphore.available_permits(), 1);
    assert_eq!(
        semaphore.try_acquire().unwrap_err(),
        TryAcquireError::Closed
    );
}

#[test]
fn owned_permits_split_merge_and_are_forgotten() {
    let semaphore = Rc::new(Semaphore::new(5));
    let mut four = assert_ready_ok!(spawn(semaphore.clone().acquire_many_owned(4)).poll());
    assert!(four.split(5).is_none());
    four.split(1).unwrap().forget();
    four.merge(semaphore.clone().try_acquire_owned().unwrap());
    assert_eq!((four.num_permits(), semaphore.available_permits()), (4, 0));
    let stranger = Rc::new(Semaphore::new(1)).try_acquire_owned().unwrap();
    assert_panics("different semaphores", || four.merge(stranger));
    drop(four);
    assert_eq!(semaphore.forget_permits(9), 4);
}

#[test]
fn too_many_permits_are_refused() {
    assert_panics("MAX_PERMITS", || Semaphore::new(usize::MAX));
    assert_panics("MAX_PERMITS", || Semaphore::new(1).add_permits(usize::MAX));
}

#[test]
fn a_long_queue_keeps_its_order_when_waiters_leave_from_the_middle() {
    let semaphore = Semaphore::new(0);
    for _ in 0..2 {
        let mut waiters = Vec::from_iter((0..3000).map(|_| spawn(semaphore.acquire())));
        waiters
            .iter_mut()
            .for_each(|waiter| assert_pending!(waiter.poll()));
        let kept = Vec::from_iter(waiters.into_iter().skip(1).step_by(3));
        for mut waiter in kept {
            assert!(!waiter.is_woken());
            semaphore.add_permits(1);
            assert_ready_ok!(waiter.poll()).forget();
        }
    }
}
