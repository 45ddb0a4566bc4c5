//! An axum handler on multi-thread tokio that streams its request body through a synchronous
//! parser, on a fiber of a `Pool`. A slow upload holds a stack, not a thread.
//!
//! ```text
//! $ cargo run --release --example axum_pool -- 127.0.0.1:8080
//! listening on 127.0.0.1:8080
//!
//! $ printf 'item,price\ntea,3\n"jam, plum",4.5\n' | curl --data-binary @- 127.0.0.1:8080/sum/price
//! 7.5
//! ```

use std::error::Error;
use std::io::{self, Read};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Router, routing::post};
use futures::TryStreamExt;
use twoply::Pool;
use twoply::io::SyncIo;

/// Ordinary blocking code, which knows nothing of tokio or twoply.
fn sum_column(input: impl Read, name: &str) -> Result<f64, Box<dyn Error + Send + Sync>> {
    let mut table = csv::Reader::from_reader(input);
    let column = table.headers()?.iter().position(|header| header == name);
    let column = column.ok_or_else(|| format!("there is no column named {name:?}"))?;
    let mut sum = 0.0;
    for row in table.records() {
        sum += row?[column].parse::<f64>()?;
    }
    Ok(sum)
}

async fn sum(
    State(pool): State<Pool>,
    Path(column): Path<String>,
    body: Body,
) -> (StatusCode, String) {
    let bytes = body.into_data_stream().map_err(io::Error::other);
    let job = pool.spawn_fiber(move || sum_column(SyncIo::new(bytes.into_async_read()), &column));
    match job.await {
        Ok(Ok(sum)) => (StatusCode::OK, format!("{sum}\n")),
        Ok(Err(error)) => (StatusCode::BAD_REQUEST, format!("{error}\n")),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
    }
}

pub(crate) fn app(pool: Pool) -> Router {
    Router::new()
        .route("/sum/{column}", post(sum))
        .with_state(pool)
}

fn main() -> io::Result<()> {
    let address = std::env::args().nth(1);
    let address = address.as_deref().unwrap_or("127.0.0.1:8080");
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = tokio::net::TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        axum::serve(listener, app(Pool::default())).await
    })
}
