//! The scheduler's filters, for one pod on an otherwise empty cluster.

use super::constraints::{taints, volumes};
use super::fits::Fits;
use crate::fit::Fit;
use crate::inventory::classes::{ClassId, ClassSet, Classes};
use crate::manifest::admission::Admitted;
use crate::manifest::admission::mounts::{Mount, Supply};
use crate::manifest::admission::sizes::Total;
use crate::manifest::labels::{NodeSelector, Requirement, Value};
use crate::manifest::names::NODE_NAME;
use crate::manifest::pod::Peers;
use crate::manifest::taint::Taint;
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
        let is_curable =
            |taint: &Taint| plugin_unknown && taints::is_for_its_device(admitted, taint);
        let wants_device = admitted
            .sizes
            .requests
            .iter()
            .any(|total| resources::is_extended(total.resource));
        let lenient = taints::filter(admitted, classes, |taint| {
            taint.is_cordon() || is_curable(taint)
        });
        let unprovisioned = admitted
            .mounts
            .iter()
            .filter_map(|mount| match &mount.supply {
                Supply::Existing {
                    volumes,
                    only: true,
                } => Some(volumes::near_any(classes, volumes).possible),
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
    for total in admitted
        .sizes
        .requests
        .iter()
        .filter(|total| resources::is_schedulable(total.resource))
    {
        add(
            Constraint::Resource(total),
            super::constraints::resources::filter(classes, total),
            false,
        );
    }
    for (mount, fits) in admitted
        .mounts
        .iter()
        .filter_map(|mount| Some((mount, volumes::filter(classes, mount)?)))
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
    filters
}
