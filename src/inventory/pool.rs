//! The model that every inventory format is read into.

use std::collections::BTreeMap;
use std::fmt;

use wildmatch::WildMatch;

use super::karpenter::Offering;
use crate::manifest::devices::DeviceGroup;
use crate::manifest::names::{ARCH, BETA_LABELS, HOSTNAME, INSTANCE_TYPE, OS, REGION, ZONE};
use crate::manifest::quantity::Quantity;
use crate::manifest::taint::Taint;
use crate::manifest::version::Version;
use crate::source::Span;

/// Every node has these, whether or not its size is stated.
pub(crate) const STANDARD_RESOURCES: [&str; 4] = ["cpu", "memory", "pods", "ephemeral-storage"];

/// Nodes that are declared together, or one node of a dump.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool {
    pub name: String,
    pub span: Span,
    /// One node that exists under this name, with all of its labels known.
    pub is_node: bool,
    /// Of a node, if the dump shows it.
    pub kubelet_version: Option<Version>,
    pub count: Count,
    pub labels: Labels,
    /// Patterns for labels that are neither present nor absent. `!` before a later one makes an exception.
    pub unknown_labels: Vec<String>,
    pub taints: Vec<Taint>,
    /// It may have taints besides those listed.
    pub taints_open: bool,
    /// The machines that a node may be. There is at least one.
    pub machines: Vec<Machine>,
    /// Patterns for resources that a node may have although its machine does not list them.
    pub unknown_resources: Vec<String>,
    /// Taken on each node by pods from outside the input.
    pub reserved: BTreeMap<String, (Quantity, Span)>,
    /// The most that all of its nodes have together.
    pub limits: BTreeMap<String, (Quantity, Span)>,
    /// For each CSI driver that has a limit, the most volumes that it attaches to one node.
    pub volume_limits: VolumeLimits,
    /// What each node has for ResourceClaims. Nothing, if that is not known.
    pub devices: Option<Vec<DeviceGroup>>,
    /// The requirements that its machines follow from, if Karpenter chooses them.
    pub offering: Option<Offering>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Count {
    /// The nodes that are sure to exist.
    pub min: u64,
    /// Nothing, if there is no known bound.
    pub max: Option<u64>,
}

pub(crate) type VolumeLimits = BTreeMap<String, (u64, Span)>;

pub(crate) type Labels = BTreeMap<String, NodeLabel>;

#[derive(Clone, Debug)]
pub(crate) struct NodeLabel {
    /// Each node has one of these. With none, the label is unknown.
    pub values: Vec<String>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Machine {
    /// These come before the pool's own.
    pub labels: Labels,
    pub allocatable: BTreeMap<String, Size>,
}

/// How much of a resource a node offers to pods.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    /// The figure, or the best estimate of it.
    pub likely: Quantity,
    /// What it cannot exceed, if anything is certain.
    pub most: Option<Quantity>,
    pub span: Span,
}

impl Count {
    pub(crate) fn exactly(count: u64) -> Self {
        Self {
            min: count,
            max: Some(count),
        }
    }

    /// Either end may be unknown.
    pub(super) fn between(min: Option<u64>, max: Option<u64>) -> Self {
        Self {
            min: min.unwrap_or(0).min(max.unwrap_or(u64::MAX)),
            max,
        }
    }
}

impl NodeLabel {
    pub(crate) fn is(value: impl Into<String>, span: Span) -> Self {
        Self {
            values: vec![value.into()],
            span,
        }
    }

    /// The value, if it is known and there is no choice.
    pub(crate) fn only(&self) -> Option<&str> {
        self.values
            .first()
            .filter(|_| self.values.len() == 1)
            .map(String::as_str)
    }
}

impl Size {
    pub(crate) fn exactly(quantity: Quantity, span: Span) -> Self {
        Self {
            likely: quantity,
            most: Some(quantity),
            span,
        }
    }

    pub(crate) fn is_estimate(&self) -> bool {
        self.most != Some(self.likely)
    }
}

/// A label that the kubelet or the cloud puts on every node.
pub(crate) fn is_set_by_kubelet(key: &str) -> bool {
    [
        HOSTNAME,
        OS,
        ARCH,
        ZONE,
        REGION,
        INSTANCE_TYPE,
        "node.kubernetes.io/windows-build",
    ]
    .contains(&key)
        || BETA_LABELS.iter().any(|(beta, _)| *beta == key)
}

/// A label that a cloud's storage driver puts on every node, and that its volumes are bound by.
fn is_set_by_storage_driver(key: &str) -> bool {
    (key.starts_with("topology.") && key.contains(".csi."))
        || ["topology.gke.io/zone", "csi.hetzner.cloud/location"].contains(&key)
}

fn matches_any(patterns: &[String], name: &str) -> bool {
    let last = patterns
        .iter()
        .rfind(|pattern| WildMatch::new(pattern.trim_start_matches('!')).matches(name));
    last.is_some_and(|pattern| !pattern.starts_with('!'))
}

impl Pool {
    pub(crate) fn label<'a>(&'a self, machine: &'a Machine, key: &str) -> Option<&'a NodeLabel> {
        machine.labels.get(key).or_else(|| self.labels.get(key))
    }

    pub(crate) fn label_keys(&self) -> impl Iterator<Item = &String> {
        self.labels.keys().chain(
            self.machines
                .iter()
                .flat_map(|machine| machine.labels.keys()),
        )
    }

    /// Whether a node may have this label although it is not stated.
    pub(crate) fn may_have_label(&self, key: &str) -> bool {
        (!self.is_node && (is_set_by_kubelet(key) || is_set_by_storage_driver(key)))
            || matches_any(&self.unknown_labels, key)
    }

    /// Whether a node may have this resource although its machine does not list it.
    pub(crate) fn may_have_resource(&self, resource: &str) -> bool {
        (!self.is_node && STANDARD_RESOURCES.contains(&resource))
            || matches_any(&self.unknown_resources, resource)
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.is_node { "" } else { "pool " },
            self.name
        )
    }
}
