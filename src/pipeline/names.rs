//! The labels, taints, resources and classes that one file's clusters have, for an editor to offer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::plan::deployment::Deployment;
use super::plan::group::Group;
use super::plan::{self, Extent, Plan};
use super::project::{self, Project};
use super::{Options, load, node_files};
use crate::fatal::Result;
use crate::fit::Fit;
use crate::gitops::{self, units::Unit};
use crate::inventory::Inventory;
use crate::inventory::classes::{ClassId, ClassSet, Classes, Mode, NodeAttributes, UNBOUNDED};
use crate::inventory::pool::STANDARD_RESOURCES;
use crate::manifest::labels::Value;
use crate::manifest::quantity::Quantity;
use crate::manifest::references::Target;
use crate::manifest::taint::Taint;
use crate::manifest::{Body, Object, ObjectId};
use crate::source::{Sources, Span};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wanted {
    LabelKeys,
    LabelValues(String),
    /// Each as `key=value:Effect`.
    Taints,
    TaintKeys,
    /// Of the taints with this key, or of all.
    TaintValues(Option<String>),
    TaintEffects(Option<String>),
    Resources,
    Nodes,
    Classes(Target),
}

/// What has a name.
#[derive(Default)]
pub(crate) struct Named {
    /// The least and the most nodes. Nothing for a class that says nothing of nodes.
    pub nodes: Option<(u64, u64)>,
    /// Where it is declared.
    pub places: Vec<Span>,
}

pub(crate) type Names = BTreeMap<String, Named>;

impl Named {
    fn add_nodes(&mut self, classes: &Classes<'_>, set: &ClassSet) {
        let (least, most) = self.nodes.get_or_insert_default();
        *least = least.saturating_add(classes.sure_nodes(set));
        *most = most.saturating_add(classes.most_nodes(set));
    }

    /// Such as "3 nodes" or "0 to 10 nodes".
    pub(crate) fn node_count(&self) -> Option<String> {
        Some(match self.nodes? {
            (least, UNBOUNDED) => format!("{least} or more nodes"),
            (least, most) if least == most => crate::words::count(most, "node"),
            (least, most) => format!("{least} to {most} nodes"),
        })
    }
}

/// The file need not parse.
pub(crate) fn find(
    options: &Options,
    sources: &mut Sources,
    file: &Path,
    wanted: &Wanted,
) -> Result<Names> {
    let mut names = Names::new();
    for project in project::projects(options, &sources.fs.clone())? {
        let project = project.open(options, sources)?;
        let loaded = load::load(&project, sources)?;
        let plan = plan::plan(&project, loaded, Extent::WhatIsAffected)?;
        let mut seen = Vec::new();
        let mut nodes = options.nodes.clone();
        for (group, deployment) in groups_of(&project, &plan, file) {
            if let Some(cluster) = group.cluster
                && options.nodes.is_empty()
            {
                nodes.extend_from_slice(&cluster.nodes);
            }
            let mut inventory = plan.inventories.of(group);
            let existing = inventory.iter().flat_map(|own| &own.objects);
            let members = deployment.units.iter().flat_map(|unit| &unit.members);
            let deployed = members.flat_map(|member| &plan.workspace.parsed(member.file).entries);
            let objects = deployed.map(|entry| &entry.object).chain(existing);
            let objects: Vec<_> = objects.filter(|object| is_wanted(object, wanted)).collect();
            // Clusters that share an inventory would count its nodes twice.
            inventory.take_if(|own| seen.contains(&std::ptr::from_ref(*own)));
            seen.extend(inventory.map(std::ptr::from_ref));
            add(&mut names, inventory, &objects, wanted);
        }
        drop(plan);
        trace(&mut names, &project, &nodes, sources);
    }
    Ok(names)
}

/// A name that is only in rendered text gets the places where the inventory's own files have it.
fn trace(names: &mut Names, project: &Project<'_>, nodes: &[PathBuf], sources: &mut Sources) {
    let is_rendered = |span: &Span| sources[span.file].path.is_none();
    let mut untraced: Vec<_> = names.iter_mut().collect();
    untraced.retain(|(_, named)| named.places.iter().any(is_rendered));
    if untraced.is_empty() {
        return;
    }
    let is_outside = |own: char| !own.is_alphanumeric() && !"-_./".contains(own);
    let inputs = node_files::inputs(project, &Vec::from_iter(nodes), sources);
    let may_be_rendered =
        |path: &&PathBuf| project.checkout.is_file(path) && !inputs.not_manifests.contains(path);
    for path in inputs.all.iter().filter(may_be_rendered) {
        let Ok(file) = sources.open(path) else {
            continue;
        };
        let source = &sources[file];
        let lines = source
            .text()
            .lines()
            .filter_map(|line| line.split('#').next());
        for word in lines.flat_map(|line| line.split(is_outside)) {
            if let Ok(place) = untraced.binary_search_by(|(name, _)| name.as_str().cmp(word)) {
                untraced[place].1.places.push(source.span_of(word));
            }
        }
    }
}

/// A workload of a rendered chart.
pub(crate) struct Installed {
    cluster: Option<String>,
    kind: String,
    name: String,
}

impl Installed {
    pub(crate) fn is(&self, cluster: Option<&str>, id: &ObjectId) -> bool {
        self.cluster.as_deref() == cluster && self.kind == id.kind && self.name == id.name
    }
}

/// The workloads of the releases that take values from the file.
pub(crate) fn installed_with(
    options: &Options,
    sources: &mut Sources,
    values: &Path,
) -> Result<Vec<Installed>> {
    let mut installed = Vec::new();
    for project in project::projects(options, &sources.fs.clone())? {
        let project = project.open(options, sources)?;
        let loaded = load::load(&project, sources)?;
        let plan = plan::plan(&project, loaded, Extent::WhatIsAffected)?;
        let file = plan.workspace.repo.file(values);
        let takes_it = |unit: &&Unit| {
            let is_release = unit.build.is_none() && unit.rendered_from.is_empty();
            is_release && unit.files().any(|own| Some(own) == file)
        };
        for (group, deployment) in &plan.groups {
            let members = deployment
                .units
                .iter()
                .filter(takes_it)
                .flat_map(|unit| &unit.members);
            let entries = members.flat_map(|member| &plan.workspace.parsed(member.file).entries);
            let workloads = entries
                .map(|entry| &entry.object)
                .filter(|object| object.workload().is_some());
            installed.extend(workloads.map(|object| Installed {
                cluster: group.cluster.and_then(|cluster| cluster.name.clone()),
                kind: object.meta.kind.to_string(),
                name: object.meta.name.to_string(),
            }));
        }
    }
    Ok(installed)
}

/// The groups that deploy the file, or else those whose cluster claims its path or has no name.
fn groups_of<'p, 'a>(
    project: &Project<'_>,
    plan: &'p Plan<'a>,
    path: &Path,
) -> Vec<&'p (Group<'a>, Deployment)> {
    // A template goes where its chart goes.
    let mut paths = vec![path.to_owned()];
    if let Some(chart) = gitops::chart_of(&project.fs, path) {
        paths.extend(["Chart.yaml", "values.yaml"].map(|name| chart.join(name)));
    }
    let wanted: Vec<_> = paths
        .iter()
        .filter_map(|path| plan.workspace.repo.file(path))
        .collect();
    let holds = |(_, deployment): &&(Group<'_>, Deployment)| {
        let mut files = deployment.units.iter().flat_map(|unit| unit.files());
        files.any(|own| wanted.contains(&own))
    };
    let holders: Vec<_> = plan.groups.iter().filter(holds).collect();
    if !holders.is_empty() {
        return holders;
    }
    let claims = |(group, _): &&(Group<'_>, Deployment)| {
        group
            .cluster
            .is_none_or(|cluster| cluster.name.is_none() || project.config.claims(cluster, path))
    };
    plan.groups.iter().filter(claims).collect()
}

fn is_wanted(object: &Object, wanted: &Wanted) -> bool {
    let target = match object.body {
        Body::PriorityClass(_) => Target::PriorityClass,
        Body::RuntimeClass(_) => Target::RuntimeClass,
        Body::StorageClass(_) => Target::StorageClass,
        Body::DeviceClass(_) => Target::DeviceClass,
        _ => return false,
    };
    *wanted == Wanted::Classes(target)
}

fn add(names: &mut Names, inventory: Option<&Inventory>, objects: &[&Object], wanted: &Wanted) {
    for object in objects {
        let name = &object.meta.name;
        let named = names.entry(name.to_string()).or_default();
        named.places.push(name.span);
    }
    let Some(inventory) = inventory.filter(|inventory| !inventory.pools.is_empty()) else {
        return;
    };
    let attributes = attributes(inventory);
    let classes = Classes::new(inventory, &attributes, Mode::Likely);
    for object in objects {
        if let Some(set) = nodes_of(object, &classes)
            && let Some(named) = names.get_mut(object.meta.name.as_str())
            && named.nodes.is_none()
        {
            named.add_nodes(&classes, &set);
        }
    }
    let mut sets = BTreeMap::new();
    for class in classes.classes.indices() {
        for (name, mut span) in on_nodes(&classes, class, wanted) {
            // What follows from an instance type is written nowhere.
            if span == Span::default() {
                span = classes.classes[class].pool().span;
            }
            let named = names.entry(name.clone()).or_default();
            if named.places.last() != Some(&span) {
                named.places.push(span);
            }
            let set = sets.entry(name).or_insert_with(|| classes.none());
            set.insert(class);
        }
    }
    for (name, set) in sets {
        names.entry(name).or_default().add_nodes(&classes, &set);
    }
}

/// Tells nodes apart by all that they have.
fn attributes(inventory: &Inventory) -> NodeAttributes<'_> {
    let machines = inventory.pools.iter().flat_map(|pool| pool.machines.iter());
    let resources = machines.flat_map(|machine| machine.allocatable.keys());
    NodeAttributes {
        keys: inventory.label_keys().iter().map(String::as_str).collect(),
        resources: resources.map(String::as_str).collect(),
        apart: (0..inventory.pools.len()).collect(),
        ..NodeAttributes::default()
    }
}

/// The nodes that a RuntimeClass or a StorageClass allows.
fn nodes_of(object: &Object, classes: &Classes<'_>) -> Option<ClassSet> {
    let meets = |class: ClassId, requirements: &[crate::manifest::labels::Requirement]| {
        requirements.iter().all(|requirement| {
            requirement.admits(classes.column(requirement.column()).of_class[class]) != Fit::No
        })
    };
    let all = classes.all();
    match &object.body {
        Body::RuntimeClass(own) => {
            Some(classes.those(&all, |class| meets(class, &own.node_selector)))
        }
        Body::StorageClass(own) => Some(classes.those(&all, |class| {
            own.topologies.as_ref().is_none_or(|allowed| {
                let mut terms = allowed.terms.iter();
                terms.any(|term| meets(class, &term.requirements))
            })
        })),
        _ => None,
    }
}

/// The names that the nodes of one class have, each with where it is written.
fn on_nodes(classes: &Classes<'_>, id: ClassId, wanted: &Wanted) -> Vec<(String, Span)> {
    let class = &classes.classes[id];
    let pool = class.pool();
    let of_taints = |key: &Option<String>, name: fn(&Taint) -> String| {
        let has_key = |taint: &&Taint| key.as_ref().is_none_or(|key| *key == taint.key);
        let taints = pool.taints.iter().filter(has_key);
        let named = taints.map(|taint| (name(taint), taint.span));
        named.filter(|(name, _)| !name.is_empty()).collect()
    };
    match wanted {
        Wanted::LabelKeys => {
            let labels = pool.labels.iter().chain(class.machine.labels.iter());
            let mut keys: Vec<_> = labels
                .map(|(key, label)| (key.clone(), label.span))
                .collect();
            // A pool's nodes have a hostname that no file states.
            if !pool.is_node && !pool.labels.contains_key(crate::manifest::names::HOSTNAME) {
                keys.push((crate::manifest::names::HOSTNAME.to_owned(), pool.span));
            }
            keys
        }
        Wanted::LabelValues(key) => {
            let Some(label) = pool.label(class.machine, key) else {
                return Vec::new();
            };
            let value = match classes.column(key).of_class[id] {
                Value::Is(value) => Some(value),
                _ => label.only(),
            };
            Vec::from_iter(value.map(|value| (value.to_owned(), label.span)))
        }
        Wanted::Taints => of_taints(&None, Taint::to_string),
        Wanted::TaintKeys => of_taints(&None, |taint| taint.key.clone()),
        Wanted::TaintValues(key) => of_taints(key, |taint| taint.value.clone()),
        Wanted::TaintEffects(key) => of_taints(key, |taint| taint.effect.to_owned()),
        Wanted::Resources => {
            let sizes = class.machine.allocatable.iter();
            // A kubelet lists the huge pages that it has none of.
            let offered = sizes.filter(|(name, size)| {
                *name != "pods"
                    && (size.likely > Quantity::ZERO || STANDARD_RESOURCES.contains(&name.as_str()))
            });
            offered
                .map(|(name, size)| (name.clone(), size.span))
                .collect()
        }
        Wanted::Nodes if pool.is_node => vec![(pool.name.clone(), pool.span)],
        Wanted::Nodes | Wanted::Classes(_) => Vec::new(),
    }
}
