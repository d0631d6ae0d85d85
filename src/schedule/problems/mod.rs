//! What goes wrong when workloads that each have a node share a cluster. A problem is plain data:
//! a rule puts it into words.

mod claims;
mod outage;
mod pod_affinity;
mod replicas;
mod rollout;

pub(crate) use outage::LostVolume;
pub(crate) use pod_affinity::AffinityProblem;
use rayon::prelude::*;
pub(crate) use rollout::{RolloutProblem, needs_surge};

use super::{capacity, exclusion};
use crate::inventory::classes::{ClassId, ClassSet};
use crate::manifest::Object;
use crate::manifest::admission::mounts::Mount;
use crate::manifest::labels::NodeSelector;
use crate::manifest::workload::Form;
use crate::schedule::capacity::Shortage;
use crate::schedule::exclusion::Exclusion;
use crate::schedule::room::Bound;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::source::Span;
use crate::yaml::Text;

pub(crate) enum Problem<'a> {
    /// A DaemonSet fits the `lost` classes alone, but not beside the others. The same goes for
    /// `unlisted` further DaemonSets.
    DaemonCrowdedOut {
        lost: ClassSet,
        class: ClassId,
        resource: &'a str,
        unlisted: usize,
    },
    /// A DaemonSet's own constraints allow fewer pods than it has nodes.
    DaemonLimited {
        nodes: u64,
        bound: Bound<'a>,
    },
    /// No node has room for one pod beside its DaemonSets. This class comes nearest.
    NoRoomBesideDaemons {
        class: ClassId,
        resource: &'a str,
    },
    /// The same for the workload `by`, which has a higher priority than this DaemonSet.
    DaemonPreempted {
        by: WorkloadId,
        class: ClassId,
        resource: &'a str,
    },
    /// All the replicas of `by` fit only in the place of this DaemonSet's pods.
    DaemonPreemptedByReplicas {
        by: WorkloadId,
        resource: &'a str,
    },
    TooManyReplicas(Bound<'a>),
    /// An autoscaler may ask for more replicas than there is room for.
    MaximumOutOfReach(Bound<'a>),
    /// A StatefulSet's pod has a claim that is bound where the pod cannot run.
    OrdinalStranded {
        ordinal: u64,
        mount: &'a Mount<'a>,
        volume: &'a Object,
        reach: &'a NodeSelector,
        reachable: ClassSet,
    },
    /// A claim's volume is, or may be, with the nodes that an outage has taken.
    VolumeLost(LostVolume<'a>),
    /// The replicas share a ReadWriteOnce claim, and no node holds more than `most` of them.
    ClaimOnOneNode {
        mount: &'a Mount<'a>,
        mode: Span,
        most: u64,
    },
    /// Another workload holds a ReadWriteOncePod claim.
    ClaimTaken {
        claim: &'a Text,
        mode: Span,
        own: Span,
        holder: WorkloadId,
        theirs: Span,
    },
    Exclusion(Exclusion<'a>),
    Shortage(Shortage<'a>),
    Affinity(AffinityProblem<'a>),
    Rollout(RolloutProblem<'a>),
}

/// Each with the workload that loses.
pub(crate) type Problems<'a> = Vec<(WorkloadId, Problem<'a>)>;

/// The searches that can prove a problem, in the order to run them. A workload that one of them
/// has ruled out must take no part in the next, so that one cause is reported once.
pub(crate) const PROOFS: [for<'a> fn(&ClusterState<'a>) -> Problems<'a>; 5] = [
    replicas::crowded_daemons,
    too_little_room,
    claims::taken,
    exclusions,
    shortages,
];

/// What is likely to keep a pod waiting, now or at the next update. With `has_unrendered`, a chart
/// that was not rendered may hold further pods.
pub(crate) fn likely<'a>(cluster: &ClusterState<'a>, has_unrendered: bool) -> Problems<'a> {
    for_each_whole(cluster, |id, workload| {
        let affinity =
            pod_affinity::check(cluster, workload, has_unrendered).map(Problem::Affinity);
        let problem =
            affinity.or_else(|| rollout::check(cluster, workload).map(Problem::Rollout))?;
        Some((id, problem))
    })
}

fn too_little_room<'a>(cluster: &ClusterState<'a>) -> Problems<'a> {
    for_each_whole(cluster, |id, _| replicas::check(cluster, id))
}

fn exclusions<'a>(cluster: &ClusterState<'a>) -> Problems<'a> {
    let found = exclusion::exclusions(cluster).into_iter();
    found
        .map(|exclusion| (exclusion.loser, Problem::Exclusion(exclusion)))
        .collect()
}

fn shortages<'a>(cluster: &ClusterState<'a>) -> Problems<'a> {
    let blame = |shortage: Shortage<'a>| {
        let members: Vec<_> = shortage.consumers.iter().map(|&(id, _)| id).collect();
        (cluster.loser(&members), Problem::Shortage(shortage))
    };
    capacity::shortages(cluster)
        .into_iter()
        .map(blame)
        .collect()
}

fn for_each_whole<'a>(
    cluster: &ClusterState<'a>,
    check: impl Fn(WorkloadId, &ClusterWorkload<'a>) -> Option<(WorkloadId, Problem<'a>)> + Sync,
) -> Problems<'a> {
    let whole = cluster
        .running()
        .filter(|(_, workload)| matches!(workload.spec.form, Form::Whole | Form::Custom));
    whole
        .filter_map(|(id, workload)| check(id, workload))
        .collect()
}
