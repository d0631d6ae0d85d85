//! How a cluster differs from the inventory that was committed for it.

use std::collections::{BTreeMap, BTreeSet};

use super::fold::SIZE_TOLERANCE;
use super::pool::{Count, Machine, Pool};
use super::pool_file::write::{CLASS_FIELDS, fields};
use super::{Inventory, dump, noise};
use crate::manifest::names::{INSTANCE_TYPE, ZONE};
use crate::words;

impl Inventory {
    /// One sentence for each way in which `live` is not as this says.
    pub(crate) fn drift(&self, live: &Self) -> Vec<String> {
        let folded = |of: &Self| Vec::from_iter(of.folded().into_iter().map(|folded| folded.pool));
        let pools = folded(self);
        let (nodes, declared): (Vec<_>, Vec<_>) = live.pools.iter().partition(|pool| pool.is_node);
        let mut found = if declared.is_empty() {
            self.of_nodes(&pools, &nodes)
        } else {
            of_pools(&pools, &folded(live))
        };
        for (target, field) in CLASS_FIELDS {
            if let Some((old, new)) = self.class_names(target).zip(live.class_names(target)) {
                let is_stated = |name: &&&str| !name.starts_with("system-");
                found.extend(
                    old.difference(&new)
                        .filter(is_stated)
                        .map(|name| format!("{field}: {name} is gone")),
                );
                found.extend(
                    new.difference(&old)
                        .filter(is_stated)
                        .map(|name| format!("{field}: {name} is new")),
                );
            }
        }
        found
    }

    fn of_nodes(&self, pools: &[Pool], nodes: &[&Pool]) -> Vec<String> {
        let mut members = vec![Vec::new(); pools.len()];
        let mut complaints: BTreeMap<(String, String), Vec<&str>> = BTreeMap::new();
        let has_profiles = pools.iter().any(Pool::is_fargate_profile);
        let mut matched: Vec<_> = nodes
            .iter()
            .filter(|node| !(has_profiles && node.is_of_fargate()))
            .map(|&node| (node, nearest(pools, node)))
            .collect();
        // A node with a choice of pools goes where the others have left room.
        matched.sort_by_key(|(node, choices)| (choices.len(), &node.name));
        for (node, choices) in matched {
            let need = |(place, _): &(usize, Vec<String>)| {
                let has = members[*place].len() as u64;
                let count = pools[*place].count;
                (has >= count.min, count.max.is_some_and(|max| has >= max))
            };
            let chosen = choices.into_iter().min_by_key(need);
            let is_known = chosen
                .as_ref()
                .is_some_and(|(place, faults)| faults.is_empty() || pools[*place].owns(node));
            match chosen {
                _ if self.open && !is_known => {}
                Some((place, mut faults)) => {
                    // Such a node is of whatever size and kind a pod needs.
                    if self.open && (node.is_of_karpenter() || node.is_of_fargate()) {
                        faults = of_taints(&pools[place], node);
                    }
                    members[place].push(node);
                    for fault in faults {
                        complaints
                            .entry((pools[place].to_string(), fault))
                            .or_default()
                            .push(&node.name);
                    }
                }
                None => {
                    let group = node
                        .group_name()
                        .map_or("no pool".to_owned(), |name| format!("pool {name}"));
                    complaints
                        .entry((group, "not in the inventory".to_owned()))
                        .or_default()
                        .push(&node.name);
                }
            }
        }
        let mut found: Vec<_> = complaints
            .into_iter()
            .map(|((pool, fault), names)| format!("{pool}: {fault} ({})", words::list(names)))
            .collect();
        found.extend(
            pools
                .iter()
                .zip(&members)
                .filter_map(|(pool, nodes)| miscount(pool, nodes)),
        );
        let names: BTreeSet<_> = nodes.iter().map(|node| &node.name).collect();
        for node in self.pools.iter().filter(|node| !names.contains(&node.name)) {
            if let Some(pool) = &node.listed_in {
                found.push(format!("pool {pool}: node {} is gone", node.name));
            }
        }
        found.sort();
        found
    }
}

/// The pools that the node differs least from, with how. None, if it is of a group that no pool stands for.
fn nearest(pools: &[Pool], node: &Pool) -> Vec<(usize, Vec<String>)> {
    let has_owner = pools.iter().any(|pool| pool.owns(node));
    let candidates = pools.iter().enumerate().filter(|(_, pool)| {
        // A group of unequal nodes is folded into pools whose names start with the group's.
        !has_owner
            || pool.owns(node)
            || node
                .group_name()
                .is_some_and(|name| pool.name.starts_with(name))
    });
    let mut all: Vec<_> = candidates
        .map(|(place, pool)| (place, differences(pool, node)))
        .collect();
    all.retain(|(_, faults)| faults.is_empty() || has_owner || node.count.max.is_some());
    let rank = |(place, faults): &(usize, Vec<String>)| {
        (faults.len(), std::cmp::Reverse(pools[*place].labels.len()))
    };
    let best = all.iter().map(rank).min();
    all.retain(|choice| Some(rank(choice)) == best);
    all
}

fn miscount(pool: &Pool, nodes: &[&Pool]) -> Option<String> {
    let count = nodes.len() as u64;
    let Count { min, max } = pool.count;
    if count < min || max.is_some_and(|max| count > max) {
        let stated = match max {
            Some(max) if max == min => min.to_string(),
            Some(max) => format!("{min} to {max}"),
            None => format!("at least {min}"),
        };
        return Some(format!(
            "{pool}: {}, and the inventory says {stated}",
            words::count(count, "node")
        ));
    }
    // A pool of fixed size is taken to have a node in each of its zones.
    let zones = &pool
        .labels
        .get(ZONE)
        .filter(|zones| max == Some(min) && min >= zones.values.len() as u64)?
        .values;
    let empty: Vec<_> = zones
        .iter()
        .filter(|zone| nodes.iter().all(|node| node.value(ZONE) != Some(zone)))
        .collect();
    (!empty.is_empty()).then(|| format!("{pool}: no node in zone {}", words::either(empty)))
}

/// What keeps a node from being one that the pool stands for.
pub(super) fn differences(pool: &Pool, node: &Pool) -> Vec<String> {
    let kind = node.value(INSTANCE_TYPE);
    let own = pool
        .machines
        .iter()
        .find(|machine| machine.type_name().is_none_or(|name| Some(name) == kind));
    let Some(machine) = own else {
        let types = words::either(pool.machines.iter().filter_map(Machine::type_name));
        return vec![format!(
            "instance type {}, and the inventory says {types}",
            kind.unwrap_or("not shown")
        )];
    };
    let mut found = of_labels(pool, machine, node);
    found.extend(of_taints(pool, node));
    found.extend(of_sizes(pool, machine, node));
    found.extend(super::devices::differences(pool, node));
    for (driver, (stated, _)) in &pool.volume_limits {
        if let Some((seen, _)) = node.volume_limits.get(driver)
            && seen != stated
        {
            found.push(format!(
                "{seen} volumes of {driver}, and the inventory says {stated}"
            ));
        }
    }
    found
}

fn of_taints(pool: &Pool, node: &Pool) -> Vec<String> {
    let mut found = Vec::new();
    let taints = |of: &Pool| -> BTreeSet<_> {
        of.taints
            .iter()
            .filter(|taint| !taint.is_cordon() && !taint.is_for_startup())
            .map(ToString::to_string)
            .collect()
    };
    let stated = taints(pool);
    let seen = taints(node);
    if !node.taints_open {
        found.extend(
            stated
                .difference(&seen)
                .map(|taint| format!("taint {taint} is gone")),
        );
    }
    if !pool.taints_open {
        found.extend(
            seen.difference(&stated)
                .map(|taint| format!("taint {taint} is new")),
        );
    }
    found
}

fn of_labels(pool: &Pool, machine: &Machine, node: &Pool) -> Vec<String> {
    let mut found = Vec::new();
    // Which of a type's labels Karpenter sets depends on its version.
    for (key, label) in pool
        .labels
        .iter()
        .filter(|(_, label)| !label.values.is_empty())
    {
        let stated = words::either(&label.values);
        match node.value(key) {
            None => found.push(format!("label {key}={stated} is gone")),
            Some(value) if label.values.iter().any(|own| own == value) => {}
            Some(value) => found.push(format!(
                "label {key}={value}, and the inventory says {stated}"
            )),
        }
    }
    for (key, value) in node
        .labels
        .iter()
        .filter_map(|(key, label)| Some((key, label.only()?)))
    {
        // A pool file that is written by hand need not repeat what the cloud sets.
        let is_excused = || {
            dump::shows_cloud(key)
                || key.starts_with("karpenter.")
                || noise::is_changing(key)
                || noise::repeats_name_or_zone(node, key, value)
        };
        if pool.label(machine, key).is_none() && !pool.may_have_label(key) && !is_excused() {
            found.push(format!("label {key}={value} is new"));
        }
    }
    found
}

fn of_sizes(pool: &Pool, machine: &Machine, node: &Pool) -> Vec<String> {
    let seen: BTreeMap<_, _> = noise::sizes(node).collect();
    let listed = machine
        .type_name()
        .and_then(super::instances::InstanceType::find);
    let mut found = Vec::new();
    for (resource, size) in machine.allocatable.iter() {
        let has = seen.get(resource.as_str()).copied().unwrap_or_default();
        // A type's device shows only once its plugin runs.
        let is_bound = size.is_estimate()
            || listed.is_some_and(|listed| listed.devices().any(|(own, _)| own == resource));
        let stated = match size.most {
            _ if node.may_have_resource(resource) => continue,
            Some(most) if is_bound && has > most => format!("at most {}", most.show(resource)),
            _ if is_bound || noise::is_near(resource, has, size.likely, SIZE_TOLERANCE + 5) => {
                continue;
            }
            _ => size.likely.show(resource),
        };
        found.push(format!(
            "{resource} {}, and the inventory says {stated}",
            has.show(resource)
        ));
    }
    let new = seen.iter().filter(|&(&resource, _)| {
        !machine.allocatable.contains_key(resource) && !pool.may_have_resource(resource)
    });
    found.extend(new.map(|(resource, size)| format!("{resource} {} is new", size.show(resource))));
    found
}

/// Declarations have no nodes to count, so they are compared as `podlint nodes` writes them.
fn of_pools(committed: &[Pool], current: &[Pool]) -> Vec<String> {
    let named =
        |pools: &'_ [Pool], name: &str| pools.iter().find(|pool| pool.name == name).map(fields);
    let gone = committed
        .iter()
        .filter(|pool| named(current, &pool.name).is_none());
    let mut found: Vec<_> = gone.map(|pool| format!("{pool}: it is gone")).collect();
    for pool in current {
        let Some(old) = named(committed, &pool.name) else {
            found.push(format!("{pool}: not in the inventory"));
            continue;
        };
        let new = fields(pool);
        for (lines, others, change) in [(&old, &new, "gone"), (&new, &old, "new")] {
            let changed = lines.iter().filter(|line| !others.contains(line));
            found.extend(changed.map(|line| format!("{pool}: `{}` is {change}", line.trim())));
        }
    }
    found
}
