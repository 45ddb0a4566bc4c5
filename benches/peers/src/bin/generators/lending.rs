//! Fibers that lend their items, and a writing library's output as a `Read`.

use std::hint::black_box;
use std::io::{self, BufWriter, Read, Write};
use std::thread;
use std::time::Duration;

use harness::Target::{Times, Within};
use harness::{Row, Stopwatch};
use twoply::stackful::{self, Lender, Lending};

use crate::items::{Item, WORDS, Word, consume};

pub fn rows() -> Vec<Row> {
    let level = || Within(1.1, "emitted".into());
    vec![
        Row::time("lent-item", "stackful item, lent")
            .target(level())
            .ours("lent", |count| {
                let items = stackful::lending(move |mut y| numbers!(count, item => y.lend(&item)));
                borrow_each(items, u64::expected(count), u64::weight)
            })
            .reference("emitted", |count| {
                let items = stackful::generator(move |mut y| numbers!(count, item => y.emit(item)));
                consume::<u64>(count, items)
            }),
        Row::time("lent-word", "stackful tokenizer, a lent word")
            .batches_of(WORDS)
            .target(level())
            .ours("lent", |count| {
                let body = move |mut y: Lender<[u8]>| words!(count, item => y.lend(item));
                let weight = |word: &[u8]| black_box(word).len() as u64;
                borrow_each(stackful::lending(body), Word::expected(count), weight)
            })
            .reference("emitted", |count| {
                let items = stackful::generator(move |mut y| words!(count, item => y.emit(item)));
                consume::<Word>(count, items)
            }),
        output("read-small", "16 KiB", 16 << 10).target(Times(30.0)),
        output("read-large", "64 MiB", 64 << 20).target(Times(4.0)),
    ]
}

#[inline(always)]
fn borrow_each<T: ?Sized>(
    mut items: Lending<T>,
    expected: u64,
    weight: impl Fn(&T) -> u64,
) -> Duration {
    let watch = Stopwatch::start();
    let mut sum = 0;
    while let Some(item) = items.next() {
        sum += weight(item);
    }
    watch.stop(sum, expected)
}

/// What a pipe holds on Linux, so the size at which it does best.
const PIPE: usize = 64 * 1024;

/// Stands for a library that writes records of 512 bytes, as tar does.
#[inline(never)]
fn library(writer: &mut dyn Write, size: u64) -> io::Result<()> {
    let record = [1; 512];
    (0..size / 512).try_for_each(|_| writer.write_all(black_box(&record)))?;
    writer.flush()
}

fn drain(mut reader: impl Read, buffer: &mut [u8]) -> u64 {
    let mut total = 0;
    while let count @ 1.. = reader.read(buffer).unwrap() {
        total += black_box(&buffer[..count]).len() as u64;
    }
    total
}

fn output(name: &str, amount: &str, size: u64) -> Row {
    let repeat = move |count: u64, read_all: fn(u64, &mut [u8]) -> u64| {
        let mut buffer = vec![0; PIPE];
        let watch = Stopwatch::start();
        let total = (0..count).map(|_| read_all(size, &mut buffer)).sum();
        watch.stop(total, count * size)
    };
    Row::time(name, format!("a library's {amount} of output as a `Read`"))
        .ours("reader_from", move |count| {
            repeat(count, |size, buffer| {
                let reader = twoply::io::reader_from(move |writer| library(writer, size));
                drain(reader, buffer)
            })
        })
        .peer("a pipe and a thread", move |count| {
            repeat(count, |size, buffer| {
                let (reader, writer) = io::pipe().unwrap();
                let write = move || library(&mut BufWriter::with_capacity(PIPE, writer), size);
                let thread = thread::spawn(write);
                let total = drain(reader, buffer);
                thread.join().unwrap().unwrap();
                total
            })
        })
}
