//! A path that keeps its meaning from the start of a change to its end.

use std::borrow::Cow;
use std::env::current_dir;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(in crate::fs) struct Target {
    path: PathBuf,
    /// For a relative path, the working directory as the change started.
    base: Option<PathBuf>,
}

impl Target {
    pub(in crate::fs) fn new(path: &Path) -> Self {
        let base = path.is_relative().then(|| current_dir().ok()).flatten();
        Self {
            path: path.to_owned(),
            base,
        }
    }

    /// The path as it was given, which asks no permission for the folders above, unless the process
    /// has since left its working directory. That is not so if the directory has only been renamed.
    pub(in crate::fs) fn path(&self) -> Cow<'_, Path> {
        match &self.base {
            Some(base) if current_dir().ok().as_ref() != Some(base) && base.exists() => {
                base.join(&self.path).into()
            }
            _ => Cow::Borrowed(&self.path),
        }
    }
}
