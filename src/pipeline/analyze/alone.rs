//! Runs the rules for one pod on an otherwise empty cluster, and gives its verdict.

use crate::inventory::classes::Classes;
use crate::manifest::admission::mounts::Mount;
use crate::manifest::admission::{Admitted, Context};
use crate::manifest::workload::Form;
use crate::pipeline::analyze::{Instance, Stage};
use crate::pipeline::outcome::Verdict;
use crate::rules::blocked::Blocked;
use crate::rules::impossible_affinity::Contradiction;
use crate::rules::*;
use crate::schedule::conflict;
use crate::schedule::filter::{Constraint, Placement};
use crate::schedule::peers::PodIndex;
use crate::severity::Severity;

pub(crate) struct Alone<'a> {
    pub findings: Vec<Finding>,
    pub verdict: Verdict,
    pub placement: Option<Placement<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Bench<'s, 'a> {
    pub stage: &'s Stage<'s>,
    pub context: Context<'a>,
    pub classes: Option<&'a Classes<'a>>,
    pub index: &'s PodIndex<'a>,
}

fn has_error(findings: &[Finding]) -> bool {
    findings
        .iter()
        .any(|finding| finding.severity == Severity::Error)
}

impl<'a> Bench<'_, 'a> {
    pub(crate) fn judge(self, instance: &Instance<'_>, admitted: &'a Admitted<'a>) -> Alone<'a> {
        let refusals = self.refusals(admitted);
        let waits = self.waits(admitted);
        let contradiction = impossible_affinity::check(admitted);
        let placement = self
            .classes
            .map(|classes| Placement::new(admitted, classes));
        let is_rejected = instance.is_invalid
            || has_error(&refusals)
            || contradiction.as_ref().is_some_and(|found| found.is_refused);
        let has_no_node = placement.as_ref().is_some_and(Placement::has_no_node)
            || admitted.mounts.iter().any(Mount::has_no_volume);
        let is_in_doubt = !refusals.is_empty()
            || !waits.is_empty()
            || admitted.doubt.is_some()
            || unsatisfiable_pod_affinity::needs_company(
                self.index,
                admitted.deployed,
                admitted.pod,
            );
        let verdict = match &placement {
            _ if admitted.workload.form == Form::Fragment
                && !(instance.entry.is_rendered && is_rejected) =>
            {
                Verdict::Unknown
            }
            _ if is_rejected => Verdict::Rejected,
            _ if has_no_node || contradiction.is_some() || has_error(&waits) => {
                Verdict::Unschedulable
            }
            Some(placement) if !placement.fits.sure.is_clear() && !is_in_doubt => Verdict::Fits,
            _ => Verdict::Unknown,
        };

        let conflicts = placement
            .as_ref()
            .zip(self.classes)
            .map(|(placement, classes)| {
                conflicts(admitted, placement, classes, contradiction.as_ref())
            });
        let blockers = refusals
            .into_iter()
            .chain(waits)
            .chain(conflicts.into_iter().flatten())
            .chain(contradiction.map(|found| found.finding));
        let mut findings: Vec<_> = blockers
            .map(|finding| say::how_to_apply(finding, admitted))
            .collect();
        let config = &self.stage.project.config;
        findings.extend(missing_reference::in_namespace(
            admitted,
            self.context,
            self.stage.everyone,
        ));
        findings.extend(required_selector::check(
            admitted,
            &config.selector_policies,
        ));
        if colocated_replicas::RULE.level(config) != Severity::Off {
            findings.extend(colocated_replicas::check(admitted));
        }
        Alone {
            findings,
            verdict,
            placement,
        }
    }

    /// Why admission refuses the pod.
    fn refusals(self, admitted: &Admitted<'a>) -> Vec<Finding> {
        let mut findings = self.unless_unseen(missing_reference::classes(admitted, self.context));
        findings.extend(limit_range::check(admitted));
        findings.extend(pod_security::check(admitted));
        findings.extend(resource_quota::one_pod(admitted, self.context));
        findings.extend(invalid_value::tolerations::after_merging(admitted));
        findings.extend(invalid_value::huge_pages_alone(admitted, self.context));
        findings
    }

    /// Why the pod waits, whatever the nodes.
    fn waits(self, admitted: &Admitted<'a>) -> Vec<Finding> {
        let mut findings = missing_reference::storage(admitted, self.context);
        findings.extend(unknown_scheduler::check(admitted, self.context));
        self.unless_unseen(findings)
    }

    fn unless_unseen(self, findings: Vec<Finding>) -> Vec<Finding> {
        const UNSEEN: &str = "Something that was not rendered may define it, so this is only a warning. The summary says how to render it.";
        if self.stage.has_blind_spots {
            findings
                .into_iter()
                .map(|finding| finding.unproved_because(UNSEEN))
                .collect()
        } else {
            findings
        }
    }
}

/// What keeps the pod off every node, less what a contradiction has said already.
fn conflicts<'a>(
    admitted: &Admitted<'a>,
    placement: &Placement<'a>,
    classes: &Classes<'a>,
    contradiction: Option<&Contradiction<'_>>,
) -> Vec<Finding> {
    let per_node = admitted.workload.per_node;
    let is_unsaid =
        |constraint: Constraint<'_>| !contradiction.is_some_and(|found| found.covers(constraint));
    let filters = placement
        .filters
        .iter()
        .filter(|filter| (filter.foreseen || !per_node) && is_unsaid(filter.constraint));
    let mut conflicts = conflict::conflicts(classes, filters);
    if per_node {
        conflicts.extend(
            conflict::per_node(classes, placement)
                .into_iter()
                .filter(|found| is_unsaid(found.last.constraint)),
        );
    }
    conflicts
        .iter()
        .map(|conflict| {
            Blocked {
                classes,
                admitted,
                placement,
                conflict,
            }
            .finding()
        })
        .collect()
}
