//! A baseline accepts what goes unchecked, and keeps what a run could not see.

use crate::gitops_support::{HDD, helm_release};
use crate::support::{Folder, NODES, deployment};

const WRITE: [&str; 2] = ["--write-baseline", "baseline.json"];

fn project(files: &[(&str, &str)]) -> Folder {
    Folder::with(
        &[
            &[
                ("podlint.yaml", "nodes: nodes.yaml\n"),
                ("nodes.yaml", NODES),
            ],
            files,
        ]
        .concat(),
    )
}

#[test]
fn the_gate_fails_only_on_what_is_newly_unchecked() {
    let release = |name| helm_release(name, "chartRef: {kind: OCIRepository, name: web}");
    let folder = project(&[("releases.yaml", &release("old"))]);
    let gate = || {
        folder
            .run(&["--fail-on-unchecked", "--baseline", "baseline.json"])
            .code
    };
    folder.run(&WRITE);
    assert_eq!(gate(), 0);
    folder.write("releases.yaml", release("new") + &release("old"));
    assert_eq!(gate(), 1);
}

#[test]
fn the_config_names_the_baseline() {
    let folder = project(&[("web.yaml", &deployment("web", 1, HDD))]);
    folder.write(
        "podlint.yaml",
        "{nodes: nodes.yaml, baseline: baseline.json}",
    );
    let missing = folder.run(&[]);
    assert!(
        missing.code == 2 && missing.stderr.contains("--write-baseline baseline.json"),
        "{}",
        missing.stderr
    );
    folder.run(&WRITE);
    assert_eq!(folder.run(&[]).code, 0);
    folder.write("api.yaml", deployment("api", 1, HDD));
    assert_eq!(
        folder.findings(&[]),
        ["error unsatisfiable-selector api.yaml:13"]
    );
}

#[test]
fn a_run_for_one_cluster_keeps_the_entries_of_the_others() {
    let cluster = "{nodes: nodes.yaml, paths: [web.yaml]}";
    let folder = project(&[("web.yaml", &deployment("web", 1, HDD))]);
    folder.write(
        "podlint.yaml",
        format!("clusters: {{east: {cluster}, west: {cluster}}}"),
    );
    folder.run(&WRITE);
    let whole = folder.read("baseline.json");
    folder.run(&[&WRITE[..], &["--cluster", "east"]].concat());
    assert_eq!(folder.read("baseline.json"), whole);
    folder.write("web.yaml", deployment("web", 1, ""));
    folder.run(&[&WRITE[..], &["--cluster", "east"]].concat());
    let left = folder.read("baseline.json");
    assert!(left.contains("west") && !left.contains("east"), "{left}");
}

#[test]
fn a_run_without_an_inventory_or_a_rule_keeps_their_entries() {
    let folder = Folder::with(&[
        ("web.yaml", &deployment("web", 1, HDD)),
        (".ci/nodes.yaml", NODES),
    ]);
    let nodes = ["--nodes", ".ci/nodes.yaml"];
    folder.run(&[WRITE, nodes].concat());
    folder.run(&WRITE);
    folder.run(&[WRITE, nodes, ["--ignore", "unsatisfiable-selector"]].concat());
    assert_eq!(
        folder
            .run(&[["--baseline", "baseline.json"], nodes].concat())
            .code,
        0
    );
}

#[test]
fn every_baseline_that_is_written_can_be_read() {
    for odd in ["\u{7f}", "\u{85}", "\u{feff}", "\u{fffe}", "\\ud800"] {
        let folder = project(&[(
            "web.yaml",
            &deployment("web", 1, &format!("nodeSelector: {{a: 'x{odd}y'}}")),
        )]);
        folder.run(&WRITE);
        assert_eq!(
            folder.run(&["--baseline", "baseline.json"]).code,
            0,
            "{odd:?}"
        );
    }
}

#[test]
fn a_namesake_in_another_namespace_is_newly_unchecked() {
    let release = |namespace: &str| {
        helm_release("web", "chartRef: {kind: OCIRepository, name: web}").replace(
            "metadata: {",
            &format!("metadata: {{namespace: {namespace}, "),
        )
    };
    let folder = project(&[("releases.yaml", &release("a"))]);
    let gate = || {
        folder
            .run(&["--fail-on-unchecked", "--baseline", "baseline.json"])
            .code
    };
    folder.run(&WRITE);
    folder.write("releases.yaml", release("a") + &release("b"));
    assert_eq!(gate(), 1);
    folder.run(&WRITE);
    assert_eq!(gate(), 0);
}
