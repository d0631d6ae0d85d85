//! Reads a project's files in parallel, and then whatever they refer to.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::Contents;
use crate::fix::files::Edited;
use crate::gitops::trace::{Origin, Origins};
use crate::gitops::{Repo, kustomization};
use crate::manifest::custom::CustomResources;
use crate::source::read::{self, Decoded};
use crate::source::{FileId, Source, Sources, walk};

pub(super) struct Workspace<'a> {
    pub sources: &'a mut Sources,
    pub repo: Repo,
    pub contents: FxHashMap<FileId, Contents>,
    pub origins: Origins,
    /// Files that could not be read, each with the reason.
    pub unreadable: FxHashMap<FileId, String>,
    /// Files that hold no object, and have their use as patches or values.
    pub understood: FxHashSet<FileId>,
    /// Folders whose files have all been read.
    pub walked: Vec<PathBuf>,
    custom: &'a CustomResources,
    edited: &'a Edited,
}

impl<'a> Workspace<'a> {
    pub(super) fn new(
        sources: &'a mut Sources,
        custom: &'a CustomResources,
        edited: &'a Edited,
        home: Option<&Path>,
    ) -> Self {
        Self {
            sources,
            repo: Repo::new(home),
            understood: FxHashSet::default(),
            contents: FxHashMap::default(),
            origins: Origins::default(),
            unreadable: FxHashMap::default(),
            walked: Vec::new(),
            custom,
            edited,
        }
    }

    /// Reads those that are new, in the order of their paths.
    pub(super) fn load(
        &mut self,
        mut files: Vec<PathBuf>,
        name: &(impl Fn(&Path) -> String + Sync),
    ) -> Vec<FileId> {
        files.par_sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
        files.retain(|path| self.repo.file(path).is_none());
        let read = |(ahead, path): (usize, PathBuf)| {
            let (mut decoded, fault) = read::file(&path).map_or_else(
                |error| (Decoded::from(String::new()), Some(error.to_string())),
                |decoded| (decoded, None),
            );
            if let Some(text) = self.edited.text_of(&path) {
                text.clone_into(&mut decoded.text);
            }
            let mut source = Source::new(
                self.sources.upcoming_id(ahead),
                name(&path),
                Some(path),
                decoded,
            );
            let contents = Contents::read(&source, self.custom, false);
            if contents.is_spent() {
                source.decoded.text = String::new();
            }
            (source, contents, fault)
        };
        let loaded: Vec<_> = files
            .into_par_iter()
            .enumerate()
            .with_max_len(16)
            .map(read)
            .collect();
        let keep = |(source, contents, fault): (Source, Contents, Option<String>)| {
            self.unreadable
                .extend(fault.map(|fault| (source.id, fault)));
            self.keep(source, contents, None)
        };
        loaded.into_iter().map(keep).collect()
    }

    /// Adds text that has no file: standard input, or what was rendered from `origin`.
    pub(super) fn add_stream(
        &mut self,
        name: String,
        decoded: Decoded,
        origin: Option<Origin>,
    ) -> FileId {
        let source = Source::new(self.sources.upcoming_id(0), name, None, decoded);
        let contents = Contents::read(&source, self.custom, origin.is_some());
        let anchor = origin
            .as_ref()
            .and_then(|origin| self.sources[origin.root].path.clone());
        self.origins
            .extend(origin.map(|origin| (source.id, origin)));
        self.keep(source, contents, anchor.as_deref())
    }

    fn keep(&mut self, source: Source, mut contents: Contents, anchor: Option<&Path>) -> FileId {
        if let Some(path) = &source.path {
            self.repo.add(path, &source);
        }
        self.repo.declare(
            source.id,
            source.path.as_deref().or(anchor),
            std::mem::take(&mut contents.declarations),
        );
        self.contents.insert(source.id, contents);
        self.sources.push(source)
    }

    /// Reads what `files` refer to, and so on, whether or not a walk would have found it.
    pub(super) fn follow(
        &mut self,
        mut files: Vec<FileId>,
        name: &(impl Fn(&Path) -> String + Sync),
    ) {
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
                    .any(|walked| folder.starts_with(walked) && !is_hidden(walked, &folder))
                {
                    wanted.extend(walk::walk(&folder, None).files);
                }
            }
            wanted.retain(|path| {
                self.repo.file(path).is_none()
                    && self.repo.kustomization(path).is_none()
                    && seen.insert(path.clone())
            });
            let itself_or_its_head = |path: PathBuf| {
                let heads = kustomization::NAMES
                    .iter()
                    .chain(&["Chart.yaml"])
                    .map(|name| path.join(name));
                heads
                    .chain([path.clone()])
                    .filter(|path| path.is_file())
                    .collect::<Vec<_>>()
            };
            files = self.load(
                wanted.into_iter().flat_map(itself_or_its_head).collect(),
                name,
            );
        }
    }
}

/// Whether a walk from `top` passes `folder` by.
fn is_hidden(top: &Path, folder: &Path) -> bool {
    folder.strip_prefix(top).is_ok_and(|rest| {
        rest.iter()
            .any(|name| name.as_encoded_bytes().starts_with(b"."))
    })
}
