//! Libraries that make their own blocking calls, where no fiber can be suspended.

use std::time::Duration;

use curl::easy::Easy;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt};
use twoply::{block_on, spawn, spawn_fiber};

use crate::http::listen;
use crate::recipes::{curl::download, walkdir::walk};
use crate::trial::{COPIES, Outcome};

fn request(url: &str) -> Outcome<Easy> {
    let mut request = Easy::new();
    request.url(url)?;
    request.noproxy("*")?;
    Ok(request)
}

#[test]
fn curl_needs_a_thread() -> Outcome {
    block_on(async {
        // Each transfer is left half done while the next begins.
        let ((listener, url), mut transfers) = (listen().await?, Vec::new());
        for _ in 0..COPIES {
            let (mut chunks, outcome) = download(request(&url)?);
            let (mut server, _) = listener.accept().await?;
            let half = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\na";
            server.write_all(half).await?;
            assert_eq!(chunks.next().await.unwrap(), b"a");
            transfers.push((server, chunks, outcome));
        }
        let cancelled = transfers.split_off(COPIES / 2).into_iter();
        let cancelled = Vec::from_iter(cancelled.map(|(server, _, outcome)| (server, outcome)));
        for (mut server, chunks, outcome) in transfers {
            server.write_all(b"b").await?;
            assert_eq!(chunks.concat().await, b"b");
            outcome.await??;
        }
        for (mut server, outcome) in cancelled {
            assert!(outcome.await?.unwrap_err().is_aborted_by_callback());
            // This returns because curl has closed its socket.
            server.read_to_end(&mut Vec::new()).await?;
        }
        Ok(())
    })
}

#[test]
fn curl_on_a_fiber_stops_the_other_tasks() -> Outcome {
    block_on(async {
        let (listener, url) = listen().await?;
        let mut request = request(&url)?;
        request.timeout(Duration::from_millis(100))?;
        let client = spawn_fiber(move || request.perform());
        // If this ran meanwhile, the transfer would fail for another reason.
        spawn(async move { drop(listener) });
        assert!(client.await?.unwrap_err().is_operation_timedout());
        Ok(())
    })
}

#[test]
fn walkdir_needs_a_thread() -> Outcome {
    let folder = tempfile::tempdir()?;
    for name in 0..100 {
        std::fs::write(folder.path().join(name.to_string()), "")?;
    }
    block_on(async {
        let mut walks = Vec::from_iter((0..COPIES).map(|_| walk(folder.path().into())));
        for (entries, _) in &mut walks {
            assert_eq!(entries.next().await.unwrap()?.path(), folder.path());
        }
        assert!(walks.iter().all(|(_, job)| !job.is_finished()));
        for (copy, (entries, job)) in walks.into_iter().enumerate() {
            let wanted = if copy % 2 == 0 { usize::MAX } else { 10 };
            assert_eq!(entries.take(wanted).count().await, wanted.min(100));
            job.await?;
        }
        Ok(())
    })
}
