//! The ways to create a directory.

use std::io;
use std::path::Path;

use super::order::{self, Target, Use};

/// How to create a directory. The options mean what those of [`std::fs::DirBuilder`] do.
///
/// ```
/// use twoply::fs::DirBuilder;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("cache/pages");
/// twoply::block_on(DirBuilder::new().recursive(true).create(&path))?;
/// assert!(path.is_dir());
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct DirBuilder {
    is_recursive: bool,
    #[cfg(unix)]
    mode: Option<u32>,
}

impl DirBuilder {
    /// Creates one directory, with the usual permissions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates missing parents too, and accepts a directory that exists.
    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.is_recursive = recursive;
        self
    }

    /// The permission bits of each new directory, before the umask is applied. Unix only.
    #[cfg(unix)]
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Creates the directory. From the first poll on that is done
    /// [in order](super#order-and-cancellation), even if this is cancelled.
    pub fn create<P: AsRef<Path>>(&self, path: P) -> impl Future<Output = io::Result<()>> + use<P> {
        let mut builder = std::fs::DirBuilder::new();
        builder.recursive(self.is_recursive);
        #[cfg(unix)]
        if let Some(mode) = self.mode {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode);
        }
        async move {
            let target = Target::new(path.as_ref());
            let paths = vec![(target.clone(), Use::Create)];
            order::change_paths(paths, move || builder.create(target.path()?)).await
        }
    }
}
