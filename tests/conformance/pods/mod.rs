//! Single pods: does podlint give the scheduler's verdict, and the very same nodes?

mod admission;
mod agreement;
mod extender;
mod generate;
mod placement;
mod ports;
mod resources;
mod security;
mod surroundings;

use serde_json::Value;

pub use agreement::Agreement;
use extender::Extender;

use crate::cluster::{self, Api, ControlPlane, scheduler_refusal, wait_for};
use crate::object::Object;
use crate::recording::{Observation, Observed, Outcome, Recordings};
use crate::settings::Settings;

pub fn record(settings: &Settings, recordings: &mut Recordings) {
    for number in 0..settings.clusters {
        let scenario = generate::scenario(settings.seed, number, settings.pods);
        let extender = Extender::start();
        let plane = ControlPlane::start(&[extender.config()]);
        cluster::prepare(&plane.api, &scenario);
        recordings.add(
            &scenario,
            &observe(&plane.api, &extender, &scenario.workloads),
        );
    }
}

fn observe(api: &Api, extender: &Extender, pods: &[Value]) -> Observed {
    let replies: Vec<_> = pods.iter().map(|pod| api.submit(pod)).collect();
    let observe_one = |(pod, reply): (&Value, Result<Value, String>)| {
        let observation = match reply {
            Ok(_) => await_scheduler(api, extender, pod),
            Err(why) => Observation::of_one(Outcome::Rejected, &why),
        };
        (pod.id(), observation)
    };
    pods.iter().zip(replies).map(observe_one).collect()
}

fn await_scheduler(api: &Api, extender: &Extender, pod: &Value) -> Observation {
    let message = wait_for(&pod.id(), || {
        scheduler_refusal(&api.current(pod)).map(str::to_owned)
    });
    match extender.nodes_for(pod.name()) {
        Some(nodes) => Observation {
            nodes,
            ..Observation::of_one(Outcome::Fits, "")
        },
        None => Observation::of_one(Outcome::Unschedulable, &message),
    }
}
