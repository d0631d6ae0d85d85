//! ResourceSlices, and which of them are current.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ApiVersion, Availability, DeviceGroup};
use crate::manifest::labels::NodeSelector;
use crate::manifest::{Body, Head, Object};
use crate::yaml::Node;

#[derive(Debug)]
pub(crate) struct Slice {
    pub api: Option<ApiVersion>,
    pub reach: Reach,
    pub devices: Vec<DeviceGroup>,
    /// Nothing for an entry of a pool file.
    pool: Option<ResourcePool>,
}

/// The nodes from which a slice's devices can be used.
#[derive(Debug)]
pub(crate) enum Reach {
    Node(String),
    All,
    /// With the selector as JSON, for writing it to a pool file.
    Selected(NodeSelector, String),
}

#[derive(Debug)]
struct ResourcePool {
    driver: String,
    name: String,
    generation: i128,
    slices: i128,
}

impl Slice {
    pub(crate) fn read(head: Head<'_>) -> Self {
        let spec = head.root.get("spec");
        let driver = spec.get("driver").str().unwrap_or_default();
        let mut devices: Vec<_> = spec
            .get("devices")
            .items()
            .map(|device| DeviceGroup::read(driver, device))
            .collect();
        // Such a device is taken to be possible on every node, and sure on none.
        if spec.get("perDeviceNodeSelection").is_true() {
            for DeviceGroup { device, .. } in &mut devices {
                device.availability = device.availability.max(Availability::Conditional);
            }
        }
        let pool = ResourcePool {
            driver: driver.to_owned(),
            name: spec.at("pool.name").str().unwrap_or_default().to_owned(),
            generation: spec.at("pool.generation").integer().unwrap_or(0),
            slices: spec.at("pool.resourceSliceCount").integer().unwrap_or(1),
        };
        Self {
            api: ApiVersion::of(head),
            reach: Reach::read(spec),
            devices,
            pool: Some(pool),
        }
    }

    /// An entry of a pool file's `sharedDevices`.
    pub(crate) fn of_entry(driver: &str, entry: Node<'_>) -> Self {
        Self {
            api: None,
            reach: Reach::read(entry),
            devices: vec![DeviceGroup::read(driver, entry)],
            pool: None,
        }
    }
}

impl Reach {
    fn read(spec: Node<'_>) -> Self {
        if let Some(name) = spec.get("nodeName").str().filter(|name| !name.is_empty()) {
            return Self::Node(name.to_owned());
        }
        let written = spec.get("nodeSelector");
        NodeSelector::read(written).map_or(Self::All, |selector| {
            Self::Selected(selector, written.to_json().to_string())
        })
    }
}

/// What some slices say together.
#[derive(Default)]
pub(crate) struct Published<'a> {
    pub on_node: FxHashMap<&'a str, Vec<&'a DeviceGroup>>,
    /// Those whose devices belong to no one node.
    pub shared: Vec<&'a Slice>,
    /// Nodes with a resource pool of which some slices are missing.
    pub incomplete: FxHashSet<&'a str>,
    /// There is a ResourceSlice, even if it has no devices.
    pub has_slices: bool,
}

impl<'a> Published<'a> {
    /// Only the newest generation of each resource pool counts, and the first slice of each name.
    pub(crate) fn new(objects: impl Iterator<Item = &'a Object>) -> Self {
        let mut published = Self::default();
        let mut pools = BTreeMap::<_, Vec<(&ResourcePool, &Slice)>>::new();
        let mut names = FxHashSet::default();
        for object in objects {
            let Body::Slice(slice) = &object.body else {
                continue;
            };
            published.has_slices |= slice.pool.is_some();
            match &slice.pool {
                Some(pool)
                    if names.insert((&pool.driver, &pool.name, object.meta.name.as_str())) =>
                {
                    pools
                        .entry((&pool.driver, &pool.name))
                        .or_default()
                        .push((pool, slice));
                }
                Some(_) => {}
                None => published.shared.push(slice),
            }
        }
        for mut slices in pools.into_values() {
            let newest = slices.iter().map(|(pool, _)| pool.generation).max();
            slices.retain(|(pool, _)| Some(pool.generation) == newest);
            for &(pool, slice) in &slices {
                let Reach::Node(node) = &slice.reach else {
                    published.shared.push(slice);
                    continue;
                };
                published
                    .on_node
                    .entry(node)
                    .or_default()
                    .extend(&slice.devices);
                if pool.slices > slices.len() as i128 {
                    published.incomplete.insert(node);
                }
            }
        }
        published
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &'a DeviceGroup> + Clone {
        self.on_node
            .values()
            .flatten()
            .copied()
            .chain(self.shared.iter().flat_map(|slice| &slice.devices))
    }
}
