//! Helmfile's releases: where they go, where their findings point, and what is never run.

use crate::gitops_support::{HDD, unchecked, workloads};
use crate::{error_at, rendered, report, with_chart};

const ENVIRONMENTS: &str =
    "environments:\n  live: {values: [live.yaml]}\n  test: {values: [{disk: ssd}]}\n---\n";
const HUB_AND_EDGE: &str =
    "clusters: {hub: {nodes: .nodes/nodes.yaml, paths: '**'}, edge: {nodes: .nodes/nodes.yaml}}";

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

/// Each as `helmfile template` has it.
#[test]
#[ignore = "needs helm and kustomize"]
fn selectors_choose_among_the_releases_of_a_nested_helmfile() {
    let inner = "commonLabels: {team: shop}\nreleases:\n- {name: a, chart: ../web, labels: {tier: web}}\n- {name: b, chart: ../web}";
    for (selectors, expected) in [
        ("[name=b]", &["default/b fits"][..]),
        ("['team=shop,tier!=web']", &["default/b fits"]),
        ("[tier=web, name=b]", &["default/a fits", "default/b fits"]),
        ("[]", &["default/a fits", "default/b fits"]),
    ] {
        let outer = format!("helmfiles: [{{path: inner/helmfile.yaml, selectors: {selectors}}}]");
        let folder = with_chart(&[("helmfile.yaml", &outer), ("inner/helmfile.yaml", inner)]);
        assert_eq!(workloads(&report(&folder)), expected, "{selectors}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn values_see_common_labels_contexts_and_apis() {
    let helmfile = "environments: {default: {kubeContext: ssd}}\n---\ncommonLabels: {disk: ssd}\n\
        releases:\n- {name: web, chart: ./web, apiVersions: [a.example/v1], values: [a.yaml.gotmpl]}";
    let needs_the_api = "{{ if not (.Capabilities.APIVersions.Has \"a.example/v1\") }}{{ fail \"no API\" }}{{ end }}";
    for value in [".Release.Labels.disk", ".Environment.KubeContext"] {
        let values = format!("nodeSelector:\n  disktype: {{{{ {value} }}}}");
        let folder = with_chart(&[
            ("helmfile.yaml", helmfile),
            ("a.yaml.gotmpl", &values),
            ("web/templates/api.yaml", needs_the_api),
        ]);
        assert_eq!(workloads(&report(&folder)), ["default/web fits"], "{value}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn defaults_that_change_every_chart_leave_only_warnings() {
    for defaults in ["postRenderer: ./mend", "args: [--set, a=b]"] {
        let helmfile = format!(
            "helmDefaults: {{{defaults}}}\nreleases:\n- {{name: web, chart: ./web, values: [{{{HDD}}}]}}"
        );
        let folder = with_chart(&[("helmfile.yaml", &helmfile)]);
        assert_eq!(
            rendered(&folder),
            ["warning unsatisfiable-selector helmfile.yaml:3"]
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_release_goes_to_the_cluster_that_its_context_names() {
    for (start, own, cluster) in [
        ("", "kubeContext: edge", "edge"),
        ("helmDefaults: {kubeContext: edge}", "", "edge"),
        (
            "helmDefaults: {kubeContext: edge}",
            "kubeContext: hub",
            "hub",
        ),
        (
            "helmDefaults: {kubeContext: hub}\nenvironments: {live: {kubeContext: edge}}\n---",
            "",
            "edge",
        ),
        ("helmDefaults: {kubeContext: laptop}", "", "hub"),
    ] {
        let helmfile = format!("{start}\nreleases: [{{name: web, chart: ./web, {own}}}]");
        let folder = with_chart(&[("helmfile.yaml", &helmfile), ("podlint.yaml", HUB_AND_EDGE)]);
        let report = folder.report(&["--render"]);
        assert_eq!(report["workloads"][0]["cluster"], cluster, "{helmfile}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_release_that_goes_elsewhere_than_the_others_is_unchecked() {
    let helmfile =
        "releases: [{name: web, chart: ./web}, {name: far, chart: ./web, kubeContext: airport}]";
    let folder = with_chart(&[("helmfile.yaml", helmfile), ("podlint.yaml", HUB_AND_EDGE)]);
    let report = folder.report(&["--render"]);
    assert_eq!(workloads(&report), ["default/web fits"]);
    assert_eq!(
        unchecked(&report),
        ["it goes to another cluster (add `airport` to a cluster's `destinations`)"]
    );
}

/// As in helmfile's `MergeInherited`.
#[test]
#[ignore = "needs helm and kustomize"]
fn a_nested_helmfile_inherits_what_its_entry_lists() {
    let outer = "environments: {default: {values: [{disk: hdd}]}}\n---\n\
        templates: {disk: {values: [a.yaml.gotmpl]}}\n\
        helmfiles: [{path: inner/helmfile.yaml, inherits: [templates, environments]}]";
    let folder = with_chart(&[
        ("helmfile.yaml", outer),
        (
            "inner/helmfile.yaml",
            "releases: [{name: web, chart: ../web, inherit: [{template: disk}]}]",
        ),
        (
            "inner/a.yaml.gotmpl",
            "nodeSelector:\n  disktype: {{ .Values.disk }}",
        ),
    ]);
    assert_eq!(rendered(&folder), error_at("helmfile.yaml:1"));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn what_the_process_environment_decides_in_an_environment_gives_no_error() {
    let helmfile = "environments: {default: {values: [state.yaml.gotmpl]}}\n---\n\
                    releases: [{name: web, chart: ./web, values: [{nodeSelector: {disktype: {{ .Values.disk }}}}]}]";
    for (state, level) in [
        (
            "disk: {{ if eq \"a\" \"b\" }}ssd{{ else }}hdd{{ end }}",
            "error",
        ),
        (
            "disk: {{ if eq (env \"FAST\") \"1\" }}ssd{{ else }}hdd{{ end }}",
            "warning",
        ),
    ] {
        let folder = with_chart(&[
            ("helmfile.yaml.gotmpl", helmfile),
            ("state.yaml.gotmpl", state),
        ]);
        let findings = rendered(&folder);
        assert!(
            matches!(&findings[..], [only] if only.starts_with(level)),
            "{findings:?}"
        );
    }
}
