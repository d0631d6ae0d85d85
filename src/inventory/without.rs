//! Takes nodes out of an inventory, to see what their loss would break.

use std::collections::BTreeSet;

use super::Inventory;
use super::pool::{Count, Pool, original_of};
use crate::manifest::names::{HOSTNAME, ZONE};
use crate::words;

/// For nodes that have no label of this name, it stands for the name of their pool.
const POOL: &str = "pool";

/// An inventory's nodes at one moment, to go back to.
#[derive(Debug)]
pub(crate) struct Checkpoint {
    pools: Vec<Pool>,
    lost: usize,
}

impl Inventory {
    /// Moves the nodes with this label to `lost`. Returns whether there were any.
    pub(crate) fn remove(&mut self, key: &str, value: &str) -> bool {
        let taken: Vec<_> = self
            .pools
            .iter_mut()
            .filter_map(|pool| pool.take(key, value))
            .collect();
        if taken.is_empty() {
            return false;
        }
        self.pools.retain(|pool| !pool.machines.is_empty());
        let lost = self.lost.get_or_insert_default();
        lost.plugins = self.plugins;
        lost.is_gke = self.is_gke;
        lost.pools.extend(taken);
        self.forget_names();
        true
    }

    /// As `remove`, in place of what the last call took.
    pub(crate) fn remove_instead(&mut self, key: &str, value: &str) {
        let checkpoint = self.checkpoint.get_or_insert_with(|| Checkpoint {
            pools: self.pools.clone(),
            lost: self.lost.as_ref().map_or(0, |lost| lost.pools.len()),
        });
        self.pools.clone_from(&checkpoint.pools);
        if let Some(lost) = &mut self.lost {
            lost.pools.truncate(checkpoint.lost);
        }
        self.lost.take_if(|lost| lost.pools.is_empty());
        self.forget_names();
        self.remove(key, value);
    }

    fn forget_names(&mut self) {
        self.label_keys.take();
        self.node_names.take();
        self.hostnames.take();
    }

    /// The values for which `remove` finds nodes.
    pub(crate) fn values_of(&self, key: &str) -> BTreeSet<String> {
        let pools = self.pools.iter().filter(|pool| pool.count.max != Some(0));
        pools.flat_map(|pool| pool.values_of(key)).collect()
    }

    /// Help for a label that no node has.
    pub(crate) fn nearest_label(&self, key: &str, value: &str) -> String {
        let values = self.values_of(key);
        if values.is_empty() && key == POOL {
            return "No label shows which pool a node is in. Name another label, or give a pool file.".to_owned();
        }
        if values.is_empty() && self.pools.iter().any(|pool| pool.may_have_label(key)) {
            return format!("The inventory leaves {key} unknown, so no node is known to have it.");
        }
        if values.is_empty() {
            return words::did_you_mean(key, self.label_keys().iter().map(String::as_str));
        }
        format!(
            "Nodes have {key}={}. {}",
            words::either(&values),
            words::did_you_mean(value, values.iter().map(String::as_str))
        )
    }
}

impl Pool {
    fn stated_values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a String> {
        let labels = self
            .machines
            .iter()
            .filter_map(move |machine| self.label(machine, key));
        labels.flat_map(|label| &label.values)
    }

    pub(crate) fn values_of(&self, key: &str) -> BTreeSet<String> {
        let stated: BTreeSet<_> = self.stated_values(key).collect();
        match key {
            _ if !stated.is_empty() => stated.into_iter().cloned().collect(),
            POOL => self.group_name().into_iter().map(str::to_owned).collect(),
            HOSTNAME => self
                .unnamed_nodes()
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
            _ => BTreeSet::new(),
        }
    }

    /// What to call the nodes whose hostnames are not stated. They are alike, so one stands for all,
    /// unless each is the pool's only node in a zone, which is then given too.
    fn unnamed_nodes(&self) -> Vec<(String, Option<String>)> {
        if self.is_node {
            return vec![(self.name.clone(), None)];
        }
        let zones = self.labels.get(ZONE).map_or(&[][..], |label| &label.values);
        if zones.len() < 2 || self.count != Count::exactly(zones.len() as u64) {
            return vec![(format!("a node of {}", self.name), None)];
        }
        let in_zone = |zone: &String| {
            (
                format!("a node of {} in {zone}", self.name),
                Some(zone.clone()),
            )
        };
        zones.iter().map(in_zone).collect()
    }

    /// Takes out the nodes with this label, and returns them. A pool that is gone has no machines left.
    fn take(&mut self, key: &str, value: &str) -> Option<Self> {
        let key = if self.mirrors(key) {
            original_of(key)
        } else {
            key
        };
        if self.stated_values(key).any(|own| own == value) {
            return Some(self.take_labelled(key, value));
        }
        if self.stated_values(key).next().is_some() {
            return None;
        }
        match key {
            POOL if self.group_name() == Some(value) => Some(self.take_all()),
            HOSTNAME => match self
                .unnamed_nodes()
                .into_iter()
                .find(|(name, _)| name == value)?
            {
                (_, Some(zone)) => Some(self.take_labelled(ZONE, &zone)),
                (_, None) => Some(self.take_one()),
            },
            _ => None,
        }
    }

    fn take_all(&mut self) -> Self {
        let mut lost = std::mem::take(self);
        if lost.is_node {
            lost.count = Count::exactly(1);
        }
        lost
    }

    fn take_one(&mut self) -> Self {
        if self.is_node || self.count == Count::exactly(1) {
            return self.take_all();
        }
        let mut lost = self.clone();
        lost.count = Count::between(Some(self.count.min), Some(1));
        if let Some(zone) = lost.labels.get_mut(ZONE) {
            zone.values.truncate(1);
        }
        self.shrink(1);
        lost
    }

    fn take_labelled(&mut self, key: &str, value: &str) -> Self {
        let choices = self.labels.get(key).map_or(0, |label| label.values.len()) as u64;
        let is_by_machine = self
            .machines
            .iter()
            .any(|machine| machine.labels.contains_key(key));
        if self.is_node || (choices == 1 && !is_by_machine) {
            return self.take_all();
        }
        let mut lost = self.clone();
        lost.keep_values(key, |own| own == value);
        self.keep_values(key, |own| own != value);
        if is_by_machine {
            // Any number of its nodes may have been of those types.
            lost.count.min = 0;
            self.count.min = 0;
            return lost;
        }
        let share = self.count.min / choices;
        lost.count = Count::between(
            Some(share),
            self.count.max.map(|most| most.div_ceil(choices)),
        );
        self.shrink(share);
        if self.count.max != Some(self.count.min) {
            self.count.min = self.count.min.min(choices - 1);
        }
        lost
    }

    /// An autoscaled pool makes up for the loss, so it keeps its maximum.
    fn shrink(&mut self, nodes: u64) {
        let left = self.count.min.saturating_sub(nodes);
        if self.count.max == Some(self.count.min) {
            self.count.max = Some(left);
        }
        self.count.min = left;
    }

    /// Drops the other values of the label, and the machines that are then left with none.
    fn keep_values(&mut self, key: &str, keeps: impl Fn(&str) -> bool) {
        let narrow = |values: &mut Vec<String>| {
            let is_unknown = values.is_empty();
            values.retain(|own| keeps(own));
            is_unknown || !values.is_empty()
        };
        let by_pool = self
            .labels
            .get_mut(key)
            .is_none_or(|label| narrow(&mut label.values));
        // NodePools share their machines, and only a change copies one.
        self.machines.retain_mut(|machine| {
            match machine.labels.get(key).map(|label| &label.values[..]) {
                None => by_pool,
                Some([]) => true,
                Some([own]) => keeps(own),
                Some(_) => machine
                    .labels
                    .get_mut(key)
                    .is_some_and(|label| narrow(&mut label.values)),
            }
        });
    }
}
