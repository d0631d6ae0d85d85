//! The one way in which podlint looks at the user's files.

mod buffers;
mod checkout;
mod disk;
mod revision;

use std::fmt::Debug;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use buffers::Buffers;
use checkout::Checkout;
pub(crate) use checkout::NOT_REGULAR;
use disk::Disk;

use super::paths;
use super::read::Decoded;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    File,
    Folder,
    Link,
    /// Such as a named pipe or a device.
    Special,
}

/// Where the bytes are kept. Every path is absolute.
trait Storage: Debug + Send + Sync {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Follows links.
    fn kind(&self, path: &Path) -> io::Result<FileKind>;

    /// Does not follow the links among the entries.
    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>>;

    /// The path with every link followed.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;
}

/// A relative path starts at the working folder. A clone shares the storage.
#[derive(Clone, Debug)]
pub(crate) struct FileSystem {
    storage: Arc<dyn Storage>,
    /// The same as `storage`, if that is confined.
    checkout: Option<Arc<Checkout>>,
    working_folder: Arc<Path>,
}

impl FileSystem {
    /// The disk, seen from the working directory of the process.
    pub(crate) fn disk() -> Self {
        let here = Path::new(".");
        Self {
            storage: Arc::new(Disk),
            checkout: None,
            working_folder: Disk.resolve(here).unwrap_or(here.to_owned()).into(),
        }
    }

    /// Nothing but these files, which are named from the working folder.
    #[cfg(any(fuzzing, test))]
    pub(crate) fn in_memory<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let folder = Path::new("/repo");
        let files = files
            .into_iter()
            .map(|(name, bytes)| (folder.join(name), bytes.to_vec()));
        Self {
            storage: Arc::new(Buffers::new(files, None)),
            checkout: None,
            working_folder: folder.into(),
        }
    }

    /// The same files, with these texts in place of what is saved.
    pub(crate) fn with_buffers(&self, texts: impl IntoIterator<Item = (PathBuf, String)>) -> Self {
        let files = texts
            .into_iter()
            .map(|(path, text)| (path, text.into_bytes()));
        Self {
            storage: Arc::new(Buffers::new(files, Some(self.storage.clone()))),
            checkout: None,
            working_folder: self.working_folder.clone(),
        }
    }

    /// One text, with no file around it.
    pub(crate) fn with_only(&self, path: &Path, text: &str) -> Self {
        let file = (path.to_owned(), text.as_bytes().to_vec());
        Self {
            storage: Arc::new(Buffers::new([file].into_iter(), None)),
            checkout: None,
            working_folder: self.working_folder.clone(),
        }
    }

    /// The files as they were in a git revision, from which they differ like this.
    pub(crate) fn at_revision(&self, differences: super::git::Differences) -> Self {
        let revision = revision::Revision {
            differences,
            working_tree: self.storage.clone(),
        };
        Self {
            storage: Arc::new(revision),
            checkout: None,
            working_folder: self.working_folder.clone(),
        }
    }

    /// Only what lies below these paths, so that no link or `..` in a repository leads out of it.
    pub(crate) fn confined_to(&self, roots: &[PathBuf]) -> Self {
        let roots = roots
            .iter()
            .filter_map(|root| self.resolve(root).ok())
            .collect();
        self.within(Checkout {
            roots,
            storage: self.storage.clone(),
        })
    }

    /// The same files, and also those below a folder whose path has no links.
    pub(crate) fn with_root(&self, folder: &Path) -> Self {
        let Some(Checkout { roots, storage }) = self.checkout.as_deref() else {
            return self.clone();
        };
        self.within(Checkout {
            roots: [&roots[..], &[folder.to_owned()]].concat(),
            storage: storage.clone(),
        })
    }

    fn within(&self, checkout: Checkout) -> Self {
        let checkout = Arc::new(checkout);
        Self {
            storage: checkout.clone(),
            checkout: Some(checkout),
            working_folder: self.working_folder.clone(),
        }
    }

    /// The path with every link followed.
    pub(crate) fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.storage.resolve(&self.working_folder.join(path))
    }

    /// Whether a path that seems to be in a checkout leads out of it, or nowhere, by a link. The
    /// user names the path, but the repository made the link.
    pub(crate) fn is_diverted(&self, path: &Path) -> bool {
        let written = paths::join(&self.working_folder, path);
        let top = self.git_top(&written).unwrap_or(&self.working_folder);
        let Ok(real_top) = self.resolve(top) else {
            return false;
        };
        let is_link = |path: &&Path| {
            let entries = self.list(paths::folder(path)).unwrap_or_default();
            entries
                .iter()
                .any(|(entry, kind)| entry == path && *kind == FileKind::Link)
        };
        let inside = written
            .ancestors()
            .take_while(|above| above.starts_with(top) && *above != top);
        inside.filter(is_link).any(|link| {
            !self
                .resolve(link)
                .is_ok_and(|target| target.starts_with(&real_top))
        })
    }

    pub(crate) fn working_folder(&self) -> &Path {
        &self.working_folder
    }

    pub(crate) fn read_bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.storage.read(&self.working_folder.join(path))
    }

    pub(crate) fn read(&self, path: &Path) -> io::Result<Decoded> {
        self.read_bytes(path).map(Decoded::from)
    }

    /// Follows links.
    pub(crate) fn kind(&self, path: &Path) -> io::Result<FileKind> {
        self.storage.kind(&self.working_folder.join(path))
    }

    pub(crate) fn exists(&self, path: &Path) -> bool {
        self.kind(path).is_ok()
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(FileKind::File))
    }

    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        matches!(self.kind(path), Ok(FileKind::Folder))
    }

    /// The entries of a folder, in no order. A link among them is not followed.
    pub(crate) fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>> {
        self.storage.list(&self.working_folder.join(folder))
    }

    /// The one name of a path. A link to a file keeps its own name, since that places it in its
    /// project.
    pub(crate) fn absolute(&self, path: &Path) -> PathBuf {
        let full: PathBuf = self.working_folder.join(path).components().collect();
        let resolved = match (full.parent(), full.file_name()) {
            (Some(parent), Some(name)) if !self.is_folder(&full) => {
                self.storage.resolve(parent).map(|parent| parent.join(name))
            }
            _ => self.storage.resolve(&full),
        };
        resolved.unwrap_or(full)
    }

    /// The top of the git checkout that holds an absolute path.
    pub(crate) fn git_top<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors()
            .find(|folder| self.exists(&folder.join(".git")))
    }

    /// An absolute path as seen from the working folder, unless the two share nothing but the root
    /// of the disk.
    pub(crate) fn relative(&self, path: &Path) -> PathBuf {
        let is_shared = |above: &Path| above.parent().is_some() && path.starts_with(above);
        if self.working_folder.ancestors().any(is_shared) {
            paths::relative(&self.working_folder, path)
        } else {
            path.to_owned()
        }
    }

    /// What reports call an absolute path.
    pub(crate) fn display(&self, path: &Path) -> String {
        paths::display(&self.relative(path))
    }
}
