//! Whether rivals leave each other enough: beside DaemonSets, in any order, and in the worst order.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::{Cause, Exclusion, MOST_RIVALS, Rivals, Shortfall, large_groups, rivals};
use crate::inventory::classes::{ClassId, ClassSet, UNBOUNDED};
use crate::manifest::labels::Value;
use crate::schedule::room::{Room, domains};
use crate::schedule::{ClusterState, WorkloadId, confined};

pub(crate) fn exclusions<'a>(cluster: &ClusterState<'a>) -> Vec<Exclusion<'a>> {
    let rivals = rivals(cluster);
    let mut search = Search {
        cluster,
        found: Vec::new(),
        involved: index_vec::index_vec![false; cluster.workloads.len()],
        open: FxHashMap::default(),
    };
    rivals
        .iter()
        .for_each(|(key, rivals)| search.held_by_daemons(key, rivals));
    for (key, mut members) in large_groups(cluster) {
        members.retain(|&member| search.is_contender(member));
        if let Some(rivals) = rivals.get(key) {
            search.check_group(key, rivals, &members, &mut Needs::default());
        }
    }
    rivals
        .iter()
        .for_each(|(key, rivals)| search.too_few_domains(key, rivals));
    rivals
        .iter()
        .for_each(|(key, rivals)| search.by_order(key, rivals));
    search.found
}

/// For each workload, the least number of domains that it needs, and the classes of those that it can use.
type Needs = FxHashMap<WorkloadId, (u64, ClassSet)>;

struct Search<'s, 'a> {
    cluster: &'s ClusterState<'a>,
    found: Vec<Exclusion<'a>>,
    /// Part of a finding already.
    involved: IndexVec<WorkloadId, bool>,
    /// What DaemonSets leave to a workload, where that is less than all of its room.
    open: FxHashMap<WorkloadId, ClassSet>,
}

impl<'a> Search<'_, 'a> {
    fn open(&self, workload: WorkloadId) -> &ClassSet {
        self.open
            .get(&workload)
            .unwrap_or(&self.cluster.workloads[workload].placement.room)
    }

    fn is_daemon(&self, workload: WorkloadId) -> bool {
        self.cluster.workloads[workload].spec.per_node
    }

    fn is_contender(&self, workload: WorkloadId) -> bool {
        !self.involved[workload]
            && !self.is_daemon(workload)
            && self.cluster.workloads[workload].holds_room()
    }

    fn report(
        &mut self,
        loser: WorkloadId,
        rivals: Vec<(WorkloadId, Cause<'a>)>,
        key: &'a str,
        shortfall: Shortfall,
    ) {
        self.involved[loser] = true;
        self.found.push(Exclusion {
            loser,
            rivals,
            key,
            shortfall,
        });
    }

    /// The classes that have the key, with every class that shares a domain with one of those that pass `spreads`.
    fn widened(&self, key: &str, set: &ClassSet, spreads: impl Fn(ClassId) -> bool) -> ClassSet {
        let mut wide = self.cluster.classes.none();
        for (value, part) in &self.cluster.classes.column(key).by_value {
            match value {
                Value::Is(_) if part.intersection(set).any(&spreads) => wide.union_with(part),
                Value::Absent | Value::Unknown => {}
                _ => wide.extend(part.intersection(set)),
            }
        }
        wide
    }

    fn held_by_daemons(&mut self, key: &'a str, rivals: &Rivals<'a>) {
        let cluster = self.cluster;
        let on_nodes = |workload: WorkloadId| cluster.workloads[workload].daemon_nodes();
        for (&place, own) in rivals {
            let workload = &cluster.workloads[place];
            let wanted = if self.is_daemon(place) {
                on_nodes(place)
            } else {
                self.open(place).clone()
            };
            let mut held = cluster.classes.none();
            let mut holders = Vec::new();
            for (&rival, &cause) in own.iter().take(MOST_RIVALS) {
                let comes_first = !self.is_daemon(place) || cluster.loser(&[place, rival]) == place;
                if self.is_daemon(rival)
                    && cluster.workloads[rival].holds_room()
                    && !self.involved[rival]
                    && comes_first
                {
                    let theirs = &self.widened(key, &on_nodes(rival), |class| {
                        cluster.classes.classes[class].sure > 0
                    }) & &wanted;
                    holders.extend((!theirs.is_subset(&held)).then_some((rival, cause)));
                    held.union_with(&theirs);
                }
            }
            if holders.is_empty() || self.involved[place] || cluster.may_go_first(workload) {
                continue;
            }
            let left = &wanted ^ &held;
            let room = if self.is_daemon(place) {
                Some(0)
            } else {
                Room::new(cluster, workload)
                    .short_of(workload.scale.least, &left)
                    .map(|bound| bound.pods)
            };
            match (
                room,
                holders
                    .iter()
                    .find(|(rival, _)| workload.displaces(&cluster.workloads[*rival])),
            ) {
                (Some(room), Some(&(daemon, cause))) => self.report(
                    daemon,
                    vec![(place, cause)],
                    key,
                    Shortfall::Held { nodes: held, room },
                ),
                (Some(room), None) => {
                    self.report(place, holders, key, Shortfall::Held { nodes: held, room })
                }
                (None, _) => drop(self.open.insert(place, left)),
            }
        }
    }

    /// Each kind of domain that a workload can use, as the pods that one holds, how many there are, and one of its classes.
    /// With them, the pods that need no domain since they fit on nodes without the key.
    fn offers(&self, workload: WorkloadId, key: &str) -> (Vec<(u64, u64, ClassId)>, u64) {
        let room = Room::new(self.cluster, &self.cluster.workloads[workload]);
        let (domains, outside) = domains(self.cluster, key, self.open(workload));
        let count = |each_node, class: ClassId| {
            if each_node {
                self.cluster.classes.classes[class].most
            } else {
                1
            }
        };
        let mut offers: Vec<_> = domains
            .iter()
            .map(|domain| {
                (
                    room.in_domain(key, domain, UNBOUNDED),
                    count(domain.is_each_node, domain.classes[0]),
                    domain.classes[0],
                )
            })
            .collect();
        offers.retain(|&(holds, ..)| holds > 0);
        offers.sort_unstable_by(|a, b| b.cmp(a));
        (offers, room.held_by(outside, UNBOUNDED))
    }

    fn domains_needed(&self, workload: WorkloadId, key: &str) -> u64 {
        let (offers, outside) = self.offers(workload, key);
        let mut left = self.cluster.workloads[workload]
            .scale
            .least
            .saturating_sub(outside);
        let taken = offers.into_iter().map(|(holds, count, _)| {
            let taken = left.div_ceil(holds).min(count);
            left = left.saturating_sub(taken.saturating_mul(holds));
            taken
        });
        taken.sum()
    }

    fn count_domains(&self, key: &str, nodes: &ClassSet) -> u64 {
        let (each_node, shared): (Vec<_>, Vec<_>) = domains(self.cluster, key, nodes)
            .0
            .into_iter()
            .partition(|domain| domain.is_each_node);
        let mut own = self.cluster.classes.none();
        own.extend(each_node.into_iter().flat_map(|domain| domain.classes));
        self.cluster
            .classes
            .most_nodes(&own)
            .saturating_add(shared.len() as u64)
    }

    /// Looks at groups in which every two are rivals, since each of those needs domains of its own.
    fn too_few_domains(&mut self, key: &'a str, rivals: &Rivals<'a>) {
        let mut needs = Needs::default();
        let mut seen = rustc_hash::FxHashSet::default();
        for (&place, own) in rivals {
            let contenders: Vec<_> = own
                .keys()
                .copied()
                .filter(|&rival| self.is_contender(rival))
                .take(MOST_RIVALS)
                .collect();
            for &first in contenders.iter().take(4) {
                let mut group = vec![place, first];
                for &next in &contenders {
                    group.extend(
                        group
                            .iter()
                            .all(|member| rivals[member].contains_key(&next))
                            .then_some(next),
                    );
                }
                group.sort_unstable();
                if !group.iter().all(|&member| self.is_contender(member))
                    || !seen.insert(group.clone())
                {
                    continue;
                }
                self.check_group(key, rivals, &group, &mut needs);
            }
        }
    }

    fn check_group(
        &mut self,
        key: &'a str,
        rivals: &Rivals<'a>,
        group: &[WorkloadId],
        needs: &mut Needs,
    ) {
        for &member in group {
            needs.entry(member).or_insert_with(|| {
                (
                    self.domains_needed(member, key),
                    self.widened(key, self.open(member), |_| true),
                )
            });
        }
        let sets: Vec<_> = group.iter().map(|member| &needs[member].1).collect();
        for (nodes, within) in confined::groups(&sets) {
            let members: Vec<_> = within
                .into_iter()
                .map(|place| group[place])
                .filter(|member| needs[member].0 > 0)
                .collect();
            let needed = members.iter().map(|member| needs[member].0).sum();
            let available = self.count_domains(key, &nodes);
            if needed > available && members.len() > 1 {
                let loser = self.cluster.loser(&members);
                let others = members
                    .iter()
                    .filter_map(|member| Some((*member, *rivals.get(&loser)?.get(member)?)))
                    .collect();
                members
                    .iter()
                    .for_each(|&member| self.involved[member] = true);
                return self.report(
                    loser,
                    others,
                    key,
                    Shortfall::Domains {
                        nodes,
                        needed,
                        available,
                    },
                );
            }
        }
    }

    /// Lets one rival take, pod by pod, the domains that are worth most to the other.
    fn by_order(&mut self, key: &'a str, rivals: &Rivals<'a>) {
        for (&place, own) in rivals.iter().rev() {
            let workload = &self.cluster.workloads[place];
            let may_block = |rival: WorkloadId| {
                self.is_contender(rival) && !workload.displaces(&self.cluster.workloads[rival])
            };
            let blockers: Vec<_> = own
                .iter()
                .filter(|&(&rival, _)| may_block(rival))
                .take(MOST_RIVALS / 4)
                .collect();
            if self.involved[place] || self.is_daemon(place) || blockers.is_empty() {
                continue;
            }
            let (offers, outside) = self.offers(place, key);
            let room_after = |rival: WorkloadId| {
                let theirs = &self.cluster.workloads[rival];
                let reach = self.widened(key, self.open(rival), |_| true);
                let stays_together = theirs
                    .pod
                    .required_affinity()
                    .any(|peers| peers.topology_key == key);
                let mut pods = if stays_together {
                    1
                } else {
                    theirs.scale.least
                };
                let kept = offers.iter().map(|&(holds, count, class)| {
                    let lost = if reach.contains(class) {
                        pods.min(count)
                    } else {
                        0
                    };
                    pods -= lost;
                    holds.saturating_mul(count - lost)
                });
                kept.fold(outside, u64::saturating_add)
            };
            let mut outcomes = blockers
                .into_iter()
                .map(|(&rival, &cause)| (rival, cause, room_after(rival)));
            if let Some((rival, cause, room)) =
                outcomes.find(|&(.., room)| room < workload.scale.least)
            {
                self.report(
                    place,
                    vec![(rival, cause)],
                    key,
                    Shortfall::ByOrder { room },
                );
            }
        }
    }
}
