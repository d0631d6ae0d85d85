//! Constraints leave several replicas only one node or one zone.

use super::explain::Nodes;
use crate::manifest::labels::Value;
use crate::manifest::names::ZONE;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::{ClusterState, ClusterWorkload};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "fragile-placement",
    severity: Severity::Advice,
    scope: Scope::Cluster,
    page: include_str!("../../rules/fragile-placement.md"),
    checks: &[Check::Placed(check)],
};

fn check(cluster: &ClusterState<'_>, workload: &ClusterWorkload<'_>) -> Vec<Finding> {
    Vec::from_iter(finding(cluster, workload))
}

fn finding(cluster: &ClusterState<'_>, workload: &ClusterWorkload<'_>) -> Option<Finding> {
    let classes = cluster.classes;
    let room = &workload.placement.room;
    let replicas = workload.scale.least;
    if replicas < 2 || workload.spec.is_transient() || room.is_full() {
        return None;
    }
    let zones = &classes.column(ZONE).by_value;
    let left = match zones.iter().find(|(_, part)| room.is_subset(part)) {
        _ if room.len() == 1 && classes.most_nodes(room) == 1 => {
            format!("one node, {}", Nodes::of(classes, room))
        }
        Some((Value::Is(zone), _))
            if zones
                .keys()
                .filter(|value| matches!(value, Value::Is(_)))
                .count()
                > 1 =>
        {
            format!("one zone, {zone}")
        }
        _ => return None,
    };
    let (span, cause) = super::explain::blocked::narrowest(classes, workload)?;
    let finding = RULE.finding(
        format!("has {replicas} replicas, but its constraints leave them {left}"),
        span,
        cause,
    );
    Some(finding.help(
        "One failure takes every replica down. Let it use more nodes, or add such nodes elsewhere.",
    ))
}
