//! Each kind of bound on the replicas of one workload, and on its updates.

use insta::assert_snapshot;

use super::*;

fn autoscaler(min: u32, max: u32) -> String {
    let spec = format!(
        "spec:\n  scaleTargetRef: {{apiVersion: apps/v1, kind: StatefulSet, name: web}}\n  \
         minReplicas: {min}\n  maxReplicas: {max}"
    );
    object("autoscaling/v2", "HorizontalPodAutoscaler", "web", &spec)
}

#[test]
fn by_requests() {
    assert_snapshot!(shown(POOLS, &stateful_set("web", 5, &requests("cpu: 1"))));
}

#[test]
fn by_pod_slots() {
    assert_snapshot!(shown(
        POOLS,
        &(daemon_set("agent", "") + &stateful_set("web", 40, ""))
    ));
}

#[test]
fn by_a_host_port() {
    let spec = format!("nodeSelector: {{disktype: ssd}}\n{}", container(HOST_PORT));
    assert_snapshot!(shown(&dump(), &stateful_set("web", 2, &spec)));
}

#[test]
fn by_anti_affinity_over_zones() {
    assert_snapshot!(shown(
        &dump(),
        &stateful_set("web", 3, &pod_term("podAntiAffinity", "web", ZONE))
    ));
}

#[test]
fn by_affinity_to_itself() {
    assert_snapshot!(shown(
        &dump(),
        &stateful_set(
            "web",
            5,
            &(pod_term("podAffinity", "web", HOST) + &requests("cpu: 1"))
        )
    ));
}

#[test]
fn by_a_spread_that_counts_a_tainted_zone() {
    assert_snapshot!(shown(&dump(), &stateful_set("web", 4, &spread(""))));
}

#[test]
fn by_min_domains() {
    assert_snapshot!(shown(
        POOLS,
        &stateful_set("web", 3, &spread("minDomains: 3"))
    ));
}

#[test]
fn by_a_claim_for_one_pod() {
    assert_snapshot!(shown(
        POOLS,
        &(claim("ReadWriteOncePod") + &stateful_set("web", 2, MOUNT))
    ));
}

#[test]
fn an_autoscalers_minimum() {
    assert_snapshot!(shown(
        POOLS,
        &(stateful_set("web", 1, &container(HOST_PORT)) + &autoscaler(5, 8))
    ));
}

#[test]
fn an_autoscalers_maximum() {
    assert_snapshot!(shown(
        POOLS,
        &(stateful_set("web", 1, &container(HOST_PORT)) + &autoscaler(2, 8))
    ));
}

#[test]
fn an_update_with_no_room() {
    assert_snapshot!(shown(&dump(), &web(&requests("cpu: 3"))));
}

#[test]
fn an_update_over_the_quota() {
    let quota = object("v1", "ResourceQuota", "budget", "spec:\n  hard: {pods: 3}");
    assert_snapshot!(shown(POOLS, &(quota + &deployment("web", 3, ""))));
}

#[test]
fn an_update_with_a_volume_for_one_node() {
    assert_snapshot!(shown(POOLS, &(claim("ReadWriteOnce") + &web(MOUNT))));
}

#[test]
fn a_daemon_set_that_surges_onto_its_own_port() {
    let strategy = "  updateStrategy:\n    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}\n";
    assert_snapshot!(shown(
        POOLS,
        &(daemon_set("agent", &container(HOST_PORT)) + strategy)
    ));
}
