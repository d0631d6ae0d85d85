//! Deploys a small scene pod by pod, much as the scheduler would. A failure here is only likely,
//! unless a search finds that no placement at all would do.

mod cluster;
mod model;
mod packing;
mod score;
mod slack;

use cluster::{Cluster, Replica};
use model::Model;

use super::Scene;
use crate::inventory::classes::Outlook;

/// The scheduler breaks ties at random, so one run says little.
const RUNS: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle<'a> {
    /// With the tenant that holds the port.
    HostPort(usize),
    /// With the other tenant, whichever of the two has the term.
    AntiAffinity(usize),
    Resource(&'a str),
    Volume,
    Spread,
    Affinity,
}

impl Obstacle<'_> {
    /// It takes nodes out of a pod's choice, and no room from any.
    pub(crate) fn only_narrows(self) -> bool {
        matches!(self, Self::Volume | Self::Spread | Self::Affinity)
    }
}

pub(crate) struct Failure<'a> {
    pub tenant: usize,
    /// What keeps the first pod that waits off the nodes it could use, each with a count of nodes, the commonest first.
    pub obstacles: Vec<(Obstacle<'a>, usize)>,
    pub running: usize,
    pub wanted: usize,
    pub in_rollout: bool,
    /// The other tenants on the nodes that the pod could use.
    pub neighbours: Vec<usize>,
    /// However the pods are placed, they do not all fit.
    pub is_proved: bool,
}

/// The first failure of an install in the order of the input or, failing that, of an update.
pub(crate) fn first_failure<'a>(scene: &Scene<'a>) -> Option<Failure<'a>> {
    let model = Model::new(scene).filter(|model| !slack::is_ample(model))?;
    run(&model, scene.classes.outlook)
}

fn run<'a>(model: &Model<'a>, outlook: Outlook) -> Option<Failure<'a>> {
    let mut stuck_rollout = None;
    for seed in 0..RUNS {
        let mut cluster = Cluster::new(model, seed);
        if let Some(failure) = install(&mut cluster) {
            let is_proved = outlook == Outlook::Proof
                && failure
                    .obstacles
                    .iter()
                    .any(|(obstacle, _)| !obstacle.only_narrows())
                && packing::is_one_too_many(model, failure.tenant);
            return Some(Failure {
                is_proved,
                ..failure
            });
        }
        stuck_rollout = stuck_rollout
            .or_else(|| (0..model.actors.len()).find_map(|actor| roll_out(&mut cluster, actor)));
    }
    stuck_rollout
}

fn install<'a>(cluster: &mut Cluster<'_, 'a>) -> Option<Failure<'a>> {
    let model = cluster.model;
    let try_passing = |cluster: &Cluster<'_, 'a>, actor: usize| {
        let mut trial = cluster.clone();
        trial.start(actor);
        trial
            .failure(false)
            .filter(|failure| failure.tenant == model.actors[actor].tenant)
    };
    // Pods that end by themselves leave again. Those that come back must fit last, and the others in their turn or last.
    let mut passing = Vec::new();
    for (actor, own) in model.actors.iter().enumerate() {
        if !own.is_transient {
            cluster.start(actor);
        } else if !own.runs_once || try_passing(cluster, actor).is_some() {
            passing.push(actor);
        }
    }
    cluster.failure(false).or_else(|| {
        passing
            .into_iter()
            .find_map(|actor| try_passing(cluster, actor))
    })
}

/// The Deployment controller's loop: start new pods up to the surge, and stop old ones down to what must stay.
fn roll_out<'a>(cluster: &mut Cluster<'_, 'a>, actor: usize) -> Option<Failure<'a>> {
    let own = &cluster.model.actors[actor];
    let (surge, unavailable) = own.allowance?;
    let wanted = own.replicas;
    let before = cluster.clone();
    loop {
        let count = |test: &dyn Fn(&Replica) -> bool| {
            cluster
                .replicas
                .iter()
                .filter(|replica| replica.actor == actor && test(replica))
                .count()
        };
        let all = count(&|_| true);
        let new = count(&|replica| replica.is_new);
        let running = count(&|replica| replica.node.is_some());
        if new < wanted && all < wanted + surge {
            cluster.replicas.push(Replica::new(actor, new, None, true));
        } else if all > new && running + unavailable > wanted {
            cluster.stop_one_old(actor);
        } else {
            break;
        }
        cluster.settle();
    }
    let failure = cluster
        .failure(true)
        .filter(|failure| failure.tenant == own.tenant);
    if cluster
        .replicas
        .iter()
        .any(|replica| replica.node.is_none())
    {
        *cluster = before;
    }
    failure
}
