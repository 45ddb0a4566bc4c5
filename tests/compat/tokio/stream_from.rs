//! A synchronous writer as a stream, on every kind of runtime.

use std::io::{self, ErrorKind};

use futures::stream::FusedStream;
use futures::{StreamExt, TryStreamExt};
use tokio::sync::oneshot;
use twoply::compat::tokio::stream_from;
use twoply::{Awaitable, Cancelled};

use super::support::{MOMENT, on_every_flavour, until};
use crate::threads::Tally;

#[test]
fn writes_of_every_size_arrive_in_order_in_few_chunks() {
    on_every_flavour(async || {
        let sizes = [0, 1, 1, 100, 32_767, 32_768, 32_769, 0, 200_000, 1];
        let writes = Vec::from_iter(sizes.iter().zip(0..).map(|(size, byte)| vec![byte; *size]));
        let expected = writes.concat();
        let body = stream_from(move |writer| writes.iter().try_for_each(|it| writer.write_all(it)));
        let chunks: Vec<_> = body.try_collect().await.unwrap();
        assert!(chunks.concat() == expected);
        // The last two may come as one.
        let most = expected.len().div_ceil(32 * 1024);
        assert!((most - 1..=most).contains(&chunks.len()));
    });
}

#[test]
fn a_body_that_writes_nothing_gives_no_chunk() {
    on_every_flavour(async || {
        let mut body = stream_from(|writer| writer.flush());
        assert!(!body.is_terminated());
        assert!(body.next().await.is_none() && body.next().await.is_none());
        assert!(body.is_terminated());
    });
}

#[test]
fn what_is_written_before_a_wait_is_sent_with_no_flush() {
    on_every_flavour(async || {
        let [(first, after_first), (second, after_second)] = [(); 2].map(|()| oneshot::channel());
        let (wrote, has_written) = oneshot::channel();
        let mut body = stream_from(move |writer| {
            writer.write_all(b"one")?;
            writer.flush()?;
            // The first chunk has not been taken, so this one has to wait for room.
            writer.write_all(b"two")?;
            wrote.send(()).unwrap();
            after_first.wait().unwrap();
            writer.write_all(b"three")?;
            after_second.wait().map_err(io::Error::other)
        });
        has_written.await.unwrap();
        assert_eq!(body.next().await.unwrap().unwrap(), "one");
        assert_eq!(body.next().await.unwrap().unwrap(), "two");
        first.send(()).unwrap();
        assert_eq!(body.next().await.unwrap().unwrap(), "three");
        second.send(()).unwrap();
        assert!(body.next().await.is_none());
    });
}

#[test]
fn an_endless_writer_keeps_just_ahead_and_stops_when_the_consumer_goes() {
    on_every_flavour(async || {
        let (kibibytes, cancelled) = (Tally::default(), Tally::default());
        let (written, stopped) = (kibibytes.clone(), cancelled.clone());
        let mut body = stream_from(move |writer| {
            let error = loop {
                match writer.write_all(&[0; 1024]) {
                    Ok(()) => written.add(),
                    Err(error) => break error,
                };
            };
            assert!(error.get_ref().unwrap().is::<Cancelled>());
            stopped.add();
            Err(error)
        });
        for expected in [64, 96, 128] {
            until(|| kibibytes.get() >= expected).await;
            tokio::time::sleep(5 * MOMENT).await;
            assert_eq!(kibibytes.get(), expected);
            body.next().await.unwrap().unwrap();
        }
        drop(body);
        until(|| cancelled.get() == 1).await;
    });
}

#[test]
fn all_that_was_written_comes_before_a_panic() {
    on_every_flavour(async || {
        for length in [1, 32 << 10, (32 << 10) + 1, 64 << 10, 100_000] {
            let body = stream_from(move |writer| {
                writer.write_all(&vec![7; length])?;
                panic!("on purpose")
            });
            let mut items: Vec<_> = body.collect().await;
            assert!(items.pop().unwrap().is_err());
            let chunks = Vec::from_iter(items.into_iter().map(Result::unwrap));
            assert_eq!(chunks.concat(), vec![7; length]);
        }
    });
}

#[test]
fn an_error_or_a_panic_is_the_last_item() {
    on_every_flavour(async || {
        let mut failing = stream_from(|writer| {
            writer.write_all(b"half")?;
            Err(ErrorKind::InvalidData.into())
        });
        assert_eq!(failing.next().await.unwrap().unwrap(), "half");
        assert!(!failing.is_terminated());
        let error = failing.next().await.unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidData);
        assert!(failing.next().await.is_none());

        let mut panicking = stream_from(|_| panic!("on purpose"));
        let error = panicking.next().await.unwrap().unwrap_err();
        assert!(error.to_string().contains("on purpose"));
        assert!(panicking.next().await.is_none());
    });
}
