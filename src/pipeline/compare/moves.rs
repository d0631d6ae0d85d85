//! Finds where a named file or folder was before a change moved it.

use std::path::{Path, PathBuf};

use crate::source::FileSystem;
use crate::source::git::Differences;

/// It is known by a file that has kept its text.
pub(super) fn former_path(
    path: &Path,
    differences: &Differences,
    before: &FileSystem,
    now: &FileSystem,
) -> Option<PathBuf> {
    let path = now.absolute(path);
    let text = |fs: &FileSystem, file: &Path| Some(fs.read(file).ok()?.text);
    let deleted: Vec<_> = differences
        .keys()
        .filter(|file| !file.starts_with(&path) && !now.exists(file))
        .collect();
    let mut found = Vec::new();
    for added in differences.keys() {
        let Ok(below) = added.strip_prefix(&path) else {
            continue;
        };
        for old in deleted.iter().filter(|old| old.ends_with(below)) {
            if text(now, added).is_some_and(|own| Some(own) == text(before, old)) {
                found.extend(old.ancestors().nth(below.components().count()));
            }
        }
    }
    // A folder that is still there has only given some files away.
    let former = found
        .into_iter()
        .filter(|former| !now.exists(former))
        .min()?;
    Some(now.relative(former))
}
