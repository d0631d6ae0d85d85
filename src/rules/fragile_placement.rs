//! Constraints leave several replicas only one node or one zone.

use super::say::Nodes;
use crate::manifest::labels::Value;
use crate::manifest::names::ZONE;
use crate::rules::{Finding, Rule};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule::new(
    "fragile-placement",
    Severity::Advice,
    include_str!("../../rules/fragile-placement.md"),
);

pub(crate) fn check(scene: &Scene<'_>, tenant: &Tenant<'_>) -> Option<Finding> {
    let classes = scene.classes;
    let room = &tenant.placement.room;
    let replicas = tenant.scale.least;
    if replicas < 2 || tenant.workload.is_transient() || room.is_full() {
        return None;
    }
    let zones = &classes.column(ZONE).by_value;
    let left = match zones.iter().find(|(_, part)| room.is_subset(part)) {
        _ if room.count_ones(..) == 1 && classes.most_nodes(room) == 1 => {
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
    let (span, cause) = super::blocked::narrowest(classes, tenant)?;
    let finding = RULE.finding(
        format!("has {replicas} replicas, but its constraints leave them {left}"),
        span,
        cause,
    );
    Some(finding.help(
        "One failure takes every replica down. Let it use more nodes, or add such nodes elsewhere.",
    ))
}
