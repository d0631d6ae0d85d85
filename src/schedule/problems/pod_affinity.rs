//! Whether required pod affinity has a target, and room beside it.

use crate::fit::Fit;
use crate::inventory::classes::ClassId;
use crate::manifest::labels::Value;
use crate::manifest::pod::Peers;
use crate::manifest::quantity::Quantity;
use crate::schedule::constraints::pod_affinity::{is_target, terms};
use crate::schedule::constraints::resources::{need_of, needs};
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};

/// With more targets than this, one of them is taken to have room.
const MOST_TARGETS: usize = 16;

pub(crate) enum AffinityProblem<'a> {
    NoTarget(&'a Peers),
    /// The target has no pods.
    IdleTarget(&'a Peers, WorkloadId),
    NoDomainInCommon(&'a Peers, WorkloadId),
    /// No node has the `need` of both pods together.
    NoRoomTogether {
        term: &'a Peers,
        target: WorkloadId,
        class: ClassId,
        resource: &'a str,
        need: Quantity,
    },
}

pub(super) fn check<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
    has_unrendered: bool,
) -> Option<AffinityProblem<'a>> {
    let own = workload.deployed;
    let first = terms(workload.pod).next()?;
    let meets = |other| is_target(cluster.everyone, workload, other);
    if meets(own) != Fit::No {
        return None;
    }
    let selected = cluster
        .everyone
        .others(own, first)
        .map(|(other, _)| cluster.everyone.members[other].0);
    let possible = selected
        .filter(|&other| meets(other) != Fit::No)
        .take(MOST_TARGETS + 1)
        .count();
    if possible == 0 {
        return (!has_unrendered).then_some(AffinityProblem::NoTarget(first));
    }

    let here = cluster.index.others(own, first).map(|(other, _)| other);
    let ids: Vec<_> = here
        .filter(|&other| meets(cluster.workloads[other].deployed) == Fit::Yes)
        .take(MOST_TARGETS)
        .collect();
    let targets = || ids.iter().map(|&id| &cluster.workloads[id]);
    if ids.len() != possible || !targets().all(|target| target.runs) {
        return None;
    }
    if !workload.scale.idle && !has_unrendered && targets().all(|target| target.scale.idle) {
        return Some(AffinityProblem::IdleTarget(first, ids[0]));
    }

    let term = terms(workload.pod).find(|term| {
        !targets().any(|target| {
            shares_domain(cluster, workload, target, term, |class| {
                lack(cluster, workload, target, class).is_none()
            })
        })
    })?;
    let target = &cluster.workloads[ids[0]];
    if !shares_domain(cluster, workload, target, term, |_| true) {
        return Some(AffinityProblem::NoDomainInCommon(term, ids[0]));
    }
    let class = workload
        .placement
        .room
        .intersection(&target.placement.room)
        .next()?;
    let (resource, need) = lack(cluster, workload, target, class)?;
    Some(AffinityProblem::NoRoomTogether {
        term,
        target: ids[0],
        class,
        resource,
        need,
    })
}

/// A resource of which a node has too little for both. A DaemonSet's share is taken already.
fn lack<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
    target: &ClusterWorkload<'a>,
    class: ClassId,
) -> Option<(&'a str, Quantity)> {
    needs(workload).find_map(|(resource, mut need)| {
        if !target.spec.per_node {
            need += need_of(target, resource).unwrap_or_default();
        }
        let free = cluster.daemons.free(cluster.classes, resource);
        (free.holds(class, need) == 0).then_some((resource, need))
    })
}

/// `holds_both` is asked of a class where the two would be on one node.
fn shares_domain(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    target: &ClusterWorkload<'_>,
    term: &Peers,
    holds_both: impl Fn(ClassId) -> bool,
) -> bool {
    let own = &workload.placement.room;
    let theirs = &target.placement.room;
    cluster
        .classes
        .column(&term.topology_key)
        .by_value
        .iter()
        .any(|(value, part)| match value {
            Value::Absent => false,
            Value::Unknown => !part.is_disjoint(own) || !part.is_disjoint(theirs),
            Value::Is(_) if cluster.classes.most_nodes(&(part & &(own | theirs))) > 1 => {
                !part.is_disjoint(own) && !part.is_disjoint(theirs)
            }
            _ => part
                .intersection(own)
                .any(|class| theirs.contains(class) && holds_both(class)),
        })
}
