//! Pods that share a claim which only one pod, or one node, can use.

use super::RULE;
use crate::manifest::storage::Medium;
use crate::rules::Finding;
use crate::schedule::room::Room;
use crate::schedule::{Scene, Tenant};

/// Most drivers attach such a volume to one node, but some do not enforce that.
pub(super) fn sharing_one_node(tenant: &Tenant<'_>, room: &Room<'_, '_>) -> Option<Finding> {
    let (mount, mode) = tenant
        .mounts
        .iter()
        .filter(|mount| mount.is_shared && mount.medium() != Medium::Network)
        .find_map(|mount| Some((mount, mount.claim.only_mode("ReadWriteOnce")?)))?;
    let most = tenant
        .placement
        .room
        .ones()
        .map(|class| room.per_node(class))
        .max()
        .filter(|&most| most < tenant.scale.least)?;
    let message = format!(
        "can start only {most} of its {} replicas: claim {} attaches to one node, and no node holds more",
        tenant.scale.least, mount.claim.name
    );
    let finding = RULE
        .finding(message, mount.span, "shared by every replica")
        .note(mode.span, "one node at a time");
    Some(
        finding
            .help("Use ReadWriteMany, or give each pod its own claim, as a StatefulSet's `volumeClaimTemplates` do.")
            .unproved(),
    )
}

/// Two workloads on one ReadWriteOncePod claim.
pub(crate) fn sharing_a_claim(scene: &Scene<'_>) -> Vec<(usize, Finding)> {
    let mut holders = rustc_hash::FxHashMap::default();
    let mut findings = Vec::new();
    let mut order: Vec<_> = scene
        .tenants
        .iter()
        .enumerate()
        .filter(|(_, tenant)| tenant.needs_room())
        .collect();
    order.sort_by_key(|(_, tenant)| !tenant.is_lasting);
    for (place, tenant) in order {
        for (mount, mode) in tenant
            .mounts
            .iter()
            .filter(|mount| mount.is_shared)
            .filter_map(|mount| Some((mount, mount.claim.only_mode("ReadWriteOncePod")?)))
        {
            let first = *holders
                .entry((tenant.deployed.namespace, mount.claim.name.as_str()))
                .or_insert((place, mount.span));
            let [(loser, span), (winner, theirs)] =
                if !tenant.is_lasting || scene.loser(&[first.0, place]) == place {
                    [(place, mount.span), first]
                } else {
                    [first, (place, mount.span)]
                };
            let is_done_first =
                !tenant.is_lasting && tenant.workload.lifetime.runs_once() && place < winner;
            if loser != winner && scene.tenants[winner].is_lasting && !is_done_first {
                let message = format!(
                    "cannot run beside {}: both use claim {}, which is ReadWriteOncePod",
                    scene.tenants[winner].id(),
                    mount.claim.name
                );
                let finding = RULE
                    .finding(message, span, "needs the same claim")
                    .note(
                        theirs,
                        format!("{} needs the claim", scene.tenants[winner].id()),
                    )
                    .note(mode.span, "one pod at a time")
                    .unproved_if(!tenant.is_lasting);
                findings.push((
                    loser,
                    finding
                        .help("Give each workload a claim of its own, or use another access mode."),
                ));
            }
        }
    }
    findings
}
