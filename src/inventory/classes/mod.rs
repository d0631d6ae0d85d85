//! Groups nodes into classes that no pod in the input can tell apart, so that work grows with classes, not nodes.

mod build;
mod limits;
mod set;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use set::{ClassId, ClassSet};

use super::Inventory;
use super::pool::{Machine, Origin, Pool, Size};
use crate::manifest::labels::Value;
use crate::manifest::name_index::NameIndex;
use crate::manifest::quantity::Quantity;

pub(crate) const UNBOUNDED: u64 = u64::MAX;

/// How to read what the inventory leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// In the pods' favour, so that a failure is a proof.
    Proof,
    /// As estimated or last seen.
    Likely,
}

/// The labels, names and resources that the input uses. Nodes that agree on these share a class.
#[derive(Debug, Default)]
pub(crate) struct NodeAttributes<'a> {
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

/// What each class has under one label key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Column<'a> {
    pub of_class: IndexVec<ClassId, Value<'a>>,
    pub by_value: BTreeMap<Value<'a>, ClassSet>,
    spellings: OnceLock<NameIndex>,
}

impl<'a> Column<'a> {
    /// The values that are known, each with the classes that have it.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&'a str, &ClassSet)> {
        self.by_value.iter().filter_map(|(value, set)| match value {
            Value::Is(text) => Some((*text, set)),
            _ => None,
        })
    }

    pub(crate) fn count_values(&self) -> usize {
        let others = [Value::Absent, Value::Unnamed, Value::Own, Value::Unknown];
        let others = others
            .iter()
            .filter(|other| self.by_value.contains_key(other));
        self.by_value.len() - others.count()
    }

    /// The values that `word` may be a slip for.
    pub(crate) fn values_near(&self, word: &str) -> Vec<&str> {
        let index = self
            .spellings
            .get_or_init(|| NameIndex::new(self.values().map(|(value, _)| value)));
        index.names_near(word)
    }
}

/// The room for one resource on a node of each class. Nothing stands for unknown.
#[derive(Clone, Debug)]
pub(crate) struct Room {
    pub of_class: IndexVec<ClassId, Option<Quantity>>,
    /// The least room, if every class's is known.
    pub least: Option<Quantity>,
}

#[derive(Debug)]
pub(crate) struct Classes<'a> {
    pub inventory: &'a Inventory,
    pub mode: Mode,
    pub classes: IndexVec<ClassId, Class<'a>>,
    /// The most nodes of each group.
    pub groups: Vec<u64>,
    /// Some pool lacks a label that its nodes had.
    pub has_former_labels: bool,
    /// How many nodes of a dump there are.
    pub dumped_nodes: usize,
    /// The first class of each pool that is no node of a dump.
    pub declared_pools: Vec<ClassId>,
    /// Each distinct set of taints, by a pool that has it.
    pub taints: Vec<(&'a Pool, ClassSet)>,
    pub fargate_profiles: Vec<&'a Pool>,
    /// By the address of each declared pool.
    by_pool: FxHashMap<usize, std::ops::Range<usize>>,
    columns: FxHashMap<&'a str, Column<'a>>,
    rooms: FxHashMap<&'a str, Room>,
}

impl<'a> Classes<'a> {
    pub(crate) fn none(&self) -> ClassSet {
        ClassSet::none_of(self.classes.len())
    }

    pub(crate) fn all(&self) -> ClassSet {
        ClassSet::all_of(self.classes.len())
    }

    pub(crate) fn those(&self, among: &ClassSet, test: impl Fn(ClassId) -> bool) -> ClassSet {
        let mut chosen = self.none();
        chosen.extend(among.iter().filter(|&class| test(class)));
        chosen
    }

    /// For a key that the classes were not sorted by, a class whose nodes differ has an unknown
    /// value.
    pub(crate) fn column(&self, key: &str) -> Cow<'_, Column<'a>> {
        self.columns
            .get(key)
            .map_or_else(|| Cow::Owned(self.unsorted_column(key)), Cow::Borrowed)
    }

    /// For what is counted as a resource although no node lists it. The classes must tell it apart.
    pub(crate) fn add_room(
        &mut self,
        resource: &'a str,
        of_class: IndexVec<ClassId, Option<Quantity>>,
    ) {
        self.rooms.insert(resource, Room::new(of_class));
    }

    /// As with [`Self::column`], any resource may be asked for.
    pub(crate) fn room(&self, resource: &str) -> Cow<'_, Room> {
        self.rooms
            .get(resource)
            .map_or_else(|| Cow::Owned(self.unsorted_room(resource)), Cow::Borrowed)
    }

    /// The most that `each` can add up to over the nodes of some classes, given each pool's maximum.
    pub(crate) fn total(
        &self,
        among: impl IntoIterator<Item = ClassId>,
        each: impl Fn(ClassId) -> u128,
    ) -> u128 {
        self.total_within(among, each, |_| u128::MAX)
    }

    /// As `total`, with a further `ceiling` on what each pool adds.
    pub(crate) fn total_within(
        &self,
        among: impl IntoIterator<Item = ClassId>,
        each: impl Fn(ClassId) -> u128,
        ceiling: impl Fn(&Pool) -> u128,
    ) -> u128 {
        let mut total = 0_u128;
        let mut among = among.into_iter().peekable();
        // The classes of a group stand together.
        while let Some(&first) = among.peek() {
            let group = self.classes[first].group;
            let pool = self.classes[first].pool();
            // A fast scale-out can overrun a limit, so counting whole nodes proves nothing.
            let is_limited = self.mode == Mode::Likely && !pool.limits.is_empty();
            let mut amounts = Vec::new();
            let mut sum = 0_u128;
            let mut largest = 0;
            while let Some(class) = among.next_if(|&class| self.classes[class].group == group) {
                let amount = each(class);
                sum = sum.saturating_add(times(amount, self.classes[class].most));
                largest = largest.max(amount);
                if is_limited && amount > 0 {
                    amounts.push((self.classes[class].machine, amount));
                }
            }
            total = total.saturating_add(
                sum.min(times(largest, self.groups[group]))
                    .min(ceiling(pool))
                    .min(limits::most_within(pool, &amounts)),
            );
        }
        total
    }

    /// The nodes that are sure to exist. A pool that is wholly among the classes has its minimum,
    /// wherever they are.
    pub(crate) fn sure_nodes(&self, among: &ClassSet) -> u64 {
        let mut ids = self.classes.indices();
        let mut nodes = 0;
        for group in self.classes.raw.chunk_by(|a, b| a.group == b.group) {
            let chosen = ids
                .by_ref()
                .take(group.len())
                .filter(|&class| among.contains(class));
            let (count, sure) = chosen.fold((0, 0), |(count, sure), class| {
                (count + 1, sure + self.classes[class].sure)
            });
            let pool = group[0].pool();
            nodes += if !pool.is_node && count == group.len() {
                pool.count.min
            } else {
                sure
            };
        }
        nodes
    }

    /// The classes of a declared pool. They stand together.
    pub(crate) fn of_pool(&self, pool: &Pool) -> impl Iterator<Item = ClassId> + use<> {
        let range = self.by_pool.get(&std::ptr::from_ref(pool).addr());
        range.cloned().unwrap_or_default().map(ClassId::new)
    }

    /// The names of the nodes and pools.
    pub(crate) fn names(&self, among: &ClassSet) -> Vec<String> {
        let mut names: Vec<_> = among
            .iter()
            .flat_map(|class| &self.classes[class].pools)
            .map(|pool| pool.name.clone())
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    pub(crate) fn most_nodes(&self, among: &ClassSet) -> u64 {
        self.total(among.iter(), |_| 1)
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
        self.sure > 0 || self.pool().is_node || self.pool().origin == Origin::Dump
    }

    pub(crate) fn size(&self, resource: &str) -> Option<Size> {
        self.pool().size(self.machine, resource)
    }
}
