//! Chooses among the nodes that pass, with the weightiest of the scheduler's default scores.

use super::run::{Replica, Run};
use crate::schedule::simulation::model::NodeId;

/// The last of the best, so the caller shuffles to break ties.
pub(super) fn best(run: &Run<'_, '_>, replica: Replica, feasible: &[NodeId]) -> Option<NodeId> {
    let own = &run.model.groups[replica.group];
    let crowding = crowding(run, replica, feasible);
    let least = *crowding.iter().min()?;
    let most = *crowding.iter().max()?;
    let most_preferred = feasible
        .iter()
        .map(|&node| own.preference[node])
        .max()?
        .max(1);
    let score = |&(&node, crowding): &(&NodeId, i64)| {
        let spread = if own.spreads_softly {
            100 * (most + least - crowding) / most
        } else {
            0
        };
        2 * spread + 2 * (100 * own.preference[node] / most_preferred) + by_load(run, replica, node)
    };
    feasible
        .iter()
        .zip(crowding)
        .max_by_key(score)
        .map(|(&node, _)| node)
}

/// The default spread constraints: the pod's siblings on the node and in its zone, with skews of 3 and 5.
fn crowding(run: &Run<'_, '_>, replica: Replica, feasible: &[NodeId]) -> Vec<i64> {
    let zones = &run.model.zones;
    let siblings = run
        .placed()
        .filter(|(other, _)| other.group == replica.group && other.is_new == replica.is_new);
    let siblings: Vec<_> = siblings.map(|(_, node)| node).collect();
    let zone_count = feasible
        .iter()
        .map(|&node| zones[node])
        .collect::<std::collections::BTreeSet<_>>()
        .len();
    let weighed = |count: usize, domains: usize, skew: f64| {
        count as f64 * (domains as f64 + 2.0).ln() + skew - 1.0
    };
    let crowding = |&node: &NodeId| {
        let on_node = weighed(
            siblings.iter().filter(|&&there| there == node).count(),
            feasible.len(),
            3.0,
        );
        let in_zone = weighed(
            siblings
                .iter()
                .filter(|&&there| zones[there] == zones[node])
                .count(),
            zone_count,
            5.0,
        );
        (on_node + if zones[node].is_some() { in_zone } else { 0.0 }).round() as i64
    };
    feasible.iter().map(crowding).collect()
}

/// Favours the node with the most CPU and memory left, and with the two in balance.
fn by_load(run: &Run<'_, '_>, replica: Replica, node: NodeId) -> i64 {
    let share = |resource: usize| {
        let wanted = run.used[node][resource] + run.model.groups[replica.group].needs[resource];
        run.model.room[node][resource].map_or(0.0, |room| {
            (wanted.millis() as f64 / room.millis().max(1) as f64).min(1.0)
        })
    };
    let cpu = share(0);
    let memory = share(1);
    (100.0 * (1.0 - (cpu + memory) / 2.0)) as i64
        + (100.0 * (1.0 - (cpu - memory).abs() / 2.0)) as i64
}
