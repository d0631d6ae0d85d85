//! `azurerm_kubernetes_cluster_node_pool`, and the default pool of a cluster.

use super::attribute::Attribute;
use super::{Resource, Resources};
use crate::inventory::pool::{Count, Pool};
use crate::manifest::names::{OS, REGION};
use crate::manifest::taint::{NO_SCHEDULE, Taint};
use crate::yaml::Text;

const CLUSTER: &str = "azurerm_kubernetes_cluster";
const PRIORITY: &str = "kubernetes.azure.com/scalesetpriority";

/// Returns whether the cluster may get other nodes: provisioned ones, or virtual ones.
pub(super) fn read(resources: &Resources<'_>, pools: &mut Vec<Pool>) -> bool {
    for cluster in resources
        .of_kind(CLUSTER)
        .filter(|cluster| cluster.values.get("default_node_pool").is_set())
    {
        pools.push(pool(
            cluster,
            cluster.values.get("default_node_pool"),
            Some(cluster.values),
            "System",
        ));
    }
    for resource in resources.of_kind("azurerm_kubernetes_cluster_node_pool") {
        let cluster = resources.referred(
            CLUSTER,
            &["id"],
            resource.values.get("kubernetes_cluster_id"),
        );
        pools.push(pool(resource, resource.values, cluster, "User"));
    }
    let has_others = |cluster: &Resource<'_>| {
        cluster
            .values
            .get("node_provisioning_profile.mode")
            .is("Auto")
            || cluster.values.get("aci_connector_linux").is_set()
    };
    resources.of_kind(CLUSTER).any(has_others)
        || resources
            .of_kind("azurerm_kubernetes_automatic_cluster")
            .next()
            .is_some()
}

fn pool(
    resource: &Resource<'_>,
    values: Attribute<'_>,
    cluster: Option<Attribute<'_>>,
    mode: &str,
) -> Pool {
    let name = values.get("name").text();
    let mut pool = resource.pool(name.as_ref());
    let autoscales = values
        .get("auto_scaling_enabled")
        .or(values.get("enable_auto_scaling"));
    let size = |name| values.get(name).count();
    pool.count = match autoscales.may_be_true() {
        true if autoscales.is_unknown() => Count::default(),
        true => Count::between(size("min_count"), size("max_count")),
        false => Count::between(size("node_count"), size("node_count")),
    };
    pool.doubt_labels([
        "kubernetes.azure.com/*",
        "topology.disk.csi.azure.com/zone",
        "storageprofile",
        "storagetier",
    ]);
    pool.doubt_labels(["kubernetes.io/role", "node-role.kubernetes.io/agent"]);
    pool.set_label("agentpool", name.as_ref());
    pool.set_label("kubernetes.azure.com/agentpool", name.as_ref());
    let plain = |text: Text| Text::new(text.to_lowercase().replace(' ', ""), text.span);
    pool.set_label(
        "kubernetes.azure.com/mode",
        values
            .get("mode")
            .text_or(mode, pool.span)
            .map(plain)
            .as_ref(),
    );
    pool.set_label(
        OS,
        values
            .get("os_type")
            .text_or("Linux", pool.span)
            .map(plain)
            .as_ref(),
    );
    if let Some(region) = cluster
        .and_then(|cluster| cluster.get("location").text())
        .map(plain)
    {
        pool.set_label(REGION, Some(&region));
        let zones = values
            .get("zones")
            .or(values.get("availability_zones"))
            .texts();
        pool.set_zones(
            &zones
                .iter()
                .map(|zone| Text::new(format!("{region}-{zone}"), zone.span))
                .collect::<Vec<_>>(),
        );
    }
    values.get("node_labels").add_labels(&mut pool);
    values.get("node_taints").add_taints(&mut pool);
    let priority = values.get("priority");
    let is_critical = values.get("only_critical_addons_enabled");
    pool.taints_open |= priority.is_unknown() || is_critical.is_unknown();
    if let Some(spot) = priority.text().filter(|priority| *priority == "Spot") {
        pool.choose_label(PRIORITY, ["spot"], spot.span);
        Taint::new(PRIORITY, "spot", NO_SCHEDULE, spot.span)
            .into_iter()
            .for_each(|taint| pool.add_taint(taint));
    } else if !priority.is_unknown() {
        pool.doubt_labels([format!("!{PRIORITY}").as_str()]);
    }
    let critical = is_critical.text().filter(|flag| *flag == "true");
    if let Some(taint) =
        critical.and_then(|flag| Taint::new("CriticalAddonsOnly", "true", NO_SCHEDULE, flag.span))
    {
        pool.add_taint(taint);
    }
    let max_pods = values.get("max_pods").number();
    pool.set_types(
        values.get("vm_size").text().as_slice(),
        max_pods.map(|(pods, _)| pods),
    );
    pool.set_max_pods(max_pods);
    if values.get("gpu_instance").is_set() {
        pool.forget_size("nvidia.com/gpu");
    }
    if pool.has_resource("nvidia.com/gpu") || pool.may_have_resource("nvidia.com/gpu") {
        pool.doubt_labels(["accelerator"]);
    }
    pool.doubt_device_labels();
    pool
}
