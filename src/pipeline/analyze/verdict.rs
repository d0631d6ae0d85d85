//! Decides the verdict of one pod on an otherwise empty cluster, and has the rules say why.
//!
//! The verdict follows from the findings, so that the two cannot disagree: a failure needs a proof,
//! and `fits` needs a node and nothing that keeps the pod from it, not even as a warning.

use crate::manifest::admission::mounts::Mount;
use crate::manifest::quantity::Quantity;
use crate::manifest::workload::Form;
use crate::pipeline::analyze::Instance;
use crate::pipeline::analyze::written::Validity;
use crate::pipeline::outcome::Verdict;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::{capped, caveats, how_to_apply, why_unproved};
use crate::rules::{Finding, PodContext, insufficient_capacity, run};
use crate::schedule::conflict;
use crate::schedule::constraints::{karpenter, pod_affinity};
use crate::schedule::contradiction::Contradiction;
use crate::schedule::daemons::DaemonRequests;
use crate::schedule::filter::{Nodes, Placement};
use crate::schedule::peers::PodIndex;
use crate::severity::Severity;

pub(crate) struct PodResult<'a> {
    pub verdict: Verdict,
    /// How far the pod gets, whether or not that is proved.
    pub progress: Progress,
    /// Why it is checked only in part.
    pub doubt: Option<&'static str>,
    pub findings: Vec<Finding>,
    /// Nothing, without an inventory.
    pub placement: Option<Placement<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Refused,
    Pending,
    MayRun,
}

/// `index` has the workloads that are judged with it.
pub(crate) fn judge<'a>(
    instance: &Instance<'_>,
    validity: Validity,
    pod: &PodContext<'a, 'a>,
    nodes: Option<&'a Nodes<'a>>,
    index: &PodIndex<'a>,
    daemons: &DaemonRequests<'_>,
) -> PodResult<'a> {
    let admitted = pod.admitted;

    let placement = nodes.map(|nodes| Placement::new(admitted, nodes));
    let is_for_unseen_nodes =
        nodes.is_some_and(|nodes| karpenter::needs_other_nodes(admitted, &nodes.classes));
    let contradiction = Contradiction::find(admitted);
    let mut refusals: Vec<_> = run::on_admission(pod)
        .into_iter()
        .filter_map(|finding| finding.on_release(pod.context.release))
        .collect();
    let mut waits = run::on_startup(pod);
    if let Some(contradiction) = &contradiction {
        let findings = if contradiction.is_refused() {
            &mut refusals
        } else {
            &mut waits
        };
        findings.extend(run::on_contradiction(admitted, contradiction));
    }
    let is_stuck = has_error(&waits)
        || contradiction.is_some()
        || placement.as_ref().is_some_and(Placement::has_no_node)
        || admitted.mounts.iter().any(Mount::has_no_volume);
    let progress = if validity == Validity::Invalid || has_error(&refusals) {
        Progress::Refused
    } else if is_stuck {
        Progress::Pending
    } else {
        Progress::MayRun
    };
    let with_caveats = |findings: Vec<Finding>| -> Vec<_> {
        findings
            .into_iter()
            .map(|finding| caveats::of_pod(finding, admitted))
            .collect()
    };
    let refusals = with_caveats(refusals);
    let mut waits = with_caveats(waits);
    if let (
        Some(placement),
        Some(Nodes {
            classes, devices, ..
        }),
    ) = (&placement, nodes)
        && !is_for_unseen_nodes
    {
        if classes.classes.is_empty() && !admitted.spec.per_node {
            waits.push(insufficient_capacity::no_node_is_left(admitted));
        }
        for conflict in &conflict::of_pod(classes, admitted, placement, contradiction.as_ref()) {
            waits.extend(run::on_conflict(&Blocked {
                classes,
                devices,
                admitted,
                placement,
                conflict,
                taken_by_daemons: &|class, resource| {
                    nodes.map_or(Quantity::ZERO, |nodes| daemons.on(nodes, class, resource))
                },
            }));
        }
    }

    let complete = |findings: Vec<Finding>| -> Vec<_> {
        findings
            .into_iter()
            .filter_map(|finding| capped(how_to_apply(finding, admitted), admitted))
            .collect()
    };
    let refusals = complete(refusals);
    let waits = complete(waits);
    let has_a_node = progress == Progress::MayRun
        && placement
            .as_ref()
            .is_some_and(|placement| !placement.fits.sure.is_empty());
    let doubt = admitted.doubt.or(match validity {
        Validity::Unknown(reason) => Some(reason),
        _ if is_for_unseen_nodes => {
            Some("it must run outside Karpenter's nodes, and the inventory has only NodePools (add the other nodes)")
        }
        _ if !has_a_node && progress == Progress::MayRun && !admitted.possible_tolerations.is_empty() => {
            Some("its namespace has default tolerations (say under `admission:` in a pool file whether PodTolerationRestriction is on)")
        }
        _ => None,
    });
    let is_in_doubt = !refusals.is_empty()
        || !waits.is_empty()
        || doubt.is_some()
        || pod_affinity::needs_other_pods(index, admitted);
    // This is certain under default admission, even where its finding is a warning: a DaemonSet that
    // selects no node does no harm, and a cluster may have ExtendedResourceToleration on.
    let passes_no_node = placement
        .as_ref()
        .is_some_and(|placement| placement.fits.possible.is_empty())
        && !is_for_unseen_nodes
        && why_unproved(admitted).is_none();
    // Nothing more is merged with what a program has printed.
    let verdict = if admitted.spec.form == Form::Fragment && !instance.entry.is_rendered {
        Verdict::Unknown
    } else if validity == Validity::Invalid || has_error(&refusals) {
        Verdict::Rejected
    } else if has_error(&waits) || passes_no_node {
        Verdict::Unschedulable
    } else if has_a_node && !is_in_doubt {
        Verdict::Fits
    } else {
        Verdict::Unknown
    };

    let mut findings = refusals;
    findings.extend(waits);
    findings.extend(
        with_caveats(run::on_pod(pod))
            .into_iter()
            .filter_map(|finding| capped(finding, admitted)),
    );
    PodResult {
        verdict,
        progress,
        doubt,
        findings,
        placement,
    }
}

fn has_error(findings: &[Finding]) -> bool {
    findings
        .iter()
        .any(|finding| finding.severity == Severity::Error)
}
