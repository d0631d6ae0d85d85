//! Required pod affinity has no target, or no room beside it.

use super::explain::{self, Nodes, request, room};
use crate::manifest::labels::{self};
use crate::manifest::pod::Peers;
use crate::manifest::resources;
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::problems::{AffinityProblem, Problem};
use crate::schedule::simulation::Obstacle;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "unsatisfiable-pod-affinity",
    severity: Severity::Warning,
    scope: Scope::Cluster,
    page: include_str!("../../rules/unsatisfiable-pod-affinity.md"),
    checks: &[Check::Problem(check), Check::Simulation(simulated)],
};

/// The workloads searched for a near miss, which keeps the cost from growing with workloads times workloads.
const MOST_COMPARED: usize = 500;

fn check<'a>(cluster: &ClusterState<'a>, id: WorkloadId, problem: &Problem<'a>) -> Option<Finding> {
    let Problem::Affinity(problem) = problem else {
        return None;
    };
    let workload = &cluster.workloads[id];
    Some(match *problem {
        AffinityProblem::NoTarget(term) => no_target(cluster, workload, term),
        AffinityProblem::IdleTarget(term, target) => {
            let target = &cluster.workloads[target];
            let message = format!(
                "cannot be scheduled: it must run beside {}, which has no pods",
                target.id()
            );
            RULE.finding(message, term.span, "needs a pod of its target")
                .note(target.scale.span, "no pods")
                .help("Start the target, or make the affinity preferred.")
        }
        AffinityProblem::NoDomainInCommon(term, target) => {
            let target = &cluster.workloads[target];
            let unit = explain::unit(&term.topology_key);
            let [own, theirs] =
                [workload, target].map(|each| Nodes::of(cluster.classes, &each.placement.room));
            must_share(term, target, &format!("they have no {unit} in common")).note(explain::name(target), "its target").help(format!(
                "It can use {own}, and its target can use {theirs}. Give them a {unit} in common, or make the affinity preferred."
            ))
        }
        AffinityProblem::NoRoomTogether {
            term,
            target,
            class,
            resource,
            need,
        } => {
            let target = &cluster.workloads[target];
            let requests = [workload, target]
                .map(|each| request(each, resource))
                .map(|(span, _, needed)| (span, format!("needs {needed}")));
            let need = resources::described(need, resource);
            must_share(
                term,
                target,
                &format!("no node has the {need} that they need together"),
            )
            .notes(requests)
            .notes(room::size_notes(cluster.classes, class, resource))
            .help("Lower one of the requests, add a larger node, or make the affinity preferred.")
        }
    })
}

fn must_share(term: &Peers, target: &ClusterWorkload<'_>, cause: &str) -> Finding {
    let unit = explain::unit(&term.topology_key);
    let message = format!(
        "cannot be scheduled: it must share a {unit} with {}, and {cause}",
        target.id()
    );
    RULE.finding(
        message,
        term.span,
        format!("ties it to the {unit} of its target"),
    )
}

fn no_target<'a>(
    cluster: &ClusterState<'a>,
    workload: &ClusterWorkload<'a>,
    peers: &'a Peers,
) -> Finding {
    let (span, wanted) = peers.selector.as_ref().map_or(
        (peers.span, "a missing labelSelector".to_owned()),
        |selector| (selector.span, selector.to_string()),
    );
    let is_local = peers.namespaces.is_empty() && peers.namespace_selector.is_none();
    let place = if is_local {
        format!("namespace {}", workload.deployed.namespace)
    } else {
        "the namespaces that it names".to_owned()
    };
    let wanted = match words::list(&peers.match_keys) {
        _ if workload.pod.required_affinity().count() > 1 => "all of its affinity terms".to_owned(),
        keys if keys.is_empty() => wanted,
        keys => format!("{wanted} and has this pod's value of {keys}"),
    };
    let finding = RULE.finding(
        format!("cannot be scheduled: no pod in {place} matches {wanted}"),
        span,
        "it must run beside such a pod",
    );
    match cluster.everyone.elsewhere(workload.deployed, peers) {
        Some(other) => finding
            .note(other.object.meta.name.span, format!("matches, but is in namespace {}", other.namespace))
            .help("A term looks in the pod's own namespace unless it names others. Add this to the term:")
            .snippet([format!("namespaces: [{}]", other.namespace)]),
        None => finding
            .help(near_miss(cluster, peers).unwrap_or_default())
            .help("Correct the selector, or make the affinity preferred.")
            .help("The target may be deployed from elsewhere, so this is only a warning."),
    }
}

/// A guess at the value that the selector's first label was meant to have.
fn near_miss(cluster: &ClusterState<'_>, peers: &Peers) -> Option<String> {
    let wanted = peers.selector.as_ref()?.requirements.first()?;
    let pods = cluster
        .everyone
        .members
        .iter()
        .take(MOST_COMPARED)
        .map(|&(_, pod)| pod);
    let held = pods
        .filter_map(|pod| labels::find(&pod.labels, &wanted.key))
        .map(|label| label.value.as_str());
    let value = wanted
        .values
        .first()
        .filter(|value| held.clone().all(|other| other != value.as_str()))?;
    Some(words::did_you_mean(value, held))
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let Blame::Obstacle(Obstacle::Affinity) = simulated.blame else {
        return None;
    };
    let Simulated {
        cluster,
        workload,
        message,
        ..
    } = simulated;
    let peers = workload.pod.required_affinity().next()?;
    let targets = cluster
        .index
        .others(workload.deployed, peers)
        .map(|(other, _)| &cluster.workloads[other]);
    let note = |target: &ClusterWorkload<'_>| match target.spec.per_node {
        true => (explain::name(target), "its target".to_owned()),
        false => (
            explain::name(target),
            format!(
                "its target, with {}",
                words::count(target.scale.least, "pod")
            ),
        ),
    };
    Some(RULE.finding(message, peers.span, "leaves only the nodes near its target")
        .notes(targets.take(3).map(note))
        .help("Make the affinity preferred, widen its topologyKey, or make room beside the target."))
}
