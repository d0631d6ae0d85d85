//! `podlint fit` within a terminal, `fit --why`, and `--without-each`.

use crate::support::{Folder, Run, deployment};

const POOLS: &str = "\
pools:
- {name: general, count: 3, zones: [a, b, c], allocatable: {cpu: 4}, labels: {tier: web}, taints: ['edge=yes:NoSchedule']}
- {name: large-1, count: 1, zones: [a], allocatable: {cpu: 32}, labels: {tier: batch}}
- {name: large-2, count: 1, zones: [a], allocatable: {cpu: 32}, labels: {tier: batch}}
";

fn project() -> Folder {
    let report = deployment(
        "report",
        1,
        "nodeSelector: {tier: batch}\nresources: {requests: {cpu: 8}}",
    );
    let web = deployment("web", 1, "tolerations: [{key: edge, operator: Exists}]");
    Folder::with(&[
        ("podlint.yaml", "nodes: nodes.yaml"),
        ("nodes.yaml", POOLS),
        ("report.yaml", &report),
        ("web.yaml", &web),
    ])
}

#[test]
fn why_gives_every_blocker_with_its_numbers_and_its_line() {
    let folder = project();
    insta::assert_snapshot!(folder.run(&["fit", "--why", "report"]).stdout);
    for name in ["default/report", "deployment/report"] {
        assert_eq!(folder.run(&["fit", "--why", name]).code, 0);
    }
    let slip = folder.run(&["fit", "--why", "reprot"]);
    assert!(
        slip.code == 2 && slip.stderr.contains("Did you mean `report`?"),
        "{}",
        slip.stderr
    );
}

#[test]
fn the_table_fits_the_terminal_however_many_pools_there_are() {
    let folder = project();
    assert!(
        folder
            .run(&["fit"])
            .stdout
            .lines()
            .next()
            .unwrap()
            .ends_with("large-1, large-2")
    );
    let more = (1..30).map(|size| format!("- {{name: pool-with-a-long-name-{size}, count: {size}, allocatable: {{cpu: {size}}}}}\n"));
    folder.write("nodes.yaml", POOLS.to_owned() + &more.collect::<String>());
    for columns in [60, 100] {
        for args in [&["fit"][..], &["fit", "--why", "report"]] {
            let shown =
                Run::of(folder.command(args).env("COLUMNS", columns.to_string()), "").stdout;
            assert!(
                shown.contains("pool-with-a-long-name-29")
                    && shown.lines().all(|line| line.chars().count() <= columns),
                "{shown}"
            );
        }
    }
}

#[test]
fn each_loss_has_a_row_and_each_finding_names_its_loss() {
    let args = ["--without-each", "topology.kubernetes.io/zone"];
    let folder = project();
    let shown = folder.run(&args).stdout;
    let rows: Vec<_> = shown
        .lines()
        .skip_while(|line| !line.starts_with("WITHOUT"))
        .skip(1)
        .take(3)
        .map(|row| Vec::from_iter(row.split_whitespace()).join(" "))
        .collect();
    assert_eq!(
        rows,
        [
            "a default/report nothing",
            "b nothing nothing",
            "c nothing nothing"
        ]
    );
    assert_eq!(
        folder.report(&args)["findings"][0]["without"],
        "topology.kubernetes.io/zone=a"
    );
    assert_eq!(folder.run(&["--without-each", "rack"]).code, 2);
}
