//! What podlint does not judge leaves a pod `unknown`, and proves no error.

use crate::cluster_support::*;
use crate::support::{Folder, NODES};

const TAINTED: &str = "pools: [{name: a, count: 1, taints: [batch:NoSchedule]}]";

fn queued(pod_spec: &str) -> String {
    job("train", pod_spec).replace(
        "  name: train\n",
        "  name: train\n  labels: {kueue.x-k8s.io/queue-name: team}\n",
    )
}

#[test]
fn each_has_a_reason_of_its_own() {
    let manifests = [
        replicas("gated", 1, "schedulingGates: [{name: example.com/wait}]"),
        replicas("foreign", 1, "schedulerName: volcano"),
        queued(""),
        job("managed", "").replace("parallelism: 1", "managedBy: example.com/other"),
        replicas("plain", 1, "schedulerName: default-scheduler"),
    ]
    .concat();
    assert_eq!(
        verdicts(NODES, &manifests, &[]),
        ["unknown", "unknown", "unknown", "unknown", "fits"]
    );
    let run = Folder::with(&[("nodes.yaml", NODES), ("app.yaml", &manifests)]).run(&[
        "--nodes",
        "nodes.yaml",
        "--format",
        "json",
    ]);
    for reason in [
        "scheduling gate",
        "another scheduler",
        "Kueue",
        "another controller",
    ] {
        assert!(run.stdout.contains(reason), "{reason}: {}", run.stdout);
    }
}

#[test]
fn kueue_may_add_tolerations_and_takes_no_selector_away() {
    assert_eq!(
        judge(TAINTED, &[&job("train", "")], &[]),
        ["error untolerated-taint train"]
    );
    assert_eq!(judge(TAINTED, &[&queued("")], &[]), NONE);
    assert_eq!(
        judge(NODES, &[&queued("nodeSelector: {disktype: hdd}")], &[]),
        ["error unsatisfiable-selector train"]
    );
}

#[test]
fn the_kubelet_still_checks_another_schedulers_pod() {
    let with = |resources: &str| {
        let pod = format!(
            "schedulerName: volcano\ncontainers: [{{name: a, image: a, resources: {{limits: {{{resources}}}}}}}]"
        );
        judge(NODES, &[&replicas("web", 1, &pod)], &[])
    };
    let unknown = "warning unknown-scheduler web";
    assert_eq!(
        with("volcano.sh/vgpu-number: 1"),
        [unknown, "warning exceeds-allocatable web"]
    );
    assert_eq!(with("cpu: 5"), [unknown, "error exceeds-allocatable web"]);
}

#[test]
fn a_validating_policy_counts_once_it_denies() {
    let group = "admissionregistration.k8s.io/v1";
    let rules = "resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]";
    let with = |action: &str| {
        let manifests = replicas("web", 1, "")
            + &object(
                group,
                "ValidatingAdmissionPolicy",
                "strict",
                &format!("spec: {{matchConstraints: {{{rules}}}}}"),
            )
            + &object(
                group,
                "ValidatingAdmissionPolicyBinding",
                "strict",
                &format!("spec: {{policyName: strict, validationActions: [{action}]}}"),
            );
        verdicts(NODES, &manifests, &[])
    };
    assert_eq!(with("Deny"), ["unknown"]);
    assert_eq!(with("Warn"), ["fits"]);
}

#[test]
fn a_preference_that_the_scheduler_cannot_parse_is_no_fit() {
    let with = |value: &str| {
        let term = format!(
            "{{weight: 1, preference: {{matchExpressions: [{{key: disktype, operator: NotIn, values: ['{value}']}}]}}}}"
        );
        let affinity = format!(
            "affinity: {{nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
        );
        verdicts(NODES, &replicas("web", 1, &affinity), &[])
    };
    assert_eq!(with("hdd"), ["fits"]);
    assert_eq!(with("hdd,tape"), ["unknown"]);
}

#[test]
fn metadata_of_an_unusual_form_is_no_fit() {
    let with = |field: &str| {
        verdicts(
            NODES,
            &replicas("web", 1, "").replace("  name: web\n", &format!("  name: web\n  {field}\n")),
            &[],
        )
    };
    for usual in [
        "creationTimestamp: null",
        "creationTimestamp: '2025-01-01T00:00:00Z'",
        "finalizers: [example.com/keep]",
    ] {
        assert_eq!(with(usual), ["fits"], "{usual}");
    }
    assert_eq!(with("creationTimestamp: 'null'"), ["unknown"]);
    assert_eq!(with("finalizers: [/keep]"), ["unknown"]);
}
