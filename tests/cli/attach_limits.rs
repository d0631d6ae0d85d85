//! How many volumes a node attaches, and how much room a CSI driver has for new ones.

use crate::cluster_support::*;
use crate::support::{Folder, deployment};

const STORAGE: &str = "storage.k8s.io/v1";
const CLAIM: &str =
    "storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 5Gi}}";

fn class(provisioner: &str) -> String {
    object(
        STORAGE,
        "StorageClass",
        "disk",
        &format!("provisioner: {provisioner}, volumeBindingMode: WaitForFirstConsumer"),
    )
}

/// Two nodes that attach two EBS volumes each.
fn dump() -> String {
    let drivers = "spec: {drivers: [{name: ebs.csi.aws.com, nodeID: a, allocatable: {count: 2}}]}";
    ["a", "b"]
        .map(|name| node(name, "") + &object(STORAGE, "CSINode", name, drivers))
        .concat()
}

fn with_ephemeral(pods: u32, volumes: u32) -> String {
    let volumes: Vec<_> = (0..volumes)
        .map(|index| {
            format!("{{name: v{index}, ephemeral: {{volumeClaimTemplate: {{spec: {{{CLAIM}}}}}}}}}")
        })
        .collect();
    replicas("web", pods, &format!("volumes: [{}]", volumes.join(", ")))
}

#[test]
fn one_pod_is_held_to_its_drivers_limit() {
    let with = |provisioner, volumes| {
        judge(
            &(dump() + &class(provisioner)),
            &[&with_ephemeral(1, volumes)],
            &[],
        )
    };
    assert_eq!(with("ebs.csi.aws.com", 2), NONE);
    assert_eq!(with("ebs.csi.aws.com", 3), ["error too-many-volumes web"]);
    assert_eq!(
        with("efs.csi.aws.com", 3),
        ["warning missing-reference web"]
    );
}

#[test]
fn replicas_share_the_limit_of_a_node() {
    let with = |workload: &str| judge(&dump(), &[&(class("ebs.csi.aws.com") + workload)], &[]);
    assert_eq!(with(&with_ephemeral(4, 1)), NONE);
    assert_eq!(with(&with_ephemeral(5, 1)), ["error too-many-replicas web"]);
    let set = |count| {
        deployment("db", count, "").replace("Deployment", "StatefulSet")
            + &format!(
                "  volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{{CLAIM}}}}}]\n"
            )
    };
    assert_eq!(with(&set(4)), NONE);
    assert_eq!(with(&set(5)), ["error too-many-replicas db"]);
}

#[test]
fn a_shared_volume_is_attached_once() {
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "data",
        &format!("spec: {{{}}}", CLAIM.replace("Once", "Many")),
    );
    let web = replicas(
        "web",
        9,
        "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]",
    );
    assert_eq!(
        judge(&dump(), &[&(class("ebs.csi.aws.com") + &claim + &web)], &[]),
        NONE
    );
}

#[test]
fn folding_keeps_the_limits() {
    let pools = Folder::with(&[("dump.yaml", &dump())])
        .run(&["nodes", "dump.yaml"])
        .stdout;
    let with = |volumes| {
        judge(
            &pools,
            &[&(class("ebs.csi.aws.com") + &with_ephemeral(1, volumes))],
            &[],
        )
    };
    assert_eq!(with(2), NONE);
    assert_eq!(with(3), ["error too-many-volumes web"]);
}

#[test]
fn a_driver_that_publishes_its_capacity_needs_enough_of_it() {
    let driver = object(
        STORAGE,
        "CSIDriver",
        "lvm.example.com",
        "spec: {storageCapacity: true}",
    );
    let manifests = driver + &class("lvm.example.com") + &with_ephemeral(1, 1);
    let nodes = |size: &str| {
        let fields = format!(
            "storageClassName: disk, capacity: {size}, nodeTopology: {{matchLabels: {{kubernetes.io/hostname: a}}}}"
        );
        node("a", "") + &object(STORAGE, "CSIStorageCapacity", "a", &fields)
    };
    assert_eq!(verdicts(&nodes("5Gi"), &manifests, &[]), ["fits"]);
    assert_eq!(
        judge(&nodes("4Gi"), &[&manifests], &[]),
        ["warning unbindable-volume web"]
    );
    assert_eq!(verdicts(&node("a", ""), &manifests, &[]), ["unknown"]);
}
