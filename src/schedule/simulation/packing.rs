//! Tries every placement of a small scene's lasting pods, by room, host ports and anti-affinity alone.
//! The other filters only rule out more, so if none works here, no order of scheduling does.

use super::model::Model;
use crate::fit::Fit;
use crate::manifest::quantity::Quantity;

/// Nodes tried for a pod, in all. Beyond it the answer is unknown.
const MOST_STEPS: usize = 50_000;

/// Whether the pods cannot all be placed, and could be without this tenant's.
pub(super) fn is_one_too_many(model: &Model<'_>, tenant: usize) -> bool {
    model.is_exact && fits(model, None) == Fit::No && fits(model, Some(tenant)) == Fit::Yes
}

fn fits(model: &Model<'_>, left_out: Option<usize>) -> Fit {
    let mut actors: Vec<_> = (0..model.actors.len()).collect();
    actors.retain(|&actor| {
        !model.actors[actor].is_transient && Some(model.actors[actor].tenant) != left_out
    });
    // Those with the least choice come first, which ends a hopeless branch early.
    actors.sort_by_key(|&actor| {
        let own = &model.actors[actor];
        (
            own.pinned.is_none(),
            own.allowed.iter().filter(|&&is| is).count(),
            std::cmp::Reverse(&own.needs),
        )
    });
    let pods = actors
        .into_iter()
        .flat_map(|actor| (0..model.actors[actor].replicas).map(move |ordinal| (actor, ordinal)));
    let used = vec![vec![Quantity::ZERO; model.resources.len()]; model.room.len()];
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
    /// Each as its actor and its ordinal.
    pods: Vec<(usize, usize)>,
    /// Where the first of them are.
    nodes: Vec<usize>,
    used: Vec<Vec<Quantity>>,
    steps: usize,
}

impl Search<'_, '_> {
    fn place_the_rest(&mut self) -> Fit {
        let Some(&(actor, ordinal)) = self.pods.get(self.nodes.len()) else {
            return Fit::Yes;
        };
        let own = &self.model.actors[actor];
        let choices = match (&own.pinned, self.nodes.last()) {
            (Some(nodes), _) => nodes[ordinal]..nodes[ordinal] + 1,
            // Replicas are alike, so one order of them is enough.
            (None, Some(&last)) if ordinal > 0 => last..own.allowed.len(),
            (None, _) => 0..own.allowed.len(),
        };
        for node in choices.filter(|&node| own.allowed[node]) {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                return Fit::Unknown;
            }
            if !self.admits(actor, node) {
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

    fn admits(&self, actor: usize, node: usize) -> bool {
        let actors = &self.model.actors;
        let own = &self.model.actors[actor];
        let mut resources = own
            .needs
            .iter()
            .zip(&self.used[node])
            .zip(&self.model.room[node]);
        let clashes = |(&(other, _), &there): (&(usize, usize), &usize)| {
            let repels = |owner: usize, target: usize| {
                let mut terms = actors[owner].anti_affinity.iter();
                !actors[target].is_unfiltered
                    && terms.any(|term| term.selects[target] && term.joins(node, there))
            };
            (there == node && own.shares_port[other])
                || repels(actor, other)
                || repels(other, actor)
        };
        resources.all(|((&need, &used), room)| {
            need == Quantity::ZERO || room.is_none_or(|room| used + need <= room)
        }) && !self.pods.iter().zip(&self.nodes).any(clashes)
    }
}
