//! What differs between nodes that people think of as equal.

use std::sync::LazyLock;

use wildmatch::WildMatch;

use super::dump::GROUP_LABELS;
use super::pool::{Pool, is_set_by_kubelet, original_of};
use crate::manifest::names::{BETA_LABELS, HOSTNAME, ZONE};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;

/// Labels that name one machine or its zone, and so differ between equal nodes.
static OF_ONE_MACHINE: LazyLock<Vec<WildMatch>> = LazyLock::new(|| {
    [
        "*/instance-id",
        "*/hostname",
        "*/internal-ip",
        "*/external-ip",
        "topology.*/zone",
        "topology.*/zone-id",
        "topology.*/node",
        "topology.k8s.aws/network-node-*",
        "cloud.google.com/gce-topology-*",
        "doks.digitalocean.com/node-id",
        "k8s.scaleway.com/node",
    ]
    .map(WildMatch::new)
    .into()
});

/// Labels that change as a node starts, or with each upgrade.
static OF_ONE_MOMENT: LazyLock<Vec<WildMatch>> = LazyLock::new(|| {
    [
        "k8s.io/cloud-provider-aws",
        "eks.amazonaws.com/nodegroup-image",
        "eks.amazonaws.com/sourceLaunchTemplate*",
        "vpc.amazonaws.com/has-trunk-attached",
        "karpenter.sh/initialized",
        "karpenter.sh/registered",
        "kubernetes.azure.com/node-image-version",
        "kubernetes.azure.com/consolidated-additional-properties",
        "kubernetes.azure.com/kubelet-identity-client-id",
        "doks.digitalocean.com/version",
        "feature.node.kubernetes.io/kernel-version.*",
        "feature.node.kubernetes.io/system-os_release.*",
        "plan.upgrade.cattle.io/*",
    ]
    .map(WildMatch::new)
    .into()
});

/// Whether a node's label has the value of its successor, or else is a second name for its zone.
pub(super) fn is_mirrored(node: &Pool, key: &str) -> bool {
    let may_repeat =
        BETA_LABELS.iter().any(|&(beta, _)| beta == key) || (key != ZONE && key.contains("zone"));
    may_repeat && node.value(key).is_some() && node.value(key) == node.value(original_of(key))
}

/// Labels that are not among a folded pool's `labels`, since other fields stand for them.
pub(super) fn has_own_field(node: &Pool, key: &str) -> bool {
    key == HOSTNAME || key == ZONE || is_mirrored(node, key)
}

pub(super) fn is_changing(key: &str) -> bool {
    changes_over_time(key) || OF_ONE_MACHINE.iter().any(|pattern| pattern.matches(key))
}

pub(super) fn changes_over_time(key: &str) -> bool {
    OF_ONE_MOMENT.iter().any(|pattern| pattern.matches(key))
}

/// The ends of the prefixes under which agents and operators label the nodes that they find.
const AGENT_DOMAINS: [&str; 17] = [
    "kubernetes.io",
    "k8s.io",
    "k8s.aws",
    "amazonaws.com",
    "aws.com",
    "azure.com",
    "karpenter.sh",
    "nvidia.com",
    "amd.com",
    "intel.com",
    "kubevirt.io",
    "katacontainers.io",
    "cilium.io",
    "projectcalico.org",
    "longhorn.io",
    "openebs.io",
    "cast.ai",
];

pub(super) fn is_set_by_agent(key: &str) -> bool {
    let prefix = key.split('/').next().unwrap_or_default();
    // People give their own nodes roles, and Karpenter sets those.
    let is_a_role = matches!(
        prefix,
        "node-role.kubernetes.io" | "node-restriction.kubernetes.io"
    );
    is_changing(key) || (!is_a_role && AGENT_DOMAINS.iter().any(|domain| prefix.ends_with(domain)))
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
