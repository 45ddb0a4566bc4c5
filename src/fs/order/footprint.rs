//! What a call by path touches, found by following the path as the system will.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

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
    /// Removes, moves or replaces the last name, even if that is a link.
    Replace,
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

impl Footprint {
    /// This waits on the disk. `is_claimed` tells of earlier changes, all of which are placed.
    pub(super) fn add(
        &mut self,
        path: &Path,
        usage: Use,
        is_claimed: &dyn Fn(Key) -> bool,
    ) -> Result<(), Contested> {
        let follows = usage != Use::Replace;
        let mut walk = Walk {
            footprint: self,
            is_claimed,
            here: PathBuf::new(),
            here_id: None,
            last: None,
            links: 0,
        };
        // A path that cannot be made absolute is left to the call itself to refuse.
        walk.follow(&std::path::absolute(path).unwrap_or_default(), follows)?;
        let last = walk.last;
        let target = sys::identify(path, follows);
        if let Some((file, kind)) = target {
            let (after, claim): (&[_], _) = match usage {
                Use::Create => (&[], None),
                Use::Look if !kind.is_dir() => (&[Key::File(file)], None),
                Use::Look => (&[Key::File(file), Key::Reliance(file)], None),
                Use::Read => (&[Key::File(file)], Some(Key::Reliance(file))),
                Use::Write | Use::Replace => (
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
            Use::Replace => true,
        };
        if let Some(Entry { folder, name }) = last.filter(|_| changes_name) {
            self.after.extend([Key::Passage(name), Key::File(folder)]);
            self.claims.extend([Key::Name(name), Key::Reliance(folder)]);
        }
        Ok(())
    }
}

struct Walk<'a> {
    footprint: &'a mut Footprint,
    is_claimed: &'a dyn Fn(Key) -> bool,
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
            // Asked first: a name that is unclaimed now stays as we are about to find it.
            if (self.is_claimed)(Key::Name(key)) {
                return Err(Contested(Key::Name(key)));
            }
            self.footprint.claims.push(Key::Passage(key));
            self.last = Some(Entry { folder, name: key });
            let next = self.here.join(name);
            let Some((id, kind)) = sys::identify(&next, false) else {
                return Ok(false);
            };
            if kind.is_symlink() && (follows_last || components.peek().is_some()) {
                self.links += 1;
                match next.read_link() {
                    Ok(target) if self.links <= MOST_LINKS && self.follow(&target, true)? => {}
                    _ => return Ok(false),
                }
            } else {
                (self.here, self.here_id) = (next, Some(id));
            }
        }
        Ok(true)
    }
}
