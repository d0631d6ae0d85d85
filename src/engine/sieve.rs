//! Decides which findings are shown, at what level, and at which line.

use rustc_hash::FxHashSet;

use super::focus::Focus;
use super::ignores::Ignores;
use super::judge::{Judgement, Raised};
use super::outcome::{Outcome, Skipped};
use super::project::Project;
use super::rendering::Prepared;
use super::workspace::Workspace;
use crate::finding::{Finding, Rule, Severity};
use crate::gitops::trace::Tracer;
use crate::gitops::units;
use crate::rules;
use crate::source::{FileId, Span};

pub(super) struct Sieve<'a, 'o> {
    project: &'a Project<'a>,
    focus: &'a Focus,
    workspace: &'a Workspace<'a>,
    tracer: Tracer<'a>,
    ignores: Ignores<'a>,
    /// Those of the group at hand.
    for_files: Option<FxHashSet<FileId>>,
    /// What the kustomizations among the named files include.
    included: FxHashSet<FileId>,
    outcome: &'o mut Outcome,
}

impl<'a, 'o> Sieve<'a, 'o> {
    pub(super) fn new(
        project: &'a Project<'a>,
        workspace: &'a Workspace<'a>,
        focus: &'a Focus,
        outcome: &'o mut Outcome,
    ) -> Self {
        let ignores = Ignores::new(
            workspace
                .contents
                .values()
                .flat_map(|contents| &contents.marks),
            project.config,
        );
        let tracer = Tracer::new(workspace.sources, &workspace.repo, &workspace.origins);
        Self {
            project,
            focus,
            workspace,
            tracer,
            ignores,
            for_files: None,
            included: FxHashSet::default(),
            outcome,
        }
    }

    fn ask_about(&mut self, for_files: Option<FxHashSet<FileId>>) {
        let Workspace { repo, sources, .. } = self.workspace;
        let named: Vec<_> = match &for_files {
            Some(own) => own.iter().collect(),
            None => self.focus.named.iter().collect(),
        };
        self.included.clear();
        for kustomization in named
            .into_iter()
            .filter_map(|&file| repo.kustomization_in(file))
        {
            self.included
                .extend(units::of_root(repo, sources, kustomization).files());
        }
        self.for_files = for_files;
    }

    /// What touches a file that was asked about, or is deployed from a folder that was.
    fn is_shown(&self, root: FileId, primary: Span, spans: impl Iterator<Item = Span>) -> bool {
        let is_excluded = self.workspace.sources[primary.file]
            .path
            .as_ref()
            .is_some_and(|path| self.project.is_excluded(path));
        let asked_about = self.for_files.as_ref().unwrap_or(&self.focus.all);
        let is_walked = self.for_files.is_none() && self.focus.walked.contains(&root);
        let mut touched = spans
            .map(|span| span.file)
            .chain(self.tracer.suspects(primary));
        !is_excluded
            && (is_walked
                || touched.any(|file| asked_about.contains(&file) || self.included.contains(&file)))
    }

    pub(super) fn take_group(
        &mut self,
        for_files: Option<FxHashSet<FileId>>,
        prepared: Prepared,
        judgement: Judgement,
        has_inventory: bool,
    ) {
        self.ask_about(for_files);
        let earlier = self.outcome.findings.len();
        let failures = prepared.failures.into_iter().map(|(root, finding)| Raised {
            finding,
            root,
            subject: None,
        });
        judgement
            .findings
            .into_iter()
            .chain(failures)
            .for_each(|raised| self.take(raised));
        // A finding in a patch is about a workload that another file names.
        let blamed: FxHashSet<_> = self.outcome.findings[earlier..]
            .iter()
            .filter_map(|finding| finding.object.clone())
            .collect();
        for (root, mut workload) in judgement.workloads {
            let is_blamed = self.workspace.origins.contains_key(&workload.span.file)
                && blamed.contains(&workload.id);
            workload.span = self.tracer.trace(workload.span);
            if is_blamed || self.is_shown(root, workload.span, std::iter::once(workload.span)) {
                self.outcome.lacks_inventory |= !has_inventory;
                self.outcome.workloads.push(workload);
            }
        }
        for unseen in prepared.unseen {
            let span = self.tracer.trace(unseen.span);
            if self.is_shown(unseen.root, span, std::iter::once(span)) {
                let file = self.workspace.sources[span.file].name.clone();
                self.outcome.skipped.push(Skipped {
                    file,
                    reason: unseen.reason,
                    unchecked: true,
                    object: Some(unseen.what),
                });
            }
        }
        if let Some(mut table) = judgement.table {
            table.rows.retain(|row| {
                self.is_shown(
                    row.root,
                    row.span,
                    std::iter::once(self.tracer.trace(row.span)),
                )
            });
            self.outcome.tables.push(table);
        }
    }

    fn take(
        &mut self,
        Raised {
            mut finding,
            root,
            subject,
        }: Raised,
    ) {
        let level = self.project.config.levels.get(finding.rule.id);
        finding.severity = level.map_or(finding.severity, |&level| level.min(finding.ceiling));
        let mut is_ignored = self.ignores.by_mark(&finding, subject);
        if !self.workspace.origins.is_empty() {
            finding = self.traced(finding);
            let subject = subject.map(|span| self.tracer.trace(span));
            is_ignored |= self.ignores.by_mark(&finding, subject);
        }
        is_ignored |= self
            .ignores
            .by_config(&finding, &self.workspace.sources[finding.primary.span.file]);
        if finding.severity == Severity::Off
            || !self.is_shown(root, finding.primary.span, finding.spans())
        {
            return;
        }
        if is_ignored || self.project.options.ignored.contains(&finding.rule) {
            self.outcome.ignored += 1;
        } else {
            self.outcome.findings.push(finding);
        }
    }

    fn traced(&self, mut finding: Finding) -> Finding {
        finding.primary.span = self.tracer.trace(finding.primary.span);
        let related = std::mem::take(&mut finding.related);
        finding.notes(
            related
                .into_iter()
                .map(|note| (self.tracer.trace(note.span), note.text)),
        )
    }

    /// Takes the findings that belong to no group.
    pub(super) fn finish(mut self, has_inventory: bool) {
        let workspace = self.workspace;
        self.ask_about(None);
        for (&file, contents) in &workspace.contents {
            let root = workspace
                .origins
                .get(&file)
                .map_or(file, |origin| origin.root);
            contents.findings.iter().for_each(|finding| {
                self.take(Raised {
                    finding: finding.clone(),
                    root,
                    subject: None,
                })
            });
        }
        let options = self.project.options;
        let config = self.project.config;
        let is_shown =
            |file| self.focus.all.contains(&file) || workspace.origins.contains_key(&file);
        self.outcome
            .faults
            .extend(self.ignores.unknown_rules(is_shown));
        // An ignore is unused only if its rule had every chance: with the nodes, and with each chart rendered.
        let has_run = |rule: &Rule| {
            config.level(rule) != Severity::Off
                && (has_inventory || rules::NEED_NO_INVENTORY.contains(&rule))
                && options.cluster.is_none()
        };
        let saw_all = self.focus.is_whole_project && self.outcome.coverage().2 == 0;
        for finding in self.ignores.unused(workspace.sources, has_run, saw_all) {
            let file = finding.primary.span.file;
            let is_entry = workspace.sources[file].path == config.path;
            let root = self
                .focus
                .walked
                .iter()
                .copied()
                .min()
                .filter(|_| is_entry)
                .unwrap_or(file);
            self.take(Raised {
                finding,
                root,
                subject: None,
            });
        }
    }
}
