//! The calls of `std::fs` that work on paths, run on the blocking threads.

use std::fs::{Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use super::order::{self, Target, Use};

macro_rules! looks {
    ($($(#[$summary:meta])* fn $name:ident -> $output:ty = $std:ident;)*) => {$(
        $(#[$summary])*
        ///
        #[doc = concat!("This is [`std::fs::", stringify!($std), "`] on a blocking thread.")]
        /// Cancelling it has no effect.
        pub async fn $name(path: impl AsRef<Path>) -> io::Result<$output> {
            order::look(path.as_ref(), |path| std::fs::$std(path)).await
        }
    )*};
}

looks! {
    /// The absolute form of a path, with every symbolic link resolved.
    fn canonicalize -> PathBuf = canonicalize;
    /// Describes what a path leads to, following symbolic links.
    fn metadata -> Metadata = metadata;
    /// Where a symbolic link points.
    fn read_link -> PathBuf = read_link;
    /// Describes what is at a path, without following a symbolic link.
    fn symlink_metadata -> Metadata = symlink_metadata;
    /// Whether a path leads to anything. It is an error if that cannot be told.
    fn try_exists -> bool = exists;
}

macro_rules! changes {
    ($(
        $(#[$summary:meta])*
        fn $name:ident($($path:ident: $use:ident),+ $(; $extra:ident: $type:ty)?);
    )*) => {$(
        $(#[$summary])*
        ///
        #[doc = concat!("This is [`std::fs::", stringify!($name), "`] on a blocking thread.")]
        /// From its first poll on it is made [in order](super#order-and-cancellation), even if it is
        /// cancelled.
        pub async fn $name($($path: impl AsRef<Path>),+ $(, $extra: $type)?) -> io::Result<()> {
            $(let $path = Target::new($path.as_ref());)+
            let paths = vec![$(($path.clone(), Use::$use)),+];
            order::change_paths(paths, move || std::fs::$name($($path.path()?),+ $(, $extra)?)).await
        }
    )*};
}

changes! {
    /// Creates a directory whose parent exists.
    fn create_dir(path: Create);
    /// Creates a directory and whichever of its parents are missing.
    fn create_dir_all(path: Create);
    /// Gives a file a second name.
    fn hard_link(original: Write, link: Move);
    /// Removes an empty directory.
    fn remove_dir(path: Remove);
    /// Removes a directory and all that is in it.
    fn remove_dir_all(path: RemoveTree);
    /// Removes a file.
    fn remove_file(path: Remove);
    /// Moves a file or directory, replacing a file that is at `to`.
    fn rename(from: Move, to: Move);
    /// Changes the permissions of a file or directory.
    fn set_permissions(path: Write; permissions: Permissions);
}

macro_rules! symbolic_links {
    ($($(#[$summary:meta])* fn $name:ident on $system:ident;)*) => {$(
        $(#[$summary])*
        ///
        /// `original` is stored as it is, so a relative one is from the link's folder. From its first
        /// poll on the link is made [in order](super#order-and-cancellation), even if this is cancelled.
        #[cfg($system)]
        pub async fn $name(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
            let (original, link) = (original.as_ref().to_owned(), Target::new(link.as_ref()));
            // As after a move, the name leads to something that has other names too.
            let paths = vec![(link.clone(), Use::Move)];
            order::change_paths(paths, move || std::os::$system::fs::$name(original, link.path()?)).await
        }
    )*};
}

symbolic_links! {
    /// Makes `link` a symbolic link to `original`. Unix only.
    fn symlink on unix;
    /// Makes `link` a symbolic link to the directory `original`. Windows only.
    fn symlink_dir on windows;
    /// Makes `link` a symbolic link to the file `original`. Windows only.
    fn symlink_file on windows;
}
