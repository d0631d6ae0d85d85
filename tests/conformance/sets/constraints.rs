//! Random rules on where a workload's pods may go, given the workloads before it.

use serde_json::{Value, json};

use super::generate::{Stage, Theme};
use crate::dice::Dice;
use crate::object::{HOSTNAME, Object, REQUIRED, ZONE, merge, nodes_with};

/// The workload that the rules are for.
pub struct Subject<'a> {
    pub kind: &'a str,
    pub namespace: &'a str,
    pub labels: &'a Value,
    pub earlier: &'a [Value],
}

impl Subject<'_> {
    fn selector(&self, label: &str) -> Value {
        json!({"matchLabels": {label: self.labels[label]}})
    }
}

pub fn add(stage: &Stage, subject: &Subject, pod: &mut Value) {
    let dice = &stage.dice;
    if !stage.is_about(Theme::Rollout) {
        add_node_choice(stage, pod);
    }
    if stage.uses(Theme::AntiAffinity) {
        let terms: Vec<_> = (0..dice.pick(&[1, 1, 1, 1, 2]))
            .map(|_| anti_affinity(stage, subject))
            .collect();
        pod["affinity"]["podAntiAffinity"][REQUIRED] = terms.into();
    }
    if stage.uses(Theme::Affinity) && subject.kind != "DaemonSet" {
        pod["affinity"]["podAffinity"][REQUIRED] = json!([affinity(stage, subject)]);
    }
    if stage.uses(Theme::HostPorts) {
        add_host_port(dice, pod);
    }
    if stage.uses(Theme::Spread) && subject.kind != "DaemonSet" {
        let keys = dice.subset(&[ZONE, HOSTNAME], 2);
        pod["topologySpreadConstraints"] =
            keys.iter().map(|key| spread(dice, subject, key)).collect();
    }
}

fn add_node_choice(stage: &Stage, pod: &mut Value) {
    let dice = &stage.dice;
    let pool = stage.some_label("pool").filter(|_| dice.percent(20));
    let is_tainted = stage
        .nodes
        .iter()
        .any(|node| !node.list("/spec/taints").is_empty());
    if is_tainted
        && dice.percent(if pool.as_deref() == Some("special") {
            90
        } else {
            35
        })
    {
        pod["tolerations"] = json!([{"key": "dedicated", "operator": "Exists"}]);
    }
    if let Some(pool) = pool {
        pod["nodeSelector"] = json!({"pool": pool});
    } else if let Some(zone) = stage.some_label(ZONE).filter(|_| dice.percent(10)) {
        let zones = if zone != "zone-a" && dice.percent(50) {
            vec!["zone-a", &zone]
        } else {
            vec![zone.as_str()]
        };
        pod["affinity"]["nodeAffinity"][REQUIRED] = nodes_with(ZONE, &zones);
    }
}

fn anti_affinity(stage: &Stage, subject: &Subject) -> Value {
    let dice = &stage.dice;
    let mut term = json!({"topologyKey": dice.mostly(&[HOSTNAME], 25, &[ZONE])});
    term["labelSelector"] = match dice.number(1..=10) {
        1..=5 => subject.selector("app"),
        6 => json!({"matchLabels": {"tier": dice.pick(&["front", "back"])}}),
        // These may come later in the file, and are then kept out by a rule that is not their own.
        _ => {
            let apps = dice.subset(&["web", "api", "cache", "queue"], 2);
            json!({"matchExpressions": [{"key": "app", "operator": "In", "values": apps}]})
        }
    };
    if subject.kind == "Deployment" && dice.percent(12) {
        term["matchLabelKeys"] = json!(["pod-template-hash"]);
    }
    if dice.percent(30) {
        merge(&mut term, reach(stage, &dice.pick(&stage.namespaces)));
    }
    term
}

/// A target is always created first, and is never a Job, which would be gone.
fn affinity(stage: &Stage, subject: &Subject) -> Value {
    let dice = &stage.dice;
    let key = dice.pick(&[HOSTNAME, ZONE]);
    let targets: Vec<_> = subject
        .earlier
        .iter()
        .filter(|workload| workload.kind() != "Job")
        .collect();
    if targets.is_empty() || dice.percent(20) {
        return json!({"topologyKey": key, "labelSelector": subject.selector("app")});
    }
    let target = dice.pick(&targets);
    let mut term =
        json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": target.name()}}});
    if dice.percent(if target.namespace() == subject.namespace {
        15
    } else {
        75
    }) {
        merge(&mut term, reach(stage, target.namespace()));
    }
    term
}

/// One of the ways to make a term look into `namespace`.
fn reach(stage: &Stage, namespace: &str) -> Value {
    let team = namespace.split('-').next();
    stage.dice.pick(&[
        json!({"namespaces": [namespace]}),
        json!({"namespaces": stage.namespaces}),
        json!({"namespaceSelector": {}}),
        json!({"namespaceSelector": {"matchLabels": {"team": team}}}),
        json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}),
    ])
}

fn add_host_port(dice: &Dice, pod: &mut Value) {
    let number = dice.pick(&[8080, 8080, 9100]);
    let mut port = json!({"containerPort": number});
    // On the host's network, a container port is a host port without saying so.
    if dice.percent(30) {
        pod["hostNetwork"] = true.into();
    } else {
        port["hostPort"] = number.into();
    }
    if dice.percent(35) {
        port["protocol"] = dice.pick(&["TCP", "UDP", "UDP"]).into();
    }
    if dice.percent(30) {
        port["hostIP"] = dice.pick(&["0.0.0.0", "127.0.0.1", "127.0.0.2"]).into();
    }
    pod["containers"][0]["ports"] = json!([port]);
}

fn spread(dice: &Dice, subject: &Subject, key: &str) -> Value {
    let is_hard = dice.percent(90);
    let mut constraint = json!({
        "topologyKey": key,
        "maxSkew": dice.pick(&[1, 1, 1, 2]),
        "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
        "labelSelector": subject.selector(dice.mostly(&["app"], 15, &["tier"])),
    });
    if is_hard && dice.percent(25) {
        constraint["minDomains"] = dice.number(2..=4).into();
    }
    for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
        if dice.percent(30) {
            constraint[policy] = dice.pick(&["Honor", "Ignore"]).into();
        }
    }
    if subject.kind == "Deployment" && dice.percent(30) {
        constraint["matchLabelKeys"] = json!(["pod-template-hash"]);
    }
    constraint
}
