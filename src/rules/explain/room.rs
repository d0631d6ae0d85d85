//! The room on a node in words: its size, and what DaemonSets take of it.

use super::{amount, one_node, request};
use crate::inventory::classes::{ClassId, ClassSet, Classes, Mode};
use crate::manifest::admission::sizes::Total;
use crate::manifest::pod::Role;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::schedule::constraints::resources::need_of;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};
use crate::source::Span;
use crate::words;

fn hedge(classes: &Classes<'_>, class: ClassId, resource: &str) -> &'static str {
    match classes.mode {
        _ if classes.classes[class]
            .size(resource)
            .is_none_or(|size| !size.is_estimate()) =>
        {
            ""
        }
        Mode::Proof => "at most ",
        Mode::Likely => "about ",
    }
}

/// "1930m", "at most 8Gi", "1720m after 210m reserved".
pub(crate) fn size(classes: &Classes<'_>, class: ClassId, resource: &str) -> String {
    let reserved = classes.classes[class].pool().reserved.get(resource);
    format!(
        "{}{}{}",
        hedge(classes, class, resource),
        amount(
            classes.room(resource).of_class[class].unwrap_or_default(),
            resource
        ),
        reserved
            .map(|(reserved, _)| format!(" after {} reserved", reserved.show(resource)))
            .unwrap_or_default()
    )
}

/// Notes on the inventory's lines that set a node's size.
pub(crate) fn size_notes(
    classes: &Classes<'_>,
    class: ClassId,
    resource: &str,
) -> Vec<(Span, String)> {
    let own = &classes.classes[class];
    if let Some(driver) = resources::attached_by(resource) {
        let limit = own.pool().volume_limits.get(driver);
        return Vec::from_iter(
            limit.map(|&(most, span)| (span, format!("{} attaches at most {most}", one_node(own)))),
        );
    }
    let reserved = own.pool().reserved.get(resource);
    let left = classes.room(resource).of_class[class].unwrap_or_default();
    let whole = amount(
        left + reserved.map_or(Quantity::ZERO, |&(reserved, _)| reserved),
        resource,
    );
    let offers = format!(
        "{} offers {}{whole}",
        one_node(own),
        hedge(classes, class, resource)
    );
    if resources::which_devices(resource).is_some() {
        return vec![(own.pool().span, offers)];
    }
    let offered = own.size(resource).map(|stated| (stated.span, offers));
    offered
        .into_iter()
        .chain(reserved.map(|&(_, span)| (span, "taken on each node".to_owned())))
        .collect()
}

/// Notes on how many nodes the first few pools have. A dump has no line that says so.
pub(crate) fn count_notes(classes: &Classes<'_>, among: &ClassSet) -> Vec<(Span, String)> {
    let mut pools: Vec<_> = among
        .iter()
        .map(|class| classes.classes[class].pool())
        .filter(|pool| !pool.is_node)
        .collect();
    pools.dedup_by_key(|pool| pool.span);
    let notes = pools.into_iter().filter_map(|pool| {
        let Some(most) = pool.count.max else {
            let (_, limit) = pool.limits.get("cpu").or(pool.limits.values().next())?;
            return Some((*limit, "counts the whole of each node".to_owned()));
        };
        let verb = if most == pool.count.min {
            "has"
        } else {
            "grows to"
        };
        Some((pool.span, format!("{verb} {}", words::count(most, "node"))))
    });
    notes.take(3).collect()
}

pub(crate) fn init_hint(total: &Total<'_>) -> &'static str {
    let is_init = total
        .parts
        .iter()
        .filter_map(|part| part.container)
        .any(|container| container.role == Role::Init);
    if is_init {
        "An init container's request stays reserved for as long as the pod lives."
    } else {
        ""
    }
}

/// "DaemonSets take 125m (proxy 100m and cni 25m)" if any do, with a note at each of the largest.
pub(crate) fn daemon_share(
    cluster: &ClusterState<'_>,
    resource: &str,
    daemons: impl Iterator<Item = WorkloadId>,
) -> (Option<String>, Vec<(Span, String)>) {
    let share = |daemon: WorkloadId| {
        need_of(&cluster.workloads[daemon], resource).map(|need| (&cluster.workloads[daemon], need))
    };
    let mut shares: Vec<_> = daemons.filter_map(share).collect();
    shares.sort_by_key(|&(_, need)| std::cmp::Reverse(need));
    let taken = amount(shares.iter().map(|&(_, need)| need).sum(), resource);
    let each = shares
        .iter()
        .map(|(daemon, need)| match &daemon.deployed.object.meta.name {
            name if resource == "pods" || shares.len() == 1 => name.to_string(),
            name => format!("{name} {}", need.show(resource)),
        });
    let text = match shares.len() {
        0 => None,
        1 => Some(format!("DaemonSet {} takes {taken}", words::list(each))),
        _ => Some(format!("DaemonSets take {taken} ({})", words::list(each))),
    };
    let note = |&(daemon, need): &(&ClusterWorkload<'_>, Quantity)| {
        (
            request(daemon, resource).0,
            format!("{} takes {}", daemon.id(), amount(need, resource)),
        )
    };
    // No line of a DaemonSet says that it takes a pod slot.
    (
        text,
        shares
            .iter()
            .take(if resource == "pods" { 0 } else { 3 })
            .map(note)
            .collect(),
    )
}
