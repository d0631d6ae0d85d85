//! Runs the user's own helm and kustomize.

mod fetch;
mod helm;
mod kustomize;
mod process;

use std::io;
use std::path::Path;
use std::time::Duration;

pub(crate) use fetch::Downloads;

use super::Repo;
use crate::manifest::version::Version;
use crate::source::read::Decoded;
use crate::source::{FileKind, Sources};

#[derive(Clone, Copy)]
pub(crate) struct Renderer<'a> {
    pub repo: &'a Repo,
    pub sources: &'a Sources,
    /// Nothing, if no chart may be fetched.
    pub downloads: Option<&'a Downloads>,
    pub version: Version,
    pub time_limit: Duration,
    /// For releases that name none.
    pub namespace: &'a str,
}

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// It needs something that podlint may not or cannot get.
    Unavailable(String),
    Failed {
        program: &'static str,
        output: String,
    },
    MissingProgram(&'static str),
}

pub(crate) type Rendered = Result<Decoded, Failure>;

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Failed {
            program: "podlint",
            output: error.to_string(),
        }
    }
}

impl Renderer<'_> {
    /// Copies a folder's files, so that charts can be put beside them without writing to the
    /// repository.
    fn copy_folder(&self, from: &Path, to: &Path) -> io::Result<()> {
        let fs = &self.repo.fs;
        for (path, kind) in fs.list(from).unwrap_or_default() {
            let target = to.join(path.strip_prefix(from).map_err(io::Error::other)?);
            if path.ends_with(".git") {
                continue;
            }
            if kind == FileKind::Folder {
                self.copy_folder(&path, &target)?;
            } else if fs.is_file(&path) {
                std::fs::create_dir_all(to)?;
                std::fs::write(target, fs.read_bytes(&path)?)?;
            }
        }
        Ok(())
    }
}
