//! The scheduler's filters, for one pod on an otherwise empty cluster.

use super::constraints::{fargate, karpenter, taints, volumes};
use super::fits::Fits;
use crate::fit::Fit;
use crate::inventory::classes::{ClassId, ClassSet, Classes, Mode};
use crate::manifest::admission::attachments::Attachments;
use crate::manifest::admission::caveats::Caveat;
use crate::manifest::admission::devices::DeviceClaims;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::admission::sizes::Total;
use crate::manifest::admission::{AddedBy, Admitted};
use crate::manifest::labels::{NodeSelector, Requirement, Value};
use crate::manifest::names::NODE_NAME;
use crate::manifest::pod::Peers;
use crate::manifest::policies::Part;
use crate::manifest::quantity::Quantity;
use crate::manifest::resources;
use crate::manifest::taint::Taint;
use crate::schedule::devices::DeviceSupply;
use crate::schedule::filter::volumes::VolumeReach;
use crate::yaml::Text;

/// In the order in which a conflict is named for its last member.
#[derive(Clone, Copy)]
pub(crate) enum Constraint<'a> {
    /// Which of Fargate's profiles take the pod.
    Fargate,
    NodeName(&'a Text),
    /// One test of a label, with what adds it if it is not the pod's own.
    Label(&'a Requirement, Option<AddedBy<'a>>),
    /// Required node affinity with several terms.
    Terms(&'a NodeSelector),
    Taints,
    Resource(&'a Total<'a>),
    Devices(&'a DeviceClaims<'a>),
    Volume(&'a Mount<'a>),
    /// What a driver has left for a new volume.
    StorageCapacity(&'a Mount<'a>),
    Attachments(&'a Attachments<'a>),
    Topology(&'a Peers),
    /// The choice of types that a NodePool wants to be left with.
    MinValues,
}

impl Constraint<'_> {
    /// Why the pod may not be held to it in the end.
    pub(crate) fn caveat<'s, 'a>(self, admitted: &'s Admitted<'a>) -> Option<&'s Caveat<'a>> {
        let parts: &[Part] = match self {
            _ if admitted.caveats.is_empty() => return None,
            Self::Label(requirement, None)
                if admitted
                    .pod
                    .node_selector
                    .iter()
                    .any(|own| std::ptr::eq(own, requirement)) =>
            {
                return admitted
                    .caveats
                    .iter()
                    .find(|caveat| caveat.covers_key(&requirement.key));
            }
            Self::NodeName(_) | Self::Label(_, None) | Self::Terms(_) => &[Part::NodeAffinity],
            Self::Label(_, Some(AddedBy::RuntimeClass(_))) => &[Part::Classes],
            Self::Label(..) | Self::Fargate | Self::MinValues => &[],
            Self::Taints => &[Part::Tolerations],
            Self::Resource(total) if total.resource.contains('/') => {
                &[Part::Resources, Part::Devices]
            }
            Self::Resource(_) => &[Part::Resources],
            Self::Devices(_) => &[Part::Devices],
            Self::Volume(_) | Self::StorageCapacity(_) | Self::Attachments(_) => &[Part::Volumes],
            Self::Topology(_) => &[Part::OtherPods],
        };
        admitted.caveat_on(parts)
    }
}

/// A cluster's nodes, and what has been worked out of them once for all pods.
pub(crate) struct Nodes<'a> {
    pub classes: Classes<'a>,
    pub volumes: VolumeReach,
    pub devices: DeviceSupply<'a>,
    /// Those that an outage has taken. They have classes of their own.
    pub lost: Option<Box<Nodes<'a>>>,
}

impl Nodes<'_> {
    /// A claim was bound before the outage, so a volume from outside the input does not help it now.
    fn by_volumes_of_before(&self, mount: &Mount<'_>) -> Option<Fits> {
        let lost = self.lost.as_ref()?;
        let Supply::Existing {
            volumes,
            only: true,
        } = &mount.supply
        else {
            return None;
        };
        if lost
            .volumes
            .near_any(&lost.classes, volumes)
            .sure
            .is_empty()
        {
            return None;
        }
        Some(self.volumes.near_any(&self.classes, volumes))
    }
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
    /// Something may add to its selectors, so no node is sure to be selected.
    may_be_narrowed: bool,
}

impl<'a> Placement<'a> {
    pub(crate) fn new(admitted: &'a Admitted<'a>, nodes: &Nodes<'_>) -> Self {
        let classes = &nodes.classes;
        let is_proof = classes.mode == Mode::Proof;
        let is_open =
            |constraint: Constraint<'_>| is_proof && constraint.caveat(admitted).is_some();
        let mut filters = filters(admitted, nodes);
        for filter in filters
            .iter_mut()
            .filter(|filter| is_open(filter.constraint))
        {
            filter.fits = Fits::everywhere(classes, Fit::Unknown);
        }
        let may_be_narrowed = is_proof
            && admitted
                .caveat_on(&[Part::NodeSelector, Part::NodeAffinity])
                .is_some();
        let all_of = |test: &dyn Fn(&Filter<'_>) -> bool| {
            filters
                .iter()
                .filter(|filter| test(filter))
                .fold(Fits::everywhere(classes, Fit::Yes), |all, filter| {
                    all.and(&filter.fits)
                })
        };
        let plugin_unknown = classes
            .inventory
            .plugins
            .extended_resource_toleration
            .is_none();
        let is_curable =
            |taint: &Taint| plugin_unknown && taints::is_for_its_device(admitted, taint);
        let wants_device = admitted
            .sizes
            .requests
            .iter()
            .any(|total| resources::is_extended(total.resource));
        let lenient = taints::filter(admitted, classes, |taint| {
            taint.is_cordon() || is_curable(taint) || is_open(Constraint::Taints)
        });
        let unprovisioned = admitted
            .mounts
            .iter()
            .filter_map(|mount| match &mount.supply {
                Supply::Existing {
                    volumes,
                    only: true,
                } => Some(nodes.volumes.near_any(classes, volumes).possible),
                _ => None,
            });
        let mut selected = all_of(&|filter| filter.foreseen);
        if may_be_narrowed {
            selected.sure = classes.none();
        }
        Self {
            may_be_narrowed,
            with_known_volumes: unprovisioned.reduce(|all, next| &all & &next),
            fits: all_of(&|_| true),
            selected,
            room: all_of(&|filter| !matches!(filter.constraint, Constraint::Taints))
                .and(&lenient)
                .possible,
            taints_if_admitted: (plugin_unknown && wants_device)
                .then(|| taints::filter(admitted, classes, is_curable).possible),
            filters,
        }
    }

    /// Whether no node passes, given no volumes but those in the input.
    pub(crate) fn has_no_node(&self) -> bool {
        self.fits.possible.is_empty()
            || self
                .with_known_volumes
                .as_ref()
                .is_some_and(|near| near.is_disjoint(&self.fits.possible))
    }

    /// The filter after which none of these classes is left, with a class that it was first to rule
    /// out.
    pub(crate) fn first_blocker(&self, among: &ClassSet) -> Option<(&Filter<'a>, Option<ClassId>)> {
        let mut left = among.clone();
        self.filters.iter().find_map(|filter| {
            let example = left.first();
            left.intersect_with(&filter.fits.possible);
            left.is_empty().then_some((filter, example))
        })
    }

    /// Where the node selector and node affinity hold.
    pub(crate) fn by_labels(&self, classes: &Classes<'_>) -> Fits {
        let selecting = self.filters.iter().filter(|filter| {
            matches!(
                filter.constraint,
                Constraint::Label(..) | Constraint::Terms(_)
            )
        });
        let start = if self.may_be_narrowed {
            Fit::Unknown
        } else {
            Fit::Yes
        };
        selecting.fold(Fits::everywhere(classes, start), |all, filter| {
            all.and(&filter.fits)
        })
    }
}

fn filters<'a>(admitted: &'a Admitted<'a>, nodes: &Nodes<'_>) -> Vec<Filter<'a>> {
    let classes = &nodes.classes;
    let pod = admitted.pod;
    let mut filters = Vec::new();
    let mut add = |constraint, fits, foreseen| {
        filters.push(Filter {
            constraint,
            fits,
            foreseen,
        })
    };
    if let Some(fits) = fargate::filter(admitted, classes) {
        add(Constraint::Fargate, fits, true);
    }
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
    if let Some(affinity) = &pod.node_affinity
        && lone_term.is_none()
    {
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
        taints::filter(admitted, classes, |_| false),
        true,
    );
    for total in super::constraints::resources::requests(admitted) {
        add(
            Constraint::Resource(total),
            super::constraints::resources::filter(classes, total.resource, total.quantity),
            false,
        );
    }
    if admitted.devices.selections().next().is_some() {
        add(
            Constraint::Devices(&admitted.devices),
            nodes.devices.filter(classes, &admitted.devices),
            false,
        );
    }
    for mount in &admitted.mounts {
        if let Some(fits) = nodes
            .by_volumes_of_before(mount)
            .or_else(|| nodes.volumes.filter(classes, mount))
        {
            add(Constraint::Volume(mount), fits, false);
        }
        if let Some(fits) = nodes.volumes.by_capacity(classes, mount) {
            add(Constraint::StorageCapacity(mount), fits, false);
        }
    }
    for attachments in &admitted.attachments {
        let count = Quantity::ONE.times(attachments.volumes.len() as u64);
        add(
            Constraint::Attachments(attachments),
            super::constraints::resources::filter(classes, attachments.resource, count),
            false,
        );
    }
    let mut keyed: Vec<_> = pod
        .required_spread()
        .map(|spread| &spread.peers)
        .chain(pod.required_affinity())
        .collect();
    keyed.sort_by_key(|peers| peers.topology_key.as_str());
    keyed.dedup_by_key(|peers| peers.topology_key.as_str());
    if pod.node_name.is_some() {
        keyed.clear();
    }
    for peers in keyed {
        add(
            Constraint::Topology(peers),
            Fits::of_key(classes, &peers.topology_key),
            false,
        );
    }
    let others = filters.iter().map(|filter| &filter.fits);
    if let Some(fits) = karpenter::min_values_filter(admitted, classes, others) {
        filters.push(Filter {
            constraint: Constraint::MinValues,
            fits,
            foreseen: false,
        });
    }
    filters
}
