//! `podlint --lsp`.

mod diagnostics;
mod editor;
mod inventories;
mod requests;

use editor::Editor;
use serde_json::{Value, json};

use crate::support::{Folder, deployment};

const POOLS: &str = "\
version: 1
pools:
  - name: general
    count: 3
    allocatable: {cpu: 4, memory: 8Gi, pods: 110}
    labels: {disktype: ssd}
  - name: gpu
    count: 1
    allocatable: {cpu: 8, memory: 32Gi, pods: 110, nvidia.com/gpu: 1}
    labels: {disktype: nvme}
    taints: ['dedicated=ml:NoSchedule']
";

/// The selector is on line 13.
fn selecting(disktype: &str) -> String {
    deployment("web", 1, &format!("nodeSelector: {{disktype: {disktype}}}"))
}

fn project(files: &[(&str, &str)]) -> Folder {
    let settings = [
        ("podlint.yaml", "nodes: nodes.yaml\n"),
        ("nodes.yaml", POOLS),
    ];
    Folder::with(&[&settings, files].concat())
}

fn editing(folder: &Folder, names: &[&str]) -> Editor {
    let mut editor = Editor::start(folder.command(&["--lsp"]), folder.root(), &json!({}));
    for name in names {
        editor.open(name);
    }
    editor
}

#[test]
fn the_exit_code_says_whether_the_editor_shut_it_down() {
    let folder = project(&[]);
    for (shuts_down, code) in [(true, 0), (false, 1)] {
        let mut editor = editing(&folder, &[]);
        if shuts_down {
            editor.request("shutdown", Value::Null);
        }
        editor.notify("exit", Value::Null);
        assert_eq!(editor.server.wait().unwrap().code(), Some(code));
    }
}

#[test]
fn it_goes_on_after_messages_that_make_no_sense() {
    let folder = project(&[("web.yaml", &selecting("hdd"))]);
    let mut editor = editing(&folder, &[]);
    editor.notify("textDocument/didOpen", json!({"textDocument": 7}));
    let untitled = json!({"uri": "untitled:1", "languageId": "yaml", "version": 1, "text": "a: ["});
    editor.notify("textDocument/didOpen", json!({"textDocument": untitled}));
    let answer = editor.request("textDocument/hover", json!({}));
    assert_eq!(answer["error"]["code"], -32602);
    assert_eq!(editor.ask_at("hover", "closed.yaml", 0, 0), Value::Null);
    editor.open("web.yaml");
    assert_eq!(editor.ask_at("hover", "web.yaml", 999, 999), Value::Null);
    assert_eq!(editor.problems("web.yaml"), ["unsatisfiable-selector 13"]);
}
