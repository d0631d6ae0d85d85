//! Workloads that may not share a node or a zone, by anti-affinity or a host port, and whether that
//! leaves enough.
//!
//! Two shortfalls are proofs. A DaemonSet has a pod on each node that it selects, so its rivals can
//! never use those domains. And workloads of which every two are rivals each need domains of their
//! own, so the least that each needs can be added up.

mod search;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
pub(crate) use search::exclusions;

use super::constraints::anti_affinity;
use super::{ClusterState, ClusterWorkload};
use crate::inventory::classes::ClassSet;
use crate::manifest::names::NODE_NAME;
use crate::manifest::pod::Peers;
use crate::schedule::WorkloadId;
use crate::schedule::constraints::host_ports::{HostPort, host_ports};
use crate::yaml::Text;

/// The rivals looked at for one term or port, which keeps the cost from growing with workloads times workloads.
const MOST_RIVALS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Cause<'a> {
    /// The term of this workload.
    Term(WorkloadId, &'a Peers),
    /// This workload's port, and the rival's.
    Ports(WorkloadId, HostPort<'a>, HostPort<'a>),
}

pub(crate) struct Exclusion<'a> {
    pub loser: WorkloadId,
    pub rivals: Vec<(WorkloadId, Cause<'a>)>,
    pub key: &'a str,
    pub shortfall: Shortfall,
}

pub(crate) enum Shortfall {
    /// DaemonSets hold these classes, and the rest have room for only so many pods.
    Held { nodes: ClassSet, room: u64 },
    /// In every order, the workloads need more domains than they have.
    Domains {
        nodes: ClassSet,
        needed: u64,
        available: u64,
    },
    /// If the rival is placed first, it may leave room for only so many.
    ByOrder { room: u64 },
}

/// Under one topology key, each workload's rivals.
type Rivals<'a> = BTreeMap<WorkloadId, BTreeMap<WorkloadId, Cause<'a>>>;

fn rivals<'a>(cluster: &ClusterState<'a>) -> BTreeMap<&'a str, Rivals<'a>> {
    let mut by_key = BTreeMap::<_, Rivals<'_>>::new();
    let mut link = |key, a: WorkloadId, b: WorkloadId, cause| {
        let rivals = by_key.entry(key).or_default();
        rivals.entry(a).or_default().entry(b).or_insert(cause);
        rivals.entry(b).or_default().entry(a).or_insert(cause);
    };
    let mut order: Vec<_> = cluster
        .workloads
        .indices()
        .filter(|&place| cluster.workloads[place].needs_room())
        .collect();
    order.sort_by_key(|&place| !cluster.workloads[place].spec.per_node);
    let may_meet = |place: WorkloadId, other: WorkloadId| {
        let rival = &cluster.workloads[other];
        other != place
            && rival.needs_room()
            && (rival.is_lasting || cluster.workloads[place].is_lasting)
    };
    let by_terms = |&place: &WorkloadId| {
        let workload = &cluster.workloads[place];
        let mut found = Vec::new();
        for peers in anti_affinity::terms(workload.pod) {
            let separated = anti_affinity::rivals(cluster, workload, peers);
            let others = separated.filter(|&other| may_meet(place, other));
            found.extend(others.take(MOST_RIVALS).map(|other| (peers, other)));
        }
        found
    };
    let separated: Vec<_> = order.par_iter().with_min_len(16).map(by_terms).collect();
    let mut holders = FxHashMap::<_, Vec<(WorkloadId, HostPort<'_>)>>::default();
    for (place, separated) in order.into_iter().zip(separated) {
        let workload = &cluster.workloads[place];
        for (peers, other) in separated {
            link(
                peers.topology_key.as_str(),
                place,
                other,
                Cause::Term(place, peers),
            );
        }
        for port in host_ports(workload.pod) {
            let earlier = holders
                .entry((port.number.value, port.protocol))
                .or_default();
            let meets = |other: WorkloadId| {
                may_meet(place, other)
                    && !cluster.workloads[other]
                        .placement
                        .room
                        .is_disjoint(&workload.placement.room)
            };
            for &(other, theirs) in earlier
                .iter()
                .take(MOST_RIVALS * 32)
                .filter(|&&(other, theirs)| port.clashes(theirs) && meets(other))
                .take(MOST_RIVALS)
            {
                link(NODE_NAME, place, other, Cause::Ports(place, port, theirs));
            }
            earlier.push((place, port));
        }
    }
    by_key
}

/// Groups too large for `rivals` to hold whole, in which all have one port, or one term that selects them all.
fn large_groups<'a>(cluster: &ClusterState<'a>) -> Vec<(&'a str, Vec<WorkloadId>)> {
    let mut large_groups = BTreeMap::<_, Vec<WorkloadId>>::new();
    let is_contender =
        |workload: &ClusterWorkload<'_>| workload.holds_room() && !workload.spec.per_node;
    for (place, workload) in cluster
        .workloads
        .iter_enumerated()
        .filter(|(_, workload)| is_contender(workload))
    {
        let ports = host_ports(workload.pod).filter(|port| port.address.is_none());
        let ports = ports.map(|port| (NODE_NAME, port.protocol, port.number.value, Vec::new()));
        let is_plain = |peers: &&Peers| {
            peers.namespaces.is_empty()
                && peers.namespace_selector.is_none()
                && peers.match_keys.is_empty()
        };
        let terms = anti_affinity::against_itself(&cluster.index, workload)
            .filter(is_plain)
            .map(|peers| {
                let requirements = peers
                    .selector
                    .iter()
                    .flat_map(|selector| &selector.requirements);
                let words = requirements.map(|each| {
                    [&each.key, &each.operator]
                        .into_iter()
                        .chain(&each.values)
                        .map(Text::as_str)
                        .collect::<Vec<_>>()
                });
                (
                    peers.topology_key.as_str(),
                    workload.deployed.namespace,
                    None,
                    words.collect(),
                )
            });
        for bond in ports.chain(terms) {
            let members = large_groups.entry(bond).or_default();
            members.extend((members.last() != Some(&place)).then_some(place));
        }
    }
    large_groups
        .into_iter()
        .filter(|(_, members)| members.len() > MOST_RIVALS)
        .map(|((key, ..), members)| (key, members))
        .collect()
}
