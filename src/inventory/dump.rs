//! Nodes as kubectl shows them: complete, but at one moment.

use std::collections::BTreeMap;

use super::pool::{Count, Labels, Machine, NodeLabel, Origin, Pool, Size};
use crate::fatal::{Fatal, Result};
use crate::manifest::resources;
use crate::manifest::taint::{self, Taint};
use crate::manifest::version::Version;
use crate::source::Span;
use crate::words;
use crate::yaml::Node;

/// Labels that name a node's group, which a cloud may grow or shrink.
pub(crate) const GROUP_LABELS: [&str; 11] = [
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
];

/// Taints that come and go by themselves on a running node, by the start of their keys.
const PASSING_TAINTS: [&str; 16] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/",
    "aws-node-termination-handler/",
    "weave.works/kured-node-reboot",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
];

/// What any of kubectl's formats says of one node.
#[derive(Default)]
pub(super) struct Observed {
    pub name: String,
    pub span: Span,
    pub labels: Labels,
    /// Nothing, if the format does not show them.
    pub taints: Option<Vec<Taint>>,
    pub cordon: Option<Span>,
    pub kubelet_version: Option<Version>,
    pub allocatable: BTreeMap<String, Size>,
}

impl From<Observed> for Pool {
    fn from(node: Observed) -> Self {
        let taints_open = node.taints.is_none();
        let mut taints = node.taints.unwrap_or_default();
        taints.retain(|taint| {
            !PASSING_TAINTS
                .iter()
                .any(|passing| taint.key.starts_with(passing))
        });
        if !taints.iter().any(Taint::is_cordon) {
            taints.extend(node.cordon.map(Taint::cordon));
        }
        let is_in_group = GROUP_LABELS
            .iter()
            .any(|&key| node.labels.contains_key(key));
        let unknown: &[&str] = if node.allocatable.is_empty() {
            &["*"]
        } else {
            &["cpu", "memory", "pods"]
        };
        let unknown_resources = unknown
            .iter()
            .filter(|&&resource| !node.allocatable.contains_key(resource));
        Self {
            name: node.name,
            span: node.span,
            is_node: true,
            origin: Origin::Dump,
            kubelet_version: node.kubelet_version,
            count: if is_in_group {
                Count { min: 0, max: None }
            } else {
                Count::exactly(1)
            },
            labels: node.labels,
            taints,
            taints_open,
            unknown_resources: unknown_resources.map(ToString::to_string).collect(),
            machines: vec![Machine::new(Labels::new(), node.allocatable)],
            ..Self::default()
        }
    }
}

pub(super) fn node(root: Node<'_>) -> Result<Pool> {
    let name = root
        .at("metadata.name")
        .text()
        .ok_or_else(|| Fatal::at(root.place(), "this Node has no name"))?;
    let label = |entry: Node<'_>| {
        (
            entry.name().to_owned(),
            NodeLabel::is(entry.str().unwrap_or_default(), entry.place()),
        )
    };
    let taint = |item: Node<'_>| Taint::read(item).ok_or_else(|| bad_taint(item.place()));
    let size = |entry: Node<'_>| {
        let quantity = resources::quantity(entry)
            .ok_or_else(|| bad_quantity(entry.str().unwrap_or_default(), entry.place()))?;
        Ok((
            entry.name().to_owned(),
            Size::exactly(quantity, entry.place()),
        ))
    };
    let cordon = root.at("spec.unschedulable");
    Ok(Pool::from(Observed {
        name: name.to_string(),
        span: name.span,
        labels: root.at("metadata.labels").entries().map(label).collect(),
        taints: Some(
            root.at("spec.taints")
                .items()
                .map(taint)
                .collect::<Result<_>>()?,
        ),
        cordon: cordon.is_true().then(|| cordon.place()),
        kubelet_version: root
            .at("status.nodeInfo.kubeletVersion")
            .str()
            .and_then(|text| text.parse().ok()),
        allocatable: root
            .at("status.allocatable")
            .or(root.at("status.capacity"))
            .entries()
            .map(size)
            .collect::<Result<_>>()?,
    }))
}

pub(super) fn bad_taint(span: Span) -> Fatal {
    Fatal::at(span, "this is no taint").help(format!(
        "A taint has a key, perhaps a value, and the effect {}, as in dedicated=web:NoSchedule.",
        words::either(taint::EFFECTS)
    ))
}

pub(super) fn bad_quantity(text: &str, span: Span) -> Fatal {
    Fatal::at(span, format!("`{text}` is no quantity"))
        .help("Write it as Kubernetes does: 1930m, 4, 7Gi or 500M.")
}

impl Pool {
    pub(super) fn value(&self, key: &str) -> Option<&str> {
        self.labels.get(key)?.only()
    }

    /// The name that people know its group by: a cloud's, or else that in a label such as `pool`.
    pub(crate) fn group_name(&self) -> Option<&str> {
        if !self.is_node {
            return Some(&self.name);
        }
        let own = || {
            self.labels
                .iter()
                .find(|(key, _)| key.rsplit('/').next() == Some("pool"))?
                .1
                .only()
        };
        let of_cloud = GROUP_LABELS.iter().find_map(|key| self.value(key));
        self.listed_in.as_deref().or(of_cloud).or_else(own)
    }

    pub(super) fn is_of_karpenter(&self) -> bool {
        GROUP_LABELS[..2]
            .iter()
            .any(|&key| self.labels.contains_key(key))
    }
}

/// A label of EKS, GKE or AKS, each of which documents that ExtendedResourceToleration is on.
pub(super) fn shows_cloud(key: &str) -> bool {
    [
        "eks.amazonaws.com/",
        "alpha.eksctl.io/",
        "cloud.google.com/gke-",
        "kubernetes.azure.com/",
    ]
    .iter()
    .any(|start| key.starts_with(start))
}
