//! The nodes of a kind config. The facts are from kind's pkg/cluster/internal/create/actions.

use super::Inventory;
use super::kubelet::{self, CONTROL_PLANE};
use super::pool::Pool;
use crate::fatal::{Fatal, Result};
use crate::manifest::taint::NO_SCHEDULE;
use crate::yaml::{Kind, Node, Text};

const ROLES: [&str; 2] = ["control-plane", "worker"];

pub(super) fn read(config: Node<'_>, inventory: &mut Inventory) -> Result<()> {
    let mut nodes: Vec<_> = config.get("nodes").items().collect();
    inventory.open |= config.get("nodes").is_placeholder();
    if nodes.is_empty() {
        nodes.push(config.absent());
    }
    let cluster = config
        .get("name")
        .text()
        .filter(|name| name.known().is_some());
    let mut roles = Vec::new();
    for &node in &nodes {
        let role = role(config, node)?;
        roles.push(role.clone());
        let number = roles.iter().filter(|&other| *other == role).count();
        let name = match number {
            1 => format!("{}-{role}", cluster.as_deref().unwrap_or("kind")),
            _ => format!("{}-{role}{number}", cluster.as_deref().unwrap_or("kind")),
        };
        let mut pool = Pool::of_any_hardware(&Text::new(name, role.span));
        let is_control_plane = role == ROLES[0];
        let kubeadm_kind = if is_control_plane && number == 1 {
            "InitConfiguration"
        } else {
            "JoinConfiguration"
        };
        pool.read_labels(node.get("labels"));
        let states_taints = apply_patches(&mut pool, [config, node], kubeadm_kind)?;
        if is_control_plane {
            pool.choose_label(CONTROL_PLANE, [""], role.span);
            pool.doubt_labels(["node.kubernetes.io/exclude-from-external-load-balancers"]);
        }
        if is_control_plane && !states_taints && nodes.len() > 1 {
            pool.read_taint_text(&format!("{CONTROL_PLANE}:{NO_SCHEDULE}"), role.span)?;
        }
        // A config with no name gets one from `kind create cluster --name`, and so do its nodes.
        inventory.hosts.push(if cluster.is_some() {
            pool.into_node()
        } else {
            pool
        });
    }
    let gates = config
        .get("featureGates")
        .entries()
        .filter(|gate| gate.is_true());
    inventory
        .feature_gates
        .extend(gates.map(|gate| gate.name().to_owned()));
    Ok(())
}

fn role(config: Node<'_>, node: Node<'_>) -> Result<Text> {
    let written = node.get("role");
    match written.str() {
        None => Ok(Text::new(ROLES[0], node.or(config.get("kind")).place())),
        Some(role) if ROLES.contains(&role) => Ok(Text::new(role, written.place())),
        Some(role) => Err(
            Fatal::at(written.place(), format!("kind has no role `{role}`"))
                .help("A node's role is control-plane or worker."),
        ),
    }
}

/// The cluster's patches come before the node's. Returns whether one states the taints, in place of kubeadm's own.
fn apply_patches(pool: &mut Pool, owners: [Node<'_>; 2], kubeadm_kind: &str) -> Result<bool> {
    let mut states_taints = false;
    for owner in owners {
        for written in owner.get("kubeadmConfigPatches").items() {
            let Some(tree) = written.embedded() else {
                doubt_if_it_matters(pool, written);
                continue;
            };
            if !tree.root().get("kind").is(kubeadm_kind) {
                continue;
            }
            let registration = tree.root().get("nodeRegistration");
            let flags = registration.get("kubeletExtraArgs");
            // `labels` become this same flag, so a patch may take their place.
            if kubelet::flag(flags, "node-labels").exists() {
                for label in owners[1].get("labels").entries() {
                    pool.set_label(label.name(), None);
                }
            }
            pool.read_kubelet_flags(flags)?;
            pool.read_taints(registration.get("taints"))?;
            states_taints |= registration.get("taints").kind() == Kind::Sequence;
        }
        for written in owner.get("kubeadmConfigPatchesJSON6902").items() {
            states_taints |= doubt_if_it_matters(pool, written.get("patch"));
        }
    }
    Ok(states_taints)
}

fn doubt_if_it_matters(pool: &mut Pool, patch: Node<'_>) -> bool {
    let matters = kubelet::may_label_or_taint(patch.str().unwrap_or_default());
    if matters {
        pool.doubt_labels_and_taints();
    }
    matters
}
