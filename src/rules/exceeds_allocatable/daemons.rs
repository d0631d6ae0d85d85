//! A pod fits an empty node, but not one that runs its DaemonSets.

use super::RULE;
use crate::inventory::classes::{ClassId, ClassSet};
use crate::rules::Finding;
use crate::rules::exceeds_allocatable::{Quantity, resources};
use crate::rules::explain::{self, Nodes, room};
use crate::schedule::problems::Problem;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::words;

/// `lead` is the message up to what the workload needs.
fn crowded(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    lead: &str,
    class: ClassId,
    resource: &str,
    daemons: impl Iterator<Item = WorkloadId>,
) -> Finding {
    let (span, note, needed) = explain::request(workload, resource);
    let (taken, notes) = room::daemon_share(cluster, resource, daemons);
    let node = explain::one_node(&cluster.classes.classes[class]);
    let has = room::size(cluster.classes, class, resource);
    let taken = taken
        .map(|taken| format!(", of which {taken}"))
        .unwrap_or_default();
    let message = format!("{lead} needs {needed}; {node} has {has}{taken}");
    RULE.finding(message, span, note)
        .notes(notes)
        .notes(room::size_notes(cluster.classes, class, resource))
}

pub(super) fn check(
    cluster: &ClusterState<'_>,
    id: WorkloadId,
    problem: &Problem<'_>,
) -> Option<Finding> {
    let loser = &cluster.workloads[id];
    Some(match *problem {
        Problem::NoRoomBesideDaemons { class, resource } => {
            let lead = "cannot be scheduled: it";
            crowded(
                cluster,
                loser,
                lead,
                class,
                resource,
                cluster.daemons.on(class),
            )
            .help(cure(cluster, loser, class, resource))
        }
        Problem::DaemonPreempted {
            by,
            class,
            resource,
        } => {
            let winner = &cluster.workloads[by];
            let (span, _, needed) = explain::request(winner, resource);
            let lead = format!(
                "loses a pod to {}, which has a higher priority: that needs {needed}, and the DaemonSet",
                winner.id()
            );
            let others = cluster.daemons.on(class).filter(|&other| other != id);
            crowded(cluster, loser, &lead, class, resource, others)
                .note(span, "displaces the DaemonSet's pod")
                .help(cure(cluster, winner, class, resource))
        }
        Problem::DaemonCrowdedOut {
            ref lost,
            class,
            resource,
            unlisted,
        } => {
            let finding = crowded_out(cluster, loser, lost, class, resource);
            if unlisted == 0 {
                return Some(finding);
            }
            finding.help(format!(
                "The same goes for {}.",
                words::count(unlisted, "further DaemonSet")
            ))
        }
        _ => return None,
    })
}

fn crowded_out(
    cluster: &ClusterState<'_>,
    daemon: &ClusterWorkload<'_>,
    lost: &ClassSet,
    class: ClassId,
    resource: &str,
) -> Finding {
    let lead = format!(
        "leaves a pod Pending on {}: it",
        Nodes::of(cluster.classes, lost)
    );
    let lever = if resource == "pods" {
        "Raise the kubelet's `maxPods`"
    } else {
        "Lower the DaemonSets' requests"
    };
    crowded(cluster, daemon, &lead, class, resource, cluster.daemons.all_on(class))
        .help(format!("{lever}, or keep a DaemonSet off those nodes. At equal priority, whichever comes last loses."))
        .unproved_if(!lost.iter().any(|class| cluster.classes.classes[class].exists()))
}

fn cure(
    cluster: &ClusterState<'_>,
    workload: &ClusterWorkload<'_>,
    class: ClassId,
    resource: &str,
) -> String {
    let left = cluster
        .daemons
        .free(cluster.classes, resource)
        .on(class)
        .unwrap_or_default();
    if resource == "pods" {
        return "Raise the kubelet's `maxPods`, or run fewer DaemonSets.".to_owned();
    }
    if resources::attached_by(resource).is_some() {
        return "Mount fewer volumes, or add a node that attaches more.".to_owned();
    }
    if resources::which_devices(resource).is_some() {
        return "Claim fewer devices here or in the DaemonSets, or add a node with more."
            .to_owned();
    }
    if left <= Quantity::ZERO {
        return "Lower the DaemonSets' requests, or add a larger node.".to_owned();
    }
    format!(
        "Lower the request of {} to the {} that is left, lower the DaemonSets' requests, or add a larger node.",
        workload.deployed.object.meta.name,
        explain::amount(left, resource)
    )
}
