//! What is named on the command line.

use std::path::{Path, PathBuf};

use crate::fatal::{Fatal, Result};
use crate::source::{paths, read};

pub(super) enum Target {
    Stdin,
    /// Absolute, and as it was written.
    File(PathBuf, PathBuf),
    Folder(PathBuf, PathBuf),
}

impl Target {
    pub(super) fn new(written: &Path) -> Result<Self> {
        if written == Path::new("-") {
            return Ok(Self::Stdin);
        }
        let unreadable = |error| Fatal::new(format!("cannot read {}: {error}", written.display()));
        if !written.metadata().map_err(unreadable)?.is_dir() {
            return Ok(Self::File(paths::absolute(written), written.to_owned()));
        }
        written.read_dir().map_err(unreadable)?;
        Ok(Self::Folder(paths::absolute(written), written.to_owned()))
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::Stdin => None,
            Self::File(path, _) | Self::Folder(path, _) => Some(path),
        }
    }
}

pub(super) fn piped() -> Result<read::Decoded> {
    let decoded = read::stdin()
        .map_err(|error| Fatal::new(format!("cannot read standard input: {error}")))?;
    if decoded.text.trim().is_empty() {
        return Err(Fatal::new("standard input is empty")
            .help("That is what a failed `helm template` leaves. Look for its message above."));
    }
    Ok(decoded)
}
