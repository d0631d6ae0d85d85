//! The files that have been read, and what they declare.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::charts::Chart;
use super::kustomize::Kustomization;
use super::other_tools::OtherTools;
use super::{Declaration, kustomize};
use crate::source::{FileId, FileSystem, Source, paths};

#[derive(Debug)]
pub(crate) struct Repo {
    /// The checkout, and what has been fetched for it.
    pub fs: FileSystem,
    files: BTreeMap<OsString, FileId>,
    declarations: BTreeMap<FileId, Vec<Declaration>>,
    /// The folder of the config, from which a Flux or Argo CD path may start.
    home: Option<PathBuf>,
    /// The folders in the cache that may be read.
    fetched: FxHashSet<PathBuf>,
    /// Where each remote base is in the cache.
    pub(super) bases: FxHashMap<String, PathBuf>,
    pub other_tools: OtherTools,
}

impl Repo {
    pub(crate) fn new(fs: FileSystem, home: Option<&Path>) -> Self {
        Self {
            fs,
            files: BTreeMap::new(),
            declarations: BTreeMap::new(),
            home: home.map(Path::to_owned),
            fetched: FxHashSet::default(),
            bases: FxHashMap::default(),
            other_tools: OtherTools::default(),
        }
    }

    pub(crate) fn add_paths(&mut self, files: impl Iterator<Item = (PathBuf, FileId)>) {
        let files = files.map(|(path, file)| (path.into_os_string(), file));
        // The first are most of the repository, and a map is built much faster than it is grown.
        if self.files.is_empty() {
            self.files = files.collect();
        } else {
            self.files.extend(files);
        }
    }

    pub(crate) fn declare(&mut self, file: FileId, declarations: &[Declaration]) {
        if !declarations.is_empty() {
            self.declarations.insert(file, declarations.to_vec());
        }
    }

    pub(super) fn allow(&mut self, fetched: &Path) {
        if self.fetched.insert(fetched.to_owned()) {
            self.fs = self.fs.with_root(fetched);
        }
    }

    /// Whether it is in the cache, and so nothing that the user can edit.
    pub(crate) fn is_fetched(&self, path: &Path) -> bool {
        !self.fetched.is_empty() && path.ancestors().any(|above| self.fetched.contains(above))
    }

    pub(crate) fn file(&self, path: &Path) -> Option<FileId> {
        self.files.get(path.as_os_str()).copied()
    }

    /// The files that have been read and whose path starts with this text.
    pub(crate) fn starting_with<'s>(
        &'s self,
        start: PathBuf,
    ) -> impl Iterator<Item = FileId> + use<'s> {
        let start = start.into_os_string();
        let from_start = self.files.range(start.clone()..);
        from_start
            .take_while(move |(path, _)| {
                path.as_encoded_bytes()
                    .starts_with(start.as_encoded_bytes())
            })
            .map(|(_, &file)| file)
    }

    pub(crate) fn declared_in(&self, file: FileId) -> &[Declaration] {
        self.declarations.get(&file).map_or(&[], Vec::as_slice)
    }

    pub(super) fn declarations(&self) -> impl Iterator<Item = (FileId, &Declaration)> {
        self.declarations.iter().flat_map(|(&file, declarations)| {
            declarations
                .iter()
                .map(move |declaration| (file, declaration))
        })
    }

    pub(crate) fn kustomization_in(&self, file: FileId) -> Option<&Kustomization> {
        match self.declared_in(file).first()? {
            Declaration::Kustomization(kustomization) => Some(kustomization),
            _ => None,
        }
    }

    pub(crate) fn kustomization(&self, folder: &Path) -> Option<&Kustomization> {
        kustomize::NAMES
            .iter()
            .find_map(|name| self.kustomization_in(self.file(&folder.join(name))?))
    }

    pub(super) fn chart(&self, folder: &Path) -> Option<&Chart> {
        match self
            .declared_in(self.file(&folder.join("Chart.yaml"))?)
            .first()?
        {
            Declaration::Chart(chart) => Some(chart),
            _ => None,
        }
    }

    /// The folders that may be the top of a file's repository, likeliest first.
    pub(super) fn tops<'s>(&'s self, file: &'s Source) -> Vec<&'s Path> {
        let Some(path) = &file.path else {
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

    /// Where a path leads that starts at `top` and may not leave it.
    pub(super) fn below(&self, top: &Path, path: &Path) -> Option<PathBuf> {
        let found = paths::join(top, path.strip_prefix("/").unwrap_or(path));
        (found.starts_with(top) && self.fs.exists(&found)).then(|| self.fs.absolute(&found))
    }

    /// The files and folders that a kustomization or a chart names.
    pub(crate) fn references(&self, file: FileId) -> Vec<PathBuf> {
        match self.declared_in(file).first() {
            Some(Declaration::Kustomization(kustomization)) => kustomization.references().collect(),
            Some(Declaration::Chart(chart)) => chart
                .local_dependencies()
                .chain([chart.folder.join("values.yaml")])
                .collect(),
            _ => Vec::new(),
        }
    }
}
