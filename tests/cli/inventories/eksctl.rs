use super::*;

const ONE_A_NODE: &str =
    "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";

#[test]
fn groups_have_their_labels_and_those_of_eks() {
    expect(
        EKSCTL,
        &[
            (
                selects("eks.amazonaws.com/nodegroup: web, team: shop, kubernetes.io/arch: amd64"),
                "fits",
            ),
            (
                selects(
                    "alpha.eksctl.io/cluster-name: shop, topology.kubernetes.io/zone: eu-west-1b",
                ),
                "fits",
            ),
            (selects("eks.amazonaws.com/capacityType: SPOT"), TAINT),
            (selects("eks.amazonaws.com/nodegroup: gone"), SELECTOR),
            (
                selects("topology.ebs.csi.aws.com/zone: eu-west-1a"),
                "unknown",
            ),
        ],
    );
}

#[test]
fn what_is_not_spelt_out_is_unknown() {
    let config = EKSCTL
        .replace("team: shop", "team: ${TEAM}")
        .replace("m5.large", "${TYPE}");
    expect(
        &config,
        &[
            (selects("team: any"), "unknown"),
            (needs("cpu: 60"), "unknown"),
        ],
    );
}

#[test]
fn fargate_auto_mode_and_hybrid_nodes_leave_the_inventory_open() {
    let hybrid = "remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.0.0.0/16]}]}";
    for more in [
        "fargateProfiles: [{name: a}]",
        "autoModeConfig: {enabled: true}",
        hybrid,
    ] {
        expect(
            &format!("{EKSCTL}{more}"),
            &[(selects("team: none"), "warning unsatisfiable-selector")],
        );
    }
}

#[test]
fn a_dump_of_a_declared_group_is_not_counted_twice() {
    let labels = json!({
        "eks.amazonaws.com/nodegroup": "web", "node.kubernetes.io/instance-type": "m5.large",
        "withdrawn": "x", "example.com/agent": "on",
    });
    let nodes = dump(&[node("n1", labels.clone()), node("n2", labels)]);
    let both = [nodes.as_str(), EKSCTL];
    assert_eq!(outcome(&both, 5, ONE_A_NODE), TOO_MANY);
    assert_eq!(outcome(&both, 1, &selects("withdrawn: x")), SELECTOR);
    assert_eq!(
        outcome(&both, 1, &selects("example.com/agent: 'on'")),
        "unknown"
    );
    assert_eq!(
        outcome(&both, 1, &(selects("team: shop") + &needs("cpu: 2"))),
        TOO_LARGE
    );
}
