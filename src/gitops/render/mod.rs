//! Runs the user's own helm and kustomize.
//!
//! Neither reads the repository. Each run gets a private copy of its inputs, a [`stage::Stage`]. So
//! it cannot leave the checkout, it sees unsaved buffers and git revisions, and the hash of that
//! copy is a key for the cache that cannot go stale.

mod branches;
mod cache;
mod chart;
mod fetch;
mod helm;
mod kustomize;
mod lookup;
mod memo;
mod placement;
mod process;
mod scratch;
mod stage;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use cache::Cache;
pub(crate) use cache::cache_folder;
use chart::ChartFiles;
pub(crate) use helm::Capabilities;
use indicatif::{ProgressBar, ProgressStyle};
use memo::Memo;
use process::Tool;
use rayon::prelude::*;
use scratch::Scratch;
pub(crate) use scratch::remove_temporary_folders;
use stage::{STAGE, Stage};

use super::gap;
use crate::source::paths;

/// One run's renders. Each file is read once, and each download is made once.
pub(crate) struct Renderer {
    scratch: Scratch,
    cache: Cache,
    /// Messages give paths from here.
    home: PathBuf,
    reach: Reach,
    /// Under [`Reach::Cache`], something was not there.
    has_missed: AtomicBool,
    time_limit: Duration,
    tools: Memo<&'static str, Option<Tool>>,
    outputs: Memo<String, Rendered>,
    downloads: Memo<String, Result<PathBuf, Failure>>,
    charts: Memo<PathBuf, Result<Arc<ChartFiles>, Failure>>,
}

/// How far a run may go for what the cache lacks.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Reach {
    /// An editor cannot wait for helm between two keys.
    Cache,
    #[default]
    Tools,
    Network,
}

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    /// It needs something that podlint may not or cannot get. The text is the reason.
    Unavailable(String),
    Failed {
        program: &'static str,
        output: String,
    },
    NotDownloaded {
        program: &'static str,
        output: String,
    },
    MissingProgram(&'static str),
}

pub(crate) type Rendered = Result<String, Failure>;

impl Failure {
    pub(super) fn unavailable(reason: &str) -> Self {
        Self::Unavailable(reason.to_owned())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Failed {
            program: "podlint",
            output: error.to_string(),
        }
    }
}

impl Renderer {
    pub(crate) fn new(
        home: &Path,
        cache: Option<&Path>,
        reach: Reach,
        time_limit: Duration,
    ) -> io::Result<Self> {
        let scratch = Scratch::new(&std::env::temp_dir())?;
        Ok(Self {
            cache: Cache::open(cache, scratch.path()),
            scratch,
            home: home.to_owned(),
            reach,
            has_missed: AtomicBool::new(false),
            time_limit,
            tools: Memo::default(),
            outputs: Memo::default(),
            downloads: Memo::default(),
            charts: Memo::default(),
        })
    }

    pub(crate) fn has_missed(&self) -> bool {
        self.has_missed.load(Ordering::Relaxed)
    }

    fn tool(&self, program: &'static str) -> Result<Tool, Failure> {
        self.tools
            .get(program, || Tool::find(program))
            .ok_or(Failure::MissingProgram(program))
    }

    /// Runs the first tool, which may start the others. [`STAGE`] in an argument stands for the copy's folder.
    fn run(
        &self,
        name: &'static str,
        tools: &[Tool],
        arguments: &[String],
        stage: &Stage,
    ) -> Rendered {
        let identities = tools.iter().map(|tool| tool.identity.as_str());
        let key = stage.hash(identities.chain(arguments.iter().map(String::as_str)));
        let run = || {
            if let Some(kept) = self.cache.read(&key, name) {
                return kept;
            }
            if self.reach == Reach::Cache {
                self.has_missed.store(true, Ordering::Relaxed);
                return Err(Failure::unavailable(gap::NOT_SAVED));
            }
            let folder = self.scratch.write(stage)?;
            let place = paths::display(folder.path());
            let mut command = Command::new(&tools[0].path);
            command.args(
                arguments
                    .iter()
                    .map(|argument| argument.replace(STAGE, &place)),
            );
            // Kustomize fetches a remote base with git. This holds even for an address that podlint did not recognise.
            command.env("GIT_ALLOW_PROTOCOL", "none");
            let rendered = self
                .execute(name, &mut command)
                .map_err(|failure| match failure {
                    Failure::Failed { program, output } => Failure::Failed {
                        program,
                        output: stage::without_folder(&output, &place),
                    },
                    other => other,
                });
            self.cache.write(&key, &rendered);
            rendered
        };
        self.outputs.get(key.clone(), run)
    }
}

/// Does slow work on every core, with a progress bar on a terminal.
pub(crate) fn each<T: std::marker::Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + std::marker::Sync,
) -> Vec<R> {
    let mut bar = ProgressBar::hidden();
    if items.len() > 1 && io::IsTerminal::is_terminal(&io::stderr()) {
        let style = ProgressStyle::with_template("rendering {bar:30} {pos}/{len}")
            .unwrap_or(ProgressStyle::default_bar());
        bar = ProgressBar::new(items.len() as u64).with_style(style);
    }
    let results = items
        .par_iter()
        .with_max_len(1)
        .map(&work)
        .inspect(|_| bar.inc(1))
        .collect();
    bar.finish_and_clear();
    results
}
