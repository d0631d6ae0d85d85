//! Counts the files that were read, and what went unchecked in them.

use super::Triage;
use crate::fatal::Fatal;
use crate::gitops::trace::Tracer;
use crate::gitops::units::{RenderFailure, Role, Unit};
use crate::pipeline::analyze::Reported;
use crate::pipeline::load::parsed::Skip;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::outcome::{Outcome, Skipped};
use crate::rules::render_failed;
use crate::source::{FileId, Span};

pub(super) fn skipped(file: &str, skip: &Skip) -> Skipped {
    let object = match skip {
        Skip::Object { what, .. } => Some(what.clone()),
        _ => None,
    };
    Skipped {
        object,
        ..Skipped::new(file, skip.reason(), skip.may_hold_pods())
    }
}

fn add_skips(workspace: &Workspace<'_>, tracer: &Tracer<'_>, file: FileId, outcome: &mut Outcome) {
    // A patch or a values file may look like a workload that lacks something.
    let is_understood = workspace.understood.contains(&file);
    for skip in &workspace.parsed(file).skipped {
        let span = match skip {
            Skip::Object { name, .. } => *name,
            _ => Span::new(file, 0..0),
        };
        if !is_understood || matches!(skip, Skip::Unreadable(_)) {
            let span = tracer.place(span);
            let source = &workspace.sources[span.file];
            outcome.skipped.push(Skipped {
                offset: source.path.is_some().then_some(span.start),
                path: source.path.clone(),
                ..skipped(&source.name, skip)
            });
        }
    }
}

impl Triage<'_> {
    /// Counts the files that were asked about, and what was passed over in them.
    pub(super) fn count_files(&mut self) {
        let Self {
            workspace,
            selection,
            outcome,
            tracer,
            ..
        } = self;
        outcome.files = selection.all.len();
        outcome.checked.extend(&selection.all);
        if !self.project.options.only_findings {
            outcome.documents = selection
                .all
                .iter()
                .map(|&file| workspace.parsed(file).documents)
                .sum();
        }
        for &file in &selection.all {
            if !workspace.skipped(file).is_empty() && self.counted.insert(file) {
                add_skips(workspace, tracer, file, outcome);
            }
        }
        // A file that was named is meant, so failing to read it is no pass.
        for &file in selection.named.iter().chain(&selection.streams) {
            for skip in &workspace.parsed(file).skipped {
                if let Skip::Unreadable(cause) = skip {
                    let name = &workspace.sources[file].name;
                    outcome
                        .faults
                        .push(Fatal::new(format!("cannot read {name}: {cause}")));
                    break;
                }
            }
        }
    }

    /// What a unit deploys from a file that was not itself asked about, such as a rendered text.
    pub(super) fn count_skips_of(&mut self, unit: &Unit) {
        for member in unit.with_role(Role::Resource) {
            let has_skips = self
                .workspace
                .skipped(member.file)
                .iter()
                .any(Skip::may_hold_pods);
            if !has_skips {
                continue;
            }
            let whole = self.workspace.sources[member.file].whole();
            if self.is_shown(
                unit.root,
                whole,
                self.with_suspects(self.tracer.place(whole), whole)
                    .into_iter(),
            ) && self.counted.insert(member.file)
            {
                add_skips(self.workspace, &self.tracer, member.file, &mut self.outcome);
            }
        }
    }

    pub(super) fn count_gaps_of(&mut self, unit: &Unit) {
        for gap in &unit.gaps {
            if let Some(changed) = &self.project.options.changed_since {
                let is_changed = |file: &FileId| {
                    let path = self.workspace.sources[*file].path.as_ref();
                    path.is_some_and(|path| changed.paths.contains(path))
                };
                if unit.is_affected || unit.data.iter().any(is_changed) {
                    self.outcome.touched.insert(gap.what.clone());
                }
            }
            let span = self.tracer.place(gap.span);
            if unit.is_affected || self.is_shown(unit.root, span, std::iter::once(span)) {
                let source = &self.workspace.sources[span.file];
                let skipped = Skipped::new(&source.name, gap.reason.clone(), true);
                self.outcome.skipped.push(Skipped {
                    object: Some(gap.what.clone()),
                    path: source.path.clone(),
                    fails_the_run: gap.fails_the_run,
                    offset: source.path.is_some().then_some(span.start),
                    ..skipped
                });
            }
        }
        for RenderFailure {
            program,
            what,
            span,
            output,
        } in &unit.failures
        {
            let finding = render_failed::check(program, what, *span, output);
            // Whichever of its inputs was asked about may be the cause.
            let is_asked_about = unit.is_affected
                || unit.files().any(|file| {
                    self.for_files
                        .unwrap_or(&self.selection.all)
                        .contains(&file)
                });
            self.take_as(
                Reported {
                    finding,
                    root: unit.root,
                    subject: Some(*span),
                },
                is_asked_about,
            );
        }
    }
}
