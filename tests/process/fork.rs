//! A forked child has signals and children of its own, and leaves its parent's alone.

use futures::FutureExt;
use twoply::signal::unix::{SignalKind, signal};
use twoply::spawn;
use twoply::time::sleep;

use crate::common::fork::{forking, in_fork};
use crate::support::*;

#[test]
fn an_inherited_listener_hears_the_forked_childs_signals_and_the_parent_does_not() {
    forking(|| {
        let listener = signal(SignalKind::hangup()).unwrap();
        let mut listener = in_fork(listener, |mut listener| {
            run(async {
                let task = spawn(async move { listener.recv().await });
                sleep(MOMENT).await;
                raise(SignalKind::hangup());
                task.await.unwrap();
            });
        });
        assert!(listener.recv().now_or_never().is_none());
    });
}

#[test]
fn a_forked_child_neither_kills_nor_awaits_its_parents_child_but_has_its_own() {
    forking(|| {
        let child = shell("read line; exit 4")
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut child = in_fork(child, |mut child| {
            assert!(child.start_kill().is_err() && run(child.wait()).is_err());
            drop(child);
            assert_eq!(run(shell("exit 2").status()).unwrap().code(), Some(2));
            let id = shell("read line").spawn().unwrap().id().unwrap();
            eventually(|| !exists(id));
        });
        assert_eq!(run(child.wait()).unwrap().code(), Some(4));
    });
}
