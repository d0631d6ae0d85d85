//! What depends on the cluster's version of Kubernetes.

use crate::cluster_support::*;
use crate::support::{Folder, NODES};

const POD_LEVEL: &str = "resources: {requests: {cpu: 1}}";

fn on(version: &str, manifest: &str) -> Vec<String> {
    let flag = ["--kubernetes-version", version];
    judge(
        NODES,
        &[manifest],
        if version.is_empty() { &[] } else { &flag },
    )
}

fn in_profile(labels: &str, pod_spec: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: default, labels: {{{labels}}}}}}}\n{}",
        replicas("web", 1, pod_spec)
    )
}

#[test]
fn a_field_is_refused_then_dropped_then_taken() {
    let web = replicas("web", 1, POD_LEVEL);
    assert_eq!(on("1.31", &web), ["error unsupported-feature web"]);
    assert_eq!(on("1.32", &web), ["warning unsupported-feature web"]);
    assert_eq!(on("1.34", &web), NONE);
    assert_eq!(on("", &web), NONE);
    let verdict = |version| verdicts(NODES, &web, &["--kubernetes-version", version]).concat();
    assert_eq!(
        ["1.31", "1.32", "1.34"].map(verdict),
        ["rejected", "unknown", "fits"]
    );
}

#[test]
fn a_pool_file_states_the_version_and_the_gates() {
    let web = replicas("web", 1, POD_LEVEL);
    let with = |lines: &str| judge(&format!("{NODES}{lines}"), &[&web], &[]);
    assert_eq!(
        with("kubernetesVersion: '1.30'"),
        ["error unsupported-feature web"]
    );
    assert_eq!(
        with("kubernetesVersion: '1.33'\nfeatureGates: [PodLevelResources]"),
        NONE
    );
}

#[test]
fn kubelets_give_only_a_warning_before_and_after_folding() {
    let dump = "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {nodeInfo: {kubeletVersion: v1.30.4-eks-a737599}}}";
    let folded = Folder::with(&[("nodes.yaml", dump)])
        .run(&["nodes", "nodes.yaml"])
        .stdout;
    let web = replicas("web", 1, POD_LEVEL);
    for nodes in [dump, &folded] {
        assert_eq!(
            judge(nodes, &[&web], &[]),
            ["warning unsupported-feature web"]
        );
        assert_eq!(
            judge(nodes, &[&web], &["--kubernetes-version", "1.34"]),
            NONE
        );
    }
}

#[test]
fn what_a_later_release_takes_is_no_error_unless_the_version_is_stated() {
    for (spec, rule) in [
        (
            "tolerations: [{key: a, operator: Gt, value: '5'}]",
            "invalid-value",
        ),
        (
            "volumes: [{name: a, emptyDir: {mode: 448}}]",
            "unsupported-feature",
        ),
        ("schedulingGroup: {podGroupName: a}", "unsupported-feature"),
    ] {
        let web = replicas("web", 1, spec);
        assert_eq!(on("", &web), [format!("warning {rule} web")]);
        assert_eq!(verdicts(NODES, &web, &[]), ["unknown"]);
        assert_eq!(on("1.34", &web), [format!("error {rule} web")]);
    }
}

#[test]
fn numeric_tolerations_compare_the_taints_value() {
    let nodes = "featureGates: [TaintTolerationComparisonOperators]\npools: [{name: a, taints: ['sla=950:NoSchedule']}]";
    let with = |test: &str| {
        judge(
            nodes,
            &[&replicas(
                "web",
                1,
                &format!("tolerations: [{{key: sla, {test}}}]"),
            )],
            &[],
        )
    };
    assert_eq!(with("operator: Gt, value: '900'"), NONE);
    assert_eq!(
        with("operator: Lt, value: '900'"),
        ["error untolerated-taint web"]
    );
}

#[test]
fn pod_security_follows_the_older_of_the_server_and_the_namespace() {
    const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
    let probe = in_profile(
        &format!("{ENFORCE}: baseline"),
        "containers: [{name: a, image: a, livenessProbe: {tcpSocket: {host: a, port: 1}}}]",
    );
    assert_eq!(on("1.33", &probe), NONE);
    assert_eq!(on("1.34", &probe), ["error pod-security web"]);
    let root = "hostUsers: false\ncontainers: [{name: a, image: a, securityContext: {allowPrivilegeEscalation: false, \
        capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}}]";
    let latest = in_profile(&format!("{ENFORCE}: restricted"), root);
    let pinned = in_profile(
        &format!("{ENFORCE}: restricted, {ENFORCE}-version: v1.34"),
        root,
    );
    assert_eq!(on("1.35", &latest), NONE);
    assert_eq!(on("", &latest), ["warning pod-security web"]);
    assert_eq!(on("1.34", &latest), ["error pod-security web"]);
    assert_eq!(on("1.35", &pinned), ["error pod-security web"]);
}

#[test]
fn what_is_dropped_is_not_validated() {
    let restarting = replicas(
        "web",
        1,
        "containers: [{name: a, image: a, restartPolicy: always}]",
    );
    assert_eq!(on("1.33", &restarting), ["error invalid-value web"]);
    assert_eq!(on("1.34", &restarting), ["warning invalid-value web"]);
    assert_eq!(on("1.35", &restarting), ["error invalid-value web"]);
    let image = replicas("web", 1, "volumes: [{name: Model, image: {reference: a}}]");
    assert_eq!(on("1.34", &image), ["warning unsupported-feature web"]);
    assert_eq!(on("1.35", &image), ["error invalid-value web"]);
}
