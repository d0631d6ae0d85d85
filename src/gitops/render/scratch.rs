//! Temporary folders. They hold values, and so secrets: only the user can open them, and Ctrl-C removes them.

use std::path::{Path, PathBuf};
use std::sync::{Once, PoisonError, RwLock};
use std::{fs, io};

use tempfile::TempDir;

use super::stage::Stage;
use crate::source::paths;

/// Those that exist. Whoever writes into one holds the lock, so that nothing is added to a folder as it is removed.
static FOLDERS: RwLock<Vec<PathBuf>> = RwLock::new(Vec::new());
/// As a shell reports a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub(super) struct Scratch(TempDir);

impl Scratch {
    pub(super) fn new(parent: &Path) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        // It fails only where the program that embeds podlint has a handler of its own.
        HANDLER.call_once(|| drop(ctrlc::set_handler(remove_all_and_exit)));
        let mut folders = FOLDERS.write().unwrap_or_else(PoisonError::into_inner);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        // Kustomize compares paths with their links followed.
        let folder = builder
            .prefix(".podlint-")
            .tempdir_in(dunce::canonicalize(parent)?)?;
        folders.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn write(&self, stage: &Stage) -> io::Result<TempDir> {
        let _held = FOLDERS.read().unwrap_or_else(PoisonError::into_inner);
        let folder = tempfile::tempdir_in(self.path())?;
        let mut made = PathBuf::new();
        for (path, bytes) in stage.files() {
            let path = folder.path().join(path);
            if paths::folder(&path) != made {
                made = paths::folder(&path).to_owned();
                create_private_folder(&made)?;
            }
            let mut options = fs::File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            io::Write::write_all(&mut options.write(true).create_new(true).open(path)?, bytes)?;
        }
        Ok(folder)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut folders = FOLDERS.write().unwrap_or_else(PoisonError::into_inner);
        let _ = fs::remove_dir_all(self.path());
        folders.retain(|folder| folder != self.path());
    }
}

pub(super) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn remove_all_and_exit() {
    remove_temporary_folders();
    std::process::exit(INTERRUPTED);
}

/// For a process that ends while it renders. The lock is kept, so no further file is written.
pub(crate) fn remove_temporary_folders() {
    let folders = FOLDERS.write().unwrap_or_else(PoisonError::into_inner);
    for folder in folders.iter() {
        // A program that has yet to end may put a file into it meanwhile.
        let _ = fs::remove_dir_all(folder).or_else(|_| fs::remove_dir_all(folder));
    }
    std::mem::forget(folders);
}
