//! Workloads that each fit cannot all fit.

use super::explain::{self, Nodes, request, room};
use crate::manifest::admission::Admitted;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, described};
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::capacity::Shortage;
use crate::schedule::problems::Problem;
use crate::schedule::simulation::Obstacle;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "insufficient-capacity",
    severity: Severity::Error,
    scope: Scope::Neighbours,
    page: include_str!("../../rules/insufficient-capacity.md"),
    checks: &[Check::Problem(check), Check::Simulation(simulated)],
};

fn check(cluster: &ClusterState<'_>, loser: WorkloadId, problem: &Problem<'_>) -> Option<Finding> {
    match *problem {
        Problem::Shortage(ref shortage) => Some(too_little(cluster, loser, shortage)),
        Problem::DaemonPreemptedByReplicas { by, resource } => Some(preempted(
            &cluster.workloads[loser],
            &cluster.workloads[by],
            resource,
        )),
        _ => None,
    }
}

/// For `--without`, when it takes out every node.
pub(crate) fn no_node_is_left(admitted: &Admitted<'_>) -> Finding {
    RULE.finding(
        "cannot be scheduled: no node is left",
        explain::name(admitted),
        "needs a node",
    )
    .help("Add a node that this loss does not take.")
}

fn too_little(cluster: &ClusterState<'_>, loser: WorkloadId, shortage: &Shortage<'_>) -> Finding {
    let resource = shortage.resource;
    let members: Vec<_> = shortage
        .consumers
        .iter()
        .map(|&(workload, _)| workload)
        .collect();

    let nodes = Nodes::of(cluster.classes, &shortage.nodes);
    let amount = |millis: u128| Quantity::from_millis(millis.try_into().unwrap_or(i128::MAX));
    let need = format!(
        "{} {}",
        words::count(members.len(), "workload"),
        words::agree(members.len(), "needs", "need")
    );
    let has = nodes.verb("has", "have");
    let wanted = shortage.wanted;
    let available = shortage.available;
    let cause = match shortage.slot {
        None => format!(
            "{need} {}, and {nodes} {has} only {} free",
            explain::named_amount(amount(wanted), resource),
            explain::amount(amount(available), resource)
        ),
        Some(slot) => format!(
            "{need} {wanted} blocks of {}, each on one node, and {nodes} {has} room for only {available}",
            described(slot, resource)
        ),
    };
    let share = |&(workload, need): &(WorkloadId, Quantity)| match cluster.workloads[workload]
        .scale
        .least
    {
        pods if pods == 1 || resource == "pods" => explain::amount(need.times(pods), resource),
        pods => format!("{pods} x {}", explain::amount(need, resource)),
    };
    let note = |entry: &(WorkloadId, Quantity)| {
        (
            request(&cluster.workloads[entry.0], resource).0,
            format!("{} needs {}", cluster.workloads[entry.0].id(), share(entry)),
        )
    };
    let (span, own) = shortage
        .consumers
        .iter()
        .find(|&&(workload, _)| workload == loser)
        .map(note)
        .unwrap_or_default();
    let largest = words::list(shortage.consumers.iter().map(|entry| {
        format!(
            "{} ({})",
            cluster.workloads[entry.0].deployed.object.meta.name,
            share(entry)
        )
    }));
    let is_lowest = members
        .iter()
        .any(|&other| cluster.workloads[other].displaces(&cluster.workloads[loser]));
    let who_loses = if is_lowest {
        "This one has the lowest priority, so it loses."
    } else {
        "Whichever is scheduled last loses."
    };
    let is_confined = shortage.nodes != cluster.classes.all();
    let lower = if resource == "pods" {
        "lower the replicas"
    } else {
        explain::lever(resource, "lower the requests or replicas")
    };
    let cures = [
        Some(lower),
        is_confined.then_some("let some of them use other nodes"),
        Some("add nodes"),
    ];
    let class = shortage.nodes.first().unwrap_or_default();
    let (taken, _) = room::daemon_share(cluster, resource, cluster.daemons.on(class));
    let finding = RULE
        .finding(
            format!("does not fit beside the others: {cause}"),
            span,
            own,
        )
        .notes(shortage.consumers.iter().take(3).map(note))
        .notes(room::size_notes(cluster.classes, class, resource))
        .notes(room::count_notes(cluster.classes, &shortage.nodes))
        .help(if members.len() > 3 {
            format!("The largest are {largest}.")
        } else {
            String::new()
        })
        .help(
            taken
                .map(|taken| {
                    format!(
                        "On {}, {taken}.",
                        explain::one_node(&cluster.classes.classes[class])
                    )
                })
                .unwrap_or_default(),
        );
    finding
        .help(who_loses)
        .help(words::choices(cures.into_iter().flatten()))
}

fn preempted(daemon: &ClusterWorkload<'_>, by: &ClusterWorkload<'_>, resource: &str) -> Finding {
    let message = format!(
        "loses pods to {}, which has a higher priority and needs the {} for its {} replicas",
        by.id(),
        resources::noun(resource),
        by.scale.least
    );
    RULE.finding(message, request(daemon, resource).0, "is displaced")
        .note(request(by, resource).0, "does not fit beside it")
        .help("Lower the requests or replicas, or add nodes.")
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let Blame::Obstacle(Obstacle::Resource(resource)) = simulated.blame else {
        return None;
    };
    let (span, _, needed) = request(simulated.workload, resource);
    let lever = explain::lever(resource, "lower the requests");
    let cures = [
        lever,
        "keep other workloads off the nodes that this one needs",
        "add nodes",
    ];
    let finding = RULE.finding(&simulated.message, span, format!("each pod needs {needed}"));
    Some(finding.help(words::choices(cures)))
}
