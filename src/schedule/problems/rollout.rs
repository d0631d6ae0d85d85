//! Whether a rolling update can start its first new pod.

use crate::inventory::classes::{ClassId, Classes};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::names::{HOSTNAME, ZONE};
use crate::manifest::storage::Medium;
use crate::manifest::workload::Rollout;
use crate::schedule::constraints::host_ports::host_ports;
use crate::schedule::constraints::resources::needs;
use crate::schedule::constraints::volumes;
use crate::schedule::room::{Bound, Room};
use crate::schedule::{ClusterState, ClusterWorkload};
use crate::source::Span;

pub(crate) enum RolloutProblem<'a> {
    /// The replicas fit, and one more does not.
    NoRoom(&'a Rollout, Bound<'a>),
    /// The new pod may get another node, and wait there for the old pod's volume.
    VolumeAttached {
        rollout: &'a Rollout,
        mount: &'a Mount<'a>,
        mode: Span,
    },
    /// A DaemonSet with `maxSurge` has a host port.
    DaemonPort { surge: Span, port: Span },
    /// A DaemonSet with `maxSurge` has no room for a second pod on this class.
    DaemonRoom { surge: Span, class: ClassId },
}

/// The rolling update of a Deployment, if no old pod may stop before a new one runs.
pub(crate) fn needs_surge<'a>(admitted: &Admitted<'a>) -> Option<&'a Rollout> {
    if admitted.spec.per_node || admitted.scale.at_update == 0 {
        return None;
    }
    let rollout = admitted.spec.rollout.as_ref()?;
    let (_, unavailable) = rollout.allowance(admitted.scale.at_update)?;
    (unavailable == 0).then_some(rollout)
}

pub(super) fn check<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
) -> Option<RolloutProblem<'a>> {
    if workload.spec.per_node {
        return of_daemon(cluster, workload);
    }
    let rollout = needs_surge(workload)?;
    let replicas = workload.scale.at_update;
    let room = Room::new(cluster, workload).across_revisions();
    match room.short_of(replicas + 1, &workload.placement.room) {
        Some(bound) if bound.pods < replicas => None,
        Some(bound) => Some(RolloutProblem::NoRoom(rollout, bound)),
        None => attached_elsewhere(cluster.classes, workload, rollout),
    }
}

/// The scheduler does not know where a volume is attached.
fn attached_elsewhere<'a>(
    classes: &Classes<'a>,
    workload: &ClusterWorkload<'a>,
    rollout: &'a Rollout,
) -> Option<RolloutProblem<'a>> {
    let nodes = &workload.placement.room;
    let may_move = |mount: &Mount<'_>| match mount.medium() {
        Medium::Network | Medium::NodeLocal => false,
        Medium::ZonalDisk => classes
            .column(ZONE)
            .by_value
            .values()
            .any(|zone| classes.most_nodes(&(zone & nodes)) > 1),
        Medium::Other => true,
    };
    let mut shared = volumes::shared_with_mode(workload.admitted, "ReadWriteOnce");
    let (mount, mode) = shared
        .find(|(mount, _)| matches!(mount.supply, Supply::Provisioned(_)) && may_move(mount))?;
    let stays_put = workload
        .pod
        .required_affinity()
        .any(|term| term.topology_key == HOSTNAME);
    if workload.scale.at_update != 1 || stays_put || classes.most_nodes(nodes) <= 1 {
        return None;
    }
    Some(RolloutProblem::VolumeAttached {
        rollout,
        mount,
        mode,
    })
}

/// With `maxSurge`, a DaemonSet starts the new pod beside the old one.
fn of_daemon<'a>(
    cluster: &ClusterState<'a>,
    daemon: &ClusterWorkload<'a>,
) -> Option<RolloutProblem<'a>> {
    let surge = daemon.spec.rollout.as_ref()?.surge.as_ref();
    let surge = surge.filter(|surge| surge.number > Some(0))?.text.span;
    if let Some(port) = host_ports(daemon.pod).next() {
        return Some(RolloutProblem::DaemonPort {
            surge,
            port: port.number.span,
        });
    }
    let is_full = |class| {
        needs(daemon).any(|(resource, need)| {
            cluster
                .daemons
                .free(cluster.classes, resource)
                .holds(class, need)
                == 0
        })
    };
    let class = daemon
        .daemon_nodes()
        .iter()
        .find(|&class| is_full(class) && cluster.classes.classes[class].exists())?;
    Some(RolloutProblem::DaemonRoom { surge, class })
}
