//! Every reason why some nodes do not take a pod, for `podlint fit --why`.

use serde::Serialize;

use super::blocked::place;
use super::{amount, named_amount};
use crate::inventory::classes::{ClassSet, Classes};
use crate::manifest::admission::Admitted;
use crate::manifest::labels::Value;
use crate::schedule::constraints::taints::repels;
use crate::schedule::filter::{Constraint, Filter, Placement};
use crate::source::Span;
use crate::words;

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Blocker {
    pub reach: Reach,
    pub message: String,
    /// Where the pod asks for it, or the node has the taint.
    #[serde(skip)]
    pub span: Span,
}

/// Which of the nodes it keeps the pod from.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reach {
    All,
    Some,
    Unknown,
}

pub(crate) fn blockers(
    classes: &Classes<'_>,
    admitted: &Admitted<'_>,
    placement: &Placement<'_>,
    among: &ClassSet,
) -> Vec<Blocker> {
    let mut blockers = Vec::new();
    for filter in placement
        .filters
        .iter()
        .filter(|filter| !among.is_subset(&filter.fits.sure))
    {
        let mut failing = classes.those(among, |class| !filter.fits.possible.contains(class));
        let reach = match failing.len() {
            0 => Reach::Unknown,
            some if some < among.len() => Reach::Some,
            _ => Reach::All,
        };
        if reach == Reach::Unknown {
            failing = classes.those(among, |class| !filter.fits.sure.contains(class));
        }
        let mut said = Vec::new();
        if matches!(filter.constraint, Constraint::Taints) {
            for taint in failing
                .iter()
                .flat_map(|class| &classes.classes[class].pool().taints)
                .filter(|taint| repels(admitted, classes, taint))
            {
                let message = if taint.is_cordon() {
                    "the node is cordoned".to_owned()
                } else {
                    format!("it does not tolerate the taint {taint}")
                };
                if said.iter().all(|(own, _)| *own != message) {
                    said.push((message, taint.span));
                }
            }
        }
        if said.is_empty() {
            said.push((
                message(classes, admitted, filter, &failing),
                place(admitted, filter),
            ));
        }
        blockers.extend(said.into_iter().map(|(message, span)| Blocker {
            reach,
            message,
            span,
        }));
    }
    blockers
}

fn message(
    classes: &Classes<'_>,
    admitted: &Admitted<'_>,
    filter: &Filter<'_>,
    failing: &ClassSet,
) -> String {
    let largest = |resource: &str| {
        let room = classes.room(resource);
        failing
            .iter()
            .map(|class| room.of_class[class])
            .collect::<Option<Vec<_>>>()
            .and_then(|sizes| sizes.into_iter().max())
    };
    match filter.constraint {
        Constraint::Fargate => super::on_demand::by_fargate(classes, admitted),
        Constraint::MinValues => {
            "it leaves the NodePool fewer kinds of machine than its `minValues` ask for".to_owned()
        }
        Constraint::NodeName(name) => format!("it is bound to the node {name}"),
        Constraint::Label(requirement, None) => format!(
            "it needs {requirement}, and {}",
            held(classes, requirement.column(), failing)
        ),
        Constraint::Label(requirement, Some(by)) => format!(
            "{by} makes it need {requirement}, and {}",
            held(classes, requirement.column(), failing)
        ),
        Constraint::Terms(selector) => {
            let term = |term: &crate::manifest::labels::Term| words::all_of(&term.requirements);
            format!(
                "it needs one of these terms: {}",
                Vec::from_iter(selector.terms.iter().map(term)).join("; ")
            )
        }
        Constraint::Taints => {
            "the nodes' taints, or its tolerations, are not known in full".to_owned()
        }
        Constraint::Resource(total) => {
            let offer = largest(total.resource)
                .map_or("what a node offers is not known".to_owned(), |room| {
                    format!("a node offers {}", amount(room, total.resource))
                });
            format!(
                "it needs {}, and {offer}",
                named_amount(total.quantity, total.resource)
            )
        }
        Constraint::Devices(_) => "it needs devices that its claims select".to_owned(),
        Constraint::Volume(_) => "it needs a volume that the nodes can reach".to_owned(),
        Constraint::StorageCapacity(_) => "it needs room for a new volume".to_owned(),
        Constraint::Attachments(attachments) => {
            let most = largest(attachments.resource)
                .map_or("an unknown number".to_owned(), |most| {
                    most.show(attachments.resource)
                });
            format!(
                "it attaches {}, and a node takes {most}",
                words::count(attachments.volumes.len(), "volume")
            )
        }
        Constraint::Topology(peers) => format!(
            "it needs the topology key {}, and {}",
            peers.topology_key,
            held(classes, &peers.topology_key, failing)
        ),
    }
}

/// What the nodes have under a key.
fn held(classes: &Classes<'_>, key: &str, nodes: &ClassSet) -> String {
    let column = classes.column(key);
    let values: Vec<_> = column
        .values()
        .filter(|(_, set)| !set.is_disjoint(nodes))
        .map(|(value, _)| value)
        .collect();
    match nodes.first().map(|class| column.of_class[class]) {
        _ if !values.is_empty() => format!("the nodes have {key}={}", words::either(values)),
        Some(Value::Absent) => "the nodes have no such label".to_owned(),
        Some(Value::Unnamed) => "the nodes have other values".to_owned(),
        _ => "the nodes' value is not known".to_owned(),
    }
}
