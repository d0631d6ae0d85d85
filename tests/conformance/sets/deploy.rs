//! Installs a scenario's workloads one by one, then restarts its Deployments.

use serde_json::{Value, json};

use super::settle::settle;
use super::standing::{RESTARTED, is_pod_of};
use crate::cluster::{Api, wait_for};
use crate::object::{Object, merge};
use crate::recording::{Observation, Observed, Outcome, Scenario};

pub fn observe(api: &Api, scenario: &Scenario) -> Observed {
    let mut observed = Observed::new();
    let mut present = Vec::new();
    for workload in &scenario.workloads {
        if let Err(why) = api.submit(workload) {
            observed.insert(workload.id(), Observation::of_one(Outcome::Rejected, &why));
            continue;
        }
        present.push(workload.clone());
        observed.extend(
            present
                .iter()
                .map(Value::id)
                .zip(settle(api, scenario, &present)),
        );
        if let Some(job) = present.pop_if(|workload| workload.kind() == "Job") {
            finish(api, &job);
            observed.extend(
                present
                    .iter()
                    .map(Value::id)
                    .zip(settle(api, scenario, &present)),
            );
        }
    }
    for index in 0..present.len() {
        // Once a pod is Pending, it takes the room that a rollout frees, and no later outcome is the rollout's own.
        if present[index].kind() == "Deployment"
            && observed.values().all(|seen| seen.outcome == Outcome::Runs)
        {
            observed.extend(restart(api, scenario, &mut present, index));
        }
    }
    observed
}

/// A Job has to get all its parallel pods going, but it then ends and leaves its room to the others.
fn finish(api: &Api, job: &Value) {
    api.delete(job);
    wait_for("a Job's pods to go", || {
        let left: Vec<_> = api
            .list("Pod")
            .into_iter()
            .filter(|pod| is_pod_of(job, pod))
            .collect();
        left.iter().for_each(|pod| api.delete(pod));
        left.is_empty().then_some(())
    });
}

/// Does what `kubectl rollout restart` does, and returns the workloads that are the worse for it.
fn restart(api: &Api, scenario: &Scenario, present: &mut [Value], index: usize) -> Observed {
    let annotations = json!({RESTARTED: "2025-01-01T00:00:00Z"});
    let change = json!({"spec": {"template": {"metadata": {"annotations": annotations}}}});
    api.patch(&present[index], &change);
    merge(&mut present[index], change);
    let standings = settle(api, scenario, present).into_iter().enumerate();
    let harmed = standings
        .filter(|(_, standing)| standing.outcome != Outcome::Runs)
        .map(|(position, standing)| {
            let outcome = if position == index {
                Outcome::RolloutStuck
            } else {
                Outcome::Displaced
            };
            (
                present[position].id(),
                Observation {
                    outcome,
                    ..standing
                },
            )
        });
    harmed.collect()
}
