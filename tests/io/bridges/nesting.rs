//! Bridges inside bridges.

use std::io::{self, Write};

use futures::executor::block_on;
use futures::io::{BufReader, Cursor};
use tokio_test::{assert_pending, task};
use twoply::Awaitable;
use twoply::io::{reader_from, with_reader, with_writer, writer_into};
use twoply::stackful::{self, Builder};

use super::sample;
use crate::common::{Counter, assert_panics};
use crate::support::{Hesitant, Stalled};

#[test]
fn bytes_pass_through_all_four_and_a_wait_comes_back_out() {
    let innermost = reader_from(|writer| {
        let mut source = Hesitant::new(Cursor::new(sample()));
        io::copy(&mut twoply::io::SyncIo::new(&mut source), writer).map(drop)
    });
    let relayed = reader_from(|writer| io::copy(&mut { innermost }, writer).map(drop));
    let mut source = BufReader::new(relayed);
    let all = block_on(with_reader(&mut source, |reader| {
        let mut writer = writer_into(|reader| {
            let (mut all, mut sink) = (Vec::new(), Hesitant::new(Vec::new()));
            reader.read_to_end(&mut all)?;
            with_writer(&mut sink, move |writer| writer.write_all(&all)).wait()?;
            io::Result::Ok(sink.inner)
        });
        io::copy(reader, &mut writer)?;
        writer.finish()
    }));
    assert!(all.unwrap() == sample());
}

#[test]
fn dropping_the_outermost_ends_them_all() {
    let drops = Counter::default();
    let [first, second, third] = [(); 3].map(|()| drops.guard());
    let mut source = BufReader::new(reader_from(|_| {
        let _guard = first;
        let mut writer = writer_into(|_| {
            let _guard = second;
            with_writer(&mut Stalled, |writer| writer.write(b"stuck")).wait()
        });
        writer.write_all(b"start")
    }));
    let mut future = task::spawn(stackful::awaitable(move || {
        let _guard = third;
        with_reader(&mut source, |reader| reader.fill_buf().is_ok()).wait()
    }));
    assert_pending!(future.poll());
    assert_eq!(drops.get(), 0);
    drop(future);
    assert_eq!(drops.get(), 3);
}

#[test]
fn a_panic_in_the_innermost_reaches_the_outermost_caller() {
    let mut source = BufReader::new(reader_from(|_| writer_into(|_| panic!("deep")).finish()));
    let future = with_reader(&mut source, |reader| reader.fill_buf().is_ok());
    assert_panics("deep", || block_on(future));
}

#[test]
fn a_generator_bridge_refuses_a_write_from_a_nested_fiber() {
    let reader = reader_from(|writer| {
        stackful::scoped(
            |mut y| y.emit(writer.write_all(b"x")),
            |results| results.collect(),
        )
    });
    assert_panics("nested", || io::read_to_string(reader));
}

#[test]
fn a_builders_settings_reach_each_bridges_fiber() {
    let named = || Builder::new().name("bridge");
    let name = || stackful::current().name().unwrap().to_owned();
    let reader = named().reader_from(move |writer| writer.write_all(name().as_bytes()));
    let names = [
        io::read_to_string(reader.unwrap()).unwrap(),
        named().writer_into(move |_| name()).unwrap().finish(),
        block_on(named().with_reader(&mut &b""[..], move |_| name()).unwrap()),
        block_on(named().with_writer(&mut Stalled, move |_| name()).unwrap()),
    ];
    assert_eq!(names, ["bridge"; 4]);
    assert!(named().stack_size(usize::MAX).writer_into(|_| ()).is_err());
}

#[test]
fn a_deadlock_in_a_closure_that_has_used_its_bridge_is_reported() {
    let stuck = || twoply::Awaitable::wait(std::future::pending::<()>());
    crate::common::assert_panics("deadlock", || {
        twoply::block_on(twoply::io::with_writer(&mut Vec::new(), move |writer| {
            writer.write_all(b"x").unwrap();
            stuck();
        }));
    });
    crate::common::assert_panics("deadlock", || {
        let (_sender, mut receiver) = twoply::sync::mpsc::unbounded_channel();
        let chunks = futures::stream::poll_fn(|context| receiver.poll_recv(context));
        let chunks = futures::StreamExt::map(chunks, Ok::<Vec<u8>, _>);
        let mut source = futures::TryStreamExt::into_async_read(chunks);
        twoply::block_on(twoply::io::with_reader(&mut source, |reader| {
            reader.fill_buf().is_ok()
        }));
    });
}
