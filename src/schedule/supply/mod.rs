//! What workloads take from a stock that is not a node's: quotas, and volumes that exist already.

mod binding;
mod quota;

pub(crate) use quota::{Account, accounts};

use crate::inventory::classes::Classes;
use crate::manifest::Object;
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::Mount;
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::manifest::workload::Rollout;
use crate::schedule::WorkloadId;
use crate::schedule::filter::Placement;
use crate::yaml::Text;

/// A workload whose pods are made, and how many of them.
pub(crate) struct Consumer<'s, 'a> {
    pub id: WorkloadId,
    pub admitted: &'s Admitted<'a>,
    pub pods: u64,
}

impl<'s, 'a> Consumer<'s, 'a> {
    pub(crate) fn new(
        id: WorkloadId,
        admitted: &'s Admitted<'a>,
        placed: Option<(&Placement<'_>, &Classes<'_>)>,
        context: crate::manifest::admission::Context<'a>,
    ) -> Self {
        // Counting nodes takes a look at every class, and only quotas and volumes need the count.
        let is_counted = || {
            !admitted.mounts.is_empty()
                || !context
                    .catalog
                    .names(Target::ResourceQuota, admitted.deployed.namespace)
                    .is_empty()
        };
        let pods = match placed {
            _ if !admitted.spec.per_node => admitted.scale.least,
            Some((placement, classes)) if is_counted() => {
                classes.sure_nodes(&placement.selected.sure)
            }
            _ => 0,
        };
        Self { id, admitted, pods }
    }
}

/// What one workload does not get.
pub(crate) enum Unmet<'s, 'a> {
    /// With this workload, a line of a quota would come to `wanted`.
    Quota {
        account: &'s Account<'s, 'a>,
        wanted: Quantity,
    },
    /// The same, but only with the extra pod of a rolling update.
    QuotaAtUpdate {
        account: &'s Account<'s, 'a>,
        rollout: &'a Rollout,
        wanted: Quantity,
    },
    /// A claim names a volume that cannot serve it.
    NamedVolume {
        mount: &'s Mount<'a>,
        name: &'a Text,
        volume: &'a Object,
        why: &'static str,
    },
    /// Of the volumes that suit a claim, too few are free.
    Volumes {
        mount: &'s Mount<'a>,
        wanted: u64,
        bound: u64,
        suitable: usize,
    },
}

pub(crate) type Shortfalls<'s, 'a> = Vec<(&'s Consumer<'s, 'a>, Unmet<'s, 'a>)>;

pub(crate) use binding::unbound_claims;
