//! A small random cluster, and a few workloads that get in each other's way.

use serde_json::{Value, json};

use super::{storage, workload};
use crate::dice::Dice;
use crate::object::{self, Object, ZONE, global, merge, namespaced};
use crate::recording::Scenario;
use crate::{cluster, devices};

pub const PRIORITY_CLASSES: [(&str, i32); 3] =
    [("low", -10), ("high", 1000), ("critical", 100_000)];

/// What a scenario is about. Workloads meet only if several use the same feature, which pure chance seldom gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Theme {
    AntiAffinity,
    Affinity,
    HostPorts,
    Spread,
    Resources,
    PodSlots,
    Priority,
    Quota,
    Volumes,
    AttachLimits,
    Devices,
    /// The first workload is a Deployment with a replica for every node, so a surge has nowhere new to go.
    Rollout,
}

/// What the workloads of one scenario are made against.
pub struct Stage {
    pub dice: Dice,
    pub nodes: Vec<Value>,
    pub namespaces: [String; 2],
    themes: Vec<Theme>,
}

impl Stage {
    pub fn is_about(&self, theme: Theme) -> bool {
        self.themes.contains(&theme)
    }

    /// Whether a workload uses the feature: mostly if the scenario is about it, else seldom.
    pub fn uses(&self, theme: Theme) -> bool {
        let odds = if self.is_about(Theme::Rollout) {
            80
        } else {
            60
        };
        self.dice
            .percent(if self.is_about(theme) { odds } else { 3 })
    }

    /// The value that a random node has for the label, if it has one.
    pub fn some_label(&self, key: &str) -> Option<String> {
        self.dice.pick(&self.nodes)["metadata"]["labels"][key]
            .as_str()
            .map(str::to_owned)
    }
}

pub fn scenario(seed: u32, number: u32) -> Scenario {
    use Theme::*;
    let dice = Dice::new(seed, number);
    let mut all = vec![
        AntiAffinity,
        AntiAffinity,
        Affinity,
        HostPorts,
        Spread,
        Spread,
        Resources,
        PodSlots,
        Priority,
        Quota,
        Volumes,
        AttachLimits,
    ];
    if cluster::has_devices() {
        all.extend([Devices, Devices]);
    }
    let themes = if dice.percent(25) {
        vec![
            Rollout,
            dice.pick(&[
                AntiAffinity,
                AntiAffinity,
                HostPorts,
                Resources,
                Resources,
                Spread,
                Quota,
            ]),
        ]
    } else {
        dice.subset(&all, 2)
    };
    let namespaces = ["shop", "data"].map(|team| format!("{team}-{number}"));
    let mut stage = Stage {
        dice,
        nodes: Vec::new(),
        namespaces,
        themes,
    };
    stage.nodes = nodes(&stage, number);

    let mut context = Vec::new();
    for (name, team) in stage.namespaces.iter().zip(["shop", "data"]) {
        context.push(global(
            "Namespace",
            name,
            json!({"metadata": {"labels": {"team": team}}}),
        ));
    }
    if stage.is_about(Priority) {
        context.extend(PRIORITY_CLASSES.map(|class| priority_class(&stage.dice, class)));
    }
    if stage.is_about(Quota) {
        context.extend(quota(&stage));
    }
    let mut existing = Vec::new();
    if stage.is_about(Devices) {
        existing.extend(devices::supply(&stage.dice, &stage.nodes));
    }
    if stage.is_about(AttachLimits) {
        existing.extend(
            stage
                .nodes
                .iter()
                .map(|node| object::attach_limit(node, stage.dice.number(1..=2))),
        );
    }
    if stage.is_about(Volumes) || stage.is_about(AttachLimits) {
        context.extend(storage::supply(&stage, number));
    }
    let mut workloads = Vec::new();
    let count = if stage.is_about(Rollout) {
        2
    } else {
        stage.dice.pick(&[2, 2, 3, 3, 3, 4, 5])
    };
    for name in &["web", "api", "cache", "queue", "worker"][..count] {
        workloads.push(workload::make(&stage, name, &workloads, &mut context));
    }
    Scenario {
        name: format!("set-{seed}-{number:04}"),
        nodes: stage.nodes,
        existing,
        context,
        workloads,
    }
}

fn nodes(stage: &Stage, number: u32) -> Vec<Value> {
    let dice = &stage.dice;
    let zones = &["zone-a", "zone-b", "zone-c"][..dice.pick(&[1, 2, 2, 3, 3, 3])];
    let sizes = [
        ("2", "4Gi"),
        ("1930m", "7Gi"),
        ("4", "8Gi"),
        ("3920m", "15Gi"),
    ];
    let sizes = dice.subset(
        if stage.is_about(Theme::Rollout) {
            &sizes[..2]
        } else {
            &sizes
        },
        2,
    );
    let has_dedicated_pool = !stage.is_about(Theme::Rollout) && dice.percent(35);
    let node = |index: usize| {
        let (cpu, memory) = dice.pick(&sizes);
        let slots = if stage.is_about(Theme::PodSlots) {
            dice.number(2..=4)
        } else {
            110
        };
        let room = json!({"cpu": cpu, "memory": memory, "pods": slots.to_string()});
        let mut node = object::node(&format!("node-{number}-{index}"), room);
        let pool = if index > 0 && dice.percent(30) {
            "special"
        } else {
            "general"
        };
        node["metadata"]["labels"]["pool"] = pool.into();
        if dice.percent(97) {
            let zone = dice.mostly(&[zones[index % zones.len()]], 20, zones);
            node["metadata"]["labels"][ZONE] = zone.into();
        }
        if has_dedicated_pool && pool == "special" {
            node["spec"]["taints"] =
                json!([{"key": "dedicated", "value": "special", "effect": "NoSchedule"}]);
        }
        node
    };
    // From four replicas on, the default strategy lets one be unavailable, and few rollouts can hang.
    let count = if stage.is_about(Theme::Rollout) {
        dice.pick(&[2, 3, 3, 4])
    } else {
        dice.pick(&[2, 3, 3, 4, 4, 5, 6])
    };
    (0..count).map(node).collect()
}

fn priority_class(dice: &Dice, (name, value): (&str, i32)) -> Value {
    let mut class = global("PriorityClass", name, json!({"value": value}));
    if dice.percent(15) {
        class["preemptionPolicy"] = "Never".into();
    }
    class
}

/// A quota, and often the LimitRange that gives containers the values which it counts.
fn quota(stage: &Stage) -> Vec<Value> {
    let dice = &stage.dice;
    let namespace = &stage.namespaces[0];
    let mut quota = namespaced(
        "ResourceQuota",
        namespace,
        "budget",
        json!({"hard": {"pods": "100"}}),
    );
    let caps = [
        ("pods", dice.number(4..=12).to_string()),
        ("requests.cpu", format!("{}m", 100 * dice.number(6..=30))),
        (
            "requests.memory",
            format!("{}Mi", 256 * dice.number(3..=16)),
        ),
        ("limits.memory", format!("{}Gi", dice.number(2..=6))),
    ];
    for (resource, cap) in dice.subset(&caps, 2) {
        quota["spec"]["hard"][resource] = cap.into();
    }
    if stage.is_about(Theme::Rollout) {
        // Room for the first workload, and about enough for the second.
        quota["spec"]["hard"] =
            json!({"pods": (stage.nodes.len() + dice.pick(&[1, 2, 2, 3])).to_string()});
    }
    if stage.is_about(Theme::Priority) && dice.percent(60) {
        let scope = json!({"scopeName": "PriorityClass", "operator": "In", "values": [dice.pick(&PRIORITY_CLASSES).0]});
        merge(
            &mut quota,
            json!({"spec": {"scopeSelector": {"matchExpressions": [scope]}}}),
        );
    }
    let defaults = json!({"type": "Container", "default": {"memory": "512Mi"}, "defaultRequest": {"cpu": "100m"}});
    let range = namespaced(
        "LimitRange",
        quota.namespace(),
        "defaults",
        json!({"limits": [defaults]}),
    );
    if dice.percent(60) {
        vec![range, quota]
    } else {
        vec![quota]
    }
}
