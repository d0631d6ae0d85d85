//! What the user reads, beyond the examples on the rules' pages.

mod look_alikes;
mod neighbours;
mod one_pod;
mod pasted;
mod replicas;

use crate::support::{Folder, deployment};

/// Two workers that differ, and a tainted node with a GPU, each in its own zone.
fn dump() -> String {
    let node = |name: &str, labels: &str, spec: &str, size: &str| {
        format!(
            "---\napiVersion: v1\nkind: Node\nmetadata:\n  name: {name}\n  labels:\n    \
             kubernetes.io/hostname: {name}\n    {}\nspec: {{{spec}}}\nstatus:\n  allocatable:\n    {}\n    pods: 110\n",
            labels.replace(", ", "\n    "),
            size.replace(", ", "\n    ")
        )
    };
    let taint = "taints: [{key: gpu, value: \"true\", effect: NoSchedule}]";
    [
        node(
            "worker-1",
            "topology.kubernetes.io/zone: a, disktype: ssd",
            "",
            "cpu: 1930m, memory: 7950204Ki",
        ),
        node(
            "worker-2",
            "topology.kubernetes.io/zone: b, disktype: hdd, tier: front",
            "",
            "cpu: 4, memory: 16069552Ki",
        ),
        node(
            "gpu-1",
            "topology.kubernetes.io/zone: c, pool: gpu",
            taint,
            "cpu: 8, memory: 32Gi, nvidia.com/gpu: 1",
        ),
    ]
    .concat()
}

const POOLS: &str = "\
version: 1
pools:
  - name: general
    min: 2
    max: 4
    zones: [a, b]
    allocatable: {cpu: 2, memory: 8Gi, pods: 10}
    reserved: {cpu: 200m}
    labels: {disktype: ssd}
  - name: batch
    count: 1
    zones: [a]
    allocatable: {cpu: 8, memory: 32Gi, pods: 10}
    labels: {disktype: hdd, pool: batch}
    taints: [\"dedicated=batch:NoSchedule\"]
";

/// The findings of a human report.
pub fn without_summary(report: &str) -> String {
    let is_finding = |paragraph: &&str| {
        ["error[", "warning[", "advice["]
            .iter()
            .any(|lead| paragraph.starts_with(lead))
    };
    report
        .split("\n\n")
        .filter(is_finding)
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn folder(nodes: &str, manifests: &str) -> Folder {
    Folder::with(&[("nodes.yaml", nodes), ("app.yaml", manifests)])
}

const ARGS: [&str; 3] = ["--nodes", "nodes.yaml", "app.yaml"];

/// The errors and warnings that the user sees, of which there must be some.
fn shown(nodes: &str, manifests: &str) -> String {
    let run =
        folder(nodes, manifests).run(&[&ARGS[..], &["--ignore", "fragile-placement"]].concat());
    let findings = without_summary(&run.stdout);
    assert!(
        !findings.is_empty(),
        "no finding:\n{}{}",
        run.stdout,
        run.stderr
    );
    findings
}

fn web(pod_spec: &str) -> String {
    deployment("web", 1, pod_spec)
}

/// A workload that replaces its pods one by one, and so needs no room for an update.
fn stateful_set(name: &str, replicas: u32, pod_spec: &str) -> String {
    deployment(name, replicas, pod_spec).replace("kind: Deployment", "kind: StatefulSet")
}

fn daemon_set(name: &str, pod_spec: &str) -> String {
    deployment(name, 1, pod_spec)
        .replace("kind: Deployment", "kind: DaemonSet")
        .replace("  replicas: 1\n", "")
}

fn container(fields: &str) -> String {
    format!("containers:\n  - name: app\n    image: app\n    {fields}\n")
}

fn requests(amounts: &str) -> String {
    container(&format!("resources: {{requests: {{{amounts}}}}}"))
}

/// `field` is podAffinity or podAntiAffinity.
fn pod_term(field: &str, app: &str, key: &str) -> String {
    format!(
        "affinity:\n  {field}:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      \
         - topologyKey: {key}\n        labelSelector: {{matchLabels: {{app: {app}}}}}\n"
    )
}

/// Each term is a list of expressions.
fn node_terms(terms: &[&str]) -> String {
    let terms: String = terms
        .iter()
        .map(|term| format!("        - matchExpressions: [{term}]\n"))
        .collect();
    format!(
        "affinity:\n  nodeAffinity:\n    requiredDuringSchedulingIgnoredDuringExecution:\n      \
         nodeSelectorTerms:\n{terms}"
    )
}

/// A spread of web over zones, with one more field.
fn spread(field: &str) -> String {
    format!(
        "topologySpreadConstraints:\n  - maxSkew: 1\n    topologyKey: {ZONE}\n    \
         whenUnsatisfiable: DoNotSchedule\n    labelSelector: {{matchLabels: {{app: web}}}}\n    {field}\n"
    )
}

/// An object whose `body` is its other top-level lines.
fn object(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}}}\n{body}\n")
}

fn claim(mode: &str) -> String {
    let spec =
        format!("spec:\n  accessModes: [{mode}]\n  resources: {{requests: {{storage: 1Gi}}}}");
    object("v1", "PersistentVolumeClaim", "data", &spec)
}

const MOUNT: &str = "volumes:\n  - {name: data, persistentVolumeClaim: {claimName: data}}";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const HOST_PORT: &str = "ports: [{containerPort: 80, hostPort: 80}]";
