//! The nodes that GKE makes on demand: for a ComputeClass, and in an Autopilot cluster.
//!
//! The facts are from GKE's pages on custom ComputeClasses and on node pool auto-creation, and the CRD's reference.

use super::Inventory;
use super::instances::Cloud;
use super::pool::{Count, Pool};
use crate::fatal::{Fatal, Result};
use crate::manifest::names::{COMPUTE_CLASS, OS};
use crate::manifest::taint::{NO_SCHEDULE, Taint};
use crate::source::Span;
use crate::yaml::{Node, Text};

/// Every node of GKE has this label.
pub(super) const NODE_POOL: &str = "cloud.google.com/gke-nodepool";
/// The class of the pods that select none. Its nodes are not set apart.
const DEFAULT_CLASS: &str = "default";
/// GKE starts the name of each Autopilot node so, where a Standard one has `gke-`.
const AUTOPILOT_NODES: &str = "gk3-";

#[derive(Debug, Default)]
pub(super) struct ComputeClasses {
    /// Of all that were given, also those that make no nodes.
    names: Vec<Text>,
    pools: Vec<Pool>,
}

impl ComputeClasses {
    pub(super) fn read(&mut self, root: Node<'_>) -> Result<()> {
        let name = root
            .at("metadata.name")
            .text()
            .ok_or_else(|| Fatal::at(root.place(), "this ComputeClass has no name"))?;
        let spec = root.get("spec");
        let may_be_on = |path| spec.at(path).is_true() || spec.at(path).is_placeholder();
        if may_be_on("nodePoolAutoCreation.enabled") || may_be_on("autopilot.enabled") {
            self.pools.push(pool(&name, spec)?);
        }
        self.names.push(name);
        Ok(())
    }
}

/// GKE gives a new node whatever further label a pod selects and tolerates.
fn on_demand(name: &Text) -> Pool {
    let mut pool = Pool::named(name);
    pool.count = Count::between(None, None);
    pool.choose_label(OS, ["linux"], name.span);
    pool.set_label(NODE_POOL, None);
    pool.doubt_labels(["*"]);
    pool
}

pub(super) fn autopilot(span: Span) -> Pool {
    let mut pool = on_demand(&Text::new("autopilot", span));
    pool.set_types(&[], None);
    pool
}

fn pool(name: &Text, spec: Node<'_>) -> Result<Pool> {
    let mut pool = on_demand(name);
    if *name != DEFAULT_CLASS {
        pool.set_label(COMPUTE_CLASS, Some(name));
        pool.read_taint_text(&format!("{COMPUTE_CLASS}={name}:{NO_SCHEDULE}"), name.span)?;
    }
    pool.read_labels(spec.at("nodePoolConfig.nodeLabels"));
    pool.read_taints(spec.at("nodePoolConfig.taints"))?;
    // A rule that names pools makes no nodes of its own.
    let rules: Vec<_> = spec
        .get("priorities")
        .items()
        .filter(|rule| !rule.get("nodepools").exists())
        .collect();
    let keeps_to_rules = !spec.get("whenUnsatisfiable").is("ScaleUpAnyway");
    let mut types = Vec::new();
    if keeps_to_rules && rules.iter().all(|&rule| !types_of(rule).is_empty()) {
        types.extend(rules.iter().flat_map(|&rule| types_of(rule)));
        types.sort_by(|a, b| a.as_str().cmp(b));
        types.dedup();
    }
    pool.set_types(&types, None);
    pool.doubt_resources(["hugepages-*"]);
    for (field, resource) in [("gpu", "nvidia.com/gpu"), ("tpu", "google.com/tpu")] {
        // Sharing and partitioning make several of each.
        if rules.iter().any(|rule| rule.get(field).exists()) {
            pool.forget_size(resource);
        }
    }
    pool.taints_open |= rules.iter().any(|rule| rule.get("taints").exists());
    Ok(pool)
}

/// The node pools of a class that makes none itself. A dump misses them while they are scaled to zero.
fn made_by_hand(class: &Text) -> Option<Pool> {
    let mut pool = on_demand(class);
    pool.set_label(COMPUTE_CLASS, Some(class));
    pool.add_taint(Taint::new(COMPUTE_CLASS, class, NO_SCHEDULE, class.span)?);
    pool.taints_open = true;
    pool.set_types(&[], None);
    Some(pool)
}

/// Empty, if the rule leaves the type open.
fn types_of(rule: Node<'_>) -> Vec<Text> {
    if let Some(name) = rule.get("machineType").text() {
        return vec![name];
    }
    let Some(family) = rule.get("machineFamily").text() else {
        return Vec::new();
    };
    let start = format!("{family}-");
    let listed = Cloud::Gcp
        .types()
        .iter()
        .filter(|listed| listed.name.starts_with(&start));
    listed
        .map(|listed| Text::new(listed.name, family.span))
        .collect()
}

impl Inventory {
    pub(super) fn add_compute_classes(&mut self) {
        let is_autopilot = |node: &&Pool| node.is_node && node.name.starts_with(AUTOPILOT_NODES);
        let mut classes = std::mem::take(&mut self.compute_classes);
        if let Some(node) = self.pools.iter().find(is_autopilot) {
            self.pools.push(autopilot(node.span));
        } else if let Some(class) = classes.names.first()
            && self.pools.is_empty()
        {
            // Classes alone say nothing of the nodes for pods that select none.
            let mut pool = autopilot(class.span);
            "other-nodes".clone_into(&mut pool.name);
            pool.doubt_labels([format!("!{COMPUTE_CLASS}").as_str()]);
            self.pools.push(pool);
        }
        for class in &classes.names {
            let has_nodes = |pool: &Pool| pool.value(COMPUTE_CLASS) == Some(class);
            if *class != DEFAULT_CLASS && !self.pools.iter().chain(&classes.pools).any(has_nodes) {
                classes.pools.extend(made_by_hand(class));
            }
        }
        self.pools.append(&mut classes.pools);
        if self
            .pools
            .iter()
            .any(|pool| pool.labels.contains_key(NODE_POOL))
        {
            // A folded class is a declared pool with its label.
            let declared = self
                .pools
                .iter()
                .filter(|pool| !pool.is_node && pool.count.max.is_none());
            let names = declared.filter_map(|pool| pool.value(COMPUTE_CLASS));
            let names = names.chain(classes.names.iter().map(Text::as_str));
            self.platform.compute_classes = Some(names.map(str::to_owned).collect());
        }
    }
}
