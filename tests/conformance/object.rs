//! Kubernetes objects as JSON: making them, and reading their common parts.

use serde_json::{Value, json};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const IMAGE: &str = "registry.example/app:1";

pub trait Object {
    /// The string at a JSON pointer; empty if there is none.
    fn text(&self, pointer: &str) -> &str;

    /// The number at a JSON pointer; zero if there is none, since the API server omits zeros.
    fn count(&self, pointer: &str) -> usize;

    /// The list at a JSON pointer; empty if there is none.
    fn list(&self, pointer: &str) -> &[Value];

    fn kind(&self) -> &str {
        self.text("/kind")
    }

    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn namespace(&self) -> &str {
        self.text("/metadata/namespace")
    }

    fn id(&self) -> String {
        format!("{}/{}/{}", self.kind(), self.namespace(), self.name())
    }
}

impl Object for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    fn count(&self, pointer: &str) -> usize {
        self.pointer(pointer)
            .and_then(Value::as_u64)
            .unwrap_or_default() as usize
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }
}

pub fn api_version(kind: &str) -> &'static str {
    match kind {
        "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => "apps/v1",
        "CronJob" | "Job" => "batch/v1",
        "DeviceClass" | "ResourceClaim" | "ResourceClaimTemplate" | "ResourceSlice" => {
            "resource.k8s.io/v1"
        }
        "HorizontalPodAutoscaler" => "autoscaling/v2",
        "PriorityClass" => "scheduling.k8s.io/v1",
        "RuntimeClass" => "node.k8s.io/v1",
        "CSIDriver" | "CSINode" | "CSIStorageCapacity" | "StorageClass" => "storage.k8s.io/v1",
        _ => "v1",
    }
}

/// An object outside any namespace, with the top-level fields of `body`.
pub fn global(kind: &str, name: &str, body: Value) -> Value {
    let mut object =
        json!({"apiVersion": api_version(kind), "kind": kind, "metadata": {"name": name}});
    merge(&mut object, body);
    object
}

pub fn namespaced(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    global(
        kind,
        name,
        json!({"metadata": {"namespace": namespace}, "spec": spec}),
    )
}

/// Adds `more` to `target`: mappings are merged, lists are joined, and the rest is replaced.
pub fn merge(target: &mut Value, more: Value) {
    match (target, more) {
        (Value::Object(fields), Value::Object(more)) => {
            for (key, value) in more {
                merge(fields.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (target, more) => *target = more,
    }
}

pub fn node(name: &str, allocatable: Value) -> Value {
    let labels = json!({HOSTNAME: name, "kubernetes.io/os": "linux"});
    let status = json!({"capacity": allocatable, "allocatable": allocatable});
    global(
        "Node",
        name,
        json!({"metadata": {"labels": labels}, "spec": {}, "status": status}),
    )
}

/// A node selector, in the form that pods and volumes share, for one label.
pub fn nodes_with(key: &str, values: &[&str]) -> Value {
    json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]})
}

pub fn claim_spec(class: &str, access_mode: &str) -> Value {
    json!({"storageClassName": class, "accessModes": [access_mode], "resources": {"requests": {"storage": "5Gi"}}})
}

/// A volume that suits `claim_spec`, with its source and topology from `more`.
pub fn volume(name: &str, class: &str, access_mode: &str, more: Value) -> Value {
    let mut spec = json!({"storageClassName": class, "accessModes": [access_mode], "capacity": {"storage": "5Gi"}});
    merge(&mut spec, more);
    global("PersistentVolume", name, json!({"spec": spec}))
}

pub const CSI_DRIVER: &str = "disk.csi.example.com";
pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

/// A class whose claims are bound only once a pod needs them.
pub fn late_binding_class(name: &str, provisioner: &str) -> Value {
    global(
        "StorageClass",
        name,
        json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}),
    )
}

/// The node's CSINode, by which it attaches at most so many volumes of [`CSI_DRIVER`].
pub fn attach_limit(node: &Value, count: u32) -> Value {
    let driver =
        json!({"name": CSI_DRIVER, "nodeID": node.name(), "allocatable": {"count": count}});
    global(
        "CSINode",
        node.name(),
        json!({"spec": {"drivers": [driver]}}),
    )
}

pub fn ephemeral_volume(name: &str, claim: Value) -> Value {
    json!({"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": claim}}})
}
