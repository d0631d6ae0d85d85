//! A pod that cannot run even on an empty cluster.

use insta::assert_snapshot;

use super::*;

fn pod(metadata: &str, spec: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\n  {metadata}\nspec:\n  {}",
        spec.replace('\n', "\n  ")
    )
}

#[test]
fn two_blockers_of_a_bare_pod() {
    let spec = format!(
        "nodeSelector: {{disktype: ssd-pro}}\n{}",
        requests("memory: 16Gi, cpu: 12")
    );
    assert_snapshot!(shown(&dump(), &pod("", &spec)));
}

#[test]
fn a_pod_with_an_owner() {
    let owner = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d4f, uid: a, controller: true}]";
    assert_snapshot!(shown(
        &dump(),
        &pod(
            owner,
            &format!("nodeSelector: {{disk-type: ssd}}\n{}", container(""))
        )
    ));
}

#[test]
fn labels_on_different_nodes() {
    assert_snapshot!(shown(
        &dump(),
        &web("nodeSelector:\n  tier: front\n  disktype: ssd")
    ));
}

#[test]
fn labels_on_different_pools() {
    assert_snapshot!(shown(
        POOLS,
        &web(&format!("nodeSelector:\n  disktype: hdd\n  {ZONE}: b"))
    ));
}

#[test]
fn a_zone_that_no_pool_has() {
    assert_snapshot!(shown(POOLS, &web(&format!("nodeSelector: {{{ZONE}: c}}"))));
}

#[test]
fn a_hostname_with_a_slip() {
    assert_snapshot!(shown(
        &dump(),
        &web(&format!("nodeSelector: {{{HOST}: worker2}}"))
    ));
}

#[test]
fn no_term_matches() {
    let terms = [
        "{key: disktype, operator: In, values: [sdd]}",
        "{key: tier, operator: Exists}, {key: pool, operator: Exists}",
    ];
    assert_snapshot!(shown(&dump(), &web(&node_terms(&terms))));
}

#[test]
fn a_toleration_with_the_wrong_value() {
    assert_snapshot!(shown(
        &dump(),
        &web("nodeSelector: {pool: gpu}\ntolerations:\n  - {key: gpu, value: present}")
    ));
}

#[test]
fn a_cordoned_node() {
    let nodes = dump().replacen("spec: {}", "spec: {unschedulable: true}", 1);
    assert_snapshot!(shown(&nodes, &web("nodeSelector: {disktype: ssd}")));
}

#[test]
fn only_a_tainted_pool_is_large_enough() {
    assert_snapshot!(shown(POOLS, &web(&requests("cpu: 3"))));
}

#[test]
fn a_request_that_lost_its_suffix() {
    assert_snapshot!(shown(&dump(), &web(&requests("cpu: 250"))));
}

#[test]
fn a_device_that_is_misspelt() {
    assert_snapshot!(shown(
        &dump(),
        &web(&container("resources: {limits: {nvidia.com/gpus: 1}}"))
    ));
}

#[test]
fn a_sum_of_defaulted_requests() {
    let range = "spec:\n  limits:\n    - {type: Container, defaultRequest: {cpu: 500m}}";
    let spec = "runtimeClassName: vm\ncontainers:\n  - name: app\n    image: app\n    resources: {limits: {cpu: 8}}\n  \
                - {name: proxy, image: proxy}";
    let manifests = [
        object("v1", "LimitRange", "defaults", range),
        object(
            "node.k8s.io/v1",
            "RuntimeClass",
            "vm",
            "handler: vm\noverhead: {podFixed: {cpu: 250m}}",
        ),
        web(spec),
    ];
    assert_snapshot!(shown(&dump(), &manifests.concat()));
}

#[test]
fn a_selector_from_a_runtime_class() {
    let class = object(
        "node.k8s.io/v1",
        "RuntimeClass",
        "vm",
        "handler: vm\nscheduling: {nodeSelector: {kvm: \"true\"}}",
    );
    assert_snapshot!(shown(POOLS, &(class + &web("runtimeClassName: vm"))));
}

#[test]
fn a_daemon_set_gets_its_namespaces_selector() {
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: default\n  annotations:\n    \
                     scheduler.alpha.kubernetes.io/node-selector: tier=front\n";
    assert_snapshot!(shown(
        &dump(),
        &format!("{namespace}{}", daemon_set("agent", ""))
    ));
}

#[test]
fn a_daemon_set_too_large_for_some_nodes() {
    assert_snapshot!(shown(&dump(), &daemon_set("agent", &requests("cpu: 3"))));
}

#[test]
fn the_restricted_profile() {
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: default\n  labels:\n    \
                     pod-security.kubernetes.io/enforce: restricted\n";
    assert_snapshot!(shown(
        POOLS,
        &format!("{namespace}{}", web("hostPID: true"))
    ));
}

#[test]
fn figures_that_a_quota_demands() {
    let quota = object(
        "v1",
        "ResourceQuota",
        "budget",
        "spec:\n  hard:\n    cpu: 4\n    limits.memory: 8Gi",
    );
    assert_snapshot!(shown(
        POOLS,
        &(quota + &web(&(requests("cpu: 1") + "  - {name: proxy, image: proxy}")))
    ));
}

#[test]
fn a_request_above_a_limit_ranges_maximum() {
    let range = object(
        "v1",
        "LimitRange",
        "bounds",
        "spec:\n  limits:\n    - {type: Container, max: {memory: 1Gi}}",
    );
    assert_snapshot!(shown(POOLS, &(range + &web(&requests("memory: 2Gi")))));
}

#[test]
fn a_storage_class_that_is_missing() {
    let claim = claim("ReadWriteOnce").replace("spec:", "spec:\n  storageClassName: gp2");
    assert_snapshot!(shown(
        &format!("{POOLS}storageClasses: [gp3, io2]\n"),
        &(claim + &stateful_set("web", 1, MOUNT))
    ));
}

#[test]
fn nodes_with_different_taints() {
    let nodes = POOLS.replace(
        "    labels: {disktype: ssd}",
        "    taints: [\"node-role.kubernetes.io/control-plane:NoSchedule\"]",
    );
    assert_snapshot!(shown(&nodes, &web("")));
}
