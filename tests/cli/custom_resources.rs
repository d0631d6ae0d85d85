//! Pods that an operator makes.

use crate::gitops_support::*;
use crate::support::NODES;

/// Each with `PLACE` where its placement goes, and `SIZE` where its resources do.
const KINDS: [(&str, &str, &str); 20] = [
    ("argoproj.io/v1alpha1", "Rollout", "template: TEMPLATE"),
    (
        "argoproj.io/v1alpha1",
        "Workflow",
        "{PLACE, templates: [{name: a, container: {image: a, SIZE}}]}",
    ),
    (
        "argoproj.io/v1alpha1",
        "CronWorkflow",
        "workflowSpec: {templates: [{PLACE, script: {image: a, SIZE}}]}",
    ),
    ("serving.knative.dev/v1", "Service", "template: TEMPLATE"),
    (
        "keda.sh/v1alpha1",
        "ScaledJob",
        "jobTargetRef: {template: TEMPLATE}",
    ),
    ("apps.kruise.io/v1alpha1", "CloneSet", "template: TEMPLATE"),
    (
        "apps.kruise.io/v1beta1",
        "StatefulSet",
        "template: TEMPLATE",
    ),
    ("monitoring.coreos.com/v1", "Prometheus", "{PLACE, SIZE}"),
    ("monitoring.coreos.com/v1", "Alertmanager", "{PLACE, SIZE}"),
    (
        "opentelemetry.io/v1beta1",
        "OpenTelemetryCollector",
        "{PLACE, SIZE}",
    ),
    (
        "postgresql.cnpg.io/v1",
        "Cluster",
        "{instances: 1, affinity: {PLACE, topologyKey: a}, SIZE}",
    ),
    (
        "kafka.strimzi.io/v1beta2",
        "Kafka",
        "kafka: {replicas: 1, template: {pod: {PLACE}}, SIZE}",
    ),
    (
        "kafka.strimzi.io/v1beta2",
        "KafkaNodePool",
        "{replicas: 1, template: {pod: {PLACE}}, SIZE}",
    ),
    (
        "elasticsearch.k8s.elastic.co/v1",
        "Elasticsearch",
        "nodeSets: [{count: 1, podTemplate: TEMPLATE}]",
    ),
    (
        "kibana.k8s.elastic.co/v1",
        "Kibana",
        "{count: 1, podTemplate: TEMPLATE}",
    ),
    (
        "ray.io/v1",
        "RayCluster",
        "headGroupSpec: {template: TEMPLATE}",
    ),
    (
        "ray.io/v1",
        "RayCluster",
        "workerGroupSpecs: [{replicas: 1, template: TEMPLATE}]",
    ),
    (
        "serving.kserve.io/v1beta1",
        "InferenceService",
        "predictor: {PLACE, model: {SIZE}}",
    ),
    (
        "serving.kserve.io/v1beta1",
        "InferenceService",
        "predictor: {PLACE, containers: [{name: a, image: a, SIZE}]}",
    ),
    ("kubeflow.org/v1", "Notebook", "template: TEMPLATE"),
];

fn all_kinds(disk: &str, cpu: u32) -> Vec<String> {
    let folder = repo(&[]);
    for (index, (api_version, kind, spec)) in KINDS.into_iter().enumerate() {
        let spec = spec
            .replace(
                "TEMPLATE",
                "{spec: {PLACE, containers: [{name: a, image: a, SIZE}]}}",
            )
            .replace("PLACE", &format!("nodeSelector: {{disktype: {disk}}}"))
            .replace("SIZE", &format!("resources: {{requests: {{cpu: {cpu}m}}}}"));
        folder.write(
            &format!("{index:02}.yaml"),
            object(api_version, kind, &format!("own-{index}"), &spec),
        );
    }
    folder.findings(&with_nodes(&[]))
}

#[test]
fn each_kind_has_its_placement_and_size_checked() {
    let in_each = |rule| {
        (0..KINDS.len())
            .map(|index| format!("error {rule} {index:02}.yaml:6"))
            .collect::<Vec<_>>()
    };
    assert_eq!(all_kinds("ssd", 100), [""; 0]);
    assert_eq!(all_kinds("hdd", 100), in_each("unsatisfiable-selector"));
    assert_eq!(all_kinds("ssd", 9000), in_each("exceeds-allocatable"));
}

#[test]
fn look_alikes_are_silent() {
    let containers = "{spec: {containers: [{name: '*', resources: {requests: {cpu: 64}}}]}}";
    let objects = [
        object(
            "cilium.io/v2alpha1",
            "CiliumL2AnnouncementPolicy",
            "a",
            "nodeSelector: {matchLabels: {rack: a}}",
        ),
        object(
            "upgrade.cattle.io/v1",
            "Plan",
            "a",
            "nodeSelector: {matchExpressions: [{key: a, operator: Exists}]}",
        ),
        object(
            "kyverno.io/v1",
            "ClusterPolicy",
            "a",
            &format!("rules: [{{validate: {{pattern: {containers}}}}}]"),
        ),
        object(
            "cluster.x-k8s.io/v1beta1",
            "Cluster",
            "a",
            &format!("affinity: {{{HDD}}}"),
        ),
        object(
            "opentelemetry.io/v1beta1",
            "OpenTelemetryCollector",
            "a",
            &format!("{{mode: sidecar, {HDD}}}"),
        ),
    ];
    let report = repo(&[("a.yaml", &objects.concat())]).report(&with_nodes(&[]));
    assert_eq!(
        (
            report["findings"].as_array().unwrap().len(),
            workloads(&report).len()
        ),
        (0, 0)
    );
}

#[test]
fn what_the_operator_adds_is_not_called_missing() {
    let labels = "{pod-security.kubernetes.io/enforce: restricted}";
    let objects = [
        format!("apiVersion: v1\nkind: Namespace\nmetadata: {{name: default, labels: {labels}}}\n"),
        object("v1", "ResourceQuota", "a", "hard: {limits.cpu: 10}"),
        object(
            "monitoring.coreos.com/v1",
            "Prometheus",
            "a",
            "containers: [{name: config-reloader}]",
        ),
    ];
    assert_eq!(
        repo(&[("a.yaml", &objects.concat())]).findings(&with_nodes(&[])),
        [""; 0]
    );
}

#[test]
fn what_the_operator_may_override_is_no_error() {
    let templates =
        "[{name: all, dag: {}, nodeSelector: {disktype: ssd}}, {name: a, container: {image: a}}]";
    let workflow = object(
        "argoproj.io/v1alpha1",
        "Workflow",
        "a",
        &format!("{HDD}\ntemplates: {templates}"),
    );
    assert_eq!(
        repo(&[("a.yaml", &workflow)]).findings(&with_nodes(&[])),
        ["warning unsatisfiable-selector a.yaml:6"]
    );

    let template = "{spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 3}}}]}}";
    let group =
        format!("workerGroupSpecs: [{{replicas: 9, maxReplicas: 2, template: {template}}}]");
    let ray = object("ray.io/v1", "RayCluster", "a", &group);
    assert_eq!(
        repo(&[("a.yaml", &ray)]).findings(&with_nodes(&[])),
        [""; 0]
    );

    let service = object(
        "serving.kserve.io/v1beta1",
        "InferenceService",
        "a",
        "predictor: {model: {runtime: own}}",
    );
    let folder = repo(&[("a.yaml", &service)]);
    folder.write(
        ".nodes/nodes.yaml",
        format!("{NODES}    taints: ['gpu:NoSchedule']\n"),
    );
    assert_eq!(
        workloads(&folder.report(&with_nodes(&[]))),
        ["default/a unknown"]
    );
}

#[test]
fn the_config_extends_the_table() {
    let pod = "{containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}";
    let fleet = object(
        "example.com/v1",
        "Fleet",
        "a",
        &format!("groups:\n- {{size: 4, pod: {pod}}}\n- {{pod: {{{HDD}}}}}"),
    );
    let folder = repo(&[("a.yaml", &fleet)]);
    assert_eq!(folder.findings(&with_nodes(&[])), [""; 0]);
    folder.write(
        "podlint.yaml",
        "customResources: [{group: example.com, kind: Fleet, path: 'spec.groups[].pod', replicas: size}]",
    );
    assert_eq!(
        folder.findings(&with_nodes(&[])),
        [
            "error too-many-replicas a.yaml:7",
            "error unsatisfiable-selector a.yaml:8"
        ]
    );
}
