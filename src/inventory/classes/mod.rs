//! Groups nodes into classes that no pod in the input can tell apart, so that work grows with classes, not nodes.

mod build;

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Inventory;
use super::pool::{Machine, Pool, Size};
use crate::manifest::labels::Value;
use crate::manifest::quantity::Quantity;

pub(crate) type ClassSet = FixedBitSet;
pub(crate) const UNBOUNDED: u64 = u64::MAX;

/// How to read what the inventory leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    /// In the pods' favour, so that a failure is a proof.
    Proof,
    /// As estimated or last seen.
    Likely,
}

/// What the input asks about.
#[derive(Debug, Default)]
pub(crate) struct Questions<'a> {
    pub keys: FxHashSet<&'a str>,
    /// Node names and hostnames that are spelt out.
    pub names: FxHashSet<&'a str>,
    pub resources: FxHashSet<&'a str>,
    /// For each node of the inventory, a number that keeps it from sharing a class with those of another number.
    pub apart: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Class<'a> {
    /// The nodes or the pool that it stands for. The first is the example.
    pub pools: Vec<&'a Pool>,
    pub machine: &'a Machine,
    pub sure: u64,
    pub most: u64,
    /// Classes of one pool share a group, and with it the pool's maximum.
    pub group: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Column<'a> {
    pub of_class: Vec<Value<'a>>,
    pub by_value: BTreeMap<Value<'a>, ClassSet>,
}

/// The room for one resource on a node of each class. Nothing stands for unknown.
#[derive(Debug)]
pub(crate) struct Room {
    pub of_class: Vec<Option<Quantity>>,
    /// The least room, if every class's is known.
    pub least: Option<Quantity>,
}

#[derive(Debug)]
pub(crate) struct Classes<'a> {
    pub inventory: &'a Inventory,
    pub outlook: Outlook,
    pub classes: Vec<Class<'a>>,
    /// The most nodes of each group.
    pub groups: Vec<u64>,
    /// Each distinct set of taints, by a pool that has it.
    pub taints: Vec<(&'a Pool, ClassSet)>,
    columns: FxHashMap<&'a str, Column<'a>>,
    rooms: FxHashMap<&'a str, Room>,
}

impl<'a> Classes<'a> {
    pub(crate) fn none(&self) -> ClassSet {
        ClassSet::with_capacity(self.classes.len())
    }

    pub(crate) fn all(&self) -> ClassSet {
        let mut all = self.none();
        all.insert_range(..);
        all
    }

    pub(crate) fn those(&self, among: &ClassSet, test: impl Fn(usize) -> bool) -> ClassSet {
        let mut chosen = self.none();
        chosen.extend(among.ones().filter(|&class| test(class)));
        chosen
    }

    /// The key must be among the questions.
    pub(crate) fn column(&self, key: &str) -> &Column<'a> {
        &self.columns[key]
    }

    /// The resource must be among the questions.
    pub(crate) fn room(&self, resource: &str) -> &Room {
        &self.rooms[resource]
    }

    /// The most that `each` can add up to over the nodes of some classes, given each pool's maximum.
    pub(crate) fn total(
        &self,
        among: impl IntoIterator<Item = usize>,
        each: impl Fn(usize) -> u128,
    ) -> u128 {
        self.total_within(among, each, |_| u128::MAX)
    }

    /// As `total`, with a further `ceiling` on what each pool adds.
    pub(crate) fn total_within(
        &self,
        among: impl IntoIterator<Item = usize>,
        each: impl Fn(usize) -> u128,
        ceiling: impl Fn(&Pool) -> u128,
    ) -> u128 {
        let mut total = 0_u128;
        let mut among = among.into_iter().peekable();
        // The classes of a group stand together.
        while let Some(&first) = among.peek() {
            let group = self.classes[first].group;
            let mut sum = 0_u128;
            let mut largest = 0;
            while let Some(class) = among.next_if(|&class| self.classes[class].group == group) {
                let amount = each(class);
                sum = sum.saturating_add(times(amount, self.classes[class].most));
                largest = largest.max(amount);
            }
            total = total.saturating_add(
                sum.min(times(largest, self.groups[group]))
                    .min(ceiling(self.classes[first].pool())),
            );
        }
        total
    }

    /// The nodes that are sure to exist. A pool that is wholly among the classes has its minimum, wherever they are.
    pub(crate) fn sure_nodes(&self, among: &ClassSet) -> u64 {
        let mut first = 0;
        let groups = self
            .classes
            .chunk_by(|a, b| a.group == b.group)
            .map(|group| {
                let places = first..first + group.len();
                first = places.end;
                let is_whole_pool =
                    !group[0].pool().is_node && among.contains_all_in_range(places.clone());
                let each = places
                    .filter(|&class| among.contains(class))
                    .map(|class| self.classes[class].sure);
                if is_whole_pool {
                    group[0].pool().count.min
                } else {
                    each.sum()
                }
            });
        groups.sum()
    }

    /// The names of the nodes and pools.
    pub(crate) fn names(&self, among: &ClassSet) -> Vec<String> {
        let mut names: Vec<_> = among
            .ones()
            .flat_map(|class| &self.classes[class].pools)
            .map(|pool| pool.name.clone())
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(crate) fn most_nodes(&self, among: &ClassSet) -> u64 {
        self.total(among.ones(), |_| 1)
            .try_into()
            .unwrap_or(UNBOUNDED)
    }
}

fn times(amount: u128, nodes: u64) -> u128 {
    amount.saturating_mul(if nodes == UNBOUNDED {
        u128::MAX
    } else {
        nodes.into()
    })
}

impl<'a> Class<'a> {
    pub(crate) fn pool(&self) -> &'a Pool {
        self.pools[0]
    }

    /// Whether a node of it exists now.
    pub(crate) fn exists(&self) -> bool {
        self.sure > 0 || self.pool().is_node
    }

    pub(crate) fn size(&self, resource: &str) -> Option<&'a Size> {
        self.machine.allocatable.get(resource)
    }
}
