//! The files that have been read, what they declare, and where their paths lead.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Declaration;
use super::charts::{Chart, ChartSource};
use super::kustomization::{self, Kustomization};
use super::other_tools::OtherTools;
use super::release::{Release, Values};
use super::sync::Sync;
use crate::source::{FileId, FileSystem, Source, paths};

#[derive(Debug)]
pub(crate) struct Repo {
    pub fs: FileSystem,
    files: BTreeMap<OsString, FileId>,
    declarations: FxHashMap<FileId, Vec<Declaration>>,
    /// For each file with declarations, its path. Rendered text has that of the file that it was rendered for.
    anchors: FxHashMap<FileId, PathBuf>,
    /// Flux's sources by name, each as its file and its place among that file's declarations.
    flux_sources: FxHashMap<String, Vec<(FileId, usize)>>,
    /// The folder of the config, from which a Flux or Argo CD path may start.
    home: Option<PathBuf>,
    pub(super) other_tools: OtherTools,
}

impl Repo {
    pub(crate) fn new(fs: FileSystem, home: Option<&Path>) -> Self {
        Self {
            fs,
            files: BTreeMap::new(),
            declarations: FxHashMap::default(),
            anchors: FxHashMap::default(),
            flux_sources: FxHashMap::default(),
            home: home.map(Path::to_owned),
            other_tools: OtherTools::default(),
        }
    }

    pub(crate) fn add(&mut self, path: &Path, source: &Source) {
        self.files.insert(path.as_os_str().to_owned(), source.id);
        self.other_tools.notice(path, source);
    }

    pub(crate) fn declare(
        &mut self,
        file: FileId,
        anchor: Option<&Path>,
        declarations: Vec<Declaration>,
    ) {
        if declarations.is_empty() {
            return;
        }
        self.anchors
            .extend(anchor.map(|path| (file, path.to_owned())));
        let expand = |declaration| match declaration {
            Declaration::ApplicationSet(set) => set.applications(&self.fs, &self.tops(file)),
            other => vec![other],
        };
        let declarations: Vec<_> = declarations.into_iter().flat_map(expand).collect();
        for (place, declaration) in declarations.iter().enumerate() {
            let name = match declaration {
                Declaration::Repository(repository) => &repository.meta.name,
                Declaration::Artifact(artifact) => &artifact.name,
                _ => continue,
            };
            self.flux_sources
                .entry(name.to_string())
                .or_default()
                .push((file, place));
        }
        self.declarations.insert(file, declarations);
    }

    pub(crate) fn file(&self, path: &Path) -> Option<FileId> {
        self.files.get(path.as_os_str()).copied()
    }

    pub(super) fn below<'s>(&'s self, folder: &Path) -> impl Iterator<Item = &'s Path> + use<'s> {
        let start = folder.join("").into_os_string();
        let from_start = self.files.range(start.clone()..).map(|(path, _)| path);
        from_start
            .take_while(move |path| {
                path.as_encoded_bytes()
                    .starts_with(start.as_encoded_bytes())
            })
            .map(Path::new)
    }

    pub(crate) fn declared_in(&self, file: FileId) -> &[Declaration] {
        self.declarations.get(&file).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn syncs_in(&self, file: FileId) -> impl Iterator<Item = &Sync> {
        self.declared_in(file)
            .iter()
            .filter_map(|declaration| match declaration {
                Declaration::Sync(sync) => Some(&**sync),
                _ => None,
            })
    }

    /// Whether an Application's path, whose placeholders podlint cannot fill in, may lead to the folder.
    pub(super) fn may_be_generated_for(&self, folder: &Path) -> bool {
        let paths = self
            .declarations
            .keys()
            .flat_map(|&file| self.syncs_in(file))
            .filter_map(|sync| sync.path.as_ref());
        let folder = paths::display(folder);
        paths
            .filter_map(|path| path.split_once("{{"))
            .any(|(start, _)| folder.contains(start.trim_start_matches("./")))
    }

    pub(super) fn flux_sources(&self, name: &str) -> impl Iterator<Item = (FileId, &Declaration)> {
        self.flux_sources
            .get(name)
            .into_iter()
            .flatten()
            .map(|&(file, place)| (file, &self.declared_in(file)[place]))
    }

    pub(crate) fn kustomization_in(&self, file: FileId) -> Option<&Kustomization> {
        match self.declared_in(file).first()? {
            Declaration::Kustomization(kustomization) => Some(kustomization),
            _ => None,
        }
    }

    pub(crate) fn kustomization(&self, folder: &Path) -> Option<&Kustomization> {
        kustomization::NAMES
            .iter()
            .find_map(|name| self.kustomization_in(self.file(&folder.join(name))?))
    }

    pub(crate) fn chart(&self, folder: &Path) -> Option<&Chart> {
        match self
            .declared_in(self.file(&folder.join("Chart.yaml"))?)
            .first()?
        {
            Declaration::Chart(chart) => Some(chart),
            _ => None,
        }
    }

    pub(crate) fn anchor(&self, file: FileId) -> Option<&Path> {
        self.anchors.get(&file).map(PathBuf::as_path)
    }

    /// The folders that may be the top of a file's repository, likeliest first.
    fn tops(&self, file: FileId) -> Vec<&Path> {
        let Some(path) = self.anchor(file) else {
            return Vec::new();
        };
        let checkout = self.fs.git_top(path);
        // Outside a checkout, the top may be any folder above the file but the root of the disk.
        let is_inside = |folder: &&Path| {
            checkout.map_or(folder.parent().is_some(), |top| folder.starts_with(top))
        };
        checkout
            .into_iter()
            .chain(self.home.as_deref())
            .chain(path.ancestors().skip(1).take_while(is_inside))
            .collect()
    }

    /// Where a path from the top of the repository leads, as written in `file`. Nothing, if it is not in this one.
    pub(super) fn locate(&self, file: FileId, path: impl AsRef<Path>) -> Option<PathBuf> {
        let relative = path.as_ref().strip_prefix("/").unwrap_or(path.as_ref());
        let within = |top| {
            Some(paths::join(top, relative))
                .filter(|found| found.starts_with(top) && self.fs.exists(found))
        };
        self.tops(file).into_iter().find_map(within)
    }

    /// The folder in this repository that a Flux Kustomization or an Application applies.
    pub(crate) fn folder_of(&self, sync: &Sync) -> Option<PathBuf> {
        let file = sync.meta.extent.file;
        let path = sync.path.as_ref()?.known()?;
        let Some(name) = &sync.artifact else {
            return self
                .locate(file, path)
                .filter(|found| self.fs.is_folder(found));
        };
        let folder = |file| self.anchor(file).map(paths::folder);
        let mut artifacts: Vec<_> = self.flux_sources(name).collect();
        // Each cluster may have an artifact of this name.
        artifacts.sort_by_key(|&(other, _)| folder(other) != folder(file));
        artifacts
            .into_iter()
            .find_map(|(_, declaration)| match declaration {
                Declaration::Artifact(artifact) => artifact
                    .origins(path)
                    .find_map(|origin| self.locate(file, origin)),
                _ => None,
            })
    }

    /// The files and folders that a file's declarations name, other than the folders that they apply.
    pub(crate) fn references(&self, file: FileId) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for declaration in self.declared_in(file) {
            found.extend(
                declaration
                    .releases()
                    .iter()
                    .flat_map(|release| self.files_of(file, release)),
            );
            match declaration {
                Declaration::Kustomization(kustomization) => {
                    found.extend(kustomization.references())
                }
                Declaration::Repository(repository) => {
                    found.extend(self.chart_folder(file, &repository.source))
                }
                Declaration::Chart(chart) => {
                    found.push(chart.folder.join("values.yaml"));
                    found.extend(
                        chart
                            .dependencies
                            .iter()
                            .filter_map(|other| other.local_folder(&chart.folder)),
                    );
                }
                Declaration::Sync(sync) if !sync.changes.components.is_empty() => {
                    let Some(folder) = self.folder_of(sync) else {
                        continue;
                    };
                    found.extend(
                        sync.changes
                            .components
                            .iter()
                            .map(|path| paths::join(&folder, path.as_str())),
                    );
                }
                _ => {}
            }
        }
        found
    }

    /// The folder of a chart that `file` names by its path.
    pub(super) fn chart_folder(&self, file: FileId, source: &ChartSource) -> Option<PathBuf> {
        match source {
            ChartSource::InRepository(path) => self
                .locate(file, path.as_str())
                .filter(|folder| self.fs.is_file(&folder.join("Chart.yaml"))),
            other => other.folder().cloned(),
        }
    }

    fn files_of(&self, file: FileId, release: &Release) -> Vec<PathBuf> {
        let folder = self.chart_folder(file, &release.source);
        let values = release
            .values
            .iter()
            .filter_map(|values| self.values_file(file, values, folder.as_deref()));
        values.chain(folder.clone()).collect()
    }

    pub(super) fn values_file(
        &self,
        file: FileId,
        values: &Values,
        chart: Option<&Path>,
    ) -> Option<PathBuf> {
        match values {
            Values::File(path) => Some(path.clone()),
            Values::InChart(path) => Some(paths::join(chart?, path.as_str())),
            Values::InRepository(path) => self.locate(file, path.as_str()),
            Values::Inline(_) | Values::Stored { .. } => None,
        }
    }
}
