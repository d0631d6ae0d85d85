//! Step 3: gives each workload its verdict and its findings.
//!
//! Each group is judged twice. [`Mode::Proof`] takes only what is certainly deployed together and
//! reads the inventory in the pods' favour, which gives the errors. [`Mode::Likely`] takes
//! everything, with estimates, and what only that finds is a warning.

mod instance;
mod merge;
mod pass;
mod table;
mod together;
mod verdict;
mod written;

pub(crate) use instance::Instance;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::inventory::Inventory;
use crate::inventory::classes::{ClassId, Classes, Mode, NodeAttributes};
use crate::inventory::pool::Pool;
use crate::manifest::admission::Context;
use crate::manifest::admission::devices::KnownDevices;
use crate::manifest::admission::volume_index::VolumeIndex;
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::devices::index::DeviceIndex;
use crate::manifest::devices::slice::Published;
use crate::manifest::names::HOSTNAME;
use crate::manifest::policies::Policies;
use crate::manifest::references::Target;
use crate::manifest::version::{KnownVersion, Release};
use crate::manifest::workload::Form;
use crate::manifest::{Body, Object};
use crate::pipeline::analyze::instance::{InstanceId, Instances};
use crate::pipeline::analyze::pass::GroupContext;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::outcome::Judged;
use crate::pipeline::plan::Plan;
use crate::pipeline::plan::deployment::Deployment;
use crate::pipeline::plan::group::Group;
use crate::pipeline::project::Project;
use crate::pipeline::table::Table;
use crate::rules::Finding;
use crate::schedule::attributes;
use crate::schedule::constraints::volumes::VolumeReach;
use crate::schedule::devices::{DeviceSupply, PoolDevices};
use crate::schedule::filter::Nodes;
use crate::schedule::peers::PodIndex;
use crate::source::{FileId, Span};

pub(crate) struct Reported {
    pub finding: Finding,
    pub root: FileId,
    /// The name of the object that it is about.
    pub subject: Option<Span>,
}

#[derive(Default)]
pub(crate) struct GroupAnalysis {
    pub findings: Vec<Reported>,
    /// Each with the file that deploys it.
    pub workloads: Vec<(FileId, Judged)>,
    pub table: Option<Table>,
    /// Under `--without-each` of hostnames, each of those with its class. A declared pool's have none.
    pub hosts: Vec<(String, Option<ClassId>)>,
}

/// One result for each group of the plan, in its order.
pub(crate) struct Analysis {
    pub groups: Vec<GroupAnalysis>,
}

pub(crate) fn analyze(project: &Project<'_>, plan: &Plan<'_>) -> Analysis {
    let groups = plan.groups.par_iter().map(|(group, deployment)| {
        analyze_group(
            project,
            &plan.workspace,
            group,
            deployment,
            plan.inventories.of(group),
        )
    });
    Analysis {
        groups: groups.collect(),
    }
}

fn analyze_group(
    project: &Project<'_>,
    workspace: &Workspace<'_>,
    group: &Group<'_>,
    deployment: &Deployment,
    inventory: Option<&Inventory>,
) -> GroupAnalysis {
    let namespace = project.options.namespace.as_str();
    let instances = instance::all(workspace, deployment, namespace);
    let cluster = group.cluster.and_then(|cluster| cluster.name.as_ref());
    let release = release(project, group, inventory);
    let in_inventory = inventory.map_or(&[][..], |inventory| &inventory.objects);
    let existing = Catalog::new(
        in_inventory
            .iter()
            .map(|object| in_cluster(object, namespace)),
        None,
        true,
    );
    let all = instances.iter().map(|instance| instance.deployed);
    let (written, everything) = rayon::join(
        || written::check(&instances, workspace.sources, release, cluster),
        || Catalog::new(all, Some(&existing), true),
    );
    let mut analysis = GroupAnalysis {
        findings: written.findings,
        ..GroupAnalysis::default()
    };
    if instances.iter().all(|instance| instance.form().is_none()) {
        return analysis;
    }

    let deployed = || {
        instances.iter().map(|instance| instance.deployed).chain(
            in_inventory
                .iter()
                .map(|object| in_cluster(object, namespace)),
        )
    };
    let mutations = || {
        project.config.mutations.iter().chain(
            group
                .cluster
                .into_iter()
                .flat_map(|cluster| &cluster.mutations),
        )
    };
    let objects = || deployed().map(|deployed| deployed.object);
    let pods = instances
        .iter()
        .filter(|instance| instance.form() != Some(Form::Values));
    // Each of these goes over every object, which is much of what a keystroke waits for.
    let ((everyone, volumes, policies), (used, published)) = rayon::join(
        || {
            let everyone = PodIndex::new(pods.map(|instance| instance.deployed), &everything);
            (
                everyone,
                VolumeIndex::new(deployed()),
                Policies::new(deployed(), mutations()),
            )
        },
        || {
            (
                attributes::used_by(objects(), mutations()),
                Published::new(objects()),
            )
        },
    );
    let columns = if project.options.tabulate {
        inventory.map(table::columns)
    } else {
        None
    };
    let pools = inventory.map_or(&[][..], |inventory| &inventory.pools);
    let lost = inventory.and_then(|inventory| inventory.lost.as_deref());
    let declared = || {
        pools
            .iter()
            .chain(lost.into_iter().flat_map(|lost| &lost.pools))
    };
    let known_devices = known_devices(declared(), &instances);
    let device_groups = declared()
        .flat_map(|pool| pool.devices.iter().flatten())
        .chain(published.groups());
    let devices = DeviceIndex::new(deployed(), device_groups, &everything);
    let pool_devices = PoolDevices::new(&devices, &published, known_devices);
    let mut attributes = NodeAttributes {
        apart: columns
            .as_ref()
            .map(|columns| columns.of_pool.clone())
            .unwrap_or_default(),
        ..used
    };
    pool_devices.keep_apart(pools, &mut attributes.apart);
    let listed = listed(group, inventory);

    let group_context = GroupContext {
        project,
        instances: &instances,
        validity: &written.validity,
        existing: &existing,
        context: Context {
            catalog: &everything,
            everything: &everything,
            volumes: &volumes,
            policies: &policies,
            devices: &devices,
            known_devices,
            listed: &listed,
            plugins: inventory
                .map(|inventory| inventory.plugins)
                .unwrap_or_default(),
            platform: inventory.map(|inventory| &inventory.platform),
            has_volume_limits: inventory.is_some_and(Inventory::has_volume_limits),
            release,
            is_for_proof: false,
        },
        everyone: &everyone,
        has_unrendered: deployment.has_gaps() || instances.iter().any(Instance::is_renamed_class),
        columns: columns.as_ref(),
    };

    let with_nodes = declared().next().and(inventory);
    let of_lost = lost.map(|lost| NodeAttributes {
        apart: (0..lost.pools.len()).collect(),
        ..attributes::used_by(objects(), mutations())
    });
    let sort = |inventory, attributes, mode| {
        let mut classes = Classes::new(inventory, attributes, mode);
        Nodes {
            devices: DeviceSupply::new(&pool_devices, &mut classes),
            volumes: VolumeReach::new(&volumes),
            classes,
            lost: None,
        }
    };
    let nodes = |inventory, mode| Nodes {
        lost: lost
            .zip(of_lost.as_ref())
            .map(|(lost, attributes)| Box::new(sort(lost, attributes, mode))),
        ..sort(inventory, &attributes, mode)
    };
    let prove = || {
        let nodes = with_nodes
            .filter(|inventory| !inventory.open)
            .map(|closed| nodes(closed, Mode::Proof));
        let clusters = certain_sets(&instances, group.is_together);
        clusters
            .par_iter()
            .map(|members| pass::run(&group_context, members, nodes.as_ref(), Mode::Proof))
            .collect()
    };
    let estimate = || {
        let nodes = with_nodes.map(|inventory| nodes(inventory, Mode::Likely));
        pass::run(
            &group_context,
            &once_each(&instances, instances.indices()),
            nodes.as_ref(),
            Mode::Likely,
        )
    };
    let (proved, mut likely) = rayon::join(prove, estimate);
    if project.options.without_each.as_deref() == Some(HOSTNAME)
        && let Some(inventory) = with_nodes
    {
        analysis.hosts = hosts(&Classes::new(inventory, &attributes, Mode::Likely));
    }
    analysis.table = likely.table.take().map(|table| Table {
        cluster: cluster.cloned(),
        ..table
    });
    merge::Merger {
        instances: &instances,
        inventory,
        cluster,
    }
    .merge(proved, likely, &mut analysis);
    analysis
}

fn hosts(classes: &Classes<'_>) -> Vec<(String, Option<ClassId>)> {
    let mut hosts = Vec::new();
    for (id, class) in classes.classes.iter_enumerated() {
        for pool in &class.pools {
            let names = pool.values_of(HOSTNAME).into_iter();
            hosts.extend(names.map(|name| (name, pool.is_node.then_some(id))));
        }
    }
    hosts
}

fn in_cluster<'a>(object: &'a Object, default_namespace: &'a str) -> Deployed<'a> {
    Deployed {
        object,
        namespace: object
            .meta
            .namespace
            .as_deref()
            .unwrap_or(default_namespace),
        unit: None,
    }
}

fn release<'a>(
    project: &Project<'_>,
    group: &Group<'_>,
    inventory: Option<&'a Inventory>,
) -> Release<'a> {
    let stated = project
        .version(group.cluster, inventory)
        .map(KnownVersion::Stated);
    let of_kubelets = inventory
        .and_then(|inventory| inventory.kubelet_version)
        .map(KnownVersion::OfKubelets);
    Release {
        version: stated.or(of_kubelets).unwrap_or_default(),
        gates: inventory.map_or(&[][..], |inventory| &inventory.feature_gates),
    }
}

fn known_devices<'a>(
    mut pools: impl Iterator<Item = &'a Pool>,
    instances: &Instances<'_>,
) -> KnownDevices {
    let is_deployed_slice = |instance: &Instance<'_>| {
        instance.doubt.is_none() && matches!(instance.deployed.object.body, Body::Slice(_))
    };
    if pools.any(|pool| pool.devices.is_some()) {
        KnownDevices::All
    } else if instances.iter().any(is_deployed_slice) {
        KnownDevices::Some
    } else {
        KnownDevices::None
    }
}

/// The kinds of which the cluster has nothing that is not to be seen.
fn listed(group: &Group<'_>, inventory: Option<&Inventory>) -> Vec<Target> {
    let mut listed = inventory
        .map(|inventory| inventory.listed.clone())
        .unwrap_or_default();
    if group.is_together && group.cluster.is_some_and(|cluster| cluster.complete) {
        listed.extend([
            Target::PersistentVolumeClaim,
            Target::ConfigMap,
            Target::Secret,
            Target::ServiceAccount,
        ]);
    }
    listed
}

/// Each object once for each namespace that it is deployed to.
fn once_each(instances: &Instances<'_>, ids: impl Iterator<Item = InstanceId>) -> Vec<InstanceId> {
    // Few objects come twice, so only their namespaces are read.
    let mut first = FxHashMap::default();
    first.reserve(ids.size_hint().0);
    let mut later = FxHashSet::default();
    let is_new = |id: &InstanceId| {
        let (object, namespace) = instances[*id].key();
        let (first_id, first_namespace) = *first.entry(object).or_insert((*id, namespace));
        first_id == *id || (first_namespace != namespace && later.insert((object, namespace)))
    };
    ids.filter(is_new).collect()
}

/// Sets of objects that are known to be deployed together, just as they are written.
fn certain_sets(instances: &Instances<'_>, is_together: bool) -> Vec<Vec<InstanceId>> {
    let certain: Vec<_> = instances
        .indices()
        .filter(|&id| instances[id].doubt.is_none())
        .collect();
    let units = certain.chunk_by(|&a, &b| instances[a].deployed.unit == instances[b].deployed.unit);
    let each_once = |members: &[InstanceId]| once_each(instances, members.iter().copied());
    let is_workload = |id: &InstanceId| instances[*id].form().is_some();
    if !is_together {
        let with_workloads = units.filter(|members| members.iter().any(is_workload));
        return with_workloads.map(each_once).collect();
    }
    // The whole cluster leaves out what is defined twice, so a unit that has such a definition is judged by itself too.
    let all = each_once(&certain);
    let name = |id: &InstanceId| {
        let deployed = instances[*id].deployed;
        (deployed.namespace, deployed.object.identity())
    };
    let mut defined = FxHashSet::default();
    let names = all.iter().filter(|id| is_workload(id)).map(name);
    let twice: FxHashSet<_> = names.filter(|name| !defined.insert(*name)).collect();
    let mut sets = vec![all];
    if !twice.is_empty() {
        let is_defined_twice = |id: &InstanceId| is_workload(id) && twice.contains(&name(id));
        sets.extend(
            units
                .filter(|members| members.iter().any(is_defined_twice))
                .map(each_once),
        );
    }
    sets
}
