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
        - {name: n0, zone: a, allocatable: {memory: 7200000Ki}, labels: {csi.example.com/node: n0}}\n      \
        - {name: n1, zone: b, labels: {csi.example.com/node: n1}}\n      \
        - {name: n2, zone: a, cordoned: true, allocatable: {memory: 7200000Ki}, labels: {csi.example.com/node: n2}}\n";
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
