//! Tries every placement of a small cluster's lasting pods, by room, host ports and anti-affinity alone.
//! The other filters only rule out more, so if none works here, no order of scheduling does.

use index_vec::IndexVec;

use super::model::Model;
use crate::fit::Fit;
use crate::manifest::quantity::Quantity;
use crate::schedule::WorkloadId;
use crate::schedule::simulation::model::{GroupId, NodeId, Stay};

/// Nodes tried for a pod, in all. Beyond it the answer is unknown.
const MOST_STEPS: usize = 50_000;

/// Whether the pods cannot all be placed, and could be without this workload's.
pub(super) fn is_one_too_many(model: &Model<'_>, workload: WorkloadId) -> bool {
    model.is_exact && fits(model, None) == Fit::No && fits(model, Some(workload)) == Fit::Yes
}

fn fits(model: &Model<'_>, left_out: Option<WorkloadId>) -> Fit {
    let mut groups: Vec<_> = model.groups.indices().collect();
    groups.retain(|&group| {
        model.groups[group].stay == Stay::ForGood && Some(model.groups[group].workload) != left_out
    });
    // Those with the least choice come first, which ends a hopeless branch early.
    groups.sort_by_key(|&group| {
        let own = &model.groups[group];
        (
            own.pinned.is_none(),
            own.allowed.iter().filter(|&&is| is).count(),
            std::cmp::Reverse(&own.needs),
        )
    });
    let pods = groups
        .into_iter()
        .flat_map(|group| (0..model.groups[group].replicas).map(move |ordinal| (group, ordinal)));
    let used = index_vec::index_vec![vec![Quantity::ZERO; model.resources.len()]; model.room.len()];
    Search {
        model,
        pods: pods.collect(),
        nodes: Vec::new(),
        used,
        steps: 0,
    }
    .place_the_rest()
}

struct Search<'m, 'a> {
    model: &'m Model<'a>,
    /// Each as its group and its ordinal.
    pods: Vec<(GroupId, usize)>,
    /// Where the first of them are.
    nodes: Vec<NodeId>,
    used: IndexVec<NodeId, Vec<Quantity>>,
    steps: usize,
}

impl Search<'_, '_> {
    fn place_the_rest(&mut self) -> Fit {
        let Some(&(group, ordinal)) = self.pods.get(self.nodes.len()) else {
            return Fit::Yes;
        };
        let own = &self.model.groups[group];
        let is_choice = |node: NodeId, last: Option<NodeId>| match &own.pinned {
            Some(nodes) => node == nodes[ordinal],
            // Replicas are alike, so one order of them is enough.
            None => ordinal == 0 || Some(node) >= last,
        };
        let last = self.nodes.last().copied();
        for node in own
            .allowed
            .indices()
            .filter(|&node| own.allowed[node] && is_choice(node, last))
        {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Fit::Unknown;
            }
            if !self.admits(group, node) {
                continue;
            }
            self.nodes.push(node);
            self.used[node]
                .iter_mut()
                .zip(&own.needs)
                .for_each(|(used, &need)| *used += need);
            let rest = self.place_the_rest();
            if rest != Fit::No {
                return rest;
            }
            self.used[node]
                .iter_mut()
                .zip(&own.needs)
                .for_each(|(used, &need)| *used = *used - need);
            self.nodes.pop();
        }
        Fit::No
    }

    fn admits(&self, group: GroupId, node: NodeId) -> bool {
        let groups = &self.model.groups;
        let own = &self.model.groups[group];
        let mut resources = own
            .needs
            .iter()
            .zip(&self.used[node])
            .zip(&self.model.room[node]);
        let clashes = |(&(other, _), &there): (&(GroupId, usize), &NodeId)| {
            let mut terms = self.model.terms_between(group, other);
            (there == node && own.shares_port[other])
                || terms
                    .any(|(term, target)| !groups[target].is_unfiltered && term.joins(node, there))
        };
        resources.all(|((&need, &used), room)| {
            need == Quantity::ZERO || room.is_none_or(|room| used + need <= room)
        }) && !self.pods.iter().zip(&self.nodes).any(clashes)
    }
}
