//! The workloads that share a cluster's nodes, and which of them gives way.

use std::ops::Deref;

use index_vec::IndexVec;
use rayon::prelude::*;

use super::daemons::Daemons;
use super::filter::Placement;
use super::peers::{PodIndex, WorkloadId};
use crate::inventory::classes::{ClassSet, Classes, Mode};
use crate::manifest::admission::Admitted;
use crate::manifest::lifetime::{Lifetime, Phase};
use crate::schedule::devices::DeviceSupply;
use crate::schedule::filter::Nodes;

/// Workloads that share a cluster's nodes.
pub(crate) struct ClusterState<'a> {
    pub classes: &'a Classes<'a>,
    pub devices: &'a DeviceSupply<'a>,
    /// The nodes that an outage has taken.
    pub lost: Option<&'a Nodes<'a>>,
    pub workloads: IndexVec<WorkloadId, ClusterWorkload<'a>>,
    /// Finds `workloads` by their labels.
    pub index: PodIndex<'a>,
    /// Every workload that might share the cluster, in this cluster or not.
    pub everyone: &'a PodIndex<'a>,
    pub daemons: Daemons<'a>,
}

/// An admitted workload, with the nodes that one of its pods could use.
pub(crate) struct ClusterWorkload<'a> {
    pub admitted: &'a Admitted<'a>,
    pub placement: Placement<'a>,
    /// Its pods are made and get a node, as far as has been found.
    pub runs: bool,
    /// It is not one of several definitions, nor a copy of its owner.
    pub is_distinct: bool,
}

impl<'a> Deref for ClusterWorkload<'a> {
    type Target = Admitted<'a>;

    fn deref(&self) -> &Admitted<'a> {
        self.admitted
    }
}

impl ClusterWorkload<'_> {
    /// Whether others must make do with what its pods leave.
    pub(crate) fn holds_room(&self) -> bool {
        self.needs_room() && self.is_lasting
    }

    /// The nodes that a DaemonSet surely makes a pod for, and that the pod could use.
    pub(crate) fn daemon_nodes(&self) -> ClassSet {
        &self.placement.selected.sure & &self.placement.room
    }

    /// Whether it must make do with what others leave.
    pub(crate) fn needs_room(&self) -> bool {
        self.runs && self.is_distinct && self.scale.least > 0
    }
}

impl<'a> ClusterState<'a> {
    pub(crate) fn new(
        nodes: &'a Nodes<'a>,
        workloads: IndexVec<WorkloadId, ClusterWorkload<'a>>,
        index: PodIndex<'a>,
        everyone: &'a PodIndex<'a>,
    ) -> Self {
        Self {
            daemons: Daemons::new(&nodes.classes, &workloads),
            classes: &nodes.classes,
            devices: &nodes.devices,
            lost: nodes.lost.as_deref(),
            workloads,
            index,
            everyone,
        }
    }

    /// A pod that runs once may be done before any other starts, so for a proof nothing is in its way.
    pub(crate) fn may_go_first(&self, workload: &ClusterWorkload<'_>) -> bool {
        let lifetime = workload.spec.lifetime;
        lifetime == Lifetime::Apart || (lifetime.runs_once() && self.classes.mode == Mode::Proof)
    }

    /// The workloads that have a node, as far as has been found.
    pub(crate) fn running(
        &self,
    ) -> impl ParallelIterator<Item = (WorkloadId, &ClusterWorkload<'a>)> {
        let all = self.workloads.raw.par_iter().enumerate().with_min_len(16);
        all.map(|(id, workload)| (WorkloadId::new(id), workload))
            .filter(|(_, workload)| workload.runs && !workload.placement.has_no_node())
    }

    /// Of workloads that cannot all run, the one that gives way: that of least priority, or else the last.
    pub(crate) fn loser(&self, rivals: &[WorkloadId]) -> WorkloadId {
        let rank = |&workload: &WorkloadId| {
            (
                self.workloads[workload].priority.unwrap_or(0),
                self.workloads[workload].spec.per_node,
                self.workloads[workload].spec.phase == Phase::Running,
                std::cmp::Reverse(workload),
            )
        };
        rivals
            .iter()
            .copied()
            .min_by_key(rank)
            .unwrap_or(WorkloadId::new(0))
    }
}
