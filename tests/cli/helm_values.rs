//! The scheduling blocks in the values of charts that are not rendered.

use crate::gitops_support::*;

fn findings(files: &[(&str, &str)]) -> Vec<String> {
    repo(files).findings(&with_nodes(&[]))
}

fn warning(place: &str) -> [String; 1] {
    [format!("warning unsatisfiable-selector {place}")]
}

#[test]
fn each_block_is_checked_at_any_depth() {
    let terms = "{nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}";
    let spread =
        "{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}";
    let spec = format!(
        "values:\n  a: {{b: [{{{HDD}}}]}}\n  \
         c: {{affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {terms}}}}}}}\n  \
         d: {{topologySpreadConstraints: [{spread}]}}\n  e: {{resources: {{requests: {{cpu: 64}}}}}}"
    );
    assert_eq!(
        findings(&[("a.yaml", &helm_release("web", &spec))]),
        [
            "warning unsatisfiable-selector a.yaml:7",
            "warning unsatisfiable-selector a.yaml:8",
            "warning missing-topology-key a.yaml:9",
            "warning exceeds-allocatable a.yaml:10"
        ]
    );
}

#[test]
fn values_from_a_config_map_a_secret_or_a_generator() {
    let release = |kind| helm_release("web", &format!("valuesFrom: [{{kind: {kind}, name: web}}]"));
    let store = |kind, field| {
        format!(
            "apiVersion: v1\nkind: {kind}\nmetadata: {{name: web}}\n{field}:\n  values.yaml: |\n    a: 1\n    {HDD}\n"
        )
    };
    for (kind, field) in [("ConfigMap", "data"), ("Secret", "stringData")] {
        assert_eq!(
            findings(&[("a.yaml", &release(kind)), ("b.yaml", &store(kind, field))]),
            warning("b.yaml:7")
        );
    }
    let generator =
        "resources: [a.yaml]\nconfigMapGenerator: [{name: web, files: [values.yaml=own.yaml]}]";
    let folder = repo(&[
        ("a.yaml", &release("ConfigMap")),
        ("kustomization.yaml", generator),
        ("own.yaml", HDD),
    ]);
    assert_eq!(folder.findings(&with_nodes(&[])), warning("own.yaml:1"));
    assert_eq!(
        folder.findings(&with_nodes(&["own.yaml"])),
        warning("own.yaml:1")
    );
}

#[test]
fn a_config_map_in_another_namespace_is_another_one() {
    let release = helm_release("web", "valuesFrom: [{kind: ConfigMap, name: web}]")
        .replace("{name: \"web\"}", "{name: web, namespace: a}");
    let store = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web, namespace: b}}\ndata:\n  values.yaml: '{HDD}'"
    );
    assert_eq!(
        findings(&[("a.yaml", &release), ("b.yaml", &store)]),
        [""; 0]
    );
}

#[test]
fn values_of_an_application() {
    let source = "source:\n  repoURL: https://example.com\n  chart: web\n  helm:";
    for field in ["values: |", "valuesObject:"] {
        let application = application("web", &format!("{source}\n    {field}\n      {HDD}"));
        assert_eq!(
            findings(&[("a.yaml", &application)]),
            warning("a.yaml:11"),
            "{field}"
        );
    }
    let sources = "sources:\n- {repoURL: https://example.com, chart: web, helm: {valueFiles: [$own/env/web.yaml]}}\n- {ref: own}";
    assert_eq!(
        findings(&[
            ("a.yaml", &application("web", sources)),
            ("env/web.yaml", HDD)
        ]),
        warning("env/web.yaml:1")
    );
}

#[test]
fn values_of_a_kustomization() {
    let chart = "helmCharts:\n- name: web\n  repo: https://example.com\n";
    assert_eq!(
        findings(&[(
            "kustomization.yaml",
            &format!("{chart}  valuesInline: {{{HDD}}}")
        )]),
        warning("kustomization.yaml:4")
    );
    assert_eq!(
        findings(&[
            (
                "kustomization.yaml",
                &format!("{chart}  valuesFile: v.yaml")
            ),
            ("v.yaml", HDD)
        ]),
        warning("v.yaml:1")
    );
}

#[test]
fn layers_are_merged_as_helm_merges_them() {
    let over = |values: &str| {
        let release = helm_release(
            "web",
            &format!(
                "chart: {{spec: {{chart: web, sourceRef: {{kind: GitRepository}}}}}}\nvalues: {{app: {values}}}"
            ),
        );
        let defaults = format!("app: {{{HDD}, resources: {{requests: {{cpu: 1}}}}}}");
        findings(&[
            ("a.yaml", &release),
            ("web/Chart.yaml", "name: web"),
            ("web/values.yaml", &defaults),
        ])
    };
    for cure in [
        "{nodeSelector: {disktype: ssd}}",
        "{nodeSelector: {disktype: null}}",
        "{nodeSelector: null}",
        "{enabled: false}",
        "null",
    ] {
        assert_eq!(over(cure), [""; 0], "{cure}");
    }
    for no_cure in [
        "{nodeSelector: {}}",
        "{nodeSelector: {kubernetes.io/os: linux}}",
        "{resources: {limits: {cpu: 64}}}",
    ] {
        assert_eq!(over(no_cure), warning("web/values.yaml:1"), "{no_cure}");
    }
}

#[test]
fn look_alikes_are_silent() {
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: default, labels: {pod-security.kubernetes.io/enforce: restricted}}";
    for values in [
        "{rbac: {resources: [pods]}}",
        "{resources: {small: {requests: {cpu: 64}}}}",
        "{resources: {requests: {cpu: 1}, limits: {cpu: null}}}",
        "{persistence: {resources: {requests: {storage: 900Gi}}}}",
        "{bgp: {nodeSelector: {matchLabels: {rack: a}}}}",
        "{affinity: soft, nodeSelector: '{{ .Values.global }}'}",
        "{extra: [{apiVersion: a/v1, kind: B, spec: {nodeSelector: {a: b}}}]}",
    ] {
        let release = helm_release("web", &format!("values: {values}"));
        assert_eq!(
            findings(&[("a.yaml", &release), ("b.yaml", namespace)]),
            [""; 0],
            "{values}"
        );
    }
}

#[test]
fn the_config_names_a_charts_values() {
    let config = "charts: [{path: web, values: [prod.yaml]}]";
    let files = [
        ("podlint.yaml", config),
        ("web/Chart.yaml", "name: web"),
        ("prod.yaml", HDD),
    ];
    assert_eq!(findings(&files), warning("prod.yaml:1"));
    assert_eq!(
        repo(&files).report(&with_nodes(&[]))["summary"]["skipped"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_mistake_in_the_config_is_named() {
    for (config, expected) in [
        ("charts: [{path: gone}]", "gone/Chart.yaml does not exist"),
        ("renderTimeout: 0", "nonzero"),
        (
            "customResources: [{group: a.io/v1, kind: A, path: spec}]",
            "`group` takes no version",
        ),
        (
            "customResources: [{group: a.io, kind: A, path: 'spec.sets[*]'}]",
            "is no path",
        ),
    ] {
        let run = repo(&[("podlint.yaml", config)]).run(&[]);
        assert_eq!(run.code, 2, "{config}");
        assert!(run.stderr.contains(expected), "{}", run.stderr);
    }
}

#[test]
fn each_release_of_a_long_helmfile_keeps_its_own_values_and_aliases() {
    let plain = |index| {
        format!(
            "- name: web-{index}\n  chart: shop/web\n  values:\n  - nodeSelector: {{disktype: ssd}}\n"
        )
    };
    let helmfile = format!(
        "repositories: [{{name: shop, url: 'https://charts.example'}}]\nreleases:\n\
         - {{name: first, chart: shop/web, values: [&slow {{nodeSelector: {{disktype: hdd}}}}]}}\n\
         {}- {{name: last, chart: shop/web, values: [*slow]}}\n{}",
        (0..150).map(plain).collect::<String>(),
        plain(150).replace("ssd", "tape"),
    );
    let folder = crate::gitops_support::repo(&[("helmfile.yaml", &helmfile)]);
    let found = folder.findings(&crate::gitops_support::with_nodes(&[]));
    let at = |line| format!("warning unsatisfiable-selector helmfile.yaml:{line}");
    assert_eq!(found.first(), Some(&at(3)));
    assert_eq!(found.last(), Some(&at(608)));
    assert!(found.len() <= 3, "{found:?}");
}
