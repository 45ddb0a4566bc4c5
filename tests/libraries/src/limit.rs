//! What docs/safety.md says of the limit of stack switching, in cases that have defined behaviour.
//! `lua` has the cures.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Mutex;

use twoply::stackful::{self, Fiber};
use twoply::stackless;

#[test]
fn calls_into_a_shared_object_end_out_of_order() {
    let (frames, popped) = (Rc::new(RefCell::new(vec![])), Rc::new(RefCell::new(vec![])));
    let call = |name| {
        let (frames, popped) = (Rc::clone(&frames), Rc::clone(&popped));
        Fiber::start(move || {
            frames.borrow_mut().push(name);
            stackful::suspend();
            popped.borrow_mut().push((name, frames.borrow_mut().pop()));
        })
    };
    for mut fiber in [call('a'), call('b')] {
        fiber.resume();
    }
    assert_eq!(*popped.borrow(), [('a', Some('b')), ('b', Some('a'))]);
}

#[test]
fn dropping_a_fiber_poisons_a_lock_that_it_holds() {
    static LOCK: Mutex<u32> = Mutex::new(1);
    let mut items = stackful::generator(|mut y| y.emit(*LOCK.lock().unwrap()));
    assert_eq!(items.next(), Some(1));
    drop(items);
    assert!(LOCK.is_poisoned());
}

#[test]
fn a_fiber_that_returns_on_the_error_poisons_nothing() {
    static LOCK: Mutex<u32> = Mutex::new(1);
    let mut items = stackful::generator(|mut y| {
        let _ = y.try_emit(*LOCK.lock().unwrap());
    });
    assert_eq!(items.next(), Some(1));
    assert!(LOCK.try_lock().is_err());
    drop(items);
    assert!(LOCK.try_lock().is_ok());
}

#[test]
#[expect(clippy::await_holding_lock)]
fn dropping_a_stackless_generator_poisons_nothing() {
    static LOCK: Mutex<u32> = Mutex::new(1);
    let items = stackless::generator(async |mut y| y.emit(*LOCK.lock().unwrap()).await);
    let mut items = items.into_iter();
    assert_eq!(items.next(), Some(1));
    assert!(LOCK.try_lock().is_err());
    drop(items);
    assert!(LOCK.try_lock().is_ok());
}

#[test]
fn a_reentrant_lock_lets_a_second_fiber_in() {
    let inside = Rc::new(RefCell::new(0));
    let _fibers = [inside.clone(), inside.clone()].map(|inside| {
        Fiber::start(move || {
            let _lock = std::io::stdout().lock();
            *inside.borrow_mut() += 1;
            stackful::suspend();
        })
    });
    assert_eq!(*inside.borrow(), 2);
}
