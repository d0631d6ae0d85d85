//! What podlint reads, in the forms in which people save it.

use crate::support::{Folder, NODES, deployment};

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web # café\nspec:\n  containers: [{name: a, image: a}]\n  nodeSelector:\n    disktype: hdd\n";

fn check(name: &str, contents: impl AsRef<[u8]>) -> Vec<String> {
    let folder = Folder::with(&[("nodes.yaml", NODES)]);
    folder.write(name, contents);
    folder.findings(&["--nodes", "nodes.yaml"])
}

#[test]
fn line_ends_and_encodings_change_nothing() {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{POD}")
            .encode_utf16()
            .flat_map(to_bytes)
            .collect()
    };
    let latin1 = POD.chars().map(|character| character as u8).collect();
    let texts = [
        POD.replace('\n', "\r\n"),
        POD.replace('\n', "\r"),
        POD.replace('\n', "  \n"),
        format!("\u{feff}{POD}"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        latin1,
    ]) {
        assert_eq!(
            check("my äpps/Pod 1.YML", bytes),
            ["error unsatisfiable-selector my äpps/Pod 1.YML:8"]
        );
    }
}

#[test]
fn lists_and_json_are_read() {
    let pod = serde_yaml::from_str::<serde_json::Value>(POD).unwrap();
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": [pod]});
    assert_eq!(
        check("list.json", list.to_string()),
        ["error unsatisfiable-selector list.json:1"]
    );
    assert_eq!(
        check("row.json", format!("{{}}\n{pod}")),
        ["error unsatisfiable-selector row.json:2"]
    );
}

#[test]
fn a_syntax_error_stays_in_its_document() {
    let found = check(
        "a.yaml",
        format!("apiVersion: v1\nkind: Pod\nspec: a: b\n---\n{POD}"),
    );
    assert_eq!(
        found,
        [
            "error invalid-yaml a.yaml:3",
            "error unsatisfiable-selector a.yaml:12"
        ]
    );
}

#[test]
fn what_only_kubectl_accepts_is_a_warning() {
    assert_eq!(
        check("a.yaml", POD.replace("web # café", "\"a\"#b")),
        ["warning invalid-yaml a.yaml:4"]
    );
}

#[test]
fn other_yaml_is_passed_over_and_counted() {
    let folder = Folder::with(&[
        ("compose.yaml", "a: 1\na: 2\n"),
        ("broken.yaml", "a: [\n"),
        (".hidden/a.yaml", POD),
        ("ignored.yaml", POD),
        (".gitignore", "ignored.yaml"),
    ]);
    let report = folder.report(&[]);
    assert_eq!(report["findings"], serde_json::json!([]));
    assert_eq!(report["summary"]["files"], 2);
    assert_eq!(report["summary"]["skipped"].as_array().unwrap().len(), 2);
}

#[test]
fn a_finding_in_a_helm_stream_names_its_template() {
    let stream = deployment("web", 1, "nodeSelector: {disktype: hdd}")
        .replace("---\n", "---\n# Source: shop/templates/web.yaml\n");
    let run = Folder::with(&[("nodes.yaml", NODES)]).pipe(
        &["--nodes", "nodes.yaml", "--format", "short", "-"],
        &stream,
    );
    assert_eq!(run.code, 1);
    assert!(
        run.stdout.starts_with("<stdin>:14:") && run.stdout.contains("shop/templates/web.yaml"),
        "{}",
        run.stdout
    );
}

#[test]
fn empty_input_and_missing_paths_are_no_pass() {
    let folder = Folder::with(&[]);
    for (path, cause) in [
        ("-", "standard input is empty"),
        ("gone.yaml", "cannot read gone.yaml"),
    ] {
        let run = folder.run(&[path]);
        assert!(
            run.code == 2 && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_workload_with_a_slip_in_its_head_does_not_pass_in_silence() {
    let web = deployment("web", 1, "");
    assert_eq!(
        check("a.yaml", web.replace("Deployment", "deployment")),
        ["warning invalid-value a.yaml:3"]
    );
    assert_eq!(
        check("a.yaml", web.replace("apps/v1", "v1")),
        ["warning invalid-value a.yaml:2"]
    );
    for unnamed in [
        web.replace("kind:", "Kind:"),
        web.replace("Deployment", "${KIND}"),
    ] {
        assert_eq!(
            Folder::with(&[("a.yaml", &unnamed)]).report(&[])["summary"]["checked"]["unchecked"],
            1
        );
    }
}

#[test]
fn a_space_that_is_none_is_named() {
    let run =
        Folder::with(&[("a.yaml", &POD.replace("apiVersion: ", "apiVersion:\u{a0}"))]).run(&[]);
    assert!(run.stdout.contains("no-break"), "{}", run.stdout);
}
