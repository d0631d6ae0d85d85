//! Files as they are saved.

use std::fs::{self, File, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::{FileKind, Storage};
use crate::source::read;

#[derive(Debug)]
pub(super) struct Disk;

impl Storage for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        read::within_limit(file, size)
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        Ok(path.metadata()?.file_type().into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            entries.push((entry.path(), entry.file_type()?.into()));
        }
        Ok(entries)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        dunce::canonicalize(path)
    }
}

impl From<FileType> for FileKind {
    fn from(kind: FileType) -> Self {
        if kind.is_file() {
            Self::File
        } else if kind.is_dir() {
            Self::Folder
        } else if kind.is_symlink() {
            Self::Link
        } else {
            Self::Special
        }
    }
}
