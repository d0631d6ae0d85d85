//! A pod that fits alone, but not beside other workloads.

use insta::assert_snapshot;

use super::*;

const URGENT: &str = "priorityClassName: system-cluster-critical\n";

#[test]
fn daemon_sets_take_the_room() {
    let daemons =
        daemon_set("proxy", &requests("cpu: 100m")) + &daemon_set("cni", &requests("cpu: 25m"));
    assert_snapshot!(shown(
        &dump(),
        &(daemons + &stateful_set("web", 1, &requests("cpu: 3900m")))
    ));
}

#[test]
fn a_higher_priority_displaces_a_daemon_set() {
    let web = stateful_set("web", 1, &format!("{URGENT}{}", requests("cpu: 3950m")));
    assert_snapshot!(shown(
        &dump(),
        &(daemon_set("proxy", &requests("cpu: 100m")) + &web)
    ));
}

#[test]
fn the_lower_priority_loses() {
    let urgent = stateful_set("api", 4, &format!("{URGENT}{}", requests("memory: 5Gi")));
    assert_snapshot!(shown(
        POOLS,
        &(stateful_set("reports", 4, &requests("memory: 4Gi")) + &urgent)
    ));
}

#[test]
fn the_total_fits_but_the_pods_do_not() {
    let each = |name| stateful_set(name, 3, &requests("memory: 5Gi"));
    assert_snapshot!(shown(POOLS, &(each("orders") + &each("stock"))));
}

#[test]
fn kept_out_by_a_daemon_set() {
    assert_snapshot!(shown(
        &dump(),
        &(daemon_set("agent", &pod_term("podAntiAffinity", "web", HOST)) + &web(""))
    ));
}

#[test]
fn kept_out_in_some_orders() {
    let loner = stateful_set("cache", 1, &pod_term("podAntiAffinity", "web", HOST));
    assert_snapshot!(shown(&dump(), &(loner + &stateful_set("web", 2, ""))));
}

#[test]
fn two_daemon_sets_on_one_port() {
    let each = |name| daemon_set(name, &container(HOST_PORT));
    assert_snapshot!(shown(POOLS, &(each("ingress") + &each("gateway"))));
}

#[test]
fn no_room_beside_the_target() {
    let web = stateful_set(
        "web",
        1,
        &(pod_term("podAffinity", "db", HOST) + &requests("cpu: 1")),
    );
    assert_snapshot!(shown(
        POOLS,
        &(stateful_set("db", 1, &requests("cpu: 1500m")) + &web)
    ));
}

#[test]
fn a_target_with_a_slip() {
    assert_snapshot!(shown(
        POOLS,
        &(stateful_set("cache", 1, "") + &web(&pod_term("podAffinity", "cahce", HOST)))
    ));
}

#[test]
fn a_daemon_set_crowded_out_by_another() {
    let each = |name| daemon_set(name, &requests("cpu: 1"));
    assert_snapshot!(shown(&dump(), &(each("logs") + &each("metrics"))));
}

#[test]
fn two_workloads_on_a_claim_for_one_pod() {
    let each = |name| stateful_set(name, 1, MOUNT);
    assert_snapshot!(shown(
        POOLS,
        &(claim("ReadWriteOncePod") + &each("web") + &each("backup"))
    ));
}

#[test]
fn small_pods_that_come_first_leave_no_node_for_a_large_one() {
    let small = stateful_set("small", 2, &requests("cpu: 1"));
    let nodes = "version: 1\npools:\n  - {name: general, count: 2, allocatable: {cpu: 2, memory: 8Gi, pods: 10}}\n";
    assert_snapshot!(shown(
        nodes,
        &(small + &stateful_set("large", 1, &requests("cpu: 1500m")))
    ));
}
