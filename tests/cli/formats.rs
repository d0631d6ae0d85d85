//! The reports for code hosts and test viewers.

use quick_xml::Reader;
use quick_xml::events::Event;
use serde_json::{Value, json};

use crate::support::{Folder, NODES, Run, deployment};

const STRANDED: &str = "nodeSelector: {disktype: ssd-pro}";

fn project(manifests: &str) -> Folder {
    Folder::with(&[
        ("podlint.yaml", "nodes: nodes.yaml"),
        ("nodes.yaml", NODES),
        ("my apps/web.yaml", manifests),
    ])
}

/// Each element as its name and its attributes' raw values. Panics if the XML is not well-formed.
pub fn elements(xml: &str) -> Vec<String> {
    let mut reader = Reader::from_str(xml);
    let events = std::iter::from_fn(|| {
        Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof)
    });
    let tags = events.filter_map(|event| match event {
        Event::Start(tag) | Event::Empty(tag) => Some(tag),
        _ => None,
    });
    tags.inspect(|tag| {
        tag.attributes()
            .for_each(|attribute| drop(attribute.unwrap()))
    })
    .map(|tag| String::from_utf8_lossy(tag.as_bytes()).into_owned())
    .collect()
}

fn fingerprints(folder: &Folder) -> Vec<Value> {
    let report = folder.run(&["--format", "gitlab"]).json();
    report
        .as_array()
        .unwrap()
        .iter()
        .map(|issue| issue["fingerprint"].clone())
        .collect()
}

#[test]
fn sarif_has_the_rule_the_place_and_the_related_places() {
    let folder = project(&deployment(
        "web",
        1,
        "nodeSelector:\n  disktype: hdd\n  disktype: ssd",
    ));
    let run = folder.run(&["--format", "sarif"]);
    let log = &run.json()["runs"][0];
    let result = &log["results"][0];
    let rule = &log["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        (run.code, &result["level"], &rule["id"]),
        (1, &json!("error"), &json!("duplicate-key"))
    );
    assert_eq!(
        rule["help"]["markdown"],
        folder.run(&["rules", "duplicate-key"]).stdout
    );
    let place = &result["locations"][0]["physicalLocation"];
    let related = &result["relatedLocations"][0];
    assert_eq!(place["artifactLocation"]["uri"], "my%20apps/web.yaml");
    let lines = [
        &place["region"]["startLine"],
        &related["physicalLocation"]["region"]["startLine"],
    ];
    assert_eq!(lines, [15, 14]);
    assert_eq!(
        result["partialFingerprints"]["podlint/v1"],
        fingerprints(&folder)[0]
    );
}

#[test]
fn a_clean_run_gives_empty_reports() {
    let folder = project(&deployment("web", 1, ""));
    assert_eq!(
        folder.run(&["--format", "sarif"]).json()["runs"][0]["results"],
        json!([])
    );
    assert_eq!(folder.run(&["--format", "gitlab"]).json(), json!([]));
    let junit = elements(&folder.run(&["--format", "junit"]).stdout);
    assert_eq!(
        junit[0],
        r#"testsuites name="podlint" tests="2" failures="0" errors="0" skipped="0""#
    );
}

#[test]
fn a_sarif_file_is_written_beside_the_output() {
    let folder = project(&deployment("web", 1, STRANDED));
    let run = folder.run(&["--sarif-file", "out/podlint.sarif"]);
    assert_eq!((run.code, run.stdout), (1, folder.run(&[]).stdout));
    assert_eq!(
        folder.read("out/podlint.sarif"),
        folder.run(&["--format", "sarif"]).stdout
    );
    assert_eq!(folder.run(&["--sarif-file", "out"]).code, 2);
}

#[test]
fn fingerprints_differ_and_outlive_moved_lines() {
    let twice = deployment("web", 1, "nodeSelector:\n  disktype: ssd\n  disktype: ssd").repeat(2);
    let before = fingerprints(&project(&twice));
    assert_ne!(before[0], before[1]);
    assert_eq!(
        fingerprints(&project(&format!("{}{twice}", deployment("other", 1, "")))),
        before
    );
}

#[test]
fn gitlab_paths_start_at_the_top_of_the_repository() {
    let folder = project(&deployment("web", 1, STRANDED));
    let mut command = folder.command(&["--format", "gitlab"]);
    command
        .current_dir(folder.path("my apps"))
        .env_remove("GITHUB_WORKSPACE")
        .env("CI_PROJECT_DIR", folder.root());
    let issue = &Run::of(&mut command, "").json()[0];
    assert_eq!(
        issue["location"],
        json!({"path": "my apps/web.yaml", "lines": {"begin": 13, "end": 13}})
    );
    assert_eq!(
        [&issue["check_name"], &issue["severity"]],
        ["unsatisfiable-selector", "major"]
    );
}

#[test]
fn junit_fails_what_fails_the_run_and_skips_what_went_unchecked() {
    let odd = "containers: [{name: app, image: app, resources: {requests: {memory: 512m}}}]";
    let folder = project(
        &[
            deployment("web", 1, STRANDED),
            deployment("odd", 1, odd),
            deployment("ok", 1, ""),
        ]
        .concat(),
    );
    folder.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    );
    folder.write(
        "chart/templates/pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n",
    );
    let totals = |level| {
        elements(
            &folder
                .run(&["--format", "junit", "--fail-on", level])
                .stdout,
        )
        .remove(0)
    };
    assert_eq!(
        totals("error"),
        r#"testsuites name="podlint" tests="5" failures="1" errors="0" skipped="1""#
    );
    assert_eq!(totals("never"), totals("error"));
    assert!(totals("warning").contains(r#"failures="2""#));
}
