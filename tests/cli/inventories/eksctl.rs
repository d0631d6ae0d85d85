use super::*;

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
fn nodes_that_the_file_does_not_describe_leave_the_inventory_open() {
    let hybrid = "remoteNetworkConfig: {remoteNodeNetworks: [{cidrs: [10.0.0.0/16]}]}";
    for more in [
        "fargateProfiles: [{name: a}]",
        "autoModeConfig: {enabled: true}",
        "karpenter: {version: 1.8.0}",
        "iam: {podIdentityAssociations: [{namespace: kube-system, serviceAccountName: karpenter}]}",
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

#[test]
fn a_comment_does_not_install_karpenter() {
    expect(
        &format!("{EKSCTL}# One day, Karpenter.\n"),
        &[(selects("team: none"), SELECTOR)],
    );
}

fn with_web(fields: &str) -> String {
    EKSCTL.replace(
        "    minSize: 2\n",
        &format!("    minSize: 2\n    {fields}\n"),
    )
}

#[test]
fn a_startup_taint_keeps_no_pod_out() {
    for key in [
        "node.cilium.io/agent-not-ready",
        "ebs.csi.aws.com/agent-not-ready",
        "readiness.k8s.io/network",
    ] {
        let mut starting = node("n1", json!({"team": "shop"}));
        starting["spec"]["taints"] = json!([{"key": key, "effect": "NoExecute"}]);
        let pools =
            format!("pools: [{{name: a, labels: {{team: shop}}, taints: ['{key}:NoExecute']}}]");
        for inventory in [
            with_web(&format!("taints: [{{key: {key}, effect: NoExecute}}]")),
            dump(&[starting]),
            pools,
        ] {
            expect(&inventory, &[(selects("team: shop"), "fits")]);
        }
    }
}

#[test]
fn the_volume_and_the_kubelets_settings_give_the_estimates() {
    let web = |limits| selects("team: shop") + &needs(limits);
    expect(
        EKSCTL,
        &[
            (web("ephemeral-storage: 70Gi"), "fits"),
            (web("ephemeral-storage: 75Gi"), MAYBE_TOO_LARGE),
        ],
    );
    expect(
        &with_web("volumeSize: 200"),
        &[(web("ephemeral-storage: 150Gi"), "fits")],
    );
    expect(
        &with_web("preBootstrapCommands: [setup-local-disks raid0]"),
        &[(web("ephemeral-storage: 150Gi"), "unknown")],
    );
    expect(
        &with_web("kubeletExtraConfig: {kubeReserved: {cpu: 300m}}"),
        &[
            (web("cpu: 1700m"), "fits"),
            (web("cpu: 1701m"), MAYBE_TOO_LARGE),
        ],
    );
}

#[test]
fn bottlerocket_may_slice_its_gpus() {
    let sliced = with_web(
        "bottlerocket: {settings: {kubelet-device-plugins: {nvidia: {device-sharing-strategy: time-slicing}}}}",
    );
    for (config, expected) in [(&sliced[..], "unknown"), (EKSCTL, TOO_MANY)] {
        assert_eq!(
            outcome(
                &[&config.replace("m5.large", "g5.xlarge")],
                8,
                &needs("nvidia.com/gpu: 1")
            ),
            expected
        );
    }
}

#[test]
fn fargate_takes_the_pods_that_a_profile_selects_and_no_others() {
    let profile =
        |selector| format!("{EKSCTL}fargateProfiles: [{{name: jobs, selectors: [{selector}]}}]");
    expect(
        &profile("{namespace: 'def*', labels: {app: 'a??'}}"),
        &[
            (needs("cpu: 12"), "fits"),
            (needs("cpu: 17"), MAYBE_TOO_LARGE),
            (needs("nvidia.com/gpu: 1"), TOO_LARGE),
            (selects("team: shop"), MAYBE_SELECTOR),
            ("hostNetwork: true".to_owned(), MAYBE_SELECTOR),
        ],
    );
    for selector in [
        "{namespace: jobs}",
        "{namespace: default, labels: {app: other}}",
    ] {
        expect(
            &profile(selector),
            &[
                (needs("cpu: 12"), TOO_LARGE),
                (selects("team: shop"), "fits"),
            ],
        );
    }
    let alone = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: c}\n\
        fargateProfiles: [{name: jobs, selectors: [{namespace: jobs}]}]";
    let serverless = dump(&[node(
        "f1",
        json!({"eks.amazonaws.com/compute-type": "fargate"}),
    )]);
    assert_eq!(outcome(&[alone, &serverless], 1, ""), SELECTOR);
}

#[test]
fn auto_mode_has_two_node_pools_of_its_own() {
    let own = node_pool("own", "m6i.large", "").replace(
        "karpenter.k8s.aws, kind: EC2NodeClass",
        "eks.amazonaws.com, kind: NodeClass",
    );
    let in_pool = |name| selects(&format!("karpenter.sh/nodepool: {name}"));
    expect(
        &format!("{EKSCTL}autoModeConfig: {{enabled: true}}\n{own}"),
        &[
            (in_pool("general-purpose"), "fits"),
            (
                in_pool("general-purpose, kubernetes.io/arch: arm64"),
                SELECTOR,
            ),
            (in_pool("system"), TAINT),
            (in_pool("own"), "fits"),
            (in_pool("other"), SELECTOR),
        ],
    );
    expect(
        &format!("{EKSCTL}autoModeConfig: {{enabled: true, nodePools: [system]}}\n{own}"),
        &[(in_pool("general-purpose"), SELECTOR)],
    );
    expect(&own, &[(in_pool("general-purpose"), MAYBE_SELECTOR)]);
}
