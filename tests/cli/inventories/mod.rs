//! Each source of nodes, and the commands that work on them.

mod clouds;
mod drift;
mod eksctl;
mod fold;
mod folders;
mod init;
mod karpenter;
mod node_classes;
mod node_groups;
mod node_pools_and_nodes;
mod talos;
mod terraform;

use serde_json::{Value, json};

use crate::support::{Folder, deployment};

const KARPENTER: &str = include_str!("../../../examples/inventories/karpenter.yaml");
const EKSCTL: &str = include_str!("../../../examples/inventories/eksctl.yaml");
const TERRAFORM: &str = include_str!("../../../examples/inventories/terraform.json");
const POOLS: &str = include_str!("../../../examples/inventories/pools.yaml");

fn needs(limits: &str) -> String {
    format!("containers: [{{name: app, image: app, resources: {{limits: {{{limits}}}}}}}]")
}

fn selects(labels: &str) -> String {
    format!("nodeSelector: {{{labels}}}\n")
}

fn report(inventories: &[&str], replicas: u32, pod_spec: &str) -> Value {
    let folder = Folder::with(&[("app.yaml", &deployment("app", replicas, pod_spec))]);
    let names: Vec<_> = (0..inventories.len())
        .map(|place| format!("--nodes=nodes{place}"))
        .collect();
    inventories
        .iter()
        .enumerate()
        .for_each(|(place, text)| folder.write(&format!("nodes{place}"), text));
    folder.report(
        &names
            .iter()
            .map(String::as_str)
            .chain(["app.yaml"])
            .collect::<Vec<_>>(),
    )
}

/// The first error or warning, or else the verdict.
fn outcome(inventories: &[&str], replicas: u32, pod_spec: &str) -> String {
    let report = report(inventories, replicas, pod_spec);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let serious = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["severity"] != "advice");
    serious.map_or(text(&report["workloads"][0]["verdict"]), |it| {
        text(&it["severity"]) + " " + &text(&it["rule"])
    })
}

/// Holds each pod against the inventory, and against the pool file that is made from it.
#[track_caller]
fn expect(inventory: &str, cases: &[(String, &str)]) {
    let folded = folded(inventory);
    for (pod_spec, expected) in cases {
        assert_eq!(outcome(&[inventory], 1, pod_spec), *expected, "{pod_spec}");
        assert_eq!(
            outcome(&[&folded], 1, pod_spec),
            *expected,
            "{pod_spec}\n{folded}"
        );
    }
}

fn folded(inventory: &str) -> String {
    let run = Folder::with(&[]).pipe(&["nodes"], inventory);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

/// The lines of the first inventory that the first finding shows.
fn cited(inventory: &str, pod_spec: &str) -> Vec<String> {
    let report = report(&[inventory], 1, pod_spec);
    let notes = report["findings"][0]["related"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|note| note["file"] == "nodes0");
    notes
        .map(|note| {
            inventory
                .lines()
                .nth(note["line"].as_u64().unwrap() as usize - 1)
                .unwrap()
                .trim()
                .into()
        })
        .collect()
}

fn node(name: &str, mut labels: Value) -> Value {
    labels["kubernetes.io/hostname"] = name.into();
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {},
        "status": {"allocatable": {"cpu": "1930m", "memory": "7200000Ki", "pods": "29"}},
    })
}

fn dump(nodes: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": nodes}).to_string()
}

/// A NodePool of AWS with the node class `default`. `more` is added to its `spec`.
fn node_pool(name: &str, types: &str, more: &str) -> String {
    format!(
        "---\napiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {{name: {name}}}\nspec:\n  template:\n    spec:\n      \
         nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}\n      \
         requirements: [{{key: node.kubernetes.io/instance-type, operator: In, values: [{types}]}}]\n{more}\n"
    )
}

/// The help of the first finding.
fn help(inventories: &[&str], pod_spec: &str) -> String {
    report(inventories, 1, pod_spec)["findings"][0]["help"]
        .as_str()
        .unwrap()
        .to_owned()
}

const ONE_A_NODE: &str =
    "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";
const MAYBE_SELECTOR: &str = "warning unsatisfiable-selector";
const MAYBE_TOO_LARGE: &str = "warning exceeds-allocatable";
const SELECTOR: &str = "error unsatisfiable-selector";
const TAINT: &str = "error untolerated-taint";
const TOO_LARGE: &str = "error exceeds-allocatable";
const TOO_MANY: &str = "error too-many-replicas";

#[test]
fn an_estimate_warns_and_the_advertised_size_proves() {
    let of_type = |name: &str| format!("pools: [{{name: a, count: 2, instanceType: {name}}}]");
    let unsure = "warning exceeds-allocatable";
    expect(
        &of_type("m5.large"),
        &[
            (needs("cpu: 1930m"), "fits"),
            (needs("cpu: 2"), unsure),
            (needs("cpu: 2001m"), TOO_LARGE),
            (needs("nvidia.com/gpu: 1"), TOO_LARGE),
            (selects("kubernetes.io/arch: arm64"), SELECTOR),
        ],
    );
    // It has 3.5 GiB, and its table says 3.
    expect(
        &of_type("Standard_DS1_v2"),
        &[
            (needs("memory: 3400Mi"), unsure),
            (needs("memory: 4Gi"), TOO_LARGE),
        ],
    );
    expect(
        &of_type("g2-standard-4"),
        &[
            (needs("nvidia.com/gpu: 1"), "fits"),
            (needs("nvidia.com/gpu: 2"), TOO_LARGE),
        ],
    );
    expect(
        &of_type("inf2.xlarge"),
        &[(needs("aws.amazon.com/neurondevice: 1"), "unknown")],
    );
    expect(
        &of_type("z99.vast"),
        &[(needs("cpu: 60, example.com/fpga: 1"), "unknown")],
    );
}

#[test]
fn a_storage_driver_may_have_labelled_a_declared_pool() {
    expect(
        POOLS,
        &[
            (
                selects("topology.ebs.csi.aws.com/zone: eu-west-1a"),
                "unknown",
            ),
            (selects("topology.gke.io/zone: us-east1-b"), "unknown"),
            (
                selects("topology.kubernetes.com/zone: eu-west-1a"),
                SELECTOR,
            ),
        ],
    );
}

#[test]
fn kubectls_text_is_read_with_any_line_end() {
    let table = "NAME  STATUS  ROLES   AGE  VERSION  LABELS\na     Ready   <none>  1d   v1.34.3  disk=ssd,pool=web\n";
    let description = "Name:    a\nLabels:  disk=ssd\n         pool=web\nTaints:  <none>\n\nAllocatable:\n  cpu:  2\n";
    for text in [table, description] {
        assert!(folded(text).contains("disk: ssd"));
        assert_eq!(folded(&text.replace('\n', "\r\n")), folded(text));
        assert_eq!(folded(&text.replace('\n', "\r")), folded(text));
    }
}

#[test]
fn a_file_with_no_nodes_is_refused_with_its_cause() {
    for (text, cause) in [
        (
            "apiVersion: v1\nkind: List\nitems: []\n",
            "is an empty list",
        ),
        (
            "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Pod}]\n",
            "only Pod (v1)",
        ),
        (
            "apiVersion: hypershift.openshift.io/v1beta1\nkind: NodePool\n",
            "Karpenter NodePools",
        ),
        (
            "pools: [{name: a, instanceType: m5.large, instanceTypes: [c5.large]}]",
            "more than one of",
        ),
        ("pools: [{name: a, count: '3'}]", "must be a whole number"),
        (
            "pools: [{name: a, unknownTaints: maybe}]",
            "must be true or false",
        ),
        ("pools: [{name: a, zones: a}]", "must be a list"),
        ("pools: [{name: a, labels: [a]}]", "must be a mapping"),
        ("pools: [{name: a, taints: [{key: a}]}]", "must be a string"),
        (
            &KARPENTER.replace("operator: Gt", "operator: Above"),
            "no valid requirement",
        ),
        (
            &EKSCTL.replace("minSize: 2", "minSize: 9"),
            "`minSize` above",
        ),
    ] {
        let run = Folder::with(&[]).pipe(&["nodes"], text);
        assert_eq!(run.code, 2);
        assert!(
            run.stderr
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn without_works_on_every_kind_of_pool() {
    for (inventory, label) in [
        (KARPENTER, "kubernetes.io/arch=arm64"),
        (KARPENTER, "karpenter.sh/nodepool=general"),
        (KARPENTER, "karpenter.k8s.aws/instance-family=m6i"),
        (EKSCTL, "topology.kubernetes.io/zone=eu-west-1a"),
        (TERRAFORM, "cloud.google.com/gke-nodepool=web"),
        (POOLS, "pool=general"),
    ] {
        let app = deployment("app", 1, &selects(&label.replace('=', ": ")));
        let folder = Folder::with(&[("nodes", inventory), ("app.yaml", &app)]);
        assert_eq!(
            folder.run(&["app.yaml", "--nodes=nodes"]).code,
            0,
            "{label}"
        );
        assert_eq!(
            folder
                .run(&["app.yaml", "--nodes=nodes", "--without", label])
                .code,
            1,
            "{label}"
        );
    }
}
