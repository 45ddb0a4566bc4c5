//! `watch`, where it cannot be compared with tokio's.

use tokio_test::task::spawn;
use tokio_test::{assert_pending, assert_ready_ok};
use twoply::sync::watch;

use crate::common::{assert_panics, on_drop};

#[test]
fn a_send_while_the_value_is_borrowed_panics_and_changes_nothing() {
    let (sender, receiver) = watch::channel(1);
    let borrowed = receiver.borrow();
    assert_panics("drop each `watch::Ref`", || sender.send(2));
    assert_eq!((*borrowed, receiver.has_changed()), (1, Ok(false)));
}

#[test]
fn using_the_channel_while_modifying_it_panics_and_leaves_it_usable() {
    let (sender, receiver) = watch::channel(1);
    assert_panics("`send_modify`", || {
        sender.send_modify(|_| drop(receiver.borrow()))
    });
    assert_panics("`send_modify`", || {
        sender.send_modify(|_| _ = sender.send(2))
    });
    assert_eq!(receiver.has_changed(), Ok(false));
    assert_eq!(sender.send_replace(3), 1);
}

#[test]
fn the_destructor_of_an_old_value_may_send_or_panic() {
    let (sender, mut receiver) = watch::channel((0, None));
    let inner = sender.clone();
    sender.send_replace((1, Some(on_drop(move || inner.send((3, None)).unwrap()))));
    sender.send((2, None)).unwrap();
    assert_eq!(receiver.borrow().0, 3);

    sender.send_replace((4, Some(on_drop(|| panic!("on purpose")))));
    receiver.mark_unchanged();
    let mut changed = spawn(receiver.changed());
    assert_pending!(changed.poll());
    assert_panics("on purpose", || sender.send((5, None)));
    assert!(changed.is_woken());
}

#[test]
fn a_wait_that_is_cancelled_after_its_wake_misses_no_change() {
    let (sender, mut receiver) = watch::channel(0);
    let mut changed = spawn(receiver.changed());
    assert_pending!(changed.poll());
    sender.send(1).unwrap();
    drop((changed, sender));
    assert_ready_ok!(spawn(receiver.changed()).poll());
}

#[test]
fn a_condition_that_panics_leaves_the_value_unborrowed() {
    let (sender, mut receiver) = watch::channel(0);
    assert_panics("on purpose", || {
        spawn(receiver.wait_for(|_| panic!("on purpose")))
            .poll()
            .is_ready()
    });
    sender.send(1).unwrap();
}
