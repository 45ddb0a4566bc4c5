//! `tracing` spans follow their fiber. Each test has a process to itself, as the subscriber does.

use std::any::Any;
use std::io::{Read, Write};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use futures::StreamExt;
use tracing::subscriber::{set_default, set_global_default, with_default};
use tracing::{Id, Instrument, Subscriber, debug, info, info_span};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::registry;
use twoply::io::{ReaderFrom, reader_from, writer_into};
use twoply::task::fiber_scope;
use twoply::{Awaitable, block_on, spawn, spawn_fiber, stackful};

use crate::common::{Counter, isolated, on_drop};
use crate::support::{never, pause, poll, suspended};

/// What a `fmt` subscriber has written.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Log {
    fn subscriber(&self, filter: &str, events: FmtSpan) -> impl Subscriber + use<> {
        let log = self.clone();
        let plain = tracing_subscriber::fmt()
            .without_time()
            .with_level(false)
            .with_target(false);
        let plain = plain.with_span_events(events).with_env_filter(filter);
        plain.with_writer(move || log.clone()).finish()
    }

    fn at_info(&self) -> impl Subscriber + use<> {
        self.subscriber("info", FmtSpan::NONE)
    }

    fn global() -> Self {
        let log = Self::default();
        set_global_default(log.at_info()).unwrap();
        log
    }

    #[track_caller]
    fn expect(&self, lines: &[&str]) {
        let text = String::from_utf8(std::mem::take(&mut self.0.lock().unwrap())).unwrap();
        assert_eq!(text.lines().map(str::trim).collect::<Vec<_>>(), lines);
    }
}

fn log_after_a_wait() {
    let _outer = info_span!("outer").entered();
    let _inner = info_span!("inner").entered();
    pause().wait();
    info!("back");
}

#[test]
fn nested_spans_label_only_the_fiber_that_entered_them() {
    isolated(|| {
        let log = Log::global();
        block_on(async {
            let first = spawn_fiber(|| info_span!("a").in_scope(log_after_a_wait));
            let second = spawn_fiber(|| info_span!("b").in_scope(log_after_a_wait));
            spawn(async { info!("task") });
            futures::try_join!(first, second).unwrap();
        });
        info!("end");
        log.expect(&["task", "a:outer:inner: back", "b:outer:inner: back", "end"]);
    });
}

#[test]
fn the_spans_of_each_poller_stay_with_it_and_surround_the_fiber() {
    isolated(|| {
        let log = Log::global();
        let mut fiber = stackful::awaitable(|| {
            log_after_a_wait();
            info!("out");
        });
        for poller in [info_span!("first"), info_span!("second")] {
            let _entered = poller.enter();
            _ = poll(&mut fiber);
            info!("polled");
        }
        let lines = [
            "first: polled",
            "first:outer:inner: back",
            "second: out",
            "second: polled",
        ];
        log.expect(&lines);
    });
}

#[test]
fn a_fiber_may_enter_its_pollers_span_again() {
    isolated(|| {
        let log = Log::global();
        let request = info_span!("request");
        let again = request.clone();
        let fiber = stackful::awaitable(move || again.in_scope(|| (pause().wait(), info!("back"))));
        let mut fiber = suspended(fiber.instrument(request));
        info!("between");
        assert!(poll(&mut fiber).is_ready());
        info!("end");
        log.expect(&["between", "request: back", "end"]);
    });
}

#[test]
fn a_filter_on_a_span_applies_only_to_its_fiber_and_the_span_closes_once() {
    isolated(|| {
        let log = Log::default();
        set_global_default(log.subscriber("info,[loud]=debug", FmtSpan::CLOSE)).unwrap();
        let body = || info_span!("loud").in_scope(|| (pause().wait(), debug!("inside")));
        let mut fiber = suspended(stackful::awaitable(body));
        debug!("outside");
        log.expect(&[]);
        assert!(poll(&mut fiber).is_ready());
        log.expect(&["loud: inside", "loud: close"]);
    });
}

#[test]
fn nested_fibers_are_cancelled_inside_their_spans() {
    isolated(|| {
        let log = Log::global();
        let fiber = suspended(stackful::awaitable(|| {
            let _host = info_span!("host").entered();
            let _last = on_drop(|| info!("dropped"));
            let mut generator = stackful::generator::<(), _>(|_| {
                let _generator = info_span!("generator").entered();
                let inner = stackful::awaitable(|| {
                    let _inner = info_span!("inner").entered();
                    let _first = on_drop(|| info!("dropped"));
                    never().wait();
                });
                inner.wait();
            });
            generator.next();
        }));
        info!("between");
        drop(fiber);
        info!("end");
        log.expect(&[
            "between",
            "host:generator:inner: dropped",
            "host: dropped",
            "end",
        ]);
    });
}

#[test]
fn a_streams_span_does_not_label_its_consumer() {
    isolated(|| {
        let mut stream = stackful::stream(|mut y| {
            y.emit(());
            info_span!("stream").in_scope(|| (y.emit(()), info!("back")));
        });
        assert_eq!(poll(&mut stream.next()), Poll::Ready(Some(())));
        let log = Log::global();
        assert_eq!(poll(&mut stream.next()), Poll::Ready(Some(())));
        info!("consumer");
        assert_eq!(poll(&mut stream.next()), Poll::Ready(None));
        log.expect(&["consumer", "stream: back"]);
    });
}

#[test]
fn a_subscriber_may_be_installed_while_a_fiber_waits() {
    isolated(|| {
        let log = block_on(async {
            let fiber = spawn_fiber(|| (pause().wait(), log_after_a_wait()));
            pause().await;
            let log = Log::global();
            let _root = info_span!("root").entered();
            pause().await;
            info!("between");
            fiber.await.unwrap();
            log
        });
        log.expect(&["root: between", "root:outer:inner: back"]);
    });
}

#[test]
fn a_fiber_may_install_the_subscriber() {
    isolated(|| {
        let log = Log::default();
        let subscriber = log.at_info();
        let mut fiber = suspended(stackful::awaitable(|| {
            set_global_default(subscriber).unwrap();
            log_after_a_wait();
        }));
        info!("between");
        assert!(poll(&mut fiber).is_ready());
        log.expect(&["between", "outer:inner: back"]);
    });
}

#[test]
fn a_scoped_default_around_the_poller_serves_its_fibers() {
    isolated(|| {
        let log = Log::default();
        let _default = set_default(log.at_info());
        let mut fiber = suspended(stackful::awaitable(log_after_a_wait));
        info!("between");
        assert!(poll(&mut fiber).is_ready());
        log.expect(&["between", "outer:inner: back"]);
    });
}

#[test]
fn a_scoped_default_that_a_fiber_sets_is_its_own() {
    isolated(|| {
        let logs = [Log::default(), Log::default()];
        let fibers = logs.each_ref().map(|log| {
            let subscriber = log.at_info();
            let body = || (pause().wait(), log_after_a_wait());
            suspended(stackful::awaitable(move || with_default(subscriber, body)))
        });
        info!("nobody hears");
        let global = Log::global();
        let fibers = fibers.map(suspended);
        info!("between");
        for mut fiber in fibers {
            assert!(poll(&mut fiber).is_ready());
        }
        info!("end");
        global.expect(&["between", "end"]);
        logs.iter()
            .for_each(|log| log.expect(&["outer:inner: back"]));
    });
}

/// Panics as a span is exited, once it is armed.
struct Faulty {
    is_armed: Arc<AtomicBool>,
    payload: fn() -> Box<dyn Any + Send>,
}

impl<S: Subscriber> Layer<S> for Faulty {
    fn on_exit(&self, _: &Id, _: layer::Context<'_, S>) {
        if self.is_armed.swap(false, Relaxed) {
            resume_unwind((self.payload)());
        }
    }
}

struct PanicsOnDrop;

impl Drop for PanicsOnDrop {
    fn drop(&mut self) {
        resume_unwind(Box::new(()));
    }
}

impl<S: Subscriber> Layer<S> for PanicsOnDrop {}

/// A subscriber with a [`Faulty`] layer, and the flag that arms it.
fn faulty(payload: fn() -> Box<dyn Any + Send>) -> (impl Subscriber, Arc<AtomicBool>) {
    let flag = Arc::new(AtomicBool::new(false));
    let is_armed = Arc::clone(&flag);
    (registry().with(Faulty { is_armed, payload }), flag)
}

#[test]
fn a_borrowing_fiber_ends_even_if_the_payload_of_a_subscribers_panic_panics_too() {
    isolated(|| {
        let (subscriber, is_armed) = faulty(|| Box::new(PanicsOnDrop));
        set_global_default(subscriber).unwrap();
        let (_span, ended) = (info_span!("outer").entered(), Counter::default());
        fiber_scope(|scope| {
            let child = scope.spawn_fiber(|| drop((ended.guard(), never().wait())));
            let is_armed = &is_armed;
            scope.spawn(async move {
                is_armed.store(true, Relaxed);
                child.abort();
                drop(child.await);
            });
        });
        assert_eq!(ended.get(), 1);
    });
}

#[test]
fn a_fiber_gets_its_own_subscriber_back_and_drops_it_safely_after_its_pollers_panics() {
    isolated(|| {
        let (subscriber, is_armed) = faulty(|| Box::new(()));
        set_global_default(subscriber).unwrap();
        let fiber = stackful::awaitable(|| info_span!("inner").in_scope(|| pause().wait()));
        let mut fiber = with_default(registry().with(PanicsOnDrop), || suspended(fiber));
        let _span = info_span!("outer").entered();
        is_armed.store(true, Relaxed);
        assert!(poll(&mut fiber).is_ready());
        assert!(tracing::dispatcher::get_default(|it| it.is::<Faulty>()));
    });
}

/// Writes two bytes inside a span, and logs between them and at its end.
fn encoder() -> ReaderFrom {
    reader_from(|writer| {
        let _entered = info_span!("encoder").entered();
        let _last_words = on_drop(|| info!("gone"));
        writer.write_all(b"1")?;
        pause().try_wait()?;
        info!("between");
        writer.write_all(b"2")
    })
}

#[test]
fn the_spans_of_a_closure_that_writes_do_not_label_its_reader() {
    isolated(|| {
        let log = Log::global();
        block_on(stackful::awaitable(|| {
            spawn(async { info!("task") });
            let mut reader = encoder();
            for span in [info_span!("first"), info_span!("second")] {
                let _entered = span.enter();
                reader.read_exact(&mut [0]).unwrap();
                info!("read");
            }
            drop(reader);
            info!("end");
        }));
        log.expect(&[
            "first: read",
            "task",
            "first:encoder: between",
            "second: read",
            "first:encoder: gone",
            "end",
        ]);
    });
}

#[test]
fn the_spans_of_a_closure_that_writes_do_not_stay_on_the_thread_after_a_poll() {
    isolated(|| {
        let log = Log::global();
        block_on(async {
            let mut reader = encoder();
            for _ in 0..3 {
                let read = futures::AsyncReadExt::read(&mut reader, &mut [0]).await;
                info!("{}", read.unwrap());
            }
        });
        log.expect(&["1", "encoder: between", "1", "encoder: gone", "0"]);
    });
}

#[test]
fn the_subscriber_and_spans_of_a_closure_that_reads_do_not_reach_its_writer() {
    isolated(|| {
        let (log, own) = (Log::global(), Log::default());
        let subscriber = own.at_info();
        let mut writer = writer_into(|reader| {
            let _default = set_default(subscriber);
            let _entered = info_span!("parser").entered();
            reader.bytes().for_each(|byte| info!("{}", byte.unwrap()));
        });
        for byte in [1, 2] {
            writer.write_all(&[byte]).unwrap();
            info!("written");
        }
        writer.finish();
        info!("end");
        log.expect(&["written", "written", "end"]);
        own.expect(&["parser: 1", "parser: 2"]);
    });
}
