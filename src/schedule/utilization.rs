//! How many pods each part of a cluster has room for, and how full it is.

use crate::inventory::classes::{ClassSet, UNBOUNDED};
use crate::manifest::quantity::Quantity;
use crate::schedule::constraints::resources::needs;
use crate::schedule::room::Room;
use crate::schedule::{ClusterState, ClusterWorkload};

/// The pods of one workload that some classes have room for, beside the DaemonSets.
pub(crate) fn room_for<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
    among: &ClassSet,
) -> u64 {
    if workload.spec.per_node {
        return cluster
            .classes
            .most_nodes(&(among & &workload.placement.fits.possible));
    }
    let mut room = Room::new(cluster, workload);
    // A spread constraint binds pools to each other, so it shows only in the total.
    if !among.is_full() {
        room = room.without_spread();
    }
    let bound = room.short_of(UNBOUNDED, &(among & &workload.placement.room));
    bound.map_or(UNBOUNDED, |bound| bound.pods)
}

/// A workload that can use several pools is dealt out over them by their sizes.
pub(crate) fn requested_share(
    cluster: &ClusterState<'_>,
    sets: &[ClassSet],
    resource: &str,
) -> Vec<Option<f64>> {
    let classes = cluster.classes;
    let free = cluster
        .daemons
        .free(cluster.classes, resource)
        .even_if_overfull();
    let millis = |quantity: Quantity| quantity.millis().max(0) as u128;
    let size = |set: &ClassSet| {
        classes.total(set.iter(), |class| {
            free.without_daemons().on(class).map_or(u128::MAX, millis)
        })
    };
    let mut requested: Vec<_> = sets
        .iter()
        .map(|set| classes.total(set.iter(), |class| millis(free.taken(class))) as f64)
        .collect();
    for workload in cluster
        .workloads
        .iter()
        .filter(|workload| workload.holds_room() && !workload.spec.per_node)
    {
        let wanted = needs(workload)
            .find(|&(own, _)| own == resource)
            .map_or(0, |(_, need)| millis(need.times(workload.scale.least)));
        let usable: Vec<_> = sets
            .iter()
            .map(|set| size(&(set & &workload.placement.room)) as f64)
            .collect();
        let all = usable.iter().sum::<f64>().max(1.0);
        requested
            .iter_mut()
            .zip(usable)
            .for_each(|(requested, usable)| *requested += wanted as f64 * usable / all);
    }
    let share = |(set, requested): (&ClassSet, f64)| {
        Some(size(set))
            .filter(|&size| size != u128::MAX && size > 0)
            .map(|size| (requested / size as f64 * 1000.0).round() / 1000.0)
    };
    sets.iter().zip(requested).map(share).collect()
}
