//! Random ports. On an empty cluster, they decide only whether the pod is valid.

use serde_json::{Value, json};

use crate::dice::Dice;

pub fn add(dice: &Dice, spec: &mut Value) {
    if dice.percent(25) {
        spec["hostNetwork"] = true.into();
    }
    for pointer in ["/containers/0", "/containers/1", "/initContainers/0"] {
        if let Some(container) = spec.pointer_mut(pointer) {
            container["ports"] = dice.several(2, port).into();
        }
    }
}

fn port(dice: &Dice) -> Value {
    let number = dice.mostly(&[53, 80, 443, 9090, 65535], 3, &[0, 65536]);
    let mut port = json!({"containerPort": number});
    if dice.percent(55) {
        port["hostPort"] = dice
            .mostly(&[number], 20, &[0, 80, 8080, 8080, 70000, -1])
            .into();
    }
    if dice.percent(35) {
        port["protocol"] = dice
            .mostly(&["TCP", "UDP", "SCTP"], 8, &["tcp", "HTTP"])
            .into();
    }
    if dice.percent(15) {
        port["hostIP"] = dice.pick(&["0.0.0.0", "127.0.0.1"]).into();
    }
    if dice.percent(25) {
        port["name"] = dice
            .mostly(
                &["http", "dns", "metrics", "h2c"],
                15,
                &["prometheus-metrics", "HTTP", "80", "a--b"],
            )
            .into();
    }
    port
}
