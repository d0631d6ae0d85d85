//! The files of a git revision: the working tree, with each difference undone.
//!
//! What is unchanged is read from the disk. So both sides of a comparison have the same ignored
//! files, submodules and decrypted files.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{FileKind, Storage};
use crate::source::git::{Differences, Former};
use crate::source::paths;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

#[derive(Debug)]
pub(super) struct Revision {
    pub differences: Differences,
    pub working_tree: Arc<dyn Storage>,
}

impl Revision {
    /// The paths below a folder that only the revision may have.
    fn former_below<'s>(&'s self, folder: &'s Path) -> impl Iterator<Item = &'s Path> {
        let below = self
            .differences
            .range(folder.to_owned()..)
            .take_while(move |(path, _)| path.starts_with(folder));
        below
            .filter(move |(path, former)| **former != Former::Absent && *path != folder)
            .map(|(path, _)| path.as_path())
    }

    /// The path with every link followed, as the links were in the revision.
    fn followed(&self, path: &Path, links: &mut usize) -> io::Result<PathBuf> {
        let mut followed = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                followed.pop();
                continue;
            }
            followed.push(part);
            let target = match self.differences.get(&followed) {
                Some(Former::Link(target)) => target.clone(),
                Some(_) => continue,
                None => match followed.read_link() {
                    Ok(target) => paths::folder(&followed).join(target),
                    Err(_) => continue,
                },
            };
            *links += 1;
            if *links > MOST_LINKS {
                return Err(io::Error::other("it is a loop of links"));
            }
            followed = self.followed(&target, links)?;
        }
        Ok(followed)
    }

    fn kind_of_followed(&self, path: &Path) -> io::Result<FileKind> {
        match self.differences.get(path) {
            Some(Former::File(_) | Former::NotFetched) => Ok(FileKind::File),
            Some(Former::Link(_)) => Ok(FileKind::Link),
            _ if self.former_below(path).next().is_some() => Ok(FileKind::Folder),
            Some(Former::Absent) => Err(ErrorKind::NotFound.into()),
            None => self.working_tree.kind(path),
        }
    }
}

impl Storage for Revision {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let followed = self.followed(path, &mut 0)?;
        match self.differences.get(&followed) {
            Some(Former::File(bytes)) => Ok(bytes.clone()),
            Some(Former::NotFetched) => Err(io::Error::other("the clone lacks it")),
            Some(_) => Err(ErrorKind::NotFound.into()),
            None => self.working_tree.read(&followed),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<FileKind> {
        self.kind_of_followed(&self.followed(path, &mut 0)?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, FileKind)>> {
        let followed = self.followed(folder, &mut 0)?;
        let mut entries: BTreeMap<_, _> = match self.working_tree.list(&followed) {
            Err(_) if self.former_below(&followed).next().is_some() => BTreeMap::new(),
            listed => listed?.into_iter().collect(),
        };
        entries.retain(|path, _| !self.differences.contains_key(path));
        for former in self.former_below(&followed) {
            if let Some(entry) = former
                .ancestors()
                .find(|above| above.parent() == Some(&followed))
            {
                entries.insert(entry.to_owned(), self.kind_of_followed(entry)?);
            }
        }
        Ok(entries
            .into_iter()
            .map(|(path, kind)| (folder.join(path.file_name().unwrap_or_default()), kind))
            .collect())
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let followed = self.followed(path, &mut 0)?;
        self.kind_of_followed(&followed).map(|_| followed)
    }
}
