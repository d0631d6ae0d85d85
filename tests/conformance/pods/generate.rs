//! A random cluster, and random Pods that do not depend on each other.

use serde_json::{Value, json};

use super::{admission, placement, ports, resources, security, surroundings};
use crate::dice::Dice;
use crate::object::{IMAGE, namespaced};
use crate::recording::Scenario;
use crate::{cluster, devices};

pub fn scenario(seed: u32, number: u32, pods: u32) -> Scenario {
    let dice = Dice::new(seed, number);
    let nodes = surroundings::nodes(&dice);
    let mut context = surroundings::classes(&dice);
    let mut existing = surroundings::storage(&dice, &nodes);
    if cluster::has_devices() {
        existing.extend(devices::supply(&dice, &nodes));
    }
    let workloads = (0..pods)
        .map(|index| pod(&dice, &format!("pod-{index:04}"), &mut context))
        .collect();
    Scenario {
        name: format!("pods-{seed}-{number}"),
        nodes,
        existing,
        context,
        workloads,
    }
}

/// The objects that are this pod's alone are added to `context`.
fn pod(dice: &Dice, name: &str, context: &mut Vec<Value>) -> Value {
    let mut spec = containers(dice);
    let (namespace, level) = admission::namespace(dice, name, context);
    if let Some(level) = level {
        security::add(dice, level, &mut spec);
    }
    // A refusal hides all else, so pods under a policy get fewer other ways to fail.
    if namespace == "default" || dice.percent(40) {
        placement::add(dice, name, namespace.starts_with("tolerant"), &mut spec);
        if dice.percent(12) {
            ports::add(dice, &mut spec);
        }
        if dice.percent(12) {
            surroundings::add_claim(dice, &namespace, name, &mut spec, context);
        } else if dice.percent(10) {
            surroundings::add_ephemeral_volumes(dice, &mut spec);
        }
    }
    if cluster::has_devices() && dice.percent(20) {
        devices::add_claim(dice, &namespace, name, 3, &mut spec, context);
    }
    if dice.percent(10) {
        spec["resources"] = resources::for_pod(dice);
    }
    if dice.percent(8) {
        spec["runtimeClassName"] = dice.mostly(&["sandbox", "arm"], 8, &["undefined"]).into();
    }
    if dice.percent(if namespace.starts_with("quota") {
        40
    } else {
        8
    }) {
        spec["priorityClassName"] = dice
            .mostly(&["high", "low"], 20, &["system-node-critical", "undefined"])
            .into();
    }
    if dice.percent(if spec["priorityClassName"].is_string() {
        20
    } else {
        1
    }) {
        spec["priority"] = dice.pick(&[1000, 1000, -5, 0]).into();
    }
    if dice.percent(if spec["runtimeClassName"].is_string() {
        20
    } else {
        1
    }) {
        spec["overhead"] = json!({"cpu": dice.pick(&["100m", "0.1", "200m"]), "memory": "64Mi"});
    }
    if namespace.starts_with("quota") && dice.percent(30) {
        spec["activeDeadlineSeconds"] = 600.into();
    }
    let mut pod = namespaced("Pod", &namespace, name, spec);
    pod["metadata"]["labels"] = json!({"app": name});
    pod
}

fn containers(dice: &Dice) -> Value {
    let container = |name: &str| json!({"name": name, "image": IMAGE, "resources": resources::for_container(dice)});
    let init_container = |name: &str| {
        let mut container = container(name);
        if dice.percent(45) {
            container["restartPolicy"] = "Always".into();
        }
        container
    };
    let main: Vec<_> = ["app", "proxy"]
        .into_iter()
        .take(dice.mostly(&[1], 30, &[2]))
        .map(container)
        .collect();
    let mut spec = json!({"containers": main});
    if dice.percent(25) {
        let names = dice.subset(&["migrate", "warm", "log"], 3);
        spec["initContainers"] = names.into_iter().map(init_container).collect();
    }
    spec
}
