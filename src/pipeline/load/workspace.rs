//! Every file of a project that has been read, parsed in parallel.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::gitops::trace::{Origin, Origins};
use crate::gitops::{Repo, kustomization};
use crate::manifest::custom::CustomResources;
use crate::pipeline::load::parsed::{ParsedFile, ReadAs, Skip};
use crate::pipeline::project::Project;
use crate::source::read::Decoded;
use crate::source::{FileId, Source, Sources, walk};

pub(crate) struct Workspace<'a> {
    pub sources: &'a mut Sources,
    pub repo: Repo,
    /// What each rendered text was made from.
    pub origins: Origins,
    /// Files that hold no object, and have their use as patches or values.
    pub understood: FxHashSet<FileId>,
    /// Folders whose files have all been read.
    pub walked: Vec<PathBuf>,
    parsed: FxHashMap<FileId, Arc<ParsedFile>>,
    /// Files that turned out to be patches, parsed as such.
    patches: FxHashMap<FileId, ParsedFile>,
    custom: &'a CustomResources,
}

impl<'a> Workspace<'a> {
    pub(crate) fn new(sources: &'a mut Sources, project: &'a Project<'a>) -> Self {
        let config = &project.config;
        Self {
            repo: Repo::new(project.checkout.clone(), config.folder()),
            sources,
            origins: Origins::default(),
            understood: FxHashSet::default(),
            walked: Vec::new(),
            parsed: FxHashMap::default(),
            patches: FxHashMap::default(),
            custom: &config.custom,
        }
    }

    pub(crate) fn parsed(&self, file: FileId) -> &ParsedFile {
        self.patches
            .get(&file)
            .unwrap_or_else(|| &self.parsed[&file])
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (FileId, &ParsedFile)> {
        self.parsed.iter().map(|(&file, parsed)| (file, &**parsed))
    }

    /// Reads those that are new, in the order of their paths.
    pub(crate) fn load(
        &mut self,
        mut files: Vec<PathBuf>,
        name: &(impl Fn(&Path) -> String + Sync),
    ) -> Vec<FileId> {
        files.par_sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        files.retain(|path| self.repo.file(path).is_none());
        let files = files.into_par_iter().enumerate().with_max_len(16);
        let read = |(ahead, path): (usize, PathBuf)| {
            self.read(self.sources.upcoming_id(ahead), name(&path), path)
        };
        let loaded: Vec<_> = files.map(read).collect();
        loaded
            .into_iter()
            .map(|(source, parsed)| self.keep(source, parsed, None))
            .collect()
    }

    fn read(&self, id: FileId, name: String, path: PathBuf) -> (Source, ParsedFile) {
        let fs = &self.sources.fs;
        let decoded = match fs.read(&path) {
            Ok(decoded) => decoded,
            Err(error) => {
                let empty = Source::new(id, name, Some(path), String::new().into());
                return (empty, Skip::Unreadable(error.to_string()).into());
            }
        };
        let mut source = Source::new(id, name, Some(path), decoded);
        let parsed = ParsedFile::read(fs, &source, self.custom, ReadAs::Manifest);
        if parsed.needs_no_text() {
            source.decoded.text = String::new();
        }
        (source, parsed)
    }

    /// Adds text that has no file: standard input, or what was rendered from `origin`.
    pub(crate) fn add_stream(
        &mut self,
        name: String,
        decoded: Decoded,
        origin: Option<Origin>,
    ) -> FileId {
        let source = Source::new(self.sources.upcoming_id(0), name, None, decoded);
        let read_as = if origin.is_some() {
            ReadAs::Rendered
        } else {
            ReadAs::Manifest
        };
        let parsed = ParsedFile::read(&self.sources.fs, &source, self.custom, read_as);
        let anchor = origin
            .as_ref()
            .and_then(|origin| self.sources[origin.root].path.clone());
        self.origins
            .extend(origin.map(|origin| (source.id, origin)));
        self.keep(source, parsed, anchor.as_deref())
    }

    fn keep(&mut self, source: Source, parsed: ParsedFile, anchor: Option<&Path>) -> FileId {
        if let Some(path) = &source.path {
            self.repo.add(path, &source);
        }
        self.repo.declare(
            source.id,
            source.path.as_deref().or(anchor),
            parsed.declarations.clone(),
        );
        self.parsed.insert(source.id, Arc::new(parsed));
        self.sources.push(source)
    }

    pub(crate) fn mark_as_patch(&mut self, file: FileId) {
        if self.parsed[&file].has_workload() {
            let read = || {
                ParsedFile::read(
                    &self.sources.fs,
                    &self.sources[file],
                    self.custom,
                    ReadAs::Patch,
                )
            };
            self.patches.entry(file).or_insert_with(read);
        }
    }

    /// Reads what `files` refer to, and so on, whether or not a walk would have found it.
    pub(crate) fn follow(
        &mut self,
        mut files: Vec<FileId>,
        name: &(impl Fn(&Path) -> String + Sync),
    ) {
        let fs = self.repo.fs.clone();
        let mut seen = FxHashSet::default();
        while !files.is_empty() {
            let mut wanted: Vec<_> = files
                .iter()
                .flat_map(|&file| self.repo.references(file))
                .collect();
            let applied = files.iter().flat_map(|&file| self.repo.syncs_in(file));
            for folder in applied.filter_map(|sync| self.repo.folder_of(sync)) {
                if !self
                    .walked
                    .iter()
                    .any(|walked| is_walked_from(walked, &folder))
                {
                    wanted.extend(walk::walk(&fs, &fs, &folder, None).files);
                }
            }
            wanted.retain(|path| {
                self.repo.file(path).is_none()
                    && self.repo.kustomization(path).is_none()
                    && seen.insert(path.clone())
            });
            let mut new = Vec::new();
            for path in wanted {
                new.extend(
                    kustomization::NAMES
                        .iter()
                        .chain(&["Chart.yaml"])
                        .map(|name| path.join(name)),
                );
                new.push(path);
            }
            new.retain(|path| fs.is_file(path));
            files = self.load(new, name);
        }
    }
}

/// A walk passes hidden folders by.
fn is_walked_from(top: &Path, folder: &Path) -> bool {
    folder.strip_prefix(top).is_ok_and(|rest| {
        rest.iter()
            .all(|name| !name.as_encoded_bytes().starts_with(b"."))
    })
}
