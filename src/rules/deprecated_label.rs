//! A constraint uses a label that Kubernetes has retired.

use crate::manifest::names;
use crate::manifest::workload::Workload;
use crate::rules::{Check, Finding, Rule, Scope, Written};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "deprecated-label",
    severity: Severity::Advice,
    scope: Scope::Manifests,
    page: include_str!("../../rules/deprecated-label.md"),
    checks: &[Check::Written(check)],
};

fn check(written: &Written<'_>) -> Vec<Finding> {
    let Some(Workload { pod, .. }) = written.object.workload() else {
        return Vec::new();
    };
    let keys = || {
        pod.node_requirements()
            .map(|requirement| &requirement.key)
            .chain(pod.all_peers().map(|peers| &peers.topology_key))
    };
    keys()
        .filter_map(move |key| {
            // Naming both is how a chart supports old and new clusters.
            let successor = names::successor(key)
                .filter(|&successor| keys().all(|other| *other != successor))?;
            Some(
                RULE.finding(
                    format!("uses the retired label {key}"),
                    key.span,
                    "newer nodes may lack it",
                )
                .help(format!("Use `{successor}`.")),
            )
        })
        .collect()
}
