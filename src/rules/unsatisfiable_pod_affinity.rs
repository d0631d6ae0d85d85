//! Required pod affinity has no target, or no room beside it.

use super::say::{self, Nodes, request, room};
use crate::fit::Fit;
use crate::manifest::catalog::Deployed;
use crate::manifest::labels::{self, Value};
use crate::manifest::pod::Peers;
use crate::manifest::resources;
use crate::rules::{Finding, Rule};
use crate::schedule::daemons::{need_of, needs};
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule::new(
    "unsatisfiable-pod-affinity",
    Severity::Warning,
    include_str!("../../rules/unsatisfiable-pod-affinity.md"),
);

/// With more targets than this, one of them is taken to have room.
const MOST_TARGETS: usize = 16;
/// The workloads searched for a near miss, which keeps the cost from growing with workloads times workloads.
const MOST_COMPARED: usize = 500;

/// Whether the pod can only run beside another workload's.
pub(crate) fn needs_company<'a>(
    index: &crate::schedule::peers::PodIndex<'a>,
    own: Deployed<'a>,
    pod: &crate::manifest::pod::Pod,
) -> bool {
    pod.node_name.is_none()
        && pod
            .required_affinity()
            .any(|peers| index.selects(own, peers, own) != Fit::Yes)
}

/// `has_blind_spots` if an unrendered chart might hold the target.
pub(crate) fn check<'a>(
    scene: &Scene<'a>,
    tenant: &Tenant<'a>,
    has_blind_spots: bool,
) -> Option<Finding> {
    let own = tenant.deployed;
    let terms = tenant.pod.required_affinity();
    let first = terms.clone().next()?;
    // One pod must meet all of the terms.
    let meets = |other| {
        Fit::all(
            terms
                .clone()
                .map(|peers| scene.everyone.selects(own, peers, other)),
        )
    };
    if meets(own) != Fit::No || tenant.pod.node_name.is_some() {
        return None;
    }
    let count = scene
        .everyone
        .others(own, first)
        .filter(|&(other, _)| meets(scene.everyone.members[other].0) != Fit::No)
        .take(MOST_TARGETS + 1)
        .count();
    if count == 0 {
        return (!has_blind_spots).then(|| no_target(scene, tenant, first));
    }
    let targets: Vec<_> = scene
        .index
        .others(own, first)
        .map(|(other, _)| &scene.tenants[other])
        .filter(|other| meets(other.deployed) == Fit::Yes)
        .take(MOST_TARGETS)
        .collect();
    let target = targets
        .first()
        .filter(|_| targets.len() == count && targets.iter().all(|target| target.runs))?;
    if !tenant.scale.idle && !has_blind_spots && targets.iter().all(|target| target.scale.idle) {
        let message = format!(
            "cannot be scheduled: it must run beside {}, which has no pods",
            target.id()
        );
        let finding = RULE
            .finding(message, first.span, "needs a pod of its target")
            .note(target.scale.span, "no pods");
        return Some(finding.help("Start the target, or make the affinity preferred."));
    }
    let peers = terms.clone().find(|peers| {
        targets
            .iter()
            .all(|target| !has_room_beside(scene, tenant, target, peers))
    })?;
    let is_apart = !shares_domain(scene, tenant, target, peers, |_| true);
    let unit = say::unit(&peers.topology_key);
    let name = target.id();
    let finding = |cause: String| {
        RULE.finding(
            format!("cannot be scheduled: it must share a {unit} with {name}, {cause}"),
            peers.span,
            format!("ties it to the {unit} of its target"),
        )
    };
    if is_apart {
        let own = Nodes::of(scene.classes, &tenant.placement.room);
        let theirs = Nodes::of(scene.classes, &target.placement.room);
        let help = format!(
            "It can use {own}, and its target can use {theirs}. Give them a {unit} in common, or make the affinity preferred."
        );
        return Some(
            finding(format!("and they have no {unit} in common"))
                .note(say::name(target), "its target")
                .help(help),
        );
    }
    let class = tenant
        .placement
        .room
        .intersection(&target.placement.room)
        .next()?;
    let (resource, need) = together(tenant, target).find(|&(resource, need)| {
        scene
            .daemons
            .free(scene.classes, resource)
            .holds(class, need)
            == 0
    })?;
    let requests = [tenant, *target]
        .map(|each| request(each, resource))
        .map(|(span, _, needed)| (span, format!("needs {needed}")));
    let cause = format!(
        "and no node has the {} that they need together",
        resources::described(need, resource)
    );
    Some(
        finding(cause)
            .notes(requests)
            .notes(room::size_notes(scene.classes, class, resource))
            .help("Lower one of the requests, add a larger node, or make the affinity preferred."),
    )
}

fn no_target<'a>(scene: &Scene<'a>, tenant: &Tenant<'a>, peers: &'a Peers) -> Finding {
    let (span, wanted) = peers.selector.as_ref().map_or(
        (peers.span, "a missing labelSelector".to_owned()),
        |selector| (selector.span, selector.to_string()),
    );
    let is_local = peers.namespaces.is_empty() && peers.namespace_selector.is_none();
    let place = if is_local {
        format!("namespace {}", tenant.deployed.namespace)
    } else {
        "the namespaces that it names".to_owned()
    };
    let wanted = match words::list(&peers.match_keys) {
        _ if tenant.pod.required_affinity().count() > 1 => "all of its affinity terms".to_owned(),
        keys if keys.is_empty() => wanted,
        keys => format!("{wanted} and has this pod's value of {keys}"),
    };
    let finding = RULE.finding(
        format!("cannot be scheduled: no pod in {place} matches {wanted}"),
        span,
        "it must run beside such a pod",
    );
    match scene.everyone.elsewhere(tenant.deployed, peers) {
        Some(other) => finding
            .note(other.object.meta.name.span, format!("matches, but is in namespace {}", other.namespace))
            .help("A term looks in the pod's own namespace unless it names others. Add this to the term:")
            .snippet([format!("namespaces: [{}]", other.namespace)]),
        None => finding
            .help(near_miss(scene, peers).unwrap_or_default())
            .help("Correct the selector, or make the affinity preferred.")
            .help("The target may be deployed from elsewhere, so this is only a warning."),
    }
}

/// A guess at the value that the selector's first label was meant to have.
fn near_miss(scene: &Scene<'_>, peers: &Peers) -> Option<String> {
    let wanted = peers.selector.as_ref()?.requirements.first()?;
    let pods = scene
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

/// What a node must have free for both. A DaemonSet's share is taken already.
fn together<'a>(
    tenant: &Tenant<'a>,
    target: &Tenant<'a>,
) -> impl Iterator<Item = (&'a str, crate::manifest::quantity::Quantity)> {
    let theirs = move |resource| need_of(target, resource).filter(|_| !target.workload.per_node);
    needs(tenant)
        .map(move |(resource, need)| (resource, need + theirs(resource).unwrap_or_default()))
}

/// `holds_both` is asked of a class where the two would be on one node.
fn shares_domain(
    scene: &Scene<'_>,
    tenant: &Tenant<'_>,
    target: &Tenant<'_>,
    peers: &Peers,
    holds_both: impl Fn(usize) -> bool,
) -> bool {
    let own = &tenant.placement.room;
    let theirs = &target.placement.room;
    scene
        .classes
        .column(&peers.topology_key)
        .by_value
        .iter()
        .any(|(value, part)| match value {
            Value::Absent => false,
            Value::Unknown => !part.is_disjoint(own) || !part.is_disjoint(theirs),
            Value::Is(_) if scene.classes.most_nodes(&(part & &(own | theirs))) > 1 => {
                !part.is_disjoint(own) && !part.is_disjoint(theirs)
            }
            _ => part
                .intersection(own)
                .any(|class| theirs.contains(class) && holds_both(class)),
        })
}

fn has_room_beside<'a>(
    scene: &Scene<'a>,
    tenant: &Tenant<'a>,
    target: &Tenant<'a>,
    peers: &Peers,
) -> bool {
    let holds_both = |class| {
        together(tenant, target).all(|(resource, need)| {
            scene
                .daemons
                .free(scene.classes, resource)
                .holds(class, need)
                > 0
        })
    };
    shares_domain(scene, tenant, target, peers, holds_both)
}

pub(super) fn in_trial<'a>(
    scene: &Scene<'a>,
    tenant: &Tenant<'a>,
    peers: &'a Peers,
    message: String,
) -> Finding {
    let targets = scene
        .index
        .others(tenant.deployed, peers)
        .map(|(other, _)| &scene.tenants[other]);
    let note = |target: &Tenant<'_>| match target.workload.per_node {
        true => (say::name(target), "its target".to_owned()),
        false => (
            say::name(target),
            format!(
                "its target, with {}",
                words::count(target.scale.least, "pod")
            ),
        ),
    };
    RULE.finding(message, peers.span, "leaves only the nodes near its target")
        .notes(targets.take(3).map(note))
        .help("Make the affinity preferred, widen its topologyKey, or make room beside the target.")
}
