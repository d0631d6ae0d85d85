//! All that may run pods is counted once: as a workload, or as unchecked.

use proptest::collection::vec;
use proptest::prelude::*;

use super::{NODES, lint, seeded};

const POD: &str = "{containers: [{name: app, image: app}]}";

/// Each with `NAME` for its name, and with whether it may run pods.
const OBJECTS: [(&str, &str, &str, bool); 16] = [
    ("v1", "Pod", "spec: POD", true),
    (
        "batch/v1",
        "CronJob",
        "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: POD}}}}",
        true,
    ),
    (
        "apps/v1",
        "Deploymnet",
        "spec: {template: {spec: POD}}",
        true,
    ),
    (
        "example.com/v1",
        "Runner",
        "spec: {worker: {template: {spec: POD}}}",
        true,
    ),
    (
        "example.com/v1",
        "Database",
        "spec: {nodeSelector: {disk: ssd}}",
        true,
    ),
    (
        "operators.coreos.com/v1alpha1",
        "Subscription",
        "spec: {name: logging}",
        true,
    ),
    (
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "spec: {chartRef: {kind: OCIRepository, name: web}}",
        true,
    ),
    (
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        "spec: {path: ./elsewhere}",
        true,
    ),
    (
        "argoproj.io/v1alpha1",
        "Application",
        "spec: {source: {repoURL: charts.example, chart: web}}",
        true,
    ),
    (
        "argoproj.io/v1alpha1",
        "Application",
        "spec: {source: {path: '{{ path }}'}, destination: {name: far}}",
        true,
    ),
    (
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "spec: {generators: [{scmProvider: {}}]}",
        true,
    ),
    (
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "spec: {generators: [{list: {elements: []}}]}",
        true,
    ),
    (
        "fluxcd.controlplane.io/v1",
        "ResourceSet",
        "spec: {inputs: [{}], resources: [{apiVersion: v1, kind: Pod, metadata: {name: NAME}, spec: POD}]}",
        true,
    ),
    ("v1", "ConfigMap", "data: {nodeSelector: none}", false),
    ("v1", "Service", "spec: {selector: {app: web}}", false),
    (
        "source.toolkit.fluxcd.io/v1",
        "HelmRepository",
        "spec: {url: 'https://charts.example'}",
        false,
    ),
];

/// Ways in which a file in `apps` is deployed. The last has two overlays that deploy it alike.
const LAYOUTS: [&[(&str, &str)]; 5] = [
    &[],
    &[("apps/kustomization.yaml", "resources: [all.yaml]")],
    &[(
        "root.yaml",
        "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: root}, spec: {path: apps}}",
    )],
    &[(
        "apps/root.yaml",
        "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: root}, spec: {source: {path: apps}}}",
    )],
    &[
        ("apps/kustomization.yaml", "resources: [all.yaml]"),
        ("a/kustomization.yaml", "resources: [../apps]"),
        ("b/kustomization.yaml", "resources: [../apps]"),
    ],
];

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn each_object_is_in_exactly_one_bucket(kinds in vec(0..OBJECTS.len(), 1..8), layout in 0..LAYOUTS.len()) {
        let name = |place: usize| format!("object-{place}");
        let document = |(place, &kind): (usize, &usize)| {
            let (api_version, kind, rest, _) = OBJECTS[kind];
            let text = format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: NAME}}\n{rest}\n");
            text.replace("NAME", &name(place)).replace("POD", POD)
        };
        let text: String = kinds.iter().enumerate().map(document).collect();
        let outcome = lint(&[&[("nodes.yaml", NODES), ("apps/all.yaml", &text)], LAYOUTS[layout]].concat());
        for (place, &kind) in kinds.iter().enumerate() {
            let checked = outcome.workloads.iter().filter(|workload| workload.id.name == name(place));
            let unchecked = outcome.skipped.iter().filter(|skipped| skipped.unchecked);
            let unchecked = unchecked.filter(|skipped| skipped.object.as_ref().is_some_and(|what| what.ends_with(&name(place))));
            prop_assert_eq!(checked.count() + unchecked.count(), usize::from(OBJECTS[kind].3), "{:?}", OBJECTS[kind]);
        }
    }
}
