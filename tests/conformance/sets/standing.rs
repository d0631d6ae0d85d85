//! How far one workload has come, and what holds it back.

use serde_json::{Value, json};

use super::stand_ins::is_running;
use crate::cluster::{Api, scheduler_refusal};
use crate::object::{Object, global, merge};
use crate::recording::{Observation, Outcome};

pub const RESTARTED: &str = "kubectl.kubernetes.io/restartedAt";
/// Holds the minimum of the workload's autoscaler.
pub const SCALED_TO: &str = "example.com/scaled-to";

pub fn is_pod_of(workload: &Value, pod: &Value) -> bool {
    pod.namespace() == workload.namespace() && pod["metadata"]["labels"]["app"] == workload.name()
}

/// `None` means that the workload is visibly on its way: there is no verdict without a stated reason.
pub fn standing(api: &Api, workload: &Value, pods: &[Value]) -> Option<Observation> {
    let own: Vec<_> = pods.iter().filter(|pod| is_pod_of(workload, pod)).collect();
    let (started, waiting): (Vec<&Value>, Vec<&Value>) =
        own.iter().partition(|pod| is_running(pod));
    let wanted = wanted(api, workload)?;
    // Pods from before a restart do not count.
    let restart = &workload["spec"]["template"]["metadata"]["annotations"][RESTARTED];
    let running = started
        .iter()
        .filter(|pod| pod["metadata"]["annotations"][RESTARTED] == *restart)
        .count();

    let (outcome, message) = if running == wanted && own.len() == wanted {
        (Outcome::Runs, String::new())
    } else if running >= wanted || !is_status_current(api, workload, started.len()) {
        return None;
    } else if !waiting.is_empty() {
        let reasons: Option<Vec<_>> = waiting.into_iter().map(scheduler_refusal).collect();
        (Outcome::Pending, reasons?[0].to_owned())
    } else if workload.kind() == "Pod" {
        (Outcome::Preempted, String::new())
    } else {
        (Outcome::NotCreated, api.would_refuse(&next_pod(workload))?)
    };
    Some(Observation {
        outcome,
        wanted,
        running,
        message,
        nodes: Vec::new(),
    })
}

fn wanted(api: &Api, workload: &Value) -> Option<usize> {
    match workload.kind() {
        _ if workload["spec"]["paused"] == true => Some(0),
        _ if workload["spec"]["managedBy"].is_string() => Some(0),
        _ if let Some(count) = workload["metadata"]["annotations"][SCALED_TO].as_str() => {
            count.parse().ok()
        }
        "Pod" => Some(1),
        "Job" => Some(workload.count("/spec/parallelism")),
        "DaemonSet" => {
            let current = api.current(workload);
            is_observed(&current).then(|| current.count("/status/desiredNumberScheduled"))
        }
        _ => Some(workload.count("/spec/replicas")),
    }
}

/// A Deployment takes its next step only when it has heard of the last, by way of its ReplicaSets.
fn is_status_current(api: &Api, workload: &Value, running: usize) -> bool {
    if workload.kind() != "Deployment" {
        return true;
    }
    let current = api.current(workload);
    is_observed(&current)
        && current.count("/status/readyReplicas") == running
        && api.list("ReplicaSet").iter().all(is_observed)
}

fn is_observed(object: &Value) -> bool {
    object.count("/status/observedGeneration") == object.count("/metadata/generation")
}

/// Admission says of this pod what it says to the controller, whose own events may be late or throttled.
fn next_pod(workload: &Value) -> Value {
    let mut pod = global(
        "Pod",
        &format!("{}-next", workload.name()),
        workload["spec"]["template"].clone(),
    );
    merge(
        &mut pod,
        json!({"metadata": {"namespace": workload.namespace()}}),
    );
    pod
}
