//! A constraint uses a label that Kubernetes has retired.

use crate::manifest::names;
use crate::manifest::pod::Pod;
use crate::rules::{Finding, Rule};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule::new(
    "deprecated-label",
    Severity::Advice,
    include_str!("../../rules/deprecated-label.md"),
);

pub(crate) fn check(pod: &Pod) -> impl Iterator<Item = Finding> {
    let keys = || {
        pod.node_requirements()
            .map(|requirement| &requirement.key)
            .chain(pod.all_peers().map(|peers| &peers.topology_key))
    };
    keys().filter_map(move |key| {
        // Naming both is how a chart supports old and new clusters.
        let successor =
            names::successor(key).filter(|&successor| keys().all(|other| *other != successor))?;
        Some(
            RULE.finding(
                format!("uses the retired label {key}"),
                key.span,
                "newer nodes may lack it",
            )
            .help(format!("Use `{successor}`.")),
        )
    })
}
