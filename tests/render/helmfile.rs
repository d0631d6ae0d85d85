//! Helmfile's releases: where they go, where their findings point, and what is never run.

use crate::gitops_support::{HDD, unchecked, workloads};
use crate::{error_at, rendered, report, with_chart};

const ENVIRONMENTS: &str =
    "environments:\n  live: {values: [live.yaml]}\n  test: {values: [{disk: ssd}]}\n---\n";

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_through_each_template() {
    for (fields, values, place) in [
        ("values: [a.yaml.gotmpl]", HDD, "a.yaml.gotmpl:1"),
        (
            "values: [a.yaml.gotmpl]",
            "nodeSelector:\n  disktype: {{ .Values.disk }}",
            "live.yaml:1",
        ),
        (
            "values: [a.yaml.gotmpl]",
            "nodeSelector:\n  disktype: {{ \"HDD\" | lower }}",
            "a.yaml.gotmpl:2",
        ),
        (
            "set: [{name: nodeSelector.disktype, value: '{{ .Values.disk }}'}]",
            "",
            "live.yaml:1",
        ),
    ] {
        let helmfile = format!("{ENVIRONMENTS}releases:\n- name: web\n  chart: ./web\n  {fields}");
        let folder = with_chart(&[
            ("helmfile.yaml.gotmpl", &helmfile),
            ("live.yaml", "disk: hdd"),
            ("a.yaml.gotmpl", values),
        ]);
        assert_eq!(rendered(&folder), error_at(place), "{fields} {values}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn an_environment_goes_to_the_cluster_of_its_name_or_its_values() {
    let helmfile =
        format!("{ENVIRONMENTS}releases: [{{name: '{{{{ .Environment.Name }}}}', chart: ./web}}]");
    let config = |clusters: &str| {
        format!(
            "clusters: {{{}}}",
            clusters.replace("NODES", "nodes: .nodes/nodes.yaml")
        )
    };
    let folder = with_chart(&[
        ("helmfile.yaml.gotmpl", &helmfile),
        ("live.yaml", "disk: hdd"),
    ]);
    folder.write(
        "podlint.yaml",
        config("prod: {NODES, paths: live.yaml}, test: {NODES}"),
    );
    let report = folder.report(&["--render"]);
    let placed = report["workloads"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| format!("{} {}", each["name"], each["cluster"]).replace('"', ""));
    assert_eq!(placed.collect::<Vec<_>>(), ["live prod", "test test"]);

    folder.write("podlint.yaml", config("prod: {NODES}, test: {NODES}"));
    assert_eq!(
        unchecked(&folder.report(&["--render"])),
        ["its environment belongs to no cluster (name a cluster `live`)"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn what_needs_the_outside_is_unchecked_and_nothing_is_run() {
    for fields in [
        "secrets: [a.yaml]",
        "values: [a.yaml.gotmpl]",
        "namespace: '{{ env \"SPACE\" }}'",
        "hooks: [{events: [prepare], command: touch, args: [ran]}]",
    ] {
        let helmfile = format!(
            "releases:\n- {{name: sound, chart: ./web}}\n- {{name: other, chart: ./web, {fields}}}"
        );
        let folder = with_chart(&[
            ("helmfile.yaml.gotmpl", &helmfile),
            ("a.yaml.gotmpl", "a: {{ exec \"touch\" (list \"ran\") }}"),
        ]);
        let report = report(&folder);
        assert_eq!(workloads(&report), ["default/sound fits"], "{fields}");
        assert!(
            matches!(unchecked(&report)[..], [reason] if reason.starts_with("it needs a command")),
            "{report}"
        );
        assert!(!folder.path("ran").exists());
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_nested_helmfile_gets_its_parents_values() {
    let inner = "values: [{disk: ssd}]\n---\nreleases: [{name: web, chart: ../web, values: [{nodeSelector: {disktype: '{{ .Values.disk }}'}}]}]";
    let folder = with_chart(&[
        (
            "helmfile.yaml",
            "helmfiles:\n- path: inner/*.gotmpl\n  values: [{disk: hdd}]",
        ),
        ("inner/helmfile.yaml.gotmpl", inner),
    ]);
    assert_eq!(workloads(&report(&folder)), ["default/web unschedulable"]);
    assert_eq!(rendered(&folder), error_at("helmfile.yaml:3"));
}
