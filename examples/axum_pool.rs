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
//!
//! `table` says which forms of CSV are read.

mod table;

use std::io::{self, Read};

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Router, routing::post};
use futures::TryStreamExt;
use twoply::Pool;
use twoply::io::SyncIo;

use table::Table;

/// Ordinary blocking code, which knows nothing of tokio or twoply.
fn sum_column(input: impl Read, name: &str) -> io::Result<f64> {
    let mut table = Table::new(input)?;
    let names = Vec::from_iter(table.header.iter().map(String::from_utf8_lossy));
    let matching =
        Vec::from_iter((0..names.len()).filter(|&index| names[index].eq_ignore_ascii_case(name)));
    let [column] = matching[..] else {
        let cause = format!("expected one column named {name:?}, but the header is {names:?}");
        return Err(io::Error::other(cause));
    };
    let (mut sum, separator) = (0.0, table.separator);
    while let Some(row) = table.next_row()? {
        let text = String::from_utf8_lossy(&row[column]).into_owned();
        let says_total = row.iter().any(|field| field.eq_ignore_ascii_case(b"total"));
        let refuse = |why| io::Error::other(format!("row {}: {text:?} {why}", table.rows));
        // Spreadsheets save with semicolons where a comma marks decimals, and a point thousands.
        if separator == b';' && text.split('.').nth(1).is_some_and(|rest| rest.len() == 3) {
            return Err(refuse(
                "may have a thousands separator: save it with commas between fields",
            ));
        }
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        let number = number.ok_or_else(|| refuse("is not a number such as 1234.5"))?;
        if says_total && (number - sum).abs() < 0.01 {
            return Err(refuse("is the total of the rows above: remove that row"));
        }
        sum += number;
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
    // If the client goes, axum drops this future, and the parser should stop too.
    match job.abort_on_drop().await {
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
