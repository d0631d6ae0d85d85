//! `clusters:`, and the paths that Flux and Argo CD bring in.

use crate::gitops_support::*;
use crate::support::{Folder, NODES, deployment};

const CONFIG: &str = "\
clusters:
  fast: {nodes: .nodes/nodes.yaml, paths: [clusters/fast]}
  slow: {nodes: .nodes/slow.yaml, paths: [clusters/slow]}
";

/// `apps/web/web.yaml` fits on the cluster `slow` alone.
fn two_clusters(files: &[(&str, &str)]) -> Folder {
    let nodes = NODES.replace("ssd", "hdd");
    let web = deployment("web", 1, HDD);
    repo(
        &[
            &[
                ("podlint.yaml", CONFIG),
                (".nodes/slow.yaml", &nodes),
                ("apps/web/web.yaml", &web),
            ],
            files,
        ]
        .concat(),
    )
}

/// Each finding, as "severity cluster namespace/name".
fn blamed(folder: &Folder, args: &[&str]) -> Vec<String> {
    let line = |each: &serde_json::Value| {
        let object = &each["object"];
        format!(
            "{} {} {}/{}",
            each["severity"], each["cluster"], object["namespace"], object["name"]
        )
        .replace('"', "")
    };
    folder.report(args)["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn a_shared_path_is_checked_against_each_cluster() {
    let sync = flux_kustomization("apps", "path: ./apps");
    let folder = two_clusters(&[
        ("clusters/fast/apps.yaml", &sync),
        ("clusters/slow/apps.yaml", &sync),
    ]);
    for args in [
        &[][..],
        &["apps"],
        &["apps/web/web.yaml"],
        &["clusters/fast"],
        &["--cluster", "fast"],
    ] {
        assert_eq!(
            blamed(&folder, args),
            ["error fast default/web"],
            "{args:?}"
        );
    }
    assert_eq!(blamed(&folder, &["--cluster", "slow"]), [""; 0]);
    assert!(folder.run(&["--format", "short"]).stdout.contains("fast"));
}

#[test]
fn a_flux_kustomization_that_patches_or_is_patched_proves_nothing() {
    let patches = "patches: [{target: {kind: Deployment}, patch: '[]'}]";
    let folder = two_clusters(&[(
        "clusters/fast/apps.yaml",
        &flux_kustomization("apps", &format!("path: apps\n{patches}")),
    )]);
    assert_eq!(blamed(&folder, &[]), ["warning fast default/web"]);
    folder.write(
        "clusters/fast/apps.yaml",
        flux_kustomization("apps", "path: apps"),
    );
    folder.write(
        "clusters/fast/kustomization.yaml",
        format!(
            "resources: [apps.yaml]\n{}",
            patches.replace("Deployment", "Kustomization")
        ),
    );
    assert_eq!(blamed(&folder, &[]), ["warning fast default/web"]);
}

#[test]
fn a_path_in_a_generated_artifact_leads_to_the_repository() {
    let artifacts =
        "artifacts: [{name: apps, copy: [{from: '@repo/apps/**', to: '@artifact/all/'}]}]";
    let generator = object(
        "source.extensions.fluxcd.io/v1beta1",
        "ArtifactGenerator",
        "own",
        artifacts,
    );
    let sync = flux_kustomization(
        "apps",
        "path: ./all/web\nsourceRef: {kind: ExternalArtifact, name: apps}",
    );
    assert_eq!(
        blamed(
            &two_clusters(&[("clusters/fast/apps.yaml", &(generator + &sync))]),
            &[]
        ),
        ["error fast default/web"]
    );
}

#[test]
fn an_application_takes_the_files_that_argo_cd_would() {
    for (source, is_taken) in [
        ("{path: apps/web}", true),
        ("{path: apps}", false),
        ("{path: apps, directory: {recurse: true}}", true),
        (
            "{path: apps, directory: {recurse: true, exclude: 'web/*'}}",
            false,
        ),
        (
            "{path: apps, directory: {recurse: true, include: '{api.yaml,db.yaml}'}}",
            false,
        ),
    ] {
        let application = application(
            "web",
            &format!("source: {source}\ndestination: {{namespace: shop}}"),
        );
        let found = blamed(
            &two_clusters(&[("clusters/fast/web.yaml", &application)]),
            &[],
        );
        assert_eq!(
            found,
            Vec::from_iter(is_taken.then_some("error fast shop/web")),
            "{source}"
        );
    }
}

#[test]
fn what_passes_through_a_plugin_gets_warnings() {
    let application = application("web", "source: {path: apps/web, plugin: {name: own}}");
    assert_eq!(
        blamed(
            &two_clusters(&[("clusters/fast/web.yaml", &application)]),
            &[]
        ),
        ["warning fast default/web"]
    );
}

#[test]
fn a_plugin_that_only_runs_kustomize_is_no_cause_for_doubt() {
    let in_values =
        |spec: &str| format!("configs:\n  cmp:\n    plugins:\n      own:\n        {spec}");
    let in_config_map = |version: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  plugin.yaml: |\n    kind: ConfigManagementPlugin\n    \
             metadata: {{name: own}}\n    spec: {{version: {version}, generate: {{command: [kustomize, build, .]}}}}"
        )
    };
    for (definition, level) in [
        (
            in_values("generate: {command: [sh, -c], args: [kustomize build --enable-helm]}"),
            "error",
        ),
        (
            in_values("generate: {command: [sh, -c], args: [kustomize build | envsubst]}"),
            "warning",
        ),
        (
            in_values("{init: {command: [make]}, generate: {command: [kustomize, build]}}"),
            "warning",
        ),
        (in_config_map("null"), "error"),
        (in_config_map("v1"), "warning"),
    ] {
        let application = application("web", "source: {path: apps/web, plugin: {name: own}}");
        let folder = two_clusters(&[
            ("clusters/fast/web.yaml", &application),
            ("argo/values.yaml", &definition),
            ("apps/web/kustomization.yaml", "resources: [web.yaml]"),
        ]);
        assert_eq!(
            blamed(&folder, &[]),
            [format!("{level} fast default/web")],
            "{definition}"
        );
    }
}

#[test]
fn an_application_set_brings_in_what_it_generates() {
    for (generator, path, namespace) in [
        (
            "git: {directories: [{path: apps/*}, {path: apps/old, exclude: true}]}",
            "{{path}}",
            "{{ path.basename }}",
        ),
        (
            "list: {elements: [{app: web}]}",
            "apps/{{ app }}",
            "{{app}}",
        ),
        (
            "matrix: {generators: [{clusters: {}}, {list: {elements: [{app: web}]}}]}",
            "apps/{{app}}",
            "web",
        ),
    ] {
        let template = format!(
            "{{spec: {{source: {{path: '{path}'}}, destination: {{namespace: '{namespace}'}}}}}}"
        );
        let set = object(
            "argoproj.io/v1alpha1",
            "ApplicationSet",
            "all",
            &format!("generators:\n- {generator}\ntemplate: {template}"),
        );
        let folder = two_clusters(&[
            ("clusters/fast/all.yaml", &set),
            ("apps/old/old.yaml", &deployment("old", 1, HDD)),
        ]);
        assert_eq!(blamed(&folder, &[]), ["error fast web/web"], "{generator}");
    }
}

#[test]
fn a_path_that_cannot_be_followed_is_unchecked() {
    for (source, reason) in [
        ("{path: elsewhere}", "its path is not in this repository"),
        ("{path: ../..}", "its path is not in this repository"),
        (
            "{path: '{{ app }}'}",
            "its path or address has a placeholder",
        ),
        ("{path: jsonnet}", "it is Jsonnet"),
        ("{path: empty}", "it is applied, and holds no manifests"),
    ] {
        let application = application("web", &format!("source: {source}"));
        let folder = two_clusters(&[
            ("clusters/fast/web.yaml", &application),
            ("jsonnet/main.jsonnet", "{}"),
            ("empty/README.md", ""),
        ]);
        let report = folder.report(&[]);
        assert!(
            matches!(unchecked(&report)[..], [own] if own.starts_with(reason)),
            "{report}"
        );
    }
}

#[test]
fn a_chart_that_one_cluster_installs_is_counted_once() {
    let release = helm_release(
        "web",
        "chart: {spec: {chart: charts/web, sourceRef: {kind: GitRepository}}}",
    );
    let folder = two_clusters(&[
        ("clusters/fast/web.yaml", &release),
        ("charts/web/Chart.yaml", "name: web"),
    ]);
    assert_eq!(
        unchecked(&folder.report(&[])),
        ["it is a chart (use --render)"]
    );
}

#[test]
fn a_configured_chart_goes_to_the_cluster_of_its_values() {
    let entry = |cluster| format!("- {{path: web, values: clusters/{cluster}/values.yaml}}\n");
    let folder = two_clusters(&[
        (
            "podlint.yaml",
            &format!("{CONFIG}charts:\n{}{}", entry("fast"), entry("slow")),
        ),
        ("web/Chart.yaml", "name: web"),
        (
            "clusters/fast/values.yaml",
            "nodeSelector: {disktype: tape}",
        ),
        ("clusters/slow/values.yaml", HDD),
    ]);
    assert_eq!(blamed(&folder, &[]), ["warning fast default/web"]);
}
