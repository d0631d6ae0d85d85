//! Nothing keeps the replicas off one node.

use super::explain;
use crate::manifest::admission::Admitted;
use crate::manifest::names::HOSTNAME;
use crate::manifest::workload::Form;
use crate::rules::{Check, Finding, PodContext, Rule, Scope};
use crate::schedule::constraints::host_ports::host_ports;
use crate::severity::Severity;
use crate::yaml::quoted;

pub(crate) static RULE: Rule = Rule {
    id: "colocated-replicas",
    severity: Severity::Off,
    scope: Scope::Cluster,
    page: include_str!("../../rules/colocated-replicas.md"),
    checks: &[Check::Pod(check)],
};

fn check(pod: &PodContext<'_, '_>) -> Vec<Finding> {
    // It would otherwise be worded for most workloads, and never shown.
    if RULE.level(pod.config) == Severity::Off {
        return Vec::new();
    }
    Vec::from_iter(finding(pod.admitted))
}

fn finding(admitted: &Admitted<'_>) -> Option<Finding> {
    let pod = admitted.pod;
    let spec = admitted.spec;
    let replicas = admitted.scale.least;
    let parting = pod
        .pod_terms
        .iter()
        .filter(|term| term.is_anti)
        .map(|term| &term.peers)
        .chain(pod.spread.iter().map(|spread| &spread.peers));
    let mut selectors = parting.filter_map(|peers| peers.selector.as_ref());
    let is_parted = selectors
        .any(|selector| selector.matches(|key| pod.label(key)) != crate::fit::Fit::No)
        || host_ports(pod).next().is_some();
    if replicas < 2
        || is_parted
        || spec.is_transient()
        || spec.form != Form::Whole
        || pod.placeholder.is_some()
    {
        return None;
    }
    let label = pod.labels.first().map_or("KEY: VALUE".to_owned(), |label| {
        format!("{}: {}", label.key, quoted(&label.value))
    });
    let finding = RULE.finding(
        format!("has {replicas} replicas, and nothing keeps them off one node"),
        admitted.scale.span,
        "may all fail together",
    );
    let lines = [
        "- maxSkew: 1".to_owned(),
        format!("  topologyKey: {HOSTNAME}"),
        "  whenUnsatisfiable: ScheduleAnyway".to_owned(),
        "  labelSelector:".to_owned(),
        format!("    matchLabels: {{{label}}}"),
    ];
    Some(explain::addition(
        finding,
        "Add",
        "topologySpreadConstraints",
        !pod.spread.is_empty(),
        &lines,
    ))
}
