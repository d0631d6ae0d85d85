//! What the rules all say of a failure in a simulated deployment.

use std::cmp::Reverse;

use crate::manifest::resources;
use crate::rules::{Finding, explain};
use crate::schedule::constraints::resources::need_of;
use crate::schedule::simulation::{Failure, Obstacle};
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::source::Span;
use crate::words;

pub(crate) struct Simulated<'s, 'a> {
    pub cluster: &'s ClusterState<'a>,
    pub workload: &'s ClusterWorkload<'a>,
    pub blame: Blame<'a>,
    /// What kept the pod off each node.
    pub cause: String,
    /// For a failure at the install.
    pub message: String,
    failure: &'s Failure<'a>,
}

/// Decides which rule reports the failure.
pub(crate) enum Blame<'a> {
    Update,
    OwnPods,
    Obstacle(Obstacle<'a>),
}

impl<'s, 'a> Simulated<'s, 'a> {
    pub(crate) fn new(cluster: &'s ClusterState<'a>, failure: &'s Failure<'a>) -> Option<Self> {
        let name = |other: WorkloadId| {
            if other == failure.workload {
                "its own pods".to_owned()
            } else {
                cluster.workloads[other].id().to_string()
            }
        };
        let cause = words::list(failure.obstacles.iter().map(|&(obstacle, nodes)| {
            let nodes = words::count(nodes, "node");
            match obstacle {
                Obstacle::HostPort(other) => {
                    format!("the host port of {} rules out {nodes}", name(other))
                }
                Obstacle::AntiAffinity(other) => {
                    format!("anti-affinity with {} rules out {nodes}", name(other))
                }
                Obstacle::Resource("pods") => format!("no pod slot is left on {nodes}"),
                Obstacle::Resource(resource) => format!(
                    "too little {} is left on {nodes}",
                    resources::noun(resource)
                ),
                Obstacle::Volume => format!("no free volume can be reached from {nodes}"),
                Obstacle::Spread => format!("its spread constraint rules out {nodes}"),
                Obstacle::Affinity => format!("its pod affinity rules out {nodes}"),
            }
        }));
        let message = match failure.wanted {
            _ if failure.is_proved => {
                format!("does not fit beside the others, however the pods are placed: {cause}")
            }
            1 => format!("may stay Pending: {cause}"),
            wanted => format!(
                "may have room for {} of its {wanted} pods: {cause}",
                words::only(failure.running as u64)
            ),
        };
        let blame = match failure.main_obstacle()? {
            _ if failure.in_rollout => Blame::Update,
            obstacle if failure.is_own(obstacle) => Blame::OwnPods,
            obstacle => Blame::Obstacle(obstacle),
        };
        let workload = &cluster.workloads[failure.workload];
        Some(Self {
            cluster,
            workload,
            blame,
            cause,
            message,
            failure,
        })
    }

    /// Adds the largest neighbours, and why the finding is no proof.
    pub(crate) fn complete(&self, finding: Finding) -> Finding {
        let Self {
            cluster,
            workload,
            failure,
            ..
        } = self;
        let scarce = failure
            .obstacles
            .iter()
            .find_map(|&(obstacle, _)| match obstacle {
                Obstacle::Resource(resource) => Some(resource),
                _ => None,
            });
        let finding = finding.notes(
            scarce
                .into_iter()
                .flat_map(|resource| largest_neighbours(cluster, failure, resource)),
        );
        let caveat = match workload.is_lasting {
            _ if failure.is_proved => return finding,
            true => {
                "This happens if pods are scheduled in the order of the input. Another order may work, so this is only a warning."
            }
            false => "This happens if it starts while the others run, so this is only a warning.",
        };
        finding.help(caveat).unproved()
    }
}

/// Notes on those that take the most of a resource on the nodes that the pod could use.
fn largest_neighbours(
    cluster: &ClusterState<'_>,
    failure: &Failure<'_>,
    resource: &str,
) -> Vec<(Span, String)> {
    let need = |&other: &WorkloadId| Some((need_of(&cluster.workloads[other], resource)?, other));
    let mut takers: Vec<_> = failure.neighbours.iter().filter_map(need).collect();
    takers.sort_by_key(|&(need, _)| Reverse(need));
    let note = |(need, other): (_, WorkloadId)| {
        let other = &cluster.workloads[other];
        (
            explain::request(other, resource).0,
            format!(
                "each pod of {} takes {}",
                other.id(),
                explain::amount(need, resource)
            ),
        )
    };
    takers.into_iter().take(3).map(note).collect()
}
