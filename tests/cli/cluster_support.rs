//! Workloads to put on a cluster, and what podlint says of them.

use crate::support::{Folder, deployment};

pub const NONE: [&str; 0] = [];

pub fn sized(cpu: &str) -> String {
    format!("containers: [{{name: a, image: a, resources: {{requests: {{cpu: {cpu}}}}}}}]")
}

pub fn apart(label: &str, key: &str) -> String {
    format!(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: \
         [{{topologyKey: {key}, labelSelector: {{matchLabels: {{{label}}}}}}}]}}}}"
    )
}

/// Without a rolling update, which would be a finding of its own on a full cluster.
pub fn replicas(name: &str, count: u32, pod_spec: &str) -> String {
    deployment(name, count, pod_spec).replace("Deployment", "ReplicaSet")
}

pub fn daemon(name: &str, pod_spec: &str) -> String {
    deployment(name, 1, pod_spec)
        .replace("Deployment", "DaemonSet")
        .replace("replicas: 1", "minReadySeconds: 1")
}

pub fn job(name: &str, pod_spec: &str) -> String {
    deployment(name, 1, &format!("restartPolicy: Never\n{pod_spec}"))
        .replace("apps/v1\nkind: Deployment", "batch/v1\nkind: Job")
        .replace("replicas", "parallelism")
        .replace(
            &format!("  selector: {{matchLabels: {{app: {name}}}}}\n"),
            "",
        )
}

/// Each error and warning, as "error rule-id object".
pub fn judge(nodes: &str, files: &[&str], args: &[&str]) -> Vec<String> {
    let folder = Folder::with(&[("nodes.yaml", nodes)]);
    files
        .iter()
        .enumerate()
        .for_each(|(index, text)| folder.write(&format!("{index}.yaml"), text));
    let report = folder.report(&[&["--nodes", "nodes.yaml"], args].concat());
    let serious = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] != "advice");
    serious
        .map(|each| {
            [&each["severity"], &each["rule"], &each["object"]["name"]]
                .map(|part| part.as_str().unwrap())
                .join(" ")
        })
        .collect()
}

/// The verdict of each workload of one file.
pub fn verdicts(nodes: &str, manifests: &str, args: &[&str]) -> Vec<String> {
    let folder = Folder::with(&[("nodes.yaml", nodes), ("0.yaml", manifests)]);
    let report = folder.report(&[&["--nodes", "nodes.yaml"], args].concat());
    let workloads = report["workloads"].as_array().unwrap().iter();
    workloads
        .map(|each| each["verdict"].as_str().unwrap().to_owned())
        .collect()
}

/// One object on one line. `fields` go beside `metadata`.
pub fn object(api_version: &str, kind: &str, name: &str, fields: &str) -> String {
    format!(
        "---\n{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}}}, {fields}}}\n"
    )
}

/// A node of a dump, with 4 CPUs.
pub fn node(name: &str, labels: &str) -> String {
    object(
        "v1",
        "Node",
        &format!("{name}, labels: {{kubernetes.io/hostname: {name}, {labels}}}"),
        "status: {allocatable: {cpu: '4', memory: 8Gi, pods: '110'}}",
    )
}
