//! A repeated key weighs what the tool that reads it makes of it.

use crate::support::{Folder, deployment};

/// The level for a plain file, and for one that a kustomization includes.
fn levels(manifest: &str) -> [String; 2] {
    let folder = Folder::with(&[("web.yaml", manifest)]);
    let level = || {
        folder.report(&[])["findings"][0]["severity"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let plain = level();
    folder.write("kustomization.yaml", "resources: [web.yaml]");
    [plain, level()]
}

#[test]
fn equal_values_are_an_error_only_for_kustomize() {
    assert_eq!(
        levels(&deployment("web", 1, "hostPID: true\nhostPID: true")),
        ["warning", "error"]
    );
    assert_eq!(
        levels(&deployment("web", 1, "hostPID: true\nhostPID: false")),
        ["error", "error"]
    );
}

#[test]
fn kustomize_merges_only_an_objects_own_annotations() {
    let with = |metadata: &str| {
        deployment("web", 1, "").replacen("  name: web\n", &format!("  name: web\n{metadata}\n"), 1)
    };
    assert_eq!(
        levels(&with("  annotations: {a: b}\n  annotations: {c: d}")),
        ["error", "warning"]
    );
    assert_eq!(
        levels(&with("  annotations: {a: b, a: c}")),
        ["error", "warning"]
    );
    assert_eq!(
        levels(&with("  labels: {a: b}\n  labels: {c: d}")),
        ["error", "error"]
    );
}
