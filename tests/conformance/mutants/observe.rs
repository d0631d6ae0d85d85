//! Submits each workload, lets its controller make a pod, and asks the scheduler about that.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::cluster::{Api, Extender};
use crate::object::{Object, namespaced};
use crate::recording::{Observation, Observed, Outcome, Scenario};

/// Once nothing has been settled for this long, the rest count as not observed.
const QUIET: Duration = Duration::from_secs(10);
const REFUSALS: [&str; 3] = ["FailedCreate", "ReplicaSetCreateError", "SelectingAll"];

/// In the order of `scenarios`.
pub fn all(api: &Api, extender: &Extender, scenarios: &[Scenario]) -> Vec<Observed> {
    let mut seen: Vec<_> = scenarios
        .iter()
        .map(|scenario| submit(api, scenario))
        .collect();
    let mut last_news = Instant::now();
    while seen.iter().any(Option::is_none) && last_news.elapsed() < QUIET {
        thread::sleep(Duration::from_millis(500));
        let pods = by_namespace(api.list("Pod"));
        let mut events = api.list("Event");
        events.retain(|event| REFUSALS.contains(&event.text("/reason")));
        let refusals = by_namespace(events);
        for (scenario, seen) in scenarios
            .iter()
            .zip(&mut seen)
            .filter(|(_, seen)| seen.is_none())
        {
            *seen = match pods.get(&scenario.name) {
                Some(pod) => of_pod(extender, pod),
                None => refusals
                    .get(&scenario.name)
                    .map(|event| Observation::of_one(Outcome::NotCreated, event.text("/message"))),
            };
            if seen.is_some() {
                last_news = Instant::now();
            }
        }
    }
    let observed = |(scenario, seen): (&Scenario, Option<Observation>)| {
        Observed::from([(
            scenario.workloads[0].id(),
            seen.unwrap_or_else(|| {
                Observation::of_one(Outcome::NotObserved, "no pod, and no refusal")
            }),
        )])
    };
    scenarios.iter().zip(seen).map(observed).collect()
}

fn by_namespace(objects: Vec<Value>) -> HashMap<String, Value> {
    objects
        .into_iter()
        .map(|object| (object.namespace().to_owned(), object))
        .collect()
}

/// Nothing, if the outcome is up to the controllers.
fn submit(api: &Api, scenario: &Scenario) -> Option<Observation> {
    scenario
        .context
        .iter()
        .for_each(|object| api.create(object));
    let mut reply = api.submit(&scenario.workloads[0]);
    // The CronJob controller would wait for the hour, and then make such a Job.
    if let Ok(cron) = &reply
        && cron.kind() == "CronJob"
        && cron["spec"]["suspend"] != true
    {
        let template = &cron["spec"]["jobTemplate"];
        let mut job = namespaced(
            "Job",
            &scenario.name,
            &format!("{}-29000000", cron.name()),
            template["spec"].clone(),
        );
        for field in ["labels", "annotations"] {
            job["metadata"][field] = template["metadata"][field].clone();
        }
        reply = api.submit(&job);
    }
    match reply {
        Err(why) => Some(Observation::of_one(Outcome::Rejected, &why)),
        Ok(made) if wants_no_pod(&made["spec"]) => Some(Observation::of_one(
            Outcome::NotObserved,
            "it asks for no pod",
        )),
        Ok(_) => None,
    }
}

fn wants_no_pod(spec: &Value) -> bool {
    ["replicas", "parallelism", "completions"]
        .iter()
        .any(|field| spec[field] == json!(0))
        || spec["suspend"] == true
        || spec["paused"] == true
}

fn of_pod(extender: &Extender, pod: &Value) -> Option<Observation> {
    let spec = &pod["spec"];
    if spec["nodeName"].is_string()
        || spec["schedulerName"] != "default-scheduler"
        || spec["schedulingGates"].is_array()
    {
        Some(Observation::of_one(
            Outcome::NotObserved,
            "the scheduler does not look at it",
        ))
    } else if spec["resourceClaims"].is_array() {
        Some(Observation::of_one(
            Outcome::Unschedulable,
            "this cluster has no claims",
        ))
    } else {
        extender.observation(pod)
    }
}
