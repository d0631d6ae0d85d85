//! Workloads that each fit, but that together ask more than their nodes have.
//!
//! A shortage is a proof. It counts only workloads that can run nowhere but on a set of nodes,
//! each at its least number of pods, against that set at its greatest size. If the sum is too
//! large, so is every packing. Counting in slots of one size is sound too: a pod needs at least
//! its request divided by the slot, rounded down, and a node cannot lend a part of a slot to another.

use std::collections::BTreeMap;

use super::{ClusterState, confined};
use crate::inventory::classes::ClassSet;
use crate::inventory::pool::Pool;
use crate::manifest::quantity::Quantity;
use crate::schedule::WorkloadId;
use crate::schedule::constraints::resources::needs;

/// How many of the largest pod sizes are tried as the unit to count in.
const UNITS: usize = 8;

pub(crate) struct Shortage<'a> {
    pub nodes: ClassSet,
    pub resource: &'a str,
    /// Each workload with what one of its pods requests, the largest in all first.
    pub consumers: Vec<(WorkloadId, Quantity)>,
    /// The totals would do, but too few slots of this size can be cut from single nodes.
    pub slot: Option<Quantity>,
    /// In slots, or else in thousandths of the resource.
    pub wanted: u128,
    pub available: u128,
}

/// One shortage for each set of nodes that has one, and none for a larger set around it.
pub(crate) fn shortages<'a>(cluster: &ClusterState<'a>) -> Vec<Shortage<'a>> {
    let workloads: Vec<_> = cluster
        .workloads
        .indices()
        .filter(|&place| {
            cluster.workloads[place].holds_room() && !cluster.workloads[place].spec.per_node
        })
        .collect();
    let sets: Vec<_> = workloads
        .iter()
        .map(|&place| &cluster.workloads[place].placement.room)
        .collect();
    let mut found: Vec<Shortage<'a>> = Vec::new();
    let mut short = cluster.classes.none();
    for (nodes, members) in confined::groups(&sets).into_iter() {
        if !short.is_disjoint(&nodes) {
            continue;
        }
        let mut by_resource = BTreeMap::<_, Vec<_>>::new();
        for workload in members.into_iter().map(|member| workloads[member]) {
            needs(&cluster.workloads[workload]).for_each(|(resource, need)| {
                by_resource
                    .entry(resource)
                    .or_default()
                    .push((workload, need))
            });
        }
        if let Some(shortage) = by_resource
            .into_iter()
            .find_map(|(resource, consumers)| shortage(cluster, &nodes, resource, consumers))
        {
            short.union_with(&nodes);
            found.push(shortage);
        }
    }
    found
}

fn shortage<'a>(
    cluster: &ClusterState<'a>,
    nodes: &ClassSet,
    resource: &'a str,
    mut consumers: Vec<(WorkloadId, Quantity)>,
) -> Option<Shortage<'a>> {
    let free = cluster.daemons.free(cluster.classes, resource);
    let replicas = |workload: WorkloadId| cluster.workloads[workload].scale.least;
    let in_units = |unit: Quantity| {
        let units = |quantity: Quantity| (quantity.millis().max(0) / unit.millis()) as u128;
        let wanted = consumers
            .iter()
            .map(|&(workload, need)| units(need).saturating_mul(replicas(workload).into()))
            .fold(0, u128::saturating_add);
        let limit = |pool: &Pool| {
            pool.limits
                .get(resource)
                .map_or(u128::MAX, |&(limit, _)| units(limit))
        };
        (
            wanted,
            cluster.classes.total_within(
                nodes.iter(),
                |class| free.on(class).map_or(u128::MAX, units),
                limit,
            ),
        )
    };
    let (wanted, available) = in_units(Quantity::from_millis(1));
    let (slot, (wanted, available)) = if wanted > available {
        (None, (wanted, available))
    } else {
        // Cutting into slots wastes less than half of a node, so nodes that are less full need no look.
        if wanted <= available / 2 {
            return None;
        }
        let mut sizes: Vec<_> = consumers.iter().map(|&(_, need)| need).collect();
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        sizes.dedup();
        sizes
            .into_iter()
            .take(UNITS)
            .map(|unit| (Some(unit), in_units(unit)))
            .find(|(_, (wanted, available))| wanted > available)?
    };
    consumers.retain(|&(_, need)| slot.is_none_or(|slot| need >= slot));
    consumers.sort_by_key(|&(workload, need)| std::cmp::Reverse(need.times(replicas(workload))));
    Some(Shortage {
        nodes: nodes.clone(),
        resource,
        consumers,
        slot,
        wanted,
        available,
    })
}
