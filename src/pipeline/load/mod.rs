//! Step 1: reads the files that were asked about, and the context that they are judged in.

pub(crate) mod document;
pub(crate) mod ignore_marks;
pub(crate) mod parsed;
mod unparsed;
pub(crate) mod workspace;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::fatal::Result;
use crate::gitops::kustomization;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::project::Project;
use crate::pipeline::target::{Target, piped};
use crate::source::{FileId, FileKind, FileSystem, Sources, paths};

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
    let spellings = Spellings::new(project);
    let name = |path: &Path| spellings.name(path);
    let mut selection = Selection::default();
    let mut named = Vec::new();
    let mut walked = Vec::new();
    for target in &project.targets {
        match target {
            Target::Stdin => {
                let text = piped(crate::source::read::stdin(), "standard input")?;
                selection
                    .streams
                    .push(workspace.add_stream("<stdin>".to_owned(), text, None));
            }
            Target::File(path, _) if project.is_excluded(path) => {}
            Target::File(path, _) => match project.checkout.kind(path) {
                Err(error) if project.options.changed => {
                    selection
                        .unreadable
                        .push((path.clone(), name(path), error.to_string()))
                }
                Ok(FileKind::File) => named.push(path.clone()),
                // Such as `<(helm template .)`.
                _ => selection.streams.push(workspace.add_stream(
                    name(path),
                    piped(project.fs.read(path), &name(path))?,
                    None,
                )),
            },
            Target::Folder(path, _) => {
                let listing = project.walk(path, None);
                for (path, why) in listing.unreadable {
                    selection.unreadable.push((path.clone(), name(&path), why));
                }
                walked.extend(listing.files);
                workspace.walked.push(path.clone());
            }
        }
    }
    let mut files = workspace.load(walked, &name);
    selection.walked.extend(&files);
    files.extend(workspace.load(named.clone(), &name));
    selection.named = named
        .iter()
        .filter_map(|path| workspace.repo.file(path))
        .collect();
    selection.all = files.iter().chain(&selection.streams).copied().collect();

    let holds_a_target = |home: &&Path| {
        project
            .targets
            .iter()
            .filter_map(Target::path)
            .any(|path| path.starts_with(home))
    };
    if let Some(home) = project.config.folder().filter(holds_a_target) {
        selection.is_whole_project = workspace
            .walked
            .iter()
            .any(|walked| home.starts_with(walked));
        if !selection.is_whole_project {
            files.extend(workspace.load(project.walk(home, None).files, &name));
            workspace.walked.push(home.to_owned());
        }
        selection.project.clone_from(&files);
    } else {
        files.extend(workspace.load(possible_includers(project, &workspace.walked), &name));
    }
    let values = project
        .config
        .charts
        .iter()
        .flat_map(|chart| chart.values.clone());
    files.extend(workspace.load(values.collect(), &name));
    workspace.follow(files, &name);
    Ok(Loaded {
        workspace,
        selection,
    })
}

/// How each path was written on the command line, so that reports can use the same words.
struct Spellings<'a> {
    fs: &'a FileSystem,
    written: FxHashMap<&'a OsStr, &'a Path>,
}

impl<'a> Spellings<'a> {
    fn new(project: &'a Project<'a>) -> Self {
        let spelling = |target: &'a Target| match target {
            Target::File(path, written) | Target::Folder(path, written) => {
                Some((path.as_os_str(), written.as_path()))
            }
            Target::Stdin => None,
        };
        Self {
            fs: &project.fs,
            written: project.targets.iter().filter_map(spelling).collect(),
        }
    }

    fn name(&self, path: &Path) -> String {
        let respelt = path.ancestors().find_map(|above| {
            let written = self.written.get(above.as_os_str())?;
            let rest = path.strip_prefix(above).ok()?;
            Some(written.components().chain(rest.components()).collect())
        });
        paths::display(&respelt.unwrap_or_else(|| self.fs.relative(path)))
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
        .filter_map(|(folder, is_of_file)| search_root(&project.fs, folder, is_of_file))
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
fn search_root<'a>(
    fs: &'a FileSystem,
    folder: &'a Path,
    is_of_file: bool,
) -> Option<(&'a Path, Option<usize>)> {
    let checkout = fs.git_top(folder);
    let above = folder
        .ancestors()
        .take_while(|above| checkout.is_none_or(|top| above.starts_with(top)));
    let outermost = above
        .filter(|above| {
            kustomization::NAMES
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
