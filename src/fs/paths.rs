//! The calls of `std::fs` that work on paths, run on the blocking threads.

use std::fs::{Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use super::job::Job;

macro_rules! on_paths {
    ($(
        $(#[$summary:meta])*
        fn $name:ident($($path:ident),+ $(; $extra:ident: $type:ty)?) -> $output:ty = $std:ident;
    )*) => {$(
        $(#[$summary])*
        ///
        #[doc = concat!("This is [`std::fs::", stringify!($std), "`] on a blocking thread.")]
        /// If it is cancelled after its first poll, the call is still made, at some later time.
        pub async fn $name($($path: impl AsRef<Path>),+ $(, $extra: $type)?) -> io::Result<$output> {
            $(let $path = $path.as_ref().to_owned();)+
            Job::start(move || std::fs::$std($($path),+ $(, $extra)?)).await
        }
    )*};
}

on_paths! {
    /// The absolute form of a path, with every symbolic link resolved.
    fn canonicalize(path) -> PathBuf = canonicalize;
    /// Copies a file's contents and permissions, and returns its length.
    fn copy(from, to) -> u64 = copy;
    /// Creates a directory whose parent exists.
    fn create_dir(path) -> () = create_dir;
    /// Creates a directory and whichever of its parents are missing.
    fn create_dir_all(path) -> () = create_dir_all;
    /// Gives a file a second name.
    fn hard_link(original, link) -> () = hard_link;
    /// Describes what a path leads to, following symbolic links.
    fn metadata(path) -> Metadata = metadata;
    /// Where a symbolic link points.
    fn read_link(path) -> PathBuf = read_link;
    /// Removes an empty directory.
    fn remove_dir(path) -> () = remove_dir;
    /// Removes a directory and all that is in it.
    fn remove_dir_all(path) -> () = remove_dir_all;
    /// Removes a file.
    fn remove_file(path) -> () = remove_file;
    /// Moves a file or directory, replacing a file that is at `to`.
    fn rename(from, to) -> () = rename;
    /// Changes the permissions of a file or directory.
    fn set_permissions(path; permissions: Permissions) -> () = set_permissions;
    /// Describes what is at a path, without following a symbolic link.
    fn symlink_metadata(path) -> Metadata = symlink_metadata;
    /// Whether a path leads to anything. It is an error if that cannot be told.
    fn try_exists(path) -> bool = exists;
}
