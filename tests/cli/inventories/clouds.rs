//! What aws, gcloud and az print, and the nodes that GKE makes on demand.

use super::*;

const AWS: &str = include_str!("../../../examples/inventories/aws.json");
const GCLOUD: &str = include_str!("../../../examples/inventories/gcloud.json");
const AZ: &str = include_str!("../../../examples/inventories/az.json");
const CLASS: &str = include_str!("../../../examples/inventories/compute-class.yaml");

#[track_caller]
fn has(inventory: &str, parts: &[&str]) {
    let folded = folded(inventory);
    for part in parts {
        assert!(folded.contains(part), "{part}\n{folded}");
    }
}

#[test]
fn each_cloud_gives_counts_types_labels_and_taints() {
    has(
        AWS,
        &[
            "min: 1\n    max: 3",
            "m6g.xlarge",
            "capacityType: SPOT",
            "pool: batch",
            "dedicated=batch:NoSchedule",
        ],
    );
    has(
        GCLOUD,
        &[
            "min: 2\n    max: 4",
            "pods: 64",
            "nvidia.com/gpu: 2",
            "nvidia.com/gpu=present:NoSchedule",
        ],
    );
    has(
        AZ,
        &[
            "name: system\n    count: 2",
            "min: 0\n    max: 4",
            "scalesetpriority=spot:NoSchedule",
            "mode: system",
        ],
    );
    expect(
        AZ,
        &[
            (selects("pool: batch"), "error untolerated-taint"),
            (needs("cpu: 2"), "fits"),
        ],
    );
}

#[test]
fn the_initial_count_of_a_gke_pool_is_no_bound() {
    has(GCLOUD, &["name: gpu\n    min: 0\n    zones"]);
}

#[test]
fn a_clusters_description_is_read_and_its_keys_are_not_shown() {
    let pools: Value = serde_json::from_str(GCLOUD).unwrap();
    let cluster = json!({
        "name": "shop", "masterAuth": {"clientKey": "made-up"}, "currentMasterVersion": "1.34", "nodePools": pools,
    });
    let folder = Folder::with(&[
        ("gke.json", &cluster.to_string()),
        ("app.yaml", &deployment("app", 1, &needs("cpu: 99"))),
    ]);
    let run = folder.run(&["--nodes", "gke.json", "app.yaml"]);
    assert!(
        run.stdout.contains("exceeds-allocatable") && !run.stdout.contains("made-up"),
        "{}",
        run.stdout
    );
}

#[test]
fn other_output_of_a_cloud_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{\"nodegroups\": [\"batch\"]}", "only the names"),
        (
            "NAME  MACHINE_TYPE  DISK_SIZE_GB\ngeneral  e2-medium  100\n",
            "table of gcloud",
        ),
        (
            "[{\"name\": \"a\", \"vmSize\": \"x\"}, {\"name\": \"b\"}]",
            "is no node pool",
        ),
    ] {
        let run = Folder::with(&[]).pipe(&["nodes"], text);
        assert!(
            run.code == 2 && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_compute_class_brings_its_nodes_and_their_toleration() {
    let on = |class: &str, cpu: u32| {
        selects(&format!("cloud.google.com/compute-class: {class}"))
            + &needs(&format!("cpu: {cpu}"))
    };
    assert_eq!(outcome(&[GCLOUD, CLASS], 1, &on("burst", 12)), "fits");
    assert_eq!(
        outcome(&[GCLOUD, CLASS], 1, &on("burst", 20)),
        "error exceeds-allocatable"
    );
    assert_eq!(
        outcome(&[GCLOUD, CLASS], 1, &on("brust", 1)),
        "error unsatisfiable-selector"
    );
    // Without the classes, GKE may have one of any name.
    assert_eq!(
        outcome(&[GCLOUD], 1, &on("burst", 12)),
        "warning unsatisfiable-selector"
    );
    assert!(outcome(&[GCLOUD, CLASS], 1, &needs("cpu: 12")).starts_with("error"));
}

#[test]
fn autopilot_makes_a_node_of_any_size() {
    let labels = json!({"cloud.google.com/gke-nodepool": "pool-1"});
    let large = needs("cpu: 20");
    assert_eq!(
        outcome(&[&dump(&[node("gk3-shop-1", labels.clone())])], 1, &large),
        "unknown"
    );
    assert_eq!(
        outcome(&[&dump(&[node("gke-shop-1", labels)])], 1, &large),
        "error exceeds-allocatable"
    );
}
