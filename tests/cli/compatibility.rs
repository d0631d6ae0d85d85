//! Files that the release at commit d80c720 wrote still open whole, and its report lost no field.

use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Run};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/d80c720");

fn in_fixtures(args: &[&str]) -> Command {
    let mut command = Folder::with(&[]).command(args);
    command.current_dir(FOLDER);
    command
}

fn report(args: &[&str]) -> Value {
    Run::of(in_fixtures(args).args(["--format", "json"]), "").json()
}

/// The path of each field that the old value has and the new one lacks.
fn lost(old: &Value, new: &Value, path: &str) -> Vec<String> {
    match old {
        Value::Object(fields) => {
            let each = fields.iter().flat_map(|(key, field)| match new.get(key) {
                Some(kept) => lost(field, kept, &format!("{path}.{key}")),
                None => vec![format!("{path}.{key}")],
            });
            each.collect()
        }
        Value::Array(items) => items
            .first()
            .map_or(Vec::new(), |item| lost(item, &new[0], path)),
        _ => Vec::new(),
    }
}

#[test]
fn the_config_and_the_pool_file_give_a_report_with_the_same_fields() {
    let old: Value = serde_json::from_str(include_str!("../fixtures/d80c720/report.json")).unwrap();
    let new = report(&["shop.yaml"]);
    assert_eq!(lost(&old, &new, ""), [""; 0]);
    assert_eq!(new["workloads"], old["workloads"]);
}

#[test]
fn the_baseline_accepts_its_findings() {
    let new = report(&["shop.yaml", "--baseline", "baseline.json"]);
    assert_eq!(new["summary"]["baselined"], 2);
}

#[test]
fn writing_the_baseline_without_rendering_keeps_its_rendered_entry() {
    let folder = Folder::with(&[]);
    for name in [
        "baseline.json",
        "podlint.yaml",
        "nodes.yaml",
        "charts/worker/Chart.yaml",
        "charts/worker/values.yaml",
    ] {
        folder.write(name, std::fs::read(format!("{FOLDER}/{name}")).unwrap());
    }
    folder.run(&["--write-baseline", "baseline.json"]);
    let written = folder.read("baseline.json");
    assert!(
        written.contains("Deployment default/worker") && !written.contains("shop.yaml"),
        "{written}"
    );
}
