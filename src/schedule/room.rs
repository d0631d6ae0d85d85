//! Upper bounds on the replicas of one workload, which hold for every order of scheduling.
//!
//! Each bound gives the workload all the room that DaemonSets leave, every pool at its greatest
//! size, and each node whose label is unknown as a domain of its own. A real cluster can only hold
//! fewer pods, so a bound below the number of replicas is a proof.

use super::constraints::{anti_affinity, pod_affinity, spread, volumes};
use super::daemons::Free;
use super::peers::is_per_revision;
use super::{ClusterState, ClusterWorkload};
use crate::fit::Fit;
use crate::inventory::classes::{ClassId, ClassSet, UNBOUNDED};
use crate::inventory::pool::Pool;
use crate::manifest::admission::devices::{Claimed, DeviceNeed};
use crate::manifest::admission::mounts::Mount;
use crate::manifest::devices::claim::Alternative;
use crate::manifest::labels::Value;
use crate::manifest::names::HOSTNAME;
use crate::manifest::pod::{Number, Peers, Spread};
use crate::manifest::quantity::Quantity;
use crate::schedule::constraints::host_ports::host_ports;
use crate::schedule::constraints::resources::needs;

#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    pub pods: u64,
    pub limit: Limit<'a>,
}

/// The constraint that sets a bound.
#[derive(Clone, Copy)]
pub(crate) enum Limit<'a> {
    /// The scarcest resource on the class that holds the most.
    Resource {
        resource: &'a str,
        class: ClassId,
    },
    HostPort(Number),
    AntiAffinity(&'a Peers),
    Affinity(&'a Peers),
    /// With the class of the domain that holds the fewest, unless there are fewer domains than `minDomains`.
    Spread {
        spread: &'a Spread,
        emptiest: Option<ClassId>,
        fewest: u64,
    },
    /// With a class among the lost nodes, whose domain counts as an empty one.
    LostDomain(&'a Spread, ClassId),
    Claim(&'a Mount<'a>),
    /// Each pod takes all of its node's devices.
    AllDevices(&'a Alternative),
    /// The pods share a claim, and so the node that has its devices.
    DeviceClaim(&'a Claimed<'a>),
    /// With how many the whole cluster has.
    SharedDevices(&'a DeviceNeed<'a>, u64),
}

/// What limits the replicas of one workload.
pub(crate) struct Room<'s, 'a> {
    cluster: &'s ClusterState<'a>,
    workload: &'s ClusterWorkload<'a>,
    needs: Vec<(&'a str, Quantity, Free<'s>)>,
    host_port: Option<Number>,
    all_devices: Option<&'a Alternative>,
    anti_affinity: Vec<&'a Peers>,
    affinity: Vec<&'a Peers>,
    spread: Vec<&'a Spread>,
}

/// The classes in one topology domain, or one class of which each node is a domain.
pub(crate) struct Domain {
    pub classes: Vec<ClassId>,
    pub is_each_node: bool,
}

/// The domains that some classes form under a key, and the classes that lack it or may lack it.
pub(crate) fn domains(
    cluster: &ClusterState<'_>,
    key: &str,
    among: &ClassSet,
) -> (Vec<Domain>, Vec<ClassId>) {
    let mut domains = Vec::new();
    let mut outside = Vec::new();
    for (value, part) in cluster
        .classes
        .column(key)
        .by_value
        .iter()
        .filter(|(_, part)| !part.is_disjoint(among))
    {
        let classes = part.intersection(among);
        match value {
            Value::Is(_) => domains.push(Domain {
                classes: classes.collect(),
                is_each_node: false,
            }),
            Value::Own | Value::Unnamed => domains.extend(classes.map(|class| Domain {
                classes: vec![class],
                is_each_node: true,
            })),
            Value::Absent | Value::Unknown => outside.extend(classes),
        }
    }
    outside.sort_unstable();
    (domains, outside)
}

impl<'s, 'a> Room<'s, 'a> {
    pub(crate) fn new(cluster: &'s ClusterState<'a>, workload: &'s ClusterWorkload<'a>) -> Self {
        let room = Self {
            cluster,
            workload,
            needs: needs(workload)
                .map(|(resource, need)| {
                    (
                        resource,
                        need,
                        cluster.daemons.free(cluster.classes, resource),
                    )
                })
                .collect(),
            host_port: host_ports(workload.pod).next().map(|port| port.number),
            all_devices: cluster
                .devices
                .taking_all(&workload.admitted.devices, &workload.placement.room),
            anti_affinity: anti_affinity::against_itself(&cluster.index, workload).collect(),
            affinity: pod_affinity::confining(cluster, workload),
            spread: spread::bounding(cluster, workload),
        };
        if cluster.may_go_first(workload) {
            room.without_daemons()
        } else {
            room
        }
    }

    /// For old and new pods together: a term that tells revisions apart binds neither to the other.
    pub(crate) fn across_revisions(mut self) -> Self {
        self.anti_affinity.retain(|peers| !is_per_revision(peers));
        self.affinity.retain(|peers| !is_per_revision(peers));
        self.spread.retain(|spread| !is_per_revision(&spread.peers));
        self
    }

    pub(crate) fn without_daemons(mut self) -> Self {
        self.needs
            .iter_mut()
            .for_each(|(.., free)| *free = free.without_daemons());
        self
    }

    pub(crate) fn without_spread(mut self) -> Self {
        self.spread.clear();
        self
    }

    pub(crate) fn by_resources(&self, class: ClassId) -> u64 {
        self.needs
            .iter()
            .map(|(_, need, free)| free.holds(class, *need))
            .min()
            .unwrap_or(UNBOUNDED)
    }

    pub(crate) fn scarcest(&self, class: ClassId) -> &'a str {
        self.needs
            .iter()
            .min_by_key(|(_, need, free)| free.holds(class, *need))
            .map_or("pods", |&(resource, ..)| resource)
    }

    /// What allows only one pod on a node of the class.
    pub(crate) fn one_per_node(&self, class: ClassId) -> Option<Limit<'a>> {
        let is_keyed = |peers: &&&'a Peers| {
            self.cluster.classes.column(&peers.topology_key).of_class[class].exists() == Fit::Yes
        };
        self.anti_affinity
            .iter()
            .find(is_keyed)
            .copied()
            .map(Limit::AntiAffinity)
            .or(self.host_port.map(Limit::HostPort))
            .or(self.all_devices.map(Limit::AllDevices))
    }

    pub(crate) fn per_node(&self, class: ClassId) -> u64 {
        self.by_resources(class)
            .min(if self.one_per_node(class).is_some() {
                1
            } else {
                UNBOUNDED
            })
    }

    /// The pods that some classes hold, with at most `most` on a node.
    pub(crate) fn held_by(&self, classes: impl IntoIterator<Item = ClassId>, most: u64) -> u64 {
        let by_limits = |pool: &Pool| {
            let each = self
                .needs
                .iter()
                .filter_map(|&(resource, need, _)| Some(pool.limits.get(resource)?.0.holds(need)));
            each.min().map_or(u128::MAX, u128::from)
        };
        let total = self.cluster.classes.total_within(
            classes,
            |class| self.per_node(class).min(most).into(),
            by_limits,
        );
        total.try_into().unwrap_or(UNBOUNDED)
    }

    /// The pods that one domain holds: for a class of nodes that are each a domain, one of them.
    pub(crate) fn in_domain(&self, key: &str, domain: &Domain, most: u64) -> u64 {
        let held = if domain.is_each_node {
            self.per_node(domain.classes[0]).min(most)
        } else {
            self.held_by(domain.classes.iter().copied(), most)
        };
        held.min(
            if self
                .anti_affinity
                .iter()
                .any(|peers| peers.topology_key == key)
            {
                1
            } else {
                UNBOUNDED
            },
        )
    }

    /// The least bound on the pods in `among`, if that is below `wanted`.
    pub(crate) fn short_of(&self, wanted: u64, among: &ClassSet) -> Option<Bound<'a>> {
        let claim = volumes::shared_with_mode(self.workload.admitted, "ReadWriteOncePod").next();
        let mut bounds: Vec<_> = claim
            .map(|(mount, _)| Bound {
                pods: 1,
                limit: Limit::Claim(mount),
            })
            .into_iter()
            .collect();
        bounds.extend(self.by_devices(among));
        // Most workloads fit on the first few classes, which spares a look at the rest.
        if self.held_by(among.iter().take(8), UNBOUNDED) < wanted {
            bounds.push(self.by_nodes(among));
        }
        let mut most = UNBOUNDED;
        let (by_host, by_zone): (Vec<&Spread>, _) = self
            .spread
            .iter()
            .partition(|spread| spread.peers.topology_key == HOSTNAME);
        for spread in by_host.into_iter().chain(by_zone) {
            let Some((ceiling, limit)) = self.skew_ceiling(spread, among, most) else {
                continue;
            };
            bounds.push(Bound {
                pods: self.by_domains(&spread.peers, among, most, ceiling),
                limit,
            });
            most = most.min(ceiling);
        }
        for peers in self
            .anti_affinity
            .iter()
            .filter(|peers| peers.topology_key != HOSTNAME)
        {
            bounds.push(Bound {
                pods: self.by_domains(peers, among, most, 1),
                limit: Limit::AntiAffinity(peers),
            });
        }
        for peers in &self.affinity {
            let (domains, unknown) = domains(self.cluster, &peers.topology_key, among);
            let largest = domains
                .iter()
                .map(|domain| self.in_domain(&peers.topology_key, domain, most))
                .max()
                .unwrap_or(0);
            bounds.push(Bound {
                pods: largest.saturating_add(self.held_by(unknown, most)),
                limit: Limit::Affinity(peers),
            });
        }
        bounds
            .into_iter()
            .min_by_key(|bound| bound.pods)
            .filter(|bound| bound.pods < wanted)
    }

    /// What counting each node's devices does not show.
    fn by_devices(&self, among: &ClassSet) -> Vec<Bound<'a>> {
        let supply = self.cluster.devices;
        let claims = &self.workload.admitted.devices;
        let mut bounds = Vec::new();
        if let Some(claimed) = supply.confining(claims, among) {
            let pods = among
                .iter()
                .map(|class| self.per_node(class))
                .max()
                .unwrap_or(0);
            bounds.push(Bound {
                pods,
                limit: Limit::DeviceClaim(claimed),
            });
        }
        for need in &claims.needs {
            if let Some(total) = supply.shared_total(among, need.set) {
                bounds.push(Bound {
                    pods: total / need.count,
                    limit: Limit::SharedDevices(need, total),
                });
            }
        }
        bounds
    }

    fn by_nodes(&self, among: &ClassSet) -> Bound<'a> {
        let class = among
            .iter()
            .rev()
            .max_by_key(|&class| self.by_resources(class))
            .unwrap_or_default();
        let rule = if self.by_resources(class) > 0 {
            self.one_per_node(class)
        } else {
            None
        };
        Bound {
            pods: self.held_by(among.iter(), UNBOUNDED),
            limit: rule.unwrap_or(Limit::Resource {
                resource: self.scarcest(class),
                class,
            }),
        }
    }

    /// The pods in all domains, with at most `most` on a node and `ceiling` in a domain.
    fn by_domains(&self, peers: &Peers, among: &ClassSet, most: u64, ceiling: u64) -> u64 {
        let (domains, outside) = domains(self.cluster, &peers.topology_key, among);
        let (nodes, shared): (Vec<_>, Vec<_>) =
            domains.iter().partition(|domain| domain.is_each_node);
        let on_nodes = self.held_by(
            nodes.iter().map(|domain| domain.classes[0]),
            most.min(ceiling),
        );
        let each = shared.iter().map(|domain| {
            self.in_domain(&peers.topology_key, domain, most)
                .min(ceiling)
        });
        each.fold(
            on_nodes.saturating_add(self.held_by(outside, most)),
            u64::saturating_add,
        )
    }

    /// No domain gets more than `maxSkew` above the one that can hold the fewest.
    fn skew_ceiling(
        &self,
        spread: &'a Spread,
        among: &ClassSet,
        most: u64,
    ) -> Option<(u64, Limit<'a>)> {
        let classes = self.cluster.classes;
        let key = &spread.peers.topology_key;
        let max_skew = spread.max_skew.count()?;
        if let Some(class) = spread::lost_domain(self.cluster, self.workload, spread) {
            return Some((max_skew, Limit::LostDomain(spread, class)));
        }
        let counted =
            spread::counted_nodes(classes, self.workload, &self.workload.placement, spread);
        let (possible, unknown) = domains(self.cluster, key, &counted.possible);
        let size = |domain: &Domain| {
            if domain.is_each_node {
                classes.classes[domain.classes[0]].most
            } else {
                1
            }
        };
        let most_domains = possible.iter().map(size).fold(0, u64::saturating_add);
        if unknown.is_empty()
            && spread
                .min_domains
                .and_then(Number::count)
                .is_some_and(|least| most_domains < least)
        {
            return Some((
                max_skew,
                Limit::Spread {
                    spread,
                    emptiest: None,
                    fewest: 0,
                },
            ));
        }
        // A node whose domain is unknown could lend its room to any of them.
        let lent = self.held_by(
            unknown.into_iter().filter(|&class| among.contains(class)),
            most,
        );
        let held = |domain: Domain| {
            let sure = *domain
                .classes
                .iter()
                .find(|&&class| counted.sure.contains(class) && classes.classes[class].sure > 0)?;
            let usable = Domain {
                classes: domain
                    .classes
                    .into_iter()
                    .filter(|&class| among.contains(class))
                    .collect(),
                ..domain
            };
            Some((
                if usable.classes.is_empty() {
                    lent
                } else {
                    self.in_domain(key, &usable, most).saturating_add(lent)
                },
                sure,
            ))
        };
        let (fewest, emptiest) = possible.into_iter().filter_map(held).min()?;
        Some((
            fewest.saturating_add(max_skew),
            Limit::Spread {
                spread,
                emptiest: Some(emptiest),
                fewest,
            },
        ))
    }
}
