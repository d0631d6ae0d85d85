//! Taints: a pod needs a toleration for each taint that keeps pods off its node.

use crate::fit::Fit;
use crate::inventory::classes::{Classes, Mode};
use crate::manifest::admission::Admitted;
use crate::manifest::labels::{NodeSelector, Requirement};
use crate::manifest::names::{ARCH, COMPUTE_CLASS, OS};
use crate::manifest::resources;
use crate::manifest::taint::{NO_EXECUTE, NO_SCHEDULE, Taint, Toleration};
use crate::schedule::fits::Fits;

/// Whether the taint keeps the pod off a node.
pub(crate) fn repels(admitted: &Admitted<'_>, classes: &Classes<'_>, taint: &Taint) -> bool {
    let per_node = admitted.spec.per_node;
    // With `nodeName` only the kubelet judges. A DaemonSet's controller does not know what admission will add.
    let applies = if admitted.pod.node_name.is_some() && !per_node {
        taint.effect == NO_EXECUTE
    } else {
        taint.keeps_out()
    };
    // Only a NodePool keeps such a taint. Karpenter launches no node for the pod, but one that is up takes it.
    if classes.mode == Mode::Proof && taint.is_for_startup() {
        return false;
    }
    let inventory = classes.inventory;
    let by_plugin = (inventory.plugins.extended_resource_toleration == Some(true)
        && is_for_its_device(admitted, taint))
        || (inventory.is_gke && is_for_its_platform(admitted, taint));
    let tolerates = |toleration: &Toleration| toleration.tolerates(taint);
    let is_added = if per_node {
        daemons_tolerate(taint, admitted.pod.host_network)
    } else {
        is_tolerated_by_default(taint) || admitted.added_tolerations.iter().copied().any(tolerates)
    };
    applies && !by_plugin && !is_added && !admitted.pod.tolerations.iter().any(tolerates)
}

/// Whether the taint keeps the pod off a node even if its namespace's default tolerations are added.
fn surely_repels(admitted: &Admitted<'_>, classes: &Classes<'_>, taint: &Taint) -> bool {
    let may_be_added = !admitted.spec.per_node
        && admitted
            .possible_tolerations
            .iter()
            .any(|toleration| toleration.tolerates(taint));
    !may_be_added && repels(admitted, classes, taint)
}

/// What the DefaultTolerationSeconds plugin gives every pod a toleration for.
fn is_tolerated_by_default(taint: &Taint) -> bool {
    taint.effect == NO_EXECUTE
        && matches!(
            taint.key.as_str(),
            "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable"
        )
}

/// What the DaemonSet controller gives each of its pods a toleration for.
fn daemons_tolerate(taint: &Taint, host_network: bool) -> bool {
    match (
        taint
            .key
            .strip_prefix("node.kubernetes.io/")
            .unwrap_or_default(),
        taint.effect,
    ) {
        ("not-ready" | "unreachable", NO_EXECUTE) => true,
        ("disk-pressure" | "memory-pressure" | "pid-pressure" | "unschedulable", NO_SCHEDULE) => {
            true
        }
        ("network-unavailable", NO_SCHEDULE) => host_network,
        _ => false,
    }
}

/// Whether ExtendedResourceToleration would tolerate the taint.
pub(crate) fn is_for_its_device(admitted: &Admitted<'_>, taint: &Taint) -> bool {
    let is_requested = || {
        admitted
            .pod
            .amounts()
            .any(|amount| amount.resource == taint.key.as_str())
    };
    !admitted.spec.per_node
        && taint.effect == NO_SCHEDULE
        && resources::is_extended(&taint.key)
        && is_requested()
}

/// GKE taints its Arm and Windows nodes and those of a ComputeClass, and gives the toleration to a pod that asks for them by that label.
fn is_for_its_platform(admitted: &Admitted<'_>, taint: &Taint) -> bool {
    let pod = admitted.pod;
    let asks = |own: &Requirement, key: &str| {
        let may_name_it = own
            .values
            .iter()
            .any(|value| value.known().is_none_or(|value| value == taint.value));
        own.key == key && own.operator == "In" && may_name_it
    };
    let terms = pod
        .node_affinity
        .iter()
        .flat_map(NodeSelector::requirements);
    !admitted.spec.per_node
        && match taint.identity() {
            (key @ ARCH, "arm64", NO_SCHEDULE) | (key @ COMPUTE_CLASS, _, NO_SCHEDULE) => pod
                .node_selector
                .iter()
                .chain(terms)
                .any(|own| asks(own, key)),
            ("node.kubernetes.io/os", "windows", NO_SCHEDULE) => {
                pod.node_selector.iter().any(|own| asks(own, OS))
            }
            _ => false,
        }
}

pub(crate) fn filter(
    admitted: &Admitted<'_>,
    classes: &Classes<'_>,
    overlooked: impl Fn(&Taint) -> bool,
) -> Fits {
    let tolerates_all = admitted
        .pod
        .tolerations
        .iter()
        .any(|any| any.key.is_none() && any.effect.is_none() && any.takes_any_value());
    let parts = classes.taints.iter().map(|(pool, part)| {
        let mut taints = pool
            .taints
            .iter()
            .filter(|taint| !overlooked(taint) && repels(admitted, classes, taint))
            .peekable();
        let fit = if taints.peek().is_none() && (!pool.taints_open || tolerates_all) {
            Fit::Yes
        } else if !admitted.tolerations_open
            && taints.any(|taint| surely_repels(admitted, classes, taint))
        {
            Fit::No
        } else {
            Fit::Unknown
        };
        (fit, part)
    });
    Fits::of_parts(classes, parts)
}
