use std::num::ParseIntError;
use std::pin::pin;

use futures::channel::mpsc;
use futures::stream::FusedStream;
use futures::{StreamExt, TryStreamExt};
use tokio_test::{assert_pending, assert_ready_eq, task};
use twoply::{Generator, Status, Step};

use super::backend;
use crate::common::{Counter, assert_panics};

type Parsed = Result<u8, ParseIntError>;

fn numbers(text: &'static str) -> impl Generator<Yield = Parsed, Return = ()> {
    backend::try_generator(body!(|mut y: backend::Yielder<u8>| {
        for word in text.split(' ') {
            emit!(y, word.parse()?);
        }
        Ok(())
    }))
}

fn arriving(mut words: mpsc::UnboundedReceiver<&'static str>) -> impl FusedStream<Item = Parsed> {
    backend::try_stream(body!(|mut y: backend::Yielder<u8>| {
        while let Some(word) = wait!(words.next()) {
            emit!(y, word.parse()?);
        }
        Ok(())
    }))
}

#[test]
fn a_generator_that_succeeds_gives_only_its_items() {
    assert!(pin!(numbers("1 2")).iter().eq([Ok(1), Ok(2)]));
}

#[test]
fn a_generators_error_is_its_last_item() {
    let mut items = numbers("1 x 3").boxed_local();
    assert_eq!(items.next(), Some(Ok(1)));
    assert_eq!(items.next(), Some("x".parse()));
    assert_eq!([items.next(), items.next()], [None, None]);
}

#[test]
fn a_generator_that_has_failed_still_completes() {
    let mut items = pin!(numbers("x"));
    assert_eq!(items.status(), Status::Ready);
    assert_eq!(items.as_mut().resume(()), Step::Yielded("x".parse()));
    assert_eq!(items.status(), Status::Suspended);
    assert_eq!(items.as_mut().resume(()), Step::Complete(()));
    assert_eq!(items.status(), Status::Finished);
    assert_panics("after it finished", || items.resume(()));
}

#[test]
fn a_generator_is_an_iterator_and_drops_its_variables_before_the_error_arrives() {
    let drops = Counter::default();
    let guard = drops.guard();
    let items = backend::try_generator(body!(|mut y| {
        let _guard = guard;
        emit!(y, 1);
        Err("no more")
    }));
    let seen = Vec::from_iter(items.into_iter().map(|item| (item, drops.get())));
    assert_eq!(seen, [(Ok(1), 0), (Err("no more"), 1)]);
}

#[test]
fn a_panic_reaches_the_consumer_and_ends_the_generator() {
    let mut items = pin!(backend::try_generator(body!(|mut y| {
        emit!(y, "x".parse::<u8>().expect("not a number"));
        Err(())
    })));
    assert_panics("not a number", || items.next());
    assert_eq!(items.next(), None);
}

#[test]
fn a_streams_error_is_its_last_item() {
    let (sender, receiver) = mpsc::unbounded();
    let mut stream = task::spawn(Box::pin(arriving(receiver)));
    assert_pending!(stream.poll_next());
    for word in ["1", "x", "3"] {
        sender.unbounded_send(word).unwrap();
    }
    assert!(stream.is_woken());
    assert_ready_eq!(stream.poll_next(), Some(Ok(1)));
    assert!(!stream.is_terminated());
    assert_ready_eq!(stream.poll_next(), Some("x".parse()));
    assert!(stream.is_terminated() && sender.is_closed());
    assert_ready_eq!(stream.poll_next(), None);
}

#[test]
fn a_stream_that_succeeds_gives_only_its_items() {
    let (sender, receiver) = mpsc::unbounded();
    sender.unbounded_send("7").unwrap();
    drop(sender);
    let items = futures::executor::block_on(arriving(receiver).try_collect());
    assert_eq!(items, Ok(vec![7]));
}
