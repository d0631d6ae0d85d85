//! Takes a run from paths to findings.

pub(crate) mod baseline;
mod contents;
mod deployment;
mod document;
mod focus;
mod group;
mod ignores;
mod judge;
pub(crate) mod outcome;
mod project;
mod rendering;
mod sieve;
pub(crate) mod table;
mod target;
mod workspace;

use std::path::{Path, PathBuf};

use outcome::Outcome;
use project::Project;
use target::Target;

use crate::config::{self, Config, Patterns};
use crate::fatal::{Fatal, Result};
use crate::finding::Rule;
use crate::fix::files::Edited;
use crate::source::{Sources, paths};

/// What the command line asks for.
#[derive(Clone, Default)]
pub(crate) struct Options {
    pub paths: Vec<PathBuf>,
    /// The paths are some of a commit's files, of any type and in any order.
    pub changed: bool,
    pub nodes: Vec<PathBuf>,
    pub config: Option<PathBuf>,
    pub cluster: Option<String>,
    pub namespace: String,
    pub exclude: Patterns,
    pub ignored: Vec<&'static Rule>,
    pub without: Vec<(String, String)>,
    pub render: bool,
    pub fetch_charts: bool,
    pub list_nodes: bool,
    /// Whether to make the tables of `podlint fit`.
    pub tabulate: bool,
}

/// `edited` stands in for what is on disk.
pub(crate) fn run(options: &Options, edited: &Edited, sources: &mut Sources) -> Result<Outcome> {
    if options
        .paths
        .iter()
        .chain(&options.nodes)
        .filter(|path| *path == Path::new("-"))
        .count()
        > 1
    {
        return Err(Fatal::new("standard input can be read only once"));
    }
    let mut outcome = Outcome {
        can_fix: !options.render && options.paths.iter().all(|path| path != Path::new("-")),
        ..Outcome::default()
    };
    for (path, targets) in by_config(options)? {
        let config = path
            .map(|path| Config::load(&path, sources))
            .transpose()?
            .unwrap_or_default();
        Project::new(options, &config, targets).check(edited, sources, &mut outcome)?;
    }
    outcome.sort(sources);
    Ok(outcome)
}

/// Each path goes with the config above it, so that the result does not depend on which others are named with it.
fn by_config(options: &Options) -> Result<Vec<(Option<PathBuf>, Vec<Target>)>> {
    let targets = options
        .paths
        .iter()
        .map(|path| Target::new(path))
        .collect::<Result<Vec<_>>>()?;
    if let Some(path) = &options.config {
        return Ok(vec![(Some(paths::absolute(path)), targets)]);
    }
    let own = |target: &Target| config::find(target.path()?);
    let fallback = config::find(paths::here())
        .or_else(|| own(targets.first().filter(|_| !options.changed)?));
    let mut projects: Vec<(Option<PathBuf>, Vec<Target>)> = Vec::new();
    for target in targets {
        let config = own(&target).or(fallback.clone());
        match projects.iter_mut().find(|(known, _)| *known == config) {
            Some((_, targets)) => targets.push(target),
            None => projects.push((config, vec![target])),
        }
    }
    Ok(projects)
}
