//! NodePools beside a cluster's other nodes, and what the inventory may lack of either.

use super::*;

fn of_pool(name: &str, mut labels: Value) -> Value {
    labels["karpenter.sh/nodepool"] = name.into();
    node(&format!("{name}-1"), labels)
}

#[test]
fn a_node_pool_that_is_not_given_can_still_grow() {
    let nodes = dump(&[of_pool("a", json!({})), of_pool("b", json!({}))]);
    let [a, b] = ["a", "b"].map(|name| node_pool(name, "m5.large", ""));
    for nodes in [folded(&nodes), nodes] {
        assert_eq!(outcome(&[&nodes, &a], 1, &needs("cpu: 8")), MAYBE_TOO_LARGE);
        assert_eq!(outcome(&[&nodes, &a, &b], 1, &needs("cpu: 8")), TOO_LARGE);
    }
}

#[test]
fn old_nodes_do_not_hide_a_label_that_the_node_pool_has_lost() {
    let nodes = dump(&[of_pool(
        "a",
        json!({"example.com/team": "search", "kubevirt.io/schedulable": "true"}),
    )]);
    let pool = node_pool("a", "m5.large", "");
    let cases = [
        (selects("example.com/team: search"), MAYBE_SELECTOR),
        (selects("kubevirt.io/schedulable: 'true'"), "unknown"),
    ];
    expect(&format!("{nodes}\n{pool}"), &cases);
    assert_eq!(
        outcome(&[&folded(&nodes), &pool], 1, &cases[0].0),
        MAYBE_SELECTOR
    );
}

#[test]
fn a_pod_that_must_run_outside_karpenters_nodes_is_unknown_until_they_are_given() {
    let outside = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
        [{matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}]}}}\n";
    let large = outside.to_owned() + &needs("cpu: 64");
    expect(
        KARPENTER,
        &[
            (large.clone(), "unknown"),
            (selects("eks.amazonaws.com/nodegroup: system"), "unknown"),
        ],
    );
    assert_eq!(outcome(&[KARPENTER, EKSCTL], 1, outside), "fits");
    assert_eq!(outcome(&[KARPENTER, EKSCTL], 1, &large), TOO_LARGE);
}

#[test]
fn manifests_that_install_karpenter_leave_the_inventory_open() {
    let release = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: autoscaler}\nspec:\n  \
        destination: {server: 'https://kubernetes.default.svc'}\n  \
        source: {repoURL: 'https://charts.example.com', chart: karpenter, targetRevision: 1.8.0}\n";
    let closed = format!("{}open: false\n", folded(EKSCTL));
    for (installer, inventory, severity) in [
        (release, EKSCTL, "warning"),
        (KARPENTER, EKSCTL, "warning"),
        (&deployment("karpenter", 1, ""), EKSCTL, "warning"),
        (&deployment("other", 1, ""), EKSCTL, "error"),
        (KARPENTER, &closed, "error"),
    ] {
        let app = deployment("app", 1, &needs("cpu: 8"));
        let folder = Folder::with(&[
            ("nodes", inventory),
            ("installer.yaml", installer),
            ("app.yaml", &app),
        ]);
        let findings = folder.findings(&[".", "--nodes=nodes"]);
        assert!(
            findings
                .iter()
                .any(|line| line.starts_with(&format!("{severity} exceeds-allocatable"))),
            "{findings:?}"
        );
    }
}

#[test]
fn a_change_that_deletes_a_node_pool_takes_its_nodes_out_of_the_dump() {
    let [a, b] = ["a", "b"].map(|name| node_pool(name, "m5.large", ""));
    let folder = Folder::with(&[
        ("podlint.yaml", "nodes: [dump, node-pools]\n"),
        (
            "dump",
            &dump(&[of_pool("a", json!({})), of_pool("b", json!({}))]),
        ),
        ("node-pools", &format!("{a}{b}")),
        (
            "app.yaml",
            &deployment("app", 1, &selects("karpenter.sh/nodepool: b")),
        ),
    ]);
    folder.commit();
    folder.write("node-pools", &a);
    assert_eq!(folder.report(&["."])["workloads"][0]["verdict"], "fits");
    assert_eq!(
        folder.report(&[".", "--since=HEAD"])["changes"][0]["after"],
        "unschedulable"
    );
}
