//! Why a finding is no proof for a pod that something else may change, or judge by other rules.

use crate::manifest::admission::Admitted;
use crate::manifest::admission::caveats::{Cause, Caveat};
use crate::manifest::features;
use crate::manifest::policies::Part;
use crate::rules::{self, Finding, Rule, explain};
use crate::severity::Severity;

/// The parts of a pod that each rule's findings rest on, apart from those on a conflict.
static RESTS_ON: [(&Rule, &[Part]); 8] = [
    (
        &rules::impossible_affinity::RULE,
        &[Part::NodeSelector, Part::NodeAffinity, Part::OtherPods],
    ),
    (
        &rules::invalid_value::RULE,
        &[Part::Resources, Part::Classes],
    ),
    (&rules::limit_range::RULE, &[Part::Resources]),
    (&rules::missing_reference::RULE, &[Part::Classes]),
    (&rules::pod_security::RULE, &[Part::Security]),
    (
        &rules::required_selector::RULE,
        &[Part::NodeSelector, Part::NodeAffinity],
    ),
    (&rules::resource_quota::RULE, &[Part::Resources]),
    (&rules::unknown_scheduler::RULE, &[Part::Classes]),
];

/// For a finding on one pod that no node has a part in.
pub(crate) fn of_pod(finding: Finding, admitted: &Admitted<'_>) -> Finding {
    let parts = RESTS_ON
        .iter()
        .find(|(rule, _)| *rule == finding.rule)
        .map_or(&[][..], |(_, parts)| parts);
    with(finding, admitted.caveat_on(parts))
}

pub(crate) fn with(finding: Finding, caveat: Option<&Caveat<'_>>) -> Finding {
    let Some(caveat) = caveat else { return finding };
    if finding.severity != Severity::Error {
        return finding.unproved();
    }
    let (note, reason) = match caveat.cause {
        Cause::Policy(policy, span) => {
            let name = explain::object(policy);
            (
                Some((span, "may change the pod")),
                format!(
                    "{name} may cure this, so it is only a warning. To settle it, state its effect under `mutations:` in podlint.yaml."
                ),
            )
        }
        Cause::Mutation(span) => (
            Some((span, "may be added to the pod")),
            "A mutation in the config may cure this, so it is only a warning.".to_owned(),
        ),
        Cause::Scheduler(name) => (
            Some((name.span, "has rules of its own")),
            format!("The scheduler {name} may see this otherwise, so it is only a warning."),
        ),
        Cause::ComputeClass(name) => (
            None,
            format!("GKE may make nodes for the ComputeClass {name}, so this is only a warning."),
        ),
        Cause::Queue => (
            None,
            "Kueue starts it only once there is room, so this is only a warning.".to_owned(),
        ),
        Cause::DeviceClass => {
            let history = explain::versions::history(features::DEVICES_AS_RESOURCES);
            (
                None,
                format!(
                    "A DeviceClass offers its devices under the resource's name, so this is only a warning. {history}"
                ),
            )
        }
        Cause::Feature(feature) => {
            let since = feature.on_by_default.unwrap_or(feature.introduced);
            (
                None,
                format!(
                    "This holds by default only from Kubernetes {since} on ({}), so it is only a warning.",
                    feature.name
                ),
            )
        }
    };
    finding
        .notes(note.map(|(span, text)| (span, text.to_owned())))
        .unproved_because(&reason)
}
