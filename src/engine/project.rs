//! The paths that share a config, from reading them to counting what was read.

use std::path::{Path, PathBuf};

use super::Options;
use super::focus::Focus;
use super::group::{self, Group};
use super::outcome::{Outcome, Skipped};
use super::target::Target;
use super::workspace::Workspace;
use crate::config::Config;
use crate::fatal::{Fatal, Result};
use crate::fix::files::Edited;
use crate::gitops;
use crate::source::{Sources, paths, walk};

pub(super) struct Project<'a> {
    pub options: &'a Options,
    pub config: &'a Config,
    pub targets: Vec<Target>,
    /// The config and the inventories, which are no manifests.
    settings: Vec<PathBuf>,
}

impl<'a> Project<'a> {
    pub(super) fn new(options: &'a Options, config: &'a Config, mut targets: Vec<Target>) -> Self {
        let inventories = config
            .clusters
            .iter()
            .flat_map(|cluster| &cluster.nodes)
            .chain(&options.nodes);
        let settings: Vec<_> = inventories
            .map(|path| paths::absolute(path))
            .chain(config.path.clone())
            .collect();
        // A change to the nodes or the settings can break any workload.
        if targets
            .iter()
            .any(|target| matches!(target, Target::File(path, _) if settings.contains(path)))
        {
            let top = config.folder().unwrap_or(paths::here());
            targets.retain(|target| !matches!(target, Target::File(path, _) if config.path.as_ref() == Some(path)));
            targets.push(Target::Folder(top.to_owned(), paths::from_here(top)));
        }
        if options.changed {
            targets.retain(
                |target| !matches!(target, Target::File(path, _) if !walk::is_wanted(path)),
            );
        }
        // A part of a chart says nothing by itself, and without a config nothing else would bring in the rest.
        for target in targets.iter_mut().filter(|_| config.path.is_none()) {
            if let Target::File(path, _) = target
                && let Some(chart) = gitops::chart_of(path)
            {
                *target = Target::Folder(chart.to_owned(), paths::from_here(chart));
            }
        }
        Self {
            options,
            config,
            targets,
            settings,
        }
    }

    pub(super) fn check(
        &self,
        edited: &Edited,
        sources: &mut Sources,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let mut workspace =
            Workspace::new(sources, &self.config.custom, edited, self.config.folder());
        let focus = Focus::read(self, &mut workspace, outcome)?;
        let groups: Vec<Group<'_>> = group::groups(self, &workspace, &focus)?;
        super::deployment::check(self, &mut workspace, &focus, groups, outcome)?;
        self.account(&workspace, &focus, outcome);
        Ok(())
    }

    /// A pattern may be written from the config's folder, from the working directory, or from a folder that was named.
    pub(super) fn is_excluded(&self, file: &Path) -> bool {
        let folders = self
            .targets
            .iter()
            .filter(|target| matches!(target, Target::Folder(..)))
            .filter_map(Target::path);
        let home = self
            .config
            .folder()
            .filter(|folder| file.starts_with(folder))
            .unwrap_or(paths::here());
        self.config.exclude.matches(home, file)
            || folders
                .chain([paths::here()])
                .any(|base| self.options.exclude.matches(base, file))
    }

    pub(super) fn walk(&self, folder: &Path, depth: Option<usize>) -> walk::Listing {
        let mut listing = walk::walk(folder, depth);
        listing.files.retain(|file| {
            !self.is_excluded(file)
                && !self
                    .settings
                    .iter()
                    .any(|own| own.as_os_str() == file.as_os_str())
        });
        listing
            .unreadable
            .retain(|(path, _)| !self.is_excluded(path));
        listing
    }

    /// Counts the files that were asked about, and what was passed over in them.
    fn account(&self, workspace: &Workspace<'_>, focus: &Focus, outcome: &mut Outcome) {
        outcome.files += focus.all.len();
        outcome.checked.extend(&focus.all);
        for &file in &focus.all {
            let contents = &workspace.contents[&file];
            let name = &workspace.sources[file].name;
            let unreadable = workspace
                .unreadable
                .get(&file)
                .map(|why| (format!("not read: {why}"), true));
            let skipped = |(reason, unchecked): &(String, bool)| Skipped {
                file: name.clone(),
                reason: reason.clone(),
                unchecked: *unchecked,
                object: None,
            };
            outcome.documents += contents.documents;
            let passed_over = contents
                .skipped
                .iter()
                .filter(|(_, unchecked)| *unchecked || !workspace.understood.contains(&file));
            outcome
                .skipped
                .extend(passed_over.chain(&unreadable).map(skipped));
        }
        // A file that was named is meant, so failing to read it is no pass.
        for &file in focus.named.iter().chain(&focus.stdin) {
            let refusal = workspace.contents[&file]
                .skipped
                .iter()
                .filter(|(_, unchecked)| *unchecked)
                .find_map(|(reason, _)| reason.strip_prefix("not read: "));
            let why = workspace
                .unreadable
                .get(&file)
                .map(String::as_str)
                .or(refusal);
            outcome.faults.extend(why.map(|why| {
                Fatal::new(format!(
                    "cannot read {}: {why}",
                    workspace.sources[file].name
                ))
            }));
        }
    }
}
