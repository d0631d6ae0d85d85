//! Spots a cluster with nodes to spare, which is most of them, so that it need not be run.

use super::model::{Model, PodGroup, Term};
use crate::manifest::quantity::Quantity;
use crate::schedule::simulation::model::{GroupId, NodeId, NodeSet};

/// Every pod finds a node in any order and during any update: of the nodes that could hold the whole cluster, it may use
/// more than its rivals can take from it.
pub(super) fn is_ample(model: &Model<'_>) -> bool {
    let groups = &model.groups;
    let is_plain = |group: &PodGroup| {
        group.affinity.is_empty()
            && group.spread.is_empty()
            && group.claims.is_empty()
            && group.anti_affinity.iter().all(is_by_node)
    };
    if !groups.iter().all(is_plain) {
        return false;
    }
    let total = |resource: usize| -> Quantity {
        groups
            .iter()
            .map(|group| group.needs[resource].times(most_pods(group) as u64))
            .sum()
    };
    let totals: Vec<_> = (0..model.resources.len()).map(total).collect();
    let holds = |room: &Vec<Option<_>>| {
        room.iter()
            .zip(&totals)
            .all(|(room, &all)| room.is_none_or(|room| all <= room))
    };
    let holds_all: NodeSet = model.room.iter().map(holds).collect();
    let are_rivals = |a: GroupId, b: GroupId| {
        groups[a].shares_port[b] || model.terms_between(a, b).next().is_some()
    };
    let has_a_node = |own: GroupId| {
        let mut rivals = groups.indices().filter(|&other| are_rivals(own, other));
        let suits = |&node: &NodeId| groups[own].allowed[node] && holds_all[node];
        match &groups[own].pinned {
            Some(nodes) => nodes.iter().all(suits) && rivals.all(|other| other == own),
            None => {
                model.room.indices().filter(suits).count()
                    > rivals.map(|other| most_pods(&groups[other])).sum::<usize>()
            }
        }
    };
    groups.indices().all(has_a_node)
}

fn most_pods(group: &PodGroup) -> usize {
    group.replicas + group.allowance.map_or(0, |(surge, _)| surge)
}

fn is_by_node(term: &Term) -> bool {
    term.domains
        .iter_enumerated()
        .all(|(node, domain)| domain.is_none_or(|first| first == node))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::inventory::classes::Mode;
    use crate::schedule::WorkloadId;
    use crate::schedule::simulation::{Stay, simulate};

    fn random_model(rng: &mut Rng) -> Model<'static> {
        let nodes = rng.usize(1..9);
        let members = rng.usize(1..4);
        let ports: Vec<_> = (0..members).map(|_| rng.u8(..4) == 0).collect();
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
                domains: (0..nodes)
                    .map(|node| Some(NodeId::new(node - node % width)))
                    .collect(),
                selects: (0..members).map(|_| rng.bool()).collect(),
                is_per_revision: false,
            }
        };
        let group = |workload: usize| {
            let allowed: NodeSet = (0..nodes).map(|_| rng.u8(..5) > 0).collect();
            let pinned: Option<Vec<_>> = (rng.u8(..5) == 0)
                .then(|| allowed.indices().filter(|&node| allowed[node]).collect());
            PodGroup {
                workload: WorkloadId::new(workload),
                replicas: pinned.as_ref().map_or(rng.usize(1..4), Vec::len),
                allowance: (pinned.is_none() && rng.bool()).then(|| (rng.usize(1..3), 0)),
                pinned,
                stay: Stay::ForGood,
                is_unfiltered: false,
                spreads_softly: rng.bool(),
                allowed,
                preference: vec![0; nodes].into(),
                needs: [rng.i128(0..4), 1].map(Quantity::from_units).into(),
                displaces: vec![false; members].into(),
                shares_port: ports
                    .iter()
                    .map(|&other| other && ports[workload])
                    .collect(),
                anti_affinity: rng.bool().then(|| term(rng)).into_iter().collect(),
                affinity: Vec::new(),
                spread: Vec::new(),
                claims: Vec::new(),
            }
        };
        let groups = (0..members).map(group).collect();
        Model {
            resources: vec!["cpu", "memory"],
            room,
            zones: vec![None; nodes].into(),
            groups,
            is_exact: true,
        }
    }

    #[test]
    fn a_scene_that_is_passed_over_would_not_have_failed() {
        let ample = (0..4000).map(|seed| (seed, random_model(&mut Rng::with_seed(seed))));
        let ample: Vec<_> = ample.filter(|(_, model)| is_ample(model)).collect();
        assert!(ample.len() > 500, "only {} scenes were ample", ample.len());
        for (seed, model) in &ample {
            assert!(simulate(model, Mode::Likely).is_none(), "seed {seed}");
        }
    }
}
