//! A volume's topology excludes the nodes that are left.

use super::explain::{self, Nodes, labels};
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::labels::{NodeSelector, Operator, Term};
use crate::manifest::names::HOSTNAME;
use crate::rules::explain::blocked::Blocked;
use crate::rules::explain::simulated::{Blame, Simulated};
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::filter::Constraint;
use crate::schedule::fits::Fits;
use crate::schedule::problems::Problem;
use crate::schedule::simulation::Obstacle;
use crate::schedule::{ClusterState, WorkloadId};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "volume-node-conflict",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../rules/volume-node-conflict.md"),
    checks: &[
        Check::Conflict(check),
        Check::Problem(of_one_ordinal),
        Check::Problem(in_an_outage),
        Check::Simulation(simulated),
    ],
};

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::Volume(mount) = blocked.conflict.last.constraint else {
        return None;
    };
    Some(finding(blocked, mount))
}

fn finding(blocked: &Blocked<'_, '_>, mount: &Mount<'_>) -> Finding {
    let (verb, source, reach, cure) = match &mount.supply {
        Supply::Bound((object, volume)) => (
            "is bound to",
            Some(*object),
            volume.reach.first(),
            "move the data to a volume that the pod can reach",
        ),
        Supply::Existing { volumes, .. } => (
            "would bind to",
            volumes.first().map(|(object, _)| object),
            volumes.first().and_then(|(_, volume)| volume.reach.first()),
            "add a volume that the pod can reach",
        ),
        _ => (
            "comes from",
            mount.class.map(|(object, _)| object),
            mount.class.and_then(|(_, class)| class.topologies.as_ref()),
            "use a class that allows the pod's nodes",
        ),
    };
    let source = source.map(explain::object).unwrap_or_default();
    let needed = reach.map(place).unwrap_or_default();
    let message = format!(
        "{}: claim {} {verb} {source}, which needs {needed}, and no node{} has that",
        blocked.consequence(),
        mount.claim.name,
        blocked.qualifier()
    );
    let classes = blocked.classes;
    let reachable = &blocked.conflict.last.fits.possible;
    let first = reach.and_then(|reach| reach.requirements().next());
    let span = first
        .map(|first| first.span)
        .or(reach.map(|reach| reach.span));
    let finding = RULE
        .finding(message, mount.span, "ties the pod to the volume's nodes")
        .notes(span.map(|span| (span, explain::matches(classes, reachable))));
    if reachable.is_empty() {
        let unmet = reach.into_iter().flat_map(NodeSelector::requirements);
        let mut unmet = unmet.filter(|requirement| {
            Fits::of_requirement(classes, requirement)
                .possible
                .is_empty()
        });
        let instead = unmet
            .next()
            .map(|requirement| labels::instead_of(classes, requirement))
            .unwrap_or_default();
        // A volume is where it is, so a similar value is no guess at what was meant.
        let finding = finding.notes(instead.note).help(instead.facts);
        return finding.help(format!("Add a node where the volume is, or {cure}."));
    }
    let example = blocked.conflict.left.first().zip(first);
    let nodes = Nodes::of(classes, reachable);
    finding
        .notes(example.map(|(class, first)| labels::held_by(classes, class, first.column())))
        .help(format!(
            "Only {nodes} can reach the volume, and the pod cannot use {}.",
            nodes.verb("that", "those")
        ))
        .help(format!("Let the pod run where the volume is, or {cure}."))
}

fn of_one_ordinal(
    cluster: &ClusterState<'_>,
    id: WorkloadId,
    problem: &Problem<'_>,
) -> Option<Finding> {
    let Problem::OrdinalStranded {
        ordinal,
        mount,
        volume,
        reach,
        reachable,
    } = problem
    else {
        return None;
    };
    let message = format!(
        "cannot schedule pod {}-{ordinal}: claim {} is bound to {}, which needs {}, and no node that the pod can use has that",
        cluster.workloads[id].deployed.object.meta.name,
        mount.claim.name,
        explain::object(volume),
        place(reach)
    );
    let span = reach
        .requirements()
        .next()
        .map_or(reach.span, |first| first.span);
    let finding = RULE.finding(message, mount.span, "each pod keeps its claim");
    Some(finding.note(span, explain::matches(cluster.classes, reachable)).help(
        "Add a node where the volume is. Or, to start that pod with an empty volume, delete the claim and the pod.",
    ))
}

fn in_an_outage(
    cluster: &ClusterState<'_>,
    _: WorkloadId,
    problem: &Problem<'_>,
) -> Option<Finding> {
    let Problem::VolumeLost(lost) = problem else {
        return None;
    };
    let mount = lost.mount;
    let place = explain::domain(&cluster.lost?.classes, lost.key, lost.class);
    let (pod, verb) = if lost.is_certain {
        ("leaves", "has")
    } else {
        ("may leave", "may have")
    };
    let volume = lost.volume.map_or("a volume".to_owned(), explain::object);
    let preposition = if lost.key == HOSTNAME { "on" } else { "in" };
    let message = format!(
        "{pod} a pod Pending: claim {} {verb} {volume} {preposition} {place}, which no node that is left can reach",
        mount.claim.name
    );
    let source = match (lost.volume, mount.class) {
        (Some(volume), _) => Some((volume.meta.name.span, "stays where it is".to_owned())),
        (None, Some((_, class))) => Some((
            class.provisioner.span,
            format!("makes each volume for one {}", explain::unit(lost.key)),
        )),
        (None, None) => None,
    };
    let basis = match source {
        None => {
            "Its StorageClass is not in the input, so its volumes are taken to stay where they are made."
        }
        _ if !lost.is_certain => {
            "The claim may have a volume elsewhere, so this is only a warning."
        }
        _ if lost.volume.is_none() => "The replicas are taken to be spread evenly before the loss.",
        _ => "",
    };
    let finding = RULE
        .finding(message, mount.span, "stays bound to its volume")
        .notes(source)
        .help(basis)
        .help("Use storage that is replicated beyond the lost nodes. If the other replicas can do without this pod, ignore this finding.");
    Some(finding.unproved_if(!lost.is_certain))
}

fn simulated(simulated: &Simulated<'_, '_>) -> Option<Finding> {
    let Blame::Obstacle(Obstacle::Volume) = simulated.blame else {
        return None;
    };
    let mounts = &simulated.workload.mounts;
    if !mounts.iter().all(Mount::is_provisioned) {
        return None;
    }
    let shared = mounts.iter().find(|mount| mount.is_shared)?;
    let finding = RULE.finding(
        &simulated.message,
        shared.span,
        "is made in the zone of the first pod that mounts it",
    );
    Some(
        finding.help(
            "Keep the pods that share the claim in one zone, or give each a claim of its own.",
        ),
    )
}

/// A volume's zone label stands for further terms, about nodes that lack such labels, which nobody wrote.
fn place(reach: &NodeSelector) -> String {
    let is_written = |term: &&Term| {
        term.requirements
            .iter()
            .all(|own| own.test != Some(Operator::DoesNotExist))
    };
    let terms = reach
        .terms
        .iter()
        .take(1)
        .chain(reach.terms.iter().skip(1).filter(is_written));
    words::either(terms.map(|term| words::list(&term.requirements)))
}
