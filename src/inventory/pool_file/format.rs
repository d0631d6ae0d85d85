//! The pool file as it is written. The JSON Schema comes from these types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use crate::inventory::on_demand::Provider;
use crate::inventory::pool_file::devices::{ClassEntry, DeviceEntry};

/// What the schema says of a value that may be written with or without quotes.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
pub(super) enum Scalar {
    Text(String),
    Number(f64),
    Boolean(bool),
}

pub(super) type Names = Option<Vec<Spanned<String>>>;
pub(super) type Quantities = BTreeMap<String, Spanned<String>>;

/// The nodes of one cluster, as podlint checks manifests against them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(title = "podlint pool file")]
pub(crate) struct PoolFile {
    /// The version of this format: 1.
    #[expect(dead_code, reason = "it is checked before the rest is read")]
    #[schemars(with = "Option<u32>")]
    pub(super) version: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    pub(super) pools: Vec<Entry>,
    /// The version of Kubernetes that the cluster runs, such as "1.31".
    #[schemars(with = "Option<String>")]
    pub(super) kubernetes_version: Option<Spanned<String>>,
    /// The version of its newest kubelet. The cluster runs that or a later one.
    #[schemars(with = "Option<String>")]
    pub(super) kubelet_version: Option<Spanned<String>>,
    /// Feature gates, and API versions such as resource.k8s.io/v1beta1, that are switched on.
    #[serde(default)]
    pub(super) feature_gates: Vec<String>,
    /// Every StorageClass that the cluster has, besides those in the manifests.
    #[schemars(with = "Option<Vec<String>>")]
    pub(super) storage_classes: Names,
    /// Every PriorityClass that the cluster has, besides those in the manifests and the built-in ones.
    #[schemars(with = "Option<Vec<String>>")]
    pub(super) priority_classes: Names,
    /// Every RuntimeClass that the cluster has, besides those in the manifests.
    #[schemars(with = "Option<Vec<String>>")]
    pub(super) runtime_classes: Names,
    /// Every CSI driver that the cluster has, besides those in the manifests.
    #[schemars(with = "Option<Vec<String>>")]
    pub(super) csi_drivers: Names,
    /// Every scheduler that the cluster has, besides the default one.
    #[schemars(with = "Option<Vec<String>>")]
    pub(super) schedulers: Names,
    /// Every DeviceClass that the cluster has, besides those in the manifests.
    #[expect(dead_code, reason = "they are read from the tree")]
    device_classes: Option<Vec<ClassEntry>>,
    /// Devices that belong to no one node.
    #[serde(default)]
    #[expect(dead_code, reason = "they are read from the tree")]
    shared_devices: Vec<DeviceEntry>,
    #[serde(default)]
    pub(super) admission: Admission,
    pub(super) pod_security: Option<PodSecurity>,
    /// Other nodes may appear, so a lack of nodes is only a warning.
    pub(super) open: Option<bool>,
    /// The cluster runs Karpenter, so other nodes may appear until its NodePools are given.
    #[serde(default)]
    pub(super) runs_karpenter: bool,
    /// Kubernetes objects that the cluster has already, such as namespaces, quotas, classes and volumes.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    #[expect(dead_code, reason = "they are read from the tree, as a dump's are")]
    objects: Vec<serde::de::IgnoredAny>,
}

/// Admission plugins that are off upstream and often on.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
pub(super) struct Admission {
    pub(super) extended_resource_toleration: Option<bool>,
    pub(super) pod_node_selector: Option<bool>,
    pub(super) pod_toleration_restriction: Option<bool>,
}

/// The Pod Security profile of each namespace that has no label for one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct PodSecurity {
    /// privileged, baseline or restricted.
    #[schemars(with = "String")]
    pub(super) enforce: Spanned<String>,
    /// Such as v1.31 or latest.
    pub(super) enforce_version: Option<String>,
    #[serde(default)]
    pub(super) exempt_namespaces: Vec<String>,
    #[serde(default)]
    pub(super) exempt_runtime_classes: Vec<String>,
}

/// A group of equal nodes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Pool")]
pub(super) struct Entry {
    #[schemars(with = "String")]
    pub(super) name: Spanned<String>,
    /// The number of nodes, in all zones together.
    pub(super) count: Option<u32>,
    /// The least number of nodes of an autoscaled pool.
    pub(super) min: Option<u32>,
    /// The greatest number of nodes of an autoscaled pool.
    pub(super) max: Option<u32>,
    #[serde(default)]
    #[schemars(with = "Vec<Scalar>")]
    pub(super) zones: Vec<Spanned<String>>,
    /// An AWS, GCP or Azure type, from which size and architecture are estimated.
    #[schemars(with = "Option<String>")]
    pub(super) instance_type: Option<Spanned<String>>,
    /// Several types, of which each node is one.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) instance_types: Vec<Spanned<String>>,
    /// Each node is of any type that these requirements allow.
    pub(super) karpenter: Option<Karpenter>,
    /// The selectors of a Fargate profile. Each pod that they take gets a node of its own, and no other.
    #[serde(default)]
    pub(super) fargate: Vec<FargateEntry>,
    /// The settings with which an instance type's sizes are estimated.
    pub(super) kubelet: Option<KubeletEntry>,
    /// The size of the kubelet's volume, from which an instance type's ephemeral storage is estimated.
    #[schemars(with = "Option<Scalar>")]
    pub(super) disk: Option<Spanned<String>>,
    /// A type's own NVMe disks take the place of that volume.
    #[serde(default)]
    pub(super) local_disks: bool,
    /// The nodes by name, if they keep their names.
    #[serde(default)]
    pub(super) nodes: Vec<NodeEntry>,
    /// Its nodes were seen, so even a label or size that the kubelet sets is absent unless it is stated.
    #[serde(default)]
    pub(super) from_dump: bool,
    /// Labels that repeat another: a retired key its successor, and any other the zone.
    #[serde(default)]
    pub(super) mirrored_labels: Vec<String>,
    /// Labels that old nodes have and that new ones are likely to lack. Selecting one gives a warning.
    #[serde(default)]
    pub(super) former_labels: Vec<String>,
    /// The most that all of its nodes have together.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) limits: Quantities,
    /// What each node offers to pods.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) allocatable: Quantities,
    /// What pods from outside the repo take on each node.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) reserved: Quantities,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Option<Scalar>>")]
    pub(super) labels: BTreeMap<String, Spanned<Option<String>>>,
    /// For each CSI driver, the most volumes that it attaches to one node.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, u32>")]
    pub(super) volume_limits: BTreeMap<String, Spanned<u32>>,
    /// What each node has for ResourceClaims. Left out, that is unknown.
    #[expect(dead_code, reason = "they are read from the tree")]
    devices: Option<Vec<DeviceEntry>>,
    /// Labels of which each node has one of several values.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Vec<Scalar>>")]
    pub(super) label_choices: BTreeMap<String, Vec<Spanned<String>>>,
    /// Each as key=value:Effect or key:Effect.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub(super) taints: Vec<Spanned<String>>,
    /// Patterns for labels that are set at run time, and so are neither present nor absent.
    #[serde(default)]
    pub(super) unknown_labels: Vec<String>,
    /// Patterns for resources that a node may or may not have.
    #[serde(default)]
    pub(super) unknown_resources: Vec<String>,
    /// Its nodes may have taints besides those listed.
    #[serde(default)]
    pub(super) unknown_taints: bool,
    /// People label its nodes with kubectl too, so a label that it lacks gives only a warning.
    #[serde(default)]
    pub(super) labelled_by_hand: bool,
}

/// The choice that a NodePool gives Karpenter.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Karpenter {
    pub(super) provider: Provider,
    /// As in a NodePool.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    #[expect(dead_code, reason = "they are read from the tree, as a NodePool's are")]
    pub(super) requirements: Vec<serde::de::IgnoredAny>,
    /// The `requirements` and `capacity` of NodeOverlays. A later one overrides an earlier one.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    #[expect(dead_code, reason = "they are read from the tree, as a NodeOverlay is")]
    overlays: Vec<serde::de::IgnoredAny>,
}

/// One node, with what it does not share with its pool.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Node")]
pub(super) struct NodeEntry {
    #[schemars(with = "Scalar")]
    pub(super) name: Spanned<String>,
    /// Its label kubernetes.io/hostname, if that is not its name. Empty, if it has none.
    #[schemars(with = "Option<Scalar>")]
    pub(super) hostname: Option<Spanned<String>>,
    #[schemars(with = "Option<Scalar>")]
    pub(super) zone: Option<Spanned<String>>,
    #[serde(default)]
    pub(super) cordoned: bool,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) allocatable: Quantities,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) labels: BTreeMap<String, Spanned<String>>,
}

/// As in a KubeletConfiguration.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Kubelet")]
pub(super) struct KubeletEntry {
    #[expect(dead_code, reason = "it is read from the tree, as a node class's is")]
    pods_per_core: Option<u32>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) kube_reserved: Quantities,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) system_reserved: Quantities,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub(super) eviction_hard: Quantities,
}

/// The pods in a namespace that have all of these labels. `*` and `?` are wildcards.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FargateSelector")]
#[expect(dead_code, reason = "it is read from the tree, as eksctl's is")]
pub(super) struct FargateEntry {
    namespace: String,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    labels: BTreeMap<String, String>,
}
