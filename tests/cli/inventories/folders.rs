//! `--nodes` and `nodes:` with a folder, a glob or an overlay.

use super::*;

fn pool(name: &str) -> String {
    format!("version: 1\npools: [{{name: {name}, count: 1, labels: {{pool: {name}}}}}]\n")
}

fn folder(more: &[(&str, &str)]) -> Folder {
    let apps =
        deployment("a", 1, &selects("pool: one")) + &deployment("b", 1, &selects("pool: two"));
    let folder = Folder::with(&[
        ("pools/one.yaml", &pool("one")),
        ("pools/deep/two.yml", &pool("two")),
        ("app.yaml", &apps),
    ]);
    more.iter()
        .for_each(|(name, text)| folder.write(name, text));
    folder
}

#[test]
fn a_folder_or_a_glob_gives_every_inventory_in_it() {
    let folder = folder(&[
        ("pools/README.md", "pools:"),
        ("podlint.yaml", "nodes: 'pools/**/*.y*ml'"),
    ]);
    for args in [
        &["--nodes", "pools"][..],
        &["--nodes", "p*"],
        &["--nodes", "pools", "--nodes", "pools/one.yaml"],
        &[],
    ] {
        assert_eq!(folder.findings(args), [""; 0], "{args:?}");
    }
    assert_eq!(
        folder.findings(&["--nodes", "pools/*.yaml"]),
        ["error unsatisfiable-selector app.yaml:27"]
    );
}

#[test]
fn what_names_no_inventory_is_refused() {
    let folder = folder(&[
        ("notes/a.yaml", "a: b"),
        ("cut/nodes.json", "{\"items\": [{\"kind\": \"Node\""),
    ]);
    for (path, cause) in [
        ("pools/*.json", "matches no file"),
        ("notes", "holds no inventory"),
        ("cut", "not valid YAML or JSON"),
    ] {
        let run = folder.run(&["--nodes", path]);
        assert!(
            run.code == 2 && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_manifest_among_the_inventories_is_said_and_still_linted() {
    let folder = folder(&[(
        "pools/web.yaml",
        &deployment("web", 1, &selects("pool: nine")),
    )]);
    assert_eq!(
        folder.findings(&["--nodes", "pools"]),
        ["error unsatisfiable-selector pools/web.yaml:13"]
    );
    assert!(
        folder
            .run(&["--nodes", "pools"])
            .stdout
            .contains("it is among the inventories, and is none")
    );
}

#[test]
fn a_workload_in_the_file_of_its_node_pool_is_linted() {
    let both = KARPENTER.to_owned() + &deployment("web", 1, &selects("team: none"));
    let findings = Folder::with(&[("all.yaml", &both)]).findings(&["--nodes", "all.yaml"]);
    assert!(
        findings.len() == 1 && findings[0].contains("unsatisfiable-selector all.yaml"),
        "{findings:?}"
    );
}

#[test]
fn a_config_cannot_name_a_folder_outside_the_checkout() {
    let outside = Folder::with(&[("one.yaml", &pool("one"))]);
    for end in ["", "/*.yaml"] {
        let config = format!("nodes: '{}{end}'", outside.root().display());
        let run = folder(&[("podlint.yaml", &config)]).run(&[]);
        assert!(
            run.code == 2 && run.stderr.contains("outside the checkout"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_change_to_a_file_in_the_folder_is_held_against_every_workload() {
    let folder = folder(&[("podlint.yaml", "nodes: pools")]);
    folder.commit();
    folder.write("pools/one.yaml", pool("nine"));
    let stranded = ["error unsatisfiable-selector app.yaml:13"];
    assert_eq!(folder.findings(&["--changed", "pools/one.yaml"]), stranded);
    std::fs::remove_file(folder.path("pools/one.yaml")).unwrap();
    assert_eq!(folder.findings(&["--since", "main"]), stranded);
}

#[test]
fn an_overlay_or_a_chart_that_is_not_rendered_proves_nothing() {
    let patch = "resources: [../base]\npatches: [{target: {kind: NodePool}, patch: '[]'}]";
    let folder = Folder::with(&[
        ("base/kustomization.yaml", "resources: [pools.yaml]"),
        ("base/pools.yaml", KARPENTER),
        ("prod/kustomization.yaml", patch),
        (
            "chart/Chart.yaml",
            "{apiVersion: v2, name: pools, version: 1.0.0}",
        ),
        ("chart/templates/pools.yaml", KARPENTER),
        ("app.yaml", &deployment("app", 1, &selects("team: none"))),
    ]);
    let with = |path| folder.findings(&["--nodes", "base", "--nodes", path, "app.yaml"]);
    assert_eq!(with("base"), ["error unsatisfiable-selector app.yaml:13"]);
    assert_eq!(with("prod"), ["warning unsatisfiable-selector app.yaml:13"]);
    assert_eq!(
        with("chart"),
        ["warning unsatisfiable-selector app.yaml:13"]
    );
}
