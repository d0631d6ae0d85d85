//! A volume's topology excludes the nodes that are left.

use super::blocked::Blocked;
use super::say::{self, Nodes, labels};
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::labels::{NodeSelector, Operator, Term};
use crate::rules::{Finding, Rule};
use crate::schedule::fits::Fits;
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule::new(
    "volume-node-conflict",
    Severity::Error,
    include_str!("../../rules/volume-node-conflict.md"),
);

pub(super) fn check(blocked: &Blocked<'_, '_>, mount: &Mount<'_>) -> Finding {
    let (verb, source, reach, cure) = match &mount.supply {
        Supply::Bound((object, volume)) => (
            "is bound to",
            Some(*object),
            volume.reach.first(),
            "move the data to a volume that the pod can reach",
        ),
        Supply::Existing { volumes, .. } => (
            "would bind to",
            volumes.first().map(|&(object, _)| object),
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
    let source = source.map(say::object).unwrap_or_default();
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
        .notes(span.map(|span| (span, say::matches(classes, reachable))));
    if reachable.is_clear() {
        let unmet = reach.into_iter().flat_map(NodeSelector::requirements);
        let mut unmet = unmet.filter(|requirement| {
            Fits::of_requirement(classes, requirement)
                .possible
                .is_clear()
        });
        let instead = unmet
            .next()
            .map(|requirement| labels::instead_of(classes, requirement))
            .unwrap_or_default();
        // A volume is where it is, so a similar value is no guess at what was meant.
        let finding = finding.notes(instead.note).help(instead.facts);
        return finding.help(format!("Add a node where the volume is, or {cure}."));
    }
    let example = blocked.conflict.left.minimum().zip(first);
    let nodes = Nodes::of(classes, reachable);
    finding
        .notes(example.map(|(class, first)| labels::held_by(classes, class, first.column())))
        .help(format!(
            "Only {nodes} can reach the volume, and the pod cannot use {}.",
            nodes.verb("that", "those")
        ))
        .help(format!("Let the pod run where the volume is, or {cure}."))
}

/// A StatefulSet's pod whose own claim is bound to a volume that none of its nodes can reach.
pub(crate) fn of_one_ordinal(scene: &Scene<'_>, tenant: &Tenant<'_>) -> Option<Finding> {
    tenant.premade.iter().find_map(|(ordinal, mount)| {
        let Supply::Bound((object, volume)) = mount.supply else { return None };
        let reachable = Fits::of_all(scene.classes, &volume.reach).possible;
        let reach = volume.reach.first().filter(|_| reachable.is_disjoint(&tenant.placement.room))?;
        let message = format!(
            "cannot schedule pod {}-{ordinal}: claim {} is bound to {}, which needs {}, and no node that the pod can use has that",
            tenant.deployed.object.meta.name,
            mount.claim.name,
            say::object(object),
            place(reach)
        );
        let span = reach.requirements().next().map_or(reach.span, |first| first.span);
        let finding = RULE.finding(message, mount.span, "each pod keeps its claim");
        Some(finding.note(span, say::matches(scene.classes, &reachable)).help(
            "Add a node where the volume is. Or, to start that pod with an empty volume, delete the claim and the pod.",
        ))
    })
}

pub(super) fn in_trial(mount: &Mount<'_>, message: String) -> Finding {
    RULE.finding(
        message,
        mount.span,
        "is made in the zone of the first pod that mounts it",
    )
    .help("Keep the pods that share the claim in one zone, or give each a claim of its own.")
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
