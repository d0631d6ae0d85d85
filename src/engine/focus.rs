//! Reads the files that were asked about, and the context that they are judged in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::outcome::{Outcome, Skipped};
use super::project::Project;
use super::target::{Target, piped};
use super::workspace::Workspace;
use crate::fatal::Result;
use crate::gitops::kustomization;
use crate::source::{FileId, paths};

/// How far a search for overlays goes where no checkout bounds it.
const DEPTH_OUTSIDE_A_CHECKOUT: usize = 4;

/// The files that were asked about.
#[derive(Default)]
pub(super) struct Focus {
    pub stdin: Option<FileId>,
    pub named: Vec<FileId>,
    /// Those found in a folder. What they deploy is shown too, wherever it is.
    pub walked: FxHashSet<FileId>,
    pub all: FxHashSet<FileId>,
    /// Every file of the config's folder, if a path lies in it.
    pub project: Vec<FileId>,
    pub is_whole_project: bool,
}

impl Focus {
    pub(super) fn read(
        project: &Project<'_>,
        workspace: &mut Workspace<'_>,
        outcome: &mut Outcome,
    ) -> Result<Self> {
        let spellings = Spellings::new(&project.targets);
        let name = |path: &Path| spellings.name(path);
        let mut focus = Self::default();
        let mut named = Vec::new();
        let mut walked = Vec::new();
        for target in &project.targets {
            match target {
                Target::Stdin => {
                    focus.stdin = Some(workspace.add_stream("<stdin>".to_owned(), piped()?, None))
                }
                Target::File(path, _) => {
                    named.extend((!project.is_excluded(path)).then(|| path.clone()))
                }
                Target::Folder(path, _) => {
                    let listing = project.walk(path, None);
                    outcome
                        .skipped
                        .extend(listing.unreadable.into_iter().map(|(path, why)| Skipped {
                            file: name(&path),
                            reason: format!("not read: {why}"),
                            unchecked: true,
                            object: None,
                        }));
                    walked.extend(listing.files);
                    workspace.walked.push(path.clone());
                }
            }
        }
        let mut loaded = workspace.load(walked, &name);
        focus.walked.extend(&loaded);
        loaded.extend(workspace.load(named.clone(), &name));
        focus.named = named
            .iter()
            .filter_map(|path| workspace.repo.file(path))
            .collect();
        focus.all = loaded.iter().copied().chain(focus.stdin).collect();

        let holds_a_target = |home: &&Path| {
            project
                .targets
                .iter()
                .filter_map(Target::path)
                .any(|path| path.starts_with(home))
        };
        if let Some(home) = project.config.folder().filter(holds_a_target) {
            focus.is_whole_project = workspace
                .walked
                .iter()
                .any(|walked| home.starts_with(walked));
            if !focus.is_whole_project {
                loaded.extend(workspace.load(project.walk(home, None).files, &name));
                workspace.walked.push(home.to_owned());
            }
            focus.project.clone_from(&loaded);
        } else {
            loaded.extend(workspace.load(possible_includers(project, &workspace.walked), &name));
        }
        let values = project
            .config
            .charts
            .iter()
            .flat_map(|chart| chart.values.clone());
        loaded.extend(workspace.load(values.collect(), &name));
        workspace.follow(loaded, &name);
        Ok(focus)
    }
}

/// How each path was written on the command line, so that reports can use the same words.
struct Spellings<'a>(FxHashMap<&'a OsStr, &'a Path>);

impl<'a> Spellings<'a> {
    fn new(targets: &'a [Target]) -> Self {
        let spelling = |target: &'a Target| match target {
            Target::File(path, written) | Target::Folder(path, written) => {
                Some((path.as_os_str(), written.as_path()))
            }
            Target::Stdin => None,
        };
        Self(targets.iter().filter_map(spelling).collect())
    }

    fn name(&self, path: &Path) -> String {
        let respelt = path.ancestors().find_map(|above| {
            let written = self.0.get(above.as_os_str())?;
            let rest = path.strip_prefix(above).ok()?;
            Some(written.components().chain(rest.components()).collect())
        });
        paths::display(&respelt.unwrap_or_else(|| paths::from_here(path)))
    }
}

/// Without a config, the files that may include a path. An overlay is a sibling of its base, so a walk must find it.
fn possible_includers(project: &Project<'_>, walked: &[PathBuf]) -> Vec<PathBuf> {
    let starts = project.targets.iter().filter_map(|target| match target {
        Target::File(path, _) => Some((paths::folder(path), true)),
        Target::Folder(path, _) => Some((path.as_path(), false)),
        Target::Stdin => None,
    });
    let starts: FxHashSet<_> = starts.collect();
    let roots: FxHashSet<_> = starts
        .into_iter()
        .filter_map(|(folder, is_of_file)| search_root(folder, is_of_file))
        .collect();
    let mut files = Vec::new();
    for (root, depth) in roots
        .into_iter()
        .filter(|(root, _)| !walked.iter().any(|walked| root.starts_with(walked)))
    {
        // In a checkout, any file may be a Flux Kustomization or an Application.
        let may_include = |file: &PathBuf| {
            depth.is_none() || kustomization::NAMES.contains(&paths::file_name(file))
        };
        files.extend(
            project
                .walk(root, depth)
                .files
                .into_iter()
                .filter(may_include),
        );
    }
    files
}

/// Where to look for overlays of `folder`, and how deep. Nowhere, if no kustomization stands at or above it.
fn search_root(folder: &Path, is_of_file: bool) -> Option<(&Path, Option<usize>)> {
    let checkout = paths::checkout(folder);
    let above = folder
        .ancestors()
        .take_while(|above| checkout.is_none_or(|top| above.starts_with(top)));
    let outermost = above
        .filter(|above| {
            kustomization::NAMES
                .iter()
                .any(|name| above.join(name).is_file())
        })
        .last()?;
    let is_near_here = outermost
        .ancestors()
        .skip(1)
        .take(DEPTH_OUTSIDE_A_CHECKOUT - 1)
        .any(|above| above == paths::here());
    let root = match checkout {
        Some(top) => return Some((top, None)),
        None if is_near_here => paths::here(),
        None if is_of_file => paths::folder(outermost),
        None => outermost,
    };
    Some((root, Some(DEPTH_OUTSIDE_A_CHECKOUT)))
}
