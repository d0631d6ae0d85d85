//! `--changed`, which the pre-commit hooks pass with whatever files a commit touches.

use crate::support::{Folder, NODES, deployment};

const STRANDED: &str = "nodeSelector: {disktype: nvme}";

#[test]
fn a_file_of_another_type_counts_only_as_an_inventory() {
    let manifest = deployment("web", 1, STRANDED);
    let folder = Folder::with(&[
        ("podlint.yaml", "nodes: nodes.txt"),
        ("nodes.txt", NODES),
        ("notes.txt", &manifest),
        ("web.yaml", &manifest),
    ]);
    assert_eq!(
        folder.findings(&["notes.txt"]),
        ["error unsatisfiable-selector notes.txt:13"]
    );
    assert!(folder.findings(&["--changed", "notes.txt"]).is_empty());
    assert_eq!(
        folder.findings(&["--changed", "notes.txt", "nodes.txt"]),
        ["error unsatisfiable-selector web.yaml:13"]
    );
}

#[test]
fn the_findings_do_not_depend_on_the_batches() {
    let class = "apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: fast}\nprovisioner: example.com/x\n";
    let files = [
        ("a/podlint.yaml", "nodes: nodes.yaml".to_owned()),
        ("a/nodes.yaml", NODES.to_owned()),
        ("a/web.yaml", deployment("web", 1, STRANDED)),
        ("a/class.yaml", class.to_owned()),
        ("b/web.yaml", deployment("web", 1, STRANDED)),
    ];
    let folder = Folder::with(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let names = ["a/web.yaml", "a/class.yaml", "b/web.yaml"];
    let singly: Vec<_> = names
        .iter()
        .flat_map(|name| folder.findings(&["--changed", name]))
        .collect();
    assert_eq!(singly, ["error unsatisfiable-selector a/web.yaml:13"]);
    assert_eq!(
        folder.findings(&[&["--changed"], &names[..]].concat()),
        singly
    );
}
