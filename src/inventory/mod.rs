//! Reads each inventory format into one model of node pools.

pub(crate) mod classes;
mod compute_class;
mod csi_nodes;
mod declared;
mod describe;
mod devices;
pub(crate) mod drift;
pub(crate) mod dump;
mod eksctl;
mod fargate;
pub(crate) mod fold;
pub(crate) mod formats;
mod groups;
mod hosts;
mod instances;
pub(crate) mod karpenter;
mod kind;
mod kubelet;
mod noise;
pub(crate) mod on_demand;
mod overlap;
pub(crate) mod pool;
pub(crate) mod pool_file;
mod read;
mod shared;
mod sizing;
mod start_up;
mod table;
mod talos;
mod terraform;
mod unread;
mod without;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use karpenter::Karpenter;
use on_demand::{Offering, Provider};
use pool::Pool;
pub(crate) use read::Remark;
use rustc_hash::FxHashMap;
pub(crate) use talos::is_talos;

use crate::fatal::{Fatal, Result};
use crate::fit::Fit;
use crate::manifest::Object;
use crate::manifest::admission::Plugins;
use crate::manifest::admission::platform::Platform;
use crate::manifest::labels::Requirement;
use crate::manifest::name_index::NameIndex;
use crate::manifest::names::HOSTNAME;
use crate::manifest::references::Target;
use crate::manifest::version::Version;
use crate::source::Span;

/// All that is declared of one cluster.
#[derive(Debug, Default)]
pub(crate) struct Inventory {
    pub pools: Vec<Pool>,
    /// Classes, namespaces and whatever else the cluster has already.
    pub objects: Vec<Object>,
    /// The kinds of which the cluster has none but those in `objects`.
    pub listed: Vec<Target>,
    /// Other nodes may appear, so no lack of nodes is proved.
    pub open: bool,
    /// It is open because an overlay changes the files that it was read from.
    pub is_patched: bool,
    pub plugins: Plugins,
    /// Its labels show GKE, which adds some tolerations of its own accord.
    pub is_gke: bool,
    /// The version of Kubernetes, if a pool file states it.
    pub version: Option<Version>,
    /// That of the newest kubelet, which the API server cannot be older than.
    pub kubelet_version: Option<Version>,
    /// The feature gates and API versions that are known to be switched on.
    pub feature_gates: Vec<String>,
    /// The nodes that `--without` took out. In an outage they are still there, but not ready.
    pub lost: Option<Box<Inventory>>,
    checkpoint: Option<without::Checkpoint>,
    pub platform: Platform,
    /// Those that it was read from as they are written, by their absolute paths.
    pub files: BTreeSet<PathBuf>,
    pub remarks: BTreeSet<Remark>,
    karpenter: Karpenter,
    /// The objects as a pool file keeps them.
    kept: Vec<serde_json::Value>,
    /// These four wait until every source has been read.
    compute_classes: compute_class::ComputeClasses,
    groups: groups::Groups,
    talos: talos::Talos,
    hosts: Vec<Pool>,
    /// By node, until every source has been read.
    csi_nodes: FxHashMap<String, pool::VolumeLimits>,
    /// The CSI drivers that some CSINode lists.
    node_drivers: BTreeSet<String>,
    label_keys: OnceLock<Vec<String>>,
    node_names: OnceLock<(NameIndex, Vec<Span>)>,
    hostnames: OnceLock<(NameIndex, Vec<Span>)>,
}

impl Inventory {
    #[cfg(test)]
    pub(crate) fn load(paths: &[PathBuf], sources: &mut crate::source::Sources) -> Result<Self> {
        let mut inventory = Self::default();
        for path in paths {
            inventory.read_path(path, sources)?;
        }
        inventory.finish(paths)
    }

    /// `paths` are what it was read from.
    pub(crate) fn finish(self, paths: &[PathBuf]) -> Result<Self> {
        let mut inventory = self;
        inventory.add_talos_machines()?;
        inventory.add_hosts();
        inventory.add_groups();
        inventory.add_compute_classes();
        inventory.settle();
        if inventory.pools.iter().all(|pool| pool.count.max == Some(0)) && !inventory.open {
            let message = format!(
                "there is no node in {}",
                crate::words::list(paths.iter().map(|path| path.display()))
            );
            return Err(match inventory.pools.first() {
                Some(_) if let Some((pool, span, reason)) = inventory.idle_node_pools().next() => {
                    Fatal::at(span, message).help(format!(
                        "NodePool {} can launch nothing: {reason}.",
                        pool.name
                    ))
                }
                Some(pool) => {
                    Fatal::at(pool.span, message).help("This pool cannot grow above zero nodes.")
                }
                None => Fatal::new(message).help(unread::FORMATS),
            });
        }
        Ok(inventory)
    }

    /// Draws the conclusions that need every source.
    fn settle(&mut self) {
        let newest = self
            .pools
            .iter()
            .filter_map(|node| node.kubelet_version)
            .max();
        self.kubelet_version = self.kubelet_version.max(newest);
        let mut names = BTreeSet::new();
        self.pools
            .retain(|pool| !pool.is_node || names.insert(pool.name.clone()));
        self.give_nodes_their_limits();
        self.give_nodes_their_devices();
        self.pools.extend(self.karpenter.finish());
        // Karpenter does not know that one of a NodePool's `taints` will be taken off.
        for pool in self.pools.iter_mut().filter(|pool| pool.offering.is_none()) {
            pool.taints.retain(|taint| !taint.is_for_startup());
        }
        self.pools.sort_by_key(|pool| pool.offering.is_some());
        self.listed.sort();
        self.listed.dedup();
        let is_azure = |pool: &Pool| {
            pool.offering
                .as_ref()
                .is_some_and(|offering| offering.provider == Provider::Azure)
        };
        if self
            .pools
            .iter()
            .flat_map(|pool| pool.labels.keys())
            .any(|key| dump::shows_cloud(key))
            || self.pools.iter().any(is_azure)
        {
            self.plugins
                .extended_resource_toleration
                .get_or_insert(true);
        }
        self.is_gke = self
            .pools
            .iter()
            .any(|pool| pool.labels.contains_key(compute_class::NODE_POOL));
        self.plugins.limits_critical_pods = self.is_gke;
        overlap::absorb(&mut self.pools);
        // Without the profiles, any pod may be one of Fargate's.
        let lacks_profile = |pool: &Pool| pool.is_of_fargate() && !pool.is_fargate_profile();
        self.open |= self.pools.iter().any(lacks_profile);
        self.settle_openness();
    }

    /// The pools that Karpenter makes. They stand last, so a large dump is not gone through.
    pub(crate) fn offerings(&self) -> impl Iterator<Item = (&Pool, &Offering)> {
        let first = self.pools.partition_point(|pool| pool.offering.is_none());
        self.pools[first..]
            .iter()
            .filter_map(|pool| Some((pool, pool.offering.as_ref()?)))
    }

    /// The pools whose requirements say more of a pod's than their listed machines and labels do.
    pub(crate) fn offering_answers(
        &self,
        wanted: &Requirement,
    ) -> impl Iterator<Item = (&Pool, Fit)> {
        self.offerings()
            .filter_map(|(pool, offering)| Some((pool, offering.answer(wanted)?)))
    }

    /// The names or hostnames of nodes that `word` may be a slip for, each with where it is written.
    pub(crate) fn node_names_near(&self, by_hostname: bool, word: &str) -> Vec<(&str, Span)> {
        let cell = if by_hostname {
            &self.hostnames
        } else {
            &self.node_names
        };
        let (index, spans) = cell.get_or_init(|| {
            let (names, spans): (Vec<_>, Vec<_>) = self
                .pools
                .iter()
                .filter(|pool| pool.is_node)
                .map(|node| match node.labels.get(HOSTNAME) {
                    Some(label) if by_hostname && let Some(hostname) = label.only() => {
                        (hostname, label.span)
                    }
                    _ => (node.name.as_str(), node.span),
                })
                .unzip();
            (NameIndex::new(names), spans)
        });
        index
            .near(word)
            .into_iter()
            .map(|(place, name)| (name, spans[place]))
            .collect()
    }

    /// Every label key that some node has.
    pub(crate) fn label_keys(&self) -> &[String] {
        self.label_keys.get_or_init(|| {
            let keys: BTreeSet<&String> = self.pools.iter().flat_map(Pool::label_keys).collect();
            keys.into_iter().cloned().collect()
        })
    }
}
