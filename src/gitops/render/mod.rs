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
use crate::source::Sources;
use crate::source::read::Decoded;

#[derive(Clone, Copy)]
pub(crate) struct Renderer<'a> {
    pub repo: &'a Repo,
    pub sources: &'a Sources,
    /// Nothing, if no chart may be fetched.
    pub downloads: Option<&'a Downloads>,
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

/// Copies a folder's files, so that charts can be put beside them without writing to the repository.
fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let walk = ignore::WalkBuilder::new(from)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    for entry in walk.flatten().filter(|entry| entry.path().is_file()) {
        let target = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        std::fs::create_dir_all(crate::source::paths::folder(&target))?;
        std::fs::write(target, std::fs::read(entry.path())?)?;
    }
    Ok(())
}
