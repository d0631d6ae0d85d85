//! What is shown in a file as it and others are edited.

use serde_json::{Value, json};

use super::editor::{Editor, text};
use super::{POOLS, editing, project, selecting};
use crate::support::{Folder, deployment};

const STRANDED: [&str; 1] = ["unsatisfiable-selector 13"];
const NONE: [&str; 0] = [];

#[test]
fn a_finding_comes_and_goes_with_unsaved_text() {
    let folder = project(&[("my apps/web.yaml", &selecting("ssd"))]);
    let mut editor = editing(&folder, &["my apps/web.yaml"]);
    assert_eq!(editor.problems("my apps/web.yaml"), NONE);
    editor.replace("my apps/web.yaml", &selecting("sdd"));
    assert_eq!(editor.problems("my apps/web.yaml"), STRANDED);
    let message = text(&editor.diagnostics("my apps/web.yaml")[0]["message"]);
    assert!(message.contains("Did you mean `ssd`?"), "{message}");
    editor.replace("my apps/web.yaml", &selecting("ssd"));
    assert_eq!(editor.problems("my apps/web.yaml"), NONE);
}

#[test]
fn random_edits_give_what_the_command_line_reports() {
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}";
    let large = "containers: [{name: app, image: app, resources: {requests: {cpu: 3}}}]";
    let texts = [
        selecting("ssd"),
        selecting("nvme"),
        selecting("ssd, disktype: hdd"),
        deployment("large", 2, large),
        deployment("larger", 2, large),
        deployment("urgent", 1, "priorityClassName: high"),
        class.to_owned(),
        String::new(),
    ];
    let names = ["a.yaml", "b.yaml", "c.yaml"];
    let folder = project(&names.map(|name| (name, "")));
    let saved = project(&names.map(|name| (name, "")));
    let mut editor = editing(&folder, &names);
    let mut random = fastrand::Rng::with_seed(16);
    let mut compared = 0;
    for _ in 0..40 {
        let name = names[random.usize(..names.len())];
        let new = &texts[random.usize(..texts.len())];
        editor.replace(name, new);
        saved.write(name, new);
        let report = saved.report(&[]);
        for name in names {
            let findings = report["findings"].as_array().unwrap().iter();
            let reported: Vec<_> = findings
                .filter(|own| own["file"] == name)
                .map(|own| json!([own["rule"], own["line"], own["column"]]))
                .collect();
            let place = |own: &Value| {
                let start = |unit: &str| own["range"]["start"][unit].as_i64().unwrap() + 1;
                json!([own["code"], start("line"), start("character")])
            };
            let shown: Vec<_> = editor.diagnostics(name).iter().map(place).collect();
            assert_eq!(shown, reported, "{name}");
            compared += shown.len();
        }
    }
    assert!(compared > 40, "{compared}");
}

#[test]
fn positions_follow_the_negotiated_encoding() {
    let line = "nodeSelector: {disktype: ssd}";
    let flow = "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {a: é😀}}, spec: {containers: [{name: a, image: a}], ";
    let folder = project(&[("pod.yaml", &format!("{flow}{line}}}}}\r\n"))]);
    let before = format!("{flow}nodeSelector: {{disktype: ");
    for (offered, start) in [
        (json!(null), before.encode_utf16().count()),
        (json!(["utf-8", "utf-16"]), before.len()),
        (json!(["utf-32"]), before.chars().count()),
    ] {
        let capabilities = json!({"general": {"positionEncodings": offered}});
        let mut editor = Editor::start(folder.command(&["--lsp"]), folder.root(), &capabilities);
        editor.open("pod.yaml");
        let at = |character: usize| json!({"line": 0, "character": character});
        let range = json!({"start": at(start), "end": at(start + 3)});
        editor.send_change("pod.yaml", &json!({"range": range, "text": "hdd"}));
        editor.wait_for_version("pod.yaml");
        let shown = &editor.diagnostics("pod.yaml")[0];
        assert!(text(&shown["message"]).contains("disktype=hdd"));
        assert_eq!(shown["range"]["end"], range["end"], "{offered}");
    }
}

#[test]
fn an_edit_of_the_inventory_or_the_config_reaches_other_files() {
    let folder = project(&[("web.yaml", &selecting("ssd"))]);
    let mut editor = editing(&folder, &["web.yaml", "nodes.yaml", "podlint.yaml"]);
    editor.replace("nodes.yaml", &POOLS.replace("ssd", "hdd"));
    assert_eq!(editor.problems("web.yaml"), STRANDED);
    let config = "nodes: nodes.yaml\nrules: {unsatisfiable-selector: 'off'}\n";
    editor.replace("podlint.yaml", config);
    assert_eq!(editor.problems("web.yaml"), NONE);
}

#[test]
fn a_change_on_disk_reaches_open_files() {
    let folder = project(&[("web.yaml", &selecting("hdd"))]);
    let mut editor = editing(&folder, &["web.yaml"]);
    assert_eq!(editor.problems("web.yaml"), STRANDED);
    folder.write("nodes.yaml", POOLS.replace("ssd", "hdd"));
    let changes = json!({"changes": [{"uri": editor.uri("nodes.yaml"), "type": 2}]});
    editor.notify("workspace/didChangeWatchedFiles", changes);
    editor.wait_until(|editor| editor.problems("web.yaml").is_empty());
}

#[test]
fn a_repeated_key_is_related_to_its_twin() {
    let selector = "nodeSelector:\n  disktype: hdd\n  disktype: ssd";
    let folder = project(&[("web.yaml", &deployment("web", 1, selector))]);
    let editor = editing(&folder, &["web.yaml"]);
    let shown = &editor.diagnostics("web.yaml")[0];
    let related = &shown["relatedInformation"][0]["location"];
    assert_eq!(shown["code"], "duplicate-key");
    assert_eq!(related["uri"], editor.uri("web.yaml"));
    let mut lines = [shown, related].map(|own| own["range"]["start"]["line"].as_i64());
    lines.sort_unstable();
    assert_eq!(lines, [Some(13), Some(14)]);
}

#[test]
fn half_typed_yaml_gives_one_diagnostic_and_none_elsewhere() {
    let class =
        "apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: high}\nvalue: 1\n";
    let user = deployment("urgent", 1, "priorityClassName: high");
    let folder = project(&[("class.yaml", class), ("user.yaml", &user)]);
    let mut editor = editing(&folder, &["class.yaml", "user.yaml"]);
    editor.replace("class.yaml", &class.replace("high}", "high, labels: {"));
    let problems = editor.problems("class.yaml");
    assert!(
        problems.len() == 1 && problems[0].starts_with("invalid-yaml"),
        "{problems:?}"
    );
    assert_eq!(editor.problems("user.yaml"), NONE);
}

#[test]
fn a_broken_inventory_is_shown_once_and_the_server_goes_on() {
    let folder = project(&[("web.yaml", &selecting("hdd"))]);
    folder.write("nodes.yaml", POOLS.replace("count: 3", "cuont: 3"));
    let mut editor = editing(&folder, &["web.yaml"]);
    editor.replace("web.yaml", &selecting("hdd, disktype: ssd"));
    assert_eq!(editor.problems("web.yaml"), ["duplicate-key 13"]);
    editor.replace("web.yaml", &selecting("hdd"));
    assert_eq!(editor.shown.len(), 1, "{:?}", editor.shown);
    assert!(editor.shown[0].contains("cuont"), "{:?}", editor.shown);
    assert_eq!(editor.problems("nodes.yaml"), ["fault 4"]);

    editor.open("nodes.yaml");
    editor.save("nodes.yaml", POOLS);
    assert_eq!(editor.problems("nodes.yaml"), NONE);
    assert_eq!(editor.problems("web.yaml"), STRANDED);
}

#[test]
fn a_burst_of_edits_ends_with_the_last_text() {
    let folder = project(&[("web.yaml", &selecting("ssd"))]);
    let mut editor = editing(&folder, &["web.yaml"]);
    for round in 0..100 {
        let change = json!({"text": selecting(&format!("disk-{round}"))});
        editor.send_change("web.yaml", &change);
    }
    editor.wait_for_version("web.yaml");
    assert!(text(&editor.diagnostics("web.yaml")[0]["message"]).contains("disk-99"));
}

#[test]
fn closing_a_file_clears_it() {
    let folder = project(&[("web.yaml", &selecting("hdd"))]);
    let mut editor = editing(&folder, &["web.yaml"]);
    assert_eq!(editor.problems("web.yaml"), STRANDED);
    let params = json!({"textDocument": {"uri": editor.uri("web.yaml")}});
    editor.notify("textDocument/didClose", params);
    editor.wait_until(|editor| editor.diagnostics("web.yaml").is_empty());
}

#[test]
fn flags_stand_in_for_a_config() {
    let folder = Folder::with(&[("n.yaml", POOLS), (".hidden/web.yaml", &selecting("hdd"))]);
    let command = folder.command(&["--lsp", "--nodes", "n.yaml"]);
    let mut editor = Editor::start(command, folder.root(), &json!({}));
    editor.open(".hidden/web.yaml");
    assert_eq!(editor.problems(".hidden/web.yaml"), STRANDED);
}

#[test]
fn the_baseline_of_the_config_applies() {
    let folder = project(&[("web.yaml", &selecting("hdd"))]);
    folder.run(&["--write-baseline", "accepted.json"]);
    let config = "nodes: nodes.yaml\nbaseline: accepted.json\n";
    folder.write("podlint.yaml", config);
    assert_eq!(editing(&folder, &["web.yaml"]).problems("web.yaml"), NONE);
}
