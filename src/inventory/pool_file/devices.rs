//! The pool file's `devices`, `sharedDevices` and `deviceClasses`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::named;
use crate::inventory::Inventory;
use crate::inventory::pool_file::write::mapping;
use crate::manifest::devices::claim::DeviceClass;
use crate::manifest::devices::slice::{Published, Reach, Slice};
use crate::manifest::devices::{Attribute, Availability, DeviceGroup};
use crate::manifest::references::Target;
use crate::manifest::{Body, Object};
use crate::yaml::{Node, quoted};

/// Equal devices, as a ResourceSlice describes them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Devices")]
#[expect(
    dead_code,
    reason = "they are read from the tree, as a ResourceSlice's are"
)]
pub(super) struct DeviceEntry {
    driver: String,
    /// How many there are. The default is 1.
    count: Option<u32>,
    /// Each a string, an integer, a boolean, {version: 1.2.3}, or null if it is not known.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    attributes: BTreeMap<String, IgnoredAny>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, super::format::Scalar>")]
    capacity: BTreeMap<String, String>,
    /// They have taints, counters or binding conditions, so no claim is sure to get them.
    #[serde(default)]
    conditional: bool,
    #[serde(default)]
    allow_multiple_allocations: bool,
    /// Under `sharedDevices`, the nodes that reach them. The default is all.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    node_selector: Option<IgnoredAny>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "DeviceClass")]
#[expect(dead_code, reason = "it is read from the tree, for the places")]
pub(super) struct ClassEntry {
    name: String,
    /// CEL expressions, all of which a device must pass.
    #[serde(default)]
    selectors: Vec<String>,
    extended_resource_name: Option<String>,
}

fn driver(entry: Node<'_>) -> &str {
    entry.get("driver").str().unwrap_or_default()
}

pub(super) fn of_pool(pool: Node<'_>) -> Option<Vec<DeviceGroup>> {
    Some(
        pool.get("devices")
            .present()?
            .items()
            .map(|entry| DeviceGroup::read(driver(entry), entry))
            .collect(),
    )
}

pub(super) fn read(root: Node<'_>, inventory: &mut Inventory) {
    for entry in root.get("sharedDevices").items() {
        let body = Body::Slice(Box::new(Slice::of_entry(driver(entry), entry)));
        inventory.objects.push(Object {
            body,
            ..named(Target::DeviceClass, entry.get("driver").text_or_empty())
        });
    }
    let classes = root.get("deviceClasses");
    inventory
        .listed
        .extend(classes.present().map(|_| Target::DeviceClass));
    for entry in classes.items() {
        let class = DeviceClass {
            api: None,
            selectors: entry.get("selectors").texts(),
            serves: entry.get("extendedResourceName").text(),
        };
        inventory.objects.push(Object {
            body: Body::DeviceClass(Box::new(class)),
            ..named(Target::DeviceClass, entry.get("name").text_or_empty())
        });
    }
}

/// The lines of a pool's `devices`.
pub(super) fn pool_lines(groups: &[DeviceGroup]) -> Vec<String> {
    if groups.is_empty() {
        return vec!["devices: []".to_owned()];
    }
    section("devices", groups.iter().map(fields))
}

/// The lines of `sharedDevices` and `deviceClasses`.
pub(super) fn cluster_lines(inventory: &Inventory) -> Vec<String> {
    let mut shared = Vec::new();
    for slice in Published::new(inventory.objects.iter()).shared {
        for group in &slice.devices {
            let mut lines = fields(group);
            if let Reach::Selected(_, json) = &slice.reach {
                lines.push(format!("nodeSelector: {json}"));
            }
            shared.push(lines);
        }
    }
    let mut classes = BTreeMap::new();
    for object in &inventory.objects {
        let Body::DeviceClass(class) = &object.body else {
            continue;
        };
        let mut lines = vec![format!("name: {}", quoted(&object.meta.name))];
        lines.extend(
            class
                .serves
                .iter()
                .map(|name| format!("extendedResourceName: {}", quoted(name))),
        );
        lines.extend(class.selectors.first().map(|_| "selectors:".to_owned()));
        lines.extend(
            class
                .selectors
                .iter()
                .map(|selector| format!("  - {}", serde_json::Value::from(selector.as_str()))),
        );
        classes.insert(object.meta.name.as_str(), lines);
    }
    [
        section("sharedDevices", shared.into_iter()),
        section("deviceClasses", classes.into_values()),
    ]
    .concat()
}

fn section(field: &str, entries: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in entries {
        lines.extend(
            entry
                .iter()
                .enumerate()
                .map(|(place, line)| format!("  {} {line}", if place == 0 { '-' } else { ' ' })),
        );
    }
    if !lines.is_empty() {
        lines.insert(0, format!("{field}:"));
    }
    lines
}

fn fields(group: &DeviceGroup) -> Vec<String> {
    let device = &group.device;
    let mut lines = vec![
        format!("driver: {}", quoted(&device.driver)),
        format!("count: {}", group.count),
    ];
    let value = |attribute: &Attribute| match attribute {
        Attribute::String(text) => quoted(text),
        Attribute::Version(text) => format!("{{version: {}}}", quoted(text)),
        Attribute::Unknown => "null".to_owned(),
        plain => plain.to_string(),
    };
    lines.extend(mapping(
        "attributes",
        device
            .attributes
            .iter()
            .map(|(name, attribute)| (name, value(attribute))),
    ));
    lines.extend(mapping(
        "capacity",
        device
            .capacity
            .iter()
            .map(|(name, quantity)| (name, quantity.show(name))),
    ));
    match device.availability {
        Availability::Exclusive => {}
        Availability::Conditional => lines.push("conditional: true".to_owned()),
        Availability::Shareable => lines.push("allowMultipleAllocations: true".to_owned()),
    }
    lines
}
