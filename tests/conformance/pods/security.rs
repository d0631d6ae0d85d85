//! Pods at the edge of a Pod Security level: compliant, and then changed in a place or two.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::object::merge;

#[derive(Clone, Copy)]
pub enum Level {
    Baseline,
    Restricted,
    /// The namespace only warns or audits.
    Unenforced,
}

pub fn add(dice: &Dice, level: Level, spec: &mut Value) {
    match level {
        Level::Baseline => {}
        Level::Restricted => harden(dice, spec),
        // Some of the changes below make an invalid security context, which is not podlint's concern.
        // Where a level is enforced, that level refuses those pods too.
        Level::Unenforced => return merge(spec, json!({"hostPID": true})),
    }
    for _ in 0..dice.pick(&[0, 1, 1, 1, 1, 2]) {
        match dice.number(1..=10) {
            1..=2 => merge(spec, json!({"securityContext": shared_setting(dice)})),
            3..=4 => merge(spec, pod_setting(dice)),
            5 => spec["volumes"] = json!([volume(dice)]),
            choice => {
                let mut containers = containers(spec);
                let container =
                    containers.swap_remove(dice.number(1..=containers.len() as u32) as usize - 1);
                let change = if choice == 6 {
                    json!({"securityContext": shared_setting(dice)})
                } else {
                    container_setting(dice)
                };
                merge(container, change);
            }
        }
    }
}

fn containers(spec: &mut Value) -> Vec<&mut Value> {
    let fields = spec.as_object_mut().into_iter().flatten();
    let lists = fields.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
    lists
        .filter_map(|(_, list)| list.as_array_mut())
        .flatten()
        .collect()
}

/// Sets what `restricted` demands, on the pod or on each container, and now and then forgets one.
fn harden(dice: &Dice, spec: &mut Value) {
    let mut per_container = vec![
        json!({"allowPrivilegeEscalation": false}),
        json!({"capabilities": {"drop": ["ALL"]}}),
    ];
    for setting in [
        json!({"runAsNonRoot": true}),
        json!({"seccompProfile": {"type": "RuntimeDefault"}}),
    ] {
        if dice.percent(60) {
            merge(&mut spec["securityContext"], setting);
        } else {
            per_container.push(setting);
        }
    }
    for container in containers(spec) {
        for setting in per_container.iter().filter(|_| dice.percent(97)) {
            merge(&mut container["securityContext"], setting.clone());
        }
    }
}

/// A field that the security contexts of pods and containers both have.
fn shared_setting(dice: &Dice) -> Value {
    // It may be merged over a Localhost profile, whose file would then make it invalid.
    let profile =
        json!({"type": dice.pick(&["RuntimeDefault", "Unconfined"]), "localhostProfile": null});
    let selinux_type = dice.pick(&[
        "container_t",
        "container_init_t",
        "container_engine_t",
        "spc_t",
    ]);
    dice.pick(&[
        json!({"runAsUser": dice.pick(&[0, 1000])}),
        json!({"runAsGroup": 0}),
        json!({"runAsNonRoot": dice.percent(40)}),
        json!({"seccompProfile": profile}),
        json!({"seccompProfile": {"type": "Localhost", "localhostProfile": "app.json"}}),
        json!({"appArmorProfile": profile}),
        json!({"seLinuxOptions": {"type": selinux_type}}),
        json!({"seLinuxOptions": {dice.pick(&["user", "role", "level"]): "s0"}}),
        json!({"windowsOptions": {"hostProcess": false}}),
    ])
}

fn pod_setting(dice: &Dice) -> Value {
    let sysctl = dice.pick(&[
        "kernel.shm_rmid_forced",
        "kernel.msgmax",
        "net.core.somaxconn",
        "net.ipv4.ip_local_reserved_ports",
        "net.ipv4.tcp_keepalive_time",
        "net.ipv4.tcp_rmem",
    ]);
    let namespace = dice.pick(&["hostNetwork", "hostPID", "hostIPC"]);
    dice.pick(&[
        json!({namespace: true}),
        json!({namespace: false}),
        json!({"securityContext": {"sysctls": [{"name": sysctl, "value": "1"}]}}),
        json!({"securityContext": {"fsGroup": 0}}),
        json!({"shareProcessNamespace": true}),
        json!({"os": {"name": "linux"}}),
    ])
}

fn container_setting(dice: &Dice) -> Value {
    let capability = dice.pick(&[
        "NET_BIND_SERVICE",
        "CHOWN",
        "SYS_CHROOT",
        "NET_RAW",
        "NET_ADMIN",
        "CAP_CHOWN",
    ]);
    let context = dice.pick(&[
        json!({"privileged": dice.percent(60)}),
        json!({"allowPrivilegeEscalation": true}),
        json!({"capabilities": {"add": [capability]}}),
        json!({"capabilities": {"add": ["NET_BIND_SERVICE", capability]}}),
        json!({"procMount": dice.pick(&["Default", "Unmasked"])}),
        json!({"readOnlyRootFilesystem": false}),
    ]);
    let port = json!({"ports": [{"containerPort": 8443, "hostPort": dice.pick(&[0, 8443])}]});
    dice.mostly(&[json!({"securityContext": context})], 15, &[port])
}

fn volume(dice: &Dice) -> Value {
    let (kind, source) = dice.pick(&[
        ("hostPath", json!({"path": "/var/log"})),
        ("nfs", json!({"server": "files.example", "path": "/"})),
        (
            "iscsi",
            json!({"targetPortal": "san.example", "iqn": "iqn.2020-01.example.san:disk", "lun": 0}),
        ),
        ("emptyDir", json!({})),
        ("configMap", json!({"name": "settings"})),
        ("secret", json!({"secretName": "keys"})),
        ("projected", json!({"sources": []})),
        ("downwardAPI", json!({})),
        ("csi", json!({"driver": "inline.csi.example.com"})),
    ]);
    json!({"name": "extra", kind: source})
}
