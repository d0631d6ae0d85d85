//! Claims that only one pod, one node or one zone can use.

use rustc_hash::FxHashMap;

use crate::manifest::admission::mounts::Supply;
use crate::manifest::storage::Medium;
use crate::schedule::constraints::volumes;
use crate::schedule::fits::Fits;
use crate::schedule::problems::{Problem, Problems};
use crate::schedule::room::Room;
use crate::schedule::{ClusterState, ClusterWorkload};

pub(super) fn stranded_ordinal<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
) -> Option<Problem<'a>> {
    workload
        .admitted
        .premade
        .iter()
        .find_map(|(ordinal, mount)| {
            let Supply::Bound((object, volume)) = mount.supply else {
                return None;
            };
            let reachable = Fits::of_all(cluster.classes, &volume.reach).possible;
            if !reachable.is_disjoint(&workload.placement.room) {
                return None;
            }
            Some(Problem::OrdinalStranded {
                ordinal: *ordinal,
                mount,
                volume: object,
                reach: volume.reach.first()?,
                reachable,
            })
        })
}

pub(super) fn on_one_node<'a>(
    workload: &ClusterWorkload<'a>,
    room: &Room<'_, 'a>,
) -> Option<Problem<'a>> {
    let mut shared = volumes::shared_with_mode(workload.admitted, "ReadWriteOnce");
    let (mount, mode) = shared.find(|(mount, _)| mount.medium() != Medium::Network)?;
    let most = workload
        .placement
        .room
        .iter()
        .map(|class| room.per_node(class))
        .max()?;
    (most < workload.scale.least).then_some(Problem::ClaimOnOneNode { mount, mode, most })
}

/// Two workloads on one ReadWriteOncePod claim.
pub(super) fn taken<'a>(cluster: &ClusterState<'a>) -> Problems<'a> {
    let mut order: Vec<_> = cluster
        .workloads
        .iter_enumerated()
        .filter(|(_, workload)| workload.needs_room())
        .collect();
    order.sort_by_key(|(_, workload)| !workload.is_lasting);
    let mut first_users = FxHashMap::default();
    let mut problems = Vec::new();
    for (id, workload) in order {
        for (mount, mode) in volumes::shared_with_mode(workload.admitted, "ReadWriteOncePod") {
            let claim = &mount.claim.name;
            let this = (id, mount.span);
            let first = *first_users
                .entry((workload.deployed.namespace, claim.as_str()))
                .or_insert(this);
            let gives_way = !workload.is_lasting || cluster.loser(&[first.0, id]) == id;
            let [(loser, own), (holder, theirs)] = if gives_way {
                [this, first]
            } else {
                [first, this]
            };
            let is_done_first =
                !workload.is_lasting && workload.spec.lifetime.runs_once() && id < holder;
            if loser != holder && cluster.workloads[holder].is_lasting && !is_done_first {
                problems.push((
                    loser,
                    Problem::ClaimTaken {
                        claim,
                        mode,
                        own,
                        holder,
                        theirs,
                    },
                ));
            }
        }
    }
    problems
}
