//! Spots a scene with nodes to spare, which is most of them, so that it need not be run.

use super::model::{Actor, Model, Term};
use crate::manifest::quantity::Quantity;

/// Every pod finds a node in any order and during any update: of the nodes that could hold the whole scene, it may use
/// more than its rivals can take from it.
pub(super) fn is_ample(model: &Model<'_>) -> bool {
    let actors = &model.actors;
    let is_plain = |actor: &Actor| {
        actor.affinity.is_empty()
            && actor.spread.is_empty()
            && actor.claims.is_empty()
            && actor.anti_affinity.iter().all(is_by_node)
    };
    if !actors.iter().all(is_plain) {
        return false;
    }
    let total = |resource: usize| -> Quantity {
        actors
            .iter()
            .map(|actor| actor.needs[resource].times(most_pods(actor) as u64))
            .sum()
    };
    let totals: Vec<_> = (0..model.resources.len()).map(total).collect();
    let holds = |room: &Vec<Option<_>>| {
        room.iter()
            .zip(&totals)
            .all(|(room, &all)| room.is_none_or(|room| all <= room))
    };
    let holds_all: Vec<_> = model.room.iter().map(holds).collect();
    let shuns = |own: usize, other: usize| {
        actors[own].shares_port[other]
            || actors[own]
                .anti_affinity
                .iter()
                .any(|term| term.selects[other])
    };
    let has_a_node = |own: usize| {
        let mut rivals = (0..actors.len()).filter(|&other| shuns(own, other) || shuns(other, own));
        let suits = |&node: &usize| actors[own].allowed[node] && holds_all[node];
        match &actors[own].pinned {
            Some(nodes) => nodes.iter().all(suits) && rivals.all(|other| other == own),
            None => {
                (0..model.room.len()).filter(suits).count()
                    > rivals.map(|other| most_pods(&actors[other])).sum()
            }
        }
    };
    (0..actors.len()).all(has_a_node)
}

fn most_pods(actor: &Actor) -> usize {
    actor.replicas + actor.allowance.map_or(0, |(surge, _)| surge)
}

fn is_by_node(term: &Term) -> bool {
    term.domains
        .iter()
        .enumerate()
        .all(|(node, domain)| domain.is_none_or(|first| first == node))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::inventory::classes::Outlook;
    use crate::schedule::simulation::run;

    fn random_model(rng: &mut Rng) -> Model<'static> {
        let nodes = rng.usize(1..9);
        let cast = rng.usize(1..4);
        let ports: Vec<_> = (0..cast).map(|_| rng.u8(..4) == 0).collect();
        let room = (0..nodes)
            .map(|_| {
                [rng.i128(2..20), 100]
                    .map(|units| Some(Quantity::from_units(units)))
                    .into()
            })
            .collect();
        let term = |rng: &mut Rng| {
            let width = if rng.u8(..4) == 0 { 3 } else { 1 };
            Term {
                domains: (0..nodes).map(|node| Some(node - node % width)).collect(),
                selects: (0..cast).map(|_| rng.bool()).collect(),
                is_per_revision: false,
            }
        };
        let actor = |tenant: usize| {
            let allowed: Vec<_> = (0..nodes).map(|_| rng.u8(..5) > 0).collect();
            let pinned: Option<Vec<_>> =
                (rng.u8(..5) == 0).then(|| (0..nodes).filter(|&node| allowed[node]).collect());
            Actor {
                tenant,
                replicas: pinned.as_ref().map_or(rng.usize(1..4), Vec::len),
                allowance: (pinned.is_none() && rng.bool()).then(|| (rng.usize(1..3), 0)),
                pinned,
                is_transient: false,
                runs_once: false,
                is_unfiltered: false,
                spreads_softly: rng.bool(),
                allowed,
                preference: vec![0; nodes],
                needs: [rng.i128(0..4), 1].map(Quantity::from_units).into(),
                displaces: vec![false; cast],
                shares_port: ports.iter().map(|&other| other && ports[tenant]).collect(),
                anti_affinity: rng.bool().then(|| term(rng)).into_iter().collect(),
                affinity: Vec::new(),
                spread: Vec::new(),
                claims: Vec::new(),
            }
        };
        let actors = (0..cast).map(actor).collect();
        Model {
            resources: vec!["cpu", "memory"],
            room,
            zones: vec![None; nodes],
            actors,
            is_exact: true,
        }
    }

    #[test]
    fn a_scene_that_is_passed_over_would_not_have_failed() {
        let ample = (0..4000).map(|seed| (seed, random_model(&mut Rng::with_seed(seed))));
        let ample: Vec<_> = ample.filter(|(_, model)| is_ample(model)).collect();
        assert!(ample.len() > 500, "only {} scenes were ample", ample.len());
        for (seed, model) in &ample {
            assert!(run(model, Outlook::Likely).is_none(), "seed {seed}");
        }
    }
}
