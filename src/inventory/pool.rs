//! The model that every inventory format is read into.

use std::collections::BTreeMap;
use std::fmt;

use wildmatch::WildMatch;

use super::on_demand::{FargateSelector, Offering};
use super::shared::Shared;
use super::sizing::Sizing;
use crate::fit::Fit;
use crate::manifest::devices::DeviceGroup;
use crate::manifest::labels::{Operator, Requirement, Value};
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
    /// One node that exists under this name.
    pub is_node: bool,
    pub origin: Origin,
    /// Of a node that a pool file lists, the name of its pool.
    pub listed_in: Option<String>,
    /// Of a node, if the dump shows it.
    pub kubelet_version: Option<Version>,
    pub count: Count,
    pub labels: Labels,
    /// Patterns for labels that are neither present nor absent. `!` before a later one makes an exception.
    pub unknown_labels: Vec<String>,
    /// Labels that repeat another: a retired key its successor, and any other the zone.
    pub mirrored_labels: Vec<String>,
    /// Labels that its nodes had in a dump, and that it does not declare. New nodes are likely to lack them.
    pub former_labels: Vec<String>,
    /// People label such a node with kubectl too, so it is only likely to lack a label that is not stated.
    pub is_labelled_by_hand: bool,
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
    /// What its machines' sizes were estimated with.
    pub sizing: Sizing,
    /// Of a Fargate profile, the pods that it takes.
    pub fargate_selectors: Vec<FargateSelector>,
}

/// How a pool came to be known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// What the kubelet sets by itself is unknown unless it is stated.
    #[default]
    Declaration,
    /// Its nodes were seen, so what is not stated is absent.
    Dump,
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

/// NodePools share their machines, so those have no spans: ask the pool for them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Machine {
    /// These come before the pool's own.
    pub labels: Shared<Labels>,
    pub allocatable: Shared<Sizes>,
}

pub(crate) type Sizes = BTreeMap<String, Size>;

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
        match &self.values[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}

impl Machine {
    pub(crate) fn new(labels: Labels, allocatable: Sizes) -> Self {
        Self {
            labels: labels.into(),
            allocatable: allocatable.into(),
        }
    }

    /// The size before the kubelet takes its share, as Karpenter counts it toward a limit.
    pub(crate) fn capacity(&self, resource: &str) -> Option<Quantity> {
        let size = self.allocatable.get(resource)?;
        Some(match (resource, size.most) {
            ("cpu", Some(cores)) => cores,
            // Its default for `vm-memory-overhead-percent`.
            ("memory", Some(most)) => size
                .likely
                .max(Quantity::from_millis(most.millis() / 1000 * 925)),
            _ => size.likely,
        })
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

/// The label that a mirrored one repeats.
pub(super) fn original_of(key: &str) -> &'static str {
    let retired = BETA_LABELS.iter().find(|(beta, _)| *beta == key);
    retired.map_or(ZONE, |(_, successor)| successor)
}

fn matches_any(patterns: &[String], name: &str) -> bool {
    let last = patterns
        .iter()
        .rfind(|pattern| WildMatch::new(pattern.trim_start_matches('!')).matches(name));
    last.is_some_and(|pattern| !pattern.starts_with('!'))
}

impl Pool {
    pub(crate) fn label<'a>(&'a self, machine: &'a Machine, key: &str) -> Option<&'a NodeLabel> {
        let key = if self.mirrors(key) {
            original_of(key)
        } else {
            key
        };
        machine.labels.get(key).or_else(|| self.labels.get(key))
    }

    pub(super) fn mirrors(&self, key: &str) -> bool {
        self.mirrored_labels.iter().any(|own| own == key)
    }

    /// The line that decides a label.
    pub(crate) fn label_span(&self, machine: &Machine, key: &str) -> Option<Span> {
        match &self.offering {
            Some(offering) if machine.labels.contains_key(key) => {
                let own = offering.requirements.iter().rfind(|own| own.key == key);
                Some(own.map_or(offering.choice, |own| own.span))
            }
            _ => Some(self.label(machine, key)?.span),
        }
    }

    /// With the line that decides it.
    pub(crate) fn size(&self, machine: &Machine, resource: &str) -> Option<Size> {
        let mut size = *machine.allocatable.get(resource)?;
        if let Some(&line) = self.sizing.lines.get(resource) {
            size.span = line;
        } else if let Some(offering) = &self.offering
            && size.span == Span::default()
        {
            let mut overlays = offering.overlays.iter().rev();
            let added = overlays.find_map(|overlay| Some(overlay.capacity.get(resource)?.1));
            let mut requirements = offering.requirements.iter();
            let cap = requirements
                .find(|own| own.test != Some(Operator::Gt) && own.key.ends_with(resource));
            size.span = added
                .or(offering.limit)
                .or(cap.map(|cap| cap.span))
                .unwrap_or(offering.choice);
        }
        Some(size)
    }

    /// The lines from which sizes were estimated.
    pub(crate) fn estimated_at(&self) -> impl Iterator<Item = Span> {
        self.machines.iter().flat_map(|machine| {
            let estimates = machine
                .allocatable
                .iter()
                .filter(|(_, size)| size.is_estimate());
            estimates.filter_map(|(resource, _)| Some(self.size(machine, resource)?.span))
        })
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
        (self.origin == Origin::Declaration
            && (is_set_by_kubelet(key) || is_set_by_storage_driver(key)))
            || matches_any(&self.unknown_labels, key)
            || self.has_lost_label(key)
    }

    /// Whether some node may meet a requirement, by the labels that do not depend on its machine.
    pub(crate) fn may_meet(&self, requirement: &Requirement) -> bool {
        let admits = |value| requirement.admits(value) != Fit::No;
        match self.labels.get(requirement.key.as_str()) {
            Some(label) => {
                label.values.is_empty() || label.values.iter().any(|value| admits(Value::Is(value)))
            }
            None => self.may_have_label(&requirement.key) || admits(Value::Absent),
        }
    }

    pub(crate) fn has_lost_label(&self, key: &str) -> bool {
        self.former_labels.iter().any(|own| own == key)
    }

    /// Whether a node may have this resource although its machine does not list it.
    pub(crate) fn may_have_resource(&self, resource: &str) -> bool {
        (self.origin == Origin::Declaration && STANDARD_RESOURCES.contains(&resource))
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
