use super::*;

#[test]
fn a_pod_fits_if_one_type_meets_its_selectors_and_its_size_together() {
    let category = |name| selects(&format!("karpenter.k8s.aws/instance-category: {name}"));
    expect(
        KARPENTER,
        &[
            (category("m") + &needs("memory: 48Gi"), "fits"),
            (category("c") + &needs("memory: 48Gi"), TOO_LARGE),
            (category("r"), SELECTOR),
            (needs("cpu: 17"), TOO_LARGE),
            (
                selects("kubernetes.io/arch: arm64, karpenter.k8s.aws/instance-family: m6i"),
                SELECTOR,
            ),
            (
                selects("team: shop, karpenter.sh/capacity-type: spot"),
                SELECTOR,
            ),
            (
                selects("team: shop, topology.kubernetes.io/zone: eu-west-1c"),
                SELECTOR,
            ),
            (selects("kubernetes.io/os: windows"), SELECTOR),
            (selects("undeclared: label"), SELECTOR),
            (selects("karpenter.sh/nodepool: gpu"), TAINT),
            (
                selects("karpenter.k8s.aws/instance-tenancy: default"),
                "unknown",
            ),
        ],
    );
}

#[test]
fn a_type_newer_than_the_table_is_unknown_where_the_pool_allows_it() {
    let of_type = |name| selects(&format!("node.kubernetes.io/instance-type: {name}"));
    expect(
        KARPENTER,
        &[
            (of_type("m19i.large"), "unknown"),
            (of_type("r19i.large"), SELECTOR),
        ],
    );
    let newer = KARPENTER
        .replace("g5.2xlarge", "g19.vast")
        .replace("NoSchedule", "PreferNoSchedule");
    expect(&newer, &[(needs("cpu: 60"), "unknown")]);
}

#[test]
fn a_value_that_the_pool_rules_out_is_no_choice() {
    let pools = KARPENTER.replace("In, values: [eu-west-1a", "NotIn, values: [eu-west-1a");
    let in_zone = |zone| selects(&format!("team: shop, topology.kubernetes.io/zone: {zone}"));
    expect(
        &pools,
        &[
            (in_zone("eu-west-1a"), SELECTOR),
            (in_zone("eu-west-1c"), "unknown"),
        ],
    );
}

#[test]
fn limits_bound_the_replicas_and_the_types() {
    assert_eq!(outcome(&[KARPENTER], 8, &needs("cpu: 4")), "fits");
    assert_eq!(outcome(&[KARPENTER], 17, &needs("cpu: 4")), TOO_MANY);
    assert_eq!(
        cited(
            &KARPENTER.replace("cpu: 64", "cpu: 4"),
            &(selects("team: shop") + &needs("cpu: 6"))
        ),
        ["cpu: 4"]
    );
}

#[test]
fn azure_is_read_in_the_older_version_too() {
    let pool = "apiVersion: karpenter.sh/v1beta1\nkind: NodePool\nmetadata: {name: a}\nspec:\n  template:\n    spec:\n      \
        nodeClassRef: {name: default}\n      requirements:\n        \
        - {key: karpenter.azure.com/sku-family, operator: In, values: [D]}\n        \
        - {key: karpenter.azure.com/sku-cpu, operator: Lte, values: ['8']}\n        \
        - {key: example.com/team, operator: Exists}\n";
    expect(
        pool,
        &[
            (
                selects("karpenter.azure.com/sku-name: Standard_D8s_v5"),
                "fits",
            ),
            (selects("karpenter.azure.com/sku-family: E"), SELECTOR),
            (selects("example.com/team: any"), "unknown"),
            (needs("cpu: 9"), TOO_LARGE),
        ],
    );
}

#[test]
fn a_stranded_workload_is_shown_the_line_of_the_pool() {
    assert_eq!(
        cited(KARPENTER, &selects("team: checkout")),
        ["team: shop", "name: gpu"]
    );
    assert_eq!(
        cited(KARPENTER, &selects("undeclared: label")),
        ["name: general", "name: gpu"]
    );
    let lines = cited(
        KARPENTER,
        &selects("karpenter.k8s.aws/instance-category: r"),
    );
    assert!(
        lines.iter().any(|line| line.contains("values: [c, m]")),
        "{lines:?}"
    );
}

#[test]
fn its_nodes_leave_the_inventory_open_only_until_the_pool_is_given() {
    let nodes = dump(&[node(
        "n1",
        json!({"karpenter.sh/nodepool": "general", "team": "old"}),
    )]);
    assert_eq!(
        outcome(&[&nodes], 1, &selects("team: none")),
        "warning unsatisfiable-selector"
    );
    assert_eq!(
        outcome(&[&nodes, KARPENTER], 1, &selects("team: old")),
        SELECTOR
    );
}

#[test]
fn a_limit_counts_whole_nodes() {
    let limited = |types, cores: u32| node_pool("a", types, &format!("  limits: {{cpu: {cores}}}"));
    let maybe = "warning too-many-replicas";
    for (inventory, replicas, pod, expected) in [
        (limited("m5.xlarge", 10), 3, ONE_A_NODE.to_owned(), maybe),
        (limited("m5.xlarge", 16), 3, ONE_A_NODE.to_owned(), "fits"),
        (
            limited("m5.large, m5.xlarge", 10),
            4,
            ONE_A_NODE.to_owned(),
            "fits",
        ),
        (
            limited("c6g.large, c6g.xlarge", 8),
            8,
            needs("memory: 2560Mi"),
            maybe,
        ),
        (
            limited("c6g.large, r6g.large", 8),
            8,
            needs("memory: 2560Mi"),
            "fits",
        ),
    ] {
        assert_eq!(
            outcome(&[&inventory], replicas, &pod),
            expected,
            "{inventory}{pod}"
        );
    }
}

#[test]
fn a_pod_must_leave_the_choice_that_min_values_asks_for() {
    let pool = node_pool("a", "m5.large, m5.xlarge, m5.2xlarge", "")
        .replace("2xlarge]", "2xlarge], minValues: 2");
    expect(
        &pool,
        &[
            (needs("cpu: 3"), "fits"),
            (needs("cpu: 6"), MAYBE_SELECTOR),
            (
                selects("karpenter.k8s.aws/instance-size: large"),
                MAYBE_SELECTOR,
            ),
            (needs("cpu: 9"), TOO_LARGE),
        ],
    );
    assert_eq!(
        outcome(
            &[&pool, &node_pool("b", "m5.2xlarge", "")],
            1,
            &needs("cpu: 6")
        ),
        "fits"
    );
}

#[test]
fn a_startup_taint_among_the_lasting_ones_stops_the_launch() {
    let pool = node_pool(
        "a",
        "m5.large",
        "      taints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}]",
    );
    expect(&pool, &[(String::new(), "warning untolerated-taint")]);
    assert!(help(&[&pool], "").contains("to the `startupTaints` of NodePool a"));
}

#[test]
fn a_node_pool_that_can_launch_nothing_is_named() {
    let both = node_pool("a", "m5.large", "") + &node_pool("b", "m5.xlarge", "  limits: {cpu: 2}");
    let said = "can launch nothing: every instance type that it allows exceeds this limit";
    assert!(
        help(&[&both], &needs("cpu: 3")).contains(&format!("NodePool b might take it, but {said}"))
    );
    assert!(!help(&[&both], &selects("team: none")).contains(said));
    assert!(
        Folder::with(&[])
            .pipe(&["nodes"], &both)
            .stderr
            .contains(&format!("NodePool b {said}"))
    );
}

#[test]
fn the_help_says_to_declare_a_custom_label() {
    assert!(
        help(&[KARPENTER], &selects("tier: gold"))
            .contains("add `tier: gold` to `spec.template.metadata.labels`")
    );
}

#[test]
fn the_request_that_is_advised_fits_beside_the_daemons() {
    let daemon = deployment("agent", 1, &needs("cpu: 600m"))
        .replace("Deployment", "DaemonSet")
        .replace("  replicas: 1\n", "");
    for (request, is_advised) in [
        ("7310m", false),
        ("7311m", true),
        ("7500m", true),
        ("7950m", true),
        ("64", true),
    ] {
        let app = deployment("app", 1, &needs(&format!("cpu: {request}")));
        let folder = Folder::with(&[
            ("nodes", &node_pool("a", "c5.2xlarge", "")),
            ("agent.yaml", &daemon),
            ("app.yaml", &app),
        ]);
        let report = folder.report(&[".", "--nodes=nodes"]);
        let findings = report["findings"].as_array().unwrap();
        let helps: Vec<_> = findings
            .iter()
            .filter(|own| own["rule"] == "exceeds-allocatable")
            .map(|own| own["help"].to_string())
            .collect();
        assert_eq!(helps.len(), usize::from(is_advised), "{request}");
        assert!(
            helps.iter().all(|help| help.contains(" 7310m ")),
            "{helps:?}"
        );
    }
}
