//! A fiber runs in the `tracing` span, and reports to the subscriber, of the task that started it.

use std::sync::{Arc, Mutex};

use futures::TryStreamExt;
use tracing::instrument::WithSubscriber;
use tracing::{Event, Instrument, Subscriber, info, info_span, span::Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};
use twoply::compat::tokio::{fiber, stream_from};
use twoply::{Awaitable, task::yield_now};

use super::support::{on_every_flavour, until};
use crate::threads::on_drop;

/// Notes the spans round each event, and each span that closes.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    fn get(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// Runs `handler` in a span within a span, with a subscriber that reports here.
    fn follow<F: Future>(&self, handler: F) -> impl Future<Output = F::Output> + use<F> {
        let in_spans = async {
            let span = info_span!("server").in_scope(|| info_span!("request"));
            handler.instrument(span).await
        };
        in_spans.with_subscriber(Registry::default().with(self.clone()))
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Notes {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let spans = context
            .event_scope(event)
            .into_iter()
            .flat_map(|it| it.from_root());
        let path = Vec::from_iter(spans.map(|span| span.name())).join("/");
        self.0.lock().unwrap().push(path);
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let name = context.span(&id).unwrap().name();
        self.0.lock().unwrap().push(format!("end of {name}"));
    }
}

#[test]
fn fibers_that_take_turns_each_stay_in_their_callers_span() {
    on_every_flavour(async || {
        let handler = async || {
            let parse = || {
                info!("");
                let _parsing = info_span!("parse").entered();
                yield_now().wait();
                info!("");
            };
            fiber(parse).await.unwrap();
            let write = |_: &mut dyn std::io::Write| {
                info!("");
                Ok(())
            };
            stream_from(write).try_collect::<Vec<_>>().await.unwrap();
        };
        let all_notes = [(); 4].map(|()| Notes::default());
        futures::future::join_all(all_notes.iter().map(|notes| notes.follow(handler()))).await;
        for notes in all_notes {
            until(|| notes.get().len() >= 6).await;
            let (inner, outer) = ("server/request/parse", "server/request");
            let ends = ["end of request", "end of server"];
            assert_eq!(notes.get()[..4], [outer, inner, "end of parse", outer]);
            assert_eq!(notes.get()[4..], ends);
        }
    });
}

#[test]
fn the_span_stays_open_until_a_cancelled_fiber_has_cleaned_up() {
    on_every_flavour(async || {
        let notes = Notes::default();
        let handler = async {
            let (started, has_started) = tokio::sync::oneshot::channel();
            let _job = fiber(|| {
                let _last = on_drop(|| info!(""));
                started.send(()).unwrap();
                std::future::pending::<()>().wait();
            });
            has_started.await.unwrap();
        };
        notes.follow(handler).await;
        until(|| notes.get().len() >= 3).await;
        assert_eq!(
            notes.get(),
            ["server/request", "end of request", "end of server"]
        );
    });
}
