//! Charts' workloads with random fields changed, which reaches what no generator was written for.

mod mutate;
mod observe;

use std::fs;
use std::path::Path;

use mutate::Schemas;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cluster::{self, ControlPlane, Extender};
use crate::dice::Dice;
use crate::object::{self, CSI_DRIVER, Object, ZONE, global, late_binding_class, merge};
use crate::recording::{Recordings, Scenario};
use crate::settings::Settings;

const KINDS: [&str; 6] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Pod",
    "StatefulSet",
];
/// Nothing is deleted, so each batch gets a control plane of its own.
const BATCH: u32 = 250;

pub fn record(settings: &Settings, recordings: &mut Recordings) {
    let own = workloads(include_str!("workloads.yaml"));
    let of_charts = settings.charts.as_deref().map(charts).unwrap_or_default();
    for first in (0..settings.mutants).step_by(BATCH as usize) {
        let extender = Extender::start();
        let plane = ControlPlane::start(&[extender.config()]);
        let schemas = Schemas::of(&plane.api);
        let empty = cluster_of_one_node();
        cluster::prepare(&plane.api, &empty);
        let make = |number| {
            let dice = Dice::new(settings.seed, number);
            let has_charts = !of_charts.is_empty();
            let mut workload = dice.pick(if has_charts && dice.percent(75) {
                &of_charts
            } else {
                &own
            });
            for _ in 0..dice.pick(&[1, 1, 1, 2]) {
                schemas.mutate(&dice, &mut workload);
            }
            scenario(format!("mutant-{}-{number:04}", settings.seed), workload)
        };
        let scenarios: Vec<_> = (first..settings.mutants.min(first + BATCH))
            .map(make)
            .collect();
        for (scenario, observed) in scenarios
            .iter()
            .zip(observe::all(&plane.api, &extender, &scenarios))
        {
            recordings.add(scenario, &observed);
        }
    }
}

fn workloads(text: &str) -> Vec<Value> {
    let documents = serde_yaml::Deserializer::from_str(text)
        .map_while(|document| Value::deserialize(document).ok());
    documents
        .filter(|object| {
            KINDS.contains(&object.kind())
                && object["apiVersion"] == object::api_version(object.kind())
        })
        .collect()
}

fn charts(folder: &Path) -> Vec<Value> {
    let entries =
        fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let found: Vec<_> = paths
        .iter()
        .flat_map(|path| workloads(&fs::read_to_string(path).unwrap_or_default()))
        .collect();
    assert!(!found.is_empty(), "{} holds no workloads", folder.display());
    found
}

fn cluster_of_one_node() -> Scenario {
    let mut node = object::node(
        "only",
        json!({"cpu": "32", "memory": "128Gi", "ephemeral-storage": "500Gi", "pods": "110"}),
    );
    merge(
        &mut node["metadata"]["labels"],
        json!({ZONE: "zone-a", "kubernetes.io/arch": "amd64"}),
    );
    let mut class = late_binding_class("standard", CSI_DRIVER);
    class["metadata"]["annotations"] =
        json!({"storageclass.kubernetes.io/is-default-class": "true"});
    Scenario {
        nodes: vec![node],
        existing: vec![class],
        ..Scenario::default()
    }
}

/// The workload with one pod at most, alone in a namespace of the scenario's name.
fn scenario(name: String, mut workload: Value) -> Scenario {
    for pointer in [
        "/spec/replicas",
        "/spec/parallelism",
        "/spec/jobTemplate/spec/parallelism",
    ] {
        if workload.count(pointer) > 1 {
            *workload.pointer_mut(pointer).expect("it has a count") = 1.into();
        }
    }
    // This is what the ServiceAccount plugin, which is off, would do.
    for pointer in [
        "/spec",
        "/spec/template/spec",
        "/spec/jobTemplate/spec/template/spec",
    ] {
        if let Some(pod) = workload.pointer_mut(pointer)
            && pod["containers"].is_array()
            && pod.text("/serviceAccountName").is_empty()
            && pod.text("/serviceAccount").is_empty()
        {
            pod["serviceAccountName"] = "default".into();
        }
    }
    workload["metadata"]["namespace"] = name.clone().into();
    let context = vec![global("Namespace", &name, json!({}))];
    Scenario {
        name,
        context,
        workloads: vec![workload],
        ..cluster_of_one_node()
    }
}
