//! Decides when the cluster has done all that it will do.
//!
//! Success shows at once. Failure is an absence, so it takes more: each workload that falls short must have a
//! stated reason, the cluster must be still, and a second attempt at every missing pod must change nothing.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::stand_ins::{is_running, play_kubelet, play_provisioner};
use super::standing::{is_pod_of, standing};
use crate::cluster::{Api, wait_for};
use crate::object::Object;
use crate::recording::{Observation, Outcome, Scenario};

/// A margin for the steps that leave no trace, such as a controller's reaction to a status that it just wrote.
const STILLNESS: Duration = Duration::from_millis(150);

struct Snapshot {
    pods: Vec<Value>,
    /// The running pods and bound claims.
    progress: Vec<String>,
    standings: Vec<Observation>,
}

impl Snapshot {
    fn is_complete(&self) -> bool {
        self.standings
            .iter()
            .all(|standing| standing.outcome == Outcome::Runs)
    }

    /// Such a pod has preempted others and is owed their place, even if the scheduler missed their leaving.
    fn has_nominee(&self) -> bool {
        self.pods
            .iter()
            .any(|pod| !is_running(pod) && !pod.text("/status/nominatedNodeName").is_empty())
    }
}

/// The final standing of each of `workloads`, in their order.
pub fn settle(api: &Api, scenario: &Scenario, workloads: &[Value]) -> Vec<Observation> {
    let mut before = None;
    wait_for(&format!("{} to stop changing", scenario.name), || {
        let snapshot = wait_for_stillness(api, scenario, workloads);
        let is_stuck = before.as_ref() == Some(&snapshot.progress) && !snapshot.has_nominee();
        if snapshot.is_complete() || is_stuck {
            return Some(snapshot.standings);
        }
        try_again(api, workloads, &snapshot);
        before = Some(snapshot.progress);
        None
    })
}

fn wait_for_stillness(api: &Api, scenario: &Scenario, workloads: &[Value]) -> Snapshot {
    let mut still: Option<(Vec<String>, Instant)> = None;
    wait_for(&format!("{} to settle", scenario.name), || {
        let earlier = still.take();
        let now = Instant::now();
        let snapshot = look(api, scenario, workloads)?;
        let pods: Vec<_> = snapshot
            .pods
            .iter()
            .map(|pod| pod.text("/metadata/resourceVersion").to_owned())
            .collect();
        let since = earlier
            .filter(|(earlier, _)| *earlier == pods)
            .map_or(now, |(_, since)| since);
        still = Some((pods, since));
        (snapshot.is_complete() || now - since >= STILLNESS).then_some(snapshot)
    })
}

/// Plays one round of the stand-ins. `None` while anything is visibly under way.
fn look(api: &Api, scenario: &Scenario, workloads: &[Value]) -> Option<Snapshot> {
    let list_if_used = |kind: &str, sign: &str| {
        if scenario.context.iter().any(|object| object.kind() == sign) {
            api.list(kind)
        } else {
            Vec::new()
        }
    };
    let pods = api.list("Pod");
    let claims = list_if_used("PersistentVolumeClaim", "StorageClass");
    let quotas = list_if_used("ResourceQuota", "ResourceQuota");
    let busy = [
        play_kubelet(api, &pods),
        play_provisioner(api, &scenario.nodes, &claims),
    ];
    if busy.contains(&true) || !quotas.iter().all(|quota| is_counted(quota, &pods)) {
        return None;
    }
    let Some(standings) = workloads
        .iter()
        .map(|workload| standing(api, workload, &pods))
        .collect()
    else {
        // A controller that a quota has refused many times backs off for minutes, even once there is room.
        let controllers = ["ReplicaSet", "StatefulSet", "DaemonSet"]
            .into_iter()
            .filter(|_| !quotas.is_empty());
        controllers
            .flat_map(|kind| api.list(kind))
            .for_each(|controller| wake(api, &controller));
        return None;
    };
    let bound = claims
        .iter()
        .filter(|claim| claim["status"]["phase"] == "Bound");
    let progress = pods.iter().filter(|pod| is_running(pod)).chain(bound);
    let progress = progress
        .map(|object| object.text("/metadata/uid").to_owned())
        .collect();
    Some(Snapshot {
        pods,
        progress,
        standings,
    })
}

/// A quota is credited for a deleted pod only later. Every generated quota counts pods, so that the lag shows.
fn is_counted(quota: &Value, pods: &[Value]) -> bool {
    let classes = quota.list("/spec/scopeSelector/matchExpressions/0/values");
    let in_scope = |pod: &&Value| {
        pod.namespace() == quota.namespace()
            && (classes.is_empty() || classes.contains(&pod["spec"]["priorityClassName"]))
    };
    quota.text("/status/used/pods").parse() == Ok(pods.iter().filter(in_scope).count())
}

/// Left alone, a controller backs off, and the scheduler may overlook a freed place until its periodic sweep.
/// A new pod is tried at once, and so is a controller whose object changed.
fn try_again(api: &Api, workloads: &[Value], snapshot: &Snapshot) {
    for (workload, standing) in workloads.iter().zip(&snapshot.standings) {
        if standing.outcome == Outcome::Runs {
            continue;
        }
        // Nothing would replace a bare Pod, and a Job would count the loss as a failure and wait.
        if !matches!(workload.kind(), "Pod" | "Job") {
            let waiting = snapshot
                .pods
                .iter()
                .filter(|pod| is_pod_of(workload, pod) && !is_running(pod));
            waiting.for_each(|pod| api.delete(pod));
        }
        wake(api, workload);
    }
}

fn wake(api: &Api, workload: &Value) {
    if workload.kind() != "Pod" {
        api.patch(workload, &json!({"metadata": {"annotations": {"example.com/wake": fastrand::u64(..).to_string()}}}));
    }
}
