//! What each thing costs when there are ten times as many.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::{AsyncReadExt, AsyncWriteExt, FutureExt, poll};
use twoply::net::{TcpListener, TcpStream};
use twoply::sync::Semaphore;
use twoply::task::yield_now;
use twoply::time::sleep;
use twoply::{Awaitable, Executor, spawn, spawn_fiber};

/// Outgrowing the processor's caches can cost this much. A scan of the others would cost ten times.
const ALLOWED_RATIO: f64 = 3.0;
const REPEATS: usize = 7;

pub fn costs_stay_level() -> bool {
    println!(
        "\n{:<8} {:>7} {:>9} {:>15} {:>6}",
        "", "usual", "ns each", "at ten times", "ratio"
    );
    compare("tasks", 10_000, tasks)
        & compare("fibers", usual_fibers(), fibers)
        & compare("timers", 10_000, timers)
        & compare("waiters", 10_000, waiters)
        & compare("sockets", 200, sockets)
}

/// Ten thousand, unless ten times that do not fit, as before Linux 6.13.
fn usual_fibers() -> usize {
    let make = |_| twoply::stackful::Builder::new().fiber(|| ()).ok();
    Vec::from_iter((0..100_000).map_while(make)).len() / 1000 * 100
}

/// `workload` times its own work on the given number of things.
fn compare(name: &str, usual: usize, workload: impl AsyncFn(usize) -> Duration) -> bool {
    let (executor, mut best) = (Executor::new(), [f64::INFINITY; 2]);
    for _ in 0..REPEATS {
        for (best, count) in best.iter_mut().zip([usual, usual * 10]) {
            let each = executor.block_on(workload(count)).as_nanos() as f64 / count as f64;
            *best = best.min(each);
        }
    }
    let ([few, many], ratio) = (best, best[1] / best[0]);
    let level = ratio <= ALLOWED_RATIO;
    let verdict = if level { "level" } else { "GROWS" };
    println!("{name:<8} {usual:>7} {few:>9.0} {many:>15.0} {ratio:>6.2}  {verdict}");
    level
}

/// Every index below `count` once, in an order that favours neither end of a queue.
fn scattered(count: usize) -> impl Iterator<Item = usize> {
    const PRIME: u64 = 7919;
    (0..count as u64).map(move |index| (index * PRIME % count as u64) as usize)
}

async fn tasks(count: usize) -> Duration {
    let started = Instant::now();
    let tasks: Vec<_> = (0..count).map(|_| spawn(yield_now())).collect();
    for task in tasks {
        task.await.unwrap();
    }
    started.elapsed()
}

async fn fibers(count: usize) -> Duration {
    let started = Instant::now();
    let fibers: Vec<_> = (0..count)
        .map(|_| spawn_fiber(|| yield_now().wait()))
        .collect();
    for fiber in fibers {
        fiber.await.unwrap();
    }
    started.elapsed()
}

async fn timers(count: usize) -> Duration {
    let started = Instant::now();
    let mut timers = Vec::with_capacity(count);
    for index in scattered(count) {
        let mut timer = Box::pin(sleep(Duration::from_millis(60_000 + index as u64)));
        assert!(poll!(&mut timer).is_pending());
        timers.push(Some(timer));
    }
    scattered(count).for_each(|index| timers[index] = None);
    started.elapsed()
}

/// Half leave the queue from its middle, and the others are served one by one.
async fn waiters(count: usize) -> Duration {
    let (started, gate) = (Instant::now(), Rc::new(Semaphore::new(0)));
    let queue = |_| {
        spawn(
            gate.clone()
                .acquire_owned()
                .map(|permit| drop(permit.unwrap())),
        )
    };
    let tasks: Vec<_> = (0..count).map(queue).collect();
    yield_now().await;
    scattered(count)
        .take(count / 2)
        .for_each(|index| tasks[index].abort());
    yield_now().await;
    gate.add_permits(1);
    let mut served = 0;
    for task in tasks {
        served += usize::from(task.await.is_ok());
    }
    assert_eq!(served, count - count / 2);
    started.elapsed()
}

/// One round trip on each connection, while all the others wait.
async fn sockets(count: usize) -> Duration {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut connections = Vec::new();
    for _ in 0..count {
        let client = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        let (mut server, _) = listener.accept().await.unwrap();
        let echo = spawn(async move {
            let mut byte = [0];
            server.read_exact(&mut byte).await.unwrap();
            server.write_all(&byte).await.unwrap();
            server
        });
        connections.push((client, echo));
    }
    yield_now().await;

    let started = Instant::now();
    for index in scattered(count) {
        let (client, mut byte) = (&mut connections[index].0, [0]);
        client.write_all(b"x").await.unwrap();
        client.read_exact(&mut byte).await.unwrap();
        assert_eq!(&byte, b"x");
    }
    let elapsed = started.elapsed();
    for (client, echo) in connections {
        let _server = echo.await.unwrap();
        // A reset leaves no port in use for the next repeat.
        socket2::SockRef::from(&client)
            .set_linger(Some(Duration::ZERO))
            .unwrap();
        drop(client);
    }
    elapsed
}
