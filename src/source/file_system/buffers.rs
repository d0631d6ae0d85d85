//! Files that are only in memory, in front of those that are saved.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{FileKind, Storage};
use crate::source::paths;

#[derive(Debug)]
pub(super) struct Buffers {
    files: BTreeMap<PathBuf, Vec<u8>>,
    saved: Option<Arc<dyn Storage>>,
}

impl Buffers {
    pub(super) fn new(
        files: impl Iterator<Item = (PathBuf, Vec<u8>)>,
        saved: Option<Arc<dyn Storage>>,
    ) -> Self {
        Self {
            files: files.collect(),
            saved,
        }
    }

    fn saved(&self) -> io::Result<&dyn Storage> {
        self.saved.as_deref().ok_or(ErrorKind::NotFound.into())
    }

    /// The buffers at or below a path.
    fn below<'s>(&'s self, top: &'s Path) -> impl Iterator<Item = &'s Path> {
        let from_top = self
            .files
            .range(top.to_owned()..)
            .map(|(path, _)| path.as_path());
        from_top.take_while(move |path| path.starts_with(top))
    }
}

impl Storage for Buffers {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let through_link = || self.files.get(&self.saved().ok()?.resolve(path).ok()?);
        match self.files.get(path).or_else(through_link) {
            Some(bytes) => Ok(bytes.clone()),
            None => self.saved()?.read(path),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        match self.below(path).next() {
            Some(buffer) if buffer == path => Ok(FileKind::File),
            Some(_) => Ok(FileKind::Folder),
            None => self.saved()?.kind(path),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>> {
        let saved = self.saved().and_then(|saved| saved.list(folder));
        if self.below(folder).next().is_none() {
            return saved;
        }
        let mut entries: BTreeMap<_, _> = saved.unwrap_or_default().into_iter().collect();
        for buffer in self.below(folder) {
            if let Some(entry) = buffer
                .ancestors()
                .find(|above| above.parent() == Some(folder))
            {
                entries.insert(entry.to_owned(), self.kind(entry)?);
            }
        }
        Ok(entries.into_iter().collect())
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.saved()
            .and_then(|saved| saved.resolve(path))
            .or_else(|_| {
                let plain = paths::join(path, "");
                self.kind(&plain).map(|_| plain)
            })
    }
}
