//! Single pods: does podlint give the scheduler's verdict, and the very same nodes?

mod admission;

mod generate;
mod placement;
mod ports;
mod resources;
mod security;
mod surroundings;

use serde_json::Value;

use crate::cluster::{self, Api, ControlPlane, Extender, wait_for};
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
            Ok(_) => wait_for(&pod.id(), || extender.observation(&api.current(pod))),
            Err(why) => Observation::of_one(Outcome::Rejected, &why),
        };
        (pod.id(), observation)
    };
    pods.iter().zip(replies).map(observe_one).collect()
}
