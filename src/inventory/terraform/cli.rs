//! What `aws eks`, `gcloud container` and `az aks` print. Terraform's resources mirror the same APIs, so these are read
//! as those, under other names.

use super::attribute::Attribute;
use super::{Resource, Resources};
use crate::fatal::{Fatal, Result};
use crate::inventory::Inventory;
use crate::source::Span;
use crate::yaml::Node;

/// Terraform's name for an attribute, and its path in the output. Case and underscores do not count, so names that
/// differ only in those need no row.
pub(super) type Names = &'static [(&'static str, &'static str)];

/// The Nodegroup, FargateProfile and Cluster of the EKS API.
const AWS: Names = &[
    ("taint", "taints"),
    ("subnet_ids", "subnets"),
    ("selector", "selectors"),
];

/// The NodePool and Cluster of GKE's v1 API.
const GOOGLE: Names = &[
    ("node_config", "config"),
    ("node_pool", "nodePools"),
    ("node_locations", "locations"),
    ("taint", "taints"),
    ("effective_taints", "taints"),
    ("guest_accelerator", "accelerators"),
    ("count", "acceleratorCount"),
    ("type", "acceleratorType"),
    ("sandbox_config.type", "sandboxConfig.type"),
    ("max_pods_per_node", "maxPodsConstraint.maxPodsPerNode"),
    ("hugepages_config", "hugepages"),
    ("enable_autopilot", "autopilot.enabled"),
    (
        "cluster_autoscaling.enabled",
        "autoscaling.enableNodeAutoprovisioning",
    ),
    // A resize leaves `initialNodeCount` as it was, so it does not tell the count.
    ("initial_node_count", "currentNodeCount"),
];

/// The AgentPool and ManagedCluster of the AKS API.
const AZURE: Names = &[
    ("node_count", "count"),
    ("priority", "scaleSetPriority"),
    ("gpu_instance", "gpuInstanceProfile"),
    ("aci_connector_linux", "addonProfiles.aciConnectorLinux"),
];

struct Shape {
    /// Where the resources stand, in the output or in each of its items.
    path: &'static str,
    /// A path that each of them has.
    sign: &'static str,
    /// Terraform's type for them.
    kind: &'static str,
    names: Names,
}

const fn shape(path: &'static str, sign: &'static str, kind: &'static str, names: Names) -> Shape {
    Shape {
        path,
        sign,
        kind,
        names,
    }
}

const SHAPES: [Shape; 9] = [
    shape("nodegroup", "nodegroupName", "aws_eks_node_group", AWS),
    shape("", "nodegroupName", "aws_eks_node_group", AWS),
    shape(
        "fargateProfile",
        "fargateProfileName",
        "aws_eks_fargate_profile",
        AWS,
    ),
    shape("cluster", "resourcesVpcConfig", "aws_eks_cluster", AWS),
    shape(
        "",
        "config.machineType",
        "google_container_node_pool",
        GOOGLE,
    ),
    shape(
        "",
        "currentMasterVersion",
        "google_container_cluster",
        GOOGLE,
    ),
    shape("", "vmSize", "azurerm_kubernetes_cluster_node_pool", AZURE),
    shape("", "agentPoolProfiles", "azurerm_kubernetes_cluster", AZURE),
    shape(
        "agentPoolProfiles",
        "vmSize",
        "azurerm_kubernetes_cluster_node_pool",
        AZURE,
    ),
];

/// For a text that cannot be parsed.
pub(in crate::inventory) fn is_mentioned(text: &str) -> bool {
    ["\"nodegroupName\"", "\"machineType\"", "\"vmSize\""]
        .iter()
        .any(|word| text.contains(word))
}

pub(in crate::inventory) fn is_output(root: Node<'_>) -> bool {
    !resources(root).is_empty()
}

pub(in crate::inventory) fn cluster_name(root: Node<'_>) -> Option<&str> {
    let first = root.items().next().unwrap_or(root);
    let link = first
        .get("selfLink")
        .or(first.get("id"))
        .str()
        .unwrap_or_default();
    let mut rest = link
        .split('/')
        .skip_while(|part| !matches!(*part, "clusters" | "managedClusters"));
    let stated = [
        "nodegroup.clusterName",
        "fargateProfile.clusterName",
        "clusterName",
        "cluster.name",
    ];
    rest.nth(1)
        .or_else(|| stated.iter().find_map(|path| first.at(path).str()))
}

fn one_or_many(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.items().chain([node])
}

fn resources(root: Node<'_>) -> Vec<Resource<'_>> {
    let mut found = Vec::new();
    for shape in &SHAPES {
        let outer = one_or_many(root).filter(|item| item.entries().next().is_some());
        for node in outer.flat_map(|item| one_or_many(item.at(shape.path))) {
            let name = node
                .get("nodegroupName")
                .or(node.get("fargateProfileName"))
                .or(node.get("name"));
            if let Some(address) = name.text()
                && node.at(shape.sign).exists()
            {
                found.push(Resource {
                    kind: shape.kind,
                    address,
                    values: Attribute::of_output(node, shape.names),
                });
            }
        }
    }
    found
}

/// A cluster's description holds its keys. Returns the only parts of the text that may be shown.
pub(in crate::inventory) fn read(root: Node<'_>, inventory: &mut Inventory) -> Result<Vec<Span>> {
    let name = &root.source().name;
    let all = resources(root);
    if all
        .iter()
        .filter(|resource| resource.kind.ends_with("_cluster"))
        .count()
        > 1
    {
        return Err(
            Fatal::new(format!("{name} describes several clusters")).help(
                "Save one of them, with `gcloud container clusters describe` or `az aks show`.",
            ),
        );
    }
    if let Some(item) = root.items().find(|&item| !is_output(item)) {
        let line = root.source().line_number(item.place().start);
        return Err(Fatal::new(format!(
            "the item at line {line} of {name} is no node pool: it lacks a name or a machine type"
        ))
        .help("Save the whole output, without --query or a projection."));
    }
    inventory.open |=
        one_or_many(root).any(|pool| pool.at("autoscaling.autoprovisioned").is_true());
    let resources = Resources {
        all,
        is_plan: false,
        before: Vec::new(),
    };
    Ok(resources
        .add_to(root.source(), inventory)
        .unwrap_or_default())
}
