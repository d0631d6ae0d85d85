//! `--without` and `--without-each` leave volumes and spread domains where a real outage does.

use crate::cluster_support::*;
use crate::support::Folder;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";
const WITHOUT_C: [&str; 2] = ["--without", "topology.kubernetes.io/zone=c"];
const POOL: &str = "pools: [{name: general, count: 6, zones: [a, b, c], allocatable: {cpu: 4}}]";
const CLAIM: &str = "spec: {storageClassName: data, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
const STRANDED: [&str; 1] = ["error volume-node-conflict db"];
const AT_RISK: [&str; 1] = ["warning volume-node-conflict db"];

fn spread(key: &str, more: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: {key}, whenUnsatisfiable: DoNotSchedule, \
         labelSelector: {{matchLabels: {{app: web}}}}, {more}}}]"
    )
}

fn class(fields: &str) -> String {
    object(
        "storage.k8s.io/v1",
        "StorageClass",
        "data",
        &format!("volumeBindingMode: WaitForFirstConsumer, {fields}"),
    )
}

fn database(count: u32) -> String {
    replicas("db", count, "").replace("ReplicaSet", "StatefulSet")
        + &format!("  volumeClaimTemplates: [{{metadata: {{name: data}}, {CLAIM}}}]\n")
}

fn volume(name: &str, key: &str, value: &str) -> String {
    let spec = format!(
        "spec: {{storageClassName: data, accessModes: [ReadWriteOnce], capacity: {{storage: 1Gi}}, nodeAffinity: \
         {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {key}, operator: In, values: [{value}]}}]}}]}}}}}}"
    );
    object("v1", "PersistentVolume", name, &spec)
}

/// Each error and warning of `--without-each`, as "error value object".
fn losses(nodes: &str, manifests: &str, label: &str) -> Vec<String> {
    let folder = Folder::with(&[("nodes.yaml", nodes), ("apps.yaml", manifests)]);
    let report = folder.report(&["--nodes", "nodes.yaml", "--without-each", label]);
    let mut found = Vec::new();
    for finding in report["findings"].as_array().unwrap() {
        if let Some(without) = finding["without"].as_str() {
            let value = without.split_once('=').unwrap().1;
            let name = finding["object"]["name"].as_str().unwrap();
            found.push(format!(
                "{} {value} {name}",
                finding["severity"].as_str().unwrap()
            ));
        }
    }
    found.sort();
    found
}

#[test]
fn a_spread_constraint_still_counts_the_lost_zone() {
    let with = |count, more| {
        judge(
            POOL,
            &[&replicas("web", count, &spread(ZONE, more))],
            &WITHOUT_C,
        )
    };
    assert_eq!(with(3, ""), ["error too-many-replicas web"]);
    assert_eq!(with(2, ""), NONE);
    assert_eq!(with(6, "nodeTaintsPolicy: Honor"), NONE);
}

#[test]
fn a_lost_domain_counts_only_if_the_pods_select_it_and_it_has_no_other_node() {
    let pools = "pools: [{name: one, count: 2, zones: [a, b], labels: {tier: web}}, {name: two, count: 2, zones: [b, c]}]";
    let anywhere = replicas("web", 6, &spread(ZONE, ""));
    let selecting = replicas(
        "web",
        6,
        &format!("nodeSelector: {{tier: web}}\n{}", spread(ZONE, "")),
    );
    assert_eq!(losses(pools, &selecting, "pool"), ["error one web"]);
    assert_eq!(
        losses(pools, &anywhere, "pool"),
        ["error one web", "error two web"]
    );
    assert_eq!(losses(POOL, &anywhere, HOSTNAME), NONE);
}

#[test]
fn a_spread_over_nodes_counts_a_lost_node_that_has_no_name() {
    let with = |count| {
        losses(
            POOL,
            &replicas("web", count, &spread(HOSTNAME, "")),
            HOSTNAME,
        )
    };
    assert_eq!(with(6), ["error a node of general web"]);
    assert_eq!(with(5), NONE);
}

#[test]
fn provisioned_volumes_stay_in_their_zone() {
    let with = |count, fields| judge(POOL, &[&(database(count) + &class(fields))], &WITHOUT_C);
    assert_eq!(with(3, "provisioner: ebs.csi.aws.com"), STRANDED);
    assert_eq!(with(3, "provisioner: topolvm.io"), STRANDED);
    assert_eq!(with(2, "provisioner: ebs.csi.aws.com"), AT_RISK);
    assert_eq!(with(3, "provisioner: disks.example.com"), AT_RISK);
    assert_eq!(judge(POOL, &[&database(3)], &WITHOUT_C), AT_RISK);
    for reaches_further in [
        "provisioner: efs.csi.aws.com",
        "provisioner: rook-ceph.rbd.csi.ceph.com",
        "provisioner: disk.csi.azure.com, parameters: {skuName: Premium_ZRS}",
        "provisioner: pd.csi.storage.gke.io, parameters: {replication-type: regional-pd}",
    ] {
        assert_eq!(with(3, reaches_further), NONE, "{reaches_further}");
    }
}

#[test]
fn a_zonal_volume_outlives_a_node_unless_it_was_the_zones_last() {
    let manifests = database(3) + &class("provisioner: ebs.csi.aws.com");
    assert_eq!(losses(POOL, &manifests, HOSTNAME), NONE);
    assert_eq!(
        losses(&POOL.replace("count: 6", "count: 3"), &manifests, HOSTNAME),
        ["a", "b", "c"].map(|zone| format!("error a node of general in {zone} db"))
    );
}

#[test]
fn an_ephemeral_volume_is_made_again() {
    let ephemeral =
        format!("volumes: [{{name: a, ephemeral: {{volumeClaimTemplate: {{{CLAIM}}}}}}}]");
    let manifests = replicas("web", 3, &ephemeral) + &class("provisioner: ebs.csi.aws.com");
    assert_eq!(judge(POOL, &[&manifests], &WITHOUT_C), NONE);
}

#[test]
fn local_volumes_stay_on_their_nodes() {
    let nodes = node("n1", "") + &node("n2", "") + &node("n3", "");
    let with = |count, hosts: &[&str]| {
        let volumes: String = hosts
            .iter()
            .map(|host| volume(host, HOSTNAME, host))
            .collect();
        let manifests =
            database(count) + &class("provisioner: kubernetes.io/no-provisioner") + &volumes;
        losses(&nodes, &manifests, HOSTNAME)
    };
    assert_eq!(with(1, &["n1"]), ["error n1 db"]);
    assert_eq!(with(2, &["n1", "n2"]), ["error n1 db", "error n2 db"]);
    assert_eq!(with(1, &["n1", "n2"]), ["warning n1 db", "warning n2 db"]);
}

#[test]
fn a_volume_may_name_its_zone_by_the_drivers_key() {
    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "data-db-0",
        &CLAIM.replace("spec: {", "spec: {volumeName: disk, "),
    );
    let manifests = database(1) + &claim + &volume("disk", "topology.ebs.csi.aws.com/zone", "c");
    assert_eq!(losses(POOL, &manifests, ZONE), ["error c db"]);
}

#[test]
fn a_dumps_nodes_go_by_their_node_group() {
    let nodes = node("n1", "eks.amazonaws.com/nodegroup: web")
        + &node("n2", "eks.amazonaws.com/nodegroup: batch, disk: ssd");
    let manifests = replicas("report", 1, "nodeSelector: {disk: ssd}") + &replicas("web", 1, "");
    assert_eq!(losses(&nodes, &manifests, "pool"), ["error batch report"]);
}

#[test]
fn the_loss_of_the_last_node_strands_all_but_daemon_sets() {
    let manifests = replicas("web", 1, &sized("1")) + &daemon("agent", "");
    let only = node("only", "");
    assert_eq!(losses(&only, &manifests, HOSTNAME), ["error only web"]);
    assert_eq!(losses(POOL, &manifests, "pool"), ["error general web"]);
    let without = ["--without", "kubernetes.io/hostname=only"];
    assert_eq!(
        judge(&only, &[&manifests], &without),
        ["error insufficient-capacity web"]
    );
    let folder = Folder::with(&[("nodes.yaml", &only), ("apps.yaml", &manifests)]);
    let table = folder.run(&[&["fit", "--nodes", "nodes.yaml"][..], &without].concat());
    assert!(
        table.stdout.contains("web"),
        "{}{}",
        table.stdout,
        table.stderr
    );
}

#[test]
fn a_harmless_loss_speaks_only_for_nodes_that_are_alike() {
    let nodes = node("n1", "") + &node("n2", "") + &node("n3", "disk: ssd") + &node("n4", "");
    let manifests = replicas("db", 1, "nodeSelector: {disk: ssd}")
        + &replicas("pinned", 1, &format!("nodeSelector: {{{HOSTNAME}: n4}}"));
    assert_eq!(
        losses(&nodes, &manifests, HOSTNAME),
        ["error n3 db", "error n4 pinned"]
    );
    let everywhere = replicas("web", 4, &apart("app: web", HOSTNAME));
    assert_eq!(losses(&nodes, &everywhere, HOSTNAME).len(), 4);
}
