//! What the scheduler would do, as pure functions: filters, smallest conflicts and bounds on capacity.

pub(crate) mod capacity;
mod confined;
pub(crate) mod conflict;
pub(crate) mod contradiction;
pub(crate) mod daemons;
pub(crate) mod exclusion;
pub(crate) mod filter;
pub(crate) mod fits;
pub(crate) mod peers;
pub(crate) mod questions;
pub(crate) mod room;
pub(crate) mod simulation;

use std::ops::Deref;

use daemons::Daemons;
use filter::Placement;
use peers::PodIndex;

use crate::inventory::classes::{Classes, Outlook};
use crate::manifest::admission::Admitted;
use crate::manifest::lifetime::{Lifetime, Phase};

/// Workloads that share a cluster's nodes.
pub(crate) struct Scene<'a> {
    pub classes: &'a Classes<'a>,
    pub tenants: Vec<Tenant<'a>>,
    /// The tenants, by their places in `tenants`.
    pub index: PodIndex<'a>,
    /// Every workload that might share the cluster, in this scene or not.
    pub everyone: &'a PodIndex<'a>,
    pub daemons: Daemons<'a>,
}

pub(crate) struct Tenant<'a> {
    pub admitted: &'a Admitted<'a>,
    pub placement: Placement<'a>,
    /// Its pods are made and get a node, as far as has been found.
    pub runs: bool,
    /// It is not one of several definitions, nor a copy of its owner.
    pub is_distinct: bool,
}

impl<'a> Deref for Tenant<'a> {
    type Target = Admitted<'a>;

    fn deref(&self) -> &Admitted<'a> {
        self.admitted
    }
}

impl Tenant<'_> {
    /// Whether others must make do with what its pods leave.
    pub(crate) fn holds_room(&self) -> bool {
        self.needs_room() && self.is_lasting
    }

    /// Whether it must make do with what others leave.
    pub(crate) fn needs_room(&self) -> bool {
        self.runs && self.is_distinct && self.scale.least > 0
    }
}

impl<'a> Scene<'a> {
    pub(crate) fn new(
        classes: &'a Classes<'a>,
        tenants: Vec<Tenant<'a>>,
        index: PodIndex<'a>,
        everyone: &'a PodIndex<'a>,
    ) -> Self {
        Self {
            daemons: Daemons::new(classes, &tenants),
            classes,
            tenants,
            index,
            everyone,
        }
    }

    /// A pod that runs once may be done before any other starts, so for a proof nothing is in its way.
    pub(crate) fn may_go_first(&self, tenant: &Tenant<'_>) -> bool {
        let lifetime = tenant.workload.lifetime;
        lifetime == Lifetime::Apart
            || (lifetime.runs_once() && self.classes.outlook == Outlook::Proof)
    }

    /// Of workloads that cannot all run, the one that gives way: that of least priority, or else the last.
    pub(crate) fn loser(&self, rivals: &[usize]) -> usize {
        let rank = |&tenant: &usize| {
            (
                self.tenants[tenant].priority.unwrap_or(0),
                self.tenants[tenant].workload.per_node,
                self.tenants[tenant].workload.phase == Phase::Running,
                std::cmp::Reverse(tenant),
            )
        };
        rivals.iter().copied().min_by_key(rank).unwrap_or_default()
    }
}
