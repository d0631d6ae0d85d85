//! A scene as plain tables over single nodes, for the simulation to run on.

use crate::fit::Fit;
use crate::inventory::classes::{ClassSet, Outlook};
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::labels::Value;
use crate::manifest::names::ZONE;
use crate::manifest::pod::{Number, Peers, Spread};
use crate::manifest::quantity::Quantity;
use crate::schedule::daemons::{need_of, needs};
use crate::schedule::exclusion::host_ports;
use crate::schedule::fits::Fits;
use crate::schedule::peers::is_per_revision;
use crate::schedule::room::counted_nodes;
use crate::schedule::{Scene, Tenant};

/// Larger scenes are left to the bounds, which do not cost pods times nodes.
const MOST_NODES: u64 = 50;
const MOST_PODS: usize = 300;

pub(super) struct Model<'a> {
    pub resources: Vec<&'a str>,
    /// By node, then by resource. Nothing stands for unknown.
    pub room: Vec<Vec<Option<Quantity>>>,
    pub zones: Vec<Option<usize>>,
    pub actors: Vec<Actor>,
    /// The cluster has just these nodes.
    pub is_exact: bool,
}

/// A tenant. Its tables go by node, or by actor.
pub(super) struct Actor {
    pub tenant: usize,
    pub replicas: usize,
    /// For a DaemonSet, the node of each pod.
    pub pinned: Option<Vec<usize>>,
    pub is_transient: bool,
    pub runs_once: bool,
    /// It names its node, and so is not kept out by anti-affinity.
    pub is_unfiltered: bool,
    /// By the scheduler's default constraints, or by soft ones of its own.
    pub spreads_softly: bool,
    pub allowance: Option<(usize, usize)>,
    pub allowed: Vec<bool>,
    pub preference: Vec<i64>,
    pub needs: Vec<Quantity>,
    pub displaces: Vec<bool>,
    pub shares_port: Vec<bool>,
    pub anti_affinity: Vec<Term>,
    pub affinity: Vec<Term>,
    pub spread: Vec<Skew>,
    pub claims: Vec<Claim>,
}

pub(super) struct Term {
    /// Each node's domain, numbered by its first node.
    pub domains: Vec<Option<usize>>,
    pub selects: Vec<bool>,
    pub is_per_revision: bool,
}

pub(super) struct Skew {
    pub term: Term,
    pub counted: Vec<bool>,
    pub max_skew: usize,
    pub min_domains: usize,
}

pub(super) struct Claim {
    pub id: usize,
    pub is_shared: bool,
    /// The volumes that it may take, smallest first, each with the nodes that reach it. With none, one is made in the pod's zone.
    pub volumes: Vec<(usize, Vec<bool>)>,
}

struct Builder<'s, 'a> {
    scene: &'s Scene<'a>,
    /// The class of each node.
    nodes: Vec<usize>,
    cast: Vec<&'s Tenant<'a>>,
    resources: Vec<&'a str>,
}

impl<'a> Model<'a> {
    /// Nothing, if the scene is too large, too vague, or too simple to fail in a way that the bounds miss.
    pub(super) fn new(scene: &Scene<'a>) -> Option<Self> {
        let has_company = |tenant: &Tenant<'a>, peers| {
            let is_here =
                |(other, fit): (usize, Fit)| fit == Fit::Yes && scene.tenants[other].holds_room();
            scene.index.selects(tenant.deployed, peers, tenant.deployed) == Fit::Yes
                || scene.index.others(tenant.deployed, peers).any(is_here)
        };
        let takes_part = |tenant: &Tenant<'a>| {
            tenant.needs_room()
                && tenant
                    .pod
                    .required_affinity()
                    .all(|peers| has_company(tenant, peers))
        };
        let nodes = nodes(scene)?;
        let (places, cast): (Vec<_>, Vec<_>) = scene
            .tenants
            .iter()
            .enumerate()
            .filter(|(_, tenant)| takes_part(tenant))
            .take(MOST_PODS + 1)
            .unzip();
        let is_intricate = |tenant: &&Tenant<'_>| {
            tenant.pod.all_peers().next().is_some() || !tenant.mounts.is_empty()
        };
        let pods = cast.iter().map(|tenant| {
            if tenant.workload.per_node {
                nodes.len() as u64
            } else {
                tenant.scale.least
            }
        });
        if pods.fold(0, u64::saturating_add) > MOST_PODS as u64
            || (cast.len() < 2 && !cast.iter().any(is_intricate))
        {
            return None;
        }
        let mut resources = vec!["cpu", "memory"];
        for (resource, _) in cast.iter().flat_map(|tenant| needs(tenant)) {
            resources.extend((!resources.contains(&resource)).then_some(resource));
        }
        let builder = Builder {
            scene,
            nodes,
            cast,
            resources,
        };
        let room = |&class: &usize| {
            builder
                .resources
                .iter()
                .map(|resource| scene.classes.room(resource).of_class[class])
                .collect()
        };
        Some(Self {
            room: builder.nodes.iter().map(room).collect(),
            zones: builder
                .domains(ZONE)
                .unwrap_or_else(|| vec![None; builder.nodes.len()]),
            actors: places
                .into_iter()
                .map(|place| builder.actor(place))
                .collect::<Option<_>>()?,
            resources: builder.resources,
            is_exact: scene
                .classes
                .classes
                .iter()
                .all(|class| class.sure == class.most),
        })
    }
}

/// Every pool at its maximum. One of fixed size is dealt out evenly over its zones.
fn nodes(scene: &Scene<'_>) -> Option<Vec<usize>> {
    let classes = scene.classes;
    if classes.classes.len() as u64 > MOST_NODES || classes.most_nodes(&classes.all()) > MOST_NODES
    {
        return None;
    }
    let all: Vec<_> = classes.all().ones().collect();
    let mut nodes = Vec::new();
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
    fn by_node(&self, set: &ClassSet) -> Vec<bool> {
        self.nodes
            .iter()
            .map(|&class| set.contains(class))
            .collect()
    }

    fn domains(&self, key: &str) -> Option<Vec<Option<usize>>> {
        let values = &self.scene.classes.column(key).of_class;
        let domain = |(node, &class): (usize, &usize)| match values[class] {
            Value::Unknown => None,
            Value::Absent => Some(None),
            Value::Own | Value::Unnamed => Some(Some(node)),
            shared => Some(self.nodes.iter().position(|&other| values[other] == shared)),
        };
        self.nodes.iter().enumerate().map(domain).collect()
    }

    fn term(&self, owner: &Tenant<'a>, peers: &Peers) -> Option<Term> {
        let selects = |other: &&Tenant<'a>| {
            self.scene
                .index
                .selects(owner.deployed, peers, other.deployed)
                == Fit::Yes
        };
        Some(Term {
            domains: self.domains(&peers.topology_key)?,
            selects: self.cast.iter().map(selects).collect(),
            is_per_revision: is_per_revision(peers),
        })
    }

    fn skew(&self, owner: &Tenant<'a>, spread: &Spread) -> Option<Skew> {
        let classes = self.scene.classes;
        let counted = counted_nodes(self.scene, owner, spread).possible;
        // An autoscaler adds a node only for a pod that could run on it.
        let exists =
            |class: usize| classes.classes[class].sure > 0 || owner.placement.room.contains(class);
        Some(Skew {
            term: self.term(owner, &spread.peers)?,
            counted: self.by_node(&classes.those(&counted, exists)),
            max_skew: spread.max_skew.count()? as usize,
            min_domains: spread.min_domains.and_then(Number::count).unwrap_or(1) as usize,
        })
    }

    fn claim(&self, mount: &Mount<'_>) -> Option<Claim> {
        let classes = self.scene.classes;
        let mut volumes = match &mount.supply {
            Supply::Existing {
                volumes,
                only: true,
            } if classes.outlook == Outlook::Likely && !volumes.is_empty() => volumes.clone(),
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

    fn actor(&self, place: usize) -> Option<Actor> {
        let tenant = &self.scene.tenants[place];
        let pod = tenant.pod;
        let workload = tenant.workload;
        let allowed = self.by_node(&tenant.placement.room);
        let selected = self.by_node(&(&tenant.placement.selected.sure & &tenant.placement.room));
        let pinned: Option<Vec<_>> = workload.per_node.then(|| {
            (0..self.nodes.len())
                .filter(|&node| selected[node])
                .collect()
        });
        let preferred: Vec<_> = pod
            .preferences
            .iter()
            .map(|each| {
                (
                    each.weight.value.unwrap_or(0),
                    Fits::of_term(self.scene.classes, &each.term).sure,
                )
            })
            .collect();
        let need = |resource: &&str| need_of(tenant, resource).unwrap_or(Quantity::ZERO);
        let shares_port = |other: &&Tenant<'a>| {
            host_ports(pod).any(|own| host_ports(other.pod).any(|theirs| own.clashes(theirs)))
        };
        let is_filtered = pod.node_name.is_none();
        let allowance = workload
            .rollout
            .as_ref()
            .filter(|_| !workload.per_node)
            .and_then(|rollout| rollout.allowance(tenant.scale.least));
        Some(Actor {
            tenant: place,
            replicas: pinned
                .as_ref()
                .map_or(tenant.scale.least as usize, Vec::len),
            pinned,
            is_transient: !tenant.is_lasting,
            runs_once: workload.lifetime.runs_once(),
            is_unfiltered: !is_filtered,
            spreads_softly: workload.selector.is_some()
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
                .cast
                .iter()
                .map(|other| tenant.displaces(other))
                .collect(),
            shares_port: self.cast.iter().map(shares_port).collect(),
            anti_affinity: pod
                .required_anti_affinity()
                .filter(|_| is_filtered)
                .map(|peers| self.term(tenant, peers))
                .collect::<Option<_>>()?,
            affinity: pod
                .required_affinity()
                .filter(|_| is_filtered)
                .map(|peers| self.term(tenant, peers))
                .collect::<Option<_>>()?,
            spread: pod
                .required_spread()
                .filter(|spread| is_filtered && !workload.per_node && spread.counts_pods())
                .map(|spread| self.skew(tenant, spread))
                .collect::<Option<_>>()?,
            claims: tenant
                .mounts
                .iter()
                .filter_map(|mount| self.claim(mount))
                .collect(),
        })
    }
}
