//! Receives a `.tar.gz` of CSV files over TCP and counts the rows, through unmodified flate2, tar
//! and csv. Each upload has a fiber, and none has a thread.
//!
//! ```text
//! $ cargo run --release --example ingest -- 127.0.0.1:9000 [TIMEOUT_SECONDS] [MAX_UPLOADS]
//! listening on 127.0.0.1:9000
//!
//! $ tar cz people.csv places.csv | nc -N 127.0.0.1 9000
//! ok: 2 files, 1200 rows
//! ```
//!
//! A client sends its archive, closes its sending side, and reads one line: `ok: ...`, or
//! `error: ...`. The first row of each file is its header, and is not counted. `table`
//! says which forms of CSV are read.

mod table;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use flate2::bufread::GzDecoder;
use futures::AsyncWriteExt;
use twoply::io::SyncIo;
use twoply::net::{TcpListener, TcpStream};
use twoply::stackful;
use twoply::sync::Semaphore;
use twoply::time::{sleep, timeout};

use table::Table;

const USAGE: &str = "usage: ingest [HOST:PORT [TIMEOUT_SECONDS [MAX_UPLOADS]]]";

/// How long a client has to take its answer.
const FAREWELL: Duration = Duration::from_secs(5);

// The work itself knows nothing of twoply.

#[derive(Default)]
struct Totals {
    files: u64,
    rows: u64,
}

fn ingest(upload: impl BufRead) -> io::Result<Totals> {
    let mut archive = tar::Archive::new(Gunzip(Some(GzDecoder::new(upload))));
    let mut totals = Totals::default();
    for entry in archive.entries()? {
        let entry = entry?;
        let (path, kind) = (entry.path()?.into_owned(), entry.header().entry_type());
        if is_csv(&path) && !kind.is_dir() {
            let named = |error| io::Error::other(format!("{}: {error}", path.display()));
            if kind.is_symlink() || kind.is_hard_link() {
                return Err(named(io::Error::other(
                    "it is a link: pack the file itself",
                )));
            }
            totals.rows += count_rows(entry).map_err(named)?;
            totals.files += 1;
        }
    }
    // tar stops at the first of the two empty blocks that end an archive, or quietly where the data
    // does. Reading on finds the second block, and makes flate2 verify its checksum.
    let mut rest = BufReader::new(archive.into_inner());
    let zeros = skip_zeros(&mut rest)?;
    if !rest.fill_buf()?.is_empty() {
        return Err(io::Error::other(
            "more follows the archive: send one at a time",
        ));
    }
    if zeros < 512 {
        let cause = "the archive is cut short";
        return Err(io::Error::new(ErrorKind::UnexpectedEof, cause));
    }
    Ok(totals)
}

/// Reads each gzip member in turn. Unlike `MultiGzDecoder`, it allows the zeros with which bsdtar
/// pads what it writes to a pipe.
struct Gunzip<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            skip_zeros(member.get_mut())?;
            let has_more = !member.get_mut().fill_buf()?.is_empty();
            let ended = self.0.take().filter(|_| has_more);
            self.0 = ended.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Returns how many there were.
fn skip_zeros(input: &mut impl BufRead) -> io::Result<usize> {
    let mut total = 0;
    loop {
        let zeros = input
            .fill_buf()?
            .iter()
            .take_while(|&&byte| byte == 0)
            .count();
        if zeros == 0 {
            return Ok(total);
        }
        input.consume(zeros);
        total += zeros;
    }
}

fn is_csv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // The tar of macOS stores each file's attributes under its name with `._` in front.
    name.to_lowercase().ends_with(".csv") && !name.starts_with("._")
}

fn count_rows(file: impl Read) -> io::Result<u64> {
    let mut table = Table::new(file)?;
    while table.next_row()?.is_some() {}
    Ok(table.rows)
}

// The server.

struct Settings {
    address: String,
    time_limit: Duration,
    max_uploads: usize,
}

async fn receive(stream: TcpStream, time_limit: Duration) -> (Rc<TcpStream>, String) {
    let stream = Rc::new(stream);
    let source = stream.clone();
    let fiber = stackful::awaitable(move || ingest(SyncIo::new(&*source)));
    // On a timeout the fiber is dropped: its read fails, and the libraries return that error.
    let answer = match timeout(time_limit, fiber).await {
        Ok(Ok(Totals { files, rows })) => format!("ok: {files} files, {rows} rows"),
        Ok(Err(error)) => format!("error: {error}"),
        Err(_) => format!("error: the upload did not end within {time_limit:?}"),
    };
    (stream, answer)
}

async fn send_answer(mut stream: &TcpStream, answer: &str) -> io::Result<u64> {
    stream.write_all(format!("{answer}\n").as_bytes()).await?;
    stream.close().await?;
    // Closing a connection with data unread resets it, and the client could miss the answer.
    futures::io::copy(stream, &mut futures::io::sink()).await
}

async fn serve(settings: &Settings) -> io::Result<Infallible> {
    let listener = TcpListener::bind(&*settings.address).await?;
    println!("listening on {}", listener.local_addr()?);
    let (places, time_limit) = (
        Rc::new(Semaphore::new(settings.max_uploads)),
        settings.time_limit,
    );
    loop {
        // Clients over the limit wait in the listener's queue, where they cost this process nothing.
        let place = places
            .clone()
            .acquire_owned()
            .await
            .expect("it is never closed");
        match listener.accept().await {
            Ok((stream, peer)) => drop(twoply::spawn(async move {
                let (stream, answer) = receive(stream, time_limit).await;
                drop(place);
                eprintln!("{peer}: {answer}");
                let _ = timeout(FAREWELL, send_answer(&stream, &answer)).await;
            })),
            // Most likely out of descriptors, until some connection ends.
            Err(error) => {
                eprintln!("ingest: cannot accept: {error}");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

fn parse(arguments: &[OsString]) -> Option<Settings> {
    let word = |index: usize, default| arguments.get(index).map_or(Some(default), |it| it.to_str());
    let settings = Settings {
        address: word(0, "127.0.0.1:9000")?.to_owned(),
        time_limit: Duration::try_from_secs_f64(word(1, "60")?.parse().ok()?).ok()?,
        max_uploads: word(2, "256")?
            .parse::<std::num::NonZeroU16>()
            .ok()?
            .get()
            .into(),
    };
    (arguments.len() <= 3 && !settings.address.starts_with('-')).then_some(settings)
}

/// The program, apart from where its arguments come from.
pub fn run(arguments: &[OsString]) -> ExitCode {
    let Some(settings) = parse(arguments) else {
        eprintln!(
            "{USAGE}\nThe defaults are 127.0.0.1:9000, 60 and 256; MAX_UPLOADS is 1 to 65535."
        );
        return ExitCode::FAILURE;
    };
    let Err(error) = twoply::block_on(serve(&settings));
    eprintln!("ingest: cannot listen on {}: {error}", settings.address);
    ExitCode::FAILURE
}

fn main() -> ExitCode {
    run(&std::env::args_os().skip(1).collect::<Vec<_>>())
}
