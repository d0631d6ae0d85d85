//! Charts in the repository.

use crate::gitops_support::*;
use crate::support::deployment;
use crate::{TEMPLATE, error_at, rendered, report, with_chart};

const LOCAL: &str = "chart: {spec: {chart: web, sourceRef: {kind: GitRepository, name: own}}}";

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_that_nothing_installs_gets_its_defaults() {
    let folder = with_chart(&[(
        "web/values.yaml",
        &format!("replicaCount: 1\ncores: 1\n{HDD}"),
    )]);
    assert_eq!(rendered(&folder), error_at("web/values.yaml:3"));
    folder.write(
        "a.yaml",
        helm_release(
            "web",
            &format!("{LOCAL}\nvalues: {{nodeSelector: {{disktype: ssd}}}}"),
        ),
    );
    assert_eq!(workloads(&report(&folder)), ["default/web fits"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn defaults_prove_nothing_beside_an_installer_that_cannot_be_followed() {
    let generated = "generators: [{clusters: {}}]\ntemplate: {spec: {source: {path: '{{chart}}'}}}";
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "all", generated);
    for installer in [
        ("helmfile.yaml", "bases: [absent.yaml]"),
        ("set.yaml", &set),
    ] {
        let folder = with_chart(&[
            (
                "web/values.yaml",
                &format!("replicaCount: 1\ncores: 1\n{HDD}"),
            ),
            installer,
        ]);
        assert_eq!(
            rendered(&folder),
            ["warning unsatisfiable-selector web/values.yaml:3"]
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_named_part_of_a_chart_brings_in_the_chart() {
    let folder = with_chart(&[(
        "web/values.yaml",
        &format!("replicaCount: 1\ncores: 1\n{HDD}"),
    )]);
    for part in ["web/values.yaml", "web/templates/web.yaml"] {
        assert_eq!(
            folder.findings(&with_nodes(&["--render", part])),
            error_at("web/values.yaml:3")
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_of_any_name_gets_a_valid_release() {
    let folder = with_chart(&[(
        "web/Chart.yaml",
        "{apiVersion: v2, name: Web_App, version: 1.0.0}",
    )]);
    assert_eq!(workloads(&report(&folder)), ["default/web-app fits"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_config_says_how_to_install() {
    let config =
        "charts: [{path: web, values: ['a,b.yaml', c.yaml], release: store, namespace: shop}]";
    let folder = with_chart(&[
        ("podlint.yaml", config),
        ("a,b.yaml", HDD),
        ("c.yaml", "cores: 9500m"),
    ]);
    assert_eq!(
        rendered(&folder),
        [
            "error unsatisfiable-selector a,b.yaml:1",
            "error exceeds-allocatable c.yaml:1"
        ]
    );
    assert_eq!(workloads(&report(&folder)), ["shop/store unschedulable"]);
    // One value may switch on a part whose fault is written in another file.
    assert_eq!(
        folder.findings(&with_nodes(&["--render", "c.yaml"])),
        rendered(&folder)
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_at_the_helm_release_or_its_patch() {
    let release = helm_release(
        "web",
        &format!("{LOCAL}\ntargetNamespace: shop\nvalues:\n  {HDD}"),
    );
    let folder = with_chart(&[("app/a.yaml", &release)]);
    assert_eq!(rendered(&folder), error_at("app/a.yaml:9"));
    assert_eq!(workloads(&report(&folder)), ["shop/shop-web unschedulable"]);
    folder.write(
        "app/kustomization.yaml",
        "resources: [a.yaml]\npatches: [{path: b.yaml}]",
    );
    folder.write(
        "app/b.yaml",
        helm_release("web", "values: {nodeSelector: {disktype: tape}}"),
    );
    assert_eq!(rendered(&folder), error_at("app/b.yaml:6"));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_at_stored_values() {
    let release = helm_release(
        "web",
        &format!("{LOCAL}\nvaluesFrom: [{{kind: ConfigMap, name: web}}]"),
    );
    let store = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: web}}\ndata:\n  values.yaml: |\n    a: 1\n    {HDD}\n"
    );
    let folder = with_chart(&[
        ("app/a.yaml", &release),
        ("app/b.yaml", &store),
        ("app/kustomization.yaml", "resources: [a.yaml, b.yaml]"),
    ]);
    assert_eq!(rendered(&folder), error_at("app/b.yaml:7"));
    let generator =
        "{name: web, files: [values.yaml=b.yaml], options: {disableNameSuffixHash: true}}";
    folder.write(
        "app/kustomization.yaml",
        format!("resources: [a.yaml]\nconfigMapGenerator: [{generator}]"),
    );
    for values in [format!("a: 1\n{HDD}\n"), format!("a: 1 \n{HDD}\n")] {
        folder.write("app/b.yaml", &values);
        assert_eq!(rendered(&folder), error_at("app/b.yaml:2"), "{values:?}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_release_that_is_not_known_in_full_proves_nothing() {
    for unknown in [
        "}\nvaluesFrom: [{kind: Secret, name: elsewhere}]",
        ", enabled: '${ON}'}",
    ] {
        let folder = with_chart(&[(
            "a.yaml",
            &helm_release("web", &format!("{LOCAL}\nvalues: {{{HDD}{unknown}")),
        )]);
        assert_eq!(
            rendered(&folder),
            ["warning unsatisfiable-selector a.yaml:7"],
            "{unknown}"
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn an_application_gives_files_values_and_parameters() {
    for (helm, place) in [
        ("valueFiles: [prod.yaml]", "web/prod.yaml:1"),
        (
            "values: |\n      nodeSelector:\n        disktype: hdd",
            "a.yaml:11",
        ),
        (
            "valueFiles: [prod.yaml]\n    parameters: [{name: nodeSelector.disktype, value: tape}]",
            "a.yaml:10",
        ),
    ] {
        let application = application("web", &format!("source:\n  path: web\n  helm:\n    {helm}"));
        assert_eq!(
            rendered(&with_chart(&[
                ("a.yaml", &application),
                ("web/prod.yaml", HDD)
            ])),
            error_at(place),
            "{helm}"
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_kustomization_inflates_a_chart() {
    let charts = "helmGlobals: {chartHome: .}\nhelmCharts: [{name: web, releaseName: store, valuesFile: own.yaml}]";
    let folder = with_chart(&[("kustomization.yaml", charts), ("own.yaml", HDD)]);
    assert_eq!(rendered(&folder), error_at("own.yaml:1"));
    assert_eq!(workloads(&report(&folder)), ["default/store unschedulable"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn what_is_not_in_the_values_points_at_the_template() {
    let with_selector = |selector| {
        let template = TEMPLATE.replace(
            "nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}",
            selector,
        );
        with_chart(&[("web/templates/web.yaml", &template)])
    };
    assert_eq!(
        rendered(&with_selector(HDD)),
        error_at("web/templates/web.yaml:11")
    );
    let computed = with_selector("nodeSelector: {disktype: {{ lower \"HDD\" }} }");
    let shown = computed.run(&with_nodes(&["--render"])).stdout;
    assert!(
        shown.contains("{disktype: hdd }") && shown.contains("web/templates/web.yaml"),
        "{shown}"
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_line_that_two_objects_of_a_template_share_is_traced_to_each() {
    let first = TEMPLATE.replace(
        "nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}",
        HDD,
    );
    let second = first.replace("kind: Deployment", "kind: ReplicaSet");
    let folder = with_chart(&[("web/templates/web.yaml", &format!("{first}---\n{second}"))]);
    assert_eq!(
        rendered(&folder),
        [11, 29].map(|line| format!("error unsatisfiable-selector web/templates/web.yaml:{line}"))
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_local_dependency_is_rendered_within_its_parent() {
    let parent = "{apiVersion: v2, name: all, version: 1.0.0, dependencies: [{name: web, version: 1.0.0, repository: 'file://../web'}]}";
    let folder = with_chart(&[
        ("all/Chart.yaml", parent),
        ("all/values.yaml", &format!("web: {{{HDD}}}")),
    ]);
    assert_eq!(rendered(&folder), error_at("all/values.yaml:1"));
    assert_eq!(workloads(&report(&folder)), ["default/all unschedulable"]);
    assert!(!folder.path("all/charts").exists());
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_of_applications_is_followed() {
    let applications =
        [("self", "apps"), ("store", "web"), ("plain", "plain")].map(|(name, path)| {
            application(
                name,
                &format!("source: {{path: {path}}}\ndestination: {{namespace: shop}}"),
            )
        });
    let folder = with_chart(&[
        (
            "apps/Chart.yaml",
            "{apiVersion: v2, name: apps, version: 1.0.0}",
        ),
        ("apps/templates/all.yaml", &applications.concat()),
        ("plain/api.yaml", &deployment("api", 1, "")),
    ]);
    assert_eq!(
        workloads(&report(&folder)),
        ["shop/store fits", "shop/api fits"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_that_fails_has_its_values_checked() {
    let folder = with_chart(&[
        ("web/templates/a.yaml", "{{ fail \"set a password\" }}"),
        ("web/values.yaml", HDD),
    ]);
    assert_eq!(
        rendered(&folder),
        [
            "warning render-failed web/Chart.yaml:1",
            "warning unsatisfiable-selector web/values.yaml:1"
        ]
    );
    let report = report(&folder);
    assert!(
        report["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("set a password")
    );
    assert_eq!(unchecked(&report), [crate::FAILED]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_value_in_an_app_of_apps_is_traced_to_its_own_entry() {
    let application = "\
{{- range .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .name }}
spec:
  destination: {name: in-cluster}
  source:
    repoURL: https://git.example/own
    path: web
    helm:
      values: |
        {{- toYaml .given | nindent 8 }}
{{- end }}
";
    let entry = |name| format!("- name: {name}\n  given: {{cores: 64000m}}\n");
    let folder = with_chart(&[
        (
            "all/Chart.yaml",
            "{apiVersion: v2, name: all, version: 1.0.0}",
        ),
        ("all/templates/apps.yaml", application),
        (
            "all/values.yaml",
            &format!("apps:\n{}{}", entry("a"), entry("b")),
        ),
    ]);
    let too_large = |line| format!("error exceeds-allocatable all/values.yaml:{line}");
    assert_eq!(rendered(&folder), [3, 5].map(too_large));
}
