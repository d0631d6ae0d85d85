//! The two parts of a cluster that are played by the test: the kubelets and a volume provisioner.

use serde_json::{Value, json};

use crate::cluster::Api;
use crate::object::{CSI_DRIVER, Object, ZONE, nodes_with, volume};

/// Starts each bound pod and stops each deleted one at once. True if there was any.
pub fn play_kubelet(api: &Api, pods: &[Value]) -> bool {
    let mut acted = false;
    for pod in pods {
        if pod["metadata"]["deletionTimestamp"].is_string() {
            api.delete(pod);
            acted = true;
        } else if pod["spec"]["nodeName"].is_string() && !is_running(pod) {
            // The version keeps the patch off a StatefulSet's next pod, which has the same name.
            let metadata = json!({"resourceVersion": pod["metadata"]["resourceVersion"]});
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": pod["metadata"]["creationTimestamp"]});
            api.patch_status(
                pod,
                &json!({"metadata": metadata, "status": {"phase": "Running", "conditions": [ready]}}),
            );
            acted = true;
        }
    }
    acted
}

pub fn is_running(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running"
}

/// Makes a zonal disk for each claim that the scheduler has chosen a node for. True while any claim is being bound.
pub fn play_provisioner(api: &Api, nodes: &[Value], claims: &[Value]) -> bool {
    let unbound: Vec<_> = claims
        .iter()
        .filter(|claim| claim["status"]["phase"] != "Bound")
        .collect();
    let volumes = if unbound.is_empty() {
        Vec::new()
    } else {
        api.list("PersistentVolume")
    };
    let mut binding = false;
    for claim in unbound {
        let metadata = &claim["metadata"];
        let chosen = &metadata["annotations"]["volume.kubernetes.io/selected-node"];
        if volumes
            .iter()
            .any(|volume| volume["spec"]["claimRef"]["uid"] == metadata["uid"])
        {
            binding = true;
        } else if let Some(node) = nodes.iter().find(|node| chosen == node.name()) {
            api.create(&disk(claim, node));
            binding = true;
        }
    }
    binding
}

fn disk(claim: &Value, node: &Value) -> Value {
    let uid = claim.text("/metadata/uid");
    let mut spec = json!({
        "csi": {"driver": CSI_DRIVER, "volumeHandle": uid},
        "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": uid},
    });
    if let Some(zone) = node["metadata"]["labels"][ZONE].as_str() {
        spec["nodeAffinity"]["required"] = nodes_with(ZONE, &[zone]);
    }
    volume(
        uid,
        claim.text("/spec/storageClassName"),
        claim.text("/spec/accessModes/0"),
        spec,
    )
}
