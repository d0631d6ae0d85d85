//! The inventory that each group is held against. Groups that name the same files share one.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::group::{Group, Purpose};
use crate::config::Cluster;
use crate::fatal::{Fatal, Result};
use crate::gitops::charts::ChartSource;
use crate::gitops::install::Install;
use crate::gitops::units::Unit;
use crate::inventory::formats::POOL_KINDS;
use crate::inventory::{Inventory, Remark, karpenter};
use crate::manifest::{Body, Object};
use crate::pipeline::load::cache::{InventoryInputs, ParseCache};
use crate::pipeline::load::workspace::Workspace;
use crate::pipeline::node_files;
use crate::pipeline::options::NodePoolId;
use crate::pipeline::project::Project;
use crate::source::{FileId, Sources, paths};

pub(crate) struct Inventories<'a> {
    /// Those of `--nodes`, which take the place of any in the config.
    named: &'a [PathBuf],
    by_paths: FxHashMap<&'a [PathBuf], Inventory>,
    /// Those that the language server can use again.
    reusable: FxHashMap<&'a [PathBuf], InventoryInputs>,
}

impl<'a> Inventories<'a> {
    pub(super) fn new(project: &Project<'a>) -> Self {
        Self {
            named: &project.options.nodes,
            by_paths: FxHashMap::default(),
            reusable: FxHashMap::default(),
        }
    }

    /// The inventory of a cluster, which is read once.
    pub(super) fn read(
        &mut self,
        project: &Project<'_>,
        sources: &mut Sources,
        cluster: Option<&'a Cluster>,
    ) -> Result<Option<&Inventory>> {
        let paths = self.paths_for(cluster);
        if paths.is_empty() || self.by_paths.contains_key(paths) {
            return Ok(self.by_paths.get(paths));
        }
        let cache = project.options.parse_cache.as_ref();
        if let Some((kept, inputs)) = cache.and_then(|cache| cache.take_inventory(paths, sources)) {
            self.reusable.insert(paths, inputs);
            return Ok(Some(self.by_paths.entry(paths).or_insert(kept)));
        }
        let first = sources.upcoming_id(0);
        let inventory = read(project, cluster, paths, sources)?;
        // An edit to any file may change what a folder, an overlay or a chart gives.
        let is_plain_file = |path: &PathBuf| node_files::is_plain_file(&project.fs, path);
        if cache.is_some() && paths.iter().all(is_plain_file) {
            let inputs = InventoryInputs {
                texts: sources.shared_since(first),
                has_karpenter: false,
            };
            self.reusable.insert(paths, inputs);
        }
        Ok(Some(self.by_paths.entry(paths).or_insert(inventory)))
    }

    /// Leaves what it can for the language server's next run.
    pub(crate) fn leave_in(mut self, cache: &ParseCache) {
        for (paths, inputs) in self.reusable {
            if let Some(inventory) = self.by_paths.remove(paths) {
                cache.keep_inventory(paths, inventory, inputs);
            }
        }
    }

    /// Leaves just those that the groups are held against, as `--without` changes them.
    pub(super) fn finish(
        &mut self,
        project: &Project<'_>,
        workspace: &mut Workspace<'_>,
        groups: &[Group<'a>],
    ) -> Result<()> {
        let clusters = || groups.iter().map(|group| group.cluster).chain([None]);
        let held = || {
            groups
                .iter()
                .filter(|group| group.purpose != Purpose::Elsewhere)
        };
        let with_karpenter: FxHashSet<_> = held()
            .filter(|group| {
                group
                    .units
                    .iter()
                    .any(|unit| installs_karpenter(unit, workspace))
            })
            .map(|group| self.paths_for(group.cluster))
            .collect();
        for cluster in clusters() {
            self.read(project, workspace.sources, cluster)?;
            let paths = self.paths_for(cluster);
            let had_karpenter = self
                .reusable
                .get(paths)
                .is_some_and(|own| own.has_karpenter);
            if had_karpenter && !with_karpenter.contains(paths) {
                self.by_paths.remove(paths);
                self.reusable.remove(paths);
                self.read(project, workspace.sources, cluster)?;
            }
        }
        let wanted: FxHashSet<_> = clusters().map(|cluster| self.paths_for(cluster)).collect();
        self.by_paths.retain(|paths, _| wanted.contains(paths));
        for group in held() {
            let paths = self.paths_for(group.cluster);
            let Some(inventory) = self.by_paths.get_mut(paths) else {
                continue;
            };
            if with_karpenter.contains(paths) {
                inventory.note_karpenter();
                self.reusable
                    .entry(paths)
                    .and_modify(|own| own.has_karpenter = true);
            }
            for deleted in &project.options.deleted_node_pools {
                if deleted.cluster == cluster_name(group) {
                    inventory.delete_node_pool(&deleted.name);
                    self.reusable.remove(paths);
                }
            }
        }
        let patched = patched_files(groups);
        for (paths, inventory) in &mut self.by_paths {
            let repo = &workspace.repo;
            inventory.is_patched |= inventory
                .files
                .iter()
                .filter_map(|path| repo.file(path))
                .any(|file| patched.contains(&file));
            if inventory.is_patched {
                inventory.open = true;
                self.reusable.remove(paths);
            }
        }
        let example = clusters()
            .map(|cluster| self.paths_for(cluster))
            .find(|paths| !paths.is_empty());
        if !groups.is_empty() {
            for (key, value) in &project.options.without {
                self.remove_nodes(key, value, example)?;
            }
        }
        Ok(())
    }

    /// Takes out the nodes that have this label, and brings back those that the last call took.
    pub(crate) fn lose_nodes(&mut self, key: &str, value: &str) {
        self.reusable.clear();
        for inventory in self.by_paths.values_mut() {
            inventory.remove_instead(key, value);
        }
    }

    pub(crate) fn of(&self, group: &Group<'a>) -> Option<&Inventory> {
        if group.purpose == Purpose::Elsewhere {
            return None;
        }
        self.by_paths.get(self.paths_for(group.cluster))
    }

    pub(crate) fn node_pools(&self, group: &Group<'a>) -> impl Iterator<Item = NodePoolId> {
        let names = self
            .of(group)
            .into_iter()
            .flat_map(Inventory::node_pool_names);
        names.map(|name| NodePoolId {
            cluster: cluster_name(group),
            name: name.to_owned(),
        })
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = &crate::manifest::Object> {
        self.by_paths
            .values()
            .flat_map(|inventory| &inventory.objects)
    }

    /// Each value that some node has under a label.
    pub(crate) fn values_of(&self, key: &str) -> Result<std::collections::BTreeSet<String>> {
        let values: std::collections::BTreeSet<_> = self
            .by_paths
            .values()
            .flat_map(|inventory| inventory.values_of(key))
            .collect();
        match self.by_paths.values().next() {
            Some(inventory) if values.is_empty() => {
                Err(Fatal::new(format!("--without-each {key} matches no node"))
                    .help(inventory.nearest_label(key, "")))
            }
            _ => Ok(values),
        }
    }

    pub(crate) fn remarks(&self) -> std::collections::BTreeSet<&Remark> {
        self.by_paths
            .values()
            .flat_map(|inventory| &inventory.remarks)
            .collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_paths.is_empty()
    }

    fn paths_for(&self, cluster: Option<&'a Cluster>) -> &'a [PathBuf] {
        match cluster {
            Some(cluster) if self.named.is_empty() => &cluster.nodes,
            _ => self.named,
        }
    }

    /// If no node has the label, the help comes from the inventory of `example`.
    fn remove_nodes(&mut self, key: &str, value: &str, example: Option<&[PathBuf]>) -> Result<()> {
        self.reusable.clear();
        let mut is_found = false;
        for inventory in self.by_paths.values_mut() {
            is_found |= inventory.remove(key, value);
        }
        if is_found {
            return Ok(());
        }
        let help = match example {
            Some(paths) => self.by_paths[paths].nearest_label(key, value),
            None => "It needs an inventory: give one with --nodes.".to_owned(),
        };
        Err(Fatal::new(format!("--without {key}={value} matches no node")).help(help))
    }
}

fn cluster_name(group: &Group<'_>) -> Option<String> {
    group.cluster?.name.clone()
}

/// By its chart, by its Deployment, or by a NodePool.
fn installs_karpenter(unit: &Unit, workspace: &Workspace<'_>) -> bool {
    let is_its_own = |object: &Object| match object.body {
        Body::Workload(_) => {
            object.meta.kind == "Deployment" && object.meta.name.ends_with("karpenter")
        }
        Body::Other => object.meta.kind == "NodePool",
        _ => false,
    };
    let is_its_release = |install: &Install| {
        let chart = match &install.release.chart {
            ChartSource::Remote(remote)
            | ChartSource::Repository(_, remote)
            | ChartSource::Kustomize { remote, .. } => Some(remote),
            _ => None,
        };
        let names = chart
            .into_iter()
            .flat_map(|chart| [chart.name.as_str(), &chart.url]);
        names
            .chain([install.meta().name.as_str()])
            .any(karpenter::is_mentioned)
    };
    let mut entries = unit
        .members
        .iter()
        .flat_map(|member| &workspace.parsed(member.file).entries);
    unit.unrendered.as_deref().is_some_and(is_its_release)
        || entries.any(|entry| is_its_own(&entry.object))
}

/// The files whose node pools an overlay may patch.
fn patched_files(groups: &[Group<'_>]) -> FxHashSet<FileId> {
    let members = groups
        .iter()
        .flat_map(|group| &group.units)
        .flat_map(Unit::as_written);
    members
        .filter(|member| {
            POOL_KINDS
                .iter()
                .any(|kind| member.scope.patches_kind(kind))
        })
        .map(|member| member.file)
        .collect()
}

/// The config may name an inventory outside the checkout, but nothing of such a file is quoted.
fn read(
    project: &Project<'_>,
    cluster: Option<&Cluster>,
    paths: &[PathBuf],
    sources: &mut Sources,
) -> Result<Inventory> {
    let is_private = |path: &&PathBuf| {
        let is_one_file = project.fs.exists(path) && !project.fs.is_folder(path);
        project.options.nodes.is_empty() && is_one_file && project.checkout.resolve(path).is_err()
    };
    let Some(private) = paths.iter().find(is_private) else {
        return node_files::load(project, cluster, paths, sources);
    };
    let first = sources.upcoming_id(0);
    let inventory = node_files::load(project, cluster, paths, sources);
    let outside = sources
        .since(first)
        .filter(|source| source.path.as_ref().is_some_and(|path| is_private(&path)));
    for file in outside.map(|source| source.id).collect::<Vec<_>>() {
        sources.redact(file, &[]);
    }
    let without_remarks = |mut inventory: Inventory| {
        for remark in std::mem::take(&mut inventory.remarks) {
            inventory.remark(
                &remark.file,
                "a part of it is not read (`podlint nodes` says which)",
            );
        }
        inventory
    };
    inventory.map(without_remarks).map_err(|_| {
        let name = paths::display(private);
        Fatal::new(format!(
            "cannot use the inventory with {name}, which lies outside the checkout"
        ))
        .help(format!("To see why, run `podlint nodes {name}`."))
    })
}
