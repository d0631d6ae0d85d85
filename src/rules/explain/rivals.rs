//! What anti-affinity-conflict and host-port-conflict both say of an exclusion.

use super::{Nodes, room, unit};
use crate::schedule::exclusion::{Exclusion, Shortfall};
use crate::schedule::{ClusterState, ClusterWorkload};
use crate::source::Span;
use crate::words;

pub(crate) struct Phrases {
    /// The consequence, which names the rivals.
    pub lead: String,
    /// Why what is left is too little.
    pub shortfall: String,
    pub help: String,
    /// On the size of the pools that they compete for.
    pub notes: Vec<(Span, String)>,
    pub is_proved: bool,
}

pub(crate) fn phrases(cluster: &ClusterState<'_>, exclusion: &Exclusion<'_>) -> Phrases {
    let loser = &cluster.workloads[exclusion.loser];
    let unit = unit(exclusion.key);
    let rivals = || {
        exclusion
            .rivals
            .iter()
            .map(|&(rival, _)| &cluster.workloads[rival])
    };
    let names = words::list(rivals().map(|rival| rival.id()));
    let who_loses = if rivals().all(|rival| rival.displaces(loser)) {
        "This one has the lower priority, so it loses."
    } else {
        "Whichever is scheduled last loses."
    };
    let room_for = |room: u64| {
        if room == 0 {
            "no room".to_owned()
        } else {
            format!("room for only {room} of its {} replicas", loser.scale.least)
        }
    };
    let (verb, shortfall, help, is_proved) = match &exclusion.shortfall {
        Shortfall::Held { nodes, room } => {
            let exists = nodes
                .iter()
                .any(|class| cluster.classes.classes[class].exists());
            let nodes = Nodes::of(cluster.classes, nodes);
            match loser.spec.per_node {
                true => (
                    "is kept off nodes by",
                    format!("both select {nodes}"),
                    who_loses.to_owned(),
                    exists,
                ),
                false => (
                    "is kept out by",
                    format!("that rules out {nodes}, and leaves {}", room_for(*room)),
                    String::new(),
                    *room == 0 || loser.is_lasting,
                ),
            }
        }
        Shortfall::Domains {
            nodes,
            needed,
            available,
        } => {
            let help = format!(
                "They can use {}. {who_loses}",
                Nodes::of(cluster.classes, nodes)
            );
            (
                "is kept out by",
                format!(
                    "together they need {}, and can use only {available}",
                    words::count(*needed, unit)
                ),
                help,
                true,
            )
        }
        Shortfall::ByOrder { room } => (
            "may be kept out by",
            format!(
                "if {} scheduled first, there may be {}",
                words::agree(exclusion.rivals.len(), "that is", "those are"),
                room_for(*room)
            ),
            "It depends on the order of scheduling, so this is only a warning.".to_owned(),
            false,
        ),
    };
    let notes = match &exclusion.shortfall {
        Shortfall::Domains { nodes, .. } if unit == "node" => {
            room::count_notes(cluster.classes, nodes)
        }
        _ => Vec::new(),
    };
    Phrases {
        lead: format!("{verb} {names}"),
        shortfall,
        help,
        notes,
        is_proved,
    }
}

pub(crate) fn how_taken(workload: &ClusterWorkload<'_>) -> &'static str {
    if workload.pod.host_network {
        "with hostNetwork, this is a port of the node"
    } else {
        "only one pod on a node can have this port"
    }
}
