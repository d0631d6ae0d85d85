//! Random volumes and claims: a few local disks, and zonal ones on demand.

use serde_json::{Value, json};

use super::generate::Stage;
use crate::dice::Dice;
use crate::object::{
    CSI_DRIVER, HOSTNAME, NO_PROVISIONER, Object, ZONE, claim_spec, late_binding_class, namespaced,
    nodes_with, volume,
};

pub fn supply(stage: &Stage, number: u32) -> Vec<Value> {
    let dice = &stage.dice;
    let mut zonal = late_binding_class("zonal", CSI_DRIVER);
    if let Some(zone) = stage.some_label(ZONE).filter(|_| dice.percent(30)) {
        zonal["allowedTopologies"] =
            json!([{"matchLabelExpressions": [{"key": ZONE, "values": [zone]}]}]);
    }
    let mut supply = vec![zonal, late_binding_class("local", NO_PROVISIONER)];
    for index in 0..dice.number(2..=6) {
        let place = nodes_with(HOSTNAME, &[dice.pick(&stage.nodes).name()]);
        let mut spec = json!({"local": {"path": format!("/mnt/disk-{index}")}, "nodeAffinity": {"required": place}});
        if dice.percent(10) {
            // Too small for any claim.
            spec["capacity"] = json!({"storage": "1Gi"});
        }
        if dice.percent(15) {
            let claim = dice.pick(&["web-data", "data-web-0", "data-api-1", "nobody"]);
            spec["claimRef"] = json!({"namespace": stage.namespaces[0], "name": claim});
        }
        supply.push(volume(
            &format!("disk-{number}-{index}"),
            "local",
            "ReadWriteOnce",
            spec,
        ));
    }
    supply
}

pub fn claim_template(dice: &Dice) -> Value {
    json!({"metadata": {"name": "data"}, "spec": some_claim(dice)})
}

/// A volume that all of a workload's pods share, at times with an earlier workload too.
pub fn claimed_volume(
    dice: &Dice,
    namespace: &str,
    workload: &str,
    context: &mut Vec<Value>,
) -> Value {
    let earlier = context
        .iter()
        .find(|o| o.kind() == "PersistentVolumeClaim" && o.namespace() == namespace);
    let name = earlier
        .filter(|_| dice.percent(35))
        .map(|claim| claim.name().to_owned())
        .unwrap_or_else(|| {
            let name = format!("{workload}-data");
            context.push(namespaced(
                "PersistentVolumeClaim",
                namespace,
                &name,
                some_claim(dice),
            ));
            name
        });
    json!({"name": "data", "persistentVolumeClaim": {"claimName": name}})
}

fn some_claim(dice: &Dice) -> Value {
    let (class, mode) = dice.pick(&[
        ("local", "ReadWriteOnce"),
        ("zonal", "ReadWriteOnce"),
        ("zonal", "ReadWriteOncePod"),
    ]);
    claim_spec(class, mode)
}
