//! What single pods are placed among: nodes, classes and volumes.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::object::{
    self, CSI_DRIVER, HOSTNAME, NO_PROVISIONER, ZONE, attach_limit, claim_spec, ephemeral_volume,
    global, late_binding_class, merge, namespaced, nodes_with, volume,
};

const NODES: u32 = 16;
const REGION: &str = "topology.kubernetes.io/region";
const ZONES: [&str; 3] = ["north-1a", "north-1b", "north-1c"];
pub const CORES: &str = "example.com/cores";

/// Each label's key, its values, and the percentage of nodes that have it.
pub const LABELS: [(&str, &[&str], u32); 6] = [
    (ZONE, &ZONES, 85),
    (REGION, &["north-1", "north-1", "south-1"], 70),
    ("kubernetes.io/arch", &["amd64", "amd64", "arm64"], 100),
    ("tier", &["edge", "core", "storage"], 75),
    ("example.com/certified", &["", "true"], 40),
    (CORES, &["2", "8", "16", "008", "many"], 80),
];

/// Key, value and effect.
pub const TAINTS: [(&str, &str, &str); 5] = [
    ("team", "search", "NoSchedule"),
    ("team", "ads", "NoExecute"),
    ("example.com/fpga", "", "NoSchedule"),
    ("arch", "arm64", "NoSchedule"),
    ("aging", "true", "PreferNoSchedule"),
];

pub fn node_name(dice: &Dice) -> String {
    format!("node-{:02}", dice.number(1..=NODES))
}

pub fn nodes(dice: &Dice) -> Vec<Value> {
    (1..=NODES)
        .map(|index| node(dice, &format!("node-{index:02}")))
        .collect()
}

fn node(dice: &Dice, name: &str) -> Value {
    let mut room = json!({
        "cpu": dice.pick(&["900m", "1", "1900m", "2", "3900m", "8"]),
        "memory": dice.pick(&["1Gi", "2000M", "2097152Ki", "3900Mi", "8Gi", "32Gi"]),
        "ephemeral-storage": dice.pick(&["10G", "10Gi", "80Gi"]),
        "pods": "110",
    });
    let extras = [
        ("example.com/fpga", ["0", "1", "2"]),
        ("hugepages-2Mi", ["0", "64Mi", "1Gi"]),
        ("hugepages-1Gi", ["0", "1Gi", "2Gi"]),
    ];
    for (resource, amounts) in extras {
        if dice.percent(40) {
            room[resource] = dice.pick(&amounts).into();
        }
    }
    let mut node = object::node(name, room);
    for (key, values, share) in LABELS {
        if dice.percent(share) {
            node["metadata"]["labels"][key] = dice.pick(values).into();
        }
    }
    if dice.percent(35) {
        let taint = |(key, value, effect)| json!({"key": key, "value": value, "effect": effect});
        node["spec"]["taints"] = dice.subset(&TAINTS, 2).into_iter().map(taint).collect();
    }
    if dice.percent(8) {
        node["spec"]["unschedulable"] = true.into();
    }
    node
}

pub fn classes(dice: &Dice) -> Vec<Value> {
    let overhead = json!({"podFixed": {"cpu": "100m", "memory": "64Mi"}});
    let scheduling = json!({
        "nodeSelector": {"kubernetes.io/arch": "arm64"},
        "tolerations": [{"key": "arch", "operator": "Exists"}],
    });
    let mut zonal = late_binding_class("zonal", CSI_DRIVER);
    zonal["allowedTopologies"] =
        json!([{"matchLabelExpressions": [{"key": ZONE, "values": dice.subset(&ZONES, 2)}]}]);
    vec![
        global("PriorityClass", "high", json!({"value": 1000})),
        global(
            "PriorityClass",
            "low",
            json!({"value": -5, "preemptionPolicy": "Never"}),
        ),
        global(
            "RuntimeClass",
            "sandbox",
            json!({"handler": "sandbox", "overhead": overhead}),
        ),
        global(
            "RuntimeClass",
            "arm",
            json!({"handler": "runc", "scheduling": scheduling}),
        ),
        zonal,
        late_binding_class("anywhere", CSI_DRIVER),
    ]
}

/// Attach limits on most nodes, and a class whose driver publishes its capacity in each zone.
pub fn storage(dice: &Dice, nodes: &[Value]) -> Vec<Value> {
    const DRIVER: &str = "lvm.csi.example.com";
    let mut objects = vec![
        global(
            "CSIDriver",
            DRIVER,
            json!({"spec": {"storageCapacity": true}}),
        ),
        late_binding_class("measured", DRIVER),
    ];
    for zone in ZONES {
        let fields = json!({
            "metadata": {"namespace": "kube-system"},
            "storageClassName": "measured",
            "nodeTopology": {"matchLabels": {ZONE: zone}},
            "capacity": dice.pick(&["1Gi", "5Gi", "1Ti"]),
        });
        objects.push(global("CSIStorageCapacity", zone, fields));
    }
    for node in nodes.iter().filter(|_| dice.percent(90)) {
        objects.push(attach_limit(node, dice.number(1..=3)));
    }
    objects
}

pub fn add_ephemeral_volumes(dice: &Dice, spec: &mut Value) {
    let volume = |index| {
        let class = dice.pick(&["anywhere", "anywhere", "zonal", "measured"]);
        ephemeral_volume(
            &format!("scratch-{index}"),
            claim_spec(class, "ReadWriteOnce"),
        )
    };
    merge(
        spec,
        json!({"volumes": Vec::from_iter((0..dice.number(1..=4)).map(volume))}),
    );
}

/// Gives the pod a claim of its own, and that claim a volume or a class.
pub fn add_claim(
    dice: &Dice,
    namespace: &str,
    name: &str,
    spec: &mut Value,
    context: &mut Vec<Value>,
) {
    let mode = dice.pick(&["ReadWriteOnce", "ReadWriteOncePod"]);
    let mut claim = claim_spec("", mode);
    match dice.number(1..=10) {
        1..=2 => claim["storageClassName"] = dice.pick(&["zonal", "zonal", "anywhere"]).into(),
        3..=4 => {
            context.push(late_binding_class(name, NO_PROVISIONER));
            for index in 0..dice.number(1..=3) {
                context.push(volume(
                    &format!("{name}-{index}"),
                    name,
                    mode,
                    local_disk(dice),
                ));
            }
            claim["storageClassName"] = name.into();
        }
        choice => {
            context.push(if choice <= 6 {
                volume(name, "", mode, local_disk(dice))
            } else {
                labelled_disk(dice, name, mode)
            });
            claim["volumeName"] = name.into();
        }
    }
    context.push(namespaced("PersistentVolumeClaim", namespace, name, claim));
    merge(
        spec,
        json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}),
    );
}

fn local_disk(dice: &Dice) -> Value {
    let place = dice.pick(&[
        nodes_with(HOSTNAME, &[&node_name(dice)]),
        nodes_with(ZONE, &dice.subset(&ZONES, 2)),
    ]);
    json!({"local": {"path": "/mnt/disk"}, "nodeAffinity": {"required": place}})
}

/// The older way to tie a volume down, which a node with no topology labels at all is free of.
fn labelled_disk(dice: &Dice, name: &str, mode: &str) -> Value {
    let mut disk = volume(
        name,
        "",
        mode,
        json!({"csi": {"driver": CSI_DRIVER, "volumeHandle": name}}),
    );
    let labels = [
        (ZONE, dice.subset(&ZONES, 2).join("__")),
        (REGION, dice.pick(&["north-1", "south-1"]).to_owned()),
        (
            "failure-domain.beta.kubernetes.io/zone",
            dice.pick(&ZONES).to_owned(),
        ),
    ];
    disk["metadata"]["labels"] = dice.subset(&labels, 2).into_iter().collect();
    disk
}
