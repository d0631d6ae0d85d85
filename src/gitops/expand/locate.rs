//! Finds a path of a source: in this repository, or in the cached copy of another.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{Declared, Expansion};
use crate::fit::Fit;
use crate::gitops::doubt::Doubt;
use crate::gitops::flux::sources::{Content, FluxSource};
use crate::gitops::location::{Revision, SourceRef};
use crate::gitops::render::Failure;
use crate::gitops::{gap, render};
use crate::source::FileId;
use crate::yaml::is_placeholder;

pub(super) struct Located {
    pub path: PathBuf,
    /// That of its source.
    pub top: PathBuf,
    /// The source's own patterns for what to leave out.
    pub ignored: String,
    pub doubt: Option<Doubt>,
}

fn revision_of<'s>(source: &'s SourceRef, flux: Option<&'s FluxSource>) -> Option<&'s Revision> {
    match source {
        SourceRef::Url(revision) => Some(revision),
        SourceRef::Flux(_) => flux?.revision(),
    }
}

impl Expansion<'_> {
    fn is_this_repo(&self, source: &SourceRef, flux: Option<&FluxSource>, path: &str) -> Fit {
        let name = source.reference().map(|reference| reference.name.as_str());
        self.this_repo.is(
            name,
            revision_of(source, flux),
            path.trim_matches(['.', '/']).is_empty(),
        )
    }

    /// `flux` is the object that `source` names, and `file` holds the declaration.
    pub(super) fn locate_here(
        &self,
        source: &SourceRef,
        flux: Option<&FluxSource>,
        path: &str,
        file: FileId,
    ) -> Option<Located> {
        let repo = self.files.repo();
        let candidates = match flux.map(|flux| &flux.content) {
            Some(Content::Artifact(artifact)) => artifact.origins(path).collect(),
            _ if self.is_this_repo(source, flux, path) == Fit::No => return None,
            _ => vec![PathBuf::from(path)],
        };
        let tops = repo.tops(&self.files.sources()[file]);
        let (path, top) = candidates.iter().find_map(|path| {
            tops.iter()
                .find_map(|&top| Some((repo.below(top, path)?, top)))
        })?;
        // An artifact is built anew from the merge, whatever its tag.
        let is_git = flux.is_none_or(|flux| matches!(flux.content, Content::Git(_)));
        let doubt = match revision_of(source, flux).filter(|_| is_git) {
            Some(revision) if revision.is_pinned => Some(Doubt::PINNED),
            Some(revision) if self.this_repo.is_other_branch(&revision.name) => {
                Some(Doubt::OTHER_BRANCH)
            }
            _ => None,
        };
        let ignored = flux.map(|flux| flux.ignored.clone()).unwrap_or_default();
        Some(Located {
            path,
            top: top.to_owned(),
            ignored,
            doubt,
        })
    }

    /// The other repository that a path is in, if that is one that git can fetch.
    pub(super) fn other_repository<T>(
        &self,
        source: &SourceRef,
        path: &str,
        from: &Declared<T>,
    ) -> Result<Revision, Failure> {
        let flux = source
            .reference()
            .and_then(|reference| self.flux_source(reference, from));
        let flux = flux.as_deref();
        if is_placeholder(path) {
            return Err(self.unfilled());
        }
        if self.is_this_repo(source, flux, path) == Fit::Yes
            || self
                .locate_here(source, flux, path, from.context.root)
                .is_some()
        {
            return Err(Failure::unavailable(gap::PATH_MISSING));
        }
        match (flux.map(|flux| &flux.content), revision_of(source, flux)) {
            (Some(Content::Git(_)) | None, Some(revision))
                if is_placeholder(&revision.url) || is_placeholder(&revision.name) =>
            {
                Err(self.unfilled())
            }
            (Some(Content::Git(_)) | None, Some(revision))
                if !revision.url.is_empty() && !revision.url.starts_with("oci://") =>
            {
                Ok(revision.clone())
            }
            (None, Some(revision)) if revision.url.starts_with("oci://") => {
                Err(Failure::unavailable(gap::ARTIFACT))
            }
            (None, _) => Err(Failure::unavailable(gap::PATH_MISSING)),
            (Some(_), _) => Err(Failure::unavailable(gap::ARTIFACT)),
        }
    }

    pub(super) fn unfilled(&self) -> Failure {
        Failure::unavailable(if self.request.renderer.is_some() {
            gap::PLACEHOLDER
        } else {
            gap::PLACEHOLDER_UNRENDERED
        })
    }

    pub(super) fn locate<T>(
        &mut self,
        source: &SourceRef,
        path: &str,
        from: &Declared<T>,
    ) -> Result<Located, Failure> {
        let flux = source
            .reference()
            .and_then(|reference| self.flux_source(reference, from));
        if let Some(located) = self.locate_here(source, flux.as_deref(), path, from.context.root) {
            return Ok(located);
        }
        let revision = self.other_repository(source, path, from)?;
        let renderer = self
            .renderer(&from.context)
            .ok_or(Failure::unavailable(gap::OTHER_REPOSITORY))?;
        let top = renderer.fetch_repository(&revision, gap::OTHER_REPOSITORY)?;
        self.files.repo_mut().allow(&top);
        let path = self
            .files
            .repo()
            .below(&top, Path::new(path))
            .ok_or(Failure::unavailable(gap::NOT_IN_ITS_SOURCE))?;
        Ok(Located {
            path,
            top,
            ignored: flux.map(|flux| flux.ignored.clone()).unwrap_or_default(),
            doubt: None,
        })
    }

    /// Fetches these side by side, so that [`Self::locate`] need not wait for each in turn.
    pub(super) fn fetch_ahead(&self, revisions: FxHashSet<Revision>) {
        if let Some(renderer) = self.request.renderer {
            let revisions = Vec::from_iter(revisions);
            render::each(&revisions, |revision| {
                drop(renderer.fetch_repository(revision, gap::OTHER_REPOSITORY))
            });
        }
    }
}
