//! Manifests that resemble a fault, and are none.

use super::*;

#[track_caller]
fn assert_silent(nodes: &str, manifests: &str) {
    let report = folder(nodes, manifests).report(&ARGS);
    assert_eq!(
        report["findings"].as_array().unwrap().len(),
        0,
        "{manifests}{:#}",
        report["findings"]
    );
    assert_ne!(
        report["workloads"].as_array().unwrap().len(),
        0,
        "nothing was checked: {manifests}"
    );
}

#[test]
fn selectors_that_some_node_may_meet() {
    assert_silent(POOLS, &web("nodeSelector: {kubernetes.io/arch: arm64}"));
    assert_silent(POOLS, &web("nodeName: any-name"));
    assert_silent(&dump(), &web("nodeSelector: {disktype: \"${DISK}\"}"));
    assert_silent(
        &dump(),
        &web(&node_terms(&["{key: rack, operator: NotIn, values: [a]}"])),
    );
    let either = [
        "{key: disktype, operator: In, values: [nvme]}",
        "{key: disktype, operator: In, values: [ssd]}",
    ];
    assert_silent(&dump(), &web(&node_terms(&either)));
}

#[test]
fn a_retired_label_beside_its_successor() {
    let terms = [
        "{key: beta.kubernetes.io/os, operator: Exists}",
        "{key: kubernetes.io/os, operator: Exists}",
    ];
    assert_silent(POOLS, &web(&node_terms(&terms)));
}

#[test]
fn taints_that_do_not_keep_the_pod_off() {
    let on_gpu = |more: &str| web(&format!("nodeSelector: {{pool: gpu}}\n{more}"));
    assert_silent(&dump(), &on_gpu("tolerations: [{operator: Exists}]"));
    assert_silent(
        &dump().replace("NoSchedule", "PreferNoSchedule"),
        &on_gpu(""),
    );
    assert_silent(&dump(), &web("nodeName: gpu-1"));
    assert_silent(
        &dump().replace("spec: {}", "spec: {unschedulable: true}"),
        &daemon_set("agent", ""),
    );
}

#[test]
fn sizes_that_fit() {
    assert_silent(&dump(), &stateful_set("web", 1, &requests("cpu: 4")));
    assert_silent(
        &dump(),
        &web(&container(
            "resources: {requests: {cpu: 1}, limits: {cpu: 64}}",
        )),
    );
    let init = "initContainers: [{name: init, image: init, resources: {requests: {cpu: 3}}}]\n";
    assert_silent(
        &dump(),
        &stateful_set("web", 1, &format!("{init}{}", requests("cpu: 3"))),
    );
}

#[test]
fn quantities_that_mean_what_they_say() {
    assert_silent(POOLS, &web(&requests("cpu: 0.5, memory: 512M")));
    assert_silent(POOLS, &web(&requests("memory: 134217728")));
    assert_silent(POOLS, &web(&requests("memory: 1181116006400m")));
}

#[test]
fn replicas_that_have_room() {
    assert_silent(
        POOLS,
        &stateful_set("web", 4, &pod_term("podAntiAffinity", "web", HOST)),
    );
    assert_silent(
        &dump(),
        &stateful_set("web", 4, &spread("nodeTaintsPolicy: Honor")),
    );
    assert_silent(
        &dump(),
        &stateful_set("web", 4, &pod_term("podAntiAffinity", "other", HOST)),
    );
}

#[test]
fn updates_that_go_through() {
    let apart = pod_term("podAntiAffinity", "web", HOST);
    assert_silent(POOLS, &deployment("web", 4, &apart));
    assert_silent(
        &dump(),
        &(deployment("web", 2, &apart) + "  strategy: {type: Recreate}\n"),
    );
    assert_silent(
        &dump(),
        &deployment(
            "web",
            2,
            &format!("{apart}        matchLabelKeys: [pod-template-hash]"),
        ),
    );
}

#[test]
fn neighbours_that_get_along() {
    let tcp = daemon_set("ingress", &container(HOST_PORT));
    assert_silent(
        POOLS,
        &(tcp
            + &daemon_set(
                "quic",
                &container(&HOST_PORT.replace('}', ", protocol: UDP}")),
            )),
    );
    let elsewhere = web("").replace("  name: web\n", "  name: web\n  namespace: shop\n");
    assert_silent(
        POOLS,
        &(daemon_set("agent", &pod_term("podAntiAffinity", "web", HOST)) + &elsewhere),
    );
    assert_silent(POOLS, &web(&pod_term("podAffinity", "web", HOST)));
}

#[test]
fn classes_of_a_kind_that_the_inventory_does_not_list() {
    assert_silent(POOLS, &web("priorityClassName: high\nruntimeClassName: vm"));
}
