//! A cluster as plain tables over single nodes, for the simulation to run on.

use index_vec::IndexVec;

use crate::fit::Fit;
use crate::inventory::classes::{ClassId, ClassSet, Mode};
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::labels::Value;
use crate::manifest::names::ZONE;
use crate::manifest::pod::{Number, Peers, Spread};
use crate::manifest::quantity::Quantity;
use crate::schedule::constraints::host_ports::first_clash;
use crate::schedule::constraints::resources::{need_of, needs};
use crate::schedule::constraints::{anti_affinity, pod_affinity, spread};
use crate::schedule::fits::Fits;
use crate::schedule::peers::is_per_revision;
use crate::schedule::{ClusterState, ClusterWorkload, WorkloadId};

/// Larger clusters are left to the bounds, which do not cost pods times nodes.
const MOST_NODES: u64 = 50;
const MOST_PODS: usize = 300;

index_vec::define_index_type! {
    /// One simulated node. A topology domain goes by its first node.
    pub(super) struct NodeId = u32;
}

index_vec::define_index_type! {
    pub(super) struct GroupId = u32;
}

pub(super) type NodeSet = IndexVec<NodeId, bool>;

pub(super) struct Model<'a> {
    pub resources: Vec<&'a str>,
    /// By node, then by resource. Nothing stands for unknown.
    pub room: IndexVec<NodeId, Vec<Option<Quantity>>>,
    pub zones: IndexVec<NodeId, Option<NodeId>>,
    pub groups: IndexVec<GroupId, PodGroup>,
    /// The cluster has just these nodes.
    pub is_exact: bool,
}

/// The pods of one workload.
pub(super) struct PodGroup {
    pub workload: WorkloadId,
    pub replicas: usize,
    /// For a DaemonSet, the node of each pod.
    pub pinned: Option<Vec<NodeId>>,
    pub stay: Stay,
    /// It names its node, and so is not kept out by anti-affinity.
    pub is_unfiltered: bool,
    /// By the scheduler's default constraints, or by soft ones of its own.
    pub spreads_softly: bool,
    pub allowance: Option<(usize, usize)>,
    pub allowed: NodeSet,
    pub preference: IndexVec<NodeId, i64>,
    pub needs: Vec<Quantity>,
    pub displaces: IndexVec<GroupId, bool>,
    pub shares_port: IndexVec<GroupId, bool>,
    pub anti_affinity: Vec<Term>,
    pub affinity: Vec<Term>,
    pub spread: Vec<Skew>,
    pub claims: Vec<Claim>,
}

/// How long pods hold their room.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stay {
    ForGood,
    /// They end, and come again.
    Recurring,
    Once,
}

/// An affinity term or a spread constraint, with its answer for each node and group.
pub(super) struct Term {
    /// Each node's domain, numbered by its first node.
    pub domains: IndexVec<NodeId, Option<NodeId>>,
    pub selects: IndexVec<GroupId, bool>,
    pub is_per_revision: bool,
}

pub(super) struct Skew {
    pub term: Term,
    pub counted: NodeSet,
    pub max_skew: usize,
    pub min_domains: usize,
}

pub(super) struct Claim {
    pub id: usize,
    pub is_shared: bool,
    /// The volumes that it may take, smallest first, each with the nodes that reach it. With none, one is made in the pod's zone.
    pub volumes: Vec<(usize, NodeSet)>,
}

struct Builder<'s, 'a> {
    cluster: &'s ClusterState<'a>,
    /// The class of each node.
    nodes: IndexVec<NodeId, ClassId>,
    members: Vec<&'s ClusterWorkload<'a>>,
    resources: Vec<&'a str>,
}

impl Term {
    /// Whether two nodes are in one domain.
    pub(super) fn joins(&self, a: NodeId, b: NodeId) -> bool {
        self.domains[a].is_some() && self.domains[a] == self.domains[b]
    }
}

impl<'a> Model<'a> {
    /// The anti-affinity terms of either group that select the other, each with the group that it
    /// selects.
    pub(super) fn terms_between(
        &self,
        a: GroupId,
        b: GroupId,
    ) -> impl Iterator<Item = (&Term, GroupId)> {
        [(a, b), (b, a)].into_iter().flat_map(|(owner, target)| {
            let terms = self.groups[owner].anti_affinity.iter();
            terms
                .filter(move |term| term.selects[target])
                .map(move |term| (term, target))
        })
    }
    /// Nothing, if the cluster is too large, too vague, or too simple to fail in a way that the bounds miss.
    pub(super) fn new(cluster: &ClusterState<'a>) -> Option<Self> {
        let has_target = |workload: &ClusterWorkload<'a>, peers| {
            let is_here = |(other, fit): (WorkloadId, Fit)| {
                fit == Fit::Yes && cluster.workloads[other].holds_room()
            };
            cluster
                .index
                .selects(workload.deployed, peers, workload.deployed)
                == Fit::Yes
                || cluster.index.others(workload.deployed, peers).any(is_here)
        };
        let takes_part = |workload: &ClusterWorkload<'a>| {
            workload.needs_room()
                && workload
                    .pod
                    .required_affinity()
                    .all(|peers| has_target(workload, peers))
        };
        let nodes = nodes(cluster)?;
        let (places, members): (Vec<_>, Vec<_>) = cluster
            .workloads
            .iter_enumerated()
            .filter(|(_, workload)| takes_part(workload))
            .take(MOST_PODS + 1)
            .unzip();
        let is_intricate = |workload: &&ClusterWorkload<'_>| {
            workload.pod.all_peers().next().is_some() || !workload.mounts.is_empty()
        };
        let pods = members.iter().map(|workload| {
            if workload.spec.per_node {
                nodes.len() as u64
            } else {
                workload.scale.least
            }
        });
        if pods.fold(0, u64::saturating_add) > MOST_PODS as u64
            || (members.len() < 2 && !members.iter().any(is_intricate))
        {
            return None;
        }
        let mut resources = vec!["cpu", "memory"];
        for (resource, _) in members.iter().flat_map(|workload| needs(workload)) {
            resources.extend((!resources.contains(&resource)).then_some(resource));
        }
        let builder = Builder {
            cluster,
            nodes,
            members,
            resources,
        };
        let room = |&class: &ClassId| {
            builder
                .resources
                .iter()
                .map(|resource| cluster.classes.room(resource).of_class[class])
                .collect()
        };
        Some(Self {
            room: builder.nodes.iter().map(room).collect(),
            zones: builder
                .domains(ZONE)
                .unwrap_or_else(|| index_vec::index_vec![None; builder.nodes.len()]),
            groups: places
                .into_iter()
                .map(|place| builder.group(place))
                .collect::<Option<_>>()?,
            resources: builder.resources,
            is_exact: cluster
                .classes
                .classes
                .iter()
                .all(|class| class.sure == class.most),
        })
    }
}

/// Every pool at its maximum. One of fixed size is dealt out evenly over its zones.
fn nodes(cluster: &ClusterState<'_>) -> Option<IndexVec<NodeId, ClassId>> {
    let classes = cluster.classes;
    if classes.classes.len() as u64 > MOST_NODES || classes.most_nodes(&classes.all()) > MOST_NODES
    {
        return None;
    }
    let all: Vec<_> = classes.all().iter().collect();
    let mut nodes = IndexVec::new();
    for group in all.chunk_by(|&a, &b| classes.classes[a].group == classes.classes[b].group) {
        // An autoscaler chooses the type and the zone to suit the pod that waits.
        let pool = classes.classes[group[0]].pool();
        if pool.machines.len() > 1 || (group.len() > 1 && pool.count.max != Some(pool.count.min)) {
            return None;
        }
        nodes.extend(
            group
                .iter()
                .cycle()
                .take(classes.total(group.iter().copied(), |_| 1) as usize),
        );
    }
    Some(nodes)
}

impl<'a> Builder<'_, 'a> {
    fn by_node(&self, set: &ClassSet) -> NodeSet {
        self.nodes
            .iter()
            .map(|&class| set.contains(class))
            .collect()
    }

    fn domains(&self, key: &str) -> Option<IndexVec<NodeId, Option<NodeId>>> {
        let values = &self.cluster.classes.column(key).of_class;
        let domain = |(node, &class): (NodeId, &ClassId)| match values[class] {
            Value::Unknown => None,
            Value::Absent => Some(None),
            Value::Own | Value::Unnamed => Some(Some(node)),
            shared => Some(self.nodes.position(|&other| values[other] == shared)),
        };
        self.nodes.iter_enumerated().map(domain).collect()
    }

    fn term(&self, owner: &ClusterWorkload<'a>, peers: &Peers) -> Option<Term> {
        let selects = |other: &&ClusterWorkload<'a>| {
            self.cluster
                .index
                .surely_selects(owner.deployed, peers, other.deployed)
        };
        Some(Term {
            domains: self.domains(&peers.topology_key)?,
            selects: self.members.iter().map(selects).collect(),
            is_per_revision: is_per_revision(peers),
        })
    }

    fn skew(&self, owner: &ClusterWorkload<'a>, spread: &Spread) -> Option<Skew> {
        let classes = self.cluster.classes;
        let counted = spread::counted_nodes(classes, owner, &owner.placement, spread).possible;
        // An autoscaler adds a node only for a pod that could run on it.
        let exists = |class: ClassId| {
            classes.classes[class].sure > 0 || owner.placement.room.contains(class)
        };
        Some(Skew {
            term: self.term(owner, &spread.peers)?,
            counted: self.by_node(&classes.those(&counted, exists)),
            max_skew: spread.max_skew.count()? as usize,
            min_domains: spread.min_domains.and_then(Number::count).unwrap_or(1) as usize,
        })
    }

    fn claim(&self, mount: &Mount<'_>) -> Option<Claim> {
        let classes = self.cluster.classes;
        let mut volumes = match &mount.supply {
            Supply::Existing {
                volumes,
                only: true,
            } if classes.mode == Mode::Likely && !volumes.is_empty() => volumes.iter().collect(),
            Supply::Provisioned(_)
                if mount.is_shared
                    && mount
                        .claim
                        .modes
                        .iter()
                        .all(|mode| mode.starts_with("ReadWriteOnce")) =>
            {
                Vec::new()
            }
            _ => return None,
        };
        volumes.sort_by_key(|(_, volume)| volume.size);
        let reach = volumes.iter().map(|(_, volume)| {
            (
                std::ptr::from_ref(*volume).addr(),
                self.by_node(&Fits::of_all(classes, &volume.reach).possible),
            )
        });
        Some(Claim {
            id: std::ptr::from_ref(mount.claim).addr(),
            is_shared: mount.is_shared,
            volumes: reach.collect(),
        })
    }

    fn group(&self, place: WorkloadId) -> Option<PodGroup> {
        let workload = &self.cluster.workloads[place];
        let pod = workload.pod;
        let spec = workload.spec;
        let allowed = self.by_node(&workload.placement.room);
        let selected = self.by_node(&workload.daemon_nodes());
        let pinned: Option<Vec<_>> = spec.per_node.then(|| {
            self.nodes
                .indices()
                .filter(|&node| selected[node])
                .collect()
        });
        let preferred: Vec<_> = pod
            .preferences
            .iter()
            .map(|each| {
                (
                    each.weight.value.unwrap_or(0),
                    Fits::of_term(self.cluster.classes, &each.term).sure,
                )
            })
            .collect();
        let need = |resource: &&str| need_of(workload, resource).unwrap_or(Quantity::ZERO);
        let shares_port = |other: &&ClusterWorkload<'a>| first_clash(pod, other.pod).is_some();
        let rollout = if spec.per_node {
            None
        } else {
            spec.rollout.as_ref()
        };
        let allowance = rollout.and_then(|rollout| rollout.allowance(workload.scale.least));
        let stay = if workload.is_lasting {
            Stay::ForGood
        } else if spec.lifetime.runs_once() {
            Stay::Once
        } else {
            Stay::Recurring
        };
        let mut skews = Vec::new();
        // A DaemonSet's pods are each pinned to a node.
        if !spec.per_node {
            for constraint in spread::enforced(pod) {
                skews.push(self.skew(workload, constraint)?);
            }
        }
        Some(PodGroup {
            workload: place,
            replicas: pinned
                .as_ref()
                .map_or(workload.scale.least as usize, Vec::len),
            pinned,
            stay,
            is_unfiltered: pod.node_name.is_some(),
            spreads_softly: spec.selector.is_some()
                && (pod.spread.is_empty() || pod.spread.len() > pod.required_spread().count()),
            allowance: allowance.map(|(surge, unavailable)| {
                (
                    surge.min(MOST_PODS as u64) as usize,
                    unavailable.min(MOST_PODS as u64) as usize,
                )
            }),
            allowed,
            preference: self
                .nodes
                .iter()
                .map(|&class| {
                    preferred
                        .iter()
                        .filter(|(_, set)| set.contains(class))
                        .map(|(weight, _)| weight)
                        .sum()
                })
                .collect(),
            needs: self.resources.iter().map(need).collect(),
            displaces: self
                .members
                .iter()
                .map(|other| workload.displaces(other))
                .collect(),
            shares_port: self.members.iter().map(shares_port).collect(),
            anti_affinity: anti_affinity::terms(pod)
                .map(|peers| self.term(workload, peers))
                .collect::<Option<_>>()?,
            affinity: pod_affinity::terms(pod)
                .map(|peers| self.term(workload, peers))
                .collect::<Option<_>>()?,
            spread: skews,
            claims: workload
                .mounts
                .iter()
                .filter_map(|mount| self.claim(mount))
                .collect(),
        })
    }
}
