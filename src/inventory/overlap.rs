//! A dump beside the declarations of its own pools. The declaration wins: it is what the nodes will be.

use std::collections::{BTreeMap, BTreeSet};

use super::drift::differences;
use super::dump::GROUP_LABELS;
use super::karpenter::POOL_LABEL;
use super::noise;
use super::pool::{Origin, Pool, STANDARD_RESOURCES};
use crate::manifest::names::INSTANCE_TYPE;

/// Takes out the nodes of declared pools, which learn from them what they had left unsaid.
pub(super) fn absorb(pools: &mut Vec<Pool>) {
    if pools.iter().any(Pool::is_fargate_profile) {
        pools.retain(|pool| pool.origin == Origin::Declaration || !pool.is_of_fargate());
    }
    let declared: Vec<_> = (0..pools.len())
        .filter(|&place| !pools[place].is_node)
        .collect();
    let mut members: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    let is_seen = |pool: &Pool| pool.is_node || pool.origin == Origin::Dump;
    for (place, node) in pools.iter().enumerate().filter(|(_, pool)| is_seen(pool)) {
        // A folded dump gives way to a declaration as the dump does, and a dump to either.
        let takes_it =
            |pool: &Pool| pool.owns(node) && (node.is_node || pool.origin == Origin::Declaration);
        let mut owners: Vec<_> = declared
            .iter()
            .copied()
            .filter(|&pool| takes_it(&pools[pool]))
            .collect();
        if owners
            .iter()
            .any(|&pool| pools[pool].origin == Origin::Declaration)
        {
            owners.retain(|&pool| pools[pool].origin == Origin::Declaration);
        }
        let nearest = |&pool: &usize| {
            if owners.len() == 1 {
                0
            } else {
                differences(&pools[pool], node).len()
            }
        };
        if let Some(owner) = owners.iter().copied().min_by_key(nearest) {
            members.entry(owner).or_default().push(place);
        }
    }
    for (&owner, nodes) in &members {
        let mut pool = std::mem::take(&mut pools[owner]);
        let nodes: Vec<_> = nodes.iter().map(|&node| &pools[node]).collect();
        pool.learn_labels(&nodes);
        pool.learn_sizes(&nodes);
        pools[owner] = pool;
    }
    let absorbed: BTreeSet<_> = members.into_values().flatten().collect();
    let mut places = 0..;
    pools.retain(|_| {
        places
            .next()
            .is_some_and(|place| !absorbed.contains(&place))
    });
}

impl Pool {
    fn group_label(&self) -> Option<(&'static str, &str)> {
        GROUP_LABELS
            .into_iter()
            .find_map(|key| Some((key, self.value(key)?)))
    }

    /// Whether the node carries its name.
    pub(super) fn owns(&self, node: &Self) -> bool {
        match self.group_label() {
            Some(_) => GROUP_LABELS
                .iter()
                .any(|key| self.value(key).is_some() && self.value(key) == node.value(key)),
            None => node.group_name() == Some(&self.name),
        }
    }

    /// A label that the pool lacks was set at run time, or has just been taken out of the declaration. A plain key
    /// on every node of a cloud's group is the second. So, most likely, is any key on every node of a NodePool that
    /// no known agent sets, and Karpenter launches no node for it. Anything else is unknown.
    fn learn_labels(&mut self, nodes: &[&Self]) {
        let mut holders: BTreeMap<&str, usize> = BTreeMap::new();
        for key in nodes.iter().flat_map(|node| node.labels.keys()) {
            *holders.entry(key).or_default() += 1;
        }
        for (key, holders) in holders {
            let is_declared = self
                .machines
                .iter()
                .any(|machine| self.label(machine, key).is_some());
            if is_declared || self.may_have_label(key) {
                continue;
            }
            let is_on_all = holders == nodes.len();
            if is_on_all && self.group_label().is_some() && !key.contains('/') {
                continue;
            }
            if is_on_all && self.labels.contains_key(POOL_LABEL) && !noise::is_set_by_agent(key) {
                self.former_labels.push(key.to_owned());
            } else {
                self.doubt_labels([key]);
            }
        }
        for node in nodes {
            self.doubt_labels(node.unknown_labels.iter().map(String::as_str));
        }
    }

    /// A node of the pool's one type shows that type's true size.
    fn learn_sizes(&mut self, nodes: &[&Self]) {
        let kind = self
            .label(&self.machines[0], INSTANCE_TYPE)
            .and_then(|label| label.only())
            .map(str::to_owned);
        let is_example =
            |node: &Self| kind.is_none() || node.value(INSTANCE_TYPE) == kind.as_deref();
        if self.machines.len() == 1
            && self.offering.is_none()
            && (kind.is_some() || self.group_label().is_none())
        {
            let stated = self.machines[0].allocatable.clone();
            let mut largest = BTreeMap::new();
            for node in nodes.iter().filter(|node| is_example(node)) {
                for (resource, size) in noise::sizes(node) {
                    let seen = (size, node.machines[0].allocatable[resource].span);
                    largest
                        .entry(resource)
                        .and_modify(|most| *most = seen.max(*most))
                        .or_insert(seen);
                }
            }
            for (resource, (size, span)) in largest {
                let is_device = !STANDARD_RESOURCES.contains(&resource);
                if stated
                    .get(resource)
                    .is_none_or(|own| own.is_estimate() || (is_device && own.likely < size))
                {
                    self.set_size(resource, size, span);
                    self.sizing.lines.remove(resource);
                }
            }
            return;
        }
        for node in nodes {
            let Some(machine) = self
                .machines
                .iter()
                .position(|own| own.type_name() == node.value(INSTANCE_TYPE))
            else {
                continue;
            };
            for (device, size) in
                noise::sizes(node).filter(|(resource, _)| !STANDARD_RESOURCES.contains(resource))
            {
                if self.machines[machine]
                    .allocatable
                    .get(device)
                    .is_none_or(|own| own.likely < size)
                {
                    self.forget_size(device);
                }
            }
        }
    }
}
