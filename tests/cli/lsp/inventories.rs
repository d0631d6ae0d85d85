//! Inventories other than one pool file, and folders under another name.

use serde_json::json;

use super::{POOLS, editing, project, selecting};
use crate::support::deployment;

const KARPENTER: &str = include_str!("../../../examples/inventories/karpenter.yaml");
const TALOS: &str = include_str!("../../../examples/inventories/talos.yaml");

#[test]
fn an_unsaved_file_joins_a_folder_of_inventories() {
    let folder = project(&[
        ("podlint.yaml", "nodes: pools"),
        ("pools/a.yaml", POOLS),
        ("pools/b.yaml", ""),
        ("web.yaml", &selecting("hdd")),
    ]);
    let mut editor = editing(&folder, &["web.yaml", "pools/b.yaml"]);
    assert_eq!(editor.problems("web.yaml"), ["unsatisfiable-selector 13"]);
    editor.replace(
        "pools/b.yaml",
        "pools: [{name: old, count: 1, labels: {disktype: hdd}}]",
    );
    assert!(editor.problems("web.yaml").is_empty());
}

#[test]
fn a_half_typed_inventory_gets_one_diagnostic_and_shows_no_key() {
    for (text, old, new, wanted) in [
        (KARPENTER, "team: shop", "team: [shop", "invalid-yaml 10"),
        (TALOS, "key: made", "key: *made", "fault 10"),
    ] {
        let folder = project(&[
            ("nodes.yaml", text),
            ("web.yaml", &deployment("web", 1, "")),
        ]);
        let mut editor = editing(&folder, &["nodes.yaml"]);
        editor.replace("nodes.yaml", &text.replace(old, new));
        assert_eq!(editor.problems("nodes.yaml"), [wanted]);
        assert!(editor.shown.is_empty(), "{:?}", editor.shown);
        assert!(
            !json!(editor.diagnostics("nodes.yaml"))
                .to_string()
                .contains("made-up")
        );
    }
}

#[test]
fn a_label_of_an_instance_type_leads_to_its_node_pool() {
    let web = deployment("web", 1, "nodeSelector: {kubernetes.io/arch: arm64}");
    let folder = project(&[("nodes.yaml", KARPENTER), ("web.yaml", &web)]);
    let mut editor = editing(&folder, &["web.yaml"]);
    let places = editor.ask_at("definition", "web.yaml", 12, 43);
    assert_eq!(places.as_array().unwrap().len(), 1);
    assert_eq!(places[0]["uri"], editor.uri("nodes.yaml"));
    assert_eq!(places[0]["range"]["start"]["line"], 3);
}

#[test]
#[cfg(unix)]
fn a_folder_that_is_opened_by_a_link_keeps_that_name() {
    let folder = project(&[]);
    let outside = crate::support::Folder::with(&[]);
    std::os::unix::fs::symlink(folder.root(), outside.path("link")).unwrap();
    let command = folder.command(&["--lsp"]);
    let mut editor = super::Editor::start_as_named(command, outside.path("link"), &json!({}));
    editor.open_with("new/web.yaml", &selecting("hdd"));
    assert_eq!(
        editor.problems("new/web.yaml"),
        ["unsatisfiable-selector 13"]
    );
    let places = editor.ask_at("definition", "new/web.yaml", 12, 23);
    assert_eq!(places[0]["uri"], editor.uri("nodes.yaml"));
}

#[test]
fn a_file_that_is_left_half_typed_does_not_hold_up_the_others() {
    let folder = project(&[("notes.yaml", "a: 1"), ("web.yaml", &selecting("hdd"))]);
    let mut editor = editing(&folder, &["web.yaml", "notes.yaml", "nodes.yaml"]);
    editor.replace("notes.yaml", "a: [");
    editor.replace("nodes.yaml", &POOLS.replace("ssd", "hdd"));
    assert!(editor.problems("web.yaml").is_empty());
}

#[test]
fn the_inventory_is_open_only_while_the_manifests_install_karpenter() {
    let folder = project(&[("web.yaml", &selecting("hdd")), ("other.yaml", "")]);
    let mut editor = editing(&folder, &["web.yaml", "other.yaml"]);
    for (name, severity) in [("a", 1), ("karpenter", 2), ("my-karpenter", 2), ("b", 1)] {
        editor.replace("other.yaml", &deployment(name, 1, ""));
        assert_eq!(
            editor.diagnostics("web.yaml")[0]["severity"],
            severity,
            "{name}"
        );
    }
}

#[test]
fn an_inventory_follows_the_kustomization_that_names_it() {
    let listing = |files: &str| format!("resources: [{files}]");
    let folder = project(&[
        ("podlint.yaml", "nodes: pools/kustomization.yaml"),
        ("pools/kustomization.yaml", &listing("a.yaml")),
        ("pools/a.yaml", KARPENTER),
        (
            "pools/b.yaml",
            &KARPENTER.replace("team: shop", "disktype: hdd"),
        ),
        ("web.yaml", &selecting("hdd")),
    ]);
    let mut editor = editing(&folder, &["web.yaml", "pools/kustomization.yaml"]);
    assert_eq!(editor.problems("web.yaml"), ["unsatisfiable-selector 13"]);
    editor.replace("pools/kustomization.yaml", &listing("b.yaml"));
    assert!(editor.problems("web.yaml").is_empty());
}

#[test]
fn a_keystroke_sees_an_inventory_that_another_program_wrote() {
    let folder = project(&[("web.yaml", &selecting("ssd"))]);
    let mut editor = editing(&folder, &["web.yaml"]);
    editor.replace("web.yaml", &selecting("ssd"));
    folder.write("nodes.yaml", POOLS.replace("ssd", "hdd"));
    editor.replace("web.yaml", &selecting("hdd"));
    assert!(editor.problems("web.yaml").is_empty());
}

#[test]
#[cfg(unix)]
fn unsaved_text_counts_where_the_config_names_a_link() {
    for nodes in ["folder/a.yaml", "file.yaml"] {
        let folder = project(&[
            ("podlint.yaml", &format!("nodes: {nodes}")),
            ("pools/a.yaml", POOLS),
            ("web.yaml", &selecting("ssd")),
        ]);
        std::os::unix::fs::symlink("pools", folder.path("folder")).unwrap();
        std::os::unix::fs::symlink("pools/a.yaml", folder.path("file.yaml")).unwrap();
        let mut editor = editing(&folder, &["web.yaml", "pools/a.yaml"]);
        editor.replace("pools/a.yaml", &POOLS.replace("ssd", "hdd"));
        assert_eq!(editor.problems("web.yaml"), ["unsatisfiable-selector 13"]);
    }
}

#[test]
fn an_ignored_file_that_is_open_changes_no_other() {
    let karpenter = deployment("karpenter", 1, "nodeSelector: {disktype: hdd}");
    let folder = project(&[
        (".gitignore", "out/"),
        ("out/all.yaml", &karpenter),
        ("web.yaml", &selecting("hdd")),
    ]);
    let mut editor = editing(&folder, &["web.yaml", "out/all.yaml", ".gitignore"]);
    assert_eq!(editor.diagnostics("web.yaml")[0]["severity"], 1);
    assert_eq!(
        editor.problems("out/all.yaml"),
        ["unsatisfiable-selector 13"]
    );
    editor.replace(".gitignore", "");
    assert_eq!(editor.diagnostics("web.yaml")[0]["severity"], 2);
}
