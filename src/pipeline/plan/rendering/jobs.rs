//! Renders in parallel, and each distinct job once, however many clusters deploy it.

use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fatal::{Fatal, Result};
use crate::gitops::render::{Downloads, Failure, Rendered, Renderer};
use crate::gitops::trace::Origin;
use crate::manifest::version::Version;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::source::FileId;

/// The rendered text, or why there is none.
pub(crate) type Output = std::result::Result<FileId, Failure>;

pub(crate) struct Job<'a> {
    /// Equal for jobs with the same result.
    pub key: String,
    /// What reports call the rendered text.
    pub name: String,
    pub origin: Origin,
    pub render: Box<dyn Fn(&Renderer<'_>) -> Rendered + Sync + 'a>,
}

pub(crate) struct Jobs<'a> {
    project: &'a Project<'a>,
    downloads: Option<Downloads>,
    /// That of the cluster at hand.
    pub version: Version,
    done: FxHashMap<String, Output>,
}

impl<'a> Jobs<'a> {
    pub(crate) fn new(project: &'a Project<'a>) -> Result<Self> {
        let downloads = project
            .options
            .fetch_charts
            .then(Downloads::new)
            .transpose();
        let downloads = downloads
            .map_err(|error| Fatal::new(format!("cannot make a temporary folder: {error}")))?;
        Ok(Self {
            project,
            downloads,
            version: Version::DEFAULT,
            done: FxHashMap::default(),
        })
    }

    pub(crate) fn run(
        &mut self,
        workspace: &mut Workspace<'_>,
        jobs: &[Job<'_>],
    ) -> Result<Vec<Output>> {
        let renderer = Renderer {
            repo: &workspace.repo,
            sources: workspace.sources,
            downloads: self.downloads.as_ref(),
            version: self.version,
            time_limit: self.project.config.render_time_limit(),
            namespace: &self.project.options.namespace,
        };
        let mut seen = FxHashSet::default();
        let new: Vec<_> = jobs
            .iter()
            .filter(|job| !self.done.contains_key(&job.key) && seen.insert(&job.key))
            .collect();
        let bar = progress(new.len());
        let results: Vec<_> = new
            .par_iter()
            .with_max_len(1)
            .map(|job| (job.render)(&renderer))
            .inspect(|_| bar.inc(1))
            .collect();
        bar.finish_and_clear();
        for (job, result) in new.into_iter().zip(results) {
            if let Err(Failure::MissingProgram(program)) = result {
                let or_kubectl = if program == "kustomize" {
                    " or kubectl"
                } else {
                    ""
                };
                let help = format!("Install it{or_kubectl}, or leave --render out.");
                return Err(
                    Fatal::new(format!("--render needs {program}, which is not on PATH"))
                        .help(help),
                );
            }
            let output = result
                .map(|text| workspace.add_stream(job.name.clone(), text, Some(job.origin.clone())));
            self.done.insert(job.key.clone(), output);
        }
        Ok(jobs.iter().map(|job| self.done[&job.key].clone()).collect())
    }
}

fn progress(jobs: usize) -> ProgressBar {
    if jobs == 0 || !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("rendering {bar:30} {pos}/{len}")
        .unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::new(jobs as u64).with_style(style);
    bar.tick();
    bar
}
