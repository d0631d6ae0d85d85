//! What is named on the command line.

use std::io;
use std::path::{Path, PathBuf};

use super::Options;
use crate::fatal::{Fatal, Result};
use crate::source::read::Decoded;
use crate::source::{FileKind, FileSystem};

pub(crate) enum Target {
    Stdin,
    /// Absolute, and as it was written.
    File(PathBuf, PathBuf),
    Folder(PathBuf, PathBuf),
}

impl Target {
    pub(crate) fn new(options: &Options, fs: &FileSystem, written: &Path) -> Result<Self> {
        if written == Path::new("-") {
            return Ok(Self::Stdin);
        }
        let unreadable = |error| Fatal::new(format!("cannot read {}: {error}", written.display()));
        if fs.kind(written).map_err(unreadable)? != FileKind::Folder {
            return Ok(Self::File(fs.absolute(written), written.to_owned()));
        }
        // The language server keeps its listing between keystrokes.
        if options.parse_cache.is_none() {
            fs.list(written).map_err(unreadable)?;
        }
        Ok(Self::Folder(fs.absolute(written), written.to_owned()))
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Stdin => None,
            Self::File(path, _) | Self::Folder(path, _) => Some(path),
        }
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path, _) => Some(path),
            _ => None,
        }
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        match self {
            Self::Folder(path, _) => Some(path),
            _ => None,
        }
    }
}

/// What was read from a pipe. An empty one is no pass.
pub(crate) fn piped(read: io::Result<Decoded>, name: &str) -> Result<Decoded> {
    let decoded = read.map_err(|error| Fatal::new(format!("cannot read {name}: {error}")))?;
    if decoded.text.trim().is_empty() {
        return Err(Fatal::new(format!("{name} is empty"))
            .help("That is what a failed `helm template` leaves. Look for its message above."));
    }
    Ok(decoded)
}
