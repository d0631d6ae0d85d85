//! A project: the paths of one run that share a config.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::target::Target;
use crate::config::{self, Cluster, Config};
use crate::fatal::Result;
use crate::gitops::render::Renderer;
use crate::gitops::{SOURCE_IGNORE, kustomize};
use crate::inventory::Inventory;
use crate::manifest::version::Version;
use crate::pipeline::{Fatal, Options};
use crate::source::walk::{self, Listing};
use crate::source::{FileKind, FileSystem, NOT_REGULAR, Sources, paths};
use crate::{gitops, rules};

pub(crate) struct Project<'a> {
    pub options: &'a Options,
    pub config: Config,
    pub targets: Vec<Target>,
    /// Of a commit's files, those that are no manifests and may go into one, such as a `.tpl`.
    pub other_inputs: Vec<PathBuf>,
    pub fs: FileSystem,
    /// The part of `fs` that the repository may name.
    pub checkout: FileSystem,
    /// The config, and all that the inventories are made from.
    pub settings: Vec<PathBuf>,
    /// Those of them that are not linted.
    not_manifests: Vec<PathBuf>,
}

/// A project whose config has yet to be read.
pub(crate) struct ProjectPaths {
    config: Option<PathBuf>,
    targets: Vec<Target>,
}

/// Each path goes with the config above it, so that the result does not depend on which others are
/// named with it.
pub(crate) fn projects(options: &Options, fs: &FileSystem) -> Result<Vec<ProjectPaths>> {
    let target = |path: &PathBuf| {
        // A file that a commit deletes may have served any workload of its project.
        if options.changed
            && !fs.exists(path)
            && fs
                .list(paths::folder(&fs.absolute(path)))
                .unwrap_or_default()
                .iter()
                .all(|(entry, _)| *entry != fs.absolute(path))
        {
            let config = config::find(fs, &fs.absolute(path));
            return Target::new(
                options,
                fs,
                &fs.relative(config.as_deref().map_or(fs.working_folder(), paths::folder))
                    .join("."),
            );
        }
        Target::new(options, fs, path)
    };
    let targets = options.paths.iter().map(target);
    let targets = targets.collect::<Result<Vec<_>>>()?;
    if let Some(path) = &options.config {
        return Ok(vec![ProjectPaths {
            config: Some(fs.absolute(path)),
            targets,
        }]);
    }
    let above = |target: &Target| config::find(fs, target.path()?);
    let mut fallback = config::find(fs, fs.working_folder());
    if fallback.is_none() && !options.changed {
        fallback = targets.first().and_then(above);
    }
    let mut projects: Vec<ProjectPaths> = Vec::new();
    for target in targets {
        let config = above(&target).or(fallback.clone());
        match projects.iter_mut().find(|project| project.config == config) {
            Some(project) => project.targets.push(target),
            None => projects.push(ProjectPaths {
                config,
                targets: vec![target],
            }),
        }
    }
    Ok(projects)
}

impl ProjectPaths {
    pub(crate) fn open<'a>(
        self,
        options: &'a Options,
        sources: &mut Sources,
    ) -> Result<Project<'a>> {
        let checkout = sources.fs.confined_to(&self.roots(options, &sources.fs));
        let config = match &self.config {
            Some(path) if options.config.is_none() && !checkout.is_file(path) => {
                return Err(Fatal::new(format!(
                    "{} leads outside the checkout",
                    sources.fs.display(path)
                ))
                .help("To use it all the same, name it with --config."));
            }
            Some(path) => Config::load(path, sources, |id| Ok(rules::find(id)?.id))?,
            None => Config::default(),
        };
        if let Some(cache) = &options.parse_cache {
            let read = config
                .path
                .as_ref()
                .and_then(|path| sources.fs.read(path).ok());
            cache.use_config(&read.map(|config| config.text).unwrap_or_default());
        }
        let mut project = Project {
            config,
            targets: self.targets,
            checkout,
            ..Project::bare(options, &sources.fs)
        };
        let clusters = project.config.clusters.iter();
        let mut nodes: Vec<_> = clusters
            .flat_map(|cluster| &cluster.nodes)
            .chain(&options.nodes)
            .collect();
        nodes.sort();
        nodes.dedup();
        let inputs = super::node_files::inputs(&project, &nodes, sources);
        project.settings = inputs.all;
        project.not_manifests = inputs.not_manifests;
        project.settings.extend(project.config.path.clone());
        project.not_manifests.extend(project.config.path.clone());
        project.widen_targets();
        Ok(project)
    }

    /// The checkout is git's top folder. Without git it is the config's folder or else the working
    /// one, with the paths on the command line.
    fn roots(&self, options: &Options, fs: &FileSystem) -> Vec<PathBuf> {
        let home = self
            .config
            .as_deref()
            .map_or(fs.working_folder(), paths::folder);
        let home = fs.git_top(home).unwrap_or(home);
        let mut roots = BTreeSet::from_iter(self.config.as_ref().map(|_| home));
        for target in &self.targets {
            let path = target.path().unwrap_or(home);
            roots.insert(fs.git_top(path).unwrap_or(home));
            // A commit's files are not the user's choice.
            if !options.changed && (fs.git_top(path).is_none() || target.file().is_some()) {
                roots.insert(whole_of(fs, path));
            }
        }
        roots.into_iter().map(Path::to_owned).collect()
    }
}

/// A kustomization, or a part of a chart, stands for its folder.
fn whole_of<'p>(fs: &FileSystem, path: &'p Path) -> &'p Path {
    if kustomize::NAMES.contains(&paths::file_name(path)) || path.ends_with("Chart.yaml") {
        return paths::folder(path);
    }
    gitops::chart_of(fs, path).unwrap_or(path)
}

impl<'a> Project<'a> {
    /// With no config and nothing to lint.
    pub(super) fn bare(options: &'a Options, fs: &FileSystem) -> Self {
        let here = fs.working_folder();
        Self {
            options,
            config: Config::default(),
            targets: Vec::new(),
            other_inputs: Vec::new(),
            fs: fs.clone(),
            checkout: fs.confined_to(&[fs.git_top(here).unwrap_or(here).to_owned()]),
            settings: Vec::new(),
            not_manifests: Vec::new(),
        }
    }

    /// What a folder of inventories may lead to. Only the user can name one outside the checkout.
    pub(super) fn files_for_nodes(&self, path: &Path) -> FileSystem {
        if self.options.nodes.is_empty() {
            return self.checkout.clone();
        }
        let here = self.fs.working_folder();
        let own = if path.starts_with(here) {
            here
        } else {
            whole_of(&self.fs, path)
        };
        self.checkout
            .with_root(self.fs.git_top(path).unwrap_or(own))
    }

    /// Nothing, if rendering is off.
    pub(super) fn renderer(&self) -> Result<Option<Renderer>> {
        if !self.renders() {
            return Ok(None);
        }
        let home = self.config.folder().unwrap_or(self.fs.working_folder());
        let made = Renderer::new(
            self.fs.git_top(home).unwrap_or(home),
            self.options.cache.as_deref(),
            self.options.reach,
            self.config.render_time_limit(),
        );
        made.map(Some)
            .map_err(|error| Fatal::new(format!("cannot make a temporary folder: {error}")))
    }

    /// Some files say nothing by themselves, and stand for a folder.
    fn widen_targets(&mut self) {
        let renders = self.renders();
        let Self {
            config,
            targets,
            other_inputs,
            fs,
            settings,
            ..
        } = self;
        let folder = |path: &Path| Target::Folder(path.to_owned(), fs.relative(path));
        // A change to the nodes or the settings can break any workload.
        if targets
            .iter()
            .filter_map(Target::file)
            .any(|path| settings.iter().any(|own| own == path))
        {
            targets.retain(|target| {
                target
                    .file()
                    .is_none_or(|path| config.path.as_deref() != Some(path))
            });
            targets.push(folder(config.folder().unwrap_or(fs.working_folder())));
        }

        // It decides which of the files below it Flux applies.
        for target in targets.iter_mut() {
            if let Some(path) = target.file().filter(|path| path.ends_with(SOURCE_IGNORE)) {
                *target = folder(paths::folder(path));
            }
        }
        // Without a config, nothing else would bring in the rest of a chart.
        if config.path.is_none() {
            for target in targets.iter_mut() {
                if let Some(chart) = target.file().and_then(|path| gitops::chart_of(fs, path)) {
                    *target = folder(chart);
                }
            }
        }
        if self.options.changed {
            let others = targets.extract_if(.., |target| {
                target.file().is_some_and(|path| !walk::is_wanted(path))
            });
            other_inputs.extend(others.filter_map(|target| target.file().map(Path::to_owned)));
            if !renders {
                other_inputs.clear();
            }
        }
    }

    /// All that was asked about.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.targets
            .iter()
            .filter_map(Target::path)
            .chain(self.other_inputs.iter().map(PathBuf::as_path))
    }

    /// A pattern may be written from the config's folder, from the working directory, or from a
    /// folder that was named.
    pub(crate) fn is_excluded(&self, file: &Path) -> bool {
        let here = self.fs.working_folder();
        let home = self
            .config
            .folder()
            .filter(|folder| file.starts_with(folder));
        let mut bases = self.targets.iter().filter_map(Target::folder).chain([here]);
        self.config.exclude.matches(home.unwrap_or(here), file)
            || bases.any(|base| self.options.exclude.matches(base, file))
    }

    pub(crate) fn renders(&self) -> bool {
        self.options.render.unwrap_or(self.config.render)
    }

    /// The baseline that the config names.
    pub(crate) fn baseline(&self) -> Result<Option<PathBuf>> {
        let Some((path, span)) = &self.config.baseline else {
            return Ok(None);
        };
        let name = self.fs.display(path);
        match self.checkout.kind(path) {
            Ok(FileKind::File) => Ok(Some(self.fs.relative(path))),
            Ok(_) => Err(Fatal::at(
                *span,
                format!("cannot read {name}: {NOT_REGULAR}"),
            )),
            Err(error) => Err(
                Fatal::at(*span, format!("cannot read {name}: {error}")).help(format!(
                    "To make it, run `podlint --write-baseline {name}`."
                )),
            ),
        }
    }

    /// The version of Kubernetes that a cluster is stated to run.
    pub(crate) fn version(
        &self,
        cluster: Option<&Cluster>,
        inventory: Option<&Inventory>,
    ) -> Option<Version> {
        let of_cluster = cluster.and_then(|cluster| cluster.version);
        let of_pool_file = inventory.and_then(|inventory| inventory.version);
        self.options
            .version
            .or(of_cluster)
            .or(self.config.version)
            .or(of_pool_file)
    }

    pub(crate) fn walk(&self, folder: &Path, depth: Option<usize>) -> Listing {
        match &self.options.parse_cache {
            Some(cache) => cache.listing(folder, depth, || self.list(folder, depth)),
            None => self.list(folder, depth),
        }
    }

    fn list(&self, folder: &Path, depth: Option<usize>) -> Listing {
        let is_setting = |file: &Path| {
            self.not_manifests
                .iter()
                .any(|own| own.as_os_str() == file.as_os_str())
        };
        let mut listing = walk::walk(&self.fs, &self.checkout, folder, depth);
        listing
            .files
            .retain(|file| !self.is_excluded(file) && !is_setting(file));
        listing
            .unreadable
            .retain(|(path, _)| !self.is_excluded(path));
        listing
    }
}
