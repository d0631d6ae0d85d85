//! Phrases that several rules share.

pub(crate) mod blocked;
pub(crate) mod blockers;
pub(super) mod bounds;
pub(crate) mod caveats;
mod figures;
pub(super) mod labels;
mod nodes;
pub(super) mod on_demand;
pub(super) mod rivals;
pub(super) mod room;
pub(crate) mod simulated;
pub(super) mod taints;
pub(super) mod versions;

pub(super) use figures::{amount, holder, lever, named_amount, origin, parts, request, side, sum};
pub(crate) use nodes::Nodes;
pub(super) use nodes::{domain, leaves, matches, one_node, unit};

use crate::manifest::Object;
use crate::manifest::admission::Admitted;
use crate::manifest::lifetime::Phase;
use crate::manifest::pod::Container;
use crate::manifest::workload::Form;
use crate::rules::Finding;
use crate::source::Span;

/// Required and preferred terms differ in shape, so renaming the field is not enough.
pub(super) const HOW_TO_PREFER: &str = "To make a term preferred, move it under \
    `preferredDuringSchedulingIgnoredDuringExecution`, as `- {weight: 100, podAffinityTerm: TERM}`.";

/// "LimitRange defaults".
pub(super) fn object(object: &Object) -> String {
    format!("{} {}", object.meta.kind, object.meta.name)
}

/// What a refusal at admission means for the workload.
pub(super) fn refused(admitted: &Admitted<'_>) -> &'static str {
    if admitted.deployed.object.meta.kind == "Pod" {
        "will be refused"
    } else {
        "will get no pods"
    }
}

/// Where to point when the workload as a whole is meant.
pub(super) fn name(admitted: &Admitted<'_>) -> Span {
    let part = admitted
        .spec
        .operated
        .as_ref()
        .and_then(|operated| operated.place);
    part.unwrap_or(admitted.deployed.object.meta.name.span)
}

/// Says which of an operator's pods are meant.
pub(crate) fn which_pods(finding: Finding, admitted: &Admitted<'_>) -> Finding {
    let operated = admitted.spec.operated.as_ref();
    finding.help(
        operated
            .and_then(|own| own.about.as_deref())
            .unwrap_or_default(),
    )
}

/// `span` if it is in the workload's own text, or else the container's name, or the workload's.
pub(super) fn own_span(
    admitted: &Admitted<'_>,
    span: Option<Span>,
    container: Option<&Container>,
) -> Span {
    let own = span.filter(|&span| admitted.deployed.object.meta.extent.contains(span));
    own.or(container.map(|container| container.name.span))
        .unwrap_or(name(admitted))
}

/// Offers lines for a field of the pod's spec, after a `lead` that ends in "add". The name of a field that is there
/// already is left out, since a second would replace the first.
pub(super) fn addition(
    finding: Finding,
    lead: &str,
    field: &str,
    is_there: bool,
    lines: &[String],
) -> Finding {
    if is_there {
        return finding
            .help(format!("{lead} this to its `{field}`:"))
            .snippet(lines);
    }
    let lines = lines.iter().map(|line| format!("  {line}"));
    finding
        .help(format!("{lead} this to the pod's spec:"))
        .snippet([format!("{field}:")])
        .snippet(lines)
}

/// Says where a fix belongs, if editing this object and applying it would not do.
pub(crate) fn how_to_apply(finding: Finding, admitted: &Admitted<'_>) -> Finding {
    let own = &admitted.deployed.object.meta.kind;
    finding.help(match &admitted.spec.owner {
        Some((kind, name)) if *kind == "Node" => {
            format!("This is a static pod, so a change belongs in its manifest on {name}.")
        }
        Some((kind, name)) => {
            let above = match kind.as_str() {
                "ReplicaSet" => ", or of its Deployment",
                "Job" => ", or of its CronJob",
                _ => "",
            };
            format!("This {own} has an owner, so a change belongs in the pod template of {kind} {name}{above}.")
        }
        None if *own == "Pod" => "To change a Pod that exists, delete and recreate it.".to_owned(),
        None => String::new(),
    })
}

/// Why no finding is a proof for the workload as it is now.
pub(crate) fn why_unproved(admitted: &Admitted<'_>) -> Option<&'static str> {
    if admitted.spec.form == Form::Fragment {
        Some("This is only part of a workload, and what it is merged with may cure this.")
    } else if admitted.spec.phase == Phase::Running {
        Some("It runs already, so this holds only for a pod that takes its place.")
    } else if admitted.scale.idle {
        Some("It has no pods at present, so this is only a warning.")
    } else {
        None
    }
}

/// Makes a warning of an error that is no proof. Nothing, if the workload will never need a node again.
pub(crate) fn capped(finding: Finding, admitted: &Admitted<'_>) -> Option<Finding> {
    if admitted.spec.phase == Phase::Finished {
        return None;
    }
    // The config's policy holds for a workload with no pods too.
    let is_policy = admitted.scale.idle && finding.rule == &super::required_selector::RULE;
    match why_unproved(admitted) {
        Some(reason) if !is_policy => Some(finding.unproved_because(reason)),
        _ => Some(finding),
    }
}
