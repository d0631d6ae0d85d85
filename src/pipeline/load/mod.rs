//! Step 1: reads the files that were asked about, and the context that they are judged in.

pub(crate) mod cache;
pub(crate) mod document;
pub(crate) mod ignore_marks;
pub(crate) mod parsed;
mod spellings;
mod unparsed;
pub(crate) mod workspace;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::fatal::Result;
use crate::gitops::kustomize;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::pipeline::target::{Target, piped};
use crate::source::{FileId, FileKind, Sources, paths};

/// How far a search for overlays goes where no checkout bounds it.
const DEPTH_OUTSIDE_A_CHECKOUT: usize = 4;

/// The files that were asked about.
#[derive(Default)]
pub(crate) struct Selection {
    /// Standard input, and pipes that were named.
    pub streams: Vec<FileId>,
    pub named: Vec<FileId>,
    /// Those found in a folder. What they deploy is shown too, wherever it is.
    pub walked: FxHashSet<FileId>,
    pub all: FxHashSet<FileId>,
    /// Every file of the config's folder, if a path lies in it.
    pub project: Vec<FileId>,
    pub is_whole_project: bool,
    /// What a walk found and could not open, each with its name and the reason.
    pub unreadable: Vec<(PathBuf, String, String)>,
}

pub(crate) struct Loaded<'a> {
    pub workspace: Workspace<'a>,
    pub selection: Selection,
}

pub(crate) fn load<'a>(project: &'a Project<'a>, sources: &'a mut Sources) -> Result<Loaded<'a>> {
    let mut workspace = Workspace::new(sources, project);
    let mut folders = Vec::new();
    let mut selection = Selection::default();
    let mut named = Vec::new();
    let mut walked = Vec::new();
    for target in &project.targets {
        match target {
            Target::Stdin => {
                let text = piped(crate::source::read::stdin(), "standard input")?;
                selection
                    .streams
                    .push(workspace.add_stream("<stdin>".to_owned(), text));
            }
            Target::File(path, _) if project.is_excluded(path) => {}
            Target::File(path, _) => match project.checkout.kind(path) {
                Err(error) if project.options.changed => selection.unreadable.push((
                    path.clone(),
                    workspace.name(path),
                    error.to_string(),
                )),
                Ok(FileKind::File) => named.push(path.clone()),
                // Such as `<(helm template .)`.
                _ => {
                    let name = workspace.name(path);
                    let text = piped(project.fs.read(path), &name)?;
                    selection.streams.push(workspace.add_stream(name, text));
                }
            },
            Target::Folder(path, _) => {
                let listing = project.walk(path, None);
                for (path, why) in listing.unreadable {
                    selection
                        .unreadable
                        .push((path.clone(), workspace.name(&path), why));
                }
                walked.extend(listing.files);
                folders.push(path.as_path());
            }
        }
    }
    let mut files = workspace.load(walked);
    selection.walked.extend(&files);
    files.extend(workspace.load(named.clone()));
    selection.named = named
        .iter()
        .filter_map(|path| workspace.repo.file(path))
        .collect();
    selection.all = files.iter().chain(&selection.streams).copied().collect();

    let holds_a_target = |home: &&Path| project.paths().any(|path| path.starts_with(home));
    if let Some(home) = project.config.folder().filter(holds_a_target) {
        selection.is_whole_project = folders.iter().any(|walked| home.starts_with(walked));
        if !selection.is_whole_project {
            files.extend(workspace.load(project.walk(home, None).files));
        }
        selection.project.clone_from(&files);
    } else {
        files.extend(workspace.load(possible_includers(project, &folders)));
    }
    workspace.follow(&files);
    // Such as an env file, which has been read if a generator names it.
    let others: Vec<_> = project
        .other_inputs
        .iter()
        .filter_map(|path| workspace.repo.file(path))
        .collect();
    selection.all.extend(&others);
    selection.named.extend(others);
    Ok(Loaded {
        workspace,
        selection,
    })
}

/// Without a config, the files that may include a path. An overlay is a sibling of its base, so a walk must find it.
fn possible_includers(project: &Project<'_>, walked: &[&Path]) -> Vec<PathBuf> {
    let starts = project.targets.iter().filter_map(|target| match target {
        Target::File(path, _) => Some((paths::folder(path), true)),
        Target::Folder(path, _) => Some((path.as_path(), false)),
        Target::Stdin => None,
    });
    let others = project
        .other_inputs
        .iter()
        .map(|path| (paths::folder(path), true));
    let starts: FxHashSet<_> = starts.chain(others).collect();
    let roots: FxHashSet<_> = starts
        .into_iter()
        .filter_map(|(folder, is_of_file)| search_root(project, folder, is_of_file))
        .collect();
    let mut files = Vec::new();
    for (root, depth) in roots
        .into_iter()
        .filter(|(root, _)| !walked.iter().any(|walked| root.starts_with(walked)))
    {
        // In a checkout, any file may be a Flux Kustomization or an Application.
        let may_include =
            |file: &PathBuf| depth.is_none() || kustomize::NAMES.contains(&paths::file_name(file));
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
fn search_root<'a>(
    project: &'a Project<'_>,
    folder: &'a Path,
    is_of_file: bool,
) -> Option<(&'a Path, Option<usize>)> {
    let fs = &project.fs;
    let checkout = fs.git_top(folder);
    // Any file may be the values, the source or the variables of something that is rendered.
    if project.renders() && checkout.is_some() {
        return checkout.map(|top| (top, None));
    }
    let above = folder
        .ancestors()
        .take_while(|above| checkout.is_none_or(|top| above.starts_with(top)));
    let outermost = above
        .filter(|above| {
            kustomize::NAMES
                .iter()
                .any(|name| fs.is_file(&above.join(name)))
        })
        .last()?;
    let is_near_here = outermost
        .ancestors()
        .skip(1)
        .take(DEPTH_OUTSIDE_A_CHECKOUT - 1)
        .any(|above| above == fs.working_folder());
    let root = match checkout {
        Some(top) => return Some((top, None)),
        None if is_near_here => fs.working_folder(),
        None if is_of_file => paths::folder(outermost),
        None => outermost,
    };
    Some((root, Some(DEPTH_OUTSIDE_A_CHECKOUT)))
}
