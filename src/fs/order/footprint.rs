//! What a call by path touches, found by following the path as the system will.

use std::ffi::OsStr;
use std::fs::FileType;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

use super::Target;
use super::folders::{Folder, Folders};
use super::key::Key;
use crate::sys::file::{self as sys, FileId};

/// The system gives up on a path sooner than this.
const MOST_LINKS: usize = 64;
const USUAL_CLAIMS: usize = 16;

/// What a call does with a path.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::fs) enum Use {
    /// Looks, and need not hold up later changes.
    Look,
    /// Reads the file on behalf of a change.
    Read,
    /// Changes the file, and makes it if it is missing.
    Write,
    /// Makes a name, and changes nothing if it is there.
    Create,
    /// Removes the last name, even if that is a link.
    Remove,
    /// The same, after all that is in it.
    RemoveTree,
    /// Gives the last name to a file that exists, or takes it from one.
    Move,
}

#[derive(Default)]
pub(super) struct Footprint {
    /// The call comes after the earlier claims on these.
    pub(super) after: Vec<Key>,
    pub(super) claims: Vec<Key>,
}

/// An earlier change will decide where this name leads, so the path cannot be followed yet.
pub(super) struct Contested(pub(super) Key);

/// A name in a folder.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    folder: FileId,
    pub(super) name: u64,
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub(super) type Paths = Vec<(Target, Use)>;

/// Whether following `paths` while their change is being made finds all that it has yet to touch.
///
/// A tree's removal may take away a link that its own path goes through. On Windows, following a path
/// opens what it names, which can make the change fail.
pub(super) fn can_be_followed_late(paths: &Paths) -> bool {
    cfg!(unix) && paths.iter().all(|(_, usage)| *usage != Use::RemoveTree)
}

/// The files that exist, and whose contents a lone change may alter. This waits on the disk.
pub(super) fn files_written(paths: &Paths) -> impl Iterator<Item = Key> {
    let written = paths.iter().filter(|(_, usage)| *usage == Use::Write);
    written.filter_map(|(path, _)| {
        let found = sys::identify(&path.path().ok()?, true);
        path.note(found);
        Some(Key::File(found?.0))
    })
}

impl Footprint {
    /// That of a change. This waits on the disk.
    pub(super) fn of(
        paths: &Paths,
        is_claimed: &dyn Fn(Key) -> bool,
        folders: &mut Folders,
    ) -> Result<Self, Contested> {
        let mut footprint = Self::default();
        footprint.claims.reserve(USUAL_CLAIMS);
        for (path, usage) in paths {
            let mut folders = Some(&mut *folders);
            let mut start = path.whereabouts();
            // The call itself fails on one that is lost.
            while let Ok(resolved) = path.path() {
                let found = footprint.add(&resolved, *usage, is_claimed, &mut folders)?;
                // The walk goes by name, and an earlier rename may have ended since that was read.
                if std::mem::replace(&mut start, path.whereabouts()) == start {
                    folders.inspect(|_| path.note(found));
                    break;
                }
            }
        }
        folders.allow_for(&footprint.claims);
        Ok(footprint)
    }

    /// Gives what is there now.
    ///
    /// This waits on the disk. `is_claimed` tells of earlier changes, all of which are placed.
    /// `folders` is given up at a name that is claimed, as all that is beyond it may change.
    pub(super) fn add(
        &mut self,
        path: &Path,
        usage: Use,
        is_claimed: &dyn Fn(Key) -> bool,
        folders: &mut Option<&mut Folders>,
    ) -> Result<Option<(FileId, FileType)>, Contested> {
        let follows = !matches!(usage, Use::Remove | Use::RemoveTree | Use::Move);
        let mut walk = Walk {
            footprint: self,
            is_claimed,
            folders,
            usage,
            is_odd: false,
            here: PathBuf::with_capacity(path.as_os_str().len()),
            here_id: None,
            last: None,
            end: None,
            links: 0,
        };
        // A path that cannot be made absolute is left to the call itself to refuse.
        walk.follow(
            &std::path::absolute(path).unwrap_or_default(),
            follows,
            false,
        )?;
        let (last, mut is_odd) = (walk.last, walk.is_odd);
        let ends_in =
            |name: &OsStr| (path.as_os_str().as_encoded_bytes()).ends_with(name.as_encoded_bytes());
        let ends_in_name = path.file_name().map(ends_in);
        // By another route than the call's, a name may be out of reach though it is there.
        let is_same_route = path.is_absolute() && walk.links == 0;
        let end =
            (walk.end).filter(|it| ends_in_name == Some(true) && (it.is_some() || is_same_route));
        // With a slash after it, a link stands for what it leads to.
        is_odd |= !follows
            && ends_in_name.is_none_or(|it| !it && path.components().as_path().is_symlink());
        if is_odd && usage != Use::Look {
            self.after.push(Key::Anything);
            self.claims.push(Key::Unplaced);
        }
        let target = end.unwrap_or_else(|| sys::identify(path, follows));
        if let Some((file, kind)) = target {
            let (after, claim): (&[_], _) = match usage {
                Use::Create => (&[], None),
                Use::Look if !kind.is_dir() => (&[Key::File(file)], None),
                Use::Look => (&[Key::File(file), Key::Reliance(file)], None),
                Use::Read => (&[Key::File(file)], Some(Key::Reliance(file))),
                Use::Write | Use::Remove | Use::RemoveTree | Use::Move => (
                    &[Key::File(file), Key::Reliance(file)],
                    Some(Key::File(file)),
                ),
            };
            self.after.extend(after);
            self.claims.extend(claim);
        }
        let changes_name = match usage {
            Use::Look | Use::Read => false,
            // A folder's permissions decide what can be reached through its name.
            Use::Write => target.is_none_or(|(_, kind)| kind.is_dir()),
            Use::Create => target.is_none(),
            Use::Remove | Use::RemoveTree | Use::Move => true,
        };
        if let Some(entry) = last.filter(|_| changes_name) {
            self.claim_name(entry, usage);
        }
        Ok(target)
    }

    fn claim_name(&mut self, Entry { folder, name }: Entry, usage: Use) {
        self.after.extend([Key::Passage(name), Key::File(folder)]);
        self.claims.extend([Key::Name(name), Key::Reliance(folder)]);
        self.claims
            .extend((usage == Use::Move).then_some(Key::Move(name)));
    }
}

struct Walk<'a, 'f> {
    footprint: &'a mut Footprint,
    is_claimed: &'a dyn Fn(Key) -> bool,
    folders: &'a mut Option<&'f mut Folders>,
    usage: Use,
    /// The names that the call changes are not simply the last.
    is_odd: bool,
    /// The part that has been followed, with no link left in it.
    here: PathBuf,
    here_id: Option<FileId>,
    /// The last name of the path, or else the first that is missing.
    last: Option<Entry>,
    /// What is at the last name, if the walk ended there.
    end: Option<Option<(FileId, FileType)>>,
    links: usize,
}

impl Walk<'_, '_> {
    /// Says whether it got to the end. It `goes_on` if `path` is that of a link in the middle of another.
    fn follow(
        &mut self,
        path: &Path,
        follows_last: bool,
        goes_on: bool,
    ) -> Result<bool, Contested> {
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            let Component::Normal(name) = component else {
                match component {
                    Component::ParentDir => drop(self.here.pop()),
                    Component::CurDir => {}
                    root => self.here.push(root),
                }
                self.here_id = None;
                continue;
            };
            let is_last = components.peek().is_none() && !goes_on;
            self.here.push(name);
            let known = self
                .folders
                .as_ref()
                .filter(|_| !is_last)
                .and_then(|it| it.get(&self.here));
            let found = match known {
                Some(Folder { entry, found }) => {
                    self.footprint.claims.push(Key::Passage(entry.name));
                    self.last = Some(entry);
                    Some(found)
                }
                None => {
                    let Some(entry) = self.pass_through(name)? else {
                        return Ok(false);
                    };
                    let found = sys::identify(&self.here, false);
                    if let (Some(folders), Some(found), false) = (&mut self.folders, found, is_last)
                    {
                        folders.insert(&self.here, Folder { entry, found });
                    }
                    found
                }
            };
            self.end = is_last.then_some(found);
            let Some((id, kind)) = found else {
                self.is_odd |= components.any(|it| it == Component::ParentDir);
                return Ok(false);
            };
            if kind.is_symlink() && (follows_last || !is_last) {
                self.links += 1;
                let target = self.here.read_link();
                self.here.pop();
                let got_through = match target {
                    Ok(target) if self.links <= MOST_LINKS => {
                        self.follow(&target, true, !is_last)?
                    }
                    _ => false,
                };
                self.end = None;
                if !got_through {
                    return Ok(false);
                }
            } else {
                self.here_id = Some(id);
            }
        }
        Ok(true)
    }

    /// Claims the way through `name`, the last in `here`. `None` if its folder is out of reach.
    fn pass_through(&mut self, name: &OsStr) -> Result<Option<Entry>, Contested> {
        let identify_folder = || Some(sys::identify(self.here.parent()?, true)?.0);
        let Some(folder) = self.here_id.or_else(identify_folder) else {
            return Ok(None);
        };
        // Some file systems ignore case. Taking two names for one only orders them needlessly.
        let key = hash_of((folder, name.to_string_lossy().to_lowercase()));
        let entry = Entry { folder, name: key };
        // Asked first: a name that is unclaimed now stays as we are about to find it.
        if (self.is_claimed)(Key::Name(key)) {
            if self.usage == Use::Look || (self.is_claimed)(Key::Move(key)) {
                return Err(Contested(Key::Name(key)));
            }
            // Whatever the earlier change puts there is new, and is reached by this name alone.
            self.footprint.claim_name(entry, self.usage);
            *self.folders = None;
        }
        self.footprint.claims.push(Key::Passage(key));
        self.last = Some(entry);
        Ok(Some(entry))
    }
}
