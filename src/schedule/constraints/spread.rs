//! Topology spread with `DoNotSchedule`: no domain may get more than `maxSkew` pods above the
//! emptiest of the domains that count.

use super::taints;
use crate::fit::Fit;
use crate::inventory::classes::Classes;
use crate::manifest::admission::Admitted;
use crate::manifest::pod::{Pod, Spread};
use crate::schedule::fits::Fits;
use crate::schedule::{ClusterState, ClusterWorkload};

/// The constraints that the scheduler enforces, and that count any pods. A pod that names its node
/// passes no filter.
pub(crate) fn enforced(pod: &Pod) -> impl Iterator<Item = &Spread> {
    let required = pod.node_name.is_none().then(|| pod.required_spread());
    required
        .into_iter()
        .flatten()
        .filter(|spread| spread.counts_pods())
}

/// Those that count only the workload's own pods. Another's could fill the emptiest domain.
pub(crate) fn of_own_pods<'a>(
    cluster: &ClusterState<'a>,
    workload: &Admitted<'a>,
) -> Vec<&'a Spread> {
    let own = workload.deployed;
    let counts_only_own = |spread: &&'a Spread| {
        cluster.index.surely_selects(own, &spread.peers, own)
            && cluster.everyone.others(own, &spread.peers).next().is_none()
    };
    enforced(workload.pod).filter(counts_only_own).collect()
}

/// The nodes whose domains count, whether or not the pod can run there.
pub(crate) fn counted_nodes(
    classes: &Classes<'_>,
    workload: &ClusterWorkload<'_>,
    spread: &Spread,
) -> Fits {
    let mut counted = Fits::everywhere(classes, Fit::Yes);
    for each in workload.pod.required_spread() {
        counted = counted.and(&Fits::of_key(classes, &each.peers.topology_key));
    }
    if spread.honours_affinity() {
        counted = counted.and(&workload.placement.by_labels(classes));
    }
    if spread.honours_taints() {
        counted = counted.and(&taints::filter(workload, classes, |taint| {
            taint.is_cordon()
        }));
    }
    counted
}
