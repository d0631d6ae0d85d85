//! Every file of a project that has been read, parsed in parallel.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cache::{File, ParseCache};
use super::parsed::{ParsedFile, ReadAs, Skip};
use super::spellings::Spellings;
use crate::gitops::expand::{Files, Rendering};
use crate::gitops::other_tools::ToolFolder;
use crate::gitops::trace::{Origin, Origins};
use crate::gitops::{Repo, kustomize};
use crate::manifest::Object;
use crate::manifest::custom::CustomResources;
use crate::pipeline::project::Project;
use crate::source::read::Decoded;
use crate::source::{FileId, FileSystem, Source, Sources};

pub(crate) struct Workspace<'a> {
    pub sources: &'a mut Sources,
    pub repo: Repo,
    /// What each rendered text was made from.
    pub origins: Origins,
    /// Files that hold no object, and have their use as patches or values.
    pub understood: FxHashSet<FileId>,

    parsed: FxHashMap<FileId, Arc<ParsedFile>>,
    /// The few that have findings of their own, ignore comments or skipped parts.
    with_remarks: FxHashSet<FileId>,
    /// Files that turned out to be patches, parsed as such.
    patches: FxHashMap<FileId, ParsedFile>,
    custom: &'a CustomResources,
    spellings: Spellings<'a>,
    cache: Option<&'a ParseCache>,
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
            with_remarks: FxHashSet::default(),
            patches: FxHashMap::default(),
            custom: &config.custom,
            spellings: Spellings::new(project),
            cache: project.options.parse_cache.as_deref(),
        }
    }

    /// What it owns, for another thread to drop.
    pub(crate) fn into_owned(self) -> impl Send + use<> {
        (self.repo, self.origins, self.parsed)
    }

    pub(crate) fn parsed(&self, file: FileId) -> &ParsedFile {
        self.patches
            .get(&file)
            .unwrap_or_else(|| &self.parsed[&file])
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = (FileId, &ParsedFile)> {
        self.parsed.iter().map(|(&file, parsed)| (file, &**parsed))
    }

    pub(crate) fn files_with_remarks(&self) -> impl Iterator<Item = (FileId, &ParsedFile)> {
        self.with_remarks
            .iter()
            .map(|&file| (file, &*self.parsed[&file]))
    }

    /// What was passed over in a file.
    pub(crate) fn skipped(&self, file: FileId) -> &[Skip] {
        if self.with_remarks.contains(&file) || self.patches.contains_key(&file) {
            return &self.parsed(file).skipped;
        }
        &[]
    }

    /// Reads those that are new, in the order of their paths.
    pub(crate) fn load(&mut self, mut files: Vec<PathBuf>) -> Vec<FileId> {
        files.par_sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        files.retain(|path| self.repo.file(path).is_none());
        let id = |ahead| self.sources.upcoming_id(ahead);
        let mut loaded = match self.cache {
            Some(cache) => cache.unchanged(&files, id),
            None => vec![None; files.len()],
        };
        let unread: Vec<_> = loaded
            .iter_mut()
            .enumerate()
            .filter(|(_, file)| file.is_none())
            .collect();
        unread
            .into_par_iter()
            .with_max_len(16)
            .for_each(|(ahead, file)| *file = Some(self.read_file(id(ahead), &files[ahead])));
        self.parsed.reserve(loaded.len());
        let loaded = loaded.into_iter().flatten();
        let ids: Vec<_> = loaded.map(|file| self.keep(file)).collect();
        self.repo
            .add_paths(files.into_iter().zip(ids.iter().copied()));
        ids
    }

    /// What reports call a file.
    pub(crate) fn name(&self, path: &Path) -> String {
        self.spellings.name(path)
    }

    fn read_file(&self, id: FileId, path: &Path) -> File {
        let source = |decoded| Source::new(id, self.name(path), Some(path.to_owned()), decoded);
        match self.sources.fs.read(path) {
            Ok(decoded) => self.parse(source(decoded), &self.repo.fs, ReadAs::Manifest),
            Err(error) => {
                let parsed = ParsedFile::from(Skip::Unreadable(error.to_string()));
                (source(String::new().into()).into(), parsed.into())
            }
        }
    }

    fn parse(&self, source: Source, fs: &FileSystem, read_as: ReadAs) -> File {
        let parse = |mut source: Source| {
            let parsed = ParsedFile {
                tool_folder: ToolFolder::of_file(&source),
                ..ParsedFile::read(fs, &source, self.custom, read_as)
            };
            // A chart's values may look like an object.
            if source.path.is_some() && parsed.needs_no_text() && !source.name.contains("values") {
                source.decoded.text = String::new();
            }
            (source.into(), parsed.into())
        };
        match self.cache {
            Some(cache) => cache.parsed(source, parse),
            None => parse(source),
        }
    }

    /// Adds what was read from standard input or a pipe.
    pub(crate) fn add_stream(&mut self, name: String, decoded: Decoded) -> FileId {
        let source = Source::new(self.sources.upcoming_id(0), name, None, decoded);
        self.keep(self.parse(source, &self.sources.fs, ReadAs::Manifest))
    }

    fn keep(&mut self, (source, parsed): File) -> FileId {
        self.repo.declare(source.id, &parsed.declarations);
        let tool_folders = &mut self.repo.other_tools.folders;
        tool_folders.extend(parsed.tool_folder.clone());
        if !(parsed.findings.is_empty() && parsed.marks.is_empty() && parsed.skipped.is_empty()) {
            self.with_remarks.insert(source.id);
        }
        self.parsed.insert(source.id, parsed);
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
            let file = if is_deployed {
                self.parse(source, &self.sources.fs, ReadAs::Rendered)
            } else {
                (source.into(), Arc::default())
            };
            (file, origin)
        };
        let parsed: Vec<_> = texts.into_par_iter().enumerate().map(parse).collect();
        let keep = |(file, origin): (File, Origin)| {
            self.origins.insert(file.0.id, origin);
            self.keep(file)
        };
        parsed.into_iter().map(keep).collect()
    }
}
