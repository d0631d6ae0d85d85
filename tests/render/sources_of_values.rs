//! Which of a release's values win, and the settings that decide what a tool may read.

use crate::gitops_support::{HDD, application, helm_release, object, unchecked, workloads};
use crate::support::deployment;
use crate::{error_at, rendered, report, with_chart};

const SOURCE: &str = "chart: ./web, sourceRef: {kind: GitRepository, name: flux-system}";

#[test]
#[ignore = "needs helm and kustomize"]
fn the_later_of_a_target_path_and_a_values_key_wins() {
    let stored = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: all}\ndata:\n  disk: hdd\n  values.yaml: 'nodeSelector: {disktype: ssd}'";
    let one = "{kind: ConfigMap, name: all, valuesKey: disk, targetPath: nodeSelector.disktype}";
    let all = "{kind: ConfigMap, name: all}";
    for (first, second, verdict) in [(one, all, "fits"), (all, one, "unschedulable")] {
        let release = helm_release(
            "web",
            &format!("chart: {{spec: {{{SOURCE}}}}}\nvaluesFrom: [{first}, {second}]"),
        );
        let folder = with_chart(&[("release.yaml", &release), ("stored.yaml", stored)]);
        assert_eq!(
            workloads(&report(&folder)),
            [format!("default/web {verdict}")]
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_one_values_file_of_older_apis_is_read() {
    let release = helm_release(
        "web",
        &format!("chart: {{spec: {{{SOURCE}, valuesFile: web/prod.yaml}}}}"),
    );
    let values = format!("{HDD}\nreplicaCount: 1\ncores: 100m");
    let folder = with_chart(&[("release.yaml", &release), ("web/prod.yaml", &values)]);
    assert_eq!(rendered(&folder), error_at("web/prod.yaml:1"));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn an_application_knows_its_own_name() {
    for (helm, place) in [
        ("valueFiles: ['$ARGOCD_APP_NAME.yaml']", "web/hdd.yaml:1"),
        (
            "parameters: [{name: nodeSelector.disktype, value: '${ARGOCD_APP_NAME}'}]",
            "app.yaml:6",
        ),
    ] {
        let app = application("hdd", &format!("source: {{path: web, helm: {{{helm}}}}}"));
        let folder = with_chart(&[("app.yaml", &app), ("web/hdd.yaml", HDD)]);
        assert_eq!(rendered(&folder), error_at(place));
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_values_of_argo_cds_chart_lift_the_load_restrictions() {
    let folder = with_chart(&[
        ("app.yaml", &application("api", "source: {path: api}")),
        (
            "api/kustomization.yaml",
            "resources: [../api.yaml]\nnamePrefix: a-",
        ),
        ("api.yaml", &deployment("api", 1, "")),
    ]);
    assert_eq!(unchecked(&report(&folder)), [crate::FAILED]);
    folder.write(
        "argo/values.yaml",
        "configs:\n  cm:\n    kustomize.buildOptions: --load-restrictor LoadRestrictionsNone",
    );
    assert!(unchecked(&report(&folder)).is_empty());
}

#[test]
#[ignore = "needs helm and kustomize"]
fn values_from_a_pinned_source_give_only_warnings() {
    for (revision, level) in [("main", "error"), ("v1.2.0", "warning")] {
        let spec = format!(
            "sources:\n- {{path: web, helm: {{valueFiles: [$own/prod.yaml]}}}}\n- {{ref: own, targetRevision: {revision}}}"
        );
        let folder = with_chart(&[("app.yaml", &application("web", &spec)), ("prod.yaml", HDD)]);
        assert_eq!(
            rendered(&folder),
            [format!("{level} unsatisfiable-selector prod.yaml:1")]
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_annotations_of_a_cluster_without_its_secret_prove_nothing() {
    let spec = "\
goTemplate: true
generators: [{clusters: {selector: {matchLabels: {env: prod}}}}]
template:
  metadata: {name: web}
  spec:
    destination: {name: edge}
    source: {path: web, helm: {valuesObject: {nodeSelector: {disktype: '{{ .metadata.annotations.disk | default \"hdd\" }}'}}}}";
    let folder = with_chart(&[
        (
            "set.yaml",
            &object("argoproj.io/v1alpha1", "ApplicationSet", "all", spec),
        ),
        (
            "podlint.yaml",
            "clusters: {edge: {nodes: .nodes/nodes.yaml, labels: {env: prod}}}",
        ),
    ]);
    let found = folder.findings(&["--render"]);
    assert!(
        matches!(&found[..], [one] if one.starts_with("warning unsatisfiable-selector")),
        "{found:?}"
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn several_documents_in_a_values_file_are_merged_and_prove_nothing() {
    let app = application("web", "source: {path: web, helm: {valueFiles: [own.yaml]}}");
    let helmfile = "releases: [{name: web, chart: ./web, values: [web/own.yaml]}]";
    for declaration in [("app.yaml", app.as_str()), ("helmfile.yaml", helmfile)] {
        let folder = with_chart(&[declaration]);
        folder.write("web/own.yaml", format!("cores: 1\n---\n{HDD}"));
        assert_eq!(
            rendered(&folder),
            ["warning unsatisfiable-selector web/own.yaml:3"]
        );
        folder.write("web/own.yaml", format!("# a\n---\n{HDD}\n---\n"));
        assert_eq!(rendered(&folder), error_at("web/own.yaml:3"));
    }
}
