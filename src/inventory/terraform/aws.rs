//! `aws_eks_node_group`, `aws_eks_fargate_profile`, and the Auto Mode of `aws_eks_cluster`.

use super::attribute::Attribute;
use super::{Resource, Resources};
use crate::inventory::Inventory;
use crate::inventory::on_demand::FargateSelector;
use crate::inventory::pool::{Count, Pool};
use crate::manifest::names::{ARCH, OS, REGION};
use crate::yaml::Text;

const DEFAULT_TYPE: &str = "t3.medium";

/// Returns whether the cluster may get other nodes: hybrid ones, a self-managed group's, or those of a profile or
/// of built-in NodePools that are unknown until apply.
pub(super) fn read(resources: &Resources<'_>, pools: &mut Vec<Pool>) -> bool {
    pools.extend(
        resources
            .of_kind("aws_eks_node_group")
            .map(|group| pool(resources, group)),
    );
    let mut lacks_a_profile = false;
    for resource in resources.of_kind("aws_eks_fargate_profile") {
        match profile(resource) {
            Some(profile) => pools.push(profile),
            None => lacks_a_profile = true,
        }
    }
    let has_others = |cluster: &Resource<'_>| {
        let compute = cluster.values.get("compute_config");
        (compute.get("enabled").is("true") && compute.get("node_pools").is_unknown())
            || cluster
                .values
                .get("remote_network_config.remote_node_networks")
                .items()
                .next()
                .is_some()
    };
    // EKS demands this tag of every node that it does not manage.
    let joins_a_cluster = |group: &Resource<'_>| {
        let mut keys = group
            .values
            .get("tag")
            .items()
            .filter_map(|tag| tag.get("key").text());
        keys.any(|key| key.starts_with("kubernetes.io/cluster/"))
    };
    lacks_a_profile
        || resources.of_kind("aws_eks_cluster").any(has_others)
        || resources
            .of_kind("aws_autoscaling_group")
            .any(joins_a_cluster)
}

/// Returns whether it is on.
pub(super) fn read_auto_mode(resources: &Resources<'_>, inventory: &mut Inventory) -> bool {
    let mut configs = resources
        .of_kind("aws_eks_cluster")
        .map(|cluster| cluster.values.get("compute_config"));
    let Some(config) = configs.find(|config| config.get("enabled").is("true")) else {
        return false;
    };
    inventory
        .karpenter
        .enable_auto_mode(config.get("node_pools").texts());
    true
}

/// Nothing, unless all of its selectors are known.
fn profile(resource: &Resource<'_>) -> Option<Pool> {
    let selector = |item: Attribute<'_>| {
        Some(FargateSelector {
            namespace: item.get("namespace").text()?.to_string(),
            labels: item.get("labels").strings()?,
        })
    };
    let selectors: Vec<_> = resource
        .values
        .get("selector")
        .items()
        .map(selector)
        .collect::<Option<_>>()?;
    let name = resource.values.get("fargate_profile_name").text();
    (!selectors.is_empty())
        .then(|| Pool::of_fargate(name.as_ref().unwrap_or(&resource.address), selectors))
}

fn pool(resources: &Resources<'_>, group: &Resource<'_>) -> Pool {
    let values = group.values;
    let name = group.values.get("node_group_name").text();
    let mut pool = group.pool(name.as_ref());
    let size = |name| values.get("scaling_config").get(name).count();
    pool.count = Count::between(size("min_size"), size("max_size"));
    pool.join_managed_eks(
        name.as_ref(),
        values
            .get("capacity_type")
            .text_or("ON_DEMAND", pool.span)
            .as_ref(),
    );
    pool.set_label(REGION, values.get("region").text().as_ref());
    let zone = |subnet| {
        resources
            .referred("aws_subnet", &["id"], subnet)?
            .get("availability_zone")
            .text()
    };
    let zones = values
        .get("subnet_ids")
        .items()
        .map(|subnet| subnet.text().and_then(|_| zone(subnet)));
    pool.set_zones(&zones.collect::<Option<Vec<_>>>().unwrap_or_default());
    let image = values.get("ami_type");
    let reference = values.get("launch_template");
    if image.is_unknown() || image.is("CUSTOM") || (!image.is_set() && reference.is_set()) {
        pool.set_label(OS, None);
    } else {
        pool.set_os(image.text().as_ref());
    }
    values.get("labels").add_labels(&mut pool);
    values.get("taint").add_taints(&mut pool);

    let types = values.get("instance_types");
    let template = if reference.is_set() {
        resources.referred(
            "aws_launch_template",
            &["id", "name"],
            reference.get("id").or(reference.get("name")),
        )
    } else {
        None
    };
    let types = match template {
        _ if types.is_set() => types.texts(),
        Some(template) => template.get("instance_type").text().into_iter().collect(),
        None if reference.is_set() => Vec::new(),
        None => vec![Text::new(DEFAULT_TYPE, pool.span)],
    };
    pool.set_types(&types, None);
    if let Some(image) = image.text()
        && pool
            .machines
            .iter()
            .all(|own| !own.labels.contains_key(ARCH))
    {
        let arch = [("ARM_64", "arm64"), ("x86_64", "amd64")]
            .into_iter()
            .find(|(part, _)| image.contains(part));
        pool.choose_label(ARCH, arch.map(|(_, arch)| arch), image.span);
    }
    pool.join_eks();
    // User data can pass the kubelet any label.
    if reference.is_set() && template.is_none_or(|template| template.get("user_data").is_set()) {
        pool.allow_for_unseen_user_data(image.text().as_deref());
    }
    pool
}
