//! Tells whether a finding or a workload touches the files that were asked about.

use rustc_hash::FxHashSet;

use super::Triage;
use crate::gitops::units::{self, Build};
use crate::pipeline::load::workspace::Workspace;
use crate::source::{FileId, Span};

impl<'a> Triage<'a> {
    pub(super) fn ask_about(&mut self, for_files: Option<&'a FxHashSet<FileId>>) {
        let Workspace { repo, sources, .. } = self.workspace;
        let named: Vec<_> = match &for_files {
            Some(own) => own.iter().collect(),
            None => self.selection.named.iter().collect(),
        };
        self.included.clear();
        for kustomization in named
            .into_iter()
            .filter_map(|&file| repo.kustomization_in(file))
        {
            let contents = units::contents(repo, sources, &Build::of_root(kustomization));
            self.included.extend(
                contents
                    .members
                    .iter()
                    .map(|member| member.file)
                    .chain(contents.data),
            );
        }
        self.for_files = for_files;
    }

    /// What touches a file that was asked about, or is deployed from a folder that was.
    pub(super) fn is_shown(
        &self,
        root: FileId,
        primary: Span,
        spans: impl Iterator<Item = Span>,
    ) -> bool {
        let is_excluded = self.workspace.sources[primary.file]
            .path
            .as_ref()
            .is_some_and(|path| self.project.is_excluded(path));
        let asked_about = self.for_files.unwrap_or(&self.selection.all);
        let is_walked = self.for_files.is_none() && self.selection.walked.contains(&root);
        let mut touched = spans.map(|span| span.file);
        let is_affected = |file| {
            self.workspace
                .origins
                .get(&file)
                .is_some_and(|origin| origin.is_affected)
        };
        !is_excluded
            && (is_walked
                || touched.any(|file| {
                    asked_about.contains(&file)
                        || self.included.contains(&file)
                        || is_affected(file)
                }))
    }

    /// A place, the rendered text that it was traced from, and the files that went into that.
    pub(super) fn with_suspects(&self, traced: Span, rendered: Span) -> Vec<Span> {
        let suspects = self.tracer.suspects(rendered).into_iter();
        suspects
            .map(|file| Span::new(file, 0..0))
            .chain([traced, rendered])
            .collect()
    }
}
