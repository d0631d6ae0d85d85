//! Makes one pool of equal nodes. Those that no autoscaler replaces stay listed by name. Whatever is dropped becomes
//! unknown, so no pod that fits is lost.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::dump::GROUP_LABELS;
use super::pool::{Count, Pool, Size, is_set_by_kubelet};
use super::{Inventory, devices, noise};
use crate::manifest::names::{self, INSTANCE_TYPE, ZONE};
use crate::manifest::taint::Taint;

/// In thousandths. Drift allows more, so that no node has drifted from its own pool.
pub(super) const SIZE_TOLERANCE: i128 = 20;
/// So many nodes, each with a value of its own, show that a label identifies nodes.
pub(super) const DISTINCT_VALUES: usize = 5;

pub(super) struct Folded<'a> {
    pub pool: Pool,
    /// Those of its nodes that keep their names.
    pub nodes: Vec<&'a Pool>,
    /// The keys that are unknown to the pool, and that each of those nodes states for itself.
    pub own_labels: BTreeSet<&'a str>,
}

impl Inventory {
    /// In an order, and with names, that do not depend on the order of the nodes.
    pub(super) fn folded(&self) -> Vec<Folded<'_>> {
        let (nodes, declared): (Vec<_>, Vec<_>) = self.pools.iter().partition(|pool| pool.is_node);
        let noisy = noisy_keys(&nodes);
        let identifying = devices::identifying_attributes(&nodes);
        let mut alike: BTreeMap<_, Vec<&Pool>> = BTreeMap::new();
        for node in nodes {
            let groups = devices::folded(node, &identifying);
            let devices = groups.map(|groups| {
                Vec::from_iter(groups.into_iter().map(|group| (group.device, group.count)))
            });
            alike
                .entry((traits(node, |key| noisy.contains(key)), devices))
                .or_default()
                .push(node);
        }
        let mut pools: Vec<_> = alike
            .into_values()
            .flat_map(by_size)
            .map(|nodes| {
                let pool = Pool {
                    devices: devices::folded(nodes[0], &identifying),
                    ..merged(&nodes, &noisy)
                };
                Folded::of(pool, nodes)
            })
            .collect();
        let mut uses = FxHashMap::default();
        for Folded { pool, .. } in &pools {
            *uses.entry(pool.name.clone()).or_insert(0) += 1;
        }
        for Folded { pool, .. } in &mut pools {
            if let Some(kind) = pool.value(INSTANCE_TYPE)
                && uses[&pool.name] > 1
            {
                pool.name = format!("{}-{kind}", pool.name);
            }
        }
        let declared = declared
            .into_iter()
            .map(|pool| Folded::of(pool.clone(), Vec::new()));
        let mut pools: Vec<_> = declared.chain(pools).collect();
        let mut taken = FxHashSet::default();
        for Folded { pool, .. } in &mut pools {
            let numbered = (2..).map(|number| format!("{}-{number}", pool.name));
            let name = [pool.name.clone()]
                .into_iter()
                .chain(numbered)
                .find(|name| taken.insert(name.clone()));
            pool.name = name.unwrap_or_default();
        }
        pools.sort_by(|a, b| a.pool.name.cmp(&b.pool.name));
        pools
    }
}

impl<'a> Folded<'a> {
    fn of(pool: Pool, mut nodes: Vec<&'a Pool>) -> Self {
        if pool.count.max.is_none() {
            nodes.clear();
        }
        let mut own_labels = BTreeSet::new();
        let mut unknown = BTreeSet::new();
        for node in &nodes {
            for (key, label) in node
                .labels
                .iter()
                .filter(|(key, _)| pool.unknown_labels.contains(key))
            {
                let is_valid =
                    names::is_label_key(key) && label.only().is_some_and(names::is_label_value);
                if is_valid && !noise::changes_over_time(key) {
                    own_labels.insert(key.as_str());
                } else {
                    unknown.insert(key.as_str());
                }
            }
        }
        Self {
            pool,
            nodes,
            own_labels: &own_labels - &unknown,
        }
    }
}

/// Equal for the nodes of a dump that have no group, and that would fold into one pool or differ only in memory or disk.
pub(crate) fn similarity_key(node: &Pool) -> String {
    traits(node, |key| {
        noise::is_changing(key)
            || node
                .value(key)
                .is_some_and(|value| noise::repeats_name_or_zone(node, key, value))
    })
}

fn taints(node: &Pool) -> Vec<&Taint> {
    let mut taints: Vec<_> = node
        .taints
        .iter()
        .filter(|taint| !taint.is_cordon())
        .collect();
    taints.sort_by_key(|taint| taint.identity());
    taints
}

fn traits(node: &Pool, is_noisy: impl Fn(&str) -> bool) -> String {
    let telling = node
        .labels
        .iter()
        .filter(|(key, _)| !noise::has_own_field(node, key) && !is_noisy(key));
    let labels: Vec<_> = telling.map(|(key, label)| (key, &label.values)).collect();
    let taints: Vec<_> = taints(node).into_iter().map(Taint::identity).collect();
    let sizes: Vec<_> = noise::sizes(node)
        .map(|(resource, size)| (resource, (!noise::varies(resource)).then_some(size)))
        .collect();
    let limits: Vec<_> = node
        .volume_limits
        .iter()
        .map(|(driver, (most, _))| (driver, most))
        .collect();
    format!(
        "{:?}",
        (
            labels,
            taints,
            sizes,
            limits,
            node.labels.contains_key(ZONE),
            (node.taints_open, node.is_labelled_by_hand),
            node.count,
            mirrored(node),
            (&node.listed_in, node.origin, node.machines[0].type_name()),
            (&node.unknown_labels, &node.unknown_resources),
        )
    )
}

fn mirrored(node: &Pool) -> Vec<String> {
    let keys = node.labels.keys();
    keys.filter(|key| noise::is_mirrored(node, key))
        .cloned()
        .collect()
}

fn noisy_keys<'a>(nodes: &[&'a Pool]) -> FxHashSet<&'a str> {
    let mut held: FxHashMap<&str, (usize, FxHashSet<&str>, bool)> = FxHashMap::default();
    for node in nodes {
        for (key, value) in node
            .labels
            .iter()
            .filter_map(|(key, label)| Some((key, label.only()?)))
        {
            let (count, values, repeats_name_or_zone) =
                held.entry(key).or_insert((0, FxHashSet::default(), true));
            *count += 1;
            values.insert(value);
            *repeats_name_or_zone &= noise::repeats_name_or_zone(node, key, value);
        }
    }
    let is_noisy = |key: &str, count: usize, values: &FxHashSet<&str>| {
        let is_telling =
            is_set_by_kubelet(key) || GROUP_LABELS.contains(&key) || key.ends_with("pool");
        noise::is_changing(key)
            || (!is_telling && count >= DISTINCT_VALUES && values.len() == count)
            || !(names::is_label_key(key)
                && values.iter().all(|value| names::is_label_value(value)))
    };
    let noisy = held
        .iter()
        .filter(|(key, (count, values, repeats_name_or_zone))| {
            *repeats_name_or_zone || is_noisy(key, *count, values)
        });
    noisy.map(|(&key, _)| key).collect()
}

fn by_size(nodes: Vec<&Pool>) -> Vec<Vec<&Pool>> {
    ["memory", "ephemeral-storage"]
        .into_iter()
        .fold(vec![nodes], |groups, resource| {
            let size = |node: &Pool| {
                node.machines[0]
                    .allocatable
                    .get(resource)
                    .map(|size| size.likely)
                    .unwrap_or_default()
            };
            let mut split = Vec::new();
            for mut nodes in groups {
                nodes.sort_by_key(|node| size(node));
                while let Some(&smallest) = nodes.first() {
                    let end = nodes.partition_point(|node| {
                        noise::is_near(resource, size(smallest), size(node), SIZE_TOLERANCE)
                    });
                    split.push(nodes.drain(..end).collect());
                }
            }
            split
        })
}

fn merged(nodes: &[&Pool], noisy: &FxHashSet<&str>) -> Pool {
    let first = nodes[0];
    let role = first
        .labels
        .keys()
        .find_map(|key| key.strip_prefix("node-role.kubernetes.io/"));
    let mut pool = Pool {
        is_node: false,
        listed_in: None,
        mirrored_labels: mirrored(first),
        name: first
            .group_name()
            .filter(|name| !name.is_empty())
            .or(role)
            .unwrap_or("nodes")
            .to_owned(),
        count: if first.count.max.is_some() {
            Count::exactly(nodes.len() as u64)
        } else {
            first.count
        },
        taints: taints(first).into_iter().cloned().collect(),
        ..first.clone()
    };
    pool.labels
        .retain(|key, _| !noise::has_own_field(first, key) && !noisy.contains(key.as_str()));
    let mut unknown = BTreeSet::new();
    for node in nodes {
        let keys = node.labels.keys().map(String::as_str);
        unknown.extend(keys.filter(|key| noisy.contains(key) && !noise::has_own_field(node, key)));
    }
    pool.doubt_labels(unknown);
    if let Some(zone) = first.labels.get(ZONE) {
        pool.choose_label(
            ZONE,
            nodes.iter().filter_map(|node| node.value(ZONE)),
            zone.span,
        );
    }
    let sizes = &mut *pool.machines[0].allocatable;
    sizes.retain(|resource, _| noise::sizes(first).any(|(own, _)| own == resource));
    for (resource, size) in nodes.iter().flat_map(|node| noise::sizes(node)) {
        if let Some(largest) = sizes.get_mut(resource)
            && largest.likely < size
        {
            *largest = Size::exactly(size, first.span);
        }
    }
    pool
}
