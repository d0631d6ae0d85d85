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

fn config_for(files: &[(&str, &str)]) -> String {
    let folder = Folder::with(files);
    assert_eq!(folder.run(&["init"]).code, 0);
    let config = folder.read("podlint.yaml");
    let settings = config
        .lines()
        .filter(|line| !line.starts_with('#') && !line.is_empty() && *line != "render: true");
    settings.map(str::trim).collect::<Vec<_>>().join(" ")
}

fn eksctl(name: &str) -> String {
    format!(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: {name}}}\nnodeGroups: [{{name: a}}]\n"
    )
}

#[test]
fn it_finds_every_format() {
    let samples =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/inventories")).unwrap();
    for sample in samples.map(Result::unwrap) {
        let name = sample.file_name().into_string().unwrap();
        let text = std::fs::read_to_string(sample.path()).unwrap();
        assert_eq!(config_for(&[(&name, &text)]), format!("nodes: {name}"));
    }
}

#[test]
fn each_cluster_gets_the_folders_and_node_pools_that_bear_its_name() {
    let patch = "resources: [../base]\npatches: [{target: {kind: NodePool}, patch: '[]'}]";
    let config = config_for(&[
        ("eks/prod.yaml", &eksctl("shop-prod")),
        ("eks/lab.yaml", &eksctl("lab")),
        ("apps/prod/app.yaml", ""),
        (
            "karpenter/base/kustomization.yaml",
            "resources: [pools.yaml]",
        ),
        ("karpenter/base/pools.yaml", KARPENTER),
        ("karpenter/lab/kustomization.yaml", patch),
    ]);
    assert_eq!(
        config,
        "clusters: lab: nodes: [eks/lab.yaml, karpenter/lab] paths: [\"karpenter/lab/**\"] \
         shop-prod: nodes: eks/prod.yaml paths: [\"apps/prod/**\"]"
    );
}

#[test]
fn a_kind_config_or_a_sample_beside_a_real_cluster_is_left_out() {
    let kind = "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n";
    let config = config_for(&[
        ("eks.yaml", EKSCTL),
        ("hack/kind.yaml", kind),
        ("tests/nodes.yaml", POOLS),
    ]);
    assert_eq!(config, "nodes: eks.yaml");
}

#[test]
fn the_nodes_of_one_cluster_are_not_held_against_its_sibling() {
    let config = config_for(&[
        ("clusters/prod/eks.yaml", EKSCTL),
        ("clusters/lab/app.yaml", ""),
    ]);
    assert_eq!(
        config,
        "clusters: prod: nodes: clusters/prod/eks.yaml paths: [\"clusters/prod/**\"]"
    );
}

#[test]
fn it_proposes_rendering_only_where_there_is_something_to_render() {
    let proposes = |name| {
        let folder = Folder::with(&[(name, "resources: []")]);
        folder.run(&["init"]);
        folder.read("podlint.yaml").contains("render: true")
    };
    assert!(proposes("kustomization.yaml") && !proposes("notes.yaml"));
}
