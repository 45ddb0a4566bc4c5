//! `compat::tokio::fiber`, from tasks of every kind of runtime.

use std::collections::HashSet;
use std::future::pending;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use tokio::io::AsyncWriteExt;
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio_util::compat::TokioAsyncReadCompatExt;
use twoply::compat::tokio::fiber;
use twoply::{Awaitable, io::SyncIo, task::yield_now};

use super::support::{MOMENT, is_checked, on_both, on_every_flavour, until};
use crate::common::payload_text;
use crate::threads::{Tally, on_drop};

#[test]
fn a_parser_reads_a_body_that_its_caller_sends_before_awaiting_it() {
    on_every_flavour(async || {
        let (mut client, body) = tokio::io::duplex(2);
        let parser = fiber(|| serde_json::from_reader::<_, Vec<u8>>(SyncIo::new(body.compat())));
        client.write_all(b"[1, 2, 3]").await.unwrap();
        drop(client);
        assert_eq!(parser.await.unwrap().unwrap(), [1, 2, 3]);
    });
}

#[test]
fn a_fiber_can_use_the_timers_and_spawn_of_both() {
    on_every_flavour(async || {
        let sum = fiber(|| {
            tokio::time::sleep(MOMENT).wait();
            twoply::time::sleep(MOMENT).wait();
            tokio::spawn(async { 40 }).wait().unwrap() + twoply::spawn(async { 2 }).wait().unwrap()
        });
        assert_eq!(sum.await.unwrap(), 42);
    });
}

#[test]
fn it_runs_on_this_thread_only_if_an_executor_does() {
    let ran_here = async || fiber(thread::current).await.unwrap().id() == thread::current().id();
    assert!(on_both(ran_here()));
    assert!(on_both(async { tokio::spawn(ran_here()).await.unwrap() }));
    assert!(twoply::block_on(ran_here()));
    assert!(!Runtime::new().unwrap().block_on(ran_here()));
    assert!(!futures::executor::block_on(ran_here()));
}

#[test]
fn it_does_not_run_inside_the_call() {
    on_both(async {
        let lock = Arc::new(Mutex::new(()));
        let shared = lock.clone();
        let job = {
            let _held = lock.lock().unwrap();
            fiber(move || shared.try_lock().is_ok())
        };
        assert!(job.await.unwrap());
    });
}

#[test]
fn fibers_that_share_a_thread_each_see_their_own_runtime() {
    let runtimes = [(); 3].map(|()| Runtime::new().unwrap());
    let sees = |runtime: Option<&Runtime>| {
        let (_inside, own) = (
            runtime.map(Runtime::enter),
            runtime.map(|it| it.handle().id()),
        );
        fiber(move || {
            (0..20).all(|_| {
                yield_now().wait();
                Handle::try_current().ok().map(|it| it.id()) == own
            })
        })
    };
    let start_all = || Vec::from_iter(runtimes.iter().map(Some).chain([None]).map(sees));
    let join_all = async || futures::future::try_join_all(start_all()).await.unwrap();
    assert_eq!(twoply::block_on(join_all()), [true; 4]);
    assert_eq!(futures::executor::block_on(join_all()), [true; 4]);
}

#[test]
fn aborting_the_handler_cancels_its_fiber_inside_the_runtime() {
    on_every_flavour(async || {
        let (started, cleaned) = (Tally::default(), Tally::default());
        let (starts, cleans) = (started.clone(), cleaned.clone());
        let handler = tokio::spawn(fiber(move || {
            let _last = on_drop(move || drop(tokio::spawn(async move { cleans.add() })));
            starts.add();
            pending::<()>().wait();
        }));
        until(|| started.get() == 1).await;
        handler.abort();
        until(|| cleaned.get() == 1).await;
    });
}

#[test]
fn a_fiber_that_is_dropped_in_the_queue_never_runs_and_a_detached_one_does() {
    let (ran, dropped) = (Tally::default(), Tally::default());
    let job = || {
        let (ran, guard) = (ran.clone(), dropped.guard());
        fiber(move || (ran.add(), guard))
    };
    on_both(async {
        drop(job());
        drop(job().detach());
        until(|| dropped.get() == 2).await;
    });
    assert_eq!(ran.get(), 1);
}

#[test]
fn a_panic_reaches_the_handle() {
    on_every_flavour(async || {
        let error = fiber(|| -> u8 { panic!("on purpose") }).await.unwrap_err();
        assert_eq!(payload_text(&*error.into_panic()), "on purpose");
    });
}

#[test]
fn ten_thousand_stalled_uploads_all_finish_on_a_fixed_number_of_threads() {
    let uploads = if is_checked() { 600 } else { 10_000 };
    on_every_flavour(|| async move {
        let (stalled, mut clients, mut handlers) = (Tally::default(), Vec::new(), Vec::new());
        for _ in 0..uploads {
            let ((mut client, body), stalled) = (tokio::io::duplex(16), stalled.clone());
            let read_all = move || {
                let (mut body, mut text) = (SyncIo::new(body.compat()), vec![0; 3]);
                body.read_exact(&mut text).unwrap();
                stalled.add();
                body.read_to_end(&mut text).unwrap();
                assert_eq!(text, b"twoply");
                thread::current().id()
            };
            handlers.push(tokio::spawn(async { fiber(read_all).await }));
            client.write_all(b"two").await.unwrap();
            clients.push(client);
        }
        until(|| stalled.get() == uploads).await;
        for mut client in clients {
            client.write_all(b"ply").await.unwrap();
        }
        let mut threads = HashSet::new();
        for handler in handlers {
            threads.insert(handler.await.unwrap().unwrap());
        }
        assert!(threads.len() <= thread::available_parallelism().unwrap().get());
    });
}

#[test]
fn a_runtime_that_is_dropped_ends_its_own_fibers_and_waits_for_their_destructors() {
    // Alone, so that no other test's fiber holds a worker for longer than the runtime waits.
    crate::common::isolated(|| {
        let other = Runtime::new().unwrap();
        let (go_on, gate) = tokio::sync::oneshot::channel();
        let bystander = other.spawn(async { fiber(|| gate.wait().unwrap()).await });
        for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
            let runtime = builder.enable_time().build().unwrap();
            let (started, ended) = (Tally::default(), Tally::default());
            let work = || {
                let (started, ended) = (started.clone(), ended.clone());
                move || {
                    let _slow = on_drop(move || {
                        thread::sleep(MOMENT);
                        ended.add();
                    });
                    started.add();
                    tokio::time::sleep(std::time::Duration::from_secs(3600)).wait();
                }
            };
            runtime.block_on(async {
                tokio::spawn(fiber(work()));
                fiber(work()).detach();
                let nested = work();
                fiber(|| drop(fiber(nested).detach())).await.unwrap();
                until(|| started.get() == 3).await;
            });
            let is_multi_thread = runtime.handle().runtime_flavor() == RuntimeFlavor::MultiThread;
            let (handle, seen) = (runtime.handle().clone(), ended.clone());
            let dropper = thread::spawn(move || {
                drop(runtime);
                assert!(!is_multi_thread || seen.get() == 3);
            });
            dropper.join().unwrap();
            assert_eq!(ended.get(), 3);

            let _entered = handle.enter();
            assert!(fiber(work()).wait().unwrap_err().is_cancelled());
            assert_eq!(started.get(), 3);
        }
        go_on.send(7).unwrap();
        assert_eq!(other.block_on(bystander).unwrap().unwrap(), 7);
    });
}

#[test]
fn a_cancelled_fiber_finishes_its_writes_to_a_file_of_tokios() {
    // More than one budget of tokio's.
    const WRITES: usize = 200;
    struct Trailer<W: Write>(W);

    impl<W: Write> Drop for Trailer<W> {
        fn drop(&mut self) {
            let _ = (0..WRITES).try_for_each(|_| self.0.write_all(b"x"));
            let _ = self.0.flush();
        }
    }

    on_every_flavour(async || {
        for unwinds in [false, true] {
            let file = tempfile::tempfile().unwrap();
            let tokios = tokio::fs::File::from_std(file.try_clone().unwrap());
            let (alive, mut signs) = tokio::sync::mpsc::unbounded_channel();
            let writer = fiber(move || {
                // A local, so that it goes after the trailer.
                let alive = alive;
                let _trailer = Trailer(SyncIo::new(tokios.compat()));
                alive.send(()).unwrap();
                match unwinds {
                    true => pending::<()>().wait(),
                    false => _ = pending::<()>().try_wait(),
                }
            });
            signs.recv().await.unwrap();
            drop(writer);
            assert_eq!(signs.recv().await, None);
            assert_eq!(file.metadata().unwrap().len(), WRITES as u64);
        }
    });
}
