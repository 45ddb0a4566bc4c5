//! A synchronous parser on many asynchronous streams at once.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::AsyncRead;
use harness::Target::{Level, PeakAtMost, TimesOf};
use harness::{Row, Sample, Stopwatch, grouped, is_quick, process, sum_below};
use peers::sum_of;
use serde::Deserializer;
use serde::de::{SeqAccess, Visitor};
use serde_json::Value;
use tokio_util::compat::FuturesAsyncReadCompatExt;
use tokio_util::io::SyncIoBridge;
use twoply::Pool;
use twoply::io::SyncIo;

const RECORDS: u64 = 256;
const CHUNKS: usize = 10;
const PAUSE: Duration = Duration::from_millis(110);
const TOKIO_DEFAULT_LIMIT: usize = 512;
const CORES: usize = 2;

static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let record = |id| {
        let name = format!("sensor {id}");
        serde_json::json!({"id": id, "name": name, "ok": id % 3 > 0, "readings": [id, 20.5, -7]})
    };
    Value::Array((0..RECORDS).map(record).collect()).to_string()
});

fn main() {
    let streams = if is_quick() { 1000 } else { 10_000 };
    let row = |name: &str, title: String| Row::time(name, title).count(1).isolated().turns(3);
    let slow = row(
        "slow",
        format!("{} slow JSON streams through serde_json", grouped(streams)),
    )
    .target(TimesOf(if is_quick() { 1.0 } else { 10.0 }, "tokio".into()))
    .target(PeakAtMost((160 << 20) as f64))
    .ours("fiber", move |_| on_fibers(streams))
    .peer("tokio", move |_| {
        on_tokio(streams, PAUSE, TOKIO_DEFAULT_LIMIT)
    })
    .once()
    .peer("tokio, a thread a stream", move |_| {
        on_tokio(streams, PAUSE, streams as usize)
    })
    .reference("parsing alone", move |_| {
        timed(streams, || {
            (0..streams)
                .map(|_| parse(BufReader::new(DOCUMENT.as_bytes())))
                .sum()
        })
    })
    .once();
    let unpaced = row("unpaced", "the same with no pauses, on two cores".into())
        .target(Level)
        .ours("`Pool`", move |_| {
            on_pool(streams, || parse(unpaced_source()))
        })
        .ours("`Pool`, in a `BufReader`", move |_| {
            on_pool(streams, || parse(BufReader::new(unpaced_source())))
        })
        .peer("tokio", move |_| {
            on_tokio(streams, Duration::ZERO, TOKIO_DEFAULT_LIMIT)
        });
    harness::run_area("streams", vec![("streams", vec![slow, unpaced])]);
}

fn timed(streams: u64, parse_all: impl FnOnce() -> u64) -> Sample {
    LazyLock::force(&DOCUMENT);
    let watch = Stopwatch::start();
    let elapsed = watch.stop(parse_all(), streams * sum_below(RECORDS));
    Sample::with_peak(elapsed, process::peak_memory())
}

fn on_fibers(streams: u64) -> Sample {
    let parser = || parse(SyncIo::new(Source::new(PAUSE, twoply::time::sleep)));
    timed(streams, || {
        twoply::block_on(async {
            sum_of((0..streams).map(|_| twoply::spawn_fiber(parser)).collect()).await
        })
    })
}

fn unpaced_source() -> impl Read {
    SyncIo::new(Source::new(Duration::ZERO, twoply::time::sleep))
}

fn on_pool(streams: u64, parser: fn() -> u64) -> Sample {
    timed(streams, || {
        let pool = Pool::new(CORES);
        let jobs: Vec<_> = (0..streams).map(|_| pool.spawn_fiber(parser)).collect();
        twoply::block_on(sum_of(jobs))
    })
}

fn on_tokio(streams: u64, pause: Duration, threads: usize) -> Sample {
    let parser = move || {
        parse(BufReader::new(SyncIoBridge::new(
            Source::new(pause, tokio::time::sleep).compat(),
        )))
    };
    timed(streams, || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder
            .enable_time()
            .max_blocking_threads(threads)
            .build()
            .unwrap();
        let sum = runtime.block_on(async {
            sum_of(
                (0..streams)
                    .map(|_| tokio::task::spawn_blocking(parser))
                    .collect(),
            )
            .await
        });
        runtime.shutdown_background();
        sum
    })
}

/// Adds up the ids in an array of records, holding one record at a time.
fn parse(reader: impl Read) -> u64 {
    struct SumOfIds;

    impl<'de> Visitor<'de> for SumOfIds {
        type Value = u64;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an array of records")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<u64, A::Error> {
            let mut sum = 0;
            while let Some(record) = records.next_element::<Value>()? {
                sum += record["id"].as_u64().unwrap();
            }
            Ok(sum)
        }
    }

    serde_json::Deserializer::from_reader(reader)
        .deserialize_seq(SumOfIds)
        .unwrap()
}

/// Gives the document in chunks, with a pause on the runtime's own timer before each.
struct Source<S> {
    rest: &'static [u8],
    pause: Duration,
    sleep: fn(Duration) -> S,
    timer: Option<Pin<Box<S>>>,
}

impl<S> Source<S> {
    fn new(pause: Duration, sleep: fn(Duration) -> S) -> Self {
        Self {
            rest: DOCUMENT.as_bytes(),
            pause,
            sleep,
            timer: None,
        }
    }
}

impl<S: Future> AsyncRead for Source<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if !this.pause.is_zero() {
            let timer = this
                .timer
                .get_or_insert_with(|| Box::pin((this.sleep)(this.pause)));
            ready!(timer.as_mut().poll(context));
            this.timer = None;
        }
        let length = buffer.len().min(DOCUMENT.len().div_ceil(CHUNKS));
        Poll::Ready(this.rest.read(&mut buffer[..length]))
    }
}
