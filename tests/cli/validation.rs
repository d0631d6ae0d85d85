//! What the API server or a controller refuses.

use crate::cluster_support::*;
use crate::support::{NODES, deployment};

const INVALID: [&str; 1] = ["error invalid-value web"];

fn container(fields: &str) -> String {
    format!("containers: [{{name: a, image: a, {fields}}}]")
}

/// Each pair is what is taken, and a near form of it that is refused.
fn assert_pairs(make: impl Fn(&str) -> String, pairs: &[(&str, &str)]) {
    for (good, bad) in pairs {
        assert_eq!(judge(NODES, &[&make(good)], &[]), NONE, "{good}");
        assert_eq!(judge(NODES, &[&make(bad)], &[]), INVALID, "{bad}");
        assert_eq!(verdicts(NODES, &make(bad), &[]), ["rejected"], "{bad}");
    }
}

#[test]
fn a_containers_fields() {
    let make = |fields: &str| {
        replicas(
            "web",
            1,
            &format!("volumes: [{{name: data}}]\n{}", container(fields)),
        )
    };
    assert_pairs(
        make,
        &[
            (
                "volumeMounts: [{name: data, mountPath: /a}]",
                "volumeMounts: [{name: date, mountPath: /a}]",
            ),
            (
                "volumeMounts: [{name: data, mountPath: /a}, {name: data, mountPath: /b}]",
                "volumeMounts: [{name: data, mountPath: /a}, {name: data, mountPath: /a}]",
            ),
            (
                "volumeMounts: [{name: data, mountPath: /a, subPath: b}]",
                "volumeMounts: [{name: data, mountPath: /a, subPath: /b}]",
            ),
            ("imagePullPolicy: ''", "imagePullPolicy: always"),
            (
                "env: [{name: A, value: '', valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]",
                "env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]",
            ),
            (
                "env: [{name: A, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['a']\"}}}]",
                "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]",
            ),
            (
                "livenessProbe: {tcpSocket: {port: 80}}",
                "livenessProbe: {tcpSocket: {port: '80'}}",
            ),
            (
                "readinessProbe: {successThreshold: 2, grpc: {port: 80}}",
                "startupProbe: {successThreshold: 2, grpc: {port: 80}}",
            ),
            (
                "lifecycle: {preStop: {sleep: {seconds: 30}}}",
                "lifecycle: {preStop: {sleep: {seconds: 31}}}",
            ),
            (
                "securityContext: {seccompProfile: {type: Localhost, localhostProfile: a}}",
                "securityContext: {seccompProfile: {type: Localhost}}",
            ),
            (
                "securityContext: {privileged: true}",
                "securityContext: {privileged: true, allowPrivilegeEscalation: false}",
            ),
        ],
    );
}

#[test]
fn a_pods_fields() {
    assert_pairs(
        |spec| replicas("web", 1, spec),
        &[
            (
                "initContainers: [{name: init, image: a}]",
                "initContainers: [{name: app, image: a}]",
            ),
            (
                "volumes: [{name: a}, {name: b}]",
                "volumes: [{name: a}, {name: a}]",
            ),
            (
                "volumes: [{name: a, secret: {secretName: a, defaultMode: 0644}}]",
                "volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]",
            ),
            (
                "volumes: [{name: a, emptyDir: {}, hostPath: null}]",
                "volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]",
            ),
            ("restartPolicy: Always", "restartPolicy: OnFailure"),
            ("dnsPolicy: Default", "dnsPolicy: None"),
            (
                "priority: 0\npriorityClassName: unseen",
                "priority: 0\npriorityClassName: system-node-critical",
            ),
        ],
    );
}

#[test]
fn a_jobs_fields() {
    let make = |fields: &str| job("web", "").replace("parallelism: 1", fields);
    assert_pairs(
        make,
        &[
            (
                "selector: {matchLabels: {app: web}}\n  manualSelector: true",
                "selector: {matchLabels: {app: web}}",
            ),
            (
                "selector: {}\n  manualSelector: true",
                "selector: {matchLabels: {app: other}}\n  manualSelector: true",
            ),
            (
                "completionMode: Indexed",
                "completionMode: Indexed\n  parallelism: 2",
            ),
            ("backoffLimit: 0", "backoffLimit: -1"),
        ],
    );
    let unstated = job("web", "").replace("restartPolicy: Never", "hostname: a");
    assert_eq!(judge(NODES, &[&unstated], &[]), INVALID);
}

#[test]
fn a_stateful_sets_name_must_leave_room_for_its_hash() {
    let level = |length: usize| {
        let set = deployment("web", 1, "")
            .replace("Deployment", "StatefulSet")
            .replace("name: web", &format!("name: {}", "x".repeat(length)));
        judge(NODES, &[&set], &[])
            .concat()
            .split(' ')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        [52, 53, 61, 62].map(level),
        ["", "warning", "warning", "error"]
    );
}

#[test]
fn what_another_tool_fills_in_or_merges_is_no_error() {
    let mounts = container("volumeMounts: [{name: data, mountPath: /a}]");
    let templated = replicas(
        "web",
        1,
        &format!("volumes: [{{name: '${{VOLUME}}'}}]\n{mounts}"),
    );
    let patch = replicas("web", 1, &mounts.replace("image: a, ", ""));
    assert_eq!(judge(NODES, &[&templated], &[]), NONE);
    assert_eq!(judge(NODES, &[&patch], &[]), NONE);
    let blank = replicas("web", 1, "serviceAccountName: RELEASE-NAME-web");
    assert_eq!(judge(NODES, &[&blank], &[]), ["warning invalid-value web"]);
    assert_eq!(verdicts(NODES, &blank, &[]), ["unknown"]);
}

#[test]
fn a_misspelt_field_is_not_missing_too() {
    let spec = format!(
        "volumes: [{{name: data}}]\n{}",
        container("volumeMounts: [{name: data, mountpath: /a}]")
    );
    assert_eq!(
        judge(NODES, &[&replicas("web", 1, &spec)], &[]),
        ["error unknown-field web"]
    );
}

#[test]
fn a_limit_range_supplies_a_devices_limit_only_to_a_bare_pod() {
    let nodes = "pools: [{name: a, allocatable: {example.com/fpga: 1}}]";
    let range = "{apiVersion: v1, kind: LimitRange, metadata: {name: a}, spec: {limits: [{type: Container, default: {example.com/fpga: 1}}]}}\n";
    let spec = container("resources: {requests: {example.com/fpga: 1}}");
    let pod =
        format!("---\n{{apiVersion: v1, kind: Pod, metadata: {{name: web}}, spec: {{{spec}}}}}\n");
    assert_eq!(judge(nodes, &[&format!("{range}{pod}")], &[]), NONE);
    assert_eq!(judge(nodes, &[&pod], &[]), INVALID);
    assert_eq!(
        judge(
            nodes,
            &[&format!("{range}{}", replicas("web", 1, &spec))],
            &[]
        ),
        INVALID
    );
}

#[test]
fn a_claim_template_takes_the_place_of_a_volume() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n";
    let set = |volume: &str| {
        let spec = format!(
            "volumes: [{{name: {volume}, hostPath: {{path: /a}}}}]\n{}",
            container("volumeMounts: [{name: data, mountPath: /a}]")
        );
        let claims = "  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]\n";
        format!(
            "{namespace}{}{claims}",
            deployment("web", 1, &spec).replace("Deployment", "StatefulSet")
        )
    };
    assert_eq!(judge(NODES, &[&set("data")], &[]), NONE);
    assert_eq!(
        judge(NODES, &[&set("logs")], &[]),
        ["error pod-security web"]
    );
}

#[test]
fn an_overhead_must_be_that_of_the_class() {
    let class = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}, handler: a, overhead: {podFixed: {cpu: 100m}}}\n";
    let make = |overhead: &str| {
        format!(
            "{class}{}",
            replicas(
                "web",
                1,
                &format!("runtimeClassName: a\noverhead: {overhead}")
            )
        )
    };
    assert_pairs(
        make,
        &[
            ("{cpu: 0.1}", "{cpu: 200m}"),
            ("{}", "{cpu: 100m, memory: 1Mi}"),
        ],
    );
}
