//! Random programs on paths and handles, beside the same programs on `std::fs` in a second folder.
//!
//! The model makes each change at its first poll. Whatever then becomes of our future, every later
//! call must see what the model sees, and so must another process once this one has exited.

use std::collections::BTreeMap;
use std::io::{IoSlice, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::task::Poll;

use futures::future::LocalBoxFuture;
use futures::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, FutureExt, TryStreamExt};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, TestRng, TestRunner};
use twoply::fs::{self, File};
use twoply::task::{self, yield_now};

use crate::common::in_child;
use crate::support::poll_once;

/// On Unix `link` leads to `folder` and `alias` to `a`, so several of these can name one file.
const NAMES: [&str; 9] = [
    "a", "b", "folder", "folder/a", "folder/b", "other", "other/a", "link/a", "alias",
];
const FILES: [&str; 2] = ["a", "folder/a"];

#[derive(Clone, Copy, Debug)]
enum Change {
    Write(&'static str),
    Create(&'static str),
    Copy(&'static str, &'static str),
    Rename(&'static str, &'static str),
    HardLink(&'static str, &'static str),
    Remove(&'static str),
    MakeFolder(&'static str),
    BuildFolder(&'static str),
    #[cfg(unix)]
    Symlink(&'static str, &'static str),
    RemoveFolder(&'static str),
    WriteAt(usize, u64),
    SetLen(usize, u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Awaited,
    Dropped { polls: u8 },
    Held,
    Spawned,
}

/// What comes between a pending call at a cursor and its retry.
#[derive(Clone, Copy, Debug)]
enum Interlude {
    Nothing,
    Flush,
    Position,
    ShorterSlice,
    OtherSlices,
    Read,
    /// The caller gives up.
    NoRetry,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Change(Change, Fate),
    Read(&'static str),
    List(&'static str),
    ReadAt(usize),
    WriteAtCursor(usize, Interlude),
    ReadAtCursor(usize, usize),
    AbandonReads(usize, &'static str),
    Seek(usize, u64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (name, file) = (|| prop::sample::select(&NAMES[..]), || 0..FILES.len());
    #[cfg(unix)]
    let link = Change::Symlink;
    #[cfg(windows)]
    let link = Change::HardLink;
    let cursor = || 0..2 * FILES.len();
    let change = prop_oneof![
        4 => name().prop_map(Change::Write),
        1 => name().prop_map(Change::Create),
        1 => (name(), name()).prop_map(|(from, to)| Change::Copy(from, to)),
        2 => (name(), name()).prop_map(|(from, to)| Change::Rename(from, to)),
        1 => (name(), name()).prop_map(|(from, to)| Change::HardLink(from, to)),
        1 => name().prop_map(Change::Remove),
        1 => name().prop_map(Change::MakeFolder),
        1 => name().prop_map(Change::BuildFolder),
        2 => (name(), name()).prop_map(move |(from, to)| link(from, to)),
        1 => name().prop_map(Change::RemoveFolder),
        3 => (file(), 0..40_u64).prop_map(|(file, at)| Change::WriteAt(file, at)),
        1 => (file(), 0..40_u64).prop_map(|(file, length)| Change::SetLen(file, length)),
    ];
    let fate = prop_oneof![
        Just(Fate::Awaited),
        (1..4_u8).prop_map(|polls| Fate::Dropped { polls }),
        Just(Fate::Held),
        Just(Fate::Spawned),
    ];
    use Interlude::*;
    let interlude = prop::sample::select(&[
        Nothing,
        Flush,
        Position,
        ShorterSlice,
        OtherSlices,
        Read,
        NoRetry,
    ]);
    let step = prop_oneof![
        10 => (change, fate).prop_map(|(change, fate)| Step::Change(change, fate)),
        2 => name().prop_map(Step::Read),
        1 => name().prop_map(Step::List),
        1 => file().prop_map(Step::ReadAt),
        3 => (cursor(), interlude).prop_map(|(file, between)| Step::WriteAtCursor(file, between)),
        2 => (cursor(), 1..20_usize).prop_map(|(file, length)| Step::ReadAtCursor(file, length)),
        1 => (cursor(), name()).prop_map(|(file, name)| Step::AbandonReads(file, name)),
        1 => (cursor(), 0..40_u64).prop_map(|(file, to)| Step::Seek(file, to)),
    ];
    prop::collection::vec(step, 1..40)
}

/// A change under way, which gives whether it succeeded.
type Started = LocalBoxFuture<'static, bool>;

struct World {
    ours: PathBuf,
    model: PathBuf,
    /// For positioned calls, and for calls at a cursor: ours and the model's.
    shared: Vec<(Rc<File>, std::fs::File)>,
    cursors: Vec<(File, std::fs::File)>,
    held: Vec<(Started, bool)>,
}

impl World {
    fn new(root: &Path) -> Self {
        let [ours, model] = ["ours", "model"].map(|side| root.join(side));
        for side in [&ours, &model] {
            std::fs::create_dir_all(side.join("folder")).unwrap();
            for name in FILES {
                std::fs::write(side.join(name), "the first contents").unwrap();
            }
            #[cfg(unix)]
            for (target, link) in [("folder", "link"), ("a", "alias")] {
                std::os::unix::fs::symlink(side.join(target), side.join(link)).unwrap();
            }
        }
        let open = |path| {
            std::fs::File::options()
                .read(true)
                .write(true)
                .open(path)
                .unwrap()
        };
        let pair = |name| {
            (
                File::from_std(open(ours.join(name))),
                open(model.join(name)),
            )
        };
        Self {
            shared: FILES
                .map(pair)
                .map(|(ours, model)| (Rc::new(ours), model))
                .into(),
            cursors: FILES.map(pair).into(),
            held: Vec::new(),
            ours,
            model,
        }
    }

    fn change_model(&self, change: Change, bytes: &[u8]) -> bool {
        let at = |name| self.model.join(name);
        match change {
            Change::Write(name) => std::fs::write(at(name), bytes).is_ok(),
            Change::Create(name) => std::fs::File::create(at(name)).is_ok(),
            Change::Copy(from, to) => std::fs::copy(at(from), at(to)).is_ok(),
            Change::Rename(from, to) => std::fs::rename(at(from), at(to)).is_ok(),
            Change::HardLink(from, to) => std::fs::hard_link(at(from), at(to)).is_ok(),
            Change::Remove(name) => std::fs::remove_file(at(name)).is_ok(),
            Change::MakeFolder(name) => std::fs::create_dir_all(at(name)).is_ok(),
            Change::BuildFolder(name) => std::fs::create_dir(at(name)).is_ok(),
            #[cfg(unix)]
            Change::Symlink(from, to) => std::os::unix::fs::symlink(at(from), at(to)).is_ok(),
            Change::RemoveFolder(name) => std::fs::remove_dir_all(at(name)).is_ok(),
            Change::WriteAt(file, offset) => {
                let mut file = &self.shared[file].1;
                file.seek(SeekFrom::Start(offset)).unwrap();
                file.write_all(bytes).is_ok()
            }
            Change::SetLen(file, length) => self.shared[file].1.set_len(length).is_ok(),
        }
    }

    fn change_ours(&self, change: Change, bytes: Vec<u8>) -> Started {
        let root = self.ours.clone();
        let files = Vec::from_iter(self.shared.iter().map(|(file, _)| file.clone()));
        Box::pin(async move {
            let at = |name| root.join(name);
            match change {
                Change::Write(name) => fs::write(at(name), bytes).await.is_ok(),
                Change::Create(name) => File::create(at(name)).await.is_ok(),
                Change::Copy(from, to) => fs::copy(at(from), at(to)).await.is_ok(),
                Change::Rename(from, to) => fs::rename(at(from), at(to)).await.is_ok(),
                Change::HardLink(from, to) => fs::hard_link(at(from), at(to)).await.is_ok(),
                Change::Remove(name) => fs::remove_file(at(name)).await.is_ok(),
                Change::MakeFolder(name) => fs::create_dir_all(at(name)).await.is_ok(),
                Change::BuildFolder(name) => fs::DirBuilder::new().create(at(name)).await.is_ok(),
                #[cfg(unix)]
                Change::Symlink(from, to) => fs::symlink(at(from), at(to)).await.is_ok(),
                Change::RemoveFolder(name) => fs::remove_dir_all(at(name)).await.is_ok(),
                Change::WriteAt(file, at) => files[file].write_all_at(&bytes, at).await.is_ok(),
                Change::SetLen(file, length) => files[file].set_len(length).await.is_ok(),
            }
        })
    }

    /// What our handle reads, and what the model's does.
    async fn contents(&self, file: usize) -> (Vec<u8>, Vec<u8>) {
        let (ours, model) = &self.shared[file];
        let mut bytes = vec![0; ours.metadata().await.unwrap().len() as usize];
        ours.read_exact_at(&mut bytes, 0).await.unwrap();
        let (mut model, mut expected) = (model, Vec::new());
        model.rewind().unwrap();
        model.read_to_end(&mut expected).unwrap();
        (bytes, expected)
    }

    async fn change(&mut self, change: Change, fate: Fate, bytes: Vec<u8>) {
        // A create that is not collected keeps its file open, which on Windows stops a rename.
        let fate = match change {
            Change::Create(_) if cfg!(windows) => Fate::Awaited,
            _ => fate,
        };
        let mut started = self.change_ours(change, bytes.clone());
        let Fate::Dropped { polls } = fate else {
            let expected = self.change_model(change, &bytes);
            match (poll_once(&mut started), fate) {
                (Poll::Ready(outcome), _) => assert_eq!(outcome, expected),
                (_, Fate::Awaited) => assert_eq!(started.await, expected),
                (_, Fate::Held) => self.held.push((started, expected)),
                _ => self.held.push((
                    task::spawn(started).map(Result::unwrap).boxed_local(),
                    expected,
                )),
            }
            return;
        };
        for _ in 1..polls {
            if poll_once(&mut started).is_ready() {
                self.change_model(change, &bytes);
                return;
            }
            yield_now().await;
        }
        let _ = poll_once(started);
        // These two may be withdrawn. What the next call sees has to stand.
        if let Change::WriteAt(file, _) | Change::SetLen(file, _) = change
            && let (ours, unchanged) = self.contents(file).await
            && ours == unchanged
        {
            return;
        }
        self.change_model(change, &bytes);
    }

    async fn write_at_cursor(&mut self, file: usize, between: Interlude, bytes: &[u8]) {
        let (ours, model) = &mut self.cursors[file];
        // An earlier write that was given up may still be under way, and would keep this from starting.
        ours.flush().await.unwrap();
        model.write_all(bytes).unwrap();
        let mut rest = bytes;
        let pieces = [&bytes[..1], &bytes[1..4], &bytes[4..]].map(IoSlice::new);
        let first_poll = match bytes.len() % 2 {
            0 => poll_once(ours.write(bytes)),
            _ => poll_once(ours.write_vectored(&pieces)),
        };
        if let Poll::Ready(count) = first_poll {
            return assert_eq!(count.unwrap(), bytes.len());
        }
        match between {
            Interlude::Nothing => {}
            Interlude::Flush => ours.flush().await.unwrap(),
            Interlude::Position => {
                let position = ours.stream_position().await.unwrap();
                assert_eq!(position, model.stream_position().unwrap());
            }
            Interlude::ShorterSlice => rest = &bytes[ours.write(&bytes[..2]).await.unwrap()..],
            Interlude::OtherSlices => {
                let pieces = [&bytes[..2], &bytes[2..3]].map(IoSlice::new);
                rest = &bytes[ours.write_vectored(&pieces).await.unwrap()..];
            }
            Interlude::Read => self.read_at_cursor(file, 3).await,
            Interlude::NoRetry => return,
        }
        self.cursors[file].0.write_all(rest).await.unwrap();
    }

    async fn read_at_cursor(&mut self, file: usize, length: usize) {
        let (ours, model) = &mut self.cursors[file];
        let (mut bytes, mut expected) = (Vec::new(), Vec::new());
        ours.take(length as u64)
            .read_to_end(&mut bytes)
            .await
            .unwrap();
        model
            .take(length as u64)
            .read_to_end(&mut expected)
            .unwrap();
        assert_eq!(bytes, expected);
    }

    /// The cursors after the first few are clones of those, each made when a step first names it.
    async fn clone_if_needed(&mut self, step: Step) {
        if let Step::WriteAtCursor(index, _)
        | Step::ReadAtCursor(index, _)
        | Step::AbandonReads(index, _)
        | Step::Seek(index, _) = step
        {
            while self.cursors.len() <= index {
                let (ours, model) = &self.cursors[self.cursors.len() - FILES.len()];
                let clones = (ours.try_clone().await.unwrap(), model.try_clone().unwrap());
                self.cursors.push(clones);
            }
        }
    }

    async fn run(&mut self, steps: &[Step]) {
        for (index, step) in steps.iter().enumerate() {
            // No two steps write the same bytes. Long writes are still under way at the next step.
            let length = if index % 7 == 3 {
                100_000
            } else {
                5 + index % 9
            };
            let bytes = vec![128 + index as u8; length];
            // A fresh budget, so that a first poll always gets as far as the file.
            yield_now().await;
            self.clone_if_needed(*step).await;
            match *step {
                Step::Change(change, fate) => self.change(change, fate, bytes).await,
                Step::Read(name) => {
                    let ours = fs::read(self.ours.join(name)).await.ok();
                    assert!(ours == std::fs::read(self.model.join(name)).ok(), "{name}");
                }
                Step::List(name) => {
                    let ours = match fs::read_dir(self.ours.join(name)).await {
                        Ok(entries) => Some(entries.try_collect::<Vec<_>>().await.unwrap().len()),
                        Err(_) => None,
                    };
                    assert_eq!(
                        ours,
                        self.model.join(name).read_dir().map(Iterator::count).ok()
                    );
                }
                Step::ReadAt(file) => {
                    let (ours, expected) = self.contents(file).await;
                    assert!(ours == expected);
                }
                Step::WriteAtCursor(file, between) => {
                    self.write_at_cursor(file, between, &bytes).await
                }
                Step::ReadAtCursor(file, length) => self.read_at_cursor(file, length).await,
                Step::AbandonReads(file, name) => {
                    let _ = poll_once(fs::read(self.ours.join(name)));
                    let (ours, model) = &mut self.cursors[file];
                    if let Poll::Ready(count) = poll_once(ours.read(&mut [0; 30])) {
                        model.seek_relative(count.unwrap() as i64).unwrap();
                    }
                }
                Step::Seek(file, to) => {
                    let (ours, model) = &mut self.cursors[file];
                    ours.seek(SeekFrom::Start(to)).await.unwrap();
                    model.seek(SeekFrom::Start(to)).unwrap();
                }
            }
        }
    }
}

/// Every name under `folder`, with the contents of the regular files.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut all = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let (name, kind) = (PathBuf::from(entry.file_name()), entry.file_type().unwrap());
        if kind.is_dir() {
            all.extend(
                tree(&entry.path())
                    .into_iter()
                    .map(|(inner, it)| (name.join(inner), it)),
            );
        }
        all.insert(
            name,
            kind.is_file().then(|| std::fs::read(entry.path()).unwrap()),
        );
    }
    all
}

fn sides_agree(root: &Path) -> bool {
    tree(&root.join("ours")) == tree(&root.join("model"))
}

pub fn seeded_runner() -> TestRunner {
    let config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    let seed = TestRng::deterministic_rng(config.rng_algorithm);
    TestRunner::new_with_rng(config, seed)
}

#[test]
fn every_call_sees_the_changes_that_started_before_it() {
    let outcome = seeded_runner().run(&(steps(), any::<bool>()), |(steps, joins)| {
        let root = tempfile::tempdir().unwrap();
        let mut world = World::new(root.path());
        twoply::block_on(async {
            world.run(&steps).await;
            // Otherwise `block_on` returns with them still held.
            if joins {
                for (started, expected) in world.held.drain(..) {
                    assert_eq!(started.await, expected);
                }
            }
            // A task that is cancelled may withdraw a positioned write.
            while task::stats().live_tasks > 0 {
                yield_now().await;
            }
        });
        prop_assert!(sides_agree(root.path()));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
#[cfg_attr(windows, ignore = "`process::exit` runs no hook there")]
fn the_changes_that_have_started_are_whole_after_an_exit() {
    let (mut runner, worlds) = (seeded_runner(), 30);
    let output = in_child(|| {
        let root = tempfile::tempdir().unwrap().keep();
        eprintln!("{}", root.display());
        twoply::block_on(async {
            let mut kept = Vec::new();
            for index in 0..worlds {
                let mut world = World::new(&root.join(index.to_string()));
                world
                    .run(&steps().new_tree(&mut runner).unwrap().current())
                    .await;
                kept.push(world);
            }
            for world in &mut kept {
                world
                    .change(Change::Write("b"), Fate::Held, vec![7; 1 << 20])
                    .await;
            }
            std::process::exit(0)
        })
    });
    assert!(output.status.success(), "{output:?}");
    let stderr = String::from_utf8(output.stderr).unwrap();
    let root = Path::new(stderr.lines().find(|line| line.starts_with('/')).unwrap());
    let spoilt = (0..worlds).filter(|index| !sides_agree(&root.join(index.to_string())));
    let spoilt = Vec::from_iter(spoilt);
    std::fs::remove_dir_all(root).unwrap();
    assert_eq!(spoilt, []);
}
