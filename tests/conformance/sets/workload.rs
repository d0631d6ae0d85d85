//! One random workload: its kind, size and strategy.

use serde_json::{Value, json};

use super::generate::{PRIORITY_CLASSES, Stage, Theme};
use super::standing::SCALED_TO;
use super::{constraints, storage};
use crate::dice::Dice;
use crate::object::{IMAGE, Object, claim_spec, ephemeral_volume, merge, namespaced};
use crate::{cluster, devices};

/// Claims that the workload needs are added to `context`.
pub fn make(stage: &Stage, name: &str, earlier: &[Value], context: &mut Vec<Value>) -> Value {
    let dice = &stage.dice;
    let has_volume =
        (stage.is_about(Theme::Volumes) || stage.is_about(Theme::AttachLimits)) && dice.percent(60);
    let (kind, replicas) = kind_and_replicas(stage, earlier.is_empty(), has_volume);
    let namespace = dice.mostly(&stage.namespaces[..1], 20, &stage.namespaces[1..]);
    let labels = json!({"app": name, "tier": dice.pick(&["front", "back"])});

    // A rollout is tried only after a full install, which a demanding neighbour would mostly prevent.
    let is_bystander = stage.is_about(Theme::Rollout) && !earlier.is_empty() && dice.percent(80);
    // Priorities decide nothing unless room is short.
    let is_large = !is_bystander && (stage.uses(Theme::Resources) || stage.uses(Theme::Priority));
    let mut pod = json!({"containers": [{"name": "main", "image": IMAGE, "resources": resources(dice, kind, is_large)}]});
    if stage.is_about(Theme::Priority) && dice.percent(70) {
        pod["priorityClassName"] = dice.pick(&PRIORITY_CLASSES).0.into();
    }
    if !is_bystander {
        let subject = constraints::Subject {
            kind,
            namespace: &namespace,
            labels: &labels,
            earlier,
        };
        constraints::add(stage, &subject, &mut pod);
    }

    if stage.is_about(Theme::Devices) && dice.percent(55) {
        devices::add_claim(dice, &namespace, name, 1, &mut pod, context);
    }
    let mut spec = match kind {
        "StatefulSet" => {
            let policy = dice.pick(&["OrderedReady", "Parallel", "Parallel"]);
            json!({"replicas": replicas, "serviceName": name, "podManagementPolicy": policy})
        }
        "Deployment" | "ReplicaSet" => json!({"replicas": replicas}),
        "Job" => json!({"parallelism": replicas, "completions": replicas}),
        _ => json!({}),
    };
    if kind == "Deployment"
        && dice.percent(if stage.is_about(Theme::Rollout) {
            40
        } else {
            55
        })
    {
        spec["strategy"] = strategy(dice);
    }
    if kind == "Deployment" && !earlier.is_empty() && dice.percent(8) {
        spec["paused"] = true.into();
    }
    if kind == "Job" && cluster::minor_version() >= 32 && dice.percent(30) {
        spec["managedBy"] = "example.com/dispatcher".into();
    }
    if kind == "StatefulSet" && dice.percent(15) {
        spec["ordinals"]["start"] = 2.into();
    }
    if has_volume
        && stage.is_about(Theme::AttachLimits)
        && matches!(kind, "Deployment" | "ReplicaSet")
    {
        pod["volumes"] = json!([ephemeral_volume(
            "scratch",
            claim_spec("zonal", "ReadWriteOnce")
        )]);
    } else if has_volume && kind == "StatefulSet" {
        spec["volumeClaimTemplates"] = json!([storage::claim_template(dice)]);
        if dice.percent(20) {
            // The template replaces it.
            pod["volumes"] =
                json!([{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]);
        }
    } else if has_volume && kind != "DaemonSet" {
        pod["volumes"] = json!([storage::claimed_volume(dice, &namespace, name, context)]);
    }

    match kind {
        "Pod" => {
            let mut bare = namespaced(kind, &namespace, name, pod);
            bare["metadata"]["labels"] = labels;
            return bare;
        }
        "Job" => pod["restartPolicy"] = "Never".into(),
        _ => spec["selector"] = json!({"matchLabels": {"app": name}}),
    }
    merge(
        &mut spec,
        json!({"template": {"metadata": {"labels": labels}, "spec": pod}}),
    );
    let is_scalable = matches!(kind, "Deployment" | "StatefulSet") && spec["paused"] != true;
    let mut workload = namespaced(kind, &namespace, name, spec);
    if is_scalable && dice.percent(10) {
        context.extend(autoscalers(&mut workload));
    }
    workload
}

/// Leaves the workload's count to an autoscaler, beside one for another kind's workload of that name.
fn autoscalers(workload: &mut Value) -> [Value; 2] {
    let replicas = workload.count("/spec/replicas");
    workload["spec"]["replicas"] = 1.into();
    workload["metadata"]["annotations"][SCALED_TO] = replicas.to_string().into();
    let name = workload.name();
    [("ReplicaSet", 500), (workload.kind(), replicas)].map(|(kind, count)| {
        let target = json!({"apiVersion": "apps/v1", "kind": kind, "name": name});
        namespaced(
            "HorizontalPodAutoscaler",
            workload.namespace(),
            &format!("{name}-{count}"),
            json!({"scaleTargetRef": target, "minReplicas": count, "maxReplicas": count}),
        )
    })
}

fn kind_and_replicas(stage: &Stage, is_first: bool, has_volume: bool) -> (&'static str, usize) {
    if is_first && stage.is_about(Theme::Rollout) {
        return ("Deployment", stage.nodes.len());
    }
    let dice = &stage.dice;
    let usual = [
        "Deployment",
        "Deployment",
        "Deployment",
        "StatefulSet",
        "StatefulSet",
        "DaemonSet",
        "ReplicaSet",
    ];
    let kind = if has_volume && dice.percent(50) {
        "StatefulSet"
    } else {
        dice.mostly(&usual, 10, &["Job", "Pod"])
    };
    (kind, dice.mostly(&[1, 2, 2, 3], 15, &[4, 5, 6]))
}

fn resources(dice: &Dice, kind: &str, is_large: bool) -> Value {
    let (cpu, memory) = if is_large {
        let large = [
            ("600m", "1Gi"),
            ("1", "2Gi"),
            ("1200m", "512Mi"),
            ("1500m", "3Gi"),
            ("250m", "3Gi"),
            ("1900m", "1Gi"),
        ];
        dice.pick(if kind == "DaemonSet" {
            &large[..2]
        } else {
            &large
        })
    } else if dice.percent(12) {
        return json!({});
    } else {
        dice.pick(&[("100m", "128Mi"), ("200m", "256Mi"), ("250m", "512Mi")])
    };
    match dice.number(1..=10) {
        1..=2 => json!({"limits": {"cpu": cpu, "memory": memory}}),
        3..=4 => json!({"requests": {"cpu": cpu, "memory": memory}}),
        _ => json!({"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}}),
    }
}

fn strategy(dice: &Dice) -> Value {
    if dice.percent(25) {
        return json!({"type": "Recreate"});
    }
    let (surge, unavailable) = dice.pick(&[
        (json!(0), json!(1)),
        (json!(1), json!(1)),
        (json!(1), json!(0)),
        (json!("100%"), json!(0)),
        (json!("50%"), json!("50%")),
        (json!("10%"), json!("34%")),
        // Both round to zero for a few replicas, and the controller then allows one unavailable pod.
        (json!(0), json!("10%")),
    ]);
    json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}})
}
