//! Each rule's page is true: its examples do what it says, and the index agrees with the program.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::messages::without_summary;
use crate::support::{Folder, Run, assert_current};

/// Renders the chart on the page of render-failed as helm would.
#[cfg(unix)]
const HELM: &str = r#"#!/bin/sh
for chart; do :; done
if [ ! -f "$chart/values.yaml" ]; then
  echo 'Error: execution error at (web/templates/pod.yaml:7:16): image is required' >&2
  exit 1
fi
echo '{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: example/app}]}}'
"#;

fn in_project(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The id, level and summary of each rule.
fn listed() -> Vec<[String; 3]> {
    let row = |line: &str| {
        let (id, rest) = line.split_once(' ').unwrap();
        let (level, summary) = rest.trim_start().split_once(' ').unwrap();
        [id, level, summary.trim_start()].map(str::to_owned)
    };
    Folder::with(&[])
        .run(&["rules"])
        .stdout
        .lines()
        .map(row)
        .collect()
}

fn page(id: &str) -> String {
    fs::read_to_string(in_project(&format!("rules/{id}.md")))
        .unwrap()
        .replace("\r\n", "\n")
}

/// Each code block under a heading is a file, named by the comment on its first line.
fn write_example(folder: &Folder, page: &str, heading: &str) {
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let blocks: Vec<_> = section.split("```yaml\n# ").skip(1).collect();
    assert!(!blocks.is_empty(), "no example under {heading} in\n{page}");
    for block in blocks {
        let (name, text) = block.split("```").next().unwrap().split_once('\n').unwrap();
        folder.write(name, text);
    }
}

fn lint(folder: &Folder, format: &str) -> Run {
    let mut command = folder.command(&["--format", format]);
    if folder.path("nodes.yaml").exists() && !folder.path("podlint.yaml").exists() {
        command.args(["--nodes", "nodes.yaml"]);
    }
    #[cfg(unix)]
    if folder.path("chart").exists() {
        use std::os::unix::fs::PermissionsExt;
        folder.write(".bin/helm", HELM);
        fs::set_permissions(folder.path(".bin/helm"), fs::Permissions::from_mode(0o755)).unwrap();
        command.arg("--render").env("PATH", folder.path(".bin"));
    }
    Run::of(&mut command, "")
}

/// Each rule with its bad example. The stand-in for helm needs a Unix shell.
fn bad_examples() -> impl Iterator<Item = (String, Folder)> {
    listed()
        .into_iter()
        .filter(|[id, ..]| cfg!(unix) || id != "render-failed")
        .map(|[id, ..]| {
            let folder = Folder::with(&[]);
            write_example(&folder, &page(&id), "Bad");
            (id, folder)
        })
}

fn findings(folder: &Folder) -> Vec<Value> {
    lint(folder, "json").json()["findings"]
        .as_array()
        .unwrap()
        .clone()
}

#[test]
fn a_bad_example_gives_its_rule_with_help_and_no_other() {
    for (id, folder) in bad_examples() {
        let findings = findings(&folder);
        let is_own = |finding: &Value| {
            finding["rule"] == *id
                && finding["help"]
                    .as_str()
                    .is_some_and(|help| !help.is_empty())
        };
        assert!(
            !findings.is_empty() && findings.iter().all(is_own),
            "{id}: {findings:#?}"
        );
        insta::assert_snapshot!(
            id,
            without_summary(&lint(&folder, "human").stdout),
            "its bad example"
        );
    }
}

#[test]
fn a_good_example_gives_nothing() {
    for (id, folder) in bad_examples() {
        write_example(&folder, &page(&id), "Good");
        let report = lint(&folder, "json").json();
        assert_eq!(report["findings"], Value::Array(Vec::new()), "{id}");
        assert_ne!(
            report["workloads"],
            Value::Array(Vec::new()),
            "{id}: nothing was checked"
        );
    }
}

#[test]
fn there_is_one_page_for_each_rule() {
    let names = fs::read_dir(in_project("rules"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let (mut pages, mut rules): (Vec<_>, Vec<_>) = (
        names.collect(),
        listed().iter().map(|[id, ..]| format!("{id}.md")).collect(),
    );
    pages.sort();
    rules.sort();
    assert_eq!(pages, rules);
}

#[test]
fn the_program_prints_each_page() {
    for [id, _, summary] in listed() {
        let printed = Folder::with(&[])
            .run(&["rules", &id])
            .stdout
            .replace("\r\n", "\n");
        assert_eq!(printed, page(&id));
        assert!(
            printed.starts_with(&format!("# {id}\n\n{summary}\n\n"))
                && printed.contains("\n## Fix\n"),
            "{printed}"
        );
    }
}

#[test]
fn the_index_is_current() {
    let row = |[id, level, summary]: [String; 3]| {
        format!("| [`{id}`](../rules/{id}.md) | {level} | {summary} |")
    };
    let wanted: Vec<_> = listed().into_iter().map(row).collect();
    let index = fs::read_to_string(in_project("docs/rules.md")).unwrap();
    let mut lines: Vec<_> = index.lines().map(str::to_owned).collect();
    let is_row = |line: &String| line.starts_with("| [`");
    let first = lines.iter().position(is_row).unwrap();
    lines.retain(|line| !is_row(line));
    lines.splice(first..first, wanted);
    assert_current("docs/rules.md", &(lines.join("\n") + "\n"));
}
