//! Gives the nodes of a dump the devices of their ResourceSlices, and folds those into a pool's.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Inventory;
use super::fold::DISTINCT_VALUES;
use super::pool::Pool;
use crate::manifest::devices::slice::{Published, Reach};
use crate::manifest::devices::{Attribute, Device, DeviceGroup};
use crate::manifest::version::Version;
use crate::manifest::{Body, Object, features};
use crate::words;

impl Inventory {
    /// Only the slices whose devices belong to no one node stay among the objects.
    pub(super) fn give_nodes_their_devices(&mut self) {
        let published = Published::new(self.objects.iter());
        for node in self
            .pools
            .iter_mut()
            .filter(|pool| pool.is_node && published.has_slices)
        {
            let is_known = !published.incomplete.contains(node.name.as_str());
            let groups = published
                .on_node
                .get(node.name.as_str())
                .into_iter()
                .flatten();
            node.devices = is_known.then(|| groups.map(|&group| group.clone()).collect());
        }
        // A cluster that has such objects has their API switched on.
        let version = self.kubelet_version.unwrap_or(Version::DEFAULT);
        let apis = self.objects.iter().filter_map(Object::device_api);
        let used = apis.flat_map(|api| [features::DEVICE_CLAIMS, api.feature]);
        let gates: BTreeSet<_> = used
            .filter(|feature| !feature.is_on_in(version))
            .map(|feature| feature.name)
            .collect();
        self.feature_gates
            .extend(gates.into_iter().map(str::to_owned));
        self.objects.retain(|object| !matches!(&object.body, Body::Slice(slice) if matches!(slice.reach, Reach::Node(_))));
    }
}

/// Attributes that identify a device, and would keep every node in a pool of its own.
pub(super) fn identifying_attributes<'a>(nodes: &[&'a Pool]) -> BTreeSet<&'a str> {
    let mut holders = FxHashMap::<&str, FxHashMap<&Attribute, BTreeSet<&str>>>::default();
    for node in nodes {
        for (name, value) in node
            .devices
            .iter()
            .flatten()
            .flat_map(|group| &group.device.attributes)
        {
            holders
                .entry(name)
                .or_default()
                .entry(value)
                .or_default()
                .insert(&node.name);
        }
    }
    let identifies = |name: &str, by_value: &FxHashMap<&Attribute, BTreeSet<&str>>| {
        let name = name.to_ascii_lowercase();
        let nodes: BTreeSet<_> = by_value.values().flatten().collect();
        name.contains("uuid")
            || name.contains("serial")
            || (nodes.len() >= DISTINCT_VALUES && by_value.values().all(|nodes| nodes.len() == 1))
    };
    holders
        .iter()
        .filter(|(name, by_value)| identifies(name, by_value))
        .map(|(&name, _)| name)
        .collect()
}

/// A node's devices with the identifying attributes unknown, and equal ones counted together.
pub(super) fn folded(node: &Pool, identifying: &BTreeSet<&str>) -> Option<Vec<DeviceGroup>> {
    let mut counts = BTreeMap::<Device, u64>::new();
    for group in node.devices.as_ref()? {
        let mut device = group.device.clone();
        for (name, value) in &mut device.attributes {
            if identifying.contains(name.as_str()) {
                *value = Attribute::Unknown;
            }
        }
        *counts.entry(device).or_default() += group.count;
    }
    Some(
        counts
            .into_iter()
            .map(|(device, count)| DeviceGroup {
                device,
                count,
                span: node.span,
            })
            .collect(),
    )
}

/// How a node's devices differ from those that its pool states.
pub(super) fn differences(pool: &Pool, node: &Pool) -> Vec<String> {
    let (Some(stated), Some(seen)) = (&pool.devices, &node.devices) else {
        return Vec::new();
    };
    let is_like = |stated: &Device, seen: &Device| {
        let has = |(name, value): (&String, &Attribute)| {
            *value == Attribute::Unknown || seen.attributes.get(name) == Some(value)
        };
        stated.driver == seen.driver
            && stated.attributes.iter().all(has)
            && stated
                .capacity
                .iter()
                .all(|(name, size)| seen.capacity.get(name) == Some(size))
    };
    let mut found = BTreeSet::new();
    for group in stated {
        let count: u64 = seen
            .iter()
            .filter(|own| is_like(&group.device, &own.device))
            .map(|own| own.count)
            .sum();
        if count != group.count {
            found.insert(format!(
                "{} of {} as stated, and the inventory says {}",
                words::count(count, "device"),
                group.device.driver,
                group.count
            ));
        }
    }
    for own in seen.iter().filter(|own| {
        !stated
            .iter()
            .any(|group| is_like(&group.device, &own.device))
    }) {
        found.insert(format!("a device of {} is new", own.device.driver));
    }
    found.into_iter().collect()
}
