//! Flux's variables, stored values and post-renderers, and the lines that their findings point at.

use crate::gitops_support::{
    HDD, flux_kustomization, helm_release, object, unchecked, with_nodes, workloads,
};
use crate::support::{Folder, deployment};
use crate::{error_at, rendered, report, with_chart};

const LOCAL: &str = "chart: {spec: {chart: web, sourceRef: {kind: GitRepository}}}";

/// Its data is on line 5.
fn store(kind: &str, name: &str, data: &str) -> String {
    format!("---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n{data}\n")
}

fn with_variables(post_build: &str, more: &[(&str, &str)]) -> Folder {
    let sync = flux_kustomization("apps", &format!("path: apps\npostBuild: {post_build}"));
    let web = deployment("web", 1, "nodeSelector: {disktype: '${DISK:=ssd}'}");
    with_chart(
        &[
            &[
                ("sync.yaml", sync.as_str()),
                ("apps/web.yaml", &web),
                ("podlint.yaml", "exclude: [/web]"),
            ],
            more,
        ]
        .concat(),
    )
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_at_the_variable_that_wins() {
    let from =
        "{substituteFrom: [{kind: ConfigMap, name: a}, {kind: Secret, name: b, optional: true}]}";
    let generator =
        "configMapGenerator: [{name: a, envs: [site.env], options: {disableNameSuffixHash: true}}]";
    let sound = store("ConfigMap", "a", "data: {DISK: ssd}");
    let faulty = store("ConfigMap", "a", "data: {DISK: hdd}");
    let secret = store("Secret", "b", "data: {DISK: aGRk}");
    let cases: [(&str, &[(_, &str)], &str); 5] = [
        (
            "{substitute: {DISK: hdd}, substituteFrom: [{kind: ConfigMap, name: absent}]}",
            &[],
            "sync.yaml:7",
        ),
        (from, &[("a.yaml", &faulty)], "a.yaml:5"),
        (from, &[("apps/a.yaml", &faulty)], "apps/a.yaml:5"),
        (from, &[("a.yaml", &sound), ("b.yaml", &secret)], "b.yaml:5"),
        (
            from,
            &[
                ("site/kustomization.yaml", generator),
                ("site/site.env", "ZONE=a\nDISK=hdd"),
                ("site.yaml", &flux_kustomization("site", "path: site")),
            ],
            "site/site.env:2",
        ),
    ];
    for (post_build, files, place) in cases {
        let folder = with_variables(post_build, files);
        assert_eq!(rendered(&folder), error_at(place));
        assert_eq!(
            report(&folder)["findings"][0]["related"][0]["file"],
            "apps/web.yaml"
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_source_that_cannot_be_read_hides_only_what_it_may_define() {
    let external = |spec| object("external-secrets.io/v1", "ExternalSecret", "a", spec);
    for (source, verdict) in [
        (String::new(), "unknown"),
        (
            store(
                "Secret",
                "a",
                "stringData: {DISK: 'ENC[AES256_GCM,data:x]'}",
            ),
            "unknown",
        ),
        (
            store(
                "Secret",
                "a",
                "stringData: {TOKEN: 'ENC[AES256_GCM,data:x]'}",
            ),
            "fits",
        ),
        (external("dataFrom: [{extract: {key: all}}]"), "unknown"),
        (external("data: [{secretKey: TOKEN}]"), "fits"),
    ] {
        let folder = with_variables(
            "{substituteFrom: [{kind: Secret, name: a}]}",
            &[("a.yaml", &source)],
        );
        assert_eq!(
            workloads(&report(&folder))[0],
            format!("default/web {verdict}"),
            "{source}"
        );
    }
    let config = "exclude: [/web]\nclusters:\n  all: {nodes: .nodes/nodes.yaml, paths: sync.yaml, variables: {DISK: hdd}}";
    let folder = with_variables(
        "{substituteFrom: [{kind: Secret, name: a}]}",
        &[("podlint.yaml", config)],
    );
    assert_eq!(folder.findings(&["--render"]), error_at("podlint.yaml:3"));
}

#[test]
#[ignore = "needs helm and kustomize"]
fn each_root_has_its_own_variables() {
    let folder = with_chart(&[
        (
            "apps/web.yaml",
            &deployment("web", 1, "nodeSelector: {disktype: '${DISK}'}")
                .replace("name: web", "name: '${NAME}'"),
        ),
        ("podlint.yaml", "exclude: [/web]"),
    ]);
    for (cluster, disk) in [("east", "ssd"), ("west", "hdd")] {
        let own = flux_kustomization("own", &format!("path: {cluster}"));
        let apps = flux_kustomization(
            "apps",
            "path: apps\npostBuild: {substituteFrom: [{kind: ConfigMap, name: site}]}",
        );
        folder.write(&format!("{cluster}/sync.yaml"), own + &apps);
        folder.write(
            &format!("{cluster}/site.yaml"),
            store(
                "ConfigMap",
                "site",
                &format!("data: {{NAME: {cluster}, DISK: {disk}}}"),
            ),
        );
    }
    assert_eq!(
        workloads(&report(&folder)),
        ["default/east fits", "default/west unschedulable"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn stored_values_are_read_in_every_form() {
    for (source, entry, place) in [
        (
            store(
                "ConfigMap",
                "a",
                &format!("data:\n  values.yaml: |\n    # Shared\n    ---\n    {HDD}"),
            ),
            "kind: ConfigMap",
            "a.yaml:9",
        ),
        (
            store(
                "Secret",
                "a",
                "data: {values.yaml: bm9kZVNlbGVjdG9yOiB7ZGlza3R5cGU6IGhkZH0=}",
            ),
            "kind: Secret",
            "a.yaml:5",
        ),
        (
            store("ConfigMap", "a", "data: {disk: hdd}"),
            "kind: ConfigMap, valuesKey: disk, targetPath: nodeSelector.disktype",
            "a.yaml:5",
        ),
    ] {
        let from = format!(
            "valuesFrom: [{{name: a, {entry}}}, {{kind: Secret, name: absent, optional: true}}, {{kind: Secret, name: token, targetPath: token}}]"
        );
        let folder = with_chart(&[
            ("a.yaml", &source),
            (
                "web.yaml",
                &helm_release("web", &format!("{LOCAL}\n{from}")),
            ),
        ]);
        assert_eq!(rendered(&folder), error_at(place), "{entry}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_finding_points_at_the_last_post_renderer() {
    let step = |disk| {
        format!(
            "- kustomize: {{patches: [{{target: {{kind: Deployment}}, patch: '- {{op: add, path: /spec/template/spec/nodeSelector, value: {{disktype: {disk}}}}}'}}]}}"
        )
    };
    let release = helm_release(
        "web",
        &format!("{LOCAL}\npostRenderers:\n{}\n{}", step("tape"), step("hdd")),
    );
    assert_eq!(
        rendered(&with_chart(&[("a.yaml", &release)])),
        error_at("a.yaml:9")
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_faulty_default_comes_with_its_override() {
    let folder = with_chart(&[
        ("a.yaml", &helm_release("web", LOCAL)),
        (
            "web/values.yaml",
            &format!("replicaCount: 1\ncores: 1\n{HDD}"),
        ),
    ]);
    let help = report(&folder)["findings"][0]["help"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        help.ends_with("  nodeSelector:\n    disktype: null  # or another value"),
        "{help}"
    );
    folder.write(
        "a.yaml",
        helm_release(
            "web",
            &format!("{LOCAL}\nvalues: {{nodeSelector: {{disktype: null}}}}"),
        ),
    );
    assert_eq!(workloads(&report(&folder)), ["default/web fits"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_long_release_name_is_shortened_as_flux_does() {
    let release = helm_release(
        "with-a-nice-object-name",
        &format!("{LOCAL}\ntargetNamespace: a-very-lengthy-target-namespace"),
    );
    // The names and the hash are those of the example in helm-controller's documentation.
    assert_eq!(
        report(&with_chart(&[("a.yaml", &release)]))["workloads"][0]["name"],
        "a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3"
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_sees_the_cluster_as_far_as_the_repository_shows_it() {
    let needs_api = "{{ if not (.Capabilities.APIVersions.Has \"traces.example/v1\") }}{{ fail \"no tracing\" }}{{ end }}";
    let folder = with_chart(&[
        ("a.yaml", &helm_release("web", LOCAL)),
        ("web/templates/a.yaml", needs_api),
    ]);
    assert_eq!(
        unchecked(&report(&folder)),
        ["its chart needs the API traces.example/v1 (add that CRD to the repository)"]
    );
    let crd = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "a",
        "{group: traces.example, names: {kind: Trace}, versions: [{name: v1}]}",
    );
    folder.write("crd.yaml", crd);
    assert_eq!(workloads(&report(&folder)), ["default/web fits"]);

    folder.write(
        "web/templates/a.yaml",
        "{{ $nodes := lookup \"v1\" \"Node\" \"\" \"\" }}",
    );
    folder.write(
        "a.yaml",
        helm_release("web", &format!("{LOCAL}\nvalues: {{{HDD}}}")),
    );
    assert_eq!(
        folder.findings(&with_nodes(&["--render"])),
        ["warning unsatisfiable-selector a.yaml:7"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn the_variables_of_the_destination_come_before_the_hubs() {
    let sync = flux_kustomization(
        "apps",
        "path: apps\nkubeConfig: {secretRef: {name: edge}}\npostBuild: {substituteFrom: [{kind: Secret, name: absent}]}",
    );
    let config = "exclude: [/web]\nclusters:\n  \
        hub: {nodes: .nodes/nodes.yaml, paths: sync.yaml, variables: {DISK: hdd}}\n  \
        edge: {nodes: .nodes/nodes.yaml, variables: {DISK: ssd}}";
    let web = deployment("web", 1, "nodeSelector: {disktype: '${DISK}'}");
    let folder = with_chart(&[
        ("sync.yaml", &sync),
        ("apps/web.yaml", &web),
        ("podlint.yaml", config),
    ]);
    assert_eq!(
        workloads(&folder.report(&["--render"])),
        ["default/web fits"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_that_tests_an_unknown_value_gives_no_error() {
    let template = crate::TEMPLATE.replace(
        "{{- toYaml .Values.nodeSelector | nindent 8 }}",
        "{disktype: {{ if eq .Values.site.tier \"prod\" }}ssd{{ else }}hdd{{ end }} }",
    );
    for (values, level) in [
        ("values: {site: {tier: '${TIER}'}}", "warning"),
        (
            "valuesFrom: [{kind: Secret, name: absent, targetPath: site.tier}]",
            "warning",
        ),
        ("values: {site: {tier: test, name: '${NAME}'}}", "error"),
    ] {
        let folder = with_chart(&[(
            "release.yaml",
            &helm_release("web", &format!("{LOCAL}\n{values}")),
        )]);
        folder.write("web/templates/web.yaml", &template);
        let findings = rendered(&folder);
        assert!(
            matches!(&findings[..], [only] if only.starts_with(level)),
            "{values}: {findings:?}"
        );
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn values_that_are_only_a_placeholder_leave_the_release_unchecked() {
    let release = helm_release("web", &format!("{LOCAL}\nvalues: ${{ALL}}"));
    let report = report(&with_chart(&[("release.yaml", &release)]));
    assert!(
        matches!(unchecked(&report)[..], [reason] if reason.starts_with("it cannot be rendered without values")),
        "{report}"
    );
}
