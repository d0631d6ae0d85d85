//! Required pod affinity: a pod must share a topology domain with a pod that meets all of its
//! terms. The first pod of a group that meets them itself may go anywhere.

use crate::fit::Fit;
use crate::manifest::admission::Admitted;
use crate::manifest::catalog::Deployed;
use crate::manifest::pod::{Peers, Pod};
use crate::schedule::ClusterState;
use crate::schedule::peers::PodIndex;

/// The terms that the scheduler enforces. A pod that names its node passes no filter.
pub(crate) fn terms(pod: &Pod) -> impl Iterator<Item = &Peers> + Clone {
    let enforced = pod.node_name.is_none().then(|| pod.required_affinity());
    enforced.into_iter().flatten()
}

/// Whether the other's pods meet all of the owner's terms.
pub(crate) fn is_target<'a>(
    index: &PodIndex<'a>,
    owner: &Admitted<'a>,
    other: Deployed<'a>,
) -> Fit {
    Fit::all(terms(owner.pod).map(|term| index.selects(owner.deployed, term, other)))
}

/// Whether the pod may be able to run only beside another workload's.
pub(crate) fn needs_other_pods<'a>(index: &PodIndex<'a>, own: &Admitted<'a>) -> bool {
    is_target(index, own, own.deployed) != Fit::Yes
}

/// The terms that confine all of a workload's pods to one domain. Another workload's pod could
/// open a second domain, so a term that may select one does not count.
pub(crate) fn confining<'a>(cluster: &ClusterState<'a>, own: &Admitted<'a>) -> Vec<&'a Peers> {
    if needs_other_pods(&cluster.index, own) {
        return Vec::new();
    }
    terms(own.pod)
        .filter(|term| cluster.everyone.others(own.deployed, term).next().is_none())
        .collect()
}
