//! One echo server, written as tasks and as fibers.
//!
//! ```text
//! $ cargo run --release --example echo -- 127.0.0.1:7000 --fibers --threads 2
//! listening on 127.0.0.1:7000
//! fibers on 2 thread(s), IoUring
//! ```

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use twoply::net::{self, Backend, TcpListener, TcpStream};
use twoply::time::sleep;
use twoply::{Awaitable, Pool};

const USAGE: &str = "\
usage: echo [HOST:PORT] [--fibers] [--threads COUNT|all] [--driver io_uring|readiness]
The defaults are 127.0.0.1:7000, tasks, one thread, and io_uring where the kernel allows it.";

const BUFFER_SIZE: usize = 16 * 1024;

// Calls that own their buffer use io_uring where it is on, and readiness elsewhere.

async fn echo_as_task(stream: TcpStream) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER_SIZE);
    loop {
        let (read, received) = stream.read_owned(buffer).await;
        if read? == 0 {
            return Ok(());
        }
        let (written, sent) = stream.write_all_owned(received).await;
        written?;
        buffer = sent;
    }
}

fn echo_as_fiber(stream: TcpStream) -> io::Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER_SIZE);
    loop {
        let (read, received) = stream.read_owned(buffer).wait();
        if read? == 0 {
            return Ok(());
        }
        let (written, sent) = stream.write_all_owned(received).wait();
        written?;
        buffer = sent;
    }
}

#[derive(Clone)]
struct Settings {
    address: String,
    fibers: bool,
    threads: usize,
    driver: Option<Backend>,
}

fn start_echo(stream: TcpStream, on_fiber: bool) {
    let _ = stream.set_nodelay(true);
    // An error ends its own connection, and concerns no other.
    match on_fiber {
        true => drop(twoply::spawn_fiber(|| echo_as_fiber(stream))),
        false => drop(twoply::spawn(echo_as_task(stream))),
    }
}

async fn serve(settings: &Settings) -> io::Result<Infallible> {
    let &Settings {
        fibers,
        threads,
        driver,
        ..
    } = settings;
    driver.map_or(Ok(()), net::set_backend)?;
    let listener = TcpListener::bind(&*settings.address).await?;
    let helpers: Vec<_> = (1..threads)
        .map(|_| Pool::try_new(1))
        .collect::<Result<_, _>>()?;
    for helper in &helpers {
        let choose = helper.spawn(move || async move { driver.map_or(Ok(()), net::set_backend) });
        choose.await.map_err(io::Error::other)??;
    }
    println!("listening on {}", listener.local_addr()?);
    let kind = if fibers { "fibers" } else { "tasks" };
    println!("{kind} on {threads} thread(s), {:?}", net::backend());

    // A connection stays on one thread for life, so deal them out in turn, this thread included.
    let mut turn = 0;
    loop {
        turn = (turn + 1) % threads;
        let dealt = listener.accept().await.and_then(|(stream, _)| {
            let Some(helper) = helpers.get(turn) else {
                start_echo(stream, fibers);
                return Ok(());
            };
            let stream = stream.into_std()?;
            helper.spawn(move || async move {
                TcpStream::from_std(stream).map(|stream| start_echo(stream, fibers))
            });
            Ok(())
        });
        // Most likely out of descriptors, until some connection ends.
        if let Err(error) = dealt {
            eprintln!("echo: cannot accept: {error}");
            sleep(Duration::from_millis(100)).await;
        }
    }
}

fn parse(arguments: &[OsString]) -> Option<Settings> {
    let mut settings = Settings {
        address: "127.0.0.1:7000".into(),
        fibers: false,
        threads: 1,
        driver: None,
    };
    let mut words = arguments.iter().map(|word| word.to_str());
    while let Some(word) = words.next() {
        match word? {
            "--fibers" => settings.fibers = true,
            "--threads" => {
                let count = match words.next()?? {
                    "all" => std::thread::available_parallelism().ok(),
                    count => count.parse::<NonZeroUsize>().ok(),
                };
                settings.threads = count?.get();
            }
            "--driver" => match words.next()?? {
                "io_uring" => settings.driver = Some(Backend::IoUring),
                "readiness" => settings.driver = Some(Backend::Readiness),
                _ => return None,
            },
            flag if flag.starts_with('-') => return None,
            address => settings.address = address.into(),
        }
    }
    Some(settings)
}

/// The program, apart from where its arguments come from.
pub fn run(arguments: &[OsString]) -> ExitCode {
    let Some(settings) = parse(arguments) else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };
    let Err(error) = twoply::block_on(serve(&settings));
    eprintln!("echo: cannot serve {}: {error}", settings.address);
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    run(&std::env::args_os().skip(1).collect::<Vec<_>>())
}
