//! `aws_eks_node_group`.

use super::{Resource, Resources};
use crate::inventory::pool::{Count, Pool};
use crate::manifest::names::{ARCH, OS, REGION};
use crate::yaml::Text;

const DEFAULT_TYPE: &str = "t3.medium";

/// Returns whether the cluster may get other nodes: Fargate's, Auto Mode's, hybrid ones, or a self-managed group's.
pub(super) fn read(resources: &Resources<'_>, pools: &mut Vec<Pool>) -> bool {
    pools.extend(
        resources
            .of_kind("aws_eks_node_group")
            .map(|group| pool(resources, group)),
    );
    let has_others = |cluster: &Resource<'_>| {
        cluster.values.get("compute_config.enabled").is("true")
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
    resources
        .of_kind("aws_eks_fargate_profile")
        .next()
        .is_some()
        || resources.of_kind("aws_eks_cluster").any(has_others)
        || resources
            .of_kind("aws_autoscaling_group")
            .any(joins_a_cluster)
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
    if image.is_unknown() || image.is("CUSTOM") {
        pool.set_label(OS, None);
    } else {
        pool.set_os(image.text().as_ref());
    }
    values.get("labels").add_labels(&mut pool);
    values.get("taint").add_taints(&mut pool);

    let reference = values.get("launch_template");
    let types = values.get("instance_types");
    let template = resources
        .referred(
            "aws_launch_template",
            &["id", "name"],
            reference.get("id").or(reference.get("name")),
        )
        .filter(|_| reference.is_set());
    let types = match template {
        _ if types.is_set() => types.texts(),
        Some(template) => template.get("instance_type").text().into_iter().collect(),
        None if reference.is_set() => Vec::new(),
        None => vec![Text::new(DEFAULT_TYPE, pool.span)],
    };
    pool.set_types(&types, None);
    if let Some(image) = image.text().filter(|_| {
        pool.machines
            .iter()
            .all(|own| !own.labels.contains_key(ARCH))
    }) {
        let arch = [("ARM_64", "arm64"), ("x86_64", "amd64")]
            .into_iter()
            .find(|(part, _)| image.contains(part));
        pool.choose_label(ARCH, arch.map(|(_, arch)| arch), image.span);
    }
    pool.join_eks();
    // User data can pass the kubelet any label.
    if reference.is_set() && template.is_none_or(|template| template.get("user_data").is_set()) {
        pool.doubt_labels(["*"]);
        pool.doubt_resources(["hugepages-*"]);
    }
    pool
}
