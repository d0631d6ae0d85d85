//! Decides the verdict of one pod on an otherwise empty cluster, and has the rules say why.

use crate::manifest::admission::mounts::Mount;
use crate::pipeline::analyze::{Classes, Form, Instance};
use crate::pipeline::outcome::Verdict;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::how_to_apply;
use crate::rules::{Finding, PodContext, run};
use crate::schedule::conflict;
use crate::schedule::constraints::pod_affinity;
use crate::schedule::contradiction::Contradiction;
use crate::schedule::filter::Placement;
use crate::schedule::peers::PodIndex;
use crate::severity::Severity;

pub(crate) struct PodResult<'a> {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Nothing, without an inventory.
    pub placement: Option<Placement<'a>>,
}

/// `index` has the workloads that are judged with it.
pub(crate) fn judge<'a>(
    instance: &Instance<'_>,
    pod: &PodContext<'a, 'a>,
    classes: Option<&'a Classes<'a>>,
    index: &PodIndex<'a>,
) -> PodResult<'a> {
    let admitted = pod.admitted;
    let refusals = run::on_admission(pod);
    let waits = run::on_startup(pod);
    let contradiction = Contradiction::find(admitted);
    let placement = classes.map(|classes| Placement::new(admitted, classes));

    let is_rejected = instance.is_invalid
        || has_error(&refusals)
        || contradiction
            .as_ref()
            .is_some_and(Contradiction::is_refused);
    let has_no_node = placement.as_ref().is_some_and(Placement::has_no_node)
        || admitted.mounts.iter().any(Mount::has_no_volume);
    let has_a_node = placement
        .as_ref()
        .is_some_and(|placement| !placement.fits.sure.is_empty());
    let is_in_doubt = !refusals.is_empty()
        || !waits.is_empty()
        || admitted.doubt.is_some()
        || pod_affinity::needs_other_pods(index, admitted);
    // Nothing more is merged with what a program has printed.
    let verdict =
        if admitted.spec.form == Form::Fragment && !(instance.entry.is_rendered && is_rejected) {
            Verdict::Unknown
        } else if is_rejected {
            Verdict::Rejected
        } else if has_no_node || contradiction.is_some() || has_error(&waits) {
            Verdict::Unschedulable
        } else if has_a_node && !is_in_doubt {
            Verdict::Fits
        } else {
            Verdict::Unknown
        };

    let mut blockers = refusals;
    blockers.extend(waits);
    if let (Some(placement), Some(classes)) = (&placement, classes) {
        for conflict in &conflict::of_pod(classes, admitted, placement, contradiction.as_ref()) {
            blockers.extend(run::on_conflict(&Blocked {
                classes,
                admitted,
                placement,
                conflict,
            }));
        }
    }
    if let Some(contradiction) = &contradiction {
        blockers.extend(run::on_contradiction(admitted, contradiction));
    }
    let mut findings: Vec<_> = blockers
        .into_iter()
        .map(|finding| how_to_apply(finding, admitted))
        .collect();
    findings.extend(run::on_pod(pod));
    PodResult {
        verdict,
        findings,
        placement,
    }
}

fn has_error(findings: &[Finding]) -> bool {
    findings
        .iter()
        .any(|finding| finding.severity == Severity::Error)
}
