//! NodePools that a chart or an overlay renders.

use crate::support::{Folder, deployment};

fn node_pool(stage: &str) -> String {
    format!(
        "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {{name: apps}}\nspec:\n  template:\n    metadata:\n      \
         labels:\n        stage: {stage}\n    spec:\n      nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: a}}\n      \
         requirements: [{{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}}]\n"
    )
}

/// The pod on line 13 selects `dev`, and that on line 27 `prod`.
fn repo(files: &[(&str, &str)]) -> Folder {
    let apps = deployment("a", 1, "nodeSelector: {stage: dev}")
        + &deployment("b", 1, "nodeSelector: {stage: prod}");
    let own = [
        ("app.yaml", apps.as_str()),
        ("base/kustomization.yaml", "resources: [pool.yaml]"),
        ("base/pool.yaml", &node_pool("dev")),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: pools, version: 1.0.0}",
        ),
        ("chart/values.yaml", "stage: dev"),
        (
            "chart/templates/pool.yaml",
            &node_pool("{{ .Values.stage }}"),
        ),
    ];
    Folder::with(&[&own, files].concat())
}

fn with(folder: &Folder, nodes: &str) -> Vec<String> {
    folder.findings(&["--render", "--nodes", nodes, "app.yaml"])
}

const DEV_FAILS: [&str; 1] = ["error unsatisfiable-selector app.yaml:13"];
const PROD_FAILS: [&str; 1] = ["error unsatisfiable-selector app.yaml:27"];

#[test]
#[ignore = "needs helm and kustomize"]
fn an_overlay_is_built_and_a_change_to_its_base_reaches_every_workload() {
    let overlay = "resources: [../base]\npatches:\n  - target: {kind: NodePool}\n    \
        patch: '[{\"op\": \"replace\", \"path\": \"/spec/template/metadata/labels/stage\", \"value\": \"prod\"}]'";
    let folder = repo(&[
        ("prod/kustomization.yaml", overlay),
        ("podlint.yaml", "{nodes: prod, render: true}"),
    ]);
    assert_eq!(folder.findings(&["--changed", "base/pool.yaml"]), DEV_FAILS);
    assert!(
        folder
            .run(&["nodes", "--render", "prod"])
            .stdout
            .contains("stage: prod")
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_chart_takes_its_values_from_the_config_its_release_or_its_defaults() {
    assert_eq!(with(&repo(&[]), "chart"), PROD_FAILS);
    let configured = repo(&[
        ("podlint.yaml", "charts: [{path: chart, values: prod.yaml}]"),
        ("prod.yaml", "stage: prod"),
    ]);
    assert_eq!(with(&configured, "chart"), DEV_FAILS);
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: pools}\nspec:\n  chart:\n    spec:\n      \
        chart: ./chart\n      sourceRef: {kind: GitRepository, name: flux-system}\n  values: {stage: prod}\n";
    let installed = repo(&[("release.yaml", release)]);
    assert_eq!(with(&installed, "release.yaml"), DEV_FAILS);
    assert_eq!(
        with(&installed, "chart"),
        ["warning unsatisfiable-selector app.yaml:13"]
    );
}

#[test]
#[ignore = "needs helm and kustomize"]
fn an_inventory_that_fails_to_render_ends_the_run() {
    let run = repo(&[("chart/templates/bad.yaml", "{{ fail \"no zone\" }}")])
        .run(&["--render", "--nodes", "chart", "app.yaml"]);
    assert!(
        run.code == 2 && run.stderr.contains("no zone"),
        "{}",
        run.stderr
    );
}
