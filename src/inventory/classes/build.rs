//! Sorts nodes and pools into classes, by what the input asks of them.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, ClassSet, Classes, Column, Mode, NodeAttributes, Room, UNBOUNDED};
use crate::inventory::Inventory;
use crate::inventory::classes::ClassId;
use crate::inventory::pool::{Machine, Pool, original_of};
use crate::manifest::labels::Value;
use crate::manifest::names::{HOSTNAME, NODE_NAME, ZONE};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::manifest::taint::Taint;

/// All that the scheduler could read of a node.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature<'a> {
    values: Vec<Value<'a>>,
    room: Vec<Option<Quantity>>,
    taints: TaintsKey<'a>,
    /// A dump's nodes merge freely. A declared pool keeps to itself.
    declared: Option<usize>,
    apart: Option<usize>,
    grows: bool,
}

type TaintsKey<'a> = (Vec<(&'a str, &'a str, &'a str)>, bool);

struct Builder<'a, 'q> {
    keys: Vec<&'a str>,
    resources: Vec<&'a str>,
    names: &'q FxHashSet<&'a str>,
    mode: Mode,
    classes: IndexVec<ClassId, Class<'a>>,
    groups: Vec<u64>,
    by_pool: FxHashMap<usize, std::ops::Range<usize>>,
    signatures: FxHashMap<Signature<'a>, ClassId>,
}

impl<'a> Classes<'a> {
    pub(crate) fn new(
        inventory: &'a Inventory,
        attributes: &NodeAttributes<'a>,
        mode: Mode,
    ) -> Self {
        let mut builder = Builder {
            keys: attributes.keys.iter().copied().collect(),
            resources: attributes.resources.iter().copied().collect(),
            names: &attributes.names,
            mode,
            classes: IndexVec::new(),
            groups: Vec::new(),
            by_pool: FxHashMap::default(),
            signatures: FxHashMap::default(),
        };
        // What a NodePool counts must be told apart too.
        for pool in &inventory.pools {
            builder
                .resources
                .extend(pool.limits.keys().map(String::as_str));
            let min_values = pool
                .offering
                .iter()
                .flat_map(|offering| &offering.min_values);
            builder.keys.extend(min_values.map(|own| own.key.as_str()));
        }
        for names in [&mut builder.keys, &mut builder.resources] {
            names.sort_unstable();
            names.dedup();
        }
        for (index, pool) in inventory
            .pools
            .iter()
            .enumerate()
            .filter(|(_, pool)| pool.count.max != Some(0))
        {
            if pool.is_node {
                builder.add_node(pool, attributes.apart.get(index).copied())
            } else {
                builder.add_pool(index, pool)
            }
        }
        builder.finish(inventory)
    }

    pub(super) fn unsorted_column(&self, key: &str) -> Column<'a> {
        let mut column = Column::default();
        for class in &self.classes {
            let value = class.shared(|pool, machine| match pool.label(machine, key) {
                Some(label) => label.only().map_or(Value::Unknown, Value::Is),
                None if may_have_label(pool, key, self.mode) => Value::Unknown,
                None => Value::Absent,
            });
            let value = value.unwrap_or(Value::Unknown);
            let id = column.of_class.push(value);
            column
                .by_value
                .entry(value)
                .or_insert_with(|| self.none())
                .insert(id);
        }
        column
    }

    pub(super) fn unsorted_room(&self, resource: &str) -> Room {
        let room = |class: &Class<'a>| {
            class.shared(|pool, machine| room_of(pool, machine, resource, self.mode))?
        };
        Room::new(self.classes.iter().map(room).collect())
    }
}

impl<'a> Builder<'a, '_> {
    fn add_node(&mut self, node: &'a Pool, apart: Option<usize>) {
        let grows = node.count.max.is_none();
        let Some(mut signature) = self.signatures_of(node, &node.machines[0]).pop() else {
            return;
        };
        (signature.grows, signature.apart) = (grows, apart);
        let mut unnamed = signature.clone();
        for (value, _) in unnamed
            .values
            .iter_mut()
            .zip(&self.keys)
            .filter(|(value, key)| is_per_node(key) && **value != Value::Absent)
        {
            *value = Value::Unnamed;
        }
        if grows && self.mode == Mode::Proof {
            if unnamed != signature {
                self.add(signature, node, &node.machines[0], 0, 1);
            }
            return self.add(unnamed, node, &node.machines[0], 0, UNBOUNDED);
        }
        self.add(signature, node, &node.machines[0], 1, 1);
    }

    fn add(
        &mut self,
        signature: Signature<'a>,
        node: &'a Pool,
        machine: &'a Machine,
        sure: u64,
        most: u64,
    ) {
        let index = *self
            .signatures
            .entry(signature)
            .or_insert(self.classes.next_idx());
        if index == self.classes.next_idx() {
            self.classes.push(Class {
                pools: Vec::new(),
                machine,
                sure: 0,
                most: 0,
                group: self.groups.len(),
            });
            self.groups.push(UNBOUNDED);
        }
        let class = &mut self.classes[index];
        class.pools.push(node);
        (class.sure, class.most) = (class.sure + sure, class.most.saturating_add(most));
    }

    fn add_pool(&mut self, index: usize, pool: &'a Pool) {
        let first = self.classes.len();
        let group = self.groups.len();
        let max = pool.count.max.unwrap_or(UNBOUNDED);
        self.groups.push(max);
        for machine in &pool.machines {
            for signature in self.signatures_of(pool, machine) {
                self.signatures
                    .entry(Signature {
                        declared: Some(index),
                        ..signature
                    })
                    .or_insert_with(|| {
                        self.classes.push(Class {
                            pools: vec![pool],
                            machine,
                            sure: 0,
                            most: max,
                            group,
                        })
                    });
            }
        }
        self.by_pool
            .insert(std::ptr::from_ref(pool).addr(), first..self.classes.len());
        // A pool with enough nodes has one in each of its zones. Of any other choice, none is sure to be made.
        let classes = &mut self.classes.raw[first..];
        let count = classes.len() as u64;
        let zones = pool.labels.get(ZONE).map_or(0, |label| label.values.len());
        if count == 1 {
            classes[0].sure = pool.count.min;
        } else if classes.len() == zones && pool.machines.len() == 1 && pool.count.min >= count {
            let most = pool.count.max.map_or(UNBOUNDED, |max| max - (count - 1));
            classes
                .iter_mut()
                .for_each(|class| (class.sure, class.most) = (1, most));
        }
    }

    /// One for each combination of the label values that a node may get.
    fn signatures_of(&self, pool: &'a Pool, machine: &'a Machine) -> Vec<Signature<'a>> {
        const MOST_COMBINATIONS: usize = 256;
        let mut combinations = vec![Vec::with_capacity(self.keys.len())];
        let repeats_zone = |key: &str| pool.mirrors(key) && original_of(key) == ZONE;
        for &key in &self.keys {
            match pool.label(machine, key).map(|label| &label.values[..]) {
                Some(choices @ [_, _, ..])
                    if combinations.len() * choices.len() <= MOST_COMBINATIONS
                        && !repeats_zone(key) =>
                {
                    let with = |values: &Vec<Value<'a>>, choice: &'a String| {
                        [&values[..], &[Value::Is(choice)]].concat()
                    };
                    combinations = combinations
                        .iter()
                        .flat_map(|values| choices.iter().map(|choice| with(values, choice)))
                        .collect();
                }
                stated => {
                    let value = self.value(pool, key, stated);
                    combinations
                        .iter_mut()
                        .for_each(|values| values.push(value));
                }
            }
        }
        if let Ok(zone) = self.keys.binary_search(&ZONE) {
            for (place, _) in self
                .keys
                .iter()
                .enumerate()
                .filter(|(_, key)| repeats_zone(key))
            {
                combinations
                    .iter_mut()
                    .for_each(|values| values[place] = values[zone]);
            }
        }
        let room: Vec<_> = self
            .resources
            .iter()
            .map(|resource| room_of(pool, machine, resource, self.mode))
            .collect();
        let mut taints: Vec<_> = pool.taints.iter().map(Taint::identity).collect();
        taints.sort_unstable();
        let signature = |values| Signature {
            values,
            room: room.clone(),
            taints: (taints.clone(), pool.taints_open),
            declared: None,
            apart: None,
            grows: false,
        };
        combinations.into_iter().map(signature).collect()
    }

    fn value(&self, pool: &'a Pool, key: &str, stated: Option<&'a [String]>) -> Value<'a> {
        let own = |name: &'a str| {
            if self.names.contains(name) {
                Value::Is(name)
            } else {
                Value::Unnamed
            }
        };
        match stated {
            _ if key == NODE_NAME && pool.is_node => own(&pool.name),
            Some([hostname]) if key == HOSTNAME && pool.is_node => own(hostname),
            Some([value]) => Value::Is(value),
            None if is_per_node(key) && !pool.is_node => Value::Own,
            None if !may_have_label(pool, key, self.mode) => Value::Absent,
            None if self.mode == Mode::Likely && pool.has_lost_label(key) => Value::Absent,
            _ => Value::Unknown,
        }
    }

    fn finish(self, inventory: &'a Inventory) -> Classes<'a> {
        let mut signatures: Vec<_> = self.signatures.into_iter().collect();
        signatures.sort_unstable_by_key(|&(_, class)| class);
        let none = || ClassSet::none_of(signatures.len());
        let column = |index: usize| {
            let mut column = Column::default();
            for (signature, class) in &signatures {
                column.of_class.push(signature.values[index]);
                column
                    .by_value
                    .entry(signature.values[index])
                    .or_insert_with(none)
                    .insert(*class);
            }
            column
        };
        let room = |index: usize| {
            Room::new(
                signatures
                    .iter()
                    .map(|(signature, _)| signature.room[index])
                    .collect(),
            )
        };
        let mut taints = BTreeMap::new();
        for (signature, class) in &signatures {
            taints
                .entry(&signature.taints)
                .or_insert_with(|| (self.classes[*class].pool(), none()))
                .1
                .insert(*class);
        }
        let mut declared_pools: Vec<_> = self
            .classes
            .indices()
            .filter(|&class| !self.classes[class].pool().is_node)
            .collect();
        declared_pools.dedup_by_key(|class| self.classes[*class].group);
        Classes {
            inventory,
            declared_pools,
            has_former_labels: inventory
                .pools
                .iter()
                .any(|pool| !pool.former_labels.is_empty()),
            dumped_nodes: self
                .classes
                .iter()
                .filter(|class| class.pool().is_node)
                .map(|class| class.pools.len())
                .sum(),
            mode: self.mode,
            columns: self
                .keys
                .iter()
                .enumerate()
                .map(|(index, &key)| (key, column(index)))
                .collect(),
            rooms: self
                .resources
                .iter()
                .enumerate()
                .map(|(index, &resource)| (resource, room(index)))
                .collect(),
            taints: taints.into_values().collect(),
            classes: self.classes,
            groups: self.groups,
            by_pool: self.by_pool,
            fargate_profiles: inventory
                .pools
                .iter()
                .filter(|pool| pool.is_fargate_profile())
                .collect(),
        }
    }
}

fn may_have_label(pool: &Pool, key: &str, mode: Mode) -> bool {
    pool.may_have_label(key) || (pool.is_labelled_by_hand && mode == Mode::Proof)
}

fn is_per_node(key: &str) -> bool {
    key == HOSTNAME || key == NODE_NAME
}

fn room_of(pool: &Pool, machine: &Machine, resource: &str, mode: Mode) -> Option<Quantity> {
    if let Some(driver) = resources::attached_by(resource) {
        let most = pool
            .volume_limits
            .get(driver)
            .map_or(i128::MAX, |&(most, _)| most.into());
        return Some(Quantity::from_units(most));
    }
    let size = match machine.allocatable.get(resource) {
        Some(size) if mode == Mode::Proof => size.most?,
        Some(size) => size.likely,
        None if pool.may_have_resource(resource) => return None,
        None => Quantity::ZERO,
    };
    let reserved = pool
        .reserved
        .get(resource)
        .map(|&(quantity, _)| quantity)
        .unwrap_or_default();
    Some((size.as_scheduled(resource) - reserved).max(Quantity::ZERO))
}

impl Room {
    pub(super) fn new(of_class: IndexVec<ClassId, Option<Quantity>>) -> Self {
        Self {
            least: of_class.iter().copied().min().flatten(),
            of_class,
        }
    }
}

impl<'a> Class<'a> {
    /// The answer that all of its nodes give, if they agree.
    fn shared<T: PartialEq>(&self, ask: impl Fn(&'a Pool, &'a Machine) -> T) -> Option<T> {
        let machines = self
            .pools
            .iter()
            .flat_map(|&pool| pool.machines.iter().map(move |machine| (pool, machine)));
        let mut answers = machines.map(|(pool, machine)| ask(pool, machine));
        let first = answers.next()?;
        answers.all(|answer| answer == first).then_some(first)
    }
}
