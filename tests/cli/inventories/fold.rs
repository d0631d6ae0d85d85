use fastrand::Rng;

use super::*;

const ZONE: &str = "topology.kubernetes.io/zone";

#[test]
fn equal_nodes_become_one_pool_that_lists_what_sets_each_apart() {
    let mut nodes = [(0, "a"), (1, "b"), (2, "a")].map(|(place, zone)| {
        let name = format!("n{place}");
        node(&name, json!({"pool": "web", ZONE: zone, "csi.example.com/node": name, "failure-domain.beta.kubernetes.io/zone": zone}))
    });
    nodes[1]["status"]["allocatable"]["memory"] = "7200900Ki".into();
    nodes[2]["spec"]["unschedulable"] = true.into();
    let expected = "version: 1\npools:\n  - name: web\n    count: 3\n    zones: [a, b]\n    \
        allocatable: {cpu: 1930m, memory: 7200900Ki, pods: 29}\n    labels:\n      pool: web\n    \
        mirroredLabels: [failure-domain.beta.kubernetes.io/zone]\n    fromDump: true\n    nodes:\n      \
        - {name: n0, zone: a, allocatable: {memory: 7372800k}, labels: {csi.example.com/node: n0}}\n      \
        - {name: n1, zone: b, labels: {csi.example.com/node: n1}}\n      \
        - {name: n2, zone: a, cordoned: true, allocatable: {memory: 7372800k}, labels: {csi.example.com/node: n2}}\n";
    assert_eq!(folded(&dump(&nodes)), expected);
}

#[test]
fn a_pool_file_folds_to_itself() {
    for inventory in [
        KARPENTER,
        EKSCTL,
        TERRAFORM,
        POOLS,
        "NAME STATUS LABELS\nn1 Ready a=b\n",
    ] {
        let once = folded(inventory);
        assert_eq!(folded(&once), once);
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

const LABELS: [(&str, &[&str]); 6] = [
    (ZONE, &["a", "b", "c"]),
    ("disk", &["ssd", "true"]),
    ("pool", &["web", "1"]),
    ("eks.amazonaws.com/nodegroup", &["web"]),
    ("topology.ebs.csi.aws.com/zone", &["a", "b"]),
    ("beta.kubernetes.io/arch", &["amd64", "arm64"]),
];

fn random_nodes(rng: &mut Rng) -> Vec<Value> {
    let mut nodes: Vec<Value> = Vec::new();
    for place in 0..rng.usize(1..9) {
        let mut labels = json!({});
        for (key, values) in LABELS {
            if rng.u8(..3) == 0 || key == ZONE && rng.bool() {
                labels[key] = pick(rng, values).into();
            }
        }
        let mut made = node(&format!("n{place}"), labels);
        made["status"]["allocatable"]["example.com/fpga"] = pick(rng, &["0", "0", "1"]).into();
        if rng.u8(..4) == 0 {
            made["spec"]["taints"] =
                json!([{"key": pick(rng, &["own", "example.com/fpga"]), "effect": "NoSchedule"}]);
        }
        if let Some(twin) = nodes.last().filter(|_| rng.bool()) {
            made = twin.clone();
            made["metadata"]["name"] = format!("n{place}").into();
            made["metadata"]["labels"]["kubernetes.io/hostname"] = format!("n{place}").into();
            made["metadata"]["labels"][ZONE] = pick(rng, LABELS[0].1).into();
        }
        made["status"]["allocatable"]["memory"] =
            pick(rng, &["7200000Ki", "7200001Ki", "7260000Ki", "15Gi"]).into();
        made["spec"]["unschedulable"] = (rng.u8(..8) == 0).into();
        nodes.push(made);
    }
    nodes
}

fn random_pod(rng: &mut Rng, name: &str) -> String {
    let (key, values) = match rng.usize(..=LABELS.len()) {
        place if place < LABELS.len() => LABELS[place],
        _ => ("kubernetes.io/hostname", &["n0", "n1"][..]),
    };
    let test = match pick(rng, &["In", "NotIn", "Exists", "DoesNotExist"]) {
        operator @ ("In" | "NotIn") => format!("{operator}, values: ['{}']", pick(rng, values)),
        operator => operator.to_owned(),
    };
    let peers = format!("topologyKey: {key}, labelSelector: {{matchLabels: {{app: {name}}}}}");
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let constraint = match rng.u8(..5) {
        0 => format!("affinity: {{podAntiAffinity: {{{required}: [{{{peers}}}]}}}}"),
        1 => format!(
            "topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {peers}}}]"
        ),
        2 => format!("nodeName: {}", pick(rng, &["n0", "n3"])),
        _ => format!(
            "affinity: {{nodeAffinity: {{{required}: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {key}, operator: {test}}}]}}]}}}}}}"
        ),
    };
    let toleration = pick(rng, &["", "tolerations: [{key: own, operator: Exists}]\n"]);
    let size = pick(
        rng,
        &[
            "memory: 7200001Ki",
            "memory: 7260000Ki",
            "cpu: 1930m",
            "cpu: 10m",
            "example.com/fpga: 1",
        ],
    );
    deployment(
        name,
        rng.u32(1..5),
        &format!("{constraint}\n{toleration}{}", needs(size)),
    )
}

#[test]
fn folding_adds_no_error_and_no_drift_whatever_the_order_of_the_nodes() {
    let mut passed = 0;
    for seed in 0..25 {
        let mut rng = Rng::with_seed(seed);
        let mut nodes = random_nodes(&mut rng);
        let original = dump(&nodes);
        let pools = folded(&dump(&nodes));
        rng.shuffle(&mut nodes);
        assert_eq!(folded(&dump(&nodes)), pools, "seed {seed}");
        let folder = Folder::with(&[("dump", &original), ("pools", &pools)]);
        let drift = folder.run(&["nodes", "--check=pools", "dump"]);
        assert_eq!(drift.code, 0, "seed {seed}: {}\n{pools}", drift.stdout);
        let names: Vec<_> = (0..30).map(|place| format!("w{place}")).collect();
        names
            .iter()
            .for_each(|name| folder.write(&format!("{name}.yaml"), random_pod(&mut rng, name)));
        let failing = |inventory| {
            let errors = folder
                .findings(&[".", inventory])
                .into_iter()
                .filter(|line| line.starts_with("error"));
            errors
                .map(|line| line.split([' ', ':']).nth(2).unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        let before = failing("--nodes=dump");
        let after = failing("--nodes=pools");
        if let Some(file) = after.iter().find(|file| !before.contains(file)) {
            panic!("seed {seed}:\n{}\n{pools}\n{original}", folder.read(file));
        }
        passed += names.len().saturating_sub(before.len());
    }
    assert!(passed > 200, "only {passed} workloads put it to the test");
}

/// A namespace, a quota, classes and volumes, of the kinds that decide where a pod goes.
fn random_objects(rng: &mut Rng, has_groups: bool) -> Vec<Value> {
    let object = |version: &str, kind: &str, name: &str, more: Value| {
        let mut made = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}});
        made.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        made
    };
    let (key, value) = match rng.u8(..3) {
        0 if !has_groups => ("kubernetes.io/hostname", "n1"),
        1 => ("topology.ebs.csi.aws.com/zone", "a"),
        _ => (ZONE, "b"),
    };
    let term = json!([{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]);
    let storage = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "fast"});
    let mut volume = storage.clone();
    volume["capacity"] = json!({"storage": "1Gi"});
    if has_groups {
        volume["csi"] = json!({"driver": "disk.example.com", "volumeHandle": "private"});
    } else {
        volume["local"] = json!({"path": "/private"});
    }
    volume["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": term}});
    volume["claimRef"] = json!({"name": "data", "namespace": "shop"});
    let mut claim = storage;
    claim["resources"] = json!({"requests": {"storage": "1Gi"}});
    claim["volumeName"] = "disk".into();
    let mut namespace = object("v1", "Namespace", "shop", json!({}));
    namespace["metadata"]["labels"] =
        json!({"pod-security.kubernetes.io/enforce": pick(rng, &["baseline", "privileged"])});
    namespace["metadata"]["annotations"] =
        json!({"scheduler.alpha.kubernetes.io/node-selector": pick(rng, &["", "", "disk=ssd"])});
    let topologies =
        json!([{"matchLabelExpressions": [{"key": ZONE, "values": [pick(rng, LABELS[0].1)]}]}]);
    let scheduling = json!({"nodeSelector": {"pool": "web"}, "tolerations": [{"key": "own", "operator": "Exists"}]});
    vec![
        namespace,
        object(
            "v1",
            "ResourceQuota",
            "q",
            json!({"spec": {"hard": {"requests.example.com/fpga": pick(rng, &["0", "9"])}}}),
        ),
        object(
            "v1",
            "LimitRange",
            "l",
            json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": pick(rng, &["1", "2"])}}]}}),
        ),
        object(
            "v1",
            "PersistentVolume",
            "disk",
            json!({"spec": volume, "status": {"phase": "Bound"}}),
        ),
        object(
            "v1",
            "PersistentVolumeClaim",
            "data",
            json!({"spec": claim, "status": {"phase": "Bound"}}),
        ),
        object(
            "v1",
            "Secret",
            "token",
            json!({"stringData": {"key": "private"}}),
        ),
        object(
            "node.k8s.io/v1",
            "RuntimeClass",
            "vm",
            json!({"overhead": {"podFixed": {"cpu": "100m"}}, "scheduling": scheduling}),
        ),
        object(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            "high",
            json!({"value": 1000}),
        ),
        object(
            "storage.k8s.io/v1",
            "StorageClass",
            "fast",
            json!({
                "provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer",
                "allowedTopologies": topologies, "parameters": {"key": "private"},
            }),
        ),
    ]
}

fn in_the_shop(rng: &mut Rng, workload: &str) -> String {
    let more = pick(
        rng,
        &[
            "restartPolicy: Always",
            "runtimeClassName: vm",
            "hostNetwork: true",
            "priorityClassName: high\n      priority: 1000",
            "priorityClassName: low",
            "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]",
            "volumes: [{name: v, secret: {secretName: token}}]",
            "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {spec: \
             {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]",
        ],
    );
    format!("{}\n      {more}\n", workload.trim_end())
}

#[test]
fn verdicts_on_a_folded_file_equal_those_on_the_dump() {
    let mut seen = std::collections::BTreeMap::new();
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed);
        let mut items = random_nodes(&mut rng);
        // Of a node that an autoscaler replaces, the name, a cordon and the last 2% of memory are not kept.
        let has_groups = seed % 2 == 0;
        for node in &mut items {
            let labels = node["metadata"]["labels"].as_object_mut().unwrap();
            if !has_groups {
                labels.remove("eks.amazonaws.com/nodegroup");
            }
            let is_in_group = labels.contains_key("eks.amazonaws.com/nodegroup");
            if has_groups {
                labels.remove("topology.ebs.csi.aws.com/zone");
                if let Some(zone) = labels.get(ZONE).cloned() {
                    labels.insert("topology.ebs.csi.aws.com/zone".to_owned(), zone);
                }
            }
            if is_in_group {
                node["spec"]["unschedulable"] = false.into();
                node["status"]["allocatable"]["memory"] =
                    pick(&mut rng, &["7200000Ki", "15Gi"]).into();
            }
        }
        items.extend(random_objects(&mut rng, has_groups));
        let original = dump(&items);
        let pools = folded(&original);
        assert!(!pools.contains("private"), "{pools}");
        assert_eq!(folded(&pools), pools, "seed {seed}");
        let folder = Folder::with(&[("dump", &original), ("pools", &pools)]);
        for place in 0..40 {
            let workload = random_pod(&mut rng, &format!("w{place}"));
            let names_a_node =
                workload.contains("nodeName") || workload.contains("key: kubernetes.io/hostname");
            if !(has_groups && names_a_node) {
                folder.write(&format!("w{place}.yaml"), in_the_shop(&mut rng, &workload));
            }
        }
        let [before, after] = ["--nodes=dump", "--nodes=pools"]
            .map(|nodes| folder.report(&[".", "--namespace=shop", nodes]));
        let [before, after] =
            [&before, &after].map(|report| report["workloads"].as_array().unwrap());
        assert_eq!(before.len(), after.len());
        for (old, new) in before.iter().zip(after) {
            let workload = folder.read(&format!("{}.yaml", old["name"].as_str().unwrap()));
            assert_eq!(
                old["verdict"], new["verdict"],
                "seed {seed}:\n{workload}\n{pools}"
            );
            *seen.entry(old["verdict"].to_string()).or_insert(0) += 1;
        }
    }
    for verdict in ["\"fits\"", "\"unschedulable\"", "\"rejected\""] {
        assert!(seen[verdict] > 60, "{seen:?}");
    }
}

#[test]
fn a_pool_may_list_its_nodes_by_hand() {
    let pools = "pools: [{name: lab, allocatable: {cpu: 2}, nodes: [{name: oak}, {name: elm, allocatable: {cpu: 8}}]}]";
    let on = |host| selects(&format!("kubernetes.io/hostname: {host}"));
    expect(
        pools,
        &[
            (on("elm") + &needs("cpu: 4"), "fits"),
            (on("oak") + &needs("cpu: 4"), TOO_LARGE),
            (on("ash"), SELECTOR),
            (selects("kubernetes.io/arch: arm64"), "unknown"),
        ],
    );
    for (text, cause) in [
        (
            "pools: [{name: a, count: 2, nodes: [{name: b}]}]",
            "`count: 1`",
        ),
        (
            "pools: [{name: a, nodes: [{name: b}, {name: b}]}]",
            "two nodes are named",
        ),
        (
            "pools: [{name: a, instanceTypes: [m5.large, c5.large], nodes: [{name: b}]}]",
            "for each type",
        ),
        (
            "pools: [{name: a}]\nobjects: [{apiVersion: v1, kind: Service}]",
            "no object that",
        ),
        (
            "pools: [{name: a, kubelet: {evictionHard: {memory.available: much}}}]",
            "no quantity",
        ),
    ] {
        let run = Folder::with(&[]).pipe(&["nodes"], text);
        assert!(
            run.code == 2 && run.stderr.contains(cause),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_pool_file_may_hold_as_much_as_a_large_dump() {
    let items = vec!["a"; 260_000].join(",");
    let namespace =
        format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: a}}, spec: [{items}]}}");
    assert!(
        folded(&format!("pools: [{{name: a}}]\nobjects: [{namespace}]"))
            .contains("kind: Namespace")
    );
}
