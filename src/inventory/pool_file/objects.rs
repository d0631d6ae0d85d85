//! The pool file's `objects`: what a dump shows besides its nodes, cut down to what scheduling reads.
//!
//! A pool file is meant to be committed, so no Secret's data, storage parameter or volume address is kept.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::fatal::{Fatal, Result};
use crate::inventory::Inventory;
use crate::manifest::references::Target;
use crate::manifest::{Body, Head, Object};
use crate::yaml::{Kind, Node, emit};

/// The annotations that admission and volume binding read, by a part of their keys.
const ANNOTATIONS: [&str; 7] = [
    "scheduler.alpha.kubernetes.io/",
    "openshift.io/node-selector",
    "is-default-class",
    "kubernetes.io/storage-class",
    "kubernetes.io/selected-node",
    "autoscaling.keda.sh/",
    "policies.kyverno.io/",
];
const NEVER_READ: [&str; 7] = [
    "apiVersion",
    "kind",
    "metadata",
    "status",
    "parameters",
    "mountOptions",
    "description",
];
/// Any other field of a volume's spec is its source, of which only the kind and the driver matter.
const OF_A_VOLUME: [&str; 5] = [
    "accessModes",
    "capacity",
    "nodeAffinity",
    "storageClassName",
    "volumeMode",
];

pub(super) fn read(list: Node<'_>, inventory: &mut Inventory) -> Result<()> {
    for item in list.items() {
        if !Head::of(item).is_some_and(|head| inventory.read_other(head)) {
            return Err(Fatal::at(item.place(), "this is no object that scheduling depends on").help(
                "`objects` takes namespaces, quotas, classes, volumes and the like, each with its `apiVersion` and `kind`.",
            ));
        }
    }
    Ok(())
}

/// What stands for the objects that were read from `head`.
pub(in crate::inventory) fn kept(head: Head<'_>, objects: &[Object]) -> Vec<Value> {
    let mut kept = Vec::new();
    for object in objects {
        match &object.body {
            // Devices have fields of their own.
            Body::Workload(_)
            | Body::Slice(_)
            | Body::DeviceClass(_)
            | Body::Staged(..)
            | Body::Other => {}
            Body::Named(Target::Scheduler, name) => kept.push(json!({
                "apiVersion": "kubescheduler.config.k8s.io/v1",
                "kind": "KubeSchedulerConfiguration",
                "profiles": [{"schedulerName": name.as_str()}],
            })),
            Body::Named(target, name) => {
                let mut metadata = json!({"name": name.as_str()});
                if let Some(namespace) = &object.meta.namespace {
                    metadata["namespace"] = namespace.as_str().into();
                }
                kept.push(json!({"apiVersion": "v1", "kind": format!("{target:?}"), "metadata": metadata}));
            }
            body => kept.push(cut_down(head, body)),
        }
    }
    kept
}

fn fields(node: Node<'_>, is_kept: impl Fn(&str) -> bool) -> Map<String, Value> {
    let entries = node.entries().filter(|entry| is_kept(entry.name()));
    entries
        .map(|entry| (entry.name().to_owned(), entry.to_json()))
        .collect()
}

fn cut_down(head: Head<'_>, body: &Body) -> Value {
    let root = head.root;
    let mut metadata = fields(root.get("metadata"), |key| match key {
        "name" | "namespace" | "labels" => true,
        "uid" => matches!(body, Body::Claim(_)),
        _ => false,
    });
    let annotations = fields(root.at("metadata.annotations"), |key| {
        ANNOTATIONS.iter().any(|part| key.contains(part))
    });
    if !annotations.is_empty() {
        metadata.insert("annotations".to_owned(), annotations.into());
    }
    let mut object =
        json!({"apiVersion": head.api_version, "kind": head.kind, "metadata": metadata});
    if !matches!(body, Body::Namespace(_)) {
        for (key, value) in fields(root, |key| !NEVER_READ.contains(&key)) {
            object[key] = value;
        }
    }
    if matches!(body, Body::Volume(_)) {
        object["spec"] = volume_spec(root.get("spec")).into();
    }
    let status = fields(root.get("status"), |key| match body {
        Body::Volume(_) | Body::Claim(_) => key == "phase",
        Body::DeviceClaim(_) => key == "allocation",
        _ => false,
    });
    if !status.is_empty() {
        object["status"] = status.into();
    }
    object
}

fn volume_spec(spec: Node<'_>) -> Map<String, Value> {
    let mut kept = fields(spec, |key| OF_A_VOLUME.contains(&key));
    for field in spec.entries() {
        if !OF_A_VOLUME.contains(&field.name()) && field.kind() == Kind::Mapping {
            let is_kept = |key: &str| match field.name() {
                "claimRef" => matches!(key, "name" | "namespace" | "uid"),
                name => name == "csi" && key == "driver",
            };
            kept.insert(field.name().to_owned(), fields(field, is_kept).into());
        }
    }
    kept
}

/// In an order that does not depend on the dump's.
pub(super) fn lines(inventory: &Inventory) -> Vec<String> {
    let drivers = inventory.node_drivers.iter().map(|name| {
        json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": name}})
    });
    let drivers: Vec<_> = drivers.collect();
    let mut objects = BTreeMap::new();
    for object in inventory.kept.iter().chain(&drivers) {
        let address = [
            "/kind",
            "/metadata/namespace",
            "/metadata/name",
            "/profiles/0/schedulerName",
        ]
        .map(|path| object.pointer(path).and_then(Value::as_str));
        objects.entry(address).or_insert(object);
    }
    if objects.is_empty() {
        return Vec::new();
    }
    let text = emit::to_text(&json!({"objects": Vec::from_iter(objects.into_values())}));
    text.lines().map(str::to_owned).collect()
}
