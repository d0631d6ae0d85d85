//! Whether one workload has room for all of its pods, beside the DaemonSets.

use super::{claims, outage};
use crate::inventory::classes::{ClassId, ClassSet};
use crate::schedule::constraints::resources::{need_of, needs};
use crate::schedule::problems::{Problem, Problems};
use crate::schedule::room::{Bound, Limit, Room};
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};

pub(super) fn crowded_daemons<'a>(cluster: &ClusterState<'a>) -> Problems<'a> {
    const MOST_LISTED: usize = 8;
    let crowded = &cluster.daemons.crowded_out;
    let unlisted = crowded.len().saturating_sub(MOST_LISTED);
    let problem = |(id, lost): &(WorkloadId, ClassSet)| {
        let class = lost.first()?;
        let (resource, _) = needs(&cluster.workloads[*id]).find(|&(resource, need)| {
            let free = cluster
                .daemons
                .free(cluster.classes, resource)
                .even_if_overfull();
            free.holds(class, need) == 0
        })?;
        Some((
            *id,
            Problem::DaemonCrowdedOut {
                lost: lost.clone(),
                class,
                resource,
                unlisted,
            },
        ))
    };
    crowded
        .iter()
        .take(MOST_LISTED)
        .filter_map(problem)
        .collect()
}

/// The loser is a DaemonSet if the workload has the higher priority.
pub(super) fn check<'a>(
    cluster: &ClusterState<'a>,
    id: WorkloadId,
) -> Option<(WorkloadId, Problem<'a>)> {
    let workload = &cluster.workloads[id];
    if workload.spec.per_node {
        return Some((id, limited_daemon(cluster, workload)?));
    }
    if let Some(stranded) = claims::stranded_ordinal(cluster, workload) {
        return Some((id, stranded));
    }
    let room = Room::new(cluster, workload);
    let nodes = &workload.placement.room;
    if !nodes.is_empty() && nodes.iter().all(|class| room.by_resources(class) == 0) {
        return beside_daemons(cluster, id, &room);
    }
    if let Some(bound) = room.short_of(workload.scale.least, nodes) {
        return preempted_daemon(cluster, id, bound)
            .or(Some((id, Problem::TooManyReplicas(bound))));
    }
    if let Some(lost) = outage::lost_volume(cluster, workload) {
        return Some((id, Problem::VolumeLost(lost)));
    }
    let at_most = workload
        .scale
        .most()
        .and_then(|(most, _)| room.short_of(most, nodes));
    let problem = at_most
        .map(Problem::MaximumOutOfReach)
        .or_else(|| claims::on_one_node(workload, &room))?;
    Some((id, problem))
}

fn limited_daemon<'a>(
    cluster: &ClusterState<'a>,
    daemon: &ClusterWorkload<'a>,
) -> Option<Problem<'a>> {
    if daemon.pod.pod_terms.is_empty() && daemon.mounts.is_empty() {
        return None;
    }
    let selected = daemon.daemon_nodes();
    let nodes = cluster.classes.sure_nodes(&selected);
    // Its own room is taken already, and its pods, each pinned to its node, are never skewed.
    let room = Room::new(cluster, daemon)
        .without_daemons()
        .without_spread();
    let bound = room.short_of(nodes, &selected)?;
    if matches!(bound.limit, Limit::Resource { .. }) {
        return None;
    }
    Some(Problem::DaemonLimited { nodes, bound })
}

fn beside_daemons<'a>(
    cluster: &ClusterState<'a>,
    id: WorkloadId,
    room: &Room<'_, 'a>,
) -> Option<(WorkloadId, Problem<'a>)> {
    let workload = &cluster.workloads[id];
    let free = |&class: &ClassId| {
        cluster
            .daemons
            .free(cluster.classes, room.scarcest(class))
            .on(class)
            .unwrap_or_default()
    };
    let class = workload.placement.room.iter().rev().max_by_key(free)?;
    let resource = room.scarcest(class);
    let gives_way = |&daemon: &WorkloadId| {
        let daemon = &cluster.workloads[daemon];
        workload.displaces(daemon) && need_of(daemon, resource).is_some()
    };
    Some(match cluster.daemons.on(class).filter(gives_way).last() {
        Some(daemon) => (
            daemon,
            Problem::DaemonPreempted {
                by: id,
                class,
                resource,
            },
        ),
        None => (id, Problem::NoRoomBesideDaemons { class, resource }),
    })
}

/// The DaemonSet that loses, if the workload outranks them all and would fit without them.
fn preempted_daemon<'a>(
    cluster: &ClusterState<'a>,
    by: WorkloadId,
    bound: Bound<'a>,
) -> Option<(WorkloadId, Problem<'a>)> {
    let workload = &cluster.workloads[by];
    let Limit::Resource { resource, class } = bound.limit else {
        return None;
    };
    let daemon = cluster.daemons.on(class).last()?;
    let outranks_all = cluster
        .daemons
        .on(class)
        .all(|daemon| workload.displaces(&cluster.workloads[daemon]));
    let alone = Room::new(cluster, workload).without_daemons();
    if outranks_all
        && alone
            .short_of(workload.scale.least, &workload.placement.room)
            .is_none()
    {
        return Some((daemon, Problem::DaemonPreemptedByReplicas { by, resource }));
    }
    None
}
