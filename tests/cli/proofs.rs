//! An error is a proof: what the inputs leave open gives a warning at most.

use crate::cluster_support::*;
use crate::support::{Folder, NODES};

#[test]
fn what_a_pool_does_not_state_is_unknown() {
    let nodes = "pools: [{name: a, count: 1, unknownLabels: ['nvidia.com/*'], unknownResources: ['gpu.intel.com/*']}]";
    let device = |name: &str| {
        format!("containers: [{{name: a, image: a, resources: {{limits: {{{name}: 1}}}}}}]")
    };
    let open = [
        "kubernetes.io/arch: arm64",
        "kubernetes.io/hostname: x",
        "nvidia.com/gpu.present: 'true'",
        "pool: '${POOL}'",
    ];
    let selectors = open[..3]
        .iter()
        .map(|label| format!("nodeSelector: {{{label}}}"));
    for pod_spec in selectors.chain([
        sized("64"),
        device("gpu.intel.com/i915"),
        "nodeName: x".to_owned(),
    ]) {
        assert_eq!(
            judge(nodes, &[&replicas("web", 1, &pod_spec)], &[]),
            NONE,
            "{pod_spec}"
        );
    }
    assert_eq!(
        judge(
            nodes,
            &[&replicas("web", 1, &device("nvidia.com/gpu"))],
            &[]
        ),
        ["error exceeds-allocatable web"]
    );
    // No value of the placeholder could match a key that no node has.
    assert_eq!(
        judge(
            nodes,
            &[&replicas(
                "web",
                1,
                &format!("nodeSelector: {{{}}}", open[3])
            )],
            &[]
        ),
        ["error unsatisfiable-selector web"]
    );
}

#[test]
fn an_open_inventory_only_warns() {
    let manifest = replicas("web", 1, "nodeSelector: {disktype: hdd}");
    assert_eq!(
        judge(&format!("{NODES}open: true"), &[&manifest], &[]),
        ["warning unsatisfiable-selector web"]
    );
}

#[test]
fn an_autoscaled_pool_offers_its_maximum() {
    let nodes = NODES.replace("count: 3", "min: 0\n    max: 5");
    let with = |count| {
        judge(
            &nodes,
            &[&replicas(
                "web",
                count,
                &apart("app: web", "kubernetes.io/hostname"),
            )],
            &[],
        )
    };
    assert_eq!(
        (with(5), with(6)),
        (vec![], vec!["error too-many-replicas web".to_owned()])
    );
}

#[test]
fn only_a_node_that_is_sure_to_exist_makes_an_empty_domain() {
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, \
                  whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
    let with = |size: &str| {
        let nodes =
            format!("{NODES}  - {{name: gpu, {size}, zones: [d], taints: ['gpu:NoSchedule']}}\n");
        judge(&nodes, &[&replicas("web", 4, spread)], &[])
    };
    assert_eq!(with("count: 1"), ["error too-many-replicas web"]);
    assert_eq!(with("min: 0, max: 1"), NONE);
}

#[test]
fn the_size_of_a_cloud_node_group_proves_nothing() {
    let node = |labels: &str| {
        format!(
            "{{apiVersion: v1, kind: Node, metadata: {{name: a, labels: {{{labels}}}}}, status: {{allocatable: {{cpu: 4}}}}}}"
        )
    };
    let manifest = replicas("web", 2, &sized("3"));
    assert_eq!(
        judge(&node(""), &[&manifest], &[]),
        ["error too-many-replicas web"]
    );
    assert_eq!(
        judge(&node("eks.amazonaws.com/nodegroup: a"), &[&manifest], &[]),
        ["warning too-many-replicas web"]
    );
}

#[test]
fn a_toleration_that_admission_might_add_makes_a_warning() {
    let nodes = "pools: [{name: gpu, count: 1, allocatable: {nvidia.com/gpu: 1}, taints: ['nvidia.com/gpu:NoSchedule']}]\n";
    let manifest = replicas(
        "web",
        1,
        "containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]",
    );
    let with = |admission: &str| {
        judge(
            &format!("{nodes}admission: {{{admission}}}"),
            &[&manifest],
            &[],
        )
    };
    assert_eq!(with(""), ["warning untolerated-taint web"]);
    assert_eq!(
        with("ExtendedResourceToleration: false"),
        ["error untolerated-taint web"]
    );
    assert_eq!(with("ExtendedResourceToleration: true"), NONE);
}

#[test]
fn workloads_add_up_to_an_error_only_if_they_are_deployed_together() {
    let a = replicas("a", 3, &sized("3"));
    let b = replicas("b", 2, &sized("2"));
    assert_eq!(
        judge(NODES, &[&format!("{a}{b}")], &[]),
        ["error insufficient-capacity b"]
    );
    assert_eq!(
        judge(NODES, &[&a, &b], &[]),
        ["warning insufficient-capacity b"]
    );
    assert_eq!(judge(NODES, &[&a, &b], &["0.yaml", "1.yaml"]), NONE);
    assert_eq!(judge(NODES, &[&format!("{a}{a}"), &a], &[]), NONE);
}

#[test]
fn a_packing_that_may_fail_proves_nothing() {
    let nodes = NODES
        .replace("count: 3", "count: 2")
        .replace("[a, b, c]", "[a]");
    let manifest = replicas("small", 2, &sized("2")) + &replicas("large", 1, &sized("4"));
    assert_eq!(
        judge(&nodes, &[&manifest], &[]),
        ["warning insufficient-capacity large"]
    );
}

#[test]
fn a_search_of_every_placement_proves_what_no_sum_shows() {
    let nodes = NODES
        .replace("count: 3", "count: 2")
        .replace("[a, b, c]", "[a]");
    let manifest = replicas("large", 2, &sized("3")) + &replicas("small", 1, &sized("2"));
    assert_eq!(
        judge(&nodes, &[&manifest], &[]),
        ["error insufficient-capacity small"]
    );
    let one_a_node = format!(
        "{}\n{}",
        sized("1"),
        apart("app: spread", "kubernetes.io/hostname")
    );
    let manifest = replicas("spread", 2, &one_a_node) + &replicas("whole", 1, &sized("3500m"));
    assert_eq!(
        judge(&nodes, &[&manifest], &[]),
        ["error insufficient-capacity whole"]
    );
}

#[test]
fn an_autoscaled_pool_may_have_all_of_its_further_nodes_in_one_zone() {
    let nodes = NODES.replace("count: 3", "min: 3\n    max: 6");
    let spec = format!(
        "nodeSelector: {{topology.kubernetes.io/zone: c}}\n{}",
        apart("app: web", "kubernetes.io/hostname")
    );
    let with = |count| judge(&nodes, &[&replicas("web", count, &spec)], &[]);
    assert_eq!(
        (with(4), with(5)),
        (vec![], vec!["error too-many-replicas web".to_owned()])
    );
}

#[test]
fn only_main_containers_are_held_to_the_hosts_network() {
    let ports = "[{name: b, image: b, ports: [{containerPort: 443, hostPort: 8080}]}]";
    let with = |list| {
        judge(
            NODES,
            &[&replicas(
                "web",
                1,
                &format!("hostNetwork: true\n{list}: {ports}"),
            )],
            &[],
        )
    };
    assert_eq!(
        (with("initContainers"), with("containers")),
        (vec![], vec!["error invalid-value web".to_owned()])
    );
}

#[test]
fn pods_that_cannot_share_a_node_are_counted_in_places() {
    let manifest: String = ["a", "b", "c", "d"]
        .iter()
        .map(|name| replicas(name, 1, &sized("2500m")))
        .collect();
    assert_eq!(
        judge(NODES, &[&manifest], &[]),
        ["error insufficient-capacity d"]
    );
}

#[test]
fn the_lower_priority_loses() {
    let urgent = format!("priorityClassName: system-cluster-critical\n{}", sized("3"));
    let manifest = replicas("batch", 2, &sized("3")) + &replicas("urgent", 2, &urgent);
    assert_eq!(
        judge(NODES, &[&manifest], &[]),
        ["error insufficient-capacity batch"]
    );
    assert_eq!(
        judge(
            NODES,
            &[&(daemon("agent", &sized("2")) + &replicas("urgent", 1, &urgent))],
            &[]
        ),
        ["error exceeds-allocatable agent"]
    );
}

#[test]
fn jobs_hold_no_room_and_may_finish_first() {
    let jobs: String = ["a", "b", "c", "d"]
        .iter()
        .map(|name| job(name, &sized("3")))
        .collect();
    assert_eq!(
        judge(NODES, &[&(jobs + &replicas("web", 3, &sized("1")))], &[]),
        NONE
    );
    assert_eq!(
        judge(
            NODES,
            &[&(daemon("agent", &sized("2")) + &job("once", &sized("3")))],
            &[]
        ),
        ["warning exceeds-allocatable once"]
    );
}

#[test]
fn anti_affinity_is_an_error_only_in_every_order() {
    let by_host = |label| apart(label, "kubernetes.io/hostname");
    let rival = replicas("web", 1, &by_host("app: cache"));
    assert_eq!(
        judge(
            NODES,
            &[&(replicas("cache", 3, &by_host("app: cache")) + &rival)],
            &[]
        ),
        ["error anti-affinity-conflict web"]
    );
    assert_eq!(
        judge(NODES, &[&(replicas("cache", 3, "") + &rival)], &[]),
        ["warning anti-affinity-conflict web"]
    );
    assert_eq!(
        judge(NODES, &[&(replicas("cache", 2, "") + &rival)], &[]),
        NONE
    );
    let elsewhere = replicas("cache", 3, &by_host("app: cache"))
        .replace("  name: cache", "  name: cache\n  namespace: other");
    assert_eq!(judge(NODES, &[&(elsewhere + &rival)], &[]), NONE);
}

#[test]
fn host_ports_clash_by_number_protocol_and_address() {
    let port = |rest: &str| {
        format!(
            "containers: [{{name: a, image: a, ports: [{{containerPort: 53, hostPort: 53, {rest}}}]}}]"
        )
    };
    let with = |first, second| {
        judge(
            NODES,
            &[&(daemon("a", &port(first)) + &daemon("b", &port(second)))],
            &[],
        )
    };
    assert_eq!(
        with("", "hostIP: 127.0.0.1"),
        ["error host-port-conflict b"]
    );
    assert_eq!(with("", "protocol: UDP"), NONE);
    assert_eq!(with("hostIP: 127.0.0.1", "hostIP: 127.0.0.2"), NONE);
    let crowd = |count| {
        (0..count)
            .map(|n| replicas(&format!("app-{n}"), 1, &port("")))
            .collect::<String>()
    };
    let nodes = NODES.replace("count: 3", "count: 60");
    assert_eq!(
        (
            judge(&nodes, &[&crowd(60)], &[]),
            judge(&nodes, &[&crowd(61)], &[])
        ),
        (vec![], vec!["error host-port-conflict app-60".to_owned()])
    );
}

#[test]
fn without_a_zone_the_rest_must_do() {
    let manifest = replicas("web", 3, &apart("app: web", "topology.kubernetes.io/zone"));
    assert_eq!(judge(NODES, &[&manifest], &[]), NONE);
    assert_eq!(
        judge(
            NODES,
            &[&manifest],
            &["--without", "topology.kubernetes.io/zone=a"]
        ),
        ["error too-many-replicas web"]
    );
}

#[test]
fn the_fit_table_shows_room_reasons_and_load() {
    let nodes = format!(
        "{NODES}  - {{name: gpu, min: 0, max: 2, allocatable: {{cpu: 8, memory: 8Gi}}, taints: ['gpu:NoSchedule']}}\n"
    );
    let manifest = daemon("agent", &sized("500m"))
        + &replicas("web", 4, &sized("1"))
        + &replicas("huge", 1, &sized("6"));
    let run = Folder::with(&[("nodes.yaml", &nodes), ("apps.yaml", &manifest)]).run(&[
        "fit",
        "--nodes",
        "nodes.yaml",
    ]);
    insta::assert_snapshot!(run.stdout);
}

#[test]
fn a_daemon_set_has_the_tolerations_that_its_controller_adds() {
    let with = |key: &str, manifest: &str| {
        judge(
            &format!("{NODES}    taints: ['node.kubernetes.io/{key}:NoSchedule']"),
            &[manifest],
            &[],
        )
    };
    assert_eq!(with("disk-pressure", &daemon("agent", "")), NONE);
    assert_eq!(
        with("network-unavailable", &daemon("agent", "hostNetwork: true")),
        NONE
    );
    assert_eq!(
        with("network-unavailable", &daemon("agent", "")),
        ["warning untolerated-taint agent"]
    );
    assert_eq!(
        with("disk-pressure", &replicas("web", 1, "")),
        ["error untolerated-taint web"]
    );
}

#[test]
fn an_in_tree_provisioner_needs_its_csi_driver() {
    let manifest = replicas(
        "web",
        1,
        "volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]",
    ) + "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: gp2}}\n\
           ---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp2}, provisioner: kubernetes.io/aws-ebs}";
    let with = |drivers: &str| judge(&format!("{NODES}{drivers}"), &[&manifest], &[]);
    assert_eq!(
        with("csiDrivers: [efs.csi.aws.com]"),
        ["error missing-reference web"]
    );
    assert_eq!(
        (with("csiDrivers: [ebs.csi.aws.com]"), with("")),
        (vec![], vec![])
    );
}

#[test]
fn daemon_sets_that_overfill_a_node_are_one_cause() {
    let manifest =
        daemon("a", &sized("3")) + &daemon("b", &sized("3")) + &replicas("web", 1, &sized("2"));
    assert_eq!(
        judge(NODES, &[&manifest], &[]),
        ["error exceeds-allocatable b"]
    );
}

#[test]
fn a_runtime_class_drops_the_covered_tolerations_of_a_bare_pod_before_they_are_validated() {
    let class =
        "apiVersion: node.k8s.io/v1\nkind: RuntimeClass\nmetadata: {name: box}\nhandler: box\n";
    let merging = format!("{class}scheduling: {{tolerations: [{{key: box, operator: Exists}}]}}\n");
    let spec = |tolerations: &str| format!("runtimeClassName: box, tolerations: [{tolerations}]");
    let pod = |class: &str, tolerations: &str| {
        let spec = format!("{{{}, {}}}", spec(tolerations), sized("1"));
        judge(
            NODES,
            &[&format!(
                "{class}---\napiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\nspec: {spec}\n"
            )],
            &[],
        )
    };
    let refused = ["error invalid-value web"];
    let covered = "{key: a, operator: Exists, value: x}, {operator: Exists}";
    assert_eq!(pod(&merging, covered), NONE);
    assert_eq!(
        pod(&merging, "{operator: Exists}, {operator: Equal, value: x}"),
        NONE
    );
    assert_eq!(
        pod(&merging, "{key: box, operator: Exists, value: x}"),
        NONE
    );
    assert_eq!(
        pod(
            &merging,
            "{key: a, operator: Exists, value: x}, {operator: Exists, effect: NoSchedule}"
        ),
        refused
    );
    assert_eq!(
        pod(
            &merging,
            "{key: a, operator: Exists, value: x}, {key: a, operator: Exists, value: z}"
        ),
        refused
    );
    assert_eq!(pod(class, covered), refused);
    assert_eq!(
        pod("", "{key: a, operator: Exists, value: x}"),
        ["warning invalid-value web"]
    );
    // A template is validated as it is written.
    let template = replicas(
        "web",
        1,
        &spec(covered).replacen(", tolerations", "\ntolerations", 1),
    );
    assert_eq!(
        judge(NODES, &[&format!("{merging}---\n{template}")], &[]),
        refused
    );
}

#[test]
fn a_host_port_is_refused_twice_in_one_init_container_but_not_in_two() {
    let with = |containers: &str| {
        judge(
            NODES,
            &[&replicas(
                "web",
                1,
                &format!("initContainers: [{containers}]"),
            )],
            &[],
        )
    };
    let port = "{containerPort: 80, hostPort: 80}";
    assert_eq!(
        with(&format!("{{name: a, image: a, ports: [{port}, {port}]}}")),
        ["error invalid-value web"]
    );
    assert_eq!(
        with(&format!(
            "{{name: a, image: a, ports: [{port}]}}, {{name: b, image: a, ports: [{port}]}}"
        )),
        NONE
    );
}

#[test]
fn a_label_that_is_not_known_may_meet_an_affinity_in_a_namespace_of_any_size() {
    use crate::support::deployment;

    let term = "{labelSelector: {matchLabels: {role: db}}, topologyKey: kubernetes.io/hostname}";
    let affinity = format!(
        "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    );
    for others in [1, 50] {
        for (label, is_reported) in [
            ("role: cache", true),
            ("role: db", false),
            ("role: '${ROLE}'", false),
            ("tier: '${TIER}'", true),
        ] {
            let mut text: String = (0..others)
                .map(|own| deployment(&format!("app-{own}"), 0, ""))
                .collect();
            text += &deployment("db", 1, "").replace(
                " labels: {app: db}",
                &format!(" labels: {{app: db, {label}}}"),
            );
            text += &deployment("web", 1, &affinity);
            let folder = Folder::with(&[("nodes.yaml", NODES), ("app.yaml", &text)]);
            let findings = folder.findings(&["--nodes", "nodes.yaml", "app.yaml"]);
            let is_found = findings
                .iter()
                .any(|own| own.contains("unsatisfiable-pod-affinity"));
            assert_eq!(is_found, is_reported, "{others} {label} {findings:?}");
        }
    }
}
