//! A pod's requests exceed the nodes that are left.

mod daemons;

use super::explain::{self, Nodes, room};
use super::suspicious_quantity;
use crate::inventory::classes::ClassSet;
use crate::manifest::admission::sizes::{Origin, Side, Total};
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::rules::explain::blocked::Blocked;
use crate::rules::{Check, Finding, Rule, Scope};
use crate::schedule::filter::{Constraint, Filter};
use crate::severity::Severity;
use crate::words;

pub(crate) static RULE: Rule = Rule {
    id: "exceeds-allocatable",
    severity: Severity::Error,
    scope: Scope::Cluster,
    page: include_str!("../../../rules/exceeds-allocatable.md"),
    checks: &[Check::Conflict(check), Check::Problem(daemons::check)],
};

fn check(blocked: &Blocked<'_, '_>) -> Option<Finding> {
    let Constraint::Resource(total) = blocked.conflict.last.constraint else {
        return None;
    };
    Some(finding(blocked, total))
}

fn finding(blocked: &Blocked<'_, '_>, total: &Total<'_>) -> Finding {
    let classes = blocked.classes;
    let resource = total.resource;
    let per_node = blocked.conflict.is_per_node;
    let sizes = &classes.room(resource).of_class;
    let among = candidates(blocked, resource);
    // A DaemonSet must fit every node, and any other pod only one.
    let pick = match per_node {
        true => among.iter().min_by_key(|&class| sizes[class]),
        false => among.iter().rev().max_by_key(|&class| sizes[class]),
    };
    let index = pick.unwrap_or_default();
    let pool = classes.classes[index].pool();
    let most = sizes[index].unwrap_or_default();
    let ((span, note), parts) = explain::parts(blocked.admitted, total, Side::Request);
    let needs = format!(
        "{}: it needs {}",
        blocked.consequence(),
        explain::sum(total)
    );
    if most == Quantity::ZERO && !pool.reserved.contains_key(resource) {
        let lack = if per_node {
            format!("{pool} has none")
        } else {
            format!("no node{} has any", blocked.qualifier())
        };
        let finding = RULE
            .finding(format!("{needs}, and {lack}"), span, note)
            .notes(parts);
        return finding
            .note(pool.span, format!("has no {resource}"))
            .help(without_device(blocked, resource));
    }
    let matching = if among == classes.all() {
        ""
    } else {
        " matching"
    };
    let node = match (per_node, Nodes::of(classes, &among).is_one()) {
        (true, true) => format!("{} has", explain::one_node(&classes.classes[index])),
        (true, false) => format!(
            "the smallest, {}, has",
            explain::one_node(&classes.classes[index])
        ),
        _ if !pool.is_node => format!("the largest{matching} nodes, in {pool}, have"),
        (_, true) => format!("the only{matching} node, {pool}, has"),
        (_, false) => format!("the largest{matching} node, {pool}, has"),
    };
    let message = format!("{needs}; {node} {}", room::size(classes, index, resource));
    let finding = RULE
        .finding(message, span, note)
        .notes(parts)
        .notes(room::size_notes(classes, index, resource));
    finding
        .help(cure(blocked, total, &among))
        .help(room::init_hint(total))
}

/// The nodes that a smaller pod could use, so that the size that is advised does fit.
fn candidates(blocked: &Blocked<'_, '_>, resource: &str) -> ClassSet {
    let left = &blocked.conflict.left;
    let sizes = &blocked.classes.room(resource).of_class;
    // A constraint that no node meets has a finding of its own.
    let narrows = |other: &&Filter<'_>| {
        !matches!(other.constraint, Constraint::Resource(_)) && !other.fits.possible.is_empty()
    };
    let others = || blocked.placement.filters.iter().filter(narrows);
    let usable = blocked.classes.those(left, |class| {
        sizes[class] > Some(Quantity::ZERO)
            && others().all(|other| other.fits.possible.contains(class))
    });
    if usable.is_empty() || blocked.conflict.is_per_node {
        left.clone()
    } else {
        usable
    }
}

fn cure(blocked: &Blocked<'_, '_>, total: &Total<'_>, among: &ClassSet) -> String {
    let mut written = blocked
        .admitted
        .pod
        .amounts()
        .filter(|own| total.parts.iter().any(|part| part.span == own.text.span));
    if let Some((_, meant)) = written.find_map(suspicious_quantity::misreading) {
        return format!("The unit is probably wrong. Did you mean `{meant}`?");
    }
    let other = if blocked.conflict.is_per_node {
        "keep the DaemonSet off those nodes"
    } else {
        "add a larger node"
    };
    let sizes = &blocked.classes.room(total.resource).of_class;
    let left = among.iter().map(|class| {
        let taken = (blocked.taken_by_daemons)(class, total.resource);
        (sizes[class].unwrap_or_default() - taken, taken)
    });
    let chosen = if blocked.conflict.is_per_node {
        left.min()
    } else {
        left.max()
    };
    let (most, taken) = chosen.unwrap_or_default();
    if most <= Quantity::ZERO {
        return format!(
            "No smaller request would find room. Lower the DaemonSets' requests too, or {other}."
        );
    }
    let other = if taken > Quantity::ZERO {
        format!(
            "{other}. DaemonSets take {} of the node",
            explain::amount(taken, total.resource)
        )
    } else {
        other.to_owned()
    };
    let most = explain::amount(most, total.resource);
    match &total.parts[..] {
        [only] if matches!(only.origin, Origin::Derived) => {
            format!("Lower this until the request is {most} or less, or {other}.")
        }
        [only] if matches!(only.origin, Origin::OperatorDefault) => {
            format!("State a request of {most} or less in place of the default, or {other}.")
        }
        _ if !resources::can_overcommit(total.resource) => {
            format!("Ask for {most} or less, in requests and limits alike, or {other}.")
        }
        [only] if !matches!(only.origin, Origin::Stated) => {
            format!("State a request of {most} or less under `resources.requests`, or {other}.")
        }
        [_] => format!("Lower the request to {most} or less, or {other}."),
        _ => format!("Lower the requests to {most} or less in all, or {other}."),
    }
}

fn without_device(blocked: &Blocked<'_, '_>, resource: &str) -> String {
    let classes = blocked.classes;
    let offering = classes.those(&classes.all(), |class| {
        classes.room(resource).of_class[class] > Some(Quantity::ZERO)
    });
    if !offering.is_empty() {
        let nodes = Nodes::of(classes, &offering);
        let cure = if blocked.conflict.is_per_node {
            "Select only those"
        } else {
            "Let the pod run there"
        };
        return format!(
            "Only {nodes} {} {resource}. {cure}, or remove the request.",
            nodes.verb("has", "have")
        );
    }
    let machines = classes
        .inventory
        .pools
        .iter()
        .flat_map(|pool| &pool.machines);
    let offered: std::collections::BTreeSet<_> = machines
        .flat_map(|machine| machine.allocatable.keys())
        .map(String::as_str)
        .collect();
    match words::did_you_mean(
        resource,
        offered
            .iter()
            .copied()
            .filter(|known| resources::is_extended(known)),
    ) {
        guess if !guess.is_empty() => guess,
        _ if !resources::is_extended(resource) => {
            "Remove the request, or add a node that has it.".to_owned()
        }
        _ => "Remove the request, or add a node that has it. \
              If it only appears at run time, list it under `unknownResources` in a pool file."
            .to_owned(),
    }
}
