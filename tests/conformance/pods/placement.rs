//! Random selectors, affinities, spread constraints and tolerations, a few of them invalid.

use serde_json::{Value, json};

use super::surroundings::{CORES, LABELS, TAINTS, node_name};
use crate::dice::Dice;
use crate::object::{HOSTNAME, REQUIRED, ZONE, merge};

const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn add(dice: &Dice, name: &str, has_default_tolerations: bool, spec: &mut Value) {
    if dice.percent(30) {
        spec["nodeSelector"] = dice.several(2, label).into_iter().collect();
    }
    if dice.percent(35) {
        let terms = if dice.percent(2) {
            Vec::new()
        } else {
            dice.several(3, node_term)
        };
        spec["affinity"]["nodeAffinity"][REQUIRED] = json!({"nodeSelectorTerms": terms});
    }
    if dice.percent(6) {
        let preference = json!({"matchExpressions": [requirement(dice)]});
        spec["affinity"]["nodeAffinity"][PREFERRED] =
            json!([{"weight": weight(dice), "preference": preference}]);
    }
    for side in ["podAffinity", "podAntiAffinity"] {
        if dice.percent(9) {
            spec["affinity"][side][REQUIRED] = dice.several(2, |dice| pod_term(dice, name)).into();
        } else if dice.percent(3) {
            spec["affinity"][side][PREFERRED] =
                json!([{"weight": weight(dice), "podAffinityTerm": pod_term(dice, name)}]);
        }
    }
    if dice.percent(15) {
        spec["topologySpreadConstraints"] = dice.several(2, |dice| spread(dice, name)).into();
    }
    if dice.percent(45) {
        // PodTolerationRestriction drops a toleration that another covers, before it is validated.
        let is_alone = !has_default_tolerations && dice.percent(8);
        spec["tolerations"] = if is_alone {
            json!([suspect_toleration(dice)])
        } else {
            dice.several(3, toleration).into()
        };
    }
}

fn label(dice: &Dice) -> (&'static str, &'static str) {
    let (key, values, _) = dice.pick(&LABELS);
    let odd = [
        (key, "other"),
        (key, "other"),
        ("unheard-of", "x"),
        (key, "two words"),
        ("a/b/c", "x"),
    ];
    dice.mostly(&[(key, dice.pick(values))], 6, &odd)
}

fn weight(dice: &Dice) -> u32 {
    dice.mostly(&[1, 50, 100], 10, &[0, 101])
}

fn node_term(dice: &Dice) -> Value {
    // An empty term is valid, and matches no node.
    let mut term = json!({});
    if dice.percent(88) {
        term["matchExpressions"] = dice.several(2, requirement).into();
    }
    if dice.percent(12) {
        let names: Vec<_> = (0..dice.mostly(&[1], 8, &[2]))
            .map(|_| node_name(dice))
            .collect();
        let key = dice.mostly(&["metadata.name"], 5, &["metadata.uid"]);
        term["matchFields"] =
            json!([{"key": key, "operator": dice.pick(&["In", "NotIn"]), "values": names}]);
    }
    term
}

fn requirement(dice: &Dice) -> Value {
    let (key, value) = label(dice);
    match dice.number(1..=100) {
        1..=50 => {
            let others = LABELS
                .iter()
                .find(|label| label.0 == key)
                .map_or(&["y-2"][..], |label| label.1);
            let values = [value, dice.pick(others)];
            json!({"key": key, "operator": dice.pick(&["In", "In", "NotIn"]), "values": dice.subset(&values, 2)})
        }
        51..=75 => json!({"key": key, "operator": dice.pick(&["Exists", "DoesNotExist"])}),
        76..=92 => {
            let bound = dice.mostly(&["1", "2", "8", "15", "016"], 10, &["many", "1.5", "-1"]);
            json!({"key": CORES, "operator": dice.pick(&["Gt", "Lt"]), "values": [bound]})
        }
        93..=98 => json!({"key": HOSTNAME, "operator": "In", "values": dice.several(3, node_name)}),
        _ => malformed_requirement(dice, key, value),
    }
}

fn malformed_requirement(dice: &Dice, key: &str, value: &str) -> Value {
    dice.pick(&[
        json!({"key": key, "operator": "In"}),
        json!({"key": key, "operator": "NotIn", "values": []}),
        json!({"key": key, "operator": "Exists", "values": [value]}),
        json!({"key": key, "operator": "Equals", "values": [value]}),
        json!({"key": key, "operator": "Gt", "values": ["1", "2"]}),
    ])
}

/// Matches this pod and no other, unless it is invalid.
fn own_selector(dice: &Dice, name: &str) -> Value {
    let valid = [
        json!({"matchLabels": {"app": name}}),
        json!({"matchExpressions": [{"key": "app", "operator": "In", "values": [name]}]}),
        json!({"matchLabels": {"app": name}, "matchExpressions": [{"key": "canary", "operator": "DoesNotExist"}]}),
    ];
    let invalid = [
        json!({"matchLabels": {"app": name, "-role": "x"}}),
        json!({"matchLabels": {"app": name, "role": "a/b"}}),
        json!({"matchExpressions": [malformed_requirement(dice, "app", name)]}),
    ];
    dice.mostly(&valid, 5, &invalid)
}

fn topology_key(dice: &Dice) -> &'static str {
    dice.mostly(
        &[HOSTNAME, ZONE, ZONE, "tier", CORES],
        12,
        &["rack", "rack", "", "not a key"],
    )
}

fn pod_term(dice: &Dice, name: &str) -> Value {
    let mut term =
        json!({"topologyKey": topology_key(dice), "labelSelector": own_selector(dice, name)});
    if dice.percent(10) {
        term["namespaceSelector"] = json!({});
    }
    term
}

fn spread(dice: &Dice, name: &str) -> Value {
    let actions = [
        "DoNotSchedule",
        "DoNotSchedule",
        "DoNotSchedule",
        "ScheduleAnyway",
    ];
    let mut constraint = json!({
        "maxSkew": dice.mostly(&[1, 1, 3], 3, &[0]),
        "topologyKey": topology_key(dice),
        "whenUnsatisfiable": dice.mostly(&actions, 2, &["Never"]),
    });
    if dice.percent(92) {
        constraint["labelSelector"] = own_selector(dice, name);
    }
    if dice.percent(25) {
        constraint["minDomains"] = dice.mostly(&[1, 3, 20], 8, &[0]).into();
    }
    for policy in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
        if dice.percent(25) {
            constraint[policy] = dice.mostly(&["Honor", "Ignore"], 5, &["Honour"]).into();
        }
    }
    if dice.percent(10) {
        constraint["matchLabelKeys"] =
            json!([dice.mostly(&["pod-template-hash"], 25, &["app", "not a key"])]);
    }
    constraint
}

fn toleration(dice: &Dice) -> Value {
    let (key, value, effect) = dice.mostly(
        &TAINTS,
        12,
        &[("node.kubernetes.io/unschedulable", "", "NoSchedule")],
    );
    let mut toleration = dice.pick(&[
        json!({"key": key, "value": value}),
        json!({"key": key, "operator": "Equal", "value": dice.mostly(&[value], 25, &["search", "other"])}),
        json!({"key": key, "operator": "Exists"}),
        dice.pick(&[json!({"operator": "Exists"}), json!({"key": key})]),
    ]);
    if dice.percent(60) {
        toleration["effect"] = dice
            .mostly(&[effect], 20, &["NoSchedule", "NoExecute"])
            .into();
    }
    toleration
}

fn suspect_toleration(dice: &Dice) -> Value {
    let mut toleration = toleration(dice);
    let suspect = [
        json!({"tolerationSeconds": 60}),
        json!({"operator": "Exists", "value": "x"}),
        json!({"operator": "In"}),
        json!({"effect": "NoScheduling"}),
        json!({"key": ""}),
        json!({"key": "team=search"}),
        json!({"value": "a,b"}),
    ];
    merge(&mut toleration, dice.pick(&suspect));
    toleration
}
