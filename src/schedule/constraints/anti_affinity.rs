//! Required anti-affinity: a pod may not share a topology domain with a pod that one of its terms
//! selects, whichever of the two comes first.

use crate::manifest::admission::Admitted;
use crate::manifest::pod::{Peers, Pod};
use crate::schedule::peers::PodIndex;
use crate::schedule::{ClusterState, WorkloadId};

/// The terms that the scheduler enforces. A pod that names its node passes no filter.
pub(crate) fn terms(pod: &Pod) -> impl Iterator<Item = &Peers> + Clone {
    let enforced = pod
        .node_name
        .is_none()
        .then(|| pod.required_anti_affinity());
    enforced.into_iter().flatten()
}

/// Whether the term surely keeps the owner's pods and the other's apart, in any order of
/// scheduling. The other may be the owner itself.
pub(crate) fn separates<'a>(
    index: &PodIndex<'a>,
    owner: &Admitted<'a>,
    term: &Peers,
    other: &Admitted<'a>,
) -> bool {
    // If it came second, a pod that names its node would be placed all the same.
    other.pod.node_name.is_none() && index.surely_selects(owner.deployed, term, other.deployed)
}

/// The terms that allow only one of a workload's own pods in a domain.
pub(crate) fn against_itself<'a>(
    index: &PodIndex<'a>,
    own: &Admitted<'a>,
) -> impl Iterator<Item = &'a Peers> {
    terms(own.pod).filter(|term| separates(index, own, term, own))
}

/// The other workloads that a term separates its owner from.
pub(crate) fn rivals<'s, 'a>(
    cluster: &'s ClusterState<'a>,
    owner: &'s Admitted<'a>,
    term: &'a Peers,
) -> impl Iterator<Item = WorkloadId> + 's {
    let candidates = cluster
        .index
        .others(owner.deployed, term)
        .map(|(other, _)| other);
    candidates.filter(|&other| separates(&cluster.index, owner, term, &cluster.workloads[other]))
}
