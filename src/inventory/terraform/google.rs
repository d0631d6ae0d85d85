//! `google_container_node_pool`, and the pools that a cluster declares itself.

use super::attribute::Attribute;
use super::{Resource, Resources};
use crate::inventory::pool::{Count, Pool};
use crate::manifest::names::{ARCH, COMPUTE_CLASS, OS, REGION};
use crate::manifest::quantity::Quantity;
use crate::manifest::taint::{NO_SCHEDULE, Taint};
use crate::source::Span;
use crate::yaml::Text;

const CLUSTER: &str = "google_container_cluster";
const POOL: &str = "google_container_node_pool";
const DEFAULT_NAME: &str = "default-pool";
const DEFAULT_TYPE: &str = "e2-medium";
const GPU: &str = "nvidia.com/gpu";
const ACCELERATOR: &str = "cloud.google.com/gke-accelerator";

/// Where one pool is written.
struct Declaration<'r, 'a> {
    resource: &'r Resource<'a>,
    name: Option<Text>,
    values: Attribute<'a>,
    cluster: Option<Attribute<'a>>,
}

/// Returns whether the cluster may get other nodes, from Autopilot or auto-provisioning.
pub(super) fn read(resources: &Resources<'_>, pools: &mut Vec<Pool>) -> bool {
    let is_autopilot =
        |cluster: &Resource<'_>| cluster.values.get("enable_autopilot").may_be_true();
    let mut declared: Vec<_> = resources
        .of_kind(CLUSTER)
        .filter(|cluster| !is_autopilot(cluster))
        .flat_map(|cluster| of_cluster(resources, cluster))
        .collect();
    for resource in resources.of_kind(POOL) {
        let cluster = resources.referred(CLUSTER, &["name", "id"], resource.values.get("cluster"));
        declared.push(Declaration {
            resource,
            name: resource.values.get("name").text(),
            values: resource.values,
            cluster,
        });
    }
    let mut found: Vec<_> = declared.iter().map(Declaration::pool).collect();
    // GKE taints GPU nodes only where other nodes are left for everything else.
    let has_others = found
        .iter()
        .any(|pool| !pool.has_resource(GPU) && !pool.labels.contains_key(ACCELERATOR));
    for (pool, declaration) in found.iter_mut().zip(&declared) {
        declaration.taint(
            pool,
            resources.is_plan,
            has_others || declaration.cluster.is_none(),
        );
    }
    pools.append(&mut found);
    let autopilots = resources
        .of_kind(CLUSTER)
        .filter(|cluster| is_autopilot(cluster));
    pools.extend(
        autopilots.map(|cluster| crate::inventory::compute_class::autopilot(cluster.address.span)),
    );
    resources
        .of_kind(CLUSTER)
        .any(|own| is_autopilot(own) || own.values.get("cluster_autoscaling.enabled").is("true"))
}

fn of_cluster<'r, 'a>(
    resources: &Resources<'a>,
    resource: &'r Resource<'a>,
) -> Vec<Declaration<'r, 'a>> {
    let cluster = resource.values;
    let inline = resource.values.get("node_pool");
    let removes_default = cluster.get("remove_default_node_pool").is("true");
    let declaration = |name, values| Declaration {
        resource,
        name,
        values,
        cluster: Some(cluster),
    };
    if inline.items().next().is_none() {
        let name = Text::new(DEFAULT_NAME, resource.address.span);
        return (!removes_default)
            .then(|| declaration(Some(name), cluster))
            .into_iter()
            .collect();
    }
    // A cluster also lists the pools that are resources of their own, as they were before the plan.
    let is_elsewhere =
        |name: &Text| {
            let is_here = |owner: Option<Text>| {
                owner
                    .zip(cluster.get("name").text())
                    .is_none_or(|(owner, own)| owner.rsplit('/').next() == Some(&own))
            };
            resources.of_kind(POOL).any(|own| {
                own.values.get("name").is(name) && is_here(own.values.get("cluster").text())
            }) || resources.before.iter().any(|&(kind, own)| {
                kind == POOL && own.get("name").is(name) && is_here(own.get("cluster").text())
            }) || (removes_default && *name == DEFAULT_NAME)
        };
    let listed = inline
        .items()
        .map(|values| declaration(values.get("name").text(), values));
    listed
        .filter(|own| !own.name.as_ref().is_some_and(is_elsewhere))
        .collect()
}

/// `europe-west1-b` is a zone, and `europe-west1` a region.
fn region_of(zone: &str) -> Option<&str> {
    zone.rsplit_once('-')
        .map(|(region, _)| region)
        .filter(|region| region.contains('-'))
}

/// A cluster in one zone lists only its further ones.
fn cluster_zones(cluster: Attribute<'_>) -> Vec<Text> {
    let further = cluster.get("node_locations");
    let mut zones = further.texts();
    if further.is_set() && zones.is_empty() {
        return zones;
    }
    zones.extend(
        cluster
            .get("location")
            .text()
            .filter(|location| region_of(location).is_some()),
    );
    zones
}

impl Declaration<'_, '_> {
    /// Empty, if they are not known.
    fn zones(&self) -> Vec<Text> {
        let own = self.values.get("node_locations");
        let is_default_pool = self.resource.kind == CLUSTER && self.values.get("location").is_set();
        let mut zones = match self.cluster {
            _ if own.is_set() && !is_default_pool => own.texts(),
            cluster => cluster_zones(cluster.unwrap_or(self.values)),
        };
        zones.sort_by(|a, b| a.as_str().cmp(b));
        zones.dedup();
        zones
    }

    /// Every count but the totals is for each zone.
    fn count(&self, zones: u64) -> Count {
        let scaling = self.values.get("autoscaling");
        let size = |name| scaling.get(name).count();
        let total = scaling.get("total_max_node_count");
        let each = match scaling.is_set() {
            true if total.is_unknown() || total.count() > Some(0) => {
                return Count::between(size("total_min_node_count"), total.count());
            }
            true => Count::between(size("min_node_count"), size("max_node_count")),
            false => {
                let count = self
                    .values
                    .get("node_count")
                    .or(self.values.get("initial_node_count"))
                    .count();
                Count::between(count, count)
            }
        };
        let max = each
            .max
            .filter(|&max| zones > 0 || max == 0)
            .map(|max| max.saturating_mul(zones));
        Count {
            min: each.min.saturating_mul(zones.max(1)),
            max,
        }
    }

    fn pool(&self) -> Pool {
        let config = self.values.get("node_config");
        let zones = self.zones();
        let mut pool = Pool {
            count: self.count(zones.len() as u64),
            ..self.resource.pool(self.name.as_ref())
        };
        pool.set_zones(&zones);
        if let Some(place) = self.cluster.unwrap_or(self.values).get("location").text() {
            pool.choose_label(REGION, [region_of(&place).unwrap_or(&place)], place.span);
        }
        pool.doubt_labels([
            "cloud.google.com/*",
            "*.gke.io/*",
            "node.kubernetes.io/masq-agent-ds-ready",
        ]);
        // A pool that is made by hand joins a ComputeClass by stating its label.
        pool.doubt_labels(["projectcalico.org/ds-ready", &format!("!{COMPUTE_CLASS}")]);
        pool.doubt_resources(["networking.gke.io.networks/*"]);
        pool.set_label("cloud.google.com/gke-nodepool", self.name.as_ref());
        match config.get("image_type") {
            image if image.is_unknown() => pool.set_label(OS, None),
            image => pool.set_os(image.text().as_ref()),
        }
        for (flag, key) in [
            ("spot", "cloud.google.com/gke-spot"),
            ("preemptible", "cloud.google.com/gke-preemptible"),
        ] {
            match config.get(flag).text_or("false", pool.span) {
                Some(flag) if flag == "true" => pool.set_label(key, Some(&flag)),
                Some(_) => pool.doubt_labels([format!("!{key}").as_str()]),
                None => {}
            }
        }
        let machine_type = config.get("machine_type").text_or(DEFAULT_TYPE, pool.span);
        if let Some(name) = &machine_type {
            pool.choose_label(
                "cloud.google.com/machine-family",
                name.split('-').next().filter(|&own| own != "custom"),
                name.span,
            );
        }
        config.get("labels").add_labels(&mut pool);
        pool.set_types(machine_type.as_slice(), None);
        let inherited = self
            .cluster
            .unwrap_or(self.values)
            .get("default_max_pods_per_node");
        pool.set_max_pods(self.values.get("max_pods_per_node").or(inherited).number());
        pool.doubt_resources(
            config
                .get("linux_node_config.hugepages_config")
                .is_set()
                .then_some("hugepages-*"),
        );
        add_gpus(&mut pool, config.get("guest_accelerator"));
        pool
    }

    fn taint(&self, pool: &mut Pool, is_plan: bool, taints_gpus: bool) {
        let config = self.values.get("node_config");
        config.get("taint").add_taints(pool);
        // A state has what GKE really set. A plan has that only as it was before.
        let effective = config.get("effective_taints");
        if !is_plan && effective.is_list() {
            return effective.add_taints(pool);
        }
        // A GPU pool that was made before the others never got the taint.
        let taints_gpus = taints_gpus
            && (!effective.is_list() || effective.items().any(|own| own.get("key").is(GPU)));
        let machine = pool.machines[0].clone();
        let device = |name| machine.allocatable.get(name).map(|size| size.span);
        let gpu = device(GPU).or_else(|| pool.labels.get(ACCELERATOR).map(|label| label.span));
        let is_exempt = config
            .get("taint_config.architecture_taint_behavior")
            .is("NONE");
        let arm = machine
            .labels
            .get(ARCH)
            .filter(|arch| arch.only() == Some("arm64") && !is_exempt);
        let windows = pool
            .labels
            .get(OS)
            .filter(|os| os.only() == Some("windows"));
        let sandbox = config
            .get("sandbox_config.sandbox_type")
            .or(config.get("sandbox_config.type"))
            .text();
        let queued = self
            .values
            .get("queued_provisioning.enabled")
            .text()
            .filter(|flag| *flag == "true");
        let added: [(&str, &str, Option<Span>); 6] = [
            (
                "cloud.google.com/gke-queued",
                "true",
                queued.map(|flag| flag.span),
            ),
            (GPU, "present", if taints_gpus { gpu } else { None }),
            ("google.com/tpu", "present", device("google.com/tpu")),
            (ARCH, "arm64", arm.map(|label| label.span)),
            (
                "node.kubernetes.io/os",
                "windows",
                windows.map(|label| label.span),
            ),
            (
                "sandbox.gke.io/runtime",
                "gvisor",
                sandbox.map(|kind| kind.span),
            ),
        ];
        pool.taints_open |= (gpu.is_some() && !taints_gpus) || !machine.labels.contains_key(ARCH);
        let taints = added
            .into_iter()
            .filter_map(|(key, value, cause)| Taint::new(key, value, NO_SCHEDULE, cause?));
        taints.for_each(|taint| pool.add_taint(taint));
    }
}

fn add_gpus(pool: &mut Pool, accelerator: Attribute<'_>) {
    let count = accelerator.get("count");
    if accelerator.is_unknown() {
        // Only an N1 takes GPUs that its type does not have.
        let takes_any = pool.machines[0]
            .type_name()
            .is_none_or(|name| name.starts_with("n1-"));
        pool.doubt_resources(takes_any.then_some(GPU));
    } else if accelerator.is_set() && count.count() != Some(0) {
        pool.set_label(ACCELERATOR, accelerator.get("type").text().as_ref());
        // Sharing and partitioning make several of each.
        let is_split = accelerator.get("gpu_sharing_config").is_set()
            || accelerator.get("gpu_partition_size").is_set();
        match count.number() {
            Some((count, span)) if !is_split => {
                pool.set_size(GPU, Quantity::from_units(count), span)
            }
            _ => pool.forget_size(GPU),
        }
    }
    if !pool.has_resource(GPU) && !pool.may_have_resource(GPU) {
        pool.doubt_labels([format!("!{ACCELERATOR}").as_str()]);
    }
    pool.doubt_device_labels();
}
