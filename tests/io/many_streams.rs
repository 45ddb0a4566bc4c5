//! More parsers at once than a pool of threads would allow.

use futures::channel::mpsc;
use futures::{SinkExt, TryStreamExt};
use twoply::io::SyncIo;

/// A pool of blocking threads stops at 512.
const STREAMS: u32 = 600;

#[test]
fn more_streams_than_blocking_threads_can_be_fed_in_turn() {
    twoply::block_on(async {
        let (mut feeds, parsers): (Vec<_>, Vec<_>) = (0..STREAMS)
            .map(|_| {
                // With no capacity, each send ends only when the parser has taken the piece.
                let (feed, pieces) = mpsc::channel::<std::io::Result<String>>(0);
                let source = SyncIo::new(pieces.into_async_read());
                let parse = || serde_json::from_reader::<_, Vec<u32>>(source);
                (feed, twoply::spawn_fiber(parse))
            })
            .collect();
        for (before, after) in [("[", ","), ("", ","), ("", "]")] {
            for (index, feed) in feeds.iter_mut().enumerate() {
                feed.send(Ok(format!("{before}{index}{after}")))
                    .await
                    .unwrap();
            }
        }
        drop(feeds);
        for (index, parser) in (0..).zip(parsers) {
            assert_eq!(parser.await.unwrap().unwrap(), [index; 3]);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn cancelling_five_thousand_parsers_leaks_no_descriptor_and_no_stack() {
    use std::io::{Read, Write};

    use futures::AsyncReadExt;
    use twoply::net::TcpListener;
    use twoply::{Cancelled, Executor};

    use crate::common::{Counter, isolated};

    /// ThreadSanitizer spends about a mebibyte on each fiber, and 32 bits have no room for the stacks.
    const CONNECTIONS: usize = if cfg!(any(twoply_tsan, target_pointer_width = "32")) {
        200
    } else {
        5000
    };

    fn descriptors() -> usize {
        std::fs::read_dir("/proc/self/fd").unwrap().count()
    }

    fn allow_descriptors(count: usize) {
        // SAFETY: all zeros is a valid `rlimit`, and the pointers are to it.
        unsafe {
            let mut limit: libc::rlimit = std::mem::zeroed();
            assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
            limit.rlim_cur = limit.rlim_cur.max(count as _);
            let raised = libc::setrlimit(libc::RLIMIT_NOFILE, &limit) == 0;
            assert!(
                raised,
                "this test needs a hard limit of {count} descriptors"
            );
        }
    }

    /// Counts the parsers that have begun their array's second element.
    struct Watched<R>(R, Counter);

    impl<R: Read> Read for Watched<R> {
        fn read(&mut self, target: &mut [u8]) -> std::io::Result<usize> {
            let count = self.0.read(target)?;
            if target[..count].contains(&b'2') {
                self.1.add();
            }
            Ok(count)
        }
    }

    isolated(|| {
        allow_descriptors(2 * CONNECTIONS + 100);
        let executor = Executor::new();
        let listener = executor.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let connect = async || {
            let mut client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            client.write_all(b"[1, 2").unwrap();
            (client, listener.accept().await.unwrap().0)
        };
        // The driver opens its own descriptors on first use.
        let (client, mut server) = executor.block_on(connect());
        executor.block_on(server.read_exact(&mut [0; 5])).unwrap();
        drop((client, server));
        let at_rest = descriptors();

        let (in_mid_parse, cancelled) = (Counter::default(), Counter::default());
        executor.block_on(async {
            let (mut clients, mut parsers) = (Vec::new(), Vec::new());
            for _ in 0..CONNECTIONS {
                let (client, server) = connect().await;
                let source = Watched(SyncIo::new(server), in_mid_parse.clone());
                let cancelled = cancelled.clone();
                clients.push(client);
                parsers.push(twoply::spawn_fiber(move || {
                    let error = serde_json::from_reader::<_, Vec<u8>>(source).unwrap_err();
                    if std::io::Error::from(error).downcast::<Cancelled>().is_ok() {
                        cancelled.add();
                    }
                }));
            }
            while in_mid_parse.get() < CONNECTIONS {
                assert_eq!(executor.stats().live_tasks, CONNECTIONS, "a parser ended");
                twoply::task::yield_now().await;
            }
            assert_eq!(executor.stats().stacks_in_use, CONNECTIONS);
            assert_eq!(descriptors(), at_rest + 2 * CONNECTIONS);

            parsers.iter().for_each(|parser| parser.abort());
            for parser in parsers {
                assert!(parser.await.unwrap_err().is_cancelled());
            }
            assert_eq!(cancelled.get(), CONNECTIONS);
            assert_eq!(executor.stats().stacks_in_use, 0);
            assert_eq!(descriptors(), at_rest + CONNECTIONS);
            for mut client in clients {
                assert_eq!(client.read(&mut [0]).unwrap(), 0);
            }
        });
        assert_eq!(descriptors(), at_rest);
    });
}
