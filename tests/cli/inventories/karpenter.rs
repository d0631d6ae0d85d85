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
