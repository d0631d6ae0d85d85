//! Step 4: decides which findings are shown, at what level, and at which line.

mod account;
mod asked_about;
mod ignores;
mod tracing;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::gitops::doubt::Doubt;
use crate::gitops::trace::Tracer;
use crate::gitops::units::Unit;
use crate::pipeline::analyze::{Analysis, GroupAnalysis, Reported};
use crate::pipeline::load::Selection;
use crate::pipeline::load::parsed::Skip;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::outcome::{Outcome, Skipped};
use crate::pipeline::plan::Plan;
use crate::pipeline::plan::deployment::Deployment;
use crate::pipeline::plan::group::Purpose;
use crate::pipeline::project::Project;
use crate::pipeline::triage::ignores::Ignores;
use crate::rules;
use crate::rules::{Finding, Rule};
use crate::severity::Severity;
use crate::source::{FileId, Span};

pub(crate) fn triage(project: &Project<'_>, plan: &Plan<'_>, analysis: Analysis) -> Outcome {
    let workspace = &plan.workspace;
    let marks = workspace
        .files_with_remarks()
        .flat_map(|(_, parsed)| &parsed.marks);
    let mut triage = Triage {
        project,
        selection: &plan.selection,
        workspace,
        tracer: Tracer::new(workspace.sources, &workspace.repo, &workspace.origins),
        ignores: Ignores::new(marks, &project.config),
        for_files: None,
        included: FxHashSet::default(),
        counted: FxHashSet::default(),
        anchored: FxHashMap::default(),
        outcome: Outcome::default(),
    };
    for (path, name, cause) in &plan.selection.unreadable {
        let skipped = account::skipped(name, &Skip::Unreadable(cause.clone()));
        triage.outcome.skipped.push(Skipped {
            path: Some(path.clone()),
            ..skipped
        });
    }
    for ((group, deployment), analysis) in plan.groups.iter().zip(analysis.groups) {
        triage.ask_about(group.for_files.as_ref());
        triage.take_group(
            deployment,
            analysis,
            group.purpose,
            plan.inventories.of(group).is_some(),
        );
    }
    triage.take_the_rest(&unapplied_files(plan), !plan.inventories.is_empty());
    triage.count_files();
    for remark in plan.inventories.remarks() {
        triage
            .outcome
            .skipped
            .push(Skipped::new(&remark.file, remark.reason.clone(), false));
    }
    triage.outcome.rendered.extend(workspace.origins.keys());
    triage.outcome.saw_whole_project = plan.selection.is_whole_project;
    triage.outcome
}

/// The files that nothing applies, each with the doubt that says so.
fn unapplied_files(plan: &Plan<'_>) -> FxHashMap<FileId, Doubt> {
    let units = || {
        plan.groups
            .iter()
            .flat_map(|(_, deployment)| &deployment.units)
    };
    let mut unapplied = FxHashMap::default();
    for unit in units() {
        if let Some(doubt) = unit.doubt.filter(|doubt| doubt.is_unapplied()) {
            unapplied.extend(unit.members.iter().map(|member| (member.file, doubt)));
        }
    }
    if !unapplied.is_empty() {
        for member in units()
            .filter(|unit| !unit.doubt.is_some_and(Doubt::is_unapplied))
            .flat_map(Unit::as_written)
        {
            unapplied.remove(&member.file);
        }
    }
    unapplied
}

struct Triage<'a> {
    project: &'a Project<'a>,
    selection: &'a Selection,
    workspace: &'a Workspace<'a>,
    tracer: Tracer<'a>,
    ignores: Ignores<'a>,
    /// Those of the group at hand.
    for_files: Option<&'a FxHashSet<FileId>>,
    /// What the kustomizations among the named files include.
    included: FxHashSet<FileId>,
    /// The files whose skipped parts are in the outcome.
    counted: FxHashSet<FileId>,
    /// The documents of each file that has a fix, if it may have anchors.
    anchored: FxHashMap<FileId, Option<Vec<crate::source::split::Document>>>,
    outcome: Outcome,
}

impl Triage<'_> {
    /// Takes away a fix that an alias would carry to other places.
    fn verify_fix(&mut self, finding: &mut Finding) {
        let Some(fix) = &finding.fix else { return };
        let source = &self.workspace.sources[fix.file()];
        let with_anchors = || {
            // A script's `&&` is no anchor.
            let is_name = |next: char| next != '&' && !next.is_whitespace();
            let mut rests = source.text().split(" &").skip(1);
            rests
                .any(|rest| rest.starts_with(is_name))
                .then(|| crate::source::split::documents(source))
        };
        if let Some(documents) = self.anchored.entry(source.id).or_insert_with(with_anchors)
            && !fix.does_only_what_it_means(source, documents)
        {
            finding.fix = None;
        }
    }

    fn take_group(
        &mut self,
        deployment: &Deployment,
        analysis: GroupAnalysis,
        purpose: Purpose,
        has_inventory: bool,
    ) {
        let earlier = self.outcome.findings.len();
        analysis
            .findings
            .into_iter()
            .for_each(|reported| self.take(reported));
        if purpose != Purpose::Deployed {
            return self.keep_what_is_new(earlier);
        }
        // A finding in a patch is about a workload that another file names.
        let blamed: FxHashSet<_> = self.outcome.findings[earlier..]
            .iter()
            .filter_map(|finding| finding.object.clone())
            .collect();
        let put_off = deployment
            .units
            .iter()
            .filter(|unit| unit.is_put_off)
            .flat_map(|unit| &unit.members);
        let put_off: FxHashSet<_> = put_off.map(|member| member.file).collect();
        for (root, mut workload) in analysis
            .workloads
            .into_iter()
            .filter(|(_, workload)| !put_off.contains(&workload.span.file))
        {
            let rendered = workload.span;
            workload.declared_in = self.tracer.declaration_of(rendered.file);
            let is_blamed = self.workspace.origins.contains_key(&rendered.file)
                && blamed.contains(&workload.id);
            workload.span = self.tracer.place(rendered);
            if is_blamed
                || self.is_shown(
                    root,
                    workload.span,
                    self.with_suspects(workload.span, rendered).into_iter(),
                )
            {
                self.outcome.lacks_inventory |= !has_inventory;
                self.outcome.workloads.push(workload);
            }
        }
        for unit in &deployment.units {
            self.count_gaps_of(unit);
            self.count_skips_of(unit);
        }
        self.outcome
            .unrendered_inputs
            .extend(deployment.unrendered_inputs(self.workspace));
        if let Some(mut table) = analysis.table {
            table.rows.retain(|row| {
                self.is_shown(
                    row.root,
                    row.span,
                    self.with_suspects(self.tracer.place(row.span), row.span)
                        .into_iter(),
                )
            });
            for row in &mut table.rows {
                row.span = self.tracer.place(row.span);
                row.blockers
                    .iter_mut()
                    .flatten()
                    .for_each(|blocker| blocker.span = self.tracer.value(blocker.span).span);
            }
            self.outcome.tables.push(table);
        }
    }

    /// Of the findings from `first` on, drops those that repeat an earlier one's rule and place.
    fn keep_what_is_new(&mut self, first: usize) {
        let key = |finding: &Finding| (finding.rule.id, finding.primary.span);
        let new = self.outcome.findings.split_off(first);
        let known: FxHashSet<_> = self.outcome.findings.iter().map(key).collect();
        self.outcome.findings.extend(
            new.into_iter()
                .filter(|finding| !known.contains(&key(finding))),
        );
    }

    fn take(&mut self, reported: Reported) {
        self.take_as(reported, false);
    }

    fn take_as(
        &mut self,
        Reported {
            mut finding,
            root,
            subject,
        }: Reported,
        is_asked_about: bool,
    ) {
        let level = self.project.config.levels.get(finding.rule.id);
        finding.severity = level.map_or(finding.severity, |&level| level.min(finding.ceiling));
        let mut is_ignored = self.ignores.by_mark(&finding, subject);
        // Where it stands before it is traced tells which release it is of.
        let rendered = finding.primary.span;
        if !self.workspace.origins.is_empty() {
            finding = tracing::traced(&self.tracer, finding, subject);
            is_ignored |= self
                .ignores
                .by_mark(&finding, subject.map(|span| self.tracer.place(span)));
            // No fix can be written into rendered text.
            finding
                .fix
                .take_if(|fix| self.workspace.origins.contains_key(&fix.file()));
        }
        is_ignored |= self
            .ignores
            .by_config(&finding, &self.workspace.sources[finding.primary.span.file]);
        // Lazy, since most findings are shown for their own place.
        let suspects = finding.rendered_at.into_iter().flat_map(|span| {
            let inputs = self.tracer.built_from(span).into_iter();
            let inputs = inputs.map(|file| Span::new(file, 0..0));
            self.with_suspects(span, span).into_iter().chain(inputs)
        });
        let is_shown = is_asked_about
            || self.is_shown(
                root,
                finding.primary.span,
                finding.spans().chain([rendered]).chain(suspects),
            );
        if finding.severity == Severity::Off || !is_shown {
            return;
        }
        if is_ignored || self.project.options.ignored.contains(&finding.rule) {
            self.outcome.ignored += 1;
        } else {
            self.verify_fix(&mut finding);
            self.outcome.findings.push(finding);
        }
    }

    /// Takes the findings that belong to no group.
    fn take_the_rest(&mut self, unapplied: &FxHashMap<FileId, Doubt>, has_inventory: bool) {
        let workspace = self.workspace;
        self.ask_about(None);
        for (file, contents) in workspace.files_with_remarks() {
            let root = workspace
                .origins
                .get(&file)
                .map_or(file, |origin| origin.root);
            for mut finding in contents.findings.iter().cloned() {
                if let Some(doubt) = unapplied.get(&file) {
                    finding = finding.unproved_because(doubt.help);
                }
                self.take(Reported {
                    finding,
                    root,
                    subject: None,
                });
            }
        }
        let options = self.project.options;
        let config = &self.project.config;
        let is_shown =
            |file| self.selection.all.contains(&file) || workspace.origins.contains_key(&file);
        self.outcome
            .faults
            .extend(self.ignores.unknown_rules(is_shown));
        // An ignore is unused only if its rule had every chance: with the nodes, and with each chart rendered.
        let has_run = |rule: &Rule| {
            rule.level(config) != Severity::Off
                && (has_inventory || rule.scope == rules::Scope::Manifests)
                && options.cluster.is_none()
        };
        let saw_all = self.selection.is_whole_project && self.outcome.coverage().2 == 0;
        for finding in self.ignores.unused(workspace.sources, has_run, saw_all) {
            let file = finding.primary.span.file;
            let is_entry = workspace.sources[file].path == config.path;
            let first_walked = self.selection.walked.iter().copied().min();
            let root = if is_entry {
                first_walked.unwrap_or(file)
            } else {
                file
            };
            self.take(Reported {
                finding,
                root,
                subject: None,
            });
        }
    }
}
