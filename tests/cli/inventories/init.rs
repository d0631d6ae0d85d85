use super::*;

#[test]
fn it_finds_the_node_sources_and_never_overwrites() {
    let app = deployment("app", 1, &selects("team: none"));
    let folder = Folder::with(&[
        ("infra/pools.yaml", KARPENTER),
        ("cluster.yaml", EKSCTL),
        ("app.yaml", &app),
    ]);
    assert_eq!(folder.run(&["init"]).code, 0);
    assert!(
        folder
            .read("podlint.yaml")
            .contains("\nnodes: [cluster.yaml, infra/pools.yaml]\n")
    );
    assert_eq!(
        folder.findings(&[]),
        ["error unsatisfiable-selector app.yaml:13"]
    );
    folder.write("podlint.yaml", "# mine\n");
    assert_eq!(
        (
            folder.run(&["init"]).code,
            folder.read("podlint.yaml").as_str()
        ),
        (2, "# mine\n")
    );
}

#[test]
fn it_keeps_clusters_apart() {
    let app = deployment("app", 1, &selects("team: shop"));
    let folder = Folder::with(&[
        ("clusters/prod/eks.yaml", EKSCTL),
        ("clusters/prod/app.yaml", &app),
        ("clusters/lab/nodes.yaml", POOLS),
        ("clusters/lab/app.yaml", &app),
    ]);
    folder.run(&["init"]);
    assert_eq!(
        folder.findings(&[]),
        ["error unsatisfiable-selector clusters/lab/app.yaml:13"]
    );
}

#[test]
fn with_no_node_source_it_prints_the_command_that_makes_one() {
    let folder = Folder::with(&[("app.yaml", &deployment("app", 1, ""))]);
    assert!(
        folder
            .run(&["init"])
            .stdout
            .contains("kubectl get nodes,storageclasses -o yaml > nodes.yaml")
    );
    assert_eq!(folder.run(&[]).code, 0);
}
