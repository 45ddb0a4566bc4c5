//! `RwLock`, and the owned and narrowed guards of both locks.

use std::rc::Rc;

use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready};
use twoply::sync::*;

use crate::common::{Counter, assert_panics};

#[test]
fn a_waiting_writer_holds_up_later_readers_until_it_is_cancelled() {
    let lock = RwLock::new(());
    let _reading = lock.try_read().unwrap();
    let (mut writer, mut reader) = (spawn(lock.write()), spawn(lock.read()));
    assert_pending!(writer.poll());
    assert_pending!(reader.poll());
    assert!(lock.try_read().is_err());
    drop(writer);
    assert!(reader.is_woken() && reader.poll().is_ready());
}

#[test]
fn a_downgrade_admits_the_readers_that_are_ahead_of_the_next_writer() {
    let lock = RwLock::new(vec![1]);
    let writing = lock.try_write().unwrap();
    let (mut early, mut writer, mut late) =
        (spawn(lock.read()), spawn(lock.write()), spawn(lock.read()));
    assert_pending!(early.poll());
    assert_pending!(writer.poll());
    assert_pending!(late.poll());

    let writing = RwLockWriteGuard::try_downgrade_map(writing, |all| all.get(1)).unwrap_err();
    assert!(!early.is_woken());
    let first = RwLockWriteGuard::downgrade_map(writing, |all| &all[0]);
    assert_eq!(assert_ready!(early.poll())[0], *first);
    assert!(!writer.is_woken() && !late.is_woken());
    drop(first);
    assert!(writer.is_woken() && !late.is_woken());
}

#[test]
fn narrowed_guards_of_an_unsized_value_hold_the_lock() {
    let lock: &RwLock<[(u8, u8)]> = &RwLock::new([(1, 2)]);
    let pair = RwLockWriteGuard::map(lock.try_write().unwrap(), |all| &mut all[0]);
    let mut second = RwLockMappedWriteGuard::map(pair, |pair| &mut pair.1);
    *second += 1;
    assert!(lock.try_read().is_err());
    drop(second);

    let all = RwLockReadGuard::try_map(lock.try_read().unwrap(), |all| all.get(1)).unwrap_err();
    let second = RwLockReadGuard::map(all, |all| &all[0].1);
    assert_eq!(second.to_string(), "3");
    assert!(lock.try_write().is_err() && lock.try_read().is_ok());
    drop(second);
    assert_eq!(
        RwLockWriteGuard::into_mapped(lock.try_write().unwrap())[0],
        (1, 3)
    );
}

#[test]
fn a_narrowed_owned_guard_keeps_the_whole_value_alive() {
    let drops = Counter::default();
    let mutex = Rc::new(Mutex::new((1, drops.guard())));
    let mut waiter = spawn(mutex.clone().lock_owned());
    let held = mutex.try_lock_owned().unwrap();
    assert_pending!(waiter.poll());
    drop(held);
    let mut number: OwnedMappedMutexGuard<_, u8> =
        OwnedMutexGuard::map(assert_ready!(waiter.poll()), |pair| &mut pair.0);
    drop(waiter);
    *number += 1;
    assert!(OwnedMutexGuard::mutex(&number).try_lock().is_err());

    let writing = Rc::new(RwLock::new((2, drops.guard())))
        .try_write_owned()
        .unwrap();
    let other = OwnedRwLockWriteGuard::downgrade_map(writing, |pair| &pair.0);
    assert!(OwnedRwLockReadGuard::rwlock(&other).try_read().is_ok());
    assert_eq!((*number, drops.get()), (*other, 0));
    drop((number, other));
    assert_eq!(drops.get(), 2);
}

#[test]
fn a_panic_while_narrowing_releases_the_lock_once() {
    let lock = RwLock::with_max_readers(0, 2);
    assert_panics("on purpose", || {
        RwLockWriteGuard::map::<u8>(lock.try_write().unwrap(), |_| panic!("on purpose"))
    });
    assert_panics("on purpose", || {
        RwLockWriteGuard::downgrade_map::<u8>(lock.try_write().unwrap(), |_| panic!("on purpose"))
    });
    let readers = [(); 3].map(|()| lock.try_read());
    assert_eq!(readers.iter().flatten().count(), 2);
}

#[test]
fn a_lock_that_nobody_could_read_is_refused() {
    assert_panics("ask for 1", || RwLock::with_max_readers((), 0));
}
