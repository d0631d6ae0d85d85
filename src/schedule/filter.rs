//! The scheduler's filters, for one pod on an otherwise empty cluster.

use super::fits::Fits;
use crate::fit::Fit;
use crate::inventory::classes::{ClassSet, Classes, Outlook};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::{KnownVolume, Mount, Supply};
use crate::manifest::admission::sizes::Total;
use crate::manifest::labels::{NodeSelector, Requirement, Value};
use crate::manifest::names::{ARCH, NODE_NAME, OS};
use crate::manifest::pod::Peers;
use crate::manifest::taint::{NO_EXECUTE, NO_SCHEDULE, Taint, Toleration};
use crate::manifest::{Object, resources};
use crate::yaml::Text;

/// In the order in which a conflict is named for its last member.
#[derive(Clone, Copy)]
pub(crate) enum Constraint<'a> {
    NodeName(&'a Text),
    /// One test of a label, with the object that adds it if it is not the pod's own.
    Label(&'a Requirement, Option<&'a Object>),
    /// Required node affinity with several terms.
    Terms(&'a NodeSelector),
    Taints,
    Resource(&'a Total<'a>),
    Volume(&'a Mount<'a>),
    Topology(&'a Peers),
}

pub(crate) struct Filter<'a> {
    pub constraint: Constraint<'a>,
    pub fits: Fits,
    /// A DaemonSet's controller applies it, and makes no pod where it fails.
    pub foreseen: bool,
}

pub(crate) struct Placement<'a> {
    pub filters: Vec<Filter<'a>>,
    /// Where every filter passes.
    pub fits: Fits,
    /// Where a DaemonSet makes a pod.
    pub selected: Fits,
    /// Where replicas might run: a cordon will be lifted, and admission may add a toleration.
    pub room: ClassSet,
    /// The taints filter as it is if ExtendedResourceToleration, of which nothing is known, is on.
    pub taints_if_admitted: Option<ClassSet>,
    /// Where the volumes in the input can serve the claims for which nothing provisions.
    with_known_volumes: Option<ClassSet>,
}

/// Whether the taint keeps the pod off a node.
pub(crate) fn repels(admitted: &Admitted<'_>, classes: &Classes<'_>, taint: &Taint) -> bool {
    let per_node = admitted.workload.per_node;
    // With `nodeName` only the kubelet judges. A DaemonSet's controller does not know what admission will add.
    let applies = if admitted.pod.node_name.is_some() && !per_node {
        taint.effect == NO_EXECUTE
    } else {
        taint.keeps_out()
    };
    let inventory = classes.inventory;
    let by_plugin = (inventory.extended_resource_toleration == Some(true)
        && is_for_its_device(admitted, taint))
        || (inventory.is_gke && is_for_its_platform(admitted, taint));
    let tolerates = |toleration: &Toleration| toleration.tolerates(taint);
    let is_added = if per_node {
        daemons_tolerate(taint, admitted.pod.host_network)
    } else {
        admitted
            .runtime
            .is_some_and(|class| class.tolerations.iter().any(tolerates))
    };
    applies && !by_plugin && !is_added && !admitted.pod.tolerations.iter().any(tolerates)
}

/// What the DaemonSet controller gives each of its pods a toleration for.
fn daemons_tolerate(taint: &Taint, host_network: bool) -> bool {
    match (
        taint
            .key
            .strip_prefix("node.kubernetes.io/")
            .unwrap_or_default(),
        taint.effect,
    ) {
        ("not-ready" | "unreachable", NO_EXECUTE) => true,
        ("disk-pressure" | "memory-pressure" | "pid-pressure" | "unschedulable", NO_SCHEDULE) => {
            true
        }
        ("network-unavailable", NO_SCHEDULE) => host_network,
        _ => false,
    }
}

/// Whether ExtendedResourceToleration would tolerate the taint.
fn is_for_its_device(admitted: &Admitted<'_>, taint: &Taint) -> bool {
    let is_requested = || {
        admitted
            .pod
            .amounts()
            .any(|amount| amount.resource == taint.key.as_str())
    };
    !admitted.workload.per_node
        && taint.effect == NO_SCHEDULE
        && resources::is_extended(&taint.key)
        && is_requested()
}

/// GKE taints its Arm and Windows nodes, and gives the toleration to a pod that asks for them by that label.
fn is_for_its_platform(admitted: &Admitted<'_>, taint: &Taint) -> bool {
    let pod = admitted.pod;
    let asks = |own: &Requirement, key: &str| {
        let may_name_it = own
            .values
            .iter()
            .any(|value| value.known().is_none_or(|value| value == taint.value));
        own.key == key && own.operator == "In" && may_name_it
    };
    let terms = pod
        .node_affinity
        .iter()
        .flat_map(NodeSelector::requirements);
    !admitted.workload.per_node
        && match taint.identity() {
            (ARCH, "arm64", NO_SCHEDULE) => pod
                .node_selector
                .iter()
                .chain(terms)
                .any(|own| asks(own, ARCH)),
            ("node.kubernetes.io/os", "windows", NO_SCHEDULE) => {
                pod.node_selector.iter().any(|own| asks(own, OS))
            }
            _ => false,
        }
}

pub(crate) fn taints(
    admitted: &Admitted<'_>,
    classes: &Classes<'_>,
    overlooked: impl Fn(&Taint) -> bool,
) -> Fits {
    let tolerates_all = admitted
        .pod
        .tolerations
        .iter()
        .any(|any| any.key.is_none() && any.effect.is_none() && any.takes_any_value());
    let parts = classes.taints.iter().map(|(pool, part)| {
        let is_repelled = pool
            .taints
            .iter()
            .any(|taint| !overlooked(taint) && repels(admitted, classes, taint));
        let fit = match is_repelled {
            true if !admitted.tolerations_open => Fit::No,
            false if !pool.taints_open || tolerates_all => Fit::Yes,
            _ => Fit::Unknown,
        };
        (fit, part)
    });
    Fits::of_parts(classes, parts)
}

fn resource(classes: &Classes<'_>, total: &Total<'_>) -> Fits {
    let room = classes.room(total.resource);
    let all = Fits::everywhere(classes, Fit::Yes);
    if room.least.is_some_and(|least| least >= total.quantity) {
        return all;
    }
    let possible = classes.those(&all.sure, |class| {
        room.of_class[class].is_none_or(|room| room >= total.quantity)
    });
    Fits {
        sure: classes.those(&possible, |class| room.of_class[class].is_some()),
        possible,
    }
}

fn near_any(classes: &Classes<'_>, volumes: &[KnownVolume<'_>]) -> Fits {
    volumes
        .iter()
        .fold(Fits::everywhere(classes, Fit::No), |any, (_, volume)| {
            any.or(&Fits::of_all(classes, &volume.reach))
        })
}

fn volume(classes: &Classes<'_>, mount: &Mount<'_>) -> Option<Fits> {
    match &mount.supply {
        Supply::Bound(volume) => Some(near_any(classes, &[*volume])),
        Supply::Provisioned(spare) => Some(
            Fits::of_selector(classes, mount.class?.1.topologies.as_ref()?)
                .or(&near_any(classes, spare)),
        ),
        Supply::Existing { volumes, .. }
            if classes.outlook == Outlook::Likely && !volumes.is_empty() =>
        {
            Some(near_any(classes, volumes))
        }
        // Volumes may exist outside the input.
        Supply::Existing { .. } => Some(Fits::everywhere(classes, Fit::Unknown)),
        Supply::MissingClass | Supply::Unknown => None,
    }
}

impl<'a> Placement<'a> {
    pub(crate) fn new(admitted: &'a Admitted<'a>, classes: &Classes<'_>) -> Self {
        let filters = filters(admitted, classes);
        let all_of = |test: &dyn Fn(&Filter<'_>) -> bool| {
            filters
                .iter()
                .filter(|filter| test(filter))
                .fold(Fits::everywhere(classes, Fit::Yes), |all, filter| {
                    all.and(&filter.fits)
                })
        };
        let plugin_unknown = classes.inventory.extended_resource_toleration.is_none();
        let is_curable = |taint: &Taint| plugin_unknown && is_for_its_device(admitted, taint);
        let wants_device = admitted
            .sizes
            .requests
            .iter()
            .any(|total| resources::is_extended(total.resource));
        let lenient = taints(admitted, classes, |taint| {
            taint.is_cordon() || is_curable(taint)
        });
        let unprovisioned = admitted
            .mounts
            .iter()
            .filter_map(|mount| match &mount.supply {
                Supply::Existing {
                    volumes,
                    only: true,
                } => Some(near_any(classes, volumes).possible),
                _ => None,
            });
        Self {
            with_known_volumes: unprovisioned.reduce(|all, next| &all & &next),
            fits: all_of(&|_| true),
            selected: all_of(&|filter| filter.foreseen),
            room: all_of(&|filter| !matches!(filter.constraint, Constraint::Taints))
                .and(&lenient)
                .possible,
            taints_if_admitted: (plugin_unknown && wants_device)
                .then(|| taints(admitted, classes, is_curable).possible),
            filters,
        }
    }

    /// Whether no node passes, given no volumes but those in the input.
    pub(crate) fn has_no_node(&self) -> bool {
        self.fits.possible.is_clear()
            || self
                .with_known_volumes
                .as_ref()
                .is_some_and(|near| near.is_disjoint(&self.fits.possible))
    }

    /// Where the node selector and node affinity hold.
    pub(crate) fn by_labels(&self, classes: &Classes<'_>) -> Fits {
        let selecting = self.filters.iter().filter(|filter| {
            matches!(
                filter.constraint,
                Constraint::Label(..) | Constraint::Terms(_)
            )
        });
        selecting.fold(Fits::everywhere(classes, Fit::Yes), |all, filter| {
            all.and(&filter.fits)
        })
    }
}

fn filters<'a>(admitted: &'a Admitted<'a>, classes: &Classes<'_>) -> Vec<Filter<'a>> {
    let pod = admitted.pod;
    let mut filters = Vec::new();
    let mut add = |constraint, fits, foreseen| {
        filters.push(Filter {
            constraint,
            fits,
            foreseen,
        })
    };
    if let Some(name) = &pod.node_name {
        let is_named = |value: Value<'_>| match name.known() {
            Some(name) if value != Value::Own => Fit::from(value == Value::Is(name)),
            _ => Fit::Unknown,
        };
        add(
            Constraint::NodeName(name),
            Fits::of_label(classes, NODE_NAME, is_named),
            true,
        );
    }
    // The requirements of a lone term are each a constraint, so that the one at fault can be named.
    let lone_term = pod
        .node_affinity
        .as_ref()
        .and_then(|affinity| match &affinity.terms[..] {
            [term] if !term.open && !term.requirements.is_empty() => Some(&term.requirements),
            _ => None,
        });
    for requirement in pod
        .node_selector
        .iter()
        .chain(lone_term.into_iter().flatten())
    {
        add(
            Constraint::Label(requirement, None),
            Fits::of_requirement(classes, requirement),
            true,
        );
    }
    if let Some(affinity) = pod.node_affinity.as_ref().filter(|_| lone_term.is_none()) {
        add(
            Constraint::Terms(affinity),
            Fits::of_selector(classes, affinity),
            true,
        );
    }
    for added in &admitted.added {
        add(
            Constraint::Label(added.requirement, Some(added.by)),
            Fits::of_requirement(classes, added.requirement),
            added.foreseen,
        );
    }
    add(
        Constraint::Taints,
        taints(admitted, classes, |_| false),
        true,
    );
    for total in admitted
        .sizes
        .requests
        .iter()
        .filter(|total| resources::is_schedulable(total.resource))
    {
        add(Constraint::Resource(total), resource(classes, total), false);
    }
    for (mount, fits) in admitted
        .mounts
        .iter()
        .filter_map(|mount| Some((mount, volume(classes, mount)?)))
    {
        add(Constraint::Volume(mount), fits, false);
    }
    let mut keyed: Vec<_> = pod
        .required_spread()
        .map(|spread| &spread.peers)
        .chain(pod.required_affinity())
        .collect();
    keyed.sort_by_key(|peers| peers.topology_key.as_str());
    keyed.dedup_by_key(|peers| peers.topology_key.as_str());
    for peers in keyed.into_iter().filter(|_| pod.node_name.is_none()) {
        add(
            Constraint::Topology(peers),
            Fits::of_key(classes, &peers.topology_key),
            false,
        );
    }
    filters
}
