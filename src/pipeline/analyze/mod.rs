//! Judges one group twice: for proofs on what is certain, and for warnings on all that is likely.

mod alone;
mod instance;
mod merge;
mod scene;
mod table;
mod together;
mod written;

pub(crate) use instance::Instance;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use scene::PlayedVerdict;
use scene::Stage;

use crate::inventory::Inventory;
use crate::inventory::classes::{Classes, Outlook, Questions};
use crate::manifest::Object;
use crate::manifest::admission::Context;
use crate::manifest::catalog::{Catalog, Deployed};
use crate::manifest::references::Target;
use crate::manifest::workload::Form;
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::outcome::Judged;
use crate::pipeline::plan::Plan;
use crate::pipeline::plan::group::Group;
use crate::pipeline::plan::rendering::Deployment;
use crate::pipeline::project::Project;
use crate::pipeline::table::Table;
use crate::rules::Finding;
use crate::schedule::peers::PodIndex;
use crate::schedule::questions;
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
    let mut instances = instance::all(workspace, deployment, namespace);
    let mut analysis = GroupAnalysis {
        findings: written::check(&mut instances, workspace.sources),
        ..GroupAnalysis::default()
    };
    if instances.iter().all(|instance| instance.form().is_none()) {
        return analysis;
    }

    let existing = inventory.map_or(&[][..], |inventory| &inventory.objects);
    let beneath = Catalog::new(
        existing.iter().map(|object| in_cluster(object, namespace)),
        None,
        true,
    );
    let everything = Catalog::new(
        instances.iter().map(|instance| instance.deployed),
        Some(&beneath),
        true,
    );
    let pods = instances
        .iter()
        .filter(|instance| instance.form() != Some(Form::Values));
    let everyone = PodIndex::new(pods.map(|instance| instance.deployed), &everything);
    let columns = inventory
        .filter(|_| project.options.tabulate)
        .map(table::columns);
    let questions = Questions {
        apart: columns
            .as_ref()
            .map(|columns| columns.of_pool.clone())
            .unwrap_or_default(),
        ..questions::asked_by(
            instances
                .iter()
                .map(|instance| instance.deployed.object)
                .chain(existing),
        )
    };
    let listed = listed(group, inventory);
    let selects_by_namespace =
        inventory.and_then(|inventory| inventory.pod_node_selector) != Some(false);
    let stage = Stage {
        project,
        instances: &instances,
        beneath: &beneath,
        context: Context {
            catalog: &everything,
            everything: &everything,
            listed: &listed,
            selects_by_namespace,
            is_for_proof: false,
        },
        everyone: &everyone,
        has_blind_spots: !deployment.unrendered.is_empty()
            || instances.iter().any(Instance::is_renamed_class),
        columns: columns.as_ref(),
    };

    let with_nodes = inventory.filter(|inventory| !inventory.pools.is_empty());
    let prove = || {
        let classes = with_nodes
            .filter(|inventory| !inventory.open)
            .map(|closed| Classes::new(closed, &questions, Outlook::Proof));
        let scenes = certain_scenes(&instances, group.is_together);
        scenes
            .par_iter()
            .map(|members| scene::play(&stage, members, classes.as_ref(), Outlook::Proof))
            .collect()
    };
    let guess = || {
        let classes =
            with_nodes.map(|inventory| Classes::new(inventory, &questions, Outlook::Likely));
        scene::play(
            &stage,
            &once_each(&instances, 0..instances.len()),
            classes.as_ref(),
            Outlook::Likely,
        )
    };
    let (proved, mut guessed) = rayon::join(prove, guess);
    let cluster = group.cluster.and_then(|cluster| cluster.name.as_ref());
    analysis.table = guessed.table.take().map(|table| Table {
        cluster: cluster.cloned(),
        ..table
    });
    merge::Merger {
        instances: &instances,
        inventory,
        cluster,
    }
    .merge(proved, guessed, &mut analysis);
    analysis
}

fn in_cluster<'a>(object: &'a Object, default_namespace: &'a str) -> Deployed<'a> {
    Deployed {
        object,
        namespace: object
            .meta
            .namespace
            .as_deref()
            .unwrap_or(default_namespace),
        unit: usize::MAX,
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
        ]);
    }
    listed
}

/// Each object once for each namespace that it is deployed to.
fn once_each(instances: &[Instance<'_>], places: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut seen = FxHashSet::default();
    places
        .filter(|&place| seen.insert(instances[place].key()))
        .collect()
}

/// Sets of objects that are known to be deployed together, just as they are written.
fn certain_scenes(instances: &[Instance<'_>], is_together: bool) -> Vec<Vec<usize>> {
    let certain: Vec<_> = (0..instances.len())
        .filter(|&place| instances[place].doubt.is_none())
        .collect();
    let by_unit = certain
        .chunk_by(|&a, &b| instances[a].deployed.unit == instances[b].deployed.unit)
        .filter(|members| {
            members
                .iter()
                .any(|&place| instances[place].form().is_some())
        })
        .map(|members| once_each(instances, members.iter().copied()));
    if !is_together {
        return by_unit.collect();
    }
    // The whole cluster leaves out what is defined twice, so a unit that has such a definition is judged by itself too.
    let all = once_each(instances, certain.iter().copied());
    let mut definitions = FxHashMap::default();
    let name = |place: usize| {
        (
            instances[place].deployed.namespace,
            instances[place].deployed.object.identity(),
        )
    };
    all.iter()
        .for_each(|&place| *definitions.entry(name(place)).or_insert(0) += 1);
    let is_defined_twice =
        |&place: &usize| instances[place].form().is_some() && definitions[&name(place)] > 1;
    std::iter::once(all)
        .chain(by_unit.filter(|members| members.iter().any(is_defined_twice)))
        .collect()
}
