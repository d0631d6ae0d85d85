//! Puts a scenario's nodes and context into the cluster, and takes the whole scenario out again.

use serde_json::{Value, json};

use super::{Api, scheduler_refusal, wait_for};
use crate::object::{HOSTNAME, IMAGE, Object, namespaced};
use crate::recording::Scenario;

/// Returns once the controllers and the scheduler know of everything but the workloads.
pub fn prepare(api: &Api, scenario: &Scenario) {
    scenario
        .existing
        .iter()
        .chain(&scenario.context)
        .for_each(|object| api.create(object));
    for object in &scenario.context {
        let pointer = match object.kind() {
            // Admission refuses every pod while a quota's use is uncounted.
            "ResourceQuota" => "/status/used",
            "PersistentVolumeClaim" if object["spec"]["volumeName"].is_string() => {
                "/status/capacity"
            }
            _ => continue,
        };
        wait_for(&object.id(), || {
            api.current(object).pointer(pointer).map(drop)
        });
    }
    // The scheduler passes over a volume that its controller has not yet called available.
    wait_for("volumes", || {
        api.list("PersistentVolume")
            .iter()
            .all(|v| v["status"]["phase"] != "Pending")
            .then_some(())
    });
    scenario.nodes.iter().for_each(|node| api.create(node));
    wait_until_known(api, scenario.nodes.last().expect("a node"));
}

/// Watches deliver in order, so whoever knows the newest node knows them all, and has forgotten the old ones.
/// A DaemonSet's pod shows that the controllers know it, and the reason for its refusal that the scheduler does.
fn wait_until_known(api: &Api, node: &Value) {
    let labels = json!({"probe": node.name()});
    let pod = json!({
        "nodeSelector": {HOSTNAME: node.name()},
        "tolerations": [{"operator": "Exists"}],
        "containers": [{"name": "probe", "image": IMAGE, "resources": {"requests": {"cpu": "1M"}}}],
    });
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}});
    let probe = namespaced("DaemonSet", "kube-system", node.name(), spec);
    api.create(&probe);
    wait_for("the scheduler and the controllers", || {
        let pod = api
            .list("Pod")
            .into_iter()
            .find(|pod| pod["metadata"]["labels"]["probe"] == node.name())?;
        let refusal = scheduler_refusal(&pod)?;
        if refusal.contains("Insufficient cpu") {
            return Some(());
        }
        // The scheduler saw the pod before the node. It will look again only at a new pod.
        api.delete(&pod);
        None
    });
    api.delete(&probe);
    api.delete_all("Pod", "kube-system");
}

/// No two scenarios share the name of a namespace or node, so even a stale cache cannot mix them up.
pub fn remove(api: &Api, scenario: &Scenario) {
    // A deleted namespace only stays Terminating here, but that stops controllers from adding to it.
    // Owners go before what they own, and pods before their claims and nodes.
    let (namespaces, rest): (Vec<_>, Vec<_>) = scenario
        .context
        .iter()
        .partition(|o| o.kind() == "Namespace");
    namespaces
        .iter()
        .copied()
        .chain(&scenario.workloads)
        .for_each(|object| api.delete(object));
    wait_for("the last scenario to go", || {
        let mut owned = vec![
            "ReplicaSet",
            "Pod",
            "PersistentVolumeClaim",
            "PersistentVolume",
        ];
        owned.extend(super::has_devices().then_some("ResourceClaim"));
        let left: Vec<_> = owned.iter().flat_map(|kind| api.list(kind)).collect();
        left.iter().for_each(|object| api.delete(object));
        left.is_empty().then_some(())
    });
    rest.into_iter()
        .chain(&scenario.existing)
        .for_each(|object| api.delete(object));
    api.delete_all("Node", "");
}
