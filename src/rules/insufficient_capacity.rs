//! Workloads that each fit cannot all fit.

use super::say::{self, Nodes, request, room};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources::{self, described};
use crate::rules::{Finding, Rule};
use crate::schedule::capacity::Shortage;
use crate::schedule::{Scene, Tenant};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule::new(
    "insufficient-capacity",
    Severity::Error,
    include_str!("../../rules/insufficient-capacity.md"),
);

pub(crate) fn check(scene: &Scene<'_>, shortage: &Shortage<'_>) -> (usize, Finding) {
    let resource = shortage.resource;
    let members: Vec<_> = shortage
        .consumers
        .iter()
        .map(|&(tenant, _)| tenant)
        .collect();
    let loser = scene.loser(&members);
    let nodes = Nodes::of(scene.classes, &shortage.nodes);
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
            say::named_amount(amount(wanted), resource),
            say::amount(amount(available), resource)
        ),
        Some(slot) => format!(
            "{need} {wanted} blocks of {}, each on one node, and {nodes} {has} room for only {available}",
            described(slot, resource)
        ),
    };
    let share = |&(tenant, need): &(usize, Quantity)| match scene.tenants[tenant].scale.least {
        pods if pods == 1 || resource == "pods" => say::amount(need.times(pods), resource),
        pods => format!("{pods} x {}", say::amount(need, resource)),
    };
    let note = |entry: &(usize, Quantity)| {
        (
            request(&scene.tenants[entry.0], resource).0,
            format!("{} needs {}", scene.tenants[entry.0].id(), share(entry)),
        )
    };
    let (span, own) = shortage
        .consumers
        .iter()
        .find(|&&(tenant, _)| tenant == loser)
        .map(note)
        .unwrap_or_default();
    let largest = words::list(shortage.consumers.iter().map(|entry| {
        format!(
            "{} ({})",
            scene.tenants[entry.0].deployed.object.meta.name,
            share(entry)
        )
    }));
    let is_lowest = members
        .iter()
        .any(|&other| scene.tenants[other].displaces(&scene.tenants[loser]));
    let who_loses = if is_lowest {
        "This one has the lowest priority, so it loses."
    } else {
        "Whichever is scheduled last loses."
    };
    let is_confined = shortage.nodes != scene.classes.all();
    let lower = if resource == "pods" {
        "lower the replicas"
    } else {
        "lower the requests or replicas"
    };
    let cures = [
        Some(lower),
        is_confined.then_some("let some of them use other nodes"),
        Some("add nodes"),
    ];
    let class = shortage.nodes.minimum().unwrap_or_default();
    let (taken, _) = room::daemon_share(scene, resource, scene.daemons.on(class));
    let finding = RULE
        .finding(
            format!("does not fit beside the others: {cause}"),
            span,
            own,
        )
        .notes(shortage.consumers.iter().take(3).map(note))
        .notes(room::size_notes(scene.classes, class, resource))
        .notes(room::count_notes(scene.classes, &shortage.nodes))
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
                        say::one_node(&scene.classes.classes[class])
                    )
                })
                .unwrap_or_default(),
        );
    (
        loser,
        finding
            .help(who_loses)
            .help(words::choices(cures.into_iter().flatten())),
    )
}

/// A workload that fits only by displacing a DaemonSet's pods, which makes that the loser.
pub(crate) fn displacing_a_daemon<'a>(
    scene: &Scene<'a>,
    tenant: &Tenant<'a>,
) -> Option<(usize, Finding)> {
    use crate::schedule::room::{Limit, Room};
    let nodes = &tenant.placement.room;
    let wanted = tenant.scale.least;
    let Limit::Resource { resource, class } =
        Room::new(scene, tenant).short_of(wanted, nodes)?.limit
    else {
        return None;
    };
    let daemon = scene.daemons.on(class).last().filter(|_| {
        scene
            .daemons
            .on(class)
            .all(|daemon| tenant.displaces(&scene.tenants[daemon]))
    })?;
    Room::new(scene, tenant).without_daemons().short_of(wanted, nodes).is_none().then(|| {
        let message = format!(
            "loses pods to {}, which has a higher priority and needs the {} for its {wanted} replicas",
            tenant.id(),
            resources::noun(resource)
        );
        let finding = RULE
            .finding(message, request(&scene.tenants[daemon], resource).0, "is displaced")
            .note(request(tenant, resource).0, "does not fit beside it");
        (daemon, finding.help("Lower the requests or replicas, or add nodes."))
    })
}

pub(super) fn in_trial(tenant: &Tenant<'_>, resource: &str, message: String) -> Finding {
    let (span, _, needed) = request(tenant, resource);
    let lever = if resource == "pods" {
        "raise the kubelet's `maxPods`"
    } else {
        "lower the requests"
    };
    RULE.finding(message, span, format!("each pod needs {needed}"))
        .help(words::choices([
            lever,
            "keep other workloads off the nodes that this one needs",
            "add nodes",
        ]))
}
