//! Ignores, rule levels and baselines.

use crate::support::{Folder, NODES, deployment};

const SELECTOR: &str = "nodeSelector:\n  disktype: hdd";
const NONE: [&str; 0] = [];

fn project(config: &str, manifest: &str) -> Folder {
    Folder::with(&[
        ("podlint.yaml", &format!("nodes: nodes.yaml\n{config}")),
        ("nodes.yaml", NODES),
        ("web.yaml", manifest),
    ])
}

fn rules(folder: &Folder, args: &[&str]) -> Vec<String> {
    folder.report(args)["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_comment_covers_its_line_the_next_block_or_the_document() {
    let comment = "# podlint: ignore[unsatisfiable-selector] disks arrive in March";
    for manifest in [
        deployment("web", 1, &format!("{SELECTOR} {comment}")),
        deployment("web", 1, &format!("{comment}\n{SELECTOR}")),
        deployment(
            "web",
            1,
            &SELECTOR.replacen(':', &format!(": {comment}"), 1),
        ),
        deployment("web", 1, SELECTOR).replace("---", &format!("---\n{comment}")),
    ] {
        assert_eq!(rules(&project("", &manifest), &[]), NONE, "{manifest}");
    }
}

#[test]
fn a_comment_reaches_no_further_and_is_advice_when_unused() {
    let comment = "# podlint: ignore[unsatisfiable-selector]";
    let elsewhere = deployment("web", 1, &format!("hostname: a {comment}\n{SELECTOR}"));
    assert_eq!(
        rules(&project("", &elsewhere), &[]),
        ["unused-ignore", "unsatisfiable-selector"]
    );
    let next_document = format!(
        "{comment}{}",
        deployment("a", 1, SELECTOR).replace("---", "")
    ) + &deployment("b", 1, SELECTOR);
    assert_eq!(
        project("", &next_document).findings(&[]),
        ["error unsatisfiable-selector web.yaml:29"]
    );
    let in_a_string = deployment(
        "web",
        1,
        &format!("imagePullSecrets:\n- name: |\n    {comment}\n{SELECTOR}"),
    );
    assert_eq!(
        rules(&project("", &in_a_string), &[]),
        ["unsatisfiable-selector"]
    );
}

#[test]
fn an_annotation_covers_its_object() {
    let annotation = "annotations: {podlint/ignore: 'unknown-node, unsatisfiable-selector'}";
    let manifest = deployment("web", 1, SELECTOR);
    for annotated in [
        manifest.replace("  name: web", &format!("  name: web\n  {annotation}")),
        manifest.replace(
            "      labels:",
            &format!("      {annotation}\n      labels:"),
        ),
    ] {
        let report = project("", &(annotated + &deployment("other", 1, SELECTOR))).report(&[]);
        assert_eq!(
            (
                &report["summary"]["ignored"],
                &report["findings"][0]["object"]["name"]
            ),
            (&1.into(), &"other".into())
        );
    }
}

#[test]
fn an_entry_covers_what_matches_all_of_it() {
    let with = |entry: &str| {
        rules(
            &project(
                &format!("ignore: [{{rule: unsatisfiable-selector, {entry}}}]"),
                &deployment("web", 1, SELECTOR),
            ),
            &[],
        )
    };
    assert_eq!(
        with("kind: Deployment, name: 'w*', namespace: default, path: web.yaml, reason: soon"),
        NONE
    );
    for entry in ["kind: DaemonSet", "name: 'gpu-*'", "path: vendor"] {
        assert_eq!(with(entry), ["unused-ignore", "unsatisfiable-selector"]);
    }
}

#[test]
fn flags_and_levels_decide_the_exit_code() {
    let manifest = deployment("web", 1, SELECTOR);
    let code = |config, args: &[&str]| project(config, &manifest).run(args).code;
    let as_warning = "rules: {unsatisfiable-selector: warning}";
    assert_eq!(
        [code("", &[]), code(as_warning, &["--fail-on", "warning"])],
        [1, 1]
    );
    assert_eq!(
        [
            code("", &["--ignore", "unsatisfiable-selector"]),
            code("", &["--fail-on", "never"]),
            code(as_warning, &[])
        ],
        [0; 3]
    );
    assert_eq!(
        code(
            "rules:\n  unsatisfiable-selector: off",
            &["--fail-on", "warning"]
        ),
        0
    );
}

#[test]
fn a_level_cannot_make_an_error_of_what_is_not_proved() {
    let folder = project(
        "rules: {unsatisfiable-selector: error}",
        &deployment("web", 0, SELECTOR),
    );
    assert_eq!(
        folder.findings(&[]),
        ["warning unsatisfiable-selector web.yaml:14"]
    );
}

#[test]
fn an_unknown_rule_is_refused_with_the_near_miss() {
    let plain = deployment("web", 1, "");
    for run in [
        project("", &plain).run(&["--ignore", "unkown-node"]),
        project("rules: {unkown-node: off}", &plain).run(&[]),
        project("ignore: [{rule: unkown-node}]", &plain).run(&[]),
        project("", &deployment("web", 1, "# podlint: ignore[unkown-node]")).run(&[]),
        project(
            "",
            &plain.replace(
                "  name: web",
                "  name: web\n  annotations: {podlint/ignore: unkown-node}",
            ),
        )
        .run(&[]),
    ] {
        assert!(
            run.code == 2 && run.stderr.contains("Did you mean `unknown-node`?"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_baseline_survives_moved_lines_and_fails_on_what_is_new() {
    let old = deployment("web", 1, SELECTOR);
    let folder = project("", &old);
    assert_eq!(folder.run(&["--write-baseline", "baseline.json"]).code, 0);
    insta::assert_snapshot!(folder.read("baseline.json"), @r#"
    {
      "version": 1,
      "findings": [
        {"file":"web.yaml","object":"Deployment default/web","rule":"unsatisfiable-selector","at":"hdd","severity":"error"}
      ]
    }
    "#);
    folder.write(
        "web.yaml",
        format!("# moved\n{}{old}", deployment("new", 1, SELECTOR)),
    );
    assert_eq!(
        folder.findings(&["--baseline", "baseline.json"]),
        ["error unsatisfiable-selector web.yaml:15"]
    );
    folder.write("web.yaml", old.replace("hdd", "tape"));
    assert_eq!(folder.run(&["--baseline", "baseline.json"]).code, 1);
}

#[test]
fn a_baseline_does_not_hide_a_warning_that_has_become_an_error() {
    let folder = project("", &deployment("web", 0, SELECTOR));
    folder.run(&["--write-baseline", "baseline.json"]);
    folder.write("web.yaml", deployment("web", 1, SELECTOR));
    assert_eq!(folder.run(&["--baseline", "baseline.json"]).code, 1);
}

#[test]
fn writing_a_baseline_loses_nothing() {
    let folder = project("", &deployment("web", 1, SELECTOR));
    folder.write("api.yaml", deployment("api", 1, SELECTOR));
    folder.run(&["--write-baseline", "baseline.json"]);
    let whole = folder.read("baseline.json");
    folder.run(&["--write-baseline", "baseline.json", "web.yaml"]);
    assert_eq!(folder.read("baseline.json"), whole);
    assert_eq!(folder.run(&["--write-baseline", "nodes.yaml"]).code, 2);
    assert_eq!(folder.read("nodes.yaml"), NODES);
}
