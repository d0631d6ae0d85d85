//! `--hook`: pre-commit names no file that a commit deletes, so git is asked what those break.

use std::path::PathBuf;

use super::{findings, since};
use crate::fatal::Result;
use crate::pipeline::outcome::Outcome;
use crate::pipeline::{self, Options};
use crate::source::Sources;
use crate::source::git::{Differences, Git, GitFault};

/// `revision` is the commit before the change.
pub(crate) fn run(revision: &str, options: &Options, sources: &mut Sources) -> Result<Outcome> {
    let mut outcome = pipeline::run(options, sources)?;
    // The first commit of a repository deletes nothing.
    let Ok(Some((top, differences))) = with_deletions(revision, sources) else {
        return Ok(outcome);
    };
    let whole = Options {
        paths: vec![sources.fs.relative(&top)],
        changed: false,
        ..options.clone()
    };
    let mut brought = since::compare(revision, differences, &whole, sources)?;
    let (unseen, _) = findings::difference(
        outcome.findings.clone(),
        std::mem::take(&mut brought.findings),
        sources,
    );
    // The summary must count what these findings were found in.
    if !unseen.is_empty() {
        outcome.files = brought.files;
        outcome.documents = brought.documents;
        outcome.workloads = brought.workloads;
    }
    outcome.findings.extend(unseen);
    outcome.skipped.extend(
        brought
            .skipped
            .into_iter()
            .filter(|skipped| skipped.unchecked && !skipped.is_old),
    );
    outcome.sort(sources);
    Ok(outcome)
}

fn with_deletions(
    revision: &str,
    sources: &Sources,
) -> std::result::Result<Option<(PathBuf, Differences)>, GitFault> {
    let git = Git::around(sources.fs.working_folder())?;
    let commit = git.merge_base(revision)?;
    if git.deleted_since(&commit)?.is_empty() {
        return Ok(None);
    }
    // What is not being committed is not this commit's doing.
    let mut differences = git.differences(&commit, &sources.fs)?;
    for path in git.untracked()? {
        differences.remove(&path);
    }
    Ok(Some((git.top().to_owned(), differences)))
}
