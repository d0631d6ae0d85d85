use super::*;

/// Each resource is its type, its values, and those of them that are unknown until apply.
fn plan(resources: &[(&str, Value, Value)]) -> String {
    let mut planned = Vec::new();
    let mut changes = Vec::new();
    for (place, (kind, values, unknown)) in resources.iter().enumerate() {
        let address = format!("module.m.{kind}.r{place}");
        planned
            .push(json!({"address": address, "mode": "managed", "type": kind, "values": values}));
        changes.push(json!({"address": address, "type": kind, "change": {"after": values, "after_unknown": unknown}}));
    }
    let values = json!({"root_module": {"child_modules": [{"resources": planned}]}});
    json!({"format_version": "1.2", "planned_values": values, "resource_changes": changes})
        .to_string()
}

fn eks_group() -> Value {
    json!({
        "node_group_name": "web", "instance_types": ["m5.large"], "labels": {"team": "shop"},
        "scaling_config": [{"min_size": 1, "desired_size": 1, "max_size": 3}],
    })
}

#[test]
fn gke_counts_by_the_zone_and_taints_gpu_and_arm_nodes() {
    expect(
        TERRAFORM,
        &[
            (selects("cloud.google.com/machine-family: t2a"), TAINT),
            (
                selects("cloud.google.com/gke-accelerator: nvidia-tesla-t4"),
                TAINT,
            ),
            (needs("nvidia.com/gpu: 1"), "fits"),
            (selects("cloud.google.com/gke-spot: 'true'"), SELECTOR),
        ],
    );
    assert!(!outcome(&[TERRAFORM], 4, &needs("cpu: 3")).starts_with("error"));
    assert_eq!(outcome(&[TERRAFORM], 5, &needs("cpu: 3")), TOO_MANY);
    assert_eq!(
        cited(TERRAFORM, &selects("team: checkout"))[0],
        r#""team": "shop""#
    );
}

#[test]
fn gke_lets_in_a_pod_that_asks_for_arm_or_windows() {
    let affinity = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
        [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}}}";
    expect(
        TERRAFORM,
        &[
            (selects("kubernetes.io/arch: arm64"), "fits"),
            (affinity.to_owned(), "fits"),
        ],
    );
    for (group_label, expected) in [("cloud.google.com/gke-nodepool", "fits"), ("pool", TAINT)] {
        let mut windows = node(
            "a",
            json!({group_label: "win", "kubernetes.io/os": "windows"}),
        );
        windows["spec"] = json!({"taints": [{"key": "node.kubernetes.io/os", "value": "windows", "effect": "NoSchedule"}]});
        expect(
            &dump(&[windows]),
            &[
                (selects("kubernetes.io/os: windows"), expected),
                (String::new(), TAINT),
            ],
        );
    }
}

#[test]
fn a_gpu_pool_that_was_seen_without_the_taint_is_not_said_to_have_it() {
    let config = json!({"machine_type": "g2-standard-4", "effective_taints": []});
    let pool = json!({"name": "gpu", "node_count": 1, "node_config": [config]});
    let planned = plan(&[("google_container_node_pool", pool, json!({}))]);
    expect(&planned, &[(String::new(), "unknown")]);
    expect(
        &planned.replace("planned_values", "values"),
        &[(String::new(), "fits")],
    );
}

#[test]
fn nodes_that_come_from_elsewhere_leave_the_inventory_open() {
    let hybrid =
        json!({"remote_network_config": [{"remote_node_networks": [{"cidrs": ["10.0.0.0/16"]}]}]});
    for (kind, values, expected) in [
        (
            "aws_eks_cluster",
            json!({"remote_network_config": []}),
            SELECTOR,
        ),
        ("aws_eks_cluster", hybrid, "warning unsatisfiable-selector"),
        (
            "helm_release",
            json!({"chart": "oci://example.com/karpenter/karpenter"}),
            "warning unsatisfiable-selector",
        ),
        (
            "azurerm_kubernetes_automatic_cluster",
            json!({"name": "c"}),
            "warning unsatisfiable-selector",
        ),
    ] {
        let both = plan(&[
            ("aws_eks_node_group", eks_group(), json!({})),
            (kind, values, json!({})),
        ]);
        expect(&both, &[(selects("team: other"), expected)]);
    }
}

#[test]
fn a_gke_cluster_has_its_default_pool_once() {
    let cluster = json!({"name": "c", "location": "us-east1-b", "node_locations": ["us-east1-c"], "initial_node_count": 2});
    let pools = folded(&plan(&[(
        "google_container_cluster",
        cluster,
        json!({"node_pool": true}),
    )]));
    assert!(
        pools.contains("name: default-pool\n    count: 4\n    zones: [us-east1-b, us-east1-c]"),
        "{pools}"
    );
    let pool = json!({"name": "a", "cluster": "c", "node_count": 1});
    let cluster = json!({"name": "c", "location": "us-east1-b", "node_pool": [pool]});
    let both = plan(&[
        ("google_container_cluster", cluster, json!({})),
        ("google_container_node_pool", pool, json!({})),
    ]);
    assert_eq!(folded(&both).matches("- name:").count(), 1);
}

#[test]
fn a_value_unknown_until_apply_is_unknown() {
    let with = |unknown| plan(&[("aws_eks_node_group", eks_group(), unknown)]);
    expect(
        &with(json!({})),
        &[
            (selects("team: other"), SELECTOR),
            (needs("cpu: 3"), TOO_LARGE),
        ],
    );
    expect(
        &with(json!({"labels": {"team": true}})),
        &[
            (selects("team: other"), "unknown"),
            (selects("a: b"), SELECTOR),
        ],
    );
    expect(
        &with(json!({"labels": true, "instance_types": true})),
        &[(selects("a: b") + &needs("cpu: 3"), "unknown")],
    );
    expect(&with(json!({"taint": true})), &[(String::new(), "unknown")]);
}

#[test]
fn aks_has_its_default_pool_and_taints_spot_nodes() {
    let system = json!({"name": "sys", "vm_size": "Standard_D2s_v3", "node_count": 1, "only_critical_addons_enabled": true});
    let cluster = json!({"location": "West Europe", "default_node_pool": [system]});
    let user = json!({"name": "user", "vm_size": "Standard_D4s_v3", "zones": ["1"], "enable_auto_scaling": true, "max_count": 3});
    let spot =
        json!({"name": "spot", "vm_size": "Standard_D4s_v3", "node_count": 1, "priority": "Spot"});
    let pool = |values| {
        (
            "azurerm_kubernetes_cluster_node_pool",
            values,
            json!({"kubernetes_cluster_id": true}),
        )
    };
    expect(
        &plan(&[
            ("azurerm_kubernetes_cluster", cluster, json!({})),
            pool(user),
            pool(spot),
        ]),
        &[
            (
                selects("agentpool: user, topology.kubernetes.io/zone: westeurope-1"),
                "fits",
            ),
            (selects("kubernetes.azure.com/mode: system"), TAINT),
            (
                selects("kubernetes.azure.com/scalesetpriority: spot"),
                TAINT,
            ),
        ],
    );
}

#[test]
fn no_secret_is_ever_printed() {
    let mut group = eks_group();
    group["tags"] = json!({"token": "hunter2"});
    let database = ("aws_db_instance", json!({"password": "hunter2"}), json!({}));
    let whole = plan(&[database.clone(), ("aws_eks_node_group", group, json!({}))]);
    let pretty = format!("{:#}", serde_json::from_str::<Value>(&whole).unwrap());
    let raw =
        r#"{"version": 4, "terraform_version": "1.9.0", "resources": [{"password": "hunter2"}]}"#;
    for (state, code) in [
        (whole.as_str(), 1),
        (&pretty, 1),
        (&whole.replace("\"max_size\":3", "\"max_size\":0"), 2),
        (&whole[..whole.len() - 9], 2),
        (&format!("[command]terraform show -json\n{whole}"), 2),
        (&plan(&[database]), 2),
        (raw, 2),
        (
            "resource \"a\" \"b\" {\n  password = \"hunter2\": x: y\n}\n",
            2,
        ),
    ] {
        let folder = Folder::with(&[
            ("state.json", state),
            ("app.yaml", &deployment("app", 1, &selects("team: other"))),
        ]);
        assert_eq!(
            folder.run(&[".", "--nodes=state.json"]).code,
            code,
            "{state}"
        );
        for command in [
            &["check", "."][..],
            &["state.json"],
            &["--format=json"],
            &["fit"],
        ] {
            let run = folder.run(&[command, &["--nodes=state.json"]].concat());
            assert!(
                !(run.stdout + &run.stderr).contains("hunter2"),
                "{command:?} {state}"
            );
        }
        let run = folder.run(&["nodes", "state.json"]);
        assert!(!(run.stdout + &run.stderr).contains("hunter2"), "{state}");
    }
}

#[test]
fn what_a_module_makes_for_karpenter_leaves_the_inventory_open() {
    for (kind, values) in [
        ("aws_sqs_queue", json!({"name": "Karpenter-shop"})),
        (
            "aws_eks_pod_identity_association",
            json!({"service_account": "karpenter"}),
        ),
        (
            "aws_subnet",
            json!({"tags": {"karpenter.sh/discovery": "shop"}}),
        ),
    ] {
        let both = plan(&[
            ("aws_eks_node_group", eks_group(), json!({})),
            (kind, values, json!({})),
        ]);
        expect(&both, &[(selects("team: other"), MAYBE_SELECTOR)]);
        assert_eq!(
            outcome(&[&both, KARPENTER], 1, &selects("team: other")),
            SELECTOR
        );
    }
}

#[test]
fn fargate_profiles_and_auto_mode_are_pools() {
    let with = |kind, values, unknown| {
        plan(&[
            ("aws_eks_node_group", eks_group(), json!({})),
            (kind, values, unknown),
        ])
    };
    let profile = |namespace: &str| json!({"fargate_profile_name": "f", "selector": [{"namespace": namespace, "labels": null}]});
    for (namespace, unknown, expected) in [
        ("default", json!({}), "fits"),
        ("jobs", json!({}), TOO_LARGE),
        (
            "jobs",
            json!({"selector": [{"namespace": true}]}),
            MAYBE_TOO_LARGE,
        ),
    ] {
        expect(
            &with("aws_eks_fargate_profile", profile(namespace), unknown),
            &[(needs("cpu: 8"), expected)],
        );
    }
    let auto = json!({"compute_config": [{"enabled": true, "node_pools": ["general-purpose"]}]});
    expect(
        &with("aws_eks_cluster", auto, json!({})),
        &[(needs("cpu: 8"), "fits")],
    );
}

#[test]
fn gke_wants_a_quota_for_critical_pods() {
    let critical = "priorityClassName: system-node-critical";
    expect(
        TERRAFORM,
        &[(critical.to_owned(), "warning resource-quota")],
    );
    expect(EKSCTL, &[(critical.to_owned(), "fits")]);
    let quota = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: q}\nspec:\n  scopeSelector:\n    \
        matchExpressions: [{scopeName: PriorityClass, operator: In, values: [system-node-critical]}]";
    assert_eq!(outcome(&[TERRAFORM, quota], 1, critical), "fits");
    assert_eq!(
        outcome(
            &[TERRAFORM, &quota.replace("node-", "cluster-")],
            1,
            critical
        ),
        "warning resource-quota"
    );
}

#[test]
fn what_the_configuration_leaves_out_has_its_default() {
    let group =
        json!({"node_group_name": "web", "scaling_config": [{"min_size": 1, "max_size": 3}]});
    let unknown = json!({"ami_type": true, "capacity_type": true, "instance_types": true});
    let planned = plan(&[("aws_eks_node_group", group, unknown)]).replace(".r0", ".r0[0]");
    let linux = selects("kubernetes.io/os: linux, eks.amazonaws.com/capacityType: ON_DEMAND");
    let from_variables =
        json!({"ami_type": {"references": ["var.a"]}, "instance_types": {"references": ["var.b"]}});
    for (expressions, on_linux, large) in [
        (json!({}), "fits", TOO_LARGE),
        (from_variables, "unknown", "unknown"),
    ] {
        let mut planned: Value = serde_json::from_str(&planned).unwrap();
        let module = json!({"resources": [{"address": "aws_eks_node_group.r0", "expressions": expressions}]});
        planned["configuration"] =
            json!({"root_module": {"module_calls": {"m": {"module": module}}}});
        expect(
            &planned.to_string(),
            &[(linux.clone(), on_linux), (needs("cpu: 3"), large)],
        );
    }
}
