//! What differs between nodes that people think of as equal.

use wildmatch::WildMatch;

use super::dump::GROUP_LABELS;
use super::pool::{Pool, is_set_by_kubelet};
use crate::manifest::names::{BETA_LABELS, HOSTNAME, ZONE};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;

/// Labels that name one machine or its zone, or that change with each upgrade.
static CHANGING: std::sync::LazyLock<Vec<WildMatch>> = std::sync::LazyLock::new(|| {
    [
        "*/instance-id",
        "*/hostname",
        "*/internal-ip",
        "*/external-ip",
        "topology.*/zone",
        "topology.*/zone-id",
        "topology.*/node",
        "topology.k8s.aws/network-node-*",
        "k8s.io/cloud-provider-aws",
        "eks.amazonaws.com/nodegroup-image",
        "eks.amazonaws.com/sourceLaunchTemplate*",
        "vpc.amazonaws.com/has-trunk-attached",
        "karpenter.sh/initialized",
        "karpenter.sh/registered",
        "cloud.google.com/gce-topology-*",
        "kubernetes.azure.com/node-image-version",
        "kubernetes.azure.com/consolidated-additional-properties",
        "kubernetes.azure.com/kubelet-identity-client-id",
        "doks.digitalocean.com/node-id",
        "doks.digitalocean.com/version",
        "k8s.scaleway.com/node",
        "feature.node.kubernetes.io/kernel-version.*",
        "feature.node.kubernetes.io/system-os_release.*",
        "plan.upgrade.cattle.io/*",
    ]
    .map(WildMatch::new)
    .into()
});

/// Labels that a pool file need not state: each node has its own hostname, and the rest repeat other labels.
pub(super) fn goes_without_saying(node: &Pool, key: &str) -> bool {
    key == HOSTNAME
        || key == ZONE
        || BETA_LABELS
            .iter()
            .any(|&(beta, new)| beta == key && node.labels.contains_key(new))
}

pub(super) fn is_changing(key: &str) -> bool {
    CHANGING.iter().any(|pattern| pattern.matches(key))
}

/// Whether the value only repeats the node's name or zone.
pub(super) fn repeats_name_or_zone(node: &Pool, key: &str, value: &str) -> bool {
    let is_telling =
        is_set_by_kubelet(key) || GROUP_LABELS.contains(&key) || node.group_name() == Some(value);
    !is_telling
        && (value == node.name
            || node.value(HOSTNAME) == Some(value)
            || (key.contains("zone") && node.value(ZONE) == Some(value)))
}

/// The node's sizes that a pod can ask for and get some of.
pub(super) fn sizes(node: &Pool) -> impl Iterator<Item = (&str, Quantity)> {
    let all = node.machines[0]
        .allocatable
        .iter()
        .map(|(resource, size)| (resource.as_str(), size.likely));
    all.filter(|&(resource, size)| {
        let is_standard = super::pool::STANDARD_RESOURCES.contains(&resource);
        is_standard || (resources::is_schedulable(resource) && size > Quantity::ZERO)
    })
}

/// Equal machines report slightly different memory and disk.
pub(super) fn varies(resource: &str) -> bool {
    matches!(resource, "memory" | "ephemeral-storage")
}

/// Whether two sizes differ by no more than this many thousandths, if the resource varies.
pub(super) fn is_near(resource: &str, a: Quantity, b: Quantity, thousandths: i128) -> bool {
    a == b || (varies(resource) && (a - b).millis().abs() * 1000 <= a.max(b).millis() * thousandths)
}
