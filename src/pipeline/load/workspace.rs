//! Every file of a project that has been read, parsed in parallel.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::parsed::{ParsedFile, ReadAs, Skip};
use super::spellings::Spellings;
use crate::gitops::expand::{Files, Rendering};
use crate::gitops::trace::{Origin, Origins};
use crate::gitops::{Repo, kustomize};
use crate::manifest::Object;
use crate::manifest::custom::CustomResources;
use crate::pipeline::project::Project;
use crate::source::read::Decoded;
use crate::source::{FileId, Source, Sources};

pub(crate) struct Workspace<'a> {
    pub sources: &'a mut Sources,
    pub repo: Repo,
    /// What each rendered text was made from.
    pub origins: Origins,
    /// Files that hold no object, and have their use as patches or values.
    pub understood: FxHashSet<FileId>,

    parsed: FxHashMap<FileId, Arc<ParsedFile>>,
    /// Files that turned out to be patches, parsed as such.
    patches: FxHashMap<FileId, ParsedFile>,
    custom: &'a CustomResources,
    spellings: Spellings<'a>,
}

impl<'a> Workspace<'a> {
    pub(crate) fn new(sources: &'a mut Sources, project: &'a Project<'a>) -> Self {
        let config = &project.config;
        Self {
            repo: Repo::new(project.checkout.clone(), config.folder()),
            sources,
            origins: Origins::default(),
            understood: FxHashSet::default(),

            parsed: FxHashMap::default(),
            patches: FxHashMap::default(),
            custom: &config.custom,
            spellings: Spellings::new(project),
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
    pub(crate) fn load(&mut self, mut files: Vec<PathBuf>) -> Vec<FileId> {
        files.par_sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        files.retain(|path| self.repo.file(path).is_none());
        let files = files.into_par_iter().enumerate().with_max_len(16);
        let read = |(ahead, path): (usize, PathBuf)| {
            self.read_file(self.sources.upcoming_id(ahead), self.name(&path), path)
        };
        let loaded: Vec<_> = files.map(read).collect();
        loaded
            .into_iter()
            .map(|(source, parsed)| self.keep(source, parsed))
            .collect()
    }

    /// What reports call a file.
    pub(crate) fn name(&self, path: &Path) -> String {
        self.spellings.name(path)
    }

    fn read_file(&self, id: FileId, name: String, path: PathBuf) -> (Source, ParsedFile) {
        let fs = &self.sources.fs;
        let decoded = match fs.read(&path) {
            Ok(decoded) => decoded,
            Err(error) => {
                let empty = Source::new(id, name, Some(path), String::new().into());
                return (empty, Skip::Unreadable(error.to_string()).into());
            }
        };
        let mut source = Source::new(id, name, Some(path), decoded);
        let parsed = ParsedFile::read(&self.repo.fs, &source, self.custom, ReadAs::Manifest);
        // A chart's values may look like an object.
        if parsed.needs_no_text() && !source.name.contains("values") {
            source.decoded.text = String::new();
        }
        (source, parsed)
    }

    /// Adds what was read from standard input or a pipe.
    pub(crate) fn add_stream(&mut self, name: String, decoded: Decoded) -> FileId {
        let source = Source::new(self.sources.upcoming_id(0), name, None, decoded);
        let parsed = ParsedFile::read(&self.sources.fs, &source, self.custom, ReadAs::Manifest);
        self.keep(source, parsed)
    }

    fn keep(&mut self, source: Source, parsed: ParsedFile) -> FileId {
        self.repo.add(&source, &parsed.declarations);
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
    pub(crate) fn follow(&mut self, files: &[FileId]) {
        self.read(
            files
                .iter()
                .flat_map(|&file| self.repo.references(file))
                .collect(),
        );
    }
}

impl Files for Workspace<'_> {
    fn repo(&self) -> &Repo {
        &self.repo
    }

    fn repo_mut(&mut self) -> &mut Repo {
        &mut self.repo
    }

    fn sources(&self) -> &Sources {
        self.sources
    }

    fn objects(&self, file: FileId) -> Vec<&Object> {
        self.parsed(file)
            .entries
            .iter()
            .map(|entry| &entry.object)
            .collect()
    }

    fn read(&mut self, mut wanted: Vec<PathBuf>) {
        while !wanted.is_empty() {
            let repo = &self.repo;
            let mut new = Vec::new();
            for path in wanted
                .into_iter()
                .filter(|path| repo.file(path).is_none() && repo.kustomization(path).is_none())
            {
                if repo.fs.is_folder(&path) {
                    new.extend(
                        kustomize::NAMES
                            .iter()
                            .chain(&["Chart.yaml"])
                            .map(|name| path.join(name)),
                    );
                } else {
                    new.push(path);
                }
            }
            new.retain(|path| repo.file(path).is_none() && repo.fs.is_file(path));
            let files = self.load(new);
            wanted = files
                .into_iter()
                .flat_map(|file| self.repo.references(file))
                .collect();
        }
    }

    fn add(&mut self, texts: Vec<Rendering>) -> Vec<FileId> {
        let parse = |(
            ahead,
            Rendering {
                name,
                text,
                origin,
                is_deployed,
            },
        )| {
            let source = Source::new(
                self.sources.upcoming_id(ahead),
                name,
                None,
                Decoded::from(text),
            );
            let parsed = if is_deployed {
                ParsedFile::read(&self.sources.fs, &source, self.custom, ReadAs::Rendered)
            } else {
                ParsedFile::default()
            };
            (source, parsed, origin)
        };
        let parsed: Vec<_> = texts.into_par_iter().enumerate().map(parse).collect();
        let keep = |(source, parsed, origin): (Source, ParsedFile, Origin)| {
            self.origins.insert(source.id, origin);
            self.keep(source, parsed)
        };
        parsed.into_iter().map(keep).collect()
    }
}
