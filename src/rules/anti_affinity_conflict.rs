//! Anti-affinity between two workloads keeps one of them out.

use super::explain::{self, rivals};
use crate::manifest::labels;
use crate::manifest::pod::Peers;
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::exclusion::Cause;
use crate::schedule::problems::Problem;
use crate::schedule::simulation::Obstacle;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::severity::Severity;
use crate::source::Span;

pub(crate) static RULE: Rule = Rule {
    id: "anti-affinity-conflict",
    severity: Severity::Error,
    scope: Scope::Neighbours,
    page: include_str!("../../rules/anti-affinity-conflict.md"),
    checks: &[Check::Problem(check), Check::Simulation(simulated)],
};

const CURE: &str =
    "Narrow the labelSelector to the pods that are meant, make the term preferred, or add nodes.";

/// The label by which a term selects a pod.
fn selected_label(workload: &ClusterWorkload<'_>, peers: &Peers) -> Span {
    let mut requirements = peers
        .selector
        .iter()
        .flat_map(|selector| &selector.requirements);
    requirements
        .find_map(|requirement| labels::find(&workload.pod.labels, &requirement.key))
        .map_or(explain::name(workload), |label| label.span)
}

fn term_span(peers: &Peers) -> Span {
    peers.selector.as_ref().map_or(peers.span, |selector| {
        selector
            .requirements
            .first()
            .map_or(selector.span, |first| first.span)
    })
}

/// A note in the loser's text, and one in the rival's.
fn notes(
    loser: &ClusterWorkload<'_>,
    rival: &ClusterWorkload<'_>,
    peers: &Peers,
    is_losers_term: bool,
) -> [(Span, String); 2] {
    let (owner, selected) = if is_losers_term {
        (loser, rival)
    } else {
        (rival, loser)
    };
    let term = (
        term_span(peers),
        format!("{} keeps away from the pods that this selects", owner.id()),
    );
    let label = (
        selected_label(selected, peers),
        format!("makes the pods of {} match", selected.id()),
    );
    if is_losers_term {
        [term, label]
    } else {
        [label, term]
    }
}

fn check(cluster: &ClusterState<'_>, _: WorkloadId, problem: &Problem<'_>) -> Option<Finding> {
    let Problem::Exclusion(exclusion) = problem else {
        return None;
    };
    let terms = exclusion
        .rivals
        .iter()
        .take(3)
        .filter_map(|&(rival, cause)| match cause {
            Cause::Term(owner, peers) => Some(notes(
                &cluster.workloads[exclusion.loser],
                &cluster.workloads[rival],
                peers,
                owner == exclusion.loser,
            )),
            Cause::Ports(..) => None,
        });
    let mut notes = terms.flatten();
    let (span, note) = notes.next()?;
    let phrases = rivals::phrases(cluster, exclusion);
    let message = format!(
        "{}: anti-affinity forbids them to share a {}; {}",
        phrases.lead,
        explain::unit(exclusion.key),
        phrases.shortfall
    );
    Some(
        RULE.finding(message, span, note)
            .notes(notes)
            .notes(phrases.notes)
            .help(phrases.help)
            .help(CURE)
            .help(explain::HOW_TO_PREFER)
            .unproved_if(!phrases.is_proved),
    )
}

fn simulated<'a>(simulated: &Simulated<'_, 'a>) -> Option<Finding> {
    let Blame::Obstacle(Obstacle::AntiAffinity(rival)) = simulated.blame else {
        return None;
    };
    let Simulated {
        cluster, workload, ..
    } = simulated;
    let rival = &cluster.workloads[rival];
    let term = |owner: &ClusterWorkload<'a>, other: &ClusterWorkload<'a>| {
        let mut terms = owner.pod.required_anti_affinity();
        terms.find(|term| {
            cluster
                .index
                .surely_selects(owner.deployed, term, other.deployed)
        })
    };
    let [(span, note), other] = match term(workload, rival) {
        Some(own) => notes(workload, rival, own, true),
        None => notes(workload, rival, term(rival, workload)?, false),
    };
    Some(
        RULE.finding(&simulated.message, span, note)
            .notes([other])
            .help(CURE),
    )
}
