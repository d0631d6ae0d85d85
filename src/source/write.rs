//! Writes a file of the user's so that a crash leaves either the old or the new one.

use std::io::{self, Write};
use std::path::Path;

use super::paths;

/// Writes through a link if the path is one, and keeps the file's mode.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    std::fs::OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)?;
    let target = dunce::canonicalize(path)?;
    let mut draft = tempfile::NamedTempFile::new_in(paths::folder(&target))?;
    draft.write_all(bytes)?;
    draft
        .as_file()
        .set_permissions(target.metadata()?.permissions())?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(io::Error::from)
}
