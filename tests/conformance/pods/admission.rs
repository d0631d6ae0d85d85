//! Random namespace policies. A pod under one has the namespace to itself, so it shares no quota.

use serde_json::{Value, json};

use super::security::Level;
use crate::dice::Dice;
use crate::object::{global, namespaced};
use crate::pods::surroundings::TAINTS;

/// Chooses a pod's namespace and adds it to `context`. Also returns the Pod Security level that it has.
pub fn namespace(dice: &Dice, pod: &str, context: &mut Vec<Value>) -> (String, Option<Level>) {
    let policy = dice.mostly(
        &["none"],
        48,
        &[
            "limits", "limits", "quota", "quota", "secure", "secure", "secure", "pinned",
            "tolerant",
        ],
    );
    let name = format!("{policy}-{pod}");
    let mut metadata = json!({});
    let mut level = None;
    let mut contents = Vec::new();
    match policy {
        "limits" => contents.push(limit_range(dice, &name)),
        "quota" => {
            contents.push(quota(dice, &name));
            contents.extend(dice.percent(25).then(|| limit_range(dice, &name)));
        }
        "secure" => {
            let (label, chosen) = dice.pick(&[
                ("baseline", Level::Baseline),
                ("restricted", Level::Restricted),
            ]);
            let mode = dice.mostly(&["enforce"], 6, &["warn", "audit"]);
            metadata["labels"][format!("pod-security.kubernetes.io/{mode}")] = label.into();
            level = Some(if mode == "enforce" {
                chosen
            } else {
                Level::Unenforced
            });
        }
        "pinned" => {
            let selector = dice.pick(&["tier=core", "tier=edge,kubernetes.io/arch=amd64", ""]);
            metadata["annotations"]["scheduler.alpha.kubernetes.io/node-selector"] =
                selector.into();
        }
        "tolerant" => {
            let (key, ..) = dice.pick(&TAINTS);
            let defaults = json!([{"key": key, "operator": "Exists"}]).to_string();
            metadata["annotations"]["scheduler.alpha.kubernetes.io/defaultTolerations"] =
                defaults.into();
        }
        _ => return ("default".to_owned(), None),
    }
    context.push(global("Namespace", &name, json!({"metadata": metadata})));
    context.append(&mut contents);
    (name, level)
}

fn limit_range(dice: &Dice, namespace: &str) -> Value {
    let limits: Vec<_> = dice
        .subset(&["Container", "Pod"], 2)
        .into_iter()
        .map(|kind| limit(dice, kind))
        .collect();
    namespaced("LimitRange", namespace, "limits", json!({"limits": limits}))
}

/// The amounts rise from `min` to `max`, as the API server demands of the LimitRange itself.
fn limit(dice: &Dice, kind: &str) -> Value {
    let fields = [
        ("min", 25, ["50m", "100m"], ["32Mi", "100M"]),
        ("defaultRequest", 45, ["100m", "450m"], ["128Mi", "256Mi"]),
        ("default", 55, ["500m", "1"], ["512Mi", "1Gi"]),
        ("max", 45, ["1", "4"], ["1Gi", "4Gi"]),
        ("maxLimitRequestRatio", 25, ["2", "4.5"], ["1", "4"]),
    ];
    let mut limit = json!({"type": kind});
    for (field, odds, cpu, memory) in fields {
        if dice.percent(odds) && !(kind == "Pod" && field.starts_with("default")) {
            for (resource, amounts) in dice.subset(&[("cpu", cpu), ("memory", memory)], 2) {
                limit[field][resource] = dice.pick(&amounts).into();
            }
        }
    }
    limit
}

fn quota(dice: &Dice, namespace: &str) -> Value {
    let caps = [
        ("pods", ["0", "1", "10"]),
        ("cpu", ["200m", "1", "20"]),
        ("memory", ["128Mi", "1Gi", "64Gi"]),
        ("requests.cpu", ["500m", "2", "20"]),
        ("requests.memory", ["256Mi", "2Gi", "64Gi"]),
        ("limits.cpu", ["500m", "2", "20"]),
        ("limits.memory", ["512Mi", "2Gi", "64Gi"]),
        ("count/pods", ["0", "1", "10"]),
        ("requests.ephemeral-storage", ["0", "1Gi", "1Ti"]),
        ("requests.example.com/fpga", ["0", "1", "4"]),
    ];
    let scope = dice.percent(55).then(|| {
        dice.pick(&[
            "BestEffort",
            "NotBestEffort",
            "Terminating",
            "NotTerminating",
            "PriorityClass",
            "PriorityClass",
        ])
    });
    // A scope narrows what a quota may count.
    let allowed = match scope {
        Some("BestEffort") => &caps[..1],
        Some(_) => &caps[..7],
        None => &caps[..],
    };
    let hard: Value = dice
        .subset(allowed, 2)
        .into_iter()
        .map(|(resource, amounts)| (resource, dice.pick(&amounts)))
        .collect();
    let mut spec = json!({"hard": hard});
    match scope {
        Some(scope) if scope != "PriorityClass" && dice.percent(70) => {
            spec["scopes"] = json!([scope])
        }
        Some(scope) => {
            spec["scopeSelector"]["matchExpressions"] = json!([scope_requirement(dice, scope)])
        }
        None => {}
    }
    namespaced("ResourceQuota", namespace, "budget", spec)
}

fn scope_requirement(dice: &Dice, scope: &str) -> Value {
    let operator = if scope == "PriorityClass" {
        dice.pick(&["In", "NotIn", "Exists", "DoesNotExist"])
    } else {
        "Exists"
    };
    let mut requirement = json!({"scopeName": scope, "operator": operator});
    if operator.ends_with("In") {
        requirement["values"] = dice.subset(&["high", "low"], 2).into();
    }
    requirement
}
