//! Deploys a small cluster pod by pod, much as the scheduler would. A failure here is only likely,
//! unless a search finds that no placement at all would do.

mod model;
mod packing;
mod run;
mod score;
mod slack;

use model::Model;
use run::{Replica, Run};

use super::ClusterState;
use crate::inventory::classes::Mode;
use crate::schedule::WorkloadId;
use crate::schedule::simulation::model::{GroupId, Stay};

/// The scheduler breaks ties at random, so one run says little.
const RUNS: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle<'a> {
    /// With the workload that holds the port.
    HostPort(WorkloadId),
    /// With the other workload, whichever of the two has the term.
    AntiAffinity(WorkloadId),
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
    pub workload: WorkloadId,
    /// What keeps the first pod that waits off the nodes it could use, each with a count of nodes, the commonest first.
    pub obstacles: Vec<(Obstacle<'a>, usize)>,
    pub running: usize,
    pub wanted: usize,
    pub in_rollout: bool,
    /// The other workloads on the nodes that the pod could use.
    pub neighbours: Vec<WorkloadId>,
    /// However the pods are placed, they do not all fit.
    pub is_proved: bool,
}

impl<'a> Failure<'a> {
    /// What narrows the choice comes first, unless there is a proof, which does not rest on it.
    /// The workload's own pods come last.
    pub(crate) fn main_obstacle(&self) -> Option<Obstacle<'a>> {
        let obstacles = self.obstacles.iter().map(|&(obstacle, _)| obstacle);
        obstacles.min_by_key(|&obstacle| {
            (
                obstacle.only_narrows() == self.is_proved,
                self.is_own(obstacle),
            )
        })
    }

    /// Whether the workload's own pods are in the way.
    pub(crate) fn is_own(&self, obstacle: Obstacle<'_>) -> bool {
        matches!(obstacle, Obstacle::HostPort(other) | Obstacle::AntiAffinity(other) if other == self.workload)
    }
}

/// The first failure of an install in the order of the input or, failing that, of an update.
pub(crate) fn first_failure<'a>(cluster: &ClusterState<'a>) -> Option<Failure<'a>> {
    let model = Model::new(cluster).filter(|model| !slack::is_ample(model))?;
    simulate(&model, cluster.classes.mode)
}

fn simulate<'a>(model: &Model<'a>, mode: Mode) -> Option<Failure<'a>> {
    let mut stuck_rollout = None;
    for seed in 0..RUNS {
        let mut run = Run::new(model, seed);
        if let Some(failure) = install(&mut run) {
            let is_proved = mode == Mode::Proof
                && failure
                    .obstacles
                    .iter()
                    .any(|(obstacle, _)| !obstacle.only_narrows())
                && packing::is_one_too_many(model, failure.workload);
            return Some(Failure {
                is_proved,
                ..failure
            });
        }
        stuck_rollout = stuck_rollout.or_else(|| {
            model
                .groups
                .indices()
                .find_map(|group| roll_out(&mut run, group))
        });
    }
    stuck_rollout
}

fn install<'a>(run: &mut Run<'_, 'a>) -> Option<Failure<'a>> {
    let model = run.model;
    let try_passing = |run: &Run<'_, 'a>, group: GroupId| {
        let mut attempt = run.clone();
        attempt.start(group);
        attempt
            .failure(false)
            .filter(|failure| failure.workload == model.groups[group].workload)
    };
    // Pods that end by themselves leave again. Those that come back must fit last, and the others in their turn or last.
    let mut passing = Vec::new();
    for (group, own) in model.groups.iter_enumerated() {
        if own.stay == Stay::ForGood {
            run.start(group);
        } else if own.stay == Stay::Recurring || try_passing(run, group).is_some() {
            passing.push(group);
        }
    }
    run.failure(false).or_else(|| {
        passing
            .into_iter()
            .find_map(|group| try_passing(run, group))
    })
}

/// The Deployment controller's loop: start new pods up to the surge, and stop old ones down to what must stay.
fn roll_out<'a>(run: &mut Run<'_, 'a>, group: GroupId) -> Option<Failure<'a>> {
    let own = &run.model.groups[group];
    let (surge, unavailable) = own.allowance?;
    let wanted = own.replicas;
    let before = run.clone();
    loop {
        let count = |test: &dyn Fn(&Replica) -> bool| {
            run.replicas
                .iter()
                .filter(|replica| replica.group == group && test(replica))
                .count()
        };
        let all = count(&|_| true);
        let new = count(&|replica| replica.is_new);
        let running = count(&|replica| replica.node.is_some());
        if new < wanted && all < wanted + surge {
            run.replicas.push(Replica::new(group, new, None, true));
        } else if all > new && running + unavailable > wanted {
            run.stop_one_old(group);
        } else {
            break;
        }
        run.settle();
    }
    let failure = run
        .failure(true)
        .filter(|failure| failure.workload == own.workload);
    if run.replicas.iter().any(|replica| replica.node.is_none()) {
        *run = before;
    }
    failure
}
