//! Workloads that may not share a node or a zone, by anti-affinity or a host port, and whether that leaves enough.

mod ports;
mod search;

use std::collections::BTreeMap;

pub(crate) use ports::{HostPort, host_ports};
use rustc_hash::FxHashMap;
pub(crate) use search::exclusions;

use super::{Scene, Tenant};
use crate::fit::Fit;
use crate::inventory::classes::ClassSet;
use crate::manifest::names::NODE_NAME;
use crate::manifest::pod::Peers;
use crate::yaml::Text;

/// The rivals looked at for one term or port, which keeps the cost from growing with workloads times workloads.
const MOST_RIVALS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Cause<'a> {
    /// The term of this tenant.
    Term(usize, &'a Peers),
    /// This tenant's port, and the rival's.
    Ports(usize, HostPort<'a>, HostPort<'a>),
}

pub(crate) struct Exclusion<'a> {
    pub loser: usize,
    pub rivals: Vec<(usize, Cause<'a>)>,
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

/// Under one topology key, each tenant's rivals.
type Rivals<'a> = BTreeMap<usize, BTreeMap<usize, Cause<'a>>>;

fn rivals<'a>(scene: &Scene<'a>) -> BTreeMap<&'a str, Rivals<'a>> {
    let mut by_key = BTreeMap::<_, Rivals<'_>>::new();
    let mut link = |key, a: usize, b: usize, cause| {
        let rivals = by_key.entry(key).or_default();
        rivals.entry(a).or_default().entry(b).or_insert(cause);
        rivals.entry(b).or_default().entry(a).or_insert(cause);
    };
    let mut order: Vec<_> = (0..scene.tenants.len())
        .filter(|&place| scene.tenants[place].needs_room())
        .collect();
    order.sort_by_key(|&place| !scene.tenants[place].workload.per_node);
    let mut holders = FxHashMap::<_, Vec<(usize, HostPort<'_>)>>::default();
    for place in order {
        let tenant = &scene.tenants[place];
        let may_meet = |other: usize| {
            let rival = &scene.tenants[other];
            other != place && rival.needs_room() && (rival.is_lasting || tenant.is_lasting)
        };
        // A pod that names its node passes no filter, so anti-affinity cannot keep it out.
        for peers in tenant
            .pod
            .required_anti_affinity()
            .filter(|_| tenant.pod.node_name.is_none())
        {
            let selected = scene
                .index
                .others(tenant.deployed, peers)
                .filter(|&(other, fit)| fit == Fit::Yes && may_meet(other));
            for (other, _) in selected
                .filter(|&(other, _)| scene.tenants[other].pod.node_name.is_none())
                .take(MOST_RIVALS)
            {
                link(
                    peers.topology_key.as_str(),
                    place,
                    other,
                    Cause::Term(place, peers),
                );
            }
        }
        for port in host_ports(tenant.pod) {
            let earlier = holders
                .entry((port.number.value, port.protocol))
                .or_default();
            let meets = |other: usize| {
                may_meet(other)
                    && !scene.tenants[other]
                        .placement
                        .room
                        .is_disjoint(&tenant.placement.room)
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
fn crowds<'a>(scene: &Scene<'a>) -> Vec<(&'a str, Vec<usize>)> {
    let mut crowds = BTreeMap::<_, Vec<usize>>::new();
    let is_contender = |tenant: &Tenant<'_>| tenant.holds_room() && !tenant.workload.per_node;
    for (place, tenant) in scene
        .tenants
        .iter()
        .enumerate()
        .filter(|(_, tenant)| is_contender(tenant))
    {
        let ports = host_ports(tenant.pod).filter(|port| port.address.is_none());
        let ports = ports.map(|port| (NODE_NAME, port.protocol, port.number.value, Vec::new()));
        let is_plain = |peers: &&Peers| {
            peers.namespaces.is_empty()
                && peers.namespace_selector.is_none()
                && peers.match_keys.is_empty()
        };
        let selects_itself = |peers: &&Peers| {
            tenant.pod.node_name.is_none()
                && scene.index.selects(tenant.deployed, peers, tenant.deployed) == Fit::Yes
        };
        let terms = tenant
            .pod
            .required_anti_affinity()
            .filter(is_plain)
            .filter(selects_itself)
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
                    tenant.deployed.namespace,
                    None,
                    words.collect(),
                )
            });
        for bond in ports.chain(terms) {
            let members = crowds.entry(bond).or_default();
            members.extend((members.last() != Some(&place)).then_some(place));
        }
    }
    crowds
        .into_iter()
        .filter(|(_, members)| members.len() > MOST_RIVALS)
        .map(|((key, ..), members)| (key, members))
        .collect()
}
