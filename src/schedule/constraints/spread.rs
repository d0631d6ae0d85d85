//! Topology spread with `DoNotSchedule`: no domain may get more than `maxSkew` pods above the
//! emptiest of the domains that count.

use super::taints;
use crate::fit::Fit;
use crate::inventory::classes::{ClassId, ClassSet, Classes, Mode};
use crate::manifest::admission::Admitted;
use crate::manifest::labels::Value;
use crate::manifest::pod::{Pod, Spread};
use crate::manifest::taint::Taint;
use crate::schedule::filter::Placement;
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

/// Those that bound the workload's pods. Another's could fill the emptiest domain, unless it is lost.
pub(crate) fn bounding<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
) -> Vec<&'a Spread> {
    let own = workload.deployed;
    let is_bounding = |spread: &&'a Spread| {
        cluster.index.surely_selects(own, &spread.peers, own)
            && (cluster.everyone.others(own, &spread.peers).next().is_none()
                || lost_domain(cluster, workload, spread).is_some())
    };
    enforced(workload.admitted.pod)
        .filter(is_bounding)
        .collect()
}

/// A class of lost nodes whose domain still counts, and has no other node. The nodes of an outage
/// keep their labels and get a taint, and the pods that are evicted from them no longer count.
pub(crate) fn lost_domain(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    spread: &Spread,
) -> Option<ClassId> {
    let lost = cluster.lost?;
    let unreachable = Taint::unreachable(spread.peers.span);
    if spread.honours_taints() && taints::repels(workload, &lost.classes, &unreachable) {
        return None;
    }
    let key = &spread.peers.topology_key;
    let placement = Placement::new(workload.admitted, lost);
    let counted = counted_nodes(&lost.classes, workload, &placement, spread).sure;
    let left = counted_nodes(cluster.classes, workload, &workload.placement, spread).possible;
    let column = lost.classes.column(key);
    counted.iter().find(|&class| {
        let exists = lost.classes.classes[class].sure > 0 || lost.classes.mode == Mode::Likely;
        exists && is_gone(column.of_class[class], cluster.classes, key, &left)
    })
}

/// Whether none of the nodes that are `left` can be in the domain that a lost node has under `key`.
pub(crate) fn is_gone(
    domain: Value<'_>,
    classes: &Classes<'_>,
    key: &str,
    left: &ClassSet,
) -> bool {
    match domain {
        Value::Own | Value::Unnamed => true,
        Value::Absent | Value::Unknown => false,
        Value::Is(_) => {
            let may_be_in_it =
                |value: Value<'_>| Fit::from(value == domain || value == Value::Unknown);
            Fits::of_label(classes, key, may_be_in_it)
                .possible
                .is_disjoint(left)
        }
    }
}

/// The nodes whose domains count, whether or not the pod can run there.
pub(crate) fn counted_nodes(
    classes: &Classes<'_>,
    workload: &Admitted<'_>,
    placement: &Placement<'_>,
    spread: &Spread,
) -> Fits {
    let mut counted = Fits::everywhere(classes, Fit::Yes);
    for each in workload.pod.required_spread() {
        counted = counted.and(&Fits::of_key(classes, &each.peers.topology_key));
    }
    if spread.honours_affinity() {
        counted = counted.and(&placement.by_labels(classes));
    }
    if spread.honours_taints() {
        counted = counted.and(&taints::filter(workload, classes, |taint| {
            taint.is_cordon()
        }));
    }
    counted
}
