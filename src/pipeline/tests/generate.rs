//! Small random clusters and workloads, from few enough words that they often meet.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";

fn labels(most: usize) -> impl Strategy<Value = BTreeMap<&'static str, &'static str>> {
    btree_map(
        select(&["disk", "team", ZONE]),
        select(&["a", "b"]),
        0..=most,
    )
}

pub(super) fn toleration() -> impl Strategy<Value = Value> {
    select(&["gpu", "spot"]).prop_map(|key| json!({"key": key, "operator": "Exists"}))
}

/// A Node without its name.
pub(super) fn node() -> impl Strategy<Value = Value> {
    let taint = proptest::option::weighted(0.3, select(&["gpu", "spot"]));
    (labels(3), taint, 1..5, 4000..4100).prop_map(|(labels, taint, cpu, memory)| {
        let taints = Vec::from_iter(taint.map(|key| json!({"key": key, "effect": "NoSchedule"})));
        json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"labels": labels},
            "spec": {"taints": taints},
            "status": {"allocatable": {"cpu": cpu, "memory": format!("{memory}Mi"), "pods": 9}},
        })
    })
}

/// A workload without its name. Its pods may keep apart from each other.
pub(super) fn workload() -> impl Strategy<Value = Value> {
    let apart = proptest::option::weighted(0.4, select(&[HOSTNAME, ZONE]));
    let spread = proptest::option::weighted(0.2, select(&[HOSTNAME, ZONE]));
    let size = (
        1..4,
        select(&["100m", "1", "3"]),
        select(&["1Gi", "4050Mi"]),
    );
    (labels(1), vec(toleration(), 0..2), size, apart, spread).prop_map(|(selector, tolerations, size, apart, spread)| {
        let (replicas, cpu, memory) = size;
        let own = json!({"matchLabels": {"app": "NAME"}});
        let apart = Vec::from_iter(apart.map(|key| json!({"topologyKey": key, "labelSelector": own})));
        let spread = spread.map(|key| json!({"topologyKey": key, "labelSelector": own, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}));
        let resources = json!({"requests": {"cpu": cpu, "memory": memory}});
        let pod = json!({
            "nodeSelector": selector,
            "tolerations": tolerations,
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
            "topologySpreadConstraints": Vec::from_iter(spread),
            "containers": [{"name": "app", "image": "app", "resources": resources}],
        });
        let template = json!({"metadata": {"labels": {"app": "NAME"}}, "spec": pod});
        json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {},
            "spec": {"replicas": replicas, "selector": own, "template": template},
        })
    })
}

/// Each object as a document, named by its kind and its place.
pub(super) fn documents(objects: &[Value]) -> Vec<String> {
    let document = |(place, object): (usize, &Value)| {
        let mut object = object.clone();
        let is_node = object["kind"] == "Node";
        object["metadata"]["name"] = json!("NAME");
        if is_node {
            object["metadata"]["labels"][HOSTNAME] = json!("NAME");
        }
        let name = format!("{}-{place}", if is_node { "node" } else { "app" });
        format!("---\n{}\n", object.to_string().replace("NAME", &name))
    };
    objects.iter().enumerate().map(document).collect()
}
