//! Hands the failure of a simulated deployment to the rule for what stood in the way.

use std::cmp::Reverse;

use super::{
    anti_affinity_conflict, host_port_conflict, insufficient_capacity, rollout_deadlock, say,
    too_many_replicas, unbindable_volume, unsatisfiable_pod_affinity, volume_node_conflict,
};
use crate::manifest::admission::mounts::Supply;
use crate::manifest::resources;
use crate::rules::Finding;
use crate::schedule::Scene;
use crate::schedule::daemons::need_of;
use crate::schedule::simulation::{Failure, Obstacle};
use crate::source::Span;
use crate::words;

pub(crate) fn finding(scene: &Scene<'_>, failure: &Failure<'_>) -> Option<Finding> {
    let tenant = &scene.tenants[failure.tenant];
    let name = |other: usize| {
        if other == failure.tenant {
            "its own pods".to_owned()
        } else {
            scene.tenants[other].id().to_string()
        }
    };
    let cause = words::list(failure.obstacles.iter().map(|&(obstacle, nodes)| {
        let nodes = words::count(nodes, "node");
        match obstacle {
            Obstacle::HostPort(other) => {
                format!("the host port of {} rules out {nodes}", name(other))
            }
            Obstacle::AntiAffinity(other) => {
                format!("anti-affinity with {} rules out {nodes}", name(other))
            }
            Obstacle::Resource("pods") => format!("no pod slot is left on {nodes}"),
            Obstacle::Resource(resource) => format!(
                "too little {} is left on {nodes}",
                resources::noun(resource)
            ),
            Obstacle::Volume => format!("no free volume can be reached from {nodes}"),
            Obstacle::Spread => format!("its spread constraint rules out {nodes}"),
            Obstacle::Affinity => format!("its pod affinity rules out {nodes}"),
        }
    }));
    let message = match failure.wanted {
        _ if failure.is_proved => {
            format!("does not fit beside the others, however the pods are placed: {cause}")
        }
        1 => format!("may stay Pending: {cause}"),
        wanted => format!(
            "may have room for {} of its {wanted} pods: {cause}",
            words::only(failure.running as u64)
        ),
    };
    let is_own = |obstacle: &Obstacle<'_>| matches!(obstacle, Obstacle::HostPort(other) | Obstacle::AntiAffinity(other) if *other == failure.tenant);
    let obstacles = || failure.obstacles.iter().map(|&(obstacle, _)| obstacle);
    // What narrows the choice is named first, unless there is a proof, which does not rest on it. Its own pods come last.
    let chosen = obstacles().min_by_key(|obstacle| {
        (
            obstacle.only_narrows() == failure.is_proved,
            is_own(obstacle),
        )
    })?;
    let finding = match chosen {
        _ if failure.in_rollout => rollout_deadlock::in_trial(tenant, &cause),
        Obstacle::HostPort(_) | Obstacle::AntiAffinity(_) if is_own(&chosen) => {
            too_many_replicas::apart_in_trial(tenant, message)
        }
        Obstacle::HostPort(other) => {
            host_port_conflict::in_trial(tenant, &scene.tenants[other], message)?
        }
        Obstacle::AntiAffinity(other) => {
            anti_affinity_conflict::in_trial(scene, tenant, &scene.tenants[other], message)
        }
        Obstacle::Resource(resource) => insufficient_capacity::in_trial(tenant, resource, message),
        Obstacle::Volume
            if tenant
                .mounts
                .iter()
                .all(|mount| matches!(mount.supply, Supply::Provisioned(_))) =>
        {
            volume_node_conflict::in_trial(
                tenant.mounts.iter().find(|mount| mount.is_shared)?,
                message,
            )
        }
        Obstacle::Volume => unbindable_volume::in_trial(tenant, message),
        Obstacle::Spread => too_many_replicas::in_trial(tenant, message),
        Obstacle::Affinity => unsatisfiable_pod_affinity::in_trial(
            scene,
            tenant,
            tenant.pod.required_affinity().next()?,
            message,
        ),
    };
    let scarce = obstacles().find_map(|obstacle| match obstacle {
        Obstacle::Resource(resource) => Some(resource),
        _ => None,
    });
    let finding = finding.notes(
        scarce
            .into_iter()
            .flat_map(|resource| largest_neighbours(scene, failure, resource)),
    );
    let caveat = match tenant.is_lasting {
        _ if failure.is_proved => return Some(finding),
        true => {
            "This happens if pods are scheduled in the order of the input. Another order may work, so this is only a warning."
        }
        false => "This happens if it starts while the others run, so this is only a warning.",
    };
    Some(finding.help(caveat).unproved())
}

/// Notes on those that take the most of a resource on the nodes that the pod could use.
fn largest_neighbours(
    scene: &Scene<'_>,
    failure: &Failure<'_>,
    resource: &str,
) -> Vec<(Span, String)> {
    let need = |&other: &usize| Some((need_of(&scene.tenants[other], resource)?, other));
    let mut takers: Vec<_> = failure.neighbours.iter().filter_map(need).collect();
    takers.sort_by_key(|&(need, _)| Reverse(need));
    let note = |(need, other): (_, usize)| {
        let other = &scene.tenants[other];
        (
            say::request(other, resource).0,
            format!(
                "each pod of {} takes {}",
                other.id(),
                say::amount(need, resource)
            ),
        )
    };
    takers.into_iter().take(3).map(note).collect()
}
