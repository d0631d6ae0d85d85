//! Claims, and the volumes that they bind to.

use crate::cluster_support::*;
use crate::support::{Folder, NODES, deployment};

const MOUNTS: &str = "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]";
const SIZE: &str = "resources: {requests: {storage: 5Gi}}";
const ONCE: &str = "accessModes: [ReadWriteOnce]";

fn claim(name: &str, spec: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: {name}}}, \
         spec: {{resources: {{requests: {{storage: 5Gi}}}}, {spec}}}}}\n"
    )
}

fn volume(spec: &str) -> String {
    format!(
        "---\n{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: disk}}, spec: {{{spec}}}}}\n"
    )
}

fn stateful_set(count: u32) -> String {
    let template = format!(
        "  volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{{ONCE}, {SIZE}}}}}]\n"
    );
    deployment("db", count, "").replace("Deployment", "StatefulSet") + &template
}

#[test]
fn a_volume_that_is_meant_for_a_claim_must_suit_it() {
    let suitable = format!("storageClassName: manual, capacity: {{storage: 5Gi}}, {ONCE}");
    for naming in ["", "volumeName: disk"] {
        let user = replicas("web", 1, MOUNTS)
            + &claim(
                "data",
                &format!("storageClassName: manual, {ONCE}, {naming}"),
            );
        let with = |spec: &str| judge(NODES, &[&(user.clone() + &volume(spec))], &[]);
        assert_eq!(with(&suitable), NONE);
        for (right, wrong) in [
            ("5Gi", "1Gi"),
            ("ReadWriteOnce", "ReadOnlyMany"),
            ("manual", "manual, volumeMode: Block"),
        ] {
            assert_eq!(
                with(&suitable.replace(right, wrong)),
                ["warning unbindable-volume web"],
                "{naming} {wrong}"
            );
        }
    }
}

#[test]
fn a_volume_serves_one_claim() {
    let user = |name: &str| {
        replicas(name, 1, &MOUNTS.replace("data", name)) + &claim(name, "volumeName: disk")
    };
    assert_eq!(
        judge(NODES, &[&(user("a") + &user("b") + &volume(""))], &[]),
        ["warning unbindable-volume b"]
    );
}

#[test]
fn a_stateful_sets_pod_needs_the_zone_of_its_own_claim() {
    let reach = "nodeAffinity: {required: {nodeSelectorTerms: \
        [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [c]}]}]}}";
    let storage = claim("data-db-0", "") + &claim("data-db-1", "volumeName: disk") + &volume(reach);
    let with = |count, args| judge(NODES, &[&(stateful_set(count) + &storage)], args);
    let without = ["--without", "topology.kubernetes.io/zone=c"];
    assert_eq!(with(2, &[]), NONE);
    // The first claim does not say where its volume is.
    assert_eq!(with(1, &without), ["warning volume-node-conflict db"]);
    assert_eq!(with(2, &without), ["error volume-node-conflict db"]);
}

#[test]
fn a_stateful_set_makes_claims_that_others_may_mount() {
    let with = |name: &str| {
        let manifest = stateful_set(1) + &replicas("backup", 1, &MOUNTS.replace("data", name));
        let files = [
            ("podlint.yaml", "{nodes: nodes.yaml, complete: true}"),
            ("nodes.yaml", NODES),
            ("a.yaml", &manifest),
        ];
        Folder::with(&files).findings(&[]).len()
    };
    assert_eq!((with("data-db-0"), with("data-other-0")), (0, 1));
}

#[test]
fn only_a_volume_that_attaches_holds_up_an_update() {
    let with = |nodes: &str, class: &str| {
        let manifest = deployment("web", 1, MOUNTS)
            + &claim("data", &format!("storageClassName: {class}, {ONCE}"));
        judge(nodes, &[&manifest], &[])
    };
    let hangs = ["warning rollout-deadlock web"];
    assert_eq!(with(NODES, "longhorn"), hangs);
    assert_eq!(
        with(&NODES.replace("count: 3", "count: 6"), "aws-ebs"),
        hangs
    );
    for class in ["efs", "local-path", "aws-ebs"] {
        assert_eq!(with(NODES, class), NONE, "{class}");
    }
}

#[test]
fn a_job_that_comes_later_cannot_share_a_claim_for_one_pod() {
    let web = replicas("web", 1, MOUNTS) + &claim("data", "accessModes: [ReadWriteOncePod]");
    let once = job("once", MOUNTS);
    assert_eq!(
        judge(NODES, &[&format!("{web}{once}")], &[]),
        ["warning too-many-replicas once"]
    );
    assert_eq!(judge(NODES, &[&format!("{once}{web}")], &[]), NONE);
}

/// A volume that no node reaches.
fn stranded(spec: &str) -> String {
    let term =
        "{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [gone]}]}";
    volume(&format!(
        "nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}, {spec}"
    ))
}

#[test]
fn only_the_claims_of_a_stateful_sets_own_ordinals_count() {
    let storage = claim("data-db-0", "volumeName: disk") + &stranded("");
    let with = |set: &str| judge(NODES, &[&(storage.clone() + set)], &[]);
    assert_eq!(with(&stateful_set(1)), ["error volume-node-conflict db"]);
    assert_eq!(with(&(stateful_set(1) + "  ordinals: {start: 1}\n")), NONE);
}

#[test]
fn a_claim_template_replaces_the_volume_of_its_name() {
    let storage = claim("data", "volumeName: disk") + &stranded("");
    let with = |name: &str| {
        let volumes = MOUNTS.replace("name: a", &format!("name: {name}"));
        let set = stateful_set(1).replace(
            "      containers",
            &format!("      {volumes}\n      containers"),
        );
        judge(NODES, &[&(set + &storage)], &[])
    };
    assert_eq!(with("other"), ["error volume-node-conflict db"]);
    assert_eq!(with("data"), NONE);
}

#[test]
fn a_volume_that_is_kept_for_another_namespace_does_not_hold_the_pod() {
    let user = replicas("web", 1, MOUNTS) + &claim("data", ONCE);
    let with = |namespace: &str| {
        let kept = stranded(&format!(
            "{ONCE}, capacity: {{storage: 5Gi}}, claimRef: {{namespace: {namespace}, name: data}}"
        ));
        judge(NODES, &[&(kept + &user)], &[])
    };
    assert_eq!(with("default"), ["error volume-node-conflict web"]);
    assert_eq!(with("other"), NONE);
}
