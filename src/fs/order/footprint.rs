//! What a call by path touches, found by following the path as the system will.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

use super::Target;
use super::ledger::Key;
use crate::sys::file::{self as sys, FileId};

/// The system gives up on a path sooner than this.
const MOST_LINKS: usize = 64;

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
struct Entry {
    folder: FileId,
    name: u64,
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

/// The files that exist, and whose contents the change may alter. This waits on the disk.
pub(super) fn files_written(paths: &Paths) -> impl Iterator<Item = Key> {
    let written = paths.iter().filter(|(_, usage)| *usage == Use::Write);
    written.filter_map(|(path, _)| Some(Key::File(sys::identify(&path.path(), true)?.0)))
}

impl Footprint {
    /// That of a change. This waits on the disk.
    pub(super) fn of(paths: &Paths, is_claimed: &dyn Fn(Key) -> bool) -> Result<Self, Contested> {
        let mut footprint = Self::default();
        for (path, usage) in paths {
            footprint.add(&path.path(), *usage, is_claimed)?;
        }
        Ok(footprint)
    }

    /// This waits on the disk. `is_claimed` tells of earlier changes, all of which are placed.
    pub(super) fn add(
        &mut self,
        path: &Path,
        usage: Use,
        is_claimed: &dyn Fn(Key) -> bool,
    ) -> Result<(), Contested> {
        let follows = !matches!(usage, Use::Remove | Use::RemoveTree | Use::Move);
        let mut walk = Walk {
            footprint: self,
            is_claimed,
            usage,
            is_odd: false,
            here: PathBuf::new(),
            here_id: None,
            last: None,
            links: 0,
        };
        // A path that cannot be made absolute is left to the call itself to refuse.
        walk.follow(&std::path::absolute(path).unwrap_or_default(), follows)?;
        let (last, mut is_odd) = (walk.last, walk.is_odd);
        // With a slash after it, a link stands for what it leads to.
        let ends_in = |name| path.as_os_str().as_encoded_bytes().ends_with(name);
        is_odd |= !follows
            && path.file_name().is_none_or(|it| {
                !ends_in(it.as_encoded_bytes()) && path.components().as_path().is_symlink()
            });
        if is_odd && usage != Use::Look {
            self.after.push(Key::Anything);
            self.claims.push(Key::Unplaced);
        }
        let target = sys::identify(path, follows);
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
        Ok(())
    }

    fn claim_name(&mut self, Entry { folder, name }: Entry, usage: Use) {
        self.after.extend([Key::Passage(name), Key::File(folder)]);
        self.claims.extend([Key::Name(name), Key::Reliance(folder)]);
        self.claims
            .extend((usage == Use::Move).then_some(Key::Move(name)));
    }
}

struct Walk<'a> {
    footprint: &'a mut Footprint,
    is_claimed: &'a dyn Fn(Key) -> bool,
    usage: Use,
    /// The names that the call changes are not simply the last.
    is_odd: bool,
    /// The part that has been followed, with no link left in it.
    here: PathBuf,
    here_id: Option<FileId>,
    /// The last name of the path, or else the first that is missing.
    last: Option<Entry>,
    links: usize,
}

impl Walk<'_> {
    /// Says whether it got to the end.
    fn follow(&mut self, path: &Path, follows_last: bool) -> Result<bool, Contested> {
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
            let identify_here = || Some(sys::identify(&self.here, true)?.0);
            let Some(folder) = self.here_id.or_else(identify_here) else {
                return Ok(false);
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
            }
            self.footprint.claims.push(Key::Passage(key));
            self.last = Some(entry);
            self.here.push(name);
            let Some((id, kind)) = sys::identify(&self.here, false) else {
                self.is_odd |= components.any(|it| it == Component::ParentDir);
                return Ok(false);
            };
            if kind.is_symlink() && (follows_last || components.peek().is_some()) {
                self.links += 1;
                let target = self.here.read_link();
                self.here.pop();
                match target {
                    Ok(target) if self.links <= MOST_LINKS && self.follow(&target, true)? => {}
                    _ => return Ok(false),
                }
            } else {
                self.here_id = Some(id);
            }
        }
        Ok(true)
    }
}
