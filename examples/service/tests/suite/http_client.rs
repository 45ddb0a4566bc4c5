//! reqwest, against axum on the same thread.

use std::io::{self, BufRead};

use axum::Router;
use axum::routing::{get, post};
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use reqwest::{Client, ClientBuilder, Version};
use twoply::Awaitable;
use twoply::io::SyncIo;
use twoply::time::Duration;

use crate::support::{everywhere, large_text, serve, with_tokio};

fn builder() -> ClientBuilder {
    Client::builder().no_proxy()
}

async fn server() -> String {
    let app = Router::new()
        .route("/echo", post(async |body: String| body))
        .route("/never", get(std::future::pending::<()>));
    format!("http://{}", serve(app).await)
}

#[test]
fn reqwest_speaks_both_versions_of_http() {
    everywhere(|| async {
        let url = server().await + "/echo";
        for (builder, version) in [
            (builder(), Version::HTTP_11),
            (builder().http2_prior_knowledge(), Version::HTTP_2),
        ] {
            let client = builder.build().unwrap();
            for text in ["small".to_owned(), large_text()] {
                let response = client.post(&url).body(text.clone()).send().await.unwrap();
                assert_eq!(response.version(), version);
                assert!(response.text().await.unwrap() == text);
            }
        }
    });
}

#[test]
fn a_timeout_of_reqwests_fires() {
    everywhere(|| async {
        let client = builder().timeout(Duration::from_millis(20)).build();
        let response = client.unwrap().get(server().await + "/never").send().await;
        assert!(response.unwrap_err().is_timeout());
    });
}

#[test]
fn synchronous_code_on_a_fiber_reads_a_response() {
    let count_lines = || {
        let request = builder().build().unwrap().post(server().wait() + "/echo");
        let body = reqwest::Body::from(request.body(large_text()).send().wait().unwrap());
        let body = body.into_data_stream().map_err(io::Error::other);
        SyncIo::new(body.into_async_read())
            .lines()
            .map(Result::unwrap)
            .count()
    };
    let lines = with_tokio(async { twoply::spawn_fiber(count_lines).await });
    assert_eq!(lines.unwrap(), large_text().lines().count());
}
