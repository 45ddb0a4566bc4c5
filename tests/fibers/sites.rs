//! Waits that the library makes are reported at a line of the user's.

use std::io::Read;
use std::panic::Location;
use std::sync::mpsc;

use futures::TryStreamExt;
use twoply::io::SyncIo;
use twoply::task::{fiber_scope, try_fiber_scope};
use twoply::{Awaitable, block_on, stackful};

use crate::common::{assert_panics, isolated};
use crate::support::{never, suspended};

fn silent() -> impl futures::AsyncRead + Unpin {
    futures::stream::pending::<std::io::Result<Vec<u8>>>().into_async_read()
}

fn assert_waits_at<T: 'static>(line: u32, body: impl FnOnce() -> T + 'static) {
    let place = suspended(stackful::awaitable(body)).waiting_at().unwrap();
    assert_eq!((place.file(), place.line()), (file!(), line));
}

#[test]
fn a_scope_waits_at_its_call() {
    assert_waits_at(line!(), || fiber_scope(|_| never().wait()));
    assert_waits_at(line!(), || try_fiber_scope(|_| never().wait()));
}

#[test]
fn a_sync_io_waits_where_it_was_made() {
    let (mut stream, line) = (SyncIo::new(silent()), line!());
    assert_waits_at(line, move || stream.read_exact(&mut [0; 4]));
}

#[test]
fn a_sync_io_in_async_code_panics_and_says_where_it_was_made() {
    let (mut stream, line) = (SyncIo::new(silent()), line!());
    assert_panics(&format!("{}:{line}:", file!()), || {
        block_on(async { stream.read(&mut [0; 4]) })
    });
}

#[test]
fn a_scope_in_async_code_panics_at_its_call() {
    isolated(|| {
        let (sender, places) = mpsc::channel();
        let describe = |place: &Location<'_>| (place.file().to_owned(), place.line());
        std::panic::set_hook(Box::new(move |panic| {
            _ = sender.send(panic.location().map(describe));
        }));
        let (misuse, line) = (async { fiber_scope(|_| ()) }, line!());
        assert_panics("called from async code", || block_on(misuse));
        drop(std::panic::take_hook());
        assert_eq!(places.try_recv(), Ok(Some((file!().to_owned(), line))));
    });
}
