//! The pieces of a GitOps repository, for the tests with and without --render.

use serde_json::Value;

use crate::support::{Folder, NODES};

/// No node has this.
pub const HDD: &str = "nodeSelector: {disktype: hdd}";

/// A checkout with its inventory in a hidden folder, where no walk finds it.
pub fn repo(files: &[(&str, &str)]) -> Folder {
    Folder::with(&[files, &[(".git/HEAD", ""), (".nodes/nodes.yaml", NODES)]].concat())
}

/// The arguments, and the inventory of `repo`.
pub fn with_nodes<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [args, &["--nodes", ".nodes/nodes.yaml"]].concat()
}

/// An object whose spec has these lines. The first of them is line 6.
pub fn object(api_version: &str, kind: &str, name: &str, spec: &str) -> String {
    let lines: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name:?}}}\nspec:\n{lines}"
    )
}

pub fn flux_kustomization(name: &str, spec: &str) -> String {
    object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        name,
        spec,
    )
}

pub fn helm_release(name: &str, spec: &str) -> String {
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec)
}

pub fn application(name: &str, spec: &str) -> String {
    object("argoproj.io/v1alpha1", "Application", name, spec)
}

/// A patch for a Deployment's pod spec, which is on line 8.
pub fn patch(name: &str, pod_spec: &str) -> String {
    object(
        "apps/v1",
        "Deployment",
        name,
        &format!("template:\n  spec:\n    {pod_spec}"),
    )
}

/// Each workload, as "namespace/name verdict".
pub fn workloads(report: &Value) -> Vec<String> {
    let line = |each: &Value| {
        format!("{}/{} {}", each["namespace"], each["name"], each["verdict"]).replace('"', "")
    };
    report["workloads"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

/// The reasons for what was not checked at all, each with its cure.
pub fn unchecked(report: &Value) -> Vec<&str> {
    let skipped = report["summary"]["skipped"].as_array().unwrap().iter();
    skipped
        .filter(|each| each["unchecked"] == true)
        .map(|each| each["reason"].as_str().unwrap())
        .collect()
}

/// The folder of the example repository.
pub fn example() -> String {
    format!("{}/examples/gitops", env!("CARGO_MANIFEST_DIR"))
}
