//! Keeps what a repository names inside its checkout.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{FileKind, Storage};

/// Shows only the regular files and folders that, with every link followed, lie below some roots.
#[derive(Debug)]
pub(super) struct Checkout {
    pub roots: Vec<PathBuf>,
    pub storage: Arc<dyn Storage>,
}

impl Storage for Checkout {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        // Opening a named pipe would wait for ever.
        if self.kind(path)? == FileKind::Special {
            return Err(io::Error::other(NOT_REGULAR));
        }
        self.storage.read(path)
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        let kind = self.storage.kind(path)?;
        self.resolve(path).map(|_| kind)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>> {
        self.resolve(folder)?;
        self.storage.list(folder)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let resolved = self.storage.resolve(path)?;
        if self.roots.iter().any(|root| resolved.starts_with(root)) {
            return Ok(resolved);
        }
        Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "it leads outside the checkout",
        ))
    }
}

pub(crate) const NOT_REGULAR: &str = "it is not a regular file";
