//! Random ResourceSlices, DeviceClasses and device claims.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::object::{Object, ZONE, global, namespaced, nodes_with};

const GPU: &str = "gpu.example.com";
const NIC: &str = "nic.example.com";
const MODELS: [(&str, &str, &str); 3] = [
    ("small", "16Gi", "1.9.0"),
    ("medium", "40G", "1.10.0"),
    ("large", "80Gi", "2.0.0"),
];

/// Classes, GPUs on most nodes, and some network cards that the nodes of a zone share.
pub fn supply(dice: &Dice, nodes: &[Value]) -> Vec<Value> {
    let class = |name, driver| {
        global(
            "DeviceClass",
            name,
            json!({"spec": {"selectors": selectors(&format!("device.driver == '{driver}'"))}}),
        )
    };
    let mut supply = vec![class("gpu", GPU), class("nic", NIC)];
    for (place, node) in nodes.iter().enumerate() {
        if place == 0 || dice.percent(65) {
            let gpus = (0..dice.number(1..=4))
                .map(|index| gpu(dice, index))
                .collect();
            supply.push(slice(
                node.name(),
                GPU,
                gpus,
                json!({"nodeName": node.name()}),
            ));
        }
    }
    if let Some(zone) = dice.pick(nodes)["metadata"]["labels"][ZONE].as_str() {
        let cards = (0..dice.number(2..=4)).map(|index| json!({"name": format!("nic-{index}"), "attributes": {format!("{GPU}/numa"): {"int": index % 2}}})).collect();
        supply.push(slice(
            &format!("{}-cards", nodes[0].name()),
            NIC,
            cards,
            json!({"nodeSelector": nodes_with(ZONE, &[zone])}),
        ));
    }
    supply
}

fn gpu(dice: &Dice, index: u32) -> Value {
    let (model, memory, version) = dice.pick(&MODELS);
    let mut attributes = json!({"model": {"string": model}, "numa": {"int": dice.number(0..=1)}, "firmware": {"version": version}});
    if dice.percent(60) {
        attributes["link"] = json!({"bool": dice.percent(70)});
    }
    json!({"name": format!("gpu-{index}"), "attributes": attributes, "capacity": {"memory": {"value": memory}}})
}

fn slice(name: &str, driver: &str, devices: Vec<Value>, mut spec: Value) -> Value {
    spec["driver"] = driver.into();
    spec["pool"] = json!({"name": name, "generation": 1, "resourceSliceCount": 1});
    spec["devices"] = devices.into();
    global("ResourceSlice", name, json!({"spec": spec}))
}

fn selectors(expression: &str) -> Value {
    json!([{"cel": {"expression": expression}}])
}

/// Gives a pod a claim or a template of this name, and adds that to `context`.
pub fn add_claim(
    dice: &Dice,
    namespace: &str,
    name: &str,
    most_requests: u32,
    pod: &mut Value,
    context: &mut Vec<Value>,
) {
    let requests: Vec<_> = (0..dice.number(1..=most_requests))
        .map(|index| request(dice, index))
        .collect();
    let mut devices = json!({"requests": requests});
    if dice.percent(30) {
        let mut constraint = json!({"matchAttribute": format!("{GPU}/{}", dice.pick(&["numa", "numa", "model", "link"]))});
        if dice.percent(30) {
            constraint["requests"] = json!(["r0"]);
        }
        devices["constraints"] = json!([constraint]);
    }
    let claim = json!({"devices": devices});
    let (object, field) = if dice.percent(75) {
        (
            namespaced(
                "ResourceClaimTemplate",
                namespace,
                name,
                json!({"spec": claim}),
            ),
            "resourceClaimTemplateName",
        )
    } else {
        (
            namespaced("ResourceClaim", namespace, name, claim),
            "resourceClaimName",
        )
    };
    context.push(object);
    pod["resourceClaims"] = json!([{"name": "devices", field: name}]);
}

fn request(dice: &Dice, index: u32) -> Value {
    let name = format!("r{index}");
    if dice.percent(75) {
        return json!({"name": name, "exactly": alternative(dice)});
    }
    let alternatives = ["first", "second"].map(|name| {
        let mut named = alternative(dice);
        named["name"] = name.into();
        named
    });
    json!({"name": name, "firstAvailable": alternatives})
}

fn alternative(dice: &Dice) -> Value {
    let class = dice.mostly(&["gpu"], 16, &["nic", "nic", "nic", "undefined"]);
    let mut request = json!({"deviceClassName": class});
    match dice.number(1..=10) {
        1 => request["allocationMode"] = "All".into(),
        2..=4 => request["count"] = dice.pick(&[1, 2, 2, 3, 5]).into(),
        _ => {}
    }
    if class == "gpu" && dice.percent(55) {
        request["selectors"] = selectors(&expression(dice));
    }
    request
}

fn expression(dice: &Dice) -> String {
    let own = format!("device.attributes['{GPU}']");
    let (model, memory, version) = dice.mostly(&MODELS, 10, &[("huge", "1Ti", "3.0.0")]);
    let usual = [
        format!("{own}.model == '{model}'"),
        format!("{own}.model in ['{model}', 'small'] && {own}.numa == 1"),
        format!("{own}.model.upperAscii().matches('^[LM][A-Z]+$')"),
        format!("device.capacity['{GPU}'].memory.compareTo(quantity('{memory}')) >= 0"),
        format!("!{own}.firmware.isLessThan(semver('{version}'))"),
        format!("has({own}.link) && {own}.link"),
        format!("cel.bind(gpu, {own}, gpu.?link.orValue(true) || gpu.numa > 0)"),
        format!("!has(device.attributes['{NIC}'].speed)"),
    ];
    dice.mostly(
        &usual,
        5,
        &[format!("{own}.link"), format!("{own}.cores > 4")],
    )
}
