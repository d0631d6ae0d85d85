//! The language server with helm, with kustomize, and in Neovim.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::CHART;
use crate::editor::Editor;
use crate::support::{Folder, NODES, deployment};

fn rendering(files: &[(&str, &str)]) -> (Folder, Editor) {
    let config = "nodes: nodes.yaml\nrender: true\n";
    let settings = [("podlint.yaml", config), ("nodes.yaml", NODES)];
    let folder = Folder::with(&[&settings, files].concat());
    let editor = Editor::start(folder.command(&["--lsp"]), folder.root(), &json!({}));
    (folder, editor)
}

#[test]
#[ignore = "needs helm"]
fn saving_values_renders_the_chart() {
    let (_folder, mut editor) = rendering(&CHART);
    editor.open("web/values.yaml");
    // Only the template tells that `cores` is a request.
    editor.save("web/values.yaml", &CHART[1].1.replace("100m", "64000m"));
    editor.wait_until(|editor| editor.problems("web/values.yaml") == ["exceeds-allocatable 3"]);
    editor.save("web/values.yaml", CHART[1].1);
    editor.wait_until(|editor| editor.problems("web/values.yaml").is_empty());
}

#[test]
#[ignore = "needs helm"]
fn a_charts_files_know_their_workloads_and_their_cluster() {
    let (folder, mut editor) = rendering(&CHART);
    folder.write("podlint.yaml", "render: true\nclusters: {a: {nodes: nodes.yaml, paths: ['a/**']}}\ncharts: [{path: web, values: [a/values.yaml]}]\n");
    folder.write("a/values.yaml", "nodeSelector: {disktype: tape}\n");
    editor.open("a/values.yaml");
    editor.wait_until(|editor| {
        json!(editor.diagnostics("a/values.yaml"))
            .to_string()
            .contains("Deployment")
    });
    let hover = editor.ask_at("hover", "a/values.yaml", 0, 3).to_string();
    assert!(hover.contains("it needs disktype=tape"), "{hover}");
    editor.open_with("web/templates/new.yaml", "nodeSelector: {disktype: }");
    let items = editor
        .ask_at("completion", "web/templates/new.yaml", 0, 25)
        .to_string();
    assert!(items.contains("ssd"), "{items}");
}

#[test]
#[ignore = "needs kustomize"]
fn a_label_of_a_rendered_inventory_leads_to_where_it_is_written() {
    let (folder, mut editor) = rendering(&[
        ("podlint.yaml", "nodes: pools\nrender: true\n"),
        ("pools/kustomization.yaml", "resources: [all.yaml]\n"),
        (
            "pools/all.yaml",
            include_str!("../../examples/inventories/karpenter.yaml"),
        ),
        (
            "web.yaml",
            &deployment("web", 1, "nodeSelector: {team: bank}"),
        ),
    ]);
    // Fills the cache of renders.
    folder.run(&[]);
    editor.open("web.yaml");
    let places = editor.ask_at("definition", "web.yaml", 12, 23);
    assert_eq!(places[0]["uri"], editor.uri("pools/all.yaml"));
    assert_eq!(places[0]["range"]["start"]["line"], 8);
}

#[test]
#[ignore = "needs kustomize"]
fn saving_a_base_updates_its_overlay() {
    let patch =
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: 4\n";
    let overlay = "resources: [../base]\npatches: [{path: replicas.yaml}]\n";
    let (_folder, mut editor) = rendering(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &deployment("web", 1, "")),
        ("prod/kustomization.yaml", overlay),
        ("prod/replicas.yaml", patch),
    ]);
    editor.open("prod/replicas.yaml");
    editor.open("base/web.yaml");
    let large = "containers: [{name: app, image: app, resources: {requests: {cpu: 3}}}]";
    editor.save("base/web.yaml", &deployment("web", 1, large));
    editor.wait_until(|editor| editor.problems("prod/replicas.yaml") == ["too-many-replicas 5"]);
}

#[test]
#[ignore = "needs nvim"]
fn neovim_opens_edits_completes_and_fixes() {
    let folder = Folder::with(&[
        ("podlint.yaml", "nodes: nodes.yaml\n"),
        ("nodes.yaml", NODES),
        (
            "web.yaml",
            &deployment("web", 1, "nodeSelector:\n  disktype: hdd"),
        ),
    ]);
    // The lines of the manual are the config that is tested.
    let manual = include_str!("../../docs/editors.md");
    let lua = manual.split("```lua").nth(1).unwrap().split("```").next();
    folder.write("init.lua", lua.unwrap());
    let programs = Path::new(env!("CARGO_BIN_EXE_podlint")).parent().unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let path = std::iter::once(programs.to_owned()).chain(std::env::split_paths(&path));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/render/neovim.lua");
    let output = Command::new("nvim")
        .args([
            "--headless",
            "-n",
            "-i",
            "NONE",
            "-u",
            "init.lua",
            "-l",
            script,
        ])
        .current_dir(folder.root())
        .env("PATH", std::env::join_paths(path).unwrap())
        .env("XDG_STATE_HOME", folder.cache.path())
        .env("PODLINT_CACHE_DIR", folder.cache.path())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    let cured = deployment("web", 1, "nodeSelector:\n  disktype: ssd");
    assert_eq!(folder.read("web.yaml"), cured);
}
