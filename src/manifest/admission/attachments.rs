//! The volumes that a pod has attached to its node, by CSI driver.

use rustc_hash::FxHashSet;

use super::Context;
use super::mounts::{Mount, Supply};
use super::scale::Scale;
use crate::manifest::catalog::Deployed;
use crate::manifest::workload::Workload;
use crate::source::Span;

pub(crate) struct Attachments<'a> {
    /// Stands for the driver. See [`crate::manifest::resources::attachments_of`].
    pub resource: &'a str,
    /// Where the workload names each volume.
    pub volumes: Vec<Span>,
    /// How many of them no other pod uses. A volume that pods share is attached once on a node.
    pub unshared: u64,
}

pub(super) fn count<'a>(
    deployed: Deployed<'a>,
    workload: &Workload,
    mounts: &[Mount<'a>],
    scale: Scale<'_>,
    context: Context<'a>,
) -> Vec<Attachments<'a>> {
    let mut found: Vec<Attachments<'a>> = Vec::new();
    // Only the scheduler counts volumes.
    if !context.has_volume_limits || workload.pod.node_name.is_some() {
        return found;
    }
    let has_one_pod = scale.least == 1 && scale.scaler.is_none() && !workload.per_node;
    let mut seen = FxHashSet::default();
    for mount in mounts
        .iter()
        .filter(|mount| seen.insert(std::ptr::from_ref(mount.claim)))
    {
        let Some(resource) = resource_of(mount) else {
            continue;
        };
        let place = found
            .iter()
            .position(|other| other.resource == resource)
            .unwrap_or(found.len());
        if place == found.len() {
            found.push(Attachments {
                resource,
                volumes: Vec::new(),
                unshared: 0,
            });
        }
        let is_its_own = !mount.is_shared
            || (has_one_pod
                && context
                    .volumes
                    .has_one_user(deployed.namespace, &mount.claim.name));
        found[place].volumes.push(mount.span);
        found[place].unshared += u64::from(is_its_own);
    }
    found
}

/// The scheduler goes by a bound claim's volume, and by an unbound claim's class.
fn resource_of<'a>(mount: &Mount<'a>) -> Option<&'a str> {
    match &mount.supply {
        Supply::Bound((_, volume)) => volume.attachments.as_deref(),
        Supply::Provisioned(_) => mount.class?.1.attachments.as_deref(),
        Supply::Unknown if !mount.is_shared => mount.class?.1.attachments.as_deref(),
        _ => None,
    }
}
