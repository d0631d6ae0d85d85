//! The state of one simulated run: which pod is where, and what keeps the next one off each node.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use super::model::{Claim, Model, Skew, Term};
use super::{Failure, Obstacle, score};
use crate::manifest::quantity::Quantity;
use crate::schedule::simulation::model::{GroupId, NodeId, NodeSet};

#[derive(Clone, Copy)]
pub(super) struct Replica {
    pub group: GroupId,
    ordinal: usize,
    pinned: Option<NodeId>,
    pub is_new: bool,
    pub node: Option<NodeId>,
}

#[derive(Clone)]
pub(super) struct Run<'m, 'a> {
    pub model: &'m Model<'a>,
    pub replicas: Vec<Replica>,
    /// By node, then by resource.
    pub used: IndexVec<NodeId, Vec<Quantity>>,
    /// For each claim, by its id and ordinal, the nodes that reach its volume.
    bound: BTreeMap<(usize, usize), NodeSet>,
    taken_volumes: Vec<usize>,
    rng: fastrand::Rng,
}

impl Replica {
    pub(super) fn new(
        group: GroupId,
        ordinal: usize,
        pinned: Option<NodeId>,
        is_new: bool,
    ) -> Self {
        Self {
            group,
            ordinal,
            pinned,
            is_new,
            node: None,
        }
    }

    fn claim_key(self, claim: &Claim) -> (usize, usize) {
        (
            claim.id,
            if claim.is_shared {
                0
            } else {
                self.ordinal * 2 + usize::from(self.is_new)
            },
        )
    }
}

impl Term {
    fn counts(&self, owner: Replica, other: Replica) -> bool {
        self.selects[other.group] && self.spans_revisions(owner, other)
    }

    fn spans_revisions(&self, a: Replica, b: Replica) -> bool {
        !self.is_per_revision || a.is_new == b.is_new
    }
}

impl<'m, 'a> Run<'m, 'a> {
    pub(super) fn new(model: &'m Model<'a>, seed: u64) -> Self {
        let used =
            index_vec::index_vec![vec![Quantity::ZERO; model.resources.len()]; model.room.len()];
        Self {
            model,
            replicas: Vec::new(),
            used,
            bound: BTreeMap::new(),
            taken_volumes: Vec::new(),
            rng: fastrand::Rng::with_seed(seed),
        }
    }

    pub(super) fn placed(&self) -> impl Iterator<Item = (Replica, NodeId)> + Clone {
        self.replicas
            .iter()
            .filter_map(|&replica| Some((replica, replica.node?)))
    }

    pub(super) fn start(&mut self, group: GroupId) {
        let own = &self.model.groups[group];
        let pinned = |ordinal: usize| own.pinned.as_ref().map(|nodes| nodes[ordinal]);
        self.replicas.extend(
            (0..own.replicas).map(|ordinal| Replica::new(group, ordinal, pinned(ordinal), false)),
        );
        self.settle();
    }

    /// Tries every pod that waits until none moves. Preemption only goes down in priority, so this ends.
    pub(super) fn settle(&mut self) {
        let mut moved = true;
        while std::mem::take(&mut moved) {
            let mut stuck = None;
            for place in 0..self.replicas.len() {
                let replica = self.replicas[place];
                if replica.node.is_none()
                    && (replica.pinned.is_some() || stuck != Some(replica.group))
                {
                    if self.schedule(place) || self.preempt(place) {
                        moved = true
                    } else {
                        stuck = Some(replica.group)
                    }
                }
            }
        }
    }

    /// The ReplicaSet controller stops a pod on the most crowded node first.
    pub(super) fn stop_one_old(&mut self, group: GroupId) {
        let mut old: Vec<_> = (0..self.replicas.len())
            .filter(|&place| self.replicas[place].group == group && !self.replicas[place].is_new)
            .collect();
        self.rng.shuffle(&mut old);
        let members = |node| {
            self.replicas
                .iter()
                .filter(|other| other.group == group && other.node == node)
                .count()
        };
        if let Some(place) = old.into_iter().max_by_key(|&place| {
            (
                self.replicas[place].node.is_none(),
                members(self.replicas[place].node),
            )
        }) {
            self.assign(place, None);
            self.replicas.remove(place);
        }
    }

    fn assign(&mut self, place: usize, node: Option<NodeId>) {
        let needs = &self.model.groups[self.replicas[place].group].needs;
        if let Some(old) = std::mem::replace(&mut self.replicas[place].node, node) {
            self.used[old]
                .iter_mut()
                .zip(needs)
                .for_each(|(used, &need)| *used = *used - need);
        }
        if let Some(new) = node {
            self.used[new]
                .iter_mut()
                .zip(needs)
                .for_each(|(used, &need)| *used += need);
        }
    }

    fn candidates(&self, replica: Replica) -> impl Iterator<Item = NodeId> + use<'m> {
        let allowed = &self.model.groups[replica.group].allowed;
        allowed.indices().filter(move |&node| {
            allowed[node] && replica.pinned.is_none_or(|pinned| pinned == node)
        })
    }

    fn schedule(&mut self, place: usize) -> bool {
        let replica = self.replicas[place];
        let obstacles = self.obstacles(replica);
        let mut feasible: Vec<_> = self
            .candidates(replica)
            .filter(|&node| obstacles[node].is_none())
            .collect();
        self.rng.shuffle(&mut feasible);
        let Some(node) = score::best(self, replica, &feasible) else {
            return false;
        };
        self.bind(place, node);
        true
    }

    fn bind(&mut self, place: usize, node: NodeId) {
        let replica = self.replicas[place];
        let model = self.model;
        self.assign(place, Some(node));
        for claim in model.groups[replica.group].claims.iter() {
            if !self.bound.contains_key(&replica.claim_key(claim)) {
                let volume = self.free_volume(claim, node);
                let in_zone = || {
                    model
                        .zones
                        .iter()
                        .map(|&zone| model.zones[node].is_none() || zone == model.zones[node])
                        .collect()
                };
                self.bound.insert(
                    replica.claim_key(claim),
                    volume.map_or_else(in_zone, |(_, reach)| reach.clone()),
                );
                self.taken_volumes.extend(volume.map(|&(id, _)| id));
            }
        }
    }

    fn free_volume<'c>(&self, claim: &'c Claim, node: NodeId) -> Option<&'c (usize, NodeSet)> {
        claim
            .volumes
            .iter()
            .find(|(id, reach)| reach[node] && !self.taken_volumes.contains(id))
    }

    /// Clears the node on which the fewest pods of lower priority must go.
    fn preempt(&mut self, place: usize) -> bool {
        let replica = self.replicas[place];
        let displaces = &self.model.groups[replica.group].displaces;
        let mut options = Vec::new();
        if !displaces.contains(&true) {
            return false;
        }
        for node in self.candidates(replica) {
            let mut victims: Vec<_> = (0..self.replicas.len())
                .filter(|&other| {
                    self.replicas[other].node == Some(node) && displaces[self.replicas[other].group]
                })
                .collect();
            victims.iter().for_each(|&victim| self.assign(victim, None));
            let helps = self.obstacles(replica)[node].is_none();
            victims.retain(|&victim| {
                self.assign(victim, Some(node));
                let must_go = helps && self.obstacles(replica)[node].is_some();
                self.assign(victim, (!must_go).then_some(node));
                must_go
            });
            victims
                .iter()
                .for_each(|&victim| self.assign(victim, Some(node)));
            options.extend(helps.then_some((node, victims)));
        }
        self.rng.shuffle(&mut options);
        let Some((node, victims)) = options.into_iter().min_by_key(|(_, victims)| victims.len())
        else {
            return false;
        };
        victims
            .into_iter()
            .for_each(|victim| self.assign(victim, None));
        self.bind(place, node);
        true
    }

    /// For each node, the first thing that keeps the pod off it.
    fn obstacles(&self, replica: Replica) -> IndexVec<NodeId, Option<Obstacle<'a>>> {
        let model = self.model;
        let own = &self.model.groups[replica.group];
        let mut found = index_vec::index_vec![None; model.room.len()];
        let mut block = |obstacle, is_blocked: &dyn Fn(NodeId) -> bool| {
            found
                .iter_mut_enumerated()
                .filter(|(node, found)| found.is_none() && is_blocked(*node))
                .for_each(|(_, found)| *found = Some(obstacle));
        };
        for (other, there) in self.placed() {
            let theirs = &model.groups[other.group];
            if own.shares_port[other.group] {
                block(Obstacle::HostPort(theirs.workload), &|node| node == there);
            }
            for (term, _) in model.terms_between(replica.group, other.group) {
                if term.spans_revisions(replica, other) {
                    block(Obstacle::AntiAffinity(theirs.workload), &|node| {
                        term.joins(node, there)
                    });
                }
            }
        }
        for (index, &need) in own
            .needs
            .iter()
            .enumerate()
            .filter(|&(_, &need)| need > Quantity::ZERO)
        {
            block(Obstacle::Resource(model.resources[index]), &|node| {
                model.room[node][index].is_some_and(|room| self.used[node][index] + need > room)
            });
        }
        for claim in &own.claims {
            let unbound =
                |node| !claim.volumes.is_empty() && self.free_volume(claim, node).is_none();
            block(Obstacle::Volume, &|node| {
                self.bound
                    .get(&replica.claim_key(claim))
                    .map_or_else(|| unbound(node), |reach| !reach[node])
            });
        }
        for skew in &own.spread {
            let full = self.full_domains(skew, replica);
            block(Obstacle::Spread, &|node| {
                skew.term.domains[node].is_none_or(|domain| full[domain])
            });
        }
        if !own.affinity.is_empty() {
            // A pod counts only if it meets every term. The first pod of a group that meets them itself may go anywhere.
            let meets_all =
                |other: Replica| own.affinity.iter().all(|term| term.counts(replica, other));
            let targets: Vec<_> = self
                .placed()
                .filter(|&(other, _)| meets_all(other))
                .map(|(_, node)| node)
                .collect();
            let is_first = targets.is_empty() && meets_all(replica);
            block(Obstacle::Affinity, &|node| {
                !is_first
                    && !own
                        .affinity
                        .iter()
                        .all(|term| targets.iter().any(|&there| term.joins(node, there)))
            });
        }
        found
    }

    fn full_domains(&self, skew: &Skew, replica: Replica) -> NodeSet {
        let domain = |node: NodeId| {
            if skew.counted[node] {
                skew.term.domains[node]
            } else {
                None
            }
        };
        let mut counts: IndexVec<NodeId, Option<usize>> =
            index_vec::index_vec![None; skew.counted.len()];
        skew.counted
            .indices()
            .filter_map(domain)
            .for_each(|domain| counts[domain] = Some(0));
        for domain in self
            .placed()
            .filter(|&(other, _)| skew.term.counts(replica, other))
            .filter_map(|(_, node)| domain(node))
        {
            counts[domain] = counts[domain].map(|count| count + 1);
        }
        let are_enough = counts.iter().flatten().count() >= skew.min_domains;
        let least = if are_enough {
            counts.iter().flatten().copied().min().unwrap_or(0)
        } else {
            0
        };
        let own = usize::from(skew.term.selects[replica.group]);
        counts
            .into_iter()
            .map(|count| count.unwrap_or(0) + own > least + skew.max_skew)
            .collect()
    }

    pub(super) fn failure(&self, in_rollout: bool) -> Option<Failure<'a>> {
        let waiting = *self
            .replicas
            .iter()
            .find(|replica| replica.node.is_none())?;
        let obstacles = self.obstacles(waiting);
        let mut tally = BTreeMap::new();
        self.candidates(waiting)
            .filter_map(|node| obstacles[node])
            .for_each(|obstacle| *tally.entry(obstacle).or_insert(0) += 1);
        let mut obstacles: Vec<_> = tally.into_iter().collect();
        obstacles.sort_by_key(|&(_, nodes)| std::cmp::Reverse(nodes));
        let own = &self.model.groups[waiting.group];
        let running = self
            .placed()
            .filter(|(other, _)| other.group == waiting.group && other.is_new == waiting.is_new)
            .count();
        let nearby = self
            .placed()
            .filter(|&(other, node)| other.group != waiting.group && own.allowed[node]);
        let neighbours: BTreeSet<_> = nearby
            .map(|(other, _)| self.model.groups[other.group].workload)
            .collect();
        let neighbours = neighbours.into_iter().collect();
        Some(Failure {
            workload: own.workload,
            obstacles,
            running,
            wanted: own.replicas,
            in_rollout,
            neighbours,
            is_proved: false,
        })
    }
}
