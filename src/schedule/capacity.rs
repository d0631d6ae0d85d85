//! Workloads that each fit, but that together ask more than their nodes have, however they are packed.

use std::collections::BTreeMap;

use super::daemons::needs;
use super::{Scene, confined};
use crate::inventory::classes::ClassSet;
use crate::inventory::pool::Pool;
use crate::manifest::quantity::Quantity;

/// How many of the largest pod sizes are tried as the unit to count in.
const UNITS: usize = 8;

pub(crate) struct Shortage<'a> {
    pub nodes: ClassSet,
    pub resource: &'a str,
    /// Each workload with what one of its pods requests, the largest in all first.
    pub consumers: Vec<(usize, Quantity)>,
    /// The totals would do, but too few slots of this size can be cut from single nodes.
    pub slot: Option<Quantity>,
    /// In slots, or else in thousandths of the resource.
    pub wanted: u128,
    pub available: u128,
}

/// One shortage for each set of nodes that has one, and none for a larger set around it.
pub(crate) fn shortages<'a>(scene: &Scene<'a>) -> Vec<Shortage<'a>> {
    let tenants: Vec<_> = (0..scene.tenants.len())
        .filter(|&place| {
            scene.tenants[place].holds_room() && !scene.tenants[place].workload.per_node
        })
        .collect();
    let sets: Vec<_> = tenants
        .iter()
        .map(|&place| &scene.tenants[place].placement.room)
        .collect();
    let mut found: Vec<Shortage<'a>> = Vec::new();
    let mut short = scene.classes.none();
    for (nodes, members) in confined::groups(&sets).into_iter() {
        if !short.is_disjoint(&nodes) {
            continue;
        }
        let mut by_resource = BTreeMap::<_, Vec<_>>::new();
        for tenant in members.into_iter().map(|member| tenants[member]) {
            needs(&scene.tenants[tenant]).for_each(|(resource, need)| {
                by_resource
                    .entry(resource)
                    .or_default()
                    .push((tenant, need))
            });
        }
        if let Some(shortage) = by_resource
            .into_iter()
            .find_map(|(resource, consumers)| shortage(scene, &nodes, resource, consumers))
        {
            short.union_with(&nodes);
            found.push(shortage);
        }
    }
    found
}

fn shortage<'a>(
    scene: &Scene<'a>,
    nodes: &ClassSet,
    resource: &'a str,
    mut consumers: Vec<(usize, Quantity)>,
) -> Option<Shortage<'a>> {
    let free = scene.daemons.free(scene.classes, resource);
    let replicas = |tenant: usize| scene.tenants[tenant].scale.least;
    let in_units = |unit: Quantity| {
        let units = |quantity: Quantity| (quantity.millis().max(0) / unit.millis()) as u128;
        let wanted = consumers
            .iter()
            .map(|&(tenant, need)| units(need).saturating_mul(replicas(tenant).into()))
            .fold(0, u128::saturating_add);
        let limit = |pool: &Pool| {
            pool.limits
                .get(resource)
                .map_or(u128::MAX, |&(limit, _)| units(limit))
        };
        (
            wanted,
            scene.classes.total_within(
                nodes.ones(),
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
        let mut sizes: Vec<_> = consumers
            .iter()
            .map(|&(_, need)| need)
            .filter(|_| wanted > available / 2)
            .collect();
        sizes.sort_unstable_by(|a, b| b.cmp(a));
        sizes.dedup();
        sizes
            .into_iter()
            .take(UNITS)
            .map(|unit| (Some(unit), in_units(unit)))
            .find(|(_, (wanted, available))| wanted > available)?
    };
    consumers.retain(|&(_, need)| slot.is_none_or(|slot| need >= slot));
    consumers.sort_by_key(|&(tenant, need)| std::cmp::Reverse(need.times(replicas(tenant))));
    Some(Shortage {
        nodes: nodes.clone(),
        resource,
        consumers,
        slot,
        wanted,
        available,
    })
}
