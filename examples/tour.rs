//! Counts the words in a folder twice, once on each backend, and checks that the counts agree.
//!
//! ```text
//! cargo run --release -p tour -- [DIR]
//! ```
//!
//! A word is a run of letters and digits with their combining marks, whatever its case. Hidden
//! folders, folders named `target` and links to folders are left out.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::FileType;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::{AsyncReadExt, StreamExt};
use twoply::fs::File;
use twoply::task::JoinSet;
use twoply::{Awaitable, stackful, stackless};

/// Bounds the descriptors and the memory in use, however large the folder is.
const FILES_AT_ONCE: usize = 16;
const CHUNK_SIZE: usize = 64 * 1024;
const TOP_WORDS: usize = 10;

// With `async` tasks and stackless generators.

async fn count_with_tasks(root: PathBuf, tally: Shared) {
    let notes = tally.clone();
    let mut paths = stackful::stream(move |mut found| walk(&root, &mut found, &notes));
    let mut tasks = JoinSet::new();
    while let Some(path) = paths.next().await {
        if tasks.len() == FILES_AT_ONCE {
            tasks.join_next().await.transpose().expect("a task failed");
        }
        tasks.spawn(count_file_async(path, tally.clone()));
    }
    tasks.join_all().await;
}

async fn count_file_async(path: PathBuf, tally: Shared) {
    let mut file = TextFile::new(path, &tally);
    while let Some(text) = file.next_chunk().await {
        let words = stackless::generator(async |mut found| {
            for word in split_words(&text) {
                found.emit(word).await;
            }
        });
        tally.borrow_mut().add_words(pin!(words));
    }
}

// With fibers and stackful generators: the same steps in plain functions.

fn count_with_fibers(root: PathBuf, tally: Shared) {
    let notes = tally.clone();
    let paths = stackful::generator(move |mut found| walk(&root, &mut found, &notes));
    let mut fibers = JoinSet::new();
    for path in paths {
        if fibers.len() == FILES_AT_ONCE {
            fibers
                .join_next()
                .wait()
                .transpose()
                .expect("a fiber failed");
        }
        let tally = tally.clone();
        fibers.spawn_fiber(|| count_file_sync(path, tally));
    }
    fibers.join_all().wait();
}

fn count_file_sync(path: PathBuf, tally: Shared) {
    let mut file = TextFile::new(path, &tally);
    while let Some(text) = file.next_chunk().wait() {
        // The words borrow from the text, so their generator lives in a scope.
        stackful::scoped(
            |mut found| split_words(&text).for_each(|word| found.emit(word)),
            |words| tally.borrow_mut().add_words(words),
        );
    }
}

// What both ways share.

/// Emits each file under `folder`. It is ordinary recursion, which emits and waits at any depth.
fn walk(folder: &Path, found: &mut stackful::Yielder<PathBuf>, tally: &Shared) {
    let owned = folder.to_owned();
    let listing = twoply::spawn_blocking(move || list(&owned)).wait();
    let entries = match listing.unwrap_or_else(|error| Err(io::Error::other(error))) {
        Ok(entries) => entries,
        Err(error) => return tally.borrow_mut().skip(folder, error),
    };
    for (path, kind) in entries {
        match kind {
            Ok(kind) if kind.is_dir() => walk(&path, found, tally),
            Ok(kind) if kind.is_file() => found.emit(path),
            // Opening a pipe or a device could wait for ever.
            Ok(_) => tally.borrow_mut().skip(&path, "not a regular file"),
            Err(error) => tally.borrow_mut().skip(&path, error),
        }
    }
}

/// The entries of `folder` that are not left out, each with the kind of thing that it leads to.
fn list(folder: &Path) -> io::Result<Vec<(PathBuf, io::Result<FileType>)>> {
    let mut entries = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name, mut kind) = (entry.path(), entry.file_name(), entry.file_type());
        let is_link = kind.as_ref().is_ok_and(FileType::is_symlink);
        if is_link {
            kind = path.metadata().map(|target| target.file_type());
        }
        let is_hidden = name.as_encoded_bytes().starts_with(b".");
        let is_folder = kind.as_ref().is_ok_and(FileType::is_dir);
        if !(is_folder && (is_link || is_hidden || name == "target")) {
            entries.push((path, kind));
        }
    }
    Ok(entries)
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    // A soft hyphen and the two zero-width joiners are unseen, and belong between letters.
    let joins = |character| matches!(character, '\u{ad}' | '\u{200c}' | '\u{200d}');
    text.split(move |next: char| !(next.is_alphanumeric() || is_mark(next) || joins(next)))
        // Marks also follow what is not a letter, such as an emoji.
        .map(|run| run.trim_start_matches(|first: char| !first.is_alphanumeric()))
        .map(move |word| word.trim_end_matches(joins))
        .filter(|word| !word.is_empty())
}

/// Whether `character` combines with the one before it, as an accent or a virama does.
fn is_mark(character: char) -> bool {
    // std shows its table of marks in one way only: it escapes a mark, unless something precedes it.
    let is_in_table = !character.is_ascii()
        && character.escape_debug().len() > 1
        && format!("a{character}").escape_debug().count() == 2;
    // These are the marks that std counts neither there nor among the letters.
    is_in_table
        || matches!(
            character,
            '\u{f3e}' | '\u{f3f}' | '\u{1ce1}' | '\u{1cf7}' | '\u{abec}'
        )
}

/// Reads a file of any size in chunks that end between words, and notes what became of it.
struct TextFile<'a> {
    path: PathBuf,
    tally: &'a Shared,
    file: Option<File>,
    /// The start of a word that the last chunk did not hold the end of.
    carried: Vec<u8>,
    ended: bool,
}

impl<'a> TextFile<'a> {
    fn new(path: PathBuf, tally: &'a Shared) -> Self {
        let (file, carried, ended) = (None, Vec::new(), false);
        Self {
            path,
            tally,
            file,
            carried,
            ended,
        }
    }

    async fn next_chunk(&mut self) -> Option<String> {
        if self.ended {
            return None;
        }
        let chunk = self.read_chunk().await;
        let mut tally = self.tally.borrow_mut();
        let mut text = match chunk.map(|bytes| bytes.map(String::from_utf8)) {
            Ok(Some(Ok(text))) => text,
            Ok(Some(Err(invalid))) => {
                tally.not_utf8.insert(self.path.clone());
                String::from_utf8_lossy(invalid.as_bytes()).into_owned()
            }
            Ok(None) => {
                tally.binary.insert(self.path.clone());
                return None;
            }
            Err(error) => {
                tally.skip(&self.path, error);
                return None;
            }
        };
        tally.files += u64::from(self.ended);
        text.make_ascii_lowercase();
        Some(text)
    }

    /// `None` if the file starts as no text does.
    async fn read_chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        let is_first = self.file.is_none();
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(File::open(&self.path).await?),
        };
        let mut bytes = std::mem::take(&mut self.carried);
        let carried = bytes.len();
        bytes.resize(carried + CHUNK_SIZE, 0);
        let mut filled = carried;
        while filled < bytes.len() && !self.ended {
            let count = file.read(&mut bytes[filled..]).await?;
            filled += count;
            self.ended = count == 0;
        }
        bytes.truncate(filled);
        if is_first && bytes.contains(&0) {
            return Ok(None);
        }
        if !self.ended {
            // An ASCII byte is never part of a longer character.
            let separates = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
            self.carried = match bytes[carried..].iter().rposition(separates) {
                Some(last) => bytes.split_off(carried + last),
                None => std::mem::take(&mut bytes),
            };
        }
        Ok(Some(bytes))
    }
}

/// Tasks and fibers stay on their thread, so they share this without a lock.
type Shared = Rc<RefCell<Tally>>;

#[derive(Default, PartialEq)]
struct Tally {
    words: HashMap<Box<str>, u64>,
    files: u64,
    binary: BTreeSet<PathBuf>,
    not_utf8: BTreeSet<PathBuf>,
    skipped: BTreeSet<String>,
}

impl Tally {
    fn add_words<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        for word in words {
            match word.is_ascii() {
                true => self.add_word(word),
                false => self.add_word(&word.to_lowercase()),
            }
        }
    }

    fn add_word(&mut self, word: &str) {
        match self.words.get_mut(word) {
            Some(count) => *count += 1,
            None => drop(self.words.insert(word.into(), 1)),
        }
    }

    fn skip(&mut self, path: &Path, reason: impl std::fmt::Display) {
        self.skipped.insert(format!("{}: {reason}", path.display()));
    }

    fn write_warnings(&self, out: &mut impl Write) -> io::Result<()> {
        for line in &self.skipped {
            writeln!(out, "skipped {line}")?;
        }
        for (paths, what) in [
            (&self.binary, "binary or UTF-16, so skipped"),
            (&self.not_utf8, "not UTF-8, so split at each invalid byte"),
        ] {
            match (paths.first().map(|path| path.display()), paths.len()) {
                (None, _) => {}
                (Some(path), 1) => writeln!(out, "{what}: {path}")?,
                (Some(path), count) => writeln!(out, "{what}: {path} and {} more", count - 1)?,
            }
        }
        Ok(())
    }

    fn write_counts(&self, out: &mut impl Write) -> io::Result<()> {
        let (total, distinct) = (self.words.values().sum::<u64>(), self.words.len());
        writeln!(
            out,
            "files: {}, words: {total}, distinct: {distinct}\n",
            self.files
        )?;
        let mut ranked: Vec<_> = self
            .words
            .iter()
            .map(|(word, count)| (Reverse(count), word))
            .collect();
        if ranked.len() > TOP_WORDS {
            ranked.select_nth_unstable(TOP_WORDS);
            ranked.truncate(TOP_WORDS);
        }
        ranked.sort_unstable();
        for (Reverse(count), word) in ranked {
            writeln!(out, "{count:>10}  {word:.60}")?;
        }
        Ok(())
    }
}

/// Reads every file once, so that neither of the timed passes pays for filling the system's cache.
async fn warm_up(root: PathBuf, tally: Shared) {
    let notes = tally.clone();
    let paths = stackful::stream(move |mut found| walk(&root, &mut found, &notes));
    let read = async |path| {
        let mut file = TextFile::new(path, &tally);
        while file.next_chunk().await.is_some() {}
    };
    paths.for_each_concurrent(FILES_AT_ONCE, read).await;
}

fn timed(count: impl AsyncFnOnce(Shared)) -> (Tally, Duration) {
    let (tally, started) = (Shared::default(), Instant::now());
    twoply::block_on(count(tally.clone()));
    (tally.take(), started.elapsed())
}

fn tour(root: &Path) -> io::Result<()> {
    if let Err(error) = root.read_dir() {
        let cause = format!("cannot read the folder {}: {error}", root.display());
        return Err(io::Error::other(cause));
    }
    twoply::block_on(warm_up(root.into(), Shared::default()));
    let (by_tasks, task_time) = timed(async |tally| count_with_tasks(root.into(), tally).await);
    let (by_fibers, fiber_time) = timed(async |tally| {
        let root = root.to_owned();
        stackful::awaitable(|| count_with_fibers(root, tally)).await
    });
    // A closed stderr is no reason to withhold the counts.
    let _ = by_tasks.write_warnings(&mut io::stderr());
    if by_tasks != by_fibers {
        let cause = "the two counts differ: did the folder change while it was being read?";
        return Err(io::Error::other(cause));
    }
    let out = &mut io::stdout().lock();
    by_tasks.write_counts(out)?;
    writeln!(out, "\nBoth backends agree.")?;
    writeln!(
        out,
        "stackless: tasks and async generators {task_time:>10.1?}"
    )?;
    writeln!(
        out,
        "stackful:  fibers and plain functions {fiber_time:>10.1?}"
    )
}

/// The program, apart from where its arguments come from.
pub fn run(arguments: &[OsString]) -> ExitCode {
    let outcome = match arguments {
        [] => tour(Path::new(".")),
        [flag] if flag == "-h" || flag == "--help" => writeln!(io::stdout(), "usage: tour [DIR]"),
        [root] => tour(Path::new(root)),
        _ => Err(io::Error::other("expected one folder; usage: tour [DIR]")),
    };
    match outcome {
        // A reader that stops early, as `head` does, has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let _ = writeln!(io::stderr(), "tour: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn main() -> ExitCode {
    run(&std::env::args_os().skip(1).collect::<Vec<_>>())
}
