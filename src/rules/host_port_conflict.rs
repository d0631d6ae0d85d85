//! Another workload holds a host port that this one needs.

use super::explain::rivals;
use crate::rules::explain::rivals::how_taken;
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::constraints::host_ports::first_clash;
use crate::schedule::exclusion::Cause;
use crate::schedule::problems::Problem;
use crate::schedule::simulation::Obstacle;
use crate::schedule::{ClusterState, WorkloadId};
use crate::severity::Severity;

pub(crate) static RULE: Rule = Rule {
    id: "host-port-conflict",
    severity: Severity::Error,
    scope: Scope::Neighbours,
    page: include_str!("../../rules/host-port-conflict.md"),
    checks: &[Check::Problem(check), Check::Simulation(simulated)],
};

const CURE: &str = "Give one of them another host port, replace its host port with a Service, or select different nodes for each.";

fn check(cluster: &ClusterState<'_>, _: WorkloadId, problem: &Problem<'_>) -> Option<Finding> {
    let Problem::Exclusion(exclusion) = problem else {
        return None;
    };
    // Where anti-affinity has a part in it too, that rule reports it.
    if exclusion
        .rivals
        .iter()
        .take(3)
        .any(|(_, cause)| matches!(cause, Cause::Term(..)))
    {
        return None;
    }
    let mut pairs = exclusion
        .rivals
        .iter()
        .filter_map(|&(rival, cause)| match cause {
            Cause::Ports(owner, a, b) => Some(if owner == exclusion.loser {
                (rival, a, b)
            } else {
                (rival, b, a)
            }),
            Cause::Term(..) => None,
        })
        .peekable();
    let &(_, own, _) = pairs.peek()?;
    let phrases = rivals::phrases(cluster, exclusion);
    let message = format!(
        "{}: each needs host port {}/{}; {}",
        phrases.lead, own.number.value?, own.protocol, phrases.shortfall
    );
    let notes = pairs.take(3).map(|(rival, _, theirs)| {
        (
            theirs.number.span,
            format!("{} takes the same port", cluster.workloads[rival].id()),
        )
    });
    let finding = RULE
        .finding(
            message,
            own.number.span,
            how_taken(&cluster.workloads[exclusion.loser]),
        )
        .notes(notes)
        .notes(phrases.notes);
    Some(
        finding
            .help(phrases.help)
            .help(CURE)
            .unproved_if(!phrases.is_proved),
    )
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let Blame::Obstacle(Obstacle::HostPort(rival)) = simulated.blame else {
        return None;
    };
    let workload = simulated.workload;
    let rival = &simulated.cluster.workloads[rival];
    let (own, theirs) = first_clash(workload.pod, rival.pod)?;
    Some(
        RULE.finding(&simulated.message, own.number.span, how_taken(workload))
            .note(
                theirs.number.span,
                format!("{} takes the same port", rival.id()),
            )
            .help(CURE),
    )
}
