//! Tells which sources are this repository. A path in another one is never looked up here.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Expansion;
use crate::fit::Fit;
use crate::gitops::flux::sources::FluxSource;
use crate::gitops::location::{Reference, Revision, SourceRef};
use crate::gitops::sync::Sync;
use crate::gitops::{Declaration, argo, location, units};
use crate::source::{FileId, FileSystem};
use crate::yaml::{Text, is_placeholder};

/// The source that `flux bootstrap` makes of the repository that it runs in.
pub(super) const FLUX_SYSTEM: &str = "flux-system";

#[derive(Default)]
pub(super) struct ThisRepo {
    /// Those of the checkout's remotes, and of the sources that apply their own declaration.
    urls: FxHashSet<String>,
    /// The Flux sources that do so, and that no file declares.
    names: FxHashSet<String>,
    /// Those that the sources that apply their own declaration follow.
    branches: FxHashSet<String>,
    checked_out: FxHashSet<String>,
    has_remotes: bool,
    /// Some source is known to be this repository, so the others are not.
    is_told: bool,
    /// All paths start from one source.
    has_one_source: bool,
    /// The files that each folder holds, for each way of applying it.
    applied: FxHashMap<(PathBuf, String), Arc<FxHashSet<FileId>>>,
}

impl ThisRepo {
    /// `name` is that of a Flux source. `is_at_top` is for a path that any repository has.
    pub(super) fn is(
        &self,
        name: Option<&str>,
        revision: Option<&Revision>,
        is_at_top: bool,
    ) -> Fit {
        let url = revision
            .map(|revision| &revision.url)
            .filter(|url| !url.is_empty() && !is_placeholder(url));
        match url {
            Some(url) if self.urls.contains(&location::repository_of(url)) => Fit::Yes,
            _ if name == Some(FLUX_SYSTEM) => Fit::Yes,
            None if name.is_some_and(|name| self.names.contains(name)) => Fit::Yes,
            Some(_) if self.is_told => Fit::No,
            // This is how an Application names a chart in a registry.
            Some(url) if is_at_top && name.is_none() && url.starts_with("oci://") => Fit::No,
            Some(_)
                if is_at_top && (self.has_remotes || (name.is_some() && !self.has_one_source)) =>
            {
                Fit::No
            }
            None if is_at_top && name.is_some() => Fit::No,
            _ => Fit::Unknown,
        }
    }

    /// Whether the working tree is of another branch than this one, as far as anything tells.
    pub(super) fn is_other_branch(&self, name: &str) -> bool {
        !self.branches.is_empty()
            && !self.branches.contains(branch(name))
            && !self.checked_out.contains(branch(name))
            && !is_placeholder(name)
    }
}

/// Empty for the default branch, under any of its usual names.
fn branch(name: &str) -> &str {
    match name.trim_start_matches("refs/heads/") {
        "main" | "master" => "",
        other => other,
    }
}

fn text_of(fs: &FileSystem, path: &Path) -> String {
    if !fs.is_file(path) {
        return String::new();
    }
    fs.read(path).map(|read| read.text).unwrap_or_default()
}

/// In a worktree, `.git` is a file that names it.
fn git_folder(fs: &FileSystem, top: &Path) -> PathBuf {
    let own = top.join(".git");
    match text_of(fs, &own).strip_prefix("gitdir:") {
        Some(pointer) => top.join(pointer.trim()),
        None => own,
    }
}

fn checked_out_branch(fs: &FileSystem, top: &Path) -> Option<String> {
    let head = text_of(fs, &git_folder(fs, top).join("HEAD"));
    Some(branch(head.strip_prefix("ref:")?.trim()).to_owned())
}

/// The URLs of a checkout's remotes. A worktree keeps them with its main checkout.
fn remotes(fs: &FileSystem, top: &Path) -> Vec<String> {
    let own = git_folder(fs, top);
    let common = own.join(text_of(fs, &own.join("commondir")).trim());
    let config = text_of(fs, &common.join("config"));
    let sections = config
        .split('[')
        .filter(|section| section.starts_with("remote "));
    let settings = sections
        .flat_map(str::lines)
        .filter_map(|line| line.split_once('='));
    settings
        .filter(|(key, _)| key.trim() == "url")
        .map(|(_, url)| location::repository_of(url.trim().trim_matches('"')))
        .collect()
}

impl Expansion<'_> {
    pub(super) fn find_this_repo(&mut self) {
        let sources = self.files.sources();
        let mut syncs = Vec::new();
        let mut urls = FxHashSet::default();
        let mut checkouts = FxHashSet::default();
        for (file, declaration) in self.files.repo().declarations() {
            match declaration {
                Declaration::Sync(sync) => syncs.push((file, sync.clone())),
                Declaration::Source(source) => urls.extend(
                    source
                        .revision()
                        .map(|revision| location::repository_of(&revision.url)),
                ),
                Declaration::Generator(generator) => {
                    urls.extend(argo::set::repositories(sources, generator))
                }
                _ => {}
            }
            if checkouts.is_empty() && !matches!(declaration, Declaration::Apis(_)) {
                checkouts.extend(
                    sources[file]
                        .path
                        .as_ref()
                        .and_then(|path| sources.fs.git_top(path)),
                );
            }
        }
        self.this_repo.checked_out = checkouts
            .iter()
            .filter_map(|top| checked_out_branch(&sources.fs, top))
            .collect();
        let remotes: Vec<_> = checkouts
            .into_iter()
            .flat_map(|top| remotes(&sources.fs, top))
            .collect();
        let mut used = FxHashSet::default();
        for (file, sync) in &syncs {
            let url = self
                .written_revision(&sync.source, sync, *file)
                .map(|revision| location::repository_of(&revision.url));
            urls.extend(url.clone());
            used.insert(url.or(sync.source.reference().map(|source| source.name.clone())));
        }
        self.this_repo.has_one_source = used.len() == 1;
        self.this_repo.has_remotes = !remotes.is_empty();
        let is_told_by_remote = remotes.iter().any(|remote| urls.contains(remote));
        self.this_repo.urls.extend(remotes);
        let mut own = Vec::new();
        for (file, sync) in &syncs {
            let source = sync
                .source
                .reference()
                .and_then(|source| self.written_source(source, sync, *file));
            let is_own = |other: &FileId| {
                other == file
                    || source.as_ref().is_some_and(|source| {
                        source.meta.extent.file == *other && !sync.is_at_top()
                    })
            };
            let applied = self.applied_as_written(sync, *file);
            let candidates = [
                Some(*file),
                source.as_ref().map(|source| source.meta.extent.file),
            ];
            if candidates.iter().flatten().any(|other| {
                is_own(other)
                    && applied
                        .as_ref()
                        .is_some_and(|applied| applied.contains(other))
            }) {
                own.push((
                    self.written_revision(&sync.source, sync, *file),
                    sync.source.reference(),
                ));
            }
        }
        self.this_repo.is_told = is_told_by_remote || !own.is_empty();
        for (revision, reference) in own {
            if let Some(revision) = &revision
                && !revision.is_pinned
                && !revision.url.starts_with("oci://")
                && !is_placeholder(&revision.name)
            {
                self.this_repo
                    .branches
                    .insert(branch(&revision.name).to_owned());
            }
            self.this_repo
                .urls
                .extend(revision.map(|revision| location::repository_of(&revision.url)));
            self.this_repo
                .names
                .extend(reference.map(|source| source.name.clone()));
        }
    }

    fn written_source(
        &self,
        source: &Reference,
        sync: &Sync,
        file: FileId,
    ) -> Option<Arc<FluxSource>> {
        let namespace = source
            .namespace
            .as_ref()
            .or(sync.meta.namespace.as_ref())
            .map(Text::to_string);
        self.known
            .written_source(source, namespace.as_ref(), file, self.files.sources())
    }

    fn written_revision(&self, source: &SourceRef, sync: &Sync, file: FileId) -> Option<Revision> {
        match source {
            SourceRef::Url(revision) => Some(revision.clone()),
            SourceRef::Flux(reference) => self
                .written_source(reference, sync, file)?
                .revision()
                .cloned(),
        }
    }

    /// The files here that a sync applies, with no patch or variable taken into account.
    pub(super) fn applied_as_written(
        &mut self,
        sync: &Arc<Sync>,
        file: FileId,
    ) -> Option<Arc<FxHashSet<FileId>>> {
        let source = sync
            .source
            .reference()
            .and_then(|source| self.written_source(source, sync, file));
        let located = self.locate_here(&sync.source, source.as_deref(), &sync.path, file)?;
        let key = (
            located.path.clone(),
            sync.argo()
                .map(|argo| argo.directory.patterns())
                .unwrap_or_default(),
        );
        if let Some(known) = self.this_repo.applied.get(&key) {
            return Some(known.clone());
        }
        let files = match self.build_of(sync, &located, None) {
            Some(build) => {
                let contents = units::contents(self.files.repo(), self.files.sources(), &build);
                contents.members.iter().map(|member| member.file).collect()
            }
            None => FxHashSet::from_iter(self.files.repo().file(&located.path.join("Chart.yaml"))),
        };
        Some(
            self.this_repo
                .applied
                .entry(key)
                .or_insert(Arc::new(files))
                .clone(),
        )
    }

    /// Whether a declaration in `file` applies `root`.
    pub(super) fn applies(
        &mut self,
        declaration: &Declaration,
        file: FileId,
        root: FileId,
    ) -> bool {
        matches!(declaration, Declaration::Sync(sync) if self.applied_as_written(sync, file).is_some_and(|applied| applied.contains(&root)))
    }

    /// All that is applied together with `root` by the syncs in these files.
    pub(super) fn applied_by(&mut self, files: &[FileId], root: FileId) -> Vec<FileId> {
        for &file in files {
            for declaration in self.files.repo().declared_in(file).to_vec() {
                if let Declaration::Sync(sync) = &declaration
                    && let Some(applied) = self
                        .applied_as_written(sync, file)
                        .filter(|applied| applied.contains(&root))
                {
                    return applied.iter().copied().collect();
                }
            }
        }
        Vec::new()
    }
}
